import type { Command } from 'commander';
import type { Format } from '../output';
import { formatOption, onEnvironment } from './parts';

export function addDoctor(keelson: Command): void {
  onEnvironment(
    keelson,
    'doctor',
    'find problems, and print the cause, evidence and fix of each; changes nothing',
    'k3s',
    'k3s --format json',
  )
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../doctor.js')).doctor(env, options),
    );
}
