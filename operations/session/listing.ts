import * as z from 'zod';
import type { DatabasePlan } from '../../charts/plans/rendering';
import type { StoreOwner } from '../../charts/plans/store-owner';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';

export interface StoredBackup {
  readonly id: string;
  readonly beginWal: string;
  readonly endWal: string;
  readonly endLsn: string;
  /** In PostgreSQL's form, with microseconds. */
  readonly endTime: string;
  readonly systemId: string;
  readonly major: number;
  readonly segmentBytes: number;
  /** Of the database, not of the compressed backup. */
  readonly bytes?: number;
  readonly tablespaces?: readonly string[];
}

/** How much a recovery has to do. It serves only to show progress. */
export const extentFormat = z.object({
  bytes: z.number().optional(),
  segmentBytes: z.number(),
  firstSegment: z.number(),
  segments: z.number(),
});
export type Extent = z.output<typeof extentFormat>;

export interface WalRun {
  readonly first: string;
  readonly last: string;
  /** When `last` was uploaded, where the store says. */
  readonly uploaded?: string;
}

export interface LineOfWal {
  readonly segmentBytes: number;
  /** By the segments' numbers, in order. */
  readonly runs: readonly { timeline: number; first: number; last: number }[];
}

export interface RestorePoint {
  readonly name: string;
  readonly lsn: string;
  /** The WAL file that holds it, which also says its timeline. */
  readonly segment: string;
  readonly time: string;
}

/** What one archive holds, as the store itself lists it. */
export interface Listing {
  readonly serverName: string;
  /** True only when it holds nothing at all, not even a failed backup. */
  readonly empty: boolean;
  /** The finished ones whose files are all there, oldest first. Those files are not read. */
  readonly backups: readonly StoredBackup[];
  /** The ids of finished backups that lack a file. */
  readonly incomplete?: readonly string[];
  /** Unbroken runs of segment names, in order. */
  readonly wal: readonly WalRun[];
  /** The names of all archives in the same folder. */
  readonly neighbours: readonly string[];
  /** Those that `keelson mark` made, oldest first. */
  readonly points?: readonly RestorePoint[];
  /** The newest timeline's history file. */
  readonly history?: { readonly timeline: number; readonly text: string };
}

/** Whose account, keys and placement a store is read with. */
export type ArchiveReader = StoreOwner | ReplicaPlan;

export interface Archives {
  /** One listing for each archive, in the same order. */
  list(plan: ArchiveReader, archives: readonly Archive[]): Promise<Listing[]>;
  /** Deletes every backup and WAL file of the archive. */
  erase(plan: DatabasePlan, archive: Archive): Promise<void>;
  /** The same for an archive that only an abandoned recovery wrote. One with a backup is left. */
  discard(plan: DatabasePlan, archive: Archive): Promise<void>;
  /**
   * Makes retention spare this backup and all later WAL, and no longer one that an earlier call
   * named. What someone else has marked to keep stays so.
   */
  keep(plan: DatabasePlan, archive: Archive, backup: string | undefined): Promise<void>;
  /** Copies into the archive those segments of its database system that went to `from` instead. */
  complete(plan: DatabasePlan, archive: Archive, from: string): Promise<void>;
  /** Notes where a restore point lies, so that nobody has to read the WAL to find it. */
  mark(plan: DatabasePlan, archive: Archive, point: RestorePoint): Promise<void>;
}

export async function listOne(
  archives: Archives,
  plan: ArchiveReader,
  archive: Archive,
): Promise<Listing> {
  const [listing] = await archives.list(plan, [archive]);
  if (!listing) throw new Error(`no listing came back for ${archive.serverName}`);
  return listing;
}

export function isListed({ backups, incomplete = [] }: Listing, id: string): boolean {
  return backups.some((backup) => backup.id === id) || incomplete.includes(id);
}
