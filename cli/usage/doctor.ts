import type { Command } from 'commander';
import type { Format } from '../output';
import { formatOption, onEnvironment } from './parts';

export function addDoctor(keelson: Command): void {
  onEnvironment(
    keelson,
    'doctor',
    'name the cause, the evidence and the fix of whatever is wrong; only reads',
    'k3s',
    'k3s --format json',
  )
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../doctor.js')).doctor(env, options),
    );
}
