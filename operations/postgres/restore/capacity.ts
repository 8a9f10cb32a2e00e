import { KINDS } from '../../../core/manifest';
import { unlessEmpty } from '../../../core/merge';
import { plural } from '../../../core/problem';
import { asSize, quantity } from '../../../core/quantity';
import {
  type ClusterManifest,
  type ClusterSpec,
  type StorageSpec,
  volumeSize,
} from '../../../upstream/cnpg/cluster-manifest';
import type { StorageClass, Volume } from '../../../upstream/kubernetes/objects';
import { ApiError, ref } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import type { StoredBackup } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import {
  asksForMore,
  bytesOf,
  claimsOf,
  requestOf,
  resetSizes,
  VALIDATION,
  validateAgain,
  volumesOf,
  withSizes,
} from '../cluster/volume-sizes';
import { GROWS_AT, ROOMY } from '../disks/decide';
import type { Run } from './run';

function fits({ metadata, spec, status }: Volume, storage: StorageSpec): boolean {
  const wanted = Object.entries(storage.pvcTemplate?.selector?.matchLabels ?? {});
  return (
    status?.phase === 'Available' &&
    spec.storageClassName === storage.storageClass &&
    (quantity(spec.capacity?.storage) ?? 0) >= (quantity(volumeSize(storage)) ?? 0) &&
    wanted.every(([key, value]) => metadata.labels?.[key] === value)
  );
}

async function isStatic({ api }: Session, name: string): Promise<boolean> {
  try {
    const storageClass = await api.get<StorageClass>(ref(KINDS.storageClass, name));
    return !storageClass || storageClass.provisioner === 'kubernetes.io/no-provisioner';
  } catch (error) {
    // An account confined to its namespace cannot tell, and a switch needs no more than that.
    if (error instanceof ApiError && error.status === 403) return false;
    throw error;
  }
}

/** Refuses a recovery whose volumes would be too small, or would never bind. */
export async function requireCapacity(
  session: Session,
  spec: ClusterSpec,
  instances: number,
  backup: StoredBackup,
): Promise<void> {
  const { tablespaces = [] } = spec;
  const lacking = backup.tablespaces?.find((name) => !tablespaces.some((it) => it.name === name));
  if (lacking) {
    throw new Failure(
      'NoCapacity',
      `backup ${backup.id} has the tablespace ${lacking}, for which the Cluster has no volume; ` +
        'add it to "spec.tablespaces" in an override of the Cluster',
    );
  }
  // A backup gives only the size of all its tablespaces together.
  const forData = [spec.storage, ...tablespaces.map(({ storage }) => storage)];
  const sizes = forData.map(volumeSize);
  const room = sizes.reduce((sum, size) => sum + (quantity(size) ?? Infinity), 0);
  if ((backup.bytes ?? 0) > room) {
    throw new Failure(
      'NoCapacity',
      `backup ${backup.id} holds ${backup.bytes} bytes, more than ${sizes.join(' + ')}; raise "storage"`,
    );
  }
  await requireFreeVolumes(session, [...forData, spec.walStorage], instances, 'the restore');
}

/** Nothing provisions a static volume, so a claim that finds none would wait for good. */
export async function requireFreeVolumes(
  session: Session,
  storages: readonly (StorageSpec | undefined)[],
  instances: number,
  who: string,
): Promise<void> {
  const taken = new Set<string>();
  for (const storage of storages) {
    if (!storage?.storageClass || !(await isStatic(session, storage.storageClass))) continue;
    const volumes = await session.api.list<Volume>(KINDS.volume);
    const free = volumes.filter(
      (volume) => fits(volume, storage) && !taken.has(volume.metadata.name),
    );
    if (free.length < instances) {
      throw new Failure(
        'NoCapacity',
        `${who} needs ${plural(instances, 'free volume')} of ${volumeSize(storage)} in ` +
          `class ${storage.storageClass}, and finds ${free.length}; add some under "staticVolumes"`,
      );
    }
    for (const { metadata } of free.slice(0, instances)) taken.add(metadata.name);
  }
}

/** Any Cluster that the restore creates goes through this. */
export function withRoom(run: Run, cluster: ClusterManifest): ClusterManifest {
  return withSizes(cluster, run.record.sizes ?? {});
}

/**
 * Growth changes only claims, so the file's sizes may be too small. This notes those that the old
 * Cluster's claims have grown to, and what the backup needs, and gives the spec that has them.
 */
export async function chooseSizes(run: Run, backup: StoredBackup): Promise<ClusterSpec> {
  const planned = plannedCluster(run.restore.plan);
  const old = await run.oldCluster();
  const earlier = old ? volumesOf(old, await claimsOf(run.session, old)) : [];
  const sizes: Record<string, string> = {};
  for (const { setting, size } of volumesOf(planned)) {
    const was = earlier.find((volume) => volume.setting === setting);
    // A file that lowers the size asks for smaller volumes.
    if (!was || bytesOf(size) < bytesOf(was.size)) continue;
    for (const request of was.claims.map(requestOf))
      if (request && bytesOf(request) > bytesOf(sizes[setting] ?? size)) sizes[setting] = request;
  }
  // A backup does not say which of its tablespaces is the large one.
  const forData = volumesOf(withSizes(planned, sizes)).filter((it) => it.setting !== 'walStorage');
  const room = forData.reduce((sum, { size }) => sum + bytesOf(size), 0);
  const bytes = backup.bytes ?? 0;
  for (const { setting, size, ceiling } of bytes > GROWS_AT * room ? forData : []) {
    const roomy = asSize(bytes / ROOMY);
    const allowed = bytesOf(roomy) < bytesOf(ceiling) ? roomy : ceiling;
    if (allowed && bytesOf(allowed) > bytesOf(size)) sizes[setting] = allowed;
  }
  run.record = { ...run.record, sizes: unlessEmpty(sizes) };
  return withRoom(run, planned).spec;
}

/** Once every instance has its claims. The next apply would otherwise be refused as a shrink. */
export async function backToFileSizes(run: Run): Promise<void> {
  if (!run.record.sizes) return;
  const planned = plannedCluster(run.restore.plan);
  const live = await run.newCluster();
  const sizes = Object.fromEntries(volumesOf(planned).map(({ setting, size }) => [setting, size]));
  await run.confirmLock();
  if (asksForMore(live, planned))
    await resetSizes(run.session, { cluster: withSizes(live, sizes) });
  else if (live.metadata.annotations?.[VALIDATION]) await validateAgain(run.session, live);
}
