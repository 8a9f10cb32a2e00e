// Which volume snapshot a recovery starts from. The operator checks none of this. Pure.
import type { Target } from '../../../../charts/schema/restore';
import type { ClusterSpec } from '../../../../upstream/cnpg/cluster-manifest';
import { parseLsn } from '../../../../upstream/postgres/wal';
import type { SnapshotStart } from '../../../journal/journal';
import type { Listing, StoredBackup } from '../../../session/listing';
import { isAncestor, reachOf } from '../../archive/continuity';
import type { Snapshot, Snapshots } from './list';
import { misfit } from './volumes';

/** A target that names a backup means that very backup, unless it is a point that Keelson marked. */
export function endsBefore(snapshot: Snapshot, to: Target, pointLsn?: string): boolean {
  if (to === 'latest') return true;
  if ('time' in to) return snapshot.endTime <= to.time;
  const lsn = 'backup' in to ? pointLsn : 'lsn' in to ? to.lsn : to.before;
  return lsn !== undefined && parseLsn(snapshot.endLsn) <= parseLsn(lsn);
}

/**
 * The base backup whose retention keeps the snapshot's WAL. A snapshot from before the first may
 * even be of an aborted restore, whose archive had the same name and timeline.
 */
export function backupBefore({ backups }: Listing, snapshot: Snapshot): StoredBackup | undefined {
  return backups.findLast(
    ({ systemId, endTime, beginWal }) =>
      systemId === snapshot.systemId &&
      endTime <= snapshot.endTime &&
      beginWal <= snapshot.beginWal,
  );
}

export interface SnapshotQuestion {
  readonly to: Target;
  /** What the recovery would otherwise start from. */
  readonly backup: StoredBackup;
  /** Of the Cluster that would be made from this snapshot. */
  readonly specFor: (snapshot: Snapshot) => ClusterSpec;
}

export interface SnapshotChoice {
  readonly snapshot?: Snapshot;
  /** Why the newest one before the target is not the one. */
  readonly passedOver?: string;
}

function missingWal(
  listing: Listing,
  snapshot: Snapshot,
  backup: StoredBackup,
): string | undefined {
  const [own, other] = [reachOf(listing, snapshot), reachOf(listing, backup)];
  const isEnough = own.consistent && own.next.slice(8) >= other.next.slice(8);
  return isEnough ? undefined : `the archive lacks WAL ${own.next}`;
}

/** The newest that ended before the target, fits, and from which replay gets as far as from the backup. */
export function chooseSnapshot(
  listing: Listing,
  { ready, classes }: Snapshots,
  { to, backup, specFor }: SnapshotQuestion,
): SnapshotChoice {
  const name = to !== 'latest' && 'name' in to ? to.name : undefined;
  const point = listing.points?.find(
    (it) => it.name === name && parseLsn(it.lsn) >= parseLsn(backup.endLsn),
  );
  const candidates = ready.filter(
    (it) =>
      it.archive === listing.serverName &&
      it.systemId === backup.systemId &&
      it.major === backup.major &&
      endsBefore(it, to, point?.lsn) &&
      [it, backup].every((start) => isAncestor(listing, start)) &&
      backupBefore(listing, it),
  );
  let passedOver: string | undefined;
  for (const snapshot of candidates) {
    const fault =
      missingWal(listing, snapshot, backup) ?? misfit(snapshot.volumes, specFor(snapshot), classes);
    if (!fault) return { snapshot, passedOver };
    passedOver ??= `snapshot ${snapshot.id} is not used, since ${fault}`;
  }
  return { passedOver };
}

export function startOf({ id, volumes }: Snapshot, { bytes }: StoredBackup): SnapshotStart {
  return { name: id, volumes: volumes.map(({ name, of, bytes }) => ({ name, of, bytes })), bytes };
}

/** Such as `backup 20260301T120000`. */
export function describeStart(point?: { backup: string; snapshot?: SnapshotStart }): string {
  return point?.snapshot ? `snapshot ${point.snapshot.name}` : `backup ${point?.backup}`;
}
