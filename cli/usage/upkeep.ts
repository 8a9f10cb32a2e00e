// The commands that look after what runs.
import type { Command } from 'commander';
import { formatOption, lazy, onEnvironment, option } from './parts';

const REPAIRS = `
Repairs:
  release-volume VOLUME          let a Released static volume bind again, with its data on it
  recreate-volume VOLUME         give an unbound static volume the node that the file names
  clear-bootstrap DATABASE       delete a Cluster that provably never held data
  remove-legacy-backup DATABASE  hand archiving over from barmanObjectStore to the plugin
  grow-disk DATABASE             bring back a database whose disk is full
  reset-size DATABASE            undo a size increase that the claims never got
  clear-replicasets              delete the operator's earlier ReplicaSets that still have pods
  restart-cert-manager           restart cert-manager when its webhook has no CA`;

export function addUpkeepCommands(keelson: Command): void {
  onEnvironment(
    keelson,
    'status',
    'show what is healthy and restorable; exits 2 if something is not',
    'k3s',
    'k3s --format json',
  )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../status.js')).status));

  onEnvironment(
    keelson,
    'doctor',
    'find problems, and print the cause, evidence and fix of each; changes nothing',
    'k3s',
    'k3s --format json',
  )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../doctor.js')).doctor));

  onEnvironment(
    keelson,
    'rollout',
    "restart a database's instances one at a time, or move them to the file's new volumes",
    'k3s orders',
    'k3s orders --promote orders-2',
    'k3s orders --promote orders-2 --no-restart',
  )
    .argument('<database>', 'a database, or an etcd cluster whose compaction has changed')
    .option('--promote <instance>', 'the primary afterwards (default: a caught-up standby)')
    .option('--no-restart', 'only switch over to the instance that --promote names')
    .addOption(
      option(
        '--new-volumes',
        "replace each volume that is not of the file's size",
        'promote',
        'restart',
      ),
    )
    .option(
      '--timeout <minutes>',
      'a limit for each restart, clone and switchover (default: 20 without progress)',
    )
    .option('--yes', 'do not ask before downtime, or before volumes are replaced')
    .addOption(
      option(
        '--abort',
        'cancel the rollout in progress',
        'promote',
        'restart',
        'timeout',
        'newVolumes',
      ),
    )
    .addOption(formatOption())
    .action(lazy(async () => (await import('../rollout.js')).rollout));

  onEnvironment(
    keelson,
    'grow',
    'grow the volumes that are filling, up to "growTo"; exits 2 if one cannot',
    'k3s',
    'k3s orders',
  )
    .argument('[databases...]', 'default: all that have "growTo"')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../grow.js')).grow));

  onEnvironment(
    keelson,
    'repair',
    'list the repairs that apply, or show the plan of one and run it',
    'k3s',
    'k3s clear-bootstrap orders --dry-run',
    'k3s release-volume pg-1',
  )
    .addHelpText('after', REPAIRS)
    .argument('[repair]', 'default: only list those that apply')
    .argument('[name]', 'the volume or the database')
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--yes', 'do not ask for confirmation')
    .addOption(formatOption())
    .action(lazy(async () => (await import('../repair.js')).repair));
}
