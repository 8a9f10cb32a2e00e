import { type Command, Option } from 'commander';
import type { RolloutOptions } from '../rollout-options';
import { formatOption, onEnvironment } from './parts';

export function addRollout(keelson: Command): void {
  onEnvironment(
    keelson,
    'rollout',
    "restart a database's instances one at a time, or resume doing so",
    'k3s orders',
    'k3s orders --promote orders-2',
    'k3s orders --promote orders-2 --no-restart',
  )
    .argument('<database>', 'a database, or an etcd cluster whose compaction has changed')
    .option('--promote <instance>', 'the primary afterwards (default: a caught-up standby)')
    .option('--no-restart', 'only switch over to the instance that --promote names')
    .option('--timeout <minutes>', 'the time limit for each restart and switchover (default: 20)')
    .option('--yes', 'do not ask before downtime')
    .addOption(
      new Option('--abort', 'cancel the rollout in progress').conflicts([
        'promote',
        'restart',
        'timeout',
      ]),
    )
    .addOption(formatOption())
    .action(async (env: string, name: string, options: RolloutOptions) =>
      (await import('../rollout.js')).rollout(env, name, options),
    );
}
