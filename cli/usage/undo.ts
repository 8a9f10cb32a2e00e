import { type Command } from 'commander';
import { LOCK_SECONDS } from '../../operations/session/undo';
import {
  formatOption,
  lazy,
  onEnvironment,
  option,
  repeatable,
  timeoutOption,
  upTo,
} from './parts';

const onPostgres: typeof onEnvironment = (...args) =>
  onEnvironment(...args).argument('<name>', 'a database');

export function addUndoCommands(keelson: Command): void {
  onPostgres(
    keelson,
    'transactions',
    'list the transactions that destroyed the most, from the archive',
    'k3s orders --since 2h',
    'k3s orders --since 1d --table public.invoices',
  )
    .option('--since <time>', 'a time ago such as 2h, or a time with its zone', '1h')
    .option('--until <time>', 'the same for the end (default: the last commit)')
    .option('--table <table>', 'only what happened to this table; repeatable', repeatable)
    .option('--database <name>', 'only what happened in this database')
    .option('--from <archive>', 'read an earlier archive')
    .option('--limit <number>', 'how many to list', upTo(1000), 10)
    .addOption(formatOption())
    .action(lazy(async () => (await import('../transactions.js')).transactions));

  onPostgres(
    keelson,
    'undo',
    'take one transaction back in the live database, and keep every other write',
    'k3s orders 0/312E030 --dry-run',
    'k3s orders 0/312E030',
  )
    .argument('<id>', 'a transaction, as "keelson transactions" lists it')
    .option('--skip-conflicts', 'leave the rows that changed again as they are, and undo the rest')
    .addOption(
      option('--old-rows', 'only load the rows as they were into a side schema', 'skipConflicts'),
    )
    .option('--lock-timeout <seconds>', 'how long to wait for a lock', upTo(3600), LOCK_SECONDS)
    .option('--from <archive>', 'read an earlier archive')
    .option('--no-snapshots', 'start from a base backup, even if a volume snapshot fits')
    .option('--accept-archive-end <wal>', 'go on although the database does not archive')
    .addOption(timeoutOption('the recovery'))
    .option('--dry-run', 'show the rows and the conflicts, and change nothing')
    .option('--yes', 'do not ask for confirmation')
    .addOption(
      option(
        '--abort',
        'cancel an undo that was interrupted',
        'dryRun',
        'skipConflicts',
        'oldRows',
      ),
    )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../undo.js')).undo));

  onPostgres(
    keelson,
    'mark',
    'make a restore point, and return once it is archived',
    'k3s orders before-v42',
  )
    .argument('<label>', 'its name, for "keelson restore --point"')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../mark.js')).mark));
}
