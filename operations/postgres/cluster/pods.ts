import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { isReady } from '../../../health/common';
import { BLOCKED, healthOf, isInstance } from '../../../health/postgres';
import { isFenced, isHibernated } from '../../../upstream/cnpg/state';
import type { Pod } from '../../../upstream/kubernetes/objects';
import { type Live, type LiveCluster, type PodRef, ref } from '../../kubernetes/api';
import { unsettled } from '../../runtime/unsettled';
import type { Pending } from '../../runtime/wait';
import type { Session } from '../../session/session';

/** Passes in seconds, unless the operator is stuck on a claim that cannot grow. */
const APPLYING = 'Applying configuration';

export function primaryOf({ metadata, status }: LiveCluster): PodRef {
  return { name: status?.currentPrimary ?? '', namespace: metadata.namespace ?? '' };
}

/** Asks Kubernetes, since a failed query does not show that the primary is down. */
export async function primaryRuns({ api }: Session, cluster: LiveCluster): Promise<boolean> {
  const { name, namespace } = primaryOf(cluster);
  if (!name || isHibernated(cluster) || isFenced(cluster)) return false;
  const pod = await api.get<Pod>(ref(KINDS.pod, name, namespace));
  return pod !== undefined && isReady(pod);
}

/** Its instances, and the pods of its Jobs and poolers. */
export function podsOf({ api }: Session, { metadata }: LiveCluster): Promise<Live<Pod>[]> {
  const labels = { [LABELS.cluster]: metadata.name };
  return api.list<Pod>(KINDS.pod, { namespace: metadata.namespace, labels });
}

export async function instancesOf(session: Session, cluster: LiveCluster): Promise<PodRef[]> {
  const { namespace } = primaryOf(cluster);
  const pods = (await podsOf(session, cluster)).filter(isInstance);
  return pods.map(({ metadata: { name } }) => ({ name, namespace }));
}

/** Its replicas that run. */
export async function standbysOf(session: Session, cluster: LiveCluster): Promise<PodRef[]> {
  const primary = primaryOf(cluster);
  return (await podsOf(session, cluster))
    .filter((pod) => isInstance(pod) && isReady(pod) && pod.metadata.name !== primary.name)
    .map(({ metadata }) => ({ ...primary, name: metadata.name }));
}

/** Nothing when every instance is ready. Throws when the Cluster cannot get there by itself. */
export async function unhealthy(
  session: Session,
  cluster: LiveCluster,
): Promise<Pending | undefined> {
  const pods = await podsOf(session, cluster);
  const phase = cluster.status?.phase ?? '';
  const isBlocked = BLOCKED.test(phase) || phase === APPLYING;
  return unsettled(cluster, pods, healthOf(cluster, pods), isBlocked);
}
