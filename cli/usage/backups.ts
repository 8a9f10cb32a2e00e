import type { Command } from 'commander';
import type { BackupsOptions } from '../backups';
import type { Format } from '../output';
import { formatOption, onDatabase } from './parts';

export function addBackups(keelson: Command): void {
  onDatabase(keelson, 'backup', 'take a backup, and return once it can be restored', 'k3s orders')
    .addOption(formatOption())
    .action(async (env: string, name: string, options: { format: Format }) =>
      (await import('../backups.js')).backup(env, name, options),
    );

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
    .action(async (env: string, name: string, options: BackupsOptions) =>
      (await import('../backups.js')).backups(env, name, options),
    );
}
