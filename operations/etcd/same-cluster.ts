// Where no admission policy stops it, a tree can start a lost cluster empty, or from an old
// snapshot. Its snapshots would pass for the newest, and retention would remove those with the data.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { CHECKED_MARKS } from '../../constructs/policies/backup-guard';
import { ANNOTATIONS } from '../../core/names';
import type { Journal } from '../journal/journal';
import { markOf } from '../postgres/restore/assess';
import { Failure } from '../session/failure';
import type { SnapshotRecord } from '../session/snapshot-store';
import type { LiveEtcd } from './health';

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

export function startedAnew(
  { metadata: { name, namespace, uid } }: LiveEtcd,
  earlier: SnapshotRecord,
  environment: string,
): Failure {
  return new Failure(
    'ArchiveExists',
    `EtcdCluster ${namespace}/${name} was created anew beside the snapshots of an earlier one, ` +
      'so it may lack their data, and gets no snapshot. To bring that data back, ' +
      `run "keelson restore ${environment} ${name} --backup ${earlier.name}". ` +
      'To go on with the data that it has, and let retention remove those snapshots in time, ' +
      `run "kubectl -n ${namespace} annotate --overwrite etcdcluster ${name} ${ANNOTATIONS.accepted}=${uid}"`,
  );
}
