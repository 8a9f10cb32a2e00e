import { KINDS } from '../../../core/kinds';
import { LABELS } from '../../../core/names';
import { DEAD_ENDS, HEALTHY } from '../../../upstream/cnpg/health-rules';
import { cannotHibernate, isFenced, isHibernated } from '../../../upstream/cnpg/state';
import { type Live, type PodRef, ref } from '../../kubernetes/api';
import {
  condition,
  type LiveCluster,
  type PodObject,
  podTrouble,
} from '../../kubernetes/live-objects';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';

/** Phases in which the operator retries something that has failed. */
export const BLOCKED = /^Cluster cannot proceed to reconciliation|^Unable to create required/;

/** Passes in seconds, unless the operator is stuck on a claim that cannot grow. */
const APPLYING = 'Applying configuration';

export { cannotHibernate, isFenced, isHibernated };

export function primaryOf({ metadata, status }: LiveCluster): PodRef {
  return { name: status?.currentPrimary ?? '', namespace: metadata.namespace ?? '' };
}

export function isReady(pod: Live<PodObject>): boolean {
  return condition(pod, 'Ready')?.status === 'True' && !pod.metadata.deletionTimestamp;
}

/** Dead is what Kubernetes says. A query that fails is only unknown. */
export async function primaryRuns({ api }: Session, cluster: LiveCluster): Promise<boolean> {
  const { name, namespace } = primaryOf(cluster);
  if (!name || isHibernated(cluster) || isFenced(cluster)) return false;
  const pod = await api.get<PodObject>(ref(KINDS.pod, name, namespace));
  return pod !== undefined && isReady(pod);
}

/** Its instances, and the pods of its Jobs and poolers. */
export function podsOf({ api }: Session, { metadata }: LiveCluster): Promise<Live<PodObject>[]> {
  const labels = { [LABELS.cluster]: metadata.name };
  return api.list<PodObject>(KINDS.pod, { namespace: metadata.namespace, labels });
}

export function isInstance(pod: PodObject): boolean {
  return pod.metadata.labels?.[LABELS.podRole] === 'instance';
}

export async function instancesOf(session: Session, cluster: LiveCluster): Promise<PodRef[]> {
  const { namespace } = primaryOf(cluster);
  const pods = (await podsOf(session, cluster)).filter(isInstance);
  return pods.map(({ metadata: { name } }) => ({ name, namespace }));
}

/** A Cluster has no `observedGeneration`, so its pods must show what its status claims. */
function isSettled({ spec, status }: LiveCluster, pods: readonly Live<PodObject>[]): boolean {
  const current = pods
    .filter((pod) => isInstance(pod) && isReady(pod))
    // Admission may rewrite a pod's registry, so only the last part of the name is compared.
    .filter((pod) =>
      pod.spec.containers[0]?.image.includes(spec.imageName?.split('/').at(-1) ?? ''),
    );
  return (
    status?.phase === HEALTHY &&
    status.currentPrimary === status.targetPrimary &&
    status.readyInstances === spec.instances &&
    current.length === spec.instances
  );
}

/** Nothing when every instance is ready. Throws when the Cluster cannot get there by itself. */
export async function unhealthy(
  session: Session,
  cluster: LiveCluster,
): Promise<Pending | undefined> {
  const pods = await podsOf(session, cluster);
  if (isSettled(cluster, pods)) return undefined;
  const { name, namespace } = cluster.metadata;
  const {
    phase = 'not yet seen by the operator',
    phaseReason,
    readyInstances = 0,
  } = cluster.status ?? {};
  const advice = `see "kubectl -n ${namespace} describe cluster ${name}"`;
  if (DEAD_ENDS.includes(phase)) {
    throw new Failure('ClusterUnhealthy', `${name}: ${phase}: ${phaseReason}; ${advice}`);
  }
  const trouble = pods.map(podTrouble).find(Boolean);
  const status = `${phase}, ${readyInstances} of ${cluster.spec.instances} ready`;
  const hindered = trouble !== undefined || BLOCKED.test(phase) || phase === APPLYING;
  const waiting = `waiting for ${name}: ${trouble ?? status}`;
  return new Pending(waiting, 'ClusterUnhealthy', advice, hindered);
}
