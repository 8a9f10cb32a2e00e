import { condition } from '../upstream/kubernetes/conditions';
import type { Pod } from '../upstream/kubernetes/objects';

export const NO_STATUS = 'not yet seen by the operator';

/** What `status`, `doctor` and every wait know of a Cluster or an EtcdCluster. */
export interface Health<Reason extends string = string> {
  /** `degraded` has a reason, and still has a ready instance or a quorum. */
  readonly state: 'healthy' | 'degraded' | 'down';
  readonly ready: number;
  /** Why it is not healthy. */
  readonly reasons: Readonly<Partial<Record<Reason, string>>>;
  /** How many are ready, and the reasons, in one line. */
  readonly summary: string;
  /** The operator's own words, if it has stopped and waiting will not help. */
  readonly deadEnd?: string;
  /** The operator has carried out the spec, which a healthy one may still be doing. Ends a wait. */
  readonly isSettled: boolean;
}

export function isReady(pod: Pod): boolean {
  return condition(pod, 'Ready')?.status === 'True' && !pod.metadata.deletionTimestamp;
}

export function stateOf(isHealthy: boolean, serves: boolean): Health['state'] {
  if (isHealthy) return 'healthy';
  return serves ? 'degraded' : 'down';
}

/** `count` says how many are ready. It leads the summary whether or not it is a reason. */
export function judge<Reason extends string>(
  count: string,
  serves: boolean,
  reasons: Health<Reason>['reasons'],
): Pick<Health<Reason>, 'state' | 'reasons' | 'summary'> {
  const given = Object.values(reasons).filter(Boolean);
  const summary = [...new Set([count, ...given])].join('; ');
  return { state: stateOf(given.length === 0, serves), reasons, summary };
}
