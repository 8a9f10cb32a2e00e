import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { ANNOTATIONS } from '../../core/names';
import { UserError } from '../../core/problem';
import { hasQuorum } from '../../health/etcd';
import type { SnapshotJob } from '../../upstream/etcd/etcd-manifest';
import type { EtcdCluster } from '../../upstream/kubernetes/objects';
import { openJournal } from '../journal/journal';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { plannedEtcd } from '../session/plan';
import type { Session } from '../session/session';
import type { SnapshotListing, SnapshotRecord } from '../session/snapshot-store';
import {
  compactionAdvice,
  isInMemory,
  keepsQuorum,
  NOT_COMPACTING,
  outdatedMembers,
  restartForCompaction,
} from './compaction';
import { ownSnapshots } from './lost-cluster';
import { etcdUnhealthy, type LiveEtcd, memberPods } from './member-pods';
import { snapshotOfEarlier, startedAnew } from './same-cluster';
import { takeSnapshot } from './take-snapshot';

function jobOf({ name, snapshots }: EtcdPlan): SnapshotJob {
  if (snapshots) return snapshots;
  throw new UserError(`etcd.${name} has no snapshots; name a strategy under its "backup"`);
}

export function backupsCommand({ environment, name }: EtcdPlan): string {
  return `"keelson backups ${environment} ${name}"`;
}

/** One from before a restore, or of an earlier EtcdCluster, is of other data. */
export function newestOf(
  { metadata }: LiveEtcd,
  records: readonly SnapshotRecord[],
): SnapshotRecord | undefined {
  const made = metadata.annotations?.[ANNOTATIONS.generation];
  return records.findLast(
    ({ generation, clusterUid = metadata.uid }) =>
      generation === made && clusterUid === metadata.uid,
  );
}

export function snapshotNow(session: Session, plan: EtcdPlan): Promise<SnapshotRecord> {
  const job = jobOf(plan);
  return takeSnapshot(session, session.snapshots(plan, job.folder), job);
}

export function listSnapshots(session: Session, plan: EtcdPlan): Promise<SnapshotListing> {
  return retrying(session, () => session.snapshots(plan, jobOf(plan).folder).list());
}

/** Before a change of version or of members, either of which can cost a cluster its quorum. */
export async function snapshotBeforeChange(session: Session, plan: EtcdPlan): Promise<void> {
  const planned = plannedEtcd(plan);
  const live = await retrying(session, () => session.api.get<EtcdCluster>(planned));
  const changes = (['version', 'replicas'] as const)
    .filter((field) => live?.spec[field] !== planned.spec[field])
    .join(' and ');
  if (!live || !plan.snapshots || !changes) return;
  // The change may be the cure.
  if (!hasQuorum(live))
    return session.progress(`NO snapshot before changing its ${changes}: it has no quorum`);
  session.progress(
    `took snapshot ${(await snapshotNow(session, plan)).name} before changing its ${changes}`,
  );
}

/** Members are restarted unasked only where that costs neither the quorum nor a member's data. */
async function bringCompaction(session: Session, plan: EtcdPlan, live: LiveEtcd): Promise<void> {
  const pods = await retrying(session, () => memberPods(session.api, live));
  if (outdatedMembers(live, pods).length === 0) return;
  if (keepsQuorum(live) && !isInMemory(live)) await restartForCompaction(session, plan);
  else session.progress(`${NOT_COMPACTING}; ${compactionAdvice(plan, live)}`);
}

/** Returns once every member votes and a verified snapshot is in the store. */
export async function waitUntilEtcdProtected(session: Session, plan: EtcdPlan): Promise<void> {
  const cluster = await waitUntil(session, { seconds: 1200 }, async () => {
    const live = await session.api.get<EtcdCluster>(plannedEtcd(plan));
    if (!live) return new Pending(`waiting for EtcdCluster ${plan.name} to exist`);
    return (await etcdUnhealthy(session.api, live)) ?? live;
  });
  await bringCompaction(session, plan, cluster);
  if (!plan.snapshots) return session.progress('healthy, and not backed up');
  const stored = await retrying(session, () => ownSnapshots(session, plan));
  const { journal } = await retrying(session, () => openJournal(session.api, plan));
  const earlier = snapshotOfEarlier(cluster, stored, journal);
  if (earlier) throw startedAnew(cluster, earlier, plan.environment);
  const newest = newestOf(cluster, stored) ?? (await snapshotNow(session, plan));
  session.progress(`healthy, and snapshot ${newest.name} is in the store`);
}
