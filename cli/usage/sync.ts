import { type Command, Option } from 'commander';
import { formatOption, lazy, onEnvironment } from './parts';

export function addSync(keelson: Command): void {
  onEnvironment(
    keelson,
    'sync',
    'restore, verify, refresh and report replicas',
    'k3s',
    'k3s drill --now',
    'k3s --watch',
  )
    .argument('[replica...]', 'default: all replicas, and the worklist')
    .addOption(
      new Option(
        '--now',
        'run drills again, dump persistent schemas and look for newer data at once',
      ).conflicts('watch'),
    )
    .option('--watch', 'repeat every 30 seconds, until interrupted')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../sync.js')).sync));
}
