// A database's volume snapshots. Each is a Backup, with a VolumeSnapshot of each of its volumes.
import {
  snapshotScheduleName,
  takesSnapshots,
} from '../../../../constructs/postgres/volume-snapshots';
import { KINDS, type Manifest } from '../../../../core/manifest';
import { quantity } from '../../../../core/quantity';
import { postgresTime } from '../../../../core/time';
import { archiveOf, type ClusterManifest } from '../../../../upstream/cnpg/cluster-manifest';
import type { Backup, StorageClass, VolumeSnapshot } from '../../../../upstream/kubernetes/objects';
import { parseLsn, segmentAt, segmentName, timelineOf } from '../../../../upstream/postgres/wal';
import { ApiError, type Live } from '../../../kubernetes/api';
import { named } from '../../../kubernetes/select';
import type { StoredBackup } from '../../../session/listing';
import type { Session } from '../../../session/session';
import { type SnapshotVolume, volumeKey, volumesOf } from './volumes';

/** On a Backup that Keelson asked for itself, outside the schedule. */
export const ON_DEMAND_LABEL = 'keelson.dev/snapshot-v1';
const SCHEDULE_LABEL = 'cnpg.io/scheduled-backup';

export interface Snapshot extends StoredBackup {
  readonly archive: string;
  readonly volumes: readonly SnapshotVolume[];
}

/** Those that Keelson or its schedule took of these Clusters, newest first. A user's own are left alone. */
export function snapshotBackups(
  backups: readonly Live<Backup>[],
  clusters?: readonly string[],
): Live<Backup>[] {
  const born = ({ metadata }: Live): string => metadata.creationTimestamp ?? '';
  return backups
    .filter(takesSnapshots)
    .filter(({ metadata: { labels = {}, deletionTimestamp }, spec: { cluster } }) => {
      const isOurs =
        ON_DEMAND_LABEL in labels || labels[SCHEDULE_LABEL] === snapshotScheduleName(cluster.name);
      return isOurs && !deletionTimestamp && (clusters?.includes(cluster.name) ?? true);
    })
    .sort((one, other) => born(other).localeCompare(born(one)));
}

export const isCompleted = ({ status }: Backup): boolean => status?.phase === 'completed';

function annotation({ metadata }: Manifest, key: string): string {
  return metadata.annotations?.[`cnpg.io/${key}`] ?? '';
}

/** As it was when the snapshot was taken. */
function clusterOf(volume: VolumeSnapshot): ClusterManifest | undefined {
  try {
    const cluster = JSON.parse(annotation(volume, 'clusterManifest')) as ClusterManifest;
    return cluster.spec && cluster.metadata && cluster;
  } catch {
    return undefined;
  }
}

/** Nothing unless every volume is ready, and all is known that a sound recovery needs. */
export function snapshotOf(
  { metadata, status = {} }: Backup,
  all: readonly Live<VolumeSnapshot>[],
): Snapshot | undefined {
  const { endLSN, stoppedAt, majorVersion: major, snapshotBackupStatus } = status;
  const elements = snapshotBackupStatus?.elements ?? [];
  const data = named(all, elements.find(({ type }) => type === 'PG_DATA')?.name);
  const cluster = data && clusterOf(data);
  const archive = archiveOf(cluster)?.serverName;
  if (!data || !cluster || !archive || !endLSN || !stoppedAt || !major) return undefined;

  // The operator gives the checkpoint's segment as both the first and the last. The label is right.
  const label = Buffer.from(annotation(data, 'backupLabelFile'), 'base64').toString();
  const beginWal = /^START WAL LOCATION: \S+ \(file ([0-9A-F]{24})\)$/m.exec(label)?.[1];
  const control = annotation(data, 'pgControldata');
  const systemId = /^Database system identifier: +(\S+)/m.exec(control)?.[1];
  const segmentBytes = Number(/^Bytes per WAL segment: +(\d+)/m.exec(control)?.[1]);
  // A standby's backup ends where pg_control says, which another volume's snapshot may be ahead of.
  if (!beginWal || !systemId || !segmentBytes || /^BACKUP FROM: standby/m.test(label))
    return undefined;

  const volumes = elements.flatMap((element): SnapshotVolume | [] => {
    const live = named(all, element.name);
    if (!live?.status?.readyToUse || live.metadata.deletionTimestamp) return [];
    const of = volumeKey(element);
    return {
      name: element.name,
      of,
      bytes: quantity(live.status.restoreSize) ?? 0,
      // The operator copies the claim's annotations.
      driver: live.metadata.annotations?.['volume.kubernetes.io/storage-provisioner'],
      storageClass: volumesOf(cluster.spec).get(of)?.storageClass,
    };
  });
  if (volumes.length < elements.length) return undefined;
  const lastSegment = segmentAt(parseLsn(endLSN) - 1n, segmentBytes);
  return {
    ...{ id: metadata.name, archive, volumes, beginWal, systemId, major, segmentBytes },
    endWal: segmentName(timelineOf(beginWal), lastSegment, segmentBytes),
    endLsn: endLSN,
    // The operator cuts the time to whole seconds.
    endTime: postgresTime(new Date(Date.parse(stoppedAt) + 1000)),
  };
}

export interface Snapshots {
  /** Those that are ready, newest first. */
  readonly ready: readonly Snapshot[];
  /** Absent for an account that may not list them. */
  readonly classes?: readonly StorageClass[];
}

function unlessForbidden<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  });
}

/** An account that may not read them can still restore from the store. */
export async function listSnapshots(
  { api, progress }: Pick<Session, 'api' | 'progress'>,
  namespace: string,
  clusters?: readonly string[],
): Promise<Snapshots> {
  const [backups, volumes, classes] = await Promise.all([
    unlessForbidden(api.list<Backup>(KINDS.backup, { namespace })),
    unlessForbidden(api.list<VolumeSnapshot>(KINDS.volumeSnapshot, { namespace })),
    unlessForbidden(api.list<StorageClass>(KINDS.storageClass, {})),
  ]);
  if (!backups || !volumes) {
    progress('no snapshot is used: this account may not list Backups and VolumeSnapshots');
    return { ready: [] };
  }
  const completed = snapshotBackups(backups, clusters).filter(isCompleted);
  return { ready: completed.flatMap((backup) => snapshotOf(backup, volumes) ?? []), classes };
}
