import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { entriesToAdd, newId } from '../journal/requests';
import { Failure } from '../session/failure';
import type { Session } from '../session/session';
import type { SnapshotRecord } from '../session/snapshot-store';
import { newestWithData } from './same-cluster';

export async function ownSnapshots(
  session: Session,
  plan: EtcdPlan,
): Promise<readonly SnapshotRecord[]> {
  return plan.snapshots
    ? (await session.snapshots(plan, plan.snapshots.folder).list()).records
    : [];
}

/** The refusal to start empty, or to replay a restore, where newer snapshots exist. */
export function lostCluster({ clock }: Session, plan: EtcdPlan, newest: SnapshotRecord): Failure {
  const last = plan.history.at(-1);
  const danger = last
    ? `replaying restore "${last.id}" would bring back old data`
    : 'starting it would give an empty one';
  const taken = plan.history.map((change) => change.id);
  const id = newId('recover', clock.now(), taken);
  return new Failure(
    'ArchiveExists',
    `etcd ${plan.namespace}/${plan.name} does not exist, ` +
      `but has a snapshot from ${newest.takenAt}, so ${danger}. ` +
      'To bring it back as it was then, ' +
      `${entriesToAdd(plan, [{ id, to: { snapshot: newest.name } }])}`,
    true,
  );
}

/** For a cluster that does not exist: a snapshot of its restore shows that this has run before. */
export async function requireNoSnapshotOf(
  session: Session,
  plan: EtcdPlan,
  restore?: string,
): Promise<void> {
  const records = await ownSnapshots(session, plan);
  const newest = newestWithData(records);
  if (newest && records.some(({ generation }) => generation === restore))
    throw lostCluster(session, plan, newest);
}
