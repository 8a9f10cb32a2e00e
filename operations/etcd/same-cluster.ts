// Where no admission policy stops it, a tree can start a lost cluster empty, or from an old
// snapshot. Its snapshots would pass for the newest, and retention would remove those with the data.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { CHECKED_MARKS } from '../../constructs/policies/empty-start';
import { ANNOTATIONS } from '../../core/names';
import type { Journal } from '../journal/journal';
import { markOf } from '../restore-common/marked-objects';
import { Failure } from '../session/failure';
import type { SnapshotRecord } from '../session/snapshot-store';
import type { LiveEtcd } from './member-pods';

/** Whether the user said so of this very object. A copy of the annotation names another UID. */
export function isAccepted({ metadata }: LiveEtcd): boolean {
  return metadata.annotations?.[ANNOTATIONS.accepted] === metadata.uid;
}

/** If a tree got it past its admission policy and it has yet to start: that, and what to do. */
export function uncheckedStart(
  { environment, guardsStart }: EtcdPlan,
  { metadata, status }: LiveEtcd,
): string | undefined {
  const isChecked = CHECKED_MARKS.some((key) => metadata.annotations?.[key]);
  if (!guardsStart || status?.clusterID || isChecked) return undefined;
  return `it was created before its store was read, so admission holds its first member; run "keelson secrets ${environment}"`;
}

function waysOn({ metadata }: LiveEtcd, environment: string, target: string): string {
  const { name, namespace, uid } = metadata;
  return (
    `To bring that data back, run "keelson restore ${environment} ${name} ${target}". ` +
    'To go on with the data that it has, and let retention remove those snapshots in time, ' +
    `run "kubectl -n ${namespace} annotate --overwrite etcdcluster ${name} ${ANNOTATIONS.accepted}=${uid}"`
  );
}

/** An apply by Pulumi would mark it as checked, and so let it start empty. */
export function requireNotHeld(plan: EtcdPlan, live: LiveEtcd): void {
  if (!uncheckedStart(plan, live)) return;
  throw new Failure(
    'ArchiveExists',
    `EtcdCluster ${plan.namespace}/${plan.name} was created before its store was read, so ` +
      'admission may hold its first member. If it is only starting, run this again. Otherwise it ' +
      'lacks the data of any snapshots in its store. ' +
      waysOn(live, plan.environment, '--to latest'),
  );
}

/** The snapshot to go on from after a loss. */
export function newestWithData(records: readonly SnapshotRecord[]): SnapshotRecord | undefined {
  return records.findLast(({ startedAnew }) => !startedAnew);
}

/** The newest snapshot, if it is of an earlier cluster whose data this one may lack. */
export function snapshotOfEarlier(
  cluster: LiveEtcd,
  records: readonly SnapshotRecord[],
  { restores }: Journal,
): SnapshotRecord | undefined {
  const { uid } = cluster.metadata;
  // A restore journals the UID only once every member votes.
  const isRestored = restores.some(({ id, clusterUid }) =>
    clusterUid ? clusterUid === uid : id === markOf(cluster),
  );
  const newest = newestWithData(records);
  const isSame = (newest?.clusterUid ?? uid) === uid;
  return isSame || isRestored || isAccepted(cluster) ? undefined : newest;
}

export function startedAnew(live: LiveEtcd, earlier: SnapshotRecord, environment: string): Failure {
  const { name, namespace } = live.metadata;
  return new Failure(
    'ArchiveExists',
    `EtcdCluster ${namespace}/${name} was created anew beside the snapshots of an earlier one, ` +
      'so it may lack their data, and gets no snapshot. ' +
      waysOn(live, environment, `--backup ${earlier.name}`),
  );
}
