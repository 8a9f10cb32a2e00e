// Whether the file asks for volumes that only new instances can have, and whether they would do.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { ANNOTATIONS } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { list } from '../../../core/problem';
import { asSize } from '../../../core/quantity';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import { archivingFailure, isHibernated, isStandby } from '../../../upstream/cnpg/state';
import type { Claim, Cluster, StorageClass } from '../../../upstream/kubernetes/objects';
import { type Journal, openJournal } from '../../journal/journal';
import { ApiError, type Live, type LiveCluster, ref } from '../../kubernetes/api';
import { OPERATIONS_MANAGER } from '../../kubernetes/kubernetes-api';
import { named } from '../../kubernetes/select';
import { Failure } from '../../session/failure';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { podsOf, primaryOf, primaryRuns } from '../cluster/pods';
import { type DatabaseRef, isServing } from '../cluster/serving';
import {
  bytesOf,
  claimsOf,
  instanceOf,
  isBelow,
  requestOf,
  type SizedVolume,
  volumesOf,
} from '../cluster/volume-sizes';
import { GROWS_AT } from '../disks/decide';
import { contentsOf } from '../disks/measure';
import { consumersSlots } from '../restore/losses';
import { type Replacement, unfinishedReplacement } from './record';

/**
 * `file`: only what the file changes in the Cluster's spec. `claims`: also a class that the spec
 * has already, as under GitOps. `sizes`: also each claim of another size, such as one that grew.
 */
export type Scope = 'file' | 'claims' | 'sizes';

/** The file's volumes that the live Cluster has too, with their claims. */
export function sharedVolumes(
  live: LiveCluster,
  wanted: ClusterManifest,
  claims: readonly Live<Claim>[] = [],
): SizedVolume[] {
  const present = volumesOf(live).map(({ setting }) => setting);
  return volumesOf(wanted, claims).filter(({ setting }) => present.includes(setting));
}

function changesSpec(live: LiveCluster, volume: SizedVolume): boolean {
  const was = volumesOf(live).find(({ setting }) => setting === volume.setting);
  const { storageClass } = volume;
  return (
    isBelow(live, volume) || (storageClass !== undefined && storageClass !== was?.storageClass)
  );
}

/** Nothing if no claim has to go and none is going. Unless the file changes a volume, it asks nothing. */
export async function replacementOf(
  session: Session,
  database: DatabaseRef,
  { live, journal }: { readonly live: LiveCluster; readonly journal: Journal },
  planned: ClusterManifest,
  scope: Scope,
): Promise<Replacement | undefined> {
  const { name, namespace, annotations } = planned.metadata;
  if (live.metadata.name !== name || !isServing(live)) return undefined;
  const unfinished = unfinishedReplacement(journal, database);
  const earlier =
    unfinished?.before?.cluster === live.metadata.uid ? unfinished.volumes : undefined;
  const isAsked = sharedVolumes(live, planned).some((volume) => changesSpec(live, volume));
  if (scope === 'file' && !isAsked && !earlier) return undefined;

  const volumes = sharedVolumes(live, planned, await claimsOf(session, live));
  const outdated = volumes.map((volume) => ({
    ...volume,
    claims: volume.claims.filter((claim) => {
      const excess = bytesOf(requestOf(claim)) - bytesOf(volume.size);
      const goes = scope === 'sizes' || earlier?.old.includes(claim.metadata.uid);
      const { storageClass = claim.spec.storageClassName } = volume;
      if (storageClass !== claim.spec.storageClassName) return true;
      return goes ? excess !== 0 : excess > 0 && isBelow(live, volume);
    }),
  }));
  const old = outdated.flatMap(({ claims }) => claims.map(({ metadata }) => metadata.uid));
  if (old.length === 0 && !earlier) return undefined;
  const changes = outdated
    .filter(({ claims }) => claims.length > 0)
    .map(({ setting, size, storageClass }) =>
      [`${setting} of ${size}`, storageClass].filter(Boolean).join(' in class '),
    );
  const { instances, storage, walStorage, tablespaces } = planned.spec;
  const growTo = annotations?.[ANNOTATIONS.growTo];
  return {
    change: changes.join(' and ') || 'the volumes that the file names',
    wanted: {
      ...KINDS.cluster,
      metadata: { name, namespace, annotations: growTo ? { [ANNOTATIONS.growTo]: growTo } : {} },
      spec: { instances, storage, walStorage, tablespaces },
    },
    instances: earlier?.instances ?? live.spec.instances,
    old,
  };
}

export async function dueReplacement(
  session: Session,
  database: DatabaseRef,
  planned: ClusterManifest,
  scope: Scope,
): Promise<Replacement | undefined> {
  const live = await session.api.get<Cluster>(planned);
  if (!live) return undefined;
  const { journal } = await openJournal(session.api, database);
  return replacementOf(session, database, { live, journal }, planned, scope);
}

export function describeReplacement({ wanted, change, instances }: Replacement): string {
  const { namespace, name } = wanted.metadata;
  return (
    `The instances of Cluster ${namespace}/${name} are replaced one at a time, to get ${change}. ` +
    `It has ${instances + 1} meanwhile, and a switchover breaks open connections`
  );
}

/** Pulumi's own name is left on a Cluster that 0.1.0 applied. */
const BY_PULUMI = /^(keelson$|pulumi-kubernetes)/;

/** A size that someone raised by hand is no wish of the file's to shrink, however it compares. */
export function requireNotRaisedByHand(live: LiveCluster, plan: DatabasePlan): void {
  for (const volume of sharedVolumes(live, plannedCluster(plan))) {
    const [key = ''] = volume.setting.split(' ');
    const field =
      key === 'tablespace'
        ? ['f:tablespaces']
        : [`f:${key}`, volume.storage?.size ? 'f:size' : 'f:pvcTemplate'];
    const owners = (live.metadata.managedFields ?? []).filter(({ fieldsV1 }) =>
      valueAt(fieldsV1, ['f:spec', ...field]),
    );
    const isFiles = owners.some(({ manager = '' }) => BY_PULUMI.test(manager));
    const editor = owners.find(({ manager }) => manager !== OPERATIONS_MANAGER);
    if (isFiles || !editor || !isBelow(live, volume)) continue;
    const size = volumesOf(live).find(({ setting }) => setting === volume.setting)?.size;
    throw new Failure(
      'ImmutableField',
      `${editor.manager} has raised its ${volume.setting} to ${size}, and the file has ${volume.size}; ` +
        `put ${size} in the file, or shrink it with "keelson rollout ${plan.environment} ${plan.name}"`,
    );
  }
}

/** Undefined if it does not exist yet, or may not be read. */
export async function classNamed(
  { api }: Session,
  name?: string,
): Promise<StorageClass | undefined> {
  if (!name) return undefined;
  return api.get<StorageClass>(ref(KINDS.storageClass, name)).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  });
}

async function requireFit(
  session: Session,
  live: LiveCluster,
  wanted: ClusterManifest,
): Promise<void> {
  const primary = primaryOf(live).name;
  const pod = named(await podsOf(session, live), primary);
  const contents = pod && (await contentsOf(session.api, pod));
  for (const volume of sharedVolumes(live, wanted, await claimsOf(session, live))) {
    const { setting, size, ceiling, storageClass, claims } = volume;
    const claim = claims.find((item) => instanceOf(item) === primary);
    const bytes = contents?.get(claim?.metadata.name ?? '');
    if (!claim || bytes === undefined)
      throw new Failure('NoCapacity', `the ${setting} of ${primary} could not be measured`);
    const target = await classNamed(session, storageClass ?? claim.spec.storageClassName);
    // A new claim grows while it is filled, unless the point is to have a smaller one.
    const grows = !isBelow(live, volume) && (!target || target.allowVolumeExpansion);
    const room = (grows && ceiling) || size;
    // As full as it is now is no worse.
    if (bytes <= GROWS_AT * bytesOf(room) || bytesOf(room) >= bytesOf(requestOf(claim))) continue;
    throw new Failure(
      'NoCapacity',
      `the ${setting} of ${primary} holds ${asSize(bytes)}, which leaves too little of ${room}; ` +
        `give it at least ${asSize(bytes / GROWS_AT)}`,
    );
  }
}

/** What is on the primary alone, and would go with it. */
export async function requireNoLoss(session: Session, live: LiveCluster): Promise<void> {
  const slots = (await consumersSlots(session, live)).filter((it) => it.plugin && !it.failover);
  const tables = await session.catalogs.unloggedTables(primaryOf(live));
  const losses = [
    ...slots.map(({ name }) => `the logical slot ${name}`),
    ...tables.map((table) => `the rows of the unlogged table ${table}`),
  ];
  if (losses.length === 0) return;
  throw new Failure(
    'LossUnconfirmed',
    `no standby gets ${list(losses)}. Make such a table logged or empty, and drop such a slot or ` +
      'make it a failover slot. Or add a restore to "restores" in the same change, which makes ' +
      'new volumes too, and carries slots over',
  );
}

/** Only reads. */
export async function requireReplaceable(
  session: Session,
  live: LiveCluster,
  { wanted }: Replacement,
): Promise<void> {
  const refuse = (why: string): never => {
    const fault = `Cluster ${live.metadata.name} cannot get new volumes, since ${why}`;
    throw new Failure('ClusterUnhealthy', fault);
  };
  if (isHibernated(live)) refuse('it is hibernated; wake it first');
  if (isStandby(live))
    refuse('it is a standby, whose switchover cannot be proved; promote it first');
  if (!(await primaryRuns(session, live))) refuse('its primary is down; bring that back first');
  // A former primary archives its WAL before it runs again.
  if (archivingFailure(live)) refuse('its WAL does not reach the store; put that right first');
  await requireFit(session, live, wanted);
  await requireNoLoss(session, live);
}
