import { currentEntry, type Recovery } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { plannedStore } from '../../session/plan';
import { dataMajor, type UpgradeNeed } from '../cluster/upgrade-need';
import { describeTables, describeTarget } from './requests';
import { modeOf, type Restore } from './restore';

export function sideSchema(id: string): string {
  return id.replaceAll('-', '_');
}

export function undoSchema(lsn: string): string {
  return `undo_${lsn.replace('/', '_').toLowerCase()}`;
}

function discarded({ to, source }: Recovery, { plan, previous }: Restore): string {
  if (to !== 'latest' && 'before' in to)
    return `transaction ${to.before}, those that were open then, and every later write, up to the cut-over`;
  if (to !== 'latest') return `every write after ${describeTarget(to)}, up to the cut-over`;
  const last = plan.history.findLastIndex(
    (entry) => entry.generation.archive === source.serverName,
  );
  const next = last < 0 ? undefined : plan.history[last + 1]?.change;
  if (next?.mode === 'upgrade')
    return `every write since the last WAL that was archived before upgrade "${next.id}"`;
  return source.serverName === previous?.archive
    ? 'no commit if the database runs, else those not yet archived'
    : `every write since archive ${source.serverName} went out of service`;
}

function effects(
  restore: Restore,
  change: Recovery,
): [into: string, destroys: string, discards: string] {
  const { generation, previous, table } = restore;
  if (table && 'undo' in table)
    return [
      'the live tables, by way of a temporary Cluster',
      'nothing',
      'what that transaction did',
    ];
  if (table) {
    const into = `schema ${sideSchema(change.id)} of database ${table.database}, by way of a temporary Cluster`;
    return [into, 'nothing', 'nothing'];
  }
  const created = `a new Cluster ${generation.cluster}`;
  if (change.mode === 'copy') {
    const credentials = change.keepCredentials ? '' : ', user mappings, other passwords';
    const without = `without the source's subscriptions, jobs${credentials} and unlogged rows`;
    return [`${created}, ${without}`, 'nothing', 'nothing'];
  }
  if (change.mode === 'switch') {
    return [
      `${created}; clients move to it once it is verified`,
      `nothing: Cluster ${previous?.cluster} is kept, hibernated`,
      discarded(change, restore),
    ];
  }
  return [
    `${created}, ${change.rehearse ? 'after a rehearsal' : 'with NO rehearsal'}; ` +
      'clients are cut off meanwhile',
    `the present Cluster ${previous?.cluster} and its claims; the volumes are retained`,
    discarded(change, restore),
  ];
}

/** What a restore will do, in words. It needs no cluster. */
export function describeRestore(restore: Restore): string {
  const { plan, change, previous, table } = restore;
  const target = `${table && 'name' in table ? `${describeTables(table)} of ` : ''}${plan.namespace}/${plan.name}`;
  const heading = `Restore "${change.id}" (${modeOf(restore)}) of ${target}`;
  if (change.mode === 'back') {
    return [
      heading,
      `  Into:     Cluster ${change.backTo}, as it was when it went out of service`,
      `  Destroys: nothing: Cluster ${previous?.cluster} is kept, hibernated`,
      '  Discards: every write since then',
    ].join('\n');
  }
  const { destinationPath } = plannedStore(plan, change.source.objectStore).spec.configuration;
  const [into, destroys, discards] = effects(restore, change);
  return [
    heading,
    `  From:     ${destinationPath.replace(/\/$/, '')}/${change.source.serverName}`,
    `  To:       ${describeTarget(change.to)}`,
    `  Into:     ${into}`,
    `  Destroys: ${destroys}`,
    `  Discards: ${discards}`,
  ].join('\n');
}

export function describeUpgrade(plan: DatabasePlan, need: UpgradeNeed): string {
  const target = `${plan.namespace}/${plan.name}`;
  const { archive } = currentEntry(plan.history).generation;
  if (need.step === 'undo') {
    return (
      `The unfinished upgrade of ${target} is withdrawn: it starts on PostgreSQL ${plan.major} ` +
      `again, and writes archive ${archive}`
    );
  }
  return [
    `Upgrade "${need.change.id}" of ${target} from PostgreSQL ${dataMajor(need.cluster)} to ${plan.major}`,
    `  First:    a verified backup in archive ${writtenArchive(need.cluster)?.serverName}`,
    '  Then:     pg_upgrade in place; clients are cut off meanwhile, and standbys are cloned anew',
    `  After:    it writes archive ${archive}; only a restore leads back to the old major`,
  ].join('\n');
}
