import type { Health } from '../../health/common';
import type { Pod } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { Failure } from '../session/failure';
import { Pending } from './wait';

/** Why to go on waiting for a Cluster or an EtcdCluster. Throws if waiting will not help. */
export function unsettled(
  { kind, metadata: { name, namespace } }: Live,
  pods: readonly Pod[],
  { isSettled, deadEnd, summary }: Health,
  isBlocked = false,
): Pending | undefined {
  if (isSettled) return undefined;
  const advice = `see "kubectl -n ${namespace} describe ${kind.toLowerCase()} ${name}"`;
  if (deadEnd) throw new Failure('ClusterUnhealthy', `${name}: ${deadEnd}; ${advice}`);
  const trouble = pods.map(podTrouble).find(Boolean);
  const waiting = `waiting for ${name}: ${trouble ?? summary}`;
  return new Pending(waiting, 'ClusterUnhealthy', advice, isBlocked || trouble !== undefined);
}
