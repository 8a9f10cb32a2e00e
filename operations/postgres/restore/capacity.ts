import { KINDS } from '../../../core/manifest';
import { plural } from '../../../core/problem';
import { quantity } from '../../../core/quantity';
import {
  type ClusterSpec,
  type StorageSpec,
  volumeSize,
} from '../../../upstream/cnpg/cluster-manifest';
import type { StorageClass, Volume } from '../../../upstream/kubernetes/objects';
import { ApiError, ref } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import type { StoredBackup } from '../../session/listing';
import type { Session } from '../../session/session';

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
  const taken = new Set<string>();
  for (const storage of [...forData, spec.walStorage]) {
    if (!storage?.storageClass || !(await isStatic(session, storage.storageClass))) continue;
    const volumes = await session.api.list<Volume>(KINDS.volume);
    const free = volumes.filter(
      (volume) => fits(volume, storage) && !taken.has(volume.metadata.name),
    );
    if (free.length < instances) {
      throw new Failure(
        'NoCapacity',
        `the restore needs ${plural(instances, 'free volume')} of ${volumeSize(storage)} in ` +
          `class ${storage.storageClass}, and finds ${free.length}; add some under "staticVolumes"`,
      );
    }
    for (const { metadata } of free.slice(0, instances)) taken.add(metadata.name);
  }
}
