import type { Command } from 'commander';
import { formatOption, lazy, onDatabase, option, repeatable, timeoutOption } from './parts';

export function addRestore(keelson: Command): void {
  const targets = ['to', 'backup', 'lsn', 'before', 'point'];
  const shaping = ['mode', 'pause', 'check', 'physicalChecks', 'rehearse'];
  onDatabase(
    keelson,
    'restore',
    'run or resume the pending restore, or start one without editing the file',
    'k3s orders --to 2026-12-24T18:04:00Z',
    'k3s orders --to 2026-12-24T18:04:00Z --table public.invoices',
    'k3s orders --abort',
  )
    .addOption(
      option(
        '--to <time>',
        'a time with its zone, as "date" or a log prints it, a time ago such as 15m, or "latest"',
        'backup',
        'lsn',
        'point',
      ),
    )
    .addOption(
      option(
        '--before <id>',
        'just before this transaction, from "keelson transactions"',
        'to',
        'backup',
        'lsn',
        'point',
      ),
    )
    .option('--backup <id>', 'the end of this backup, or this etcd snapshot')
    .option('--lsn <lsn>', 'this position in the WAL')
    .option('--point <name>', 'a restore point that "keelson mark" made; any other needs --backup')
    .addOption(
      option(
        '--back-to <cluster>',
        'go back to a Cluster that a switch left hibernated',
        ...targets,
        ...shaping,
        'table',
        'from',
      ),
    )
    .option('--from <archive>', 'read an earlier archive')
    .addOption(option('--mode <mode>', 'default: switch').choices(['switch', 'in-place']))
    .addOption(
      option(
        '--table <table>',
        'load only this table into a side schema; repeatable',
        ...shaping,
      ).argParser(repeatable),
    )
    .option('--database <name>', "the database that holds the tables (default: the application's)")
    .option('--id <id>', 'the id of the new restore entry (default: from the time)')
    .option('--check <sql>', 'must return true on the restored data; repeatable', repeatable)
    .addOption(
      option(
        '--physical-checks <when>',
        'read every table and index before clients move, or after (default)',
      ).choices(['before', 'after']),
    )
    .option('--no-snapshots', 'start from a base backup, even if a volume snapshot fits')
    .option('--no-rehearse', 'in place: skip the trial recovery')
    .option('--pause', 'stop before clients are affected, so you can inspect the data')
    .option(
      '--continue',
      "go on after --pause, or move an adopted database's backups to the plugin",
    )
    .option('--accept-archive-end <wal>', 'if the old Cluster is lost, accept losing later WAL')
    .option('--accept-loss <what>', 'accept a loss that the refusal named; repeatable', repeatable)
    .addOption(timeoutOption('each step'))
    .option('--dry-run', 'say what would happen, and check the store')
    .option('--yes', 'do not ask for confirmation')
    .addOption(
      option('--abort', 'cancel a running restore', ...targets, 'backTo', 'dryRun', 'continue'),
    )
    .option('--gitops-repo <dir>', 'the clone in which to look for the merged tree', '.')
    .option('--merged', 'resume Flux or Argo CD without checking that the tree is merged')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../restore.js')).restore));
}

export function addBackups(keelson: Command): void {
  onDatabase(keelson, 'backup', 'take a backup, and return once it can be restored', 'k3s orders')
    .option('--snapshot', 'take a volume snapshot instead, and return once it is ready')
    .addOption(timeoutOption('it').conflicts('snapshot'))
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
    .addOption(option('--expire-snapshots', 'delete the volume snapshots that are due', 'prune'))
    .option('--yes', 'do not ask for confirmation')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../backups.js')).backups));
}
