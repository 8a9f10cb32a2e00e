import type { Command } from 'commander';
import type { Format } from '../output';
import { command, ENV, formatOption } from './parts';

export function addDoctor(keelson: Command): void {
  command(
    keelson,
    'doctor',
    'name the cause, the evidence and the fix of whatever is wrong; only reads',
    'k3s',
    'k3s --format json',
  )
    .argument('<env>', ENV)
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../doctor.js')).doctor(env, options),
    );
}
