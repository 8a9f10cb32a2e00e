import type { ClusterSpec } from '../../upstream/cnpg/cluster-manifest';

/** How commits wait for replicas. */
export interface Synchronous {
  /** How many replicas must have a commit before its client hears of it. */
  readonly number: number;
  /** @default 'any' */
  readonly method?: 'any' | 'first';
  /** With too few replicas, commits wait if `required`, and go on if not. @default 'required' */
  readonly dataDurability?: 'required' | 'preferred';
  /** Promotes only a replica that is known to have every commit. @default true */
  readonly failoverQuorum?: boolean;
}

/** Of two instances neither could restart, if commits required the other. */
function usual(instances: number): Synchronous | undefined {
  if (instances === 1) return undefined;
  return { number: 1, dataDurability: instances === 2 ? 'preferred' : 'required' };
}

/** A Cluster's `postgresql.synchronous`. Without `defaults`, it has only what is asked for. */
export function synchronousSection(
  given: Synchronous | boolean | undefined,
  instances: number,
  defaults: boolean,
): Synchronous | undefined {
  const asked = given ?? defaults;
  const chosen = asked === true ? usual(instances) : asked;
  if (!chosen) return undefined;
  const failoverQuorum = chosen.failoverQuorum ?? (defaults || asked === true || undefined);
  return { ...chosen, method: chosen.method ?? 'any', failoverQuorum };
}

/** How many replicas must stream for a commit to return. */
export function requiredReplicas({ postgresql, replica }: ClusterSpec): number {
  const { number = 0, dataDurability } = postgresql?.synchronous ?? {};
  return dataDurability === 'preferred' || replica?.enabled ? 0 : number;
}
