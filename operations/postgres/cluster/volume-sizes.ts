// The sizes that a Cluster asks for, against those that its claims really have.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { type Fields, KINDS, type Labels } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import { ANNOTATIONS, LABELS } from '../../../core/names';
import { quantity } from '../../../core/quantity';
import {
  type ClusterManifest,
  type StorageSpec,
  volumeSize,
} from '../../../upstream/cnpg/cluster-manifest';
import type { Claim, Cluster } from '../../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../../kubernetes/api';
import { labelled } from '../../kubernetes/select';
import { handOver } from '../../runtime/ownership';
import { retrying } from '../../runtime/wait';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';

const ROLE = 'cnpg.io/pvcRole';
export const VALIDATION = 'cnpg.io/validation';

export interface SizedVolume {
  /** Such as `walStorage`. */
  readonly setting: string;
  readonly size: string;
  readonly storageClass?: string;
  /** How far its claims may grow. */
  readonly ceiling?: string;
  readonly storage?: StorageSpec;
  readonly claims: readonly Live<Claim>[];
  /** What to merge into a spec for it to have this size. */
  withSize(size: string): Fields;
}

export const bytesOf = (size?: string): number => quantity(size) ?? NaN;
export const requestOf = ({ spec }: Claim): string | undefined => spec.resources?.requests?.storage;

export const instanceOf = ({ metadata }: Claim): string => metadata.labels?.[LABELS.instance] ?? '';

export function volumesOf(
  { metadata, spec }: ClusterManifest,
  claims: readonly Live<Claim>[] = [],
): SizedVolume[] {
  const own = claims.filter((claim) => claim.metadata.namespace === metadata.namespace);
  const ceilings = metadata.annotations?.[ANNOTATIONS.growTo]?.split(',') ?? [];
  const described = (
    storage: StorageSpec | undefined,
    growsAs: string,
    labels: Labels,
  ): Omit<SizedVolume, 'setting' | 'withSize'> => ({
    storage,
    size: volumeSize(storage) ?? '',
    storageClass: storage?.storageClass ?? storage?.pvcTemplate?.storageClassName,
    ceiling: ceilings.find((item) => item.startsWith(`${growsAs}=`))?.split('=')[1],
    claims: labelled(own, { [LABELS.cluster]: metadata.name, ...labels }),
  });
  const main = (['storage', 'walStorage'] as const).map((setting) => ({
    setting,
    ...described(spec[setting], setting, { [ROLE]: setting === 'storage' ? 'PG_DATA' : 'PG_WAL' }),
    withSize: (size: string) => ({ [setting]: { size } }),
  }));
  const tablespaces = (spec.tablespaces ?? []).map(({ name, storage }) => ({
    setting: `tablespace ${name}`,
    ...described(storage, 'storage', { 'cnpg.io/tablespaceName': name }),
    withSize: (size: string) => ({ tablespaces: [{ name, storage: { size } }] }),
  }));
  return [...main, ...tablespaces].filter(({ storage }) => storage);
}

/** The Cluster with these sizes, by setting. */
export function withSizes<T extends ClusterManifest>(cluster: T, sizes: Labels): T {
  return volumesOf(cluster).reduce((sized, { setting, withSize }) => {
    const size = sizes[setting];
    return size ? merge(sized, { spec: withSize(size) }) : sized;
  }, cluster);
}

/** The claims of another class than the Cluster names. The operator never replaces them. */
export function claimsOfOtherClass(
  cluster: ClusterManifest,
  claims: readonly Live<Claim>[],
): Live<Claim>[] {
  return volumesOf(cluster, claims).flatMap(({ storageClass, claims: own }) =>
    own.filter(({ spec }) => storageClass && spec.storageClassName !== storageClass),
  );
}

/** Each claim that the operator is to grow, and that `sizeOf` says has not grown yet. */
export function claimsToGrow(
  cluster: ClusterManifest,
  claims: readonly Live<Claim>[],
  sizeOf = requestOf,
): { setting: string; size: string; claim: Live<Claim> }[] {
  if (cluster.spec.storage?.resizeInUseVolumes === false) return [];
  return volumesOf(cluster, claims).flatMap(({ setting, size, claims: own }) =>
    own
      .filter((claim) => bytesOf(sizeOf(claim)) < bytesOf(size))
      .map((claim) => ({ setting, size, claim })),
  );
}

export function claimsOf(
  { api }: Pick<Session, 'api'>,
  { metadata }: ClusterManifest,
): Promise<Live<Claim>[]> {
  const labels = { [LABELS.cluster]: metadata.name };
  return api.list<Claim>(KINDS.claim, { namespace: metadata.namespace, labels });
}

function sizeIn(cluster: ClusterManifest, setting: string): string | undefined {
  return volumesOf(cluster).find((volume) => volume.setting === setting)?.size;
}

export function isBelow(live: ClusterManifest, { setting, size }: SizedVolume): boolean {
  return bytesOf(size) < bytesOf(sizeIn(live, setting));
}

export function asksForMore(live: ClusterManifest, planned: ClusterManifest): boolean {
  return volumesOf(planned).some((volume) => isBelow(live, volume));
}

export interface SizeReset {
  /** The live Cluster, with the sizes of the file. */
  readonly cluster: LiveCluster;
  /** Such as `storage from 50Gi to 20Gi`. */
  readonly changes: readonly string[];
}

/** Where the file asks for less than the live Cluster does, and yet no claim has more. */
export async function dueSizeReset(
  session: Session,
  live: LiveCluster,
  planned: ClusterManifest,
): Promise<SizeReset | undefined> {
  if (!asksForMore(live, planned)) return undefined;
  const fits = ({ claims, size }: SizedVolume): boolean =>
    claims.length > 0 && claims.every((claim) => bytesOf(requestOf(claim)) <= bytesOf(size));
  const lower = volumesOf(planned, await claimsOf(session, live)).filter(
    (volume) => isBelow(live, volume) && fits(volume),
  );
  if (lower.length === 0) return undefined;
  return {
    cluster: withSizes(live, Object.fromEntries(lower.map(({ setting, size }) => [setting, size]))),
    changes: lower.map(
      ({ setting, size }) => `${setting} from ${sizeIn(live, setting)} to ${size}`,
    ),
  };
}

/** The operator's webhook refuses any lower size, so it is off for this one write. */
export async function resetSizes(
  session: Session,
  { cluster }: Pick<SizeReset, 'cluster'>,
): Promise<void> {
  const { storage, walStorage, tablespaces } = cluster.spec;
  const { resourceVersion } = cluster.metadata;
  const metadata = { resourceVersion, annotations: { [VALIDATION]: 'disabled' } };
  await session.api.patch(cluster, { metadata, spec: { storage, walStorage, tablespaces } });
  await validateAgain(session, cluster);
}

export async function validateAgain(session: Session, cluster: LiveCluster): Promise<void> {
  const metadata = { annotations: { [VALIDATION]: null } };
  await retrying(session, async () =>
    handOver(session, await session.api.patch(cluster, { metadata })),
  );
}

/** Lets the file take back a size that the claims never got. Safe to repeat. */
export function takeBackGrowth(session: Session, plan: DatabasePlan): Promise<void> {
  const planned = plannedCluster(plan);
  return retrying(session, async () => {
    const live = await session.api.get<Cluster>(planned);
    const reset = live && (await dueSizeReset(session, live, planned));
    if (reset) {
      await resetSizes(session, reset);
      session.progress(`its claims never grew, so it goes back: ${reset.changes.join(', ')}`);
    } else if (
      live?.metadata.annotations?.[VALIDATION] &&
      !planned.metadata.annotations?.[VALIDATION]
    ) {
      await validateAgain(session, live);
    }
  });
}
