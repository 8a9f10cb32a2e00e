// What "healthy" means for a Cluster. The rules for Flux and Argo CD use the same phases.
import { LABELS } from '../core/names';
import { isFenced } from '../upstream/cnpg/state';
import type { Cluster, Pod } from '../upstream/kubernetes/objects';
import { type Health, isReady, judge, NO_STATUS } from './common';

export const HEALTHY = 'Cluster in healthy state';
export const UNRECOVERABLE = 'Cluster is unrecoverable and needs manual intervention';

/** Under the `supervised` strategy, the operator waits for someone to switch over. */
export const AWAITS_SWITCHOVER = 'Waiting for user action';

/** The operator promotes no standby, and resizes no claim, until each instance has room again. */
export const DISK_FULL = 'Not enough disk space';

/** Phases that the operator does not leave by itself. */
export const DEAD_ENDS = [
  UNRECOVERABLE,
  AWAITS_SWITCHOVER,
  DISK_FULL,
  'Cluster has incomplete or invalid image catalog',
  'Cluster cannot execute instance online upgrade due to missing architecture binary',
  'Invalid cluster definition',
];

/** Phases in which the operator retries something that has failed. */
export const BLOCKED = /^Cluster cannot proceed to reconciliation|^Unable to create required/;

export function isInstance({ metadata }: Pick<Pod, 'metadata'>): boolean {
  return metadata.labels?.[LABELS.podRole] === 'instance';
}

/** Admission may rewrite a pod's registry, so only the last part of the name is compared. */
function runsImage({ spec }: Pod, imageName = ''): boolean {
  return spec.containers[0]?.image?.includes(imageName.split('/').at(-1) ?? '') === true;
}

/**
 * A Cluster has no `observedGeneration`, and its status goes stale while the operator is down, so
 * `pods`, which have the Cluster's label, must confirm it. If they could not be read, the status
 * alone decides. A hibernated Cluster is `down`: ask `isHibernated` first.
 */
export function healthOf(
  cluster: Cluster,
  pods: readonly Pod[] | undefined,
): Health<'instances' | 'phase' | 'switchover' | 'fenced' | 'deleted'> {
  const { metadata, spec, status = {} } = cluster;
  const { phase = NO_STATUS, readyInstances = 0, currentPrimary, targetPrimary } = status;
  const reported = [phase, status.phaseReason].filter(Boolean).join(': ');
  const running = pods?.filter((pod) => isInstance(pod) && isReady(pod));
  const ready = Math.min(readyInstances, running?.length ?? Infinity);
  const count = `${ready} of ${spec.instances} instances are ready`;
  const isSwitching = currentPrimary !== targetPrimary;
  return {
    ...judge(count, ready > 0, {
      instances: ready < spec.instances ? count : undefined,
      phase: phase === HEALTHY ? undefined : reported,
      switchover: isSwitching ? `${targetPrimary} is not the primary yet` : undefined,
      fenced: isFenced(cluster) ? 'its primary is fenced' : undefined,
      deleted: metadata.deletionTimestamp && 'the Cluster is being deleted',
    }),
    ready,
    deadEnd: DEAD_ENDS.includes(phase) ? reported : undefined,
    // A fence or a deletion counts here only once it has stopped a pod.
    isSettled:
      phase === HEALTHY &&
      !isSwitching &&
      readyInstances === spec.instances &&
      running?.filter((pod) => runsImage(pod, spec.imageName)).length === spec.instances,
  };
}
