// What "healthy" means for an EtcdCluster. The rules for Flux and Argo CD use the same reasons.
import { ETCD_LABELS } from '../upstream/etcd/etcd-manifest';
import { condition, type HasConditions } from '../upstream/kubernetes/conditions';
import type { EtcdCluster, Pod } from '../upstream/kubernetes/objects';
import { type Health, isReady, judge, NO_STATUS } from './common';

/** The reason of `Available` once every member is ready. It is true from the first member on. */
export const ETCD_HEALTHY = 'QuorumHealthy';

/** Reasons of `Available` that the etcd operator does not recover from by itself. */
export const ETCD_DEAD_ENDS = [
  'BootstrapFailed',
  'DeadlineExceeded',
  'AuthRequiredNotConfigured',
  'AuthCredentialsRejected',
];

export function hasQuorum(cluster: HasConditions): boolean {
  return condition(cluster, 'Available')?.status === 'True';
}

/** `pods` have the cluster's label. If they could not be read, its status alone decides. */
export function healthOf(
  cluster: EtcdCluster,
  pods: readonly Pod[] | undefined,
): Health<'members' | 'availability'> {
  const { spec, status } = cluster;
  const { reason = NO_STATUS, message } = condition(cluster, 'Available') ?? {};
  const reported = [reason, message].filter(Boolean).join(': ');
  const voters = pods?.filter(
    (pod) => isReady(pod) && pod.metadata.labels?.[ETCD_LABELS.role] === 'voter',
  );
  const ready = Math.min(status?.readyMembers ?? 0, voters?.length ?? Infinity);
  const count = `${ready} of ${spec.replicas} members vote`;
  return {
    ...judge(count, hasQuorum(cluster) && ready > 0, {
      members: ready < spec.replicas ? count : undefined,
      availability: reason === ETCD_HEALTHY ? undefined : reported,
    }),
    ready,
    deadEnd: ETCD_DEAD_ENDS.includes(reason) ? reported : undefined,
    isSettled:
      reason === ETCD_HEALTHY &&
      status?.readyMembers === spec.replicas &&
      voters?.length === spec.replicas &&
      Boolean(spec.auth?.enabled) === Boolean(status.authEnabled),
  };
}
