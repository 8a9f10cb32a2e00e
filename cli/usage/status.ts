import type { Command } from 'commander';
import type { Format } from '../output';
import { command, ENV, formatOption } from './parts';

export function addStatus(keelson: Command): void {
  command(
    keelson,
    'status',
    'show what is healthy and restorable; exits 2 if something is not',
    'k3s',
    'k3s --format json',
  )
    .argument('<env>', ENV)
    .addOption(formatOption())
    .action(async (env: string, options: { format: Format }) =>
      (await import('../status.js')).status(env, options),
    );
}
