import type { Command } from 'commander';
import type { RepairOptions } from '../repair';
import { formatOption, onEnvironment } from './parts';

const REPAIRS = `
Repairs:
  release-volume VOLUME          let a Released static volume bind again, with its data on it
  recreate-volume VOLUME         give an unbound static volume the node that the file names
  clear-bootstrap DATABASE       delete a Cluster that provably never held data
  remove-legacy-backup DATABASE  hand archiving over from barmanObjectStore to the plugin
  reset-size DATABASE            undo a size increase that the claims never got
  clear-replicasets              delete the operator's earlier ReplicaSets that still have pods
  restart-cert-manager           restart cert-manager when its webhook has no CA`;

export function addRepair(keelson: Command): void {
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
    .action(
      async (
        env: string,
        repair: string | undefined,
        name: string | undefined,
        options: RepairOptions,
      ) => (await import('../repair.js')).repair(env, repair, name, options),
    );
}
