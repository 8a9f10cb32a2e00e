import type { PodCondition } from 'kubernetes-types/core/v1';

/** What the conditions of every kind have in common. */
export type Condition = Readonly<Omit<PodCondition, 'lastProbeTime'>>;

export interface HasConditions {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export function condition(object: HasConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((item) => item.type === type);
}
