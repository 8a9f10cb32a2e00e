import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';

/** The order inside a unit. Secrets are made between `settings` and `workloads`. */
export const WAVES = ['foundations', 'settings', 'workloads', 'dependents'] as const;
export type Wave = (typeof WAVES)[number];

/** The kinds that name a Cluster, and cannot be pointed at another. */
export const DEPENDENTS = [
  KINDS.pooler,
  KINDS.scheduledBackup,
  KINDS.database,
  KINDS.publication,
  KINDS.subscription,
];

const MEMBERS: readonly (readonly [Wave, readonly ObjectType[]])[] = [
  ['foundations', [KINDS.namespace, KINDS.crd, KINDS.storageClass, KINDS.admissionPolicy]],
  ['workloads', [KINDS.deployment, KINDS.cluster, KINDS.etcdCluster, KINDS.physicalReplica]],
  ['dependents', [...DEPENDENTS, KINDS.cronJob]],
];

export function waveOf(object: ObjectType): Wave {
  const found = MEMBERS.find(([, types]) => types.some((type) => isKind(object, type)));
  return found?.[0] ?? 'settings';
}

export function inWaveOrder(objects: readonly Manifest[]): Manifest[] {
  return WAVES.flatMap((wave) => objects.filter((object) => waveOf(object) === wave));
}
