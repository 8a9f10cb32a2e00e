import { type Command, Option } from 'commander';
import { formatOption, lazy, onDatabase, onEnvironment, option, timeoutOption } from './parts';

export function addSync(keelson: Command): void {
  onDatabase(
    keelson,
    'drill',
    'restore a backup into a temporary copy, and check every page of it',
    'k3s orders',
    'k3s orders --older',
  )
    .addOption(option('--backup <id>', 'this backup or snapshot (default: the newest)', 'older'))
    .option('--older', 'a random older backup, and a random moment after it')
    .addOption(timeoutOption('the recovery'))
    .option('--no-snapshots', 'start from a base backup, even if a volume snapshot fits')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../drill.js')).drill));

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
