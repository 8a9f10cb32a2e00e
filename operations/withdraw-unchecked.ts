import type { EtcdPlan } from '../charts/etcd-plan';
import type { DatabasePlan, Rendering } from '../charts/rendering';
import { ETCD_LABELS } from '../constructs/etcd-manifest';
import { describeObject, KINDS } from '../constructs/kinds';
import { LABELS, stableNames } from '../constructs/names';
import { type Live, ref } from './cluster/api';
import { deleteGuarded } from './cluster/guarded-delete';
import type { ClusterObject } from './cluster/live-objects';
import { type EtcdObject, memberPods } from './etcd/health';
import { uncheckedStart } from './etcd/same-cluster';
import { isGuarded, startsEmpty } from './first-start';
import { plannedCluster, plannedEtcd, plannedObjects } from './plan';
import { waitUntilGone } from './repair/gone';
import { isOfDatabase } from './restore/assess';
import { isEtcd, type Plan } from './restore/subject';
import type { Session } from './session';
import { retrying } from './wait';

/** One that waits for its CA, and so has never run. */
async function uncheckedCluster({ api }: Session, plan: DatabasePlan): Promise<Live | undefined> {
  const { name, namespace } = plan;
  if (await api.get(ref(KINDS.secret, stableNames.caSecret(name), namespace))) return undefined;
  const cluster = await api.get<ClusterObject>(plannedCluster(plan));
  if (!cluster || !isOfDatabase(cluster, plan) || cluster.status?.currentPrimary) return undefined;
  const labels = { [LABELS.cluster]: cluster.metadata.name };
  return (await api.list(KINDS.claim, { namespace, labels })).length > 0 ? undefined : cluster;
}

/** One whose first member admission keeps from getting an address, so that no client has met it. */
async function uncheckedEtcd({ api }: Session, plan: EtcdPlan): Promise<Live | undefined> {
  const cluster = await api.get<EtcdObject>(plannedEtcd(plan));
  if (cluster?.metadata.labels?.[LABELS.etcd] !== plan.name || !uncheckedStart(plan, cluster))
    return undefined;
  const pods = await memberPods(api, cluster);
  if (pods.some(({ status }) => status?.podIP)) return undefined;
  // The claim of a member that an earlier EtcdCluster left may hold data.
  const selection = { namespace: plan.namespace, labels: { [ETCD_LABELS.cluster]: plan.name } };
  const [members, claims] = [
    await api.list(KINDS.etcdMember, selection),
    await api.list(KINDS.claim, selection),
  ];
  const isOlder = ({ metadata }: Live): boolean =>
    (metadata.creationTimestamp ?? '') < (cluster.metadata.creationTimestamp ?? '');
  return [...members, ...claims].some(isOlder) ? undefined : cluster;
}

/**
 * A tree that is applied all at once can get a Cluster or EtcdCluster in before its policy is in
 * force. A Cluster then waits for its CA, so this must come before the Secrets are made.
 */
export async function withdrawUnchecked(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<void> {
  if (!startsEmpty(plan)) return;
  const { api } = session;
  await retrying(session, async () => {
    const cluster = await (isEtcd(plan)
      ? uncheckedEtcd(session, plan)
      : uncheckedCluster(session, plan));
    if (!cluster || !(await isGuarded(session, rendering, plan))) return;
    // A schedule takes its immediate backup only once.
    for (const schedule of plannedObjects(plan, KINDS.scheduledBackup)) {
      const live = await api.get(schedule);
      if (live) await api.delete(live);
    }
    const selection = { namespace: plan.namespace, labels: { [ETCD_LABELS.cluster]: plan.name } };
    const parts = isEtcd(plan) ? [KINDS.etcdMember, KINDS.pod, KINDS.claim, KINDS.service] : [];
    const owned = await Promise.all(parts.map((type) => api.list(type, selection)));
    await deleteGuarded(api, cluster);
    session.progress(
      `withdrew ${describeObject(cluster)}, which has no data yet, to read its store`,
    );
    await waitUntilGone(session, [
      cluster,
      ...owned.flat().filter(({ metadata }) => metadata.ownerReferences),
    ]);
  });
}
