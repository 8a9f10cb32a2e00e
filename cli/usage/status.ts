import type { Command } from 'commander';
import type { Format } from '../output';
import { formatOption, onEnvironment } from './parts';

export function addStatus(keelson: Command): void {
  onEnvironment(
    keelson,
    'status',
    'show what is healthy and restorable; exits 2 if something is not',
    'k3s',
    'k3s --format json',
  )
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../status.js')).status(env, options),
    );
}
