// What a Cluster's annotations and conditions say of its state.
import type { Labels } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { textAt, valueAt } from '../../core/path';
import { type Condition, condition, type HasConditions } from '../kubernetes/conditions';

interface Annotated {
  readonly metadata: { readonly annotations?: Labels };
}

export const ARCHIVING = 'ContinuousArchiving';

/** Whether it is asked to hibernate. Its pods may still run: see `hasHibernated`. */
export function isHibernated(cluster: Annotated | undefined): boolean {
  return cluster?.metadata.annotations?.[ANNOTATIONS.hibernation] === 'on';
}

/** Whether the operator reports that its pods are gone. */
export function hasHibernated(cluster: HasConditions): boolean {
  return condition(cluster, ANNOTATIONS.hibernation)?.status === 'True';
}

/** Asked to hibernate, which the operator begins only for a healthy Cluster. */
export function cannotHibernate(cluster: HasConditions): boolean {
  return condition(cluster, ANNOTATIONS.hibernation)?.reason === 'WaitingForHealthy';
}

/** Whether its primary is fenced. A fenced replica stops no commit. */
export function isFenced({
  metadata,
  status,
}: Annotated & { readonly status?: { readonly currentPrimary?: string } }): boolean {
  const fenced = metadata.annotations?.[ANNOTATIONS.fenced] ?? '';
  return fenced.includes('"*"') || fenced.includes(`"${status?.currentPrimary}"`);
}

/** In a distributed topology, each Cluster is told which one is the primary. */
export function isStandby(cluster: unknown): boolean {
  const primary = textAt(cluster, 'spec.replica.primary');
  const self = textAt(cluster, 'spec.replica.self') ?? textAt(cluster, 'metadata.name');
  return valueAt(cluster, 'spec.replica.enabled') === true || (primary ?? self) !== self;
}

/** The condition that says since when and why, if WAL archiving fails. */
export function archivingFailure(cluster: HasConditions): Condition | undefined {
  const archiving = condition(cluster, ARCHIVING);
  return archiving?.status === 'False' ? archiving : undefined;
}
