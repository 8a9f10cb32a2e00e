// An EtcdCluster that a tree created before its store was read.
import { guardOf } from '../../charts/environment/admission';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { Rendering } from '../../charts/plans/rendering';
import { firstMemberGuardName } from '../../constructs/policies/empty-start';
import { KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { EtcdCluster } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { plannedEtcd } from '../session/plan';
import type { Session } from '../session/session';
import { memberPods, partsOf } from './member-pods';
import { uncheckedStart } from './same-cluster';

/** One whose first member has been held from the start, so that no client has met it. */
export async function uncheckedEtcd(
  { api }: Session,
  plan: EtcdPlan,
  { environment }: Rendering,
): Promise<Live | undefined> {
  const cluster = await api.get<EtcdCluster>(plannedEtcd(plan));
  if (cluster?.metadata.labels?.[LABELS.etcd] !== plan.name || !uncheckedStart(plan, cluster))
    return undefined;
  if ((await memberPods(api, cluster)).some(({ status }) => status?.podIP)) return undefined;
  // A member takes writes before the operator has seen it, so what is older than the guard may
  // hold data. So may a claim that an earlier EtcdCluster left.
  const guard = await api.get(
    ref(KINDS.admissionPolicyBinding, firstMemberGuardName(guardOf(environment, plan))),
  );
  const claims = await api.list(KINDS.claim, partsOf(plan));
  const isNoOlder = (one: Live, other: Live): boolean =>
    Date.parse(one.metadata.creationTimestamp ?? '') >=
    Date.parse(other.metadata.creationTimestamp ?? '');
  const isNew =
    guard && isNoOlder(cluster, guard) && claims.every((claim) => isNoOlder(claim, cluster));
  return isNew ? cluster : undefined;
}

export async function ownedObjects({ api }: Session, plan: EtcdPlan): Promise<Live[]> {
  const types = [KINDS.etcdMember, KINDS.pod, KINDS.claim, KINDS.service];
  const labelled = await Promise.all(types.map((type) => api.list(type, partsOf(plan))));
  return labelled.flat().filter(({ metadata }) => metadata.ownerReferences);
}
