import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import { describeObject, KINDS } from '../../core/kinds';
import { ANNOTATIONS, LABELS, stableNames } from '../../core/names';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { type EtcdObject, memberPods } from '../etcd/health';
import { uncheckedStart } from '../etcd/same-cluster';
import { type Live, ref } from '../kubernetes/api';
import { deleteGuarded } from '../kubernetes/guarded-delete';
import type { ClusterObject } from '../kubernetes/live-objects';
import { isOfDatabase, markOf } from '../postgres/restore/assess';
import { waitUntilGone } from '../runtime/gone';
import { retrying } from '../runtime/wait';
import { isEtcd, type Plan, plannedCluster, plannedEtcd, plannedObjects } from '../session/plan';
import type { Session } from '../session/session';
import { firstMemberGuard, isGuarded } from './first-start';

/** One that waits for its CA, and so has never run. */
async function uncheckedCluster({ api }: Session, plan: DatabasePlan): Promise<Live | undefined> {
  const { name, namespace } = plan;
  if (await api.get(ref(KINDS.secret, stableNames.caSecret(name), namespace))) return undefined;
  const cluster = await api.get<ClusterObject>(plannedCluster(plan));
  if (!cluster || !isOfDatabase(cluster, plan) || cluster.status?.currentPrimary) return undefined;
  if (markOf(cluster) || cluster.metadata.annotations?.[ANNOTATIONS.adopted]) return undefined;
  const labels = { [LABELS.cluster]: cluster.metadata.name };
  return (await api.list(KINDS.claim, { namespace, labels })).length > 0 ? undefined : cluster;
}

/** One whose first member has been held from the start, so that no client has met it. */
async function uncheckedEtcd(
  session: Session,
  rendering: Rendering,
  plan: EtcdPlan,
): Promise<Live | undefined> {
  const { api } = session;
  const cluster = await api.get<EtcdObject>(plannedEtcd(plan));
  if (cluster?.metadata.labels?.[LABELS.etcd] !== plan.name || !uncheckedStart(plan, cluster))
    return undefined;
  if ((await memberPods(api, cluster)).some(({ status }) => status?.podIP)) return undefined;
  // A member takes writes before the operator has seen it, so what is older than the guard may
  // hold data. So may a claim that an earlier EtcdCluster left.
  const guard = await firstMemberGuard(session, rendering, plan);
  const selection = { namespace: plan.namespace, labels: { [ETCD_LABELS.cluster]: plan.name } };
  const claims = await api.list(KINDS.claim, selection);
  const isNoOlder = (one: Live, other: Live): boolean =>
    Date.parse(one.metadata.creationTimestamp ?? '') >=
    Date.parse(other.metadata.creationTimestamp ?? '');
  const isNew =
    guard && isNoOlder(cluster, guard) && claims.every((claim) => isNoOlder(claim, cluster));
  return isNew ? cluster : undefined;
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
  const { api } = session;
  await retrying(session, async () => {
    const cluster = await (isEtcd(plan)
      ? uncheckedEtcd(session, rendering, plan)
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
