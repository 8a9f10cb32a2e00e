import { type Command, Option } from 'commander';
import type { SyncOptions } from '../sync';
import { command, ENV, formatOption } from './parts';

export function addSync(keelson: Command): void {
  command(
    keelson,
    'sync',
    'restore, verify, refresh and report replicas',
    'k3s',
    'k3s drill --now',
    'k3s --watch',
  )
    .argument('<env>', ENV)
    .argument('[replica...]', 'default: all, and the worklist')
    .addOption(
      new Option('--now', 'ignore the schedule, the lifetime and the backoff').conflicts('watch'),
    )
    .option('--watch', 'keep going')
    .addOption(formatOption())
    .action(async (env: string, names: string[], options: SyncOptions) =>
      (await import('../sync.js')).sync(env, names, options),
    );
}
