import type { Command } from 'commander';
import { formatOption, lazy, onDatabase } from './parts';

export function addBackups(keelson: Command): void {
  onDatabase(keelson, 'backup', 'take a backup, and return once it can be restored', 'k3s orders')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../backups.js')).backup));

  onDatabase(
    keelson,
    'backups',
    'list backups, recoverable windows and restores',
    'k3s orders',
    'k3s orders --prune orders',
  )
    .option('--prune <archive>', 'delete an archive that is no longer in service')
    .option('--yes', 'do not ask for confirmation')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../backups.js')).backups));
}
