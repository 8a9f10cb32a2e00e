import {
  type Fork,
  formatLsn,
  parseLsn,
  parseTimelineHistory,
  segmentAt,
  segmentName,
  segmentNumber,
  timelineOf,
} from '../../../upstream/postgres/wal';
import type { Extent, LineOfWal, Listing, StoredBackup, WalRun } from '../../session/listing';

/** How far a recovery from one backup can get. */
export interface Reach {
  readonly backup: StoredBackup;
  /** The timeline that it follows. */
  readonly timeline: number;
  /**
   * The last segment before the first gap, or at the end. Absent when the very first is missing.
   */
  readonly last?: string;
  readonly lastUploaded?: string;
  /** The segment that it would need next. */
  readonly next: string;
  /** Later segments exist, so `next` is a gap rather than the end. */
  readonly broken: boolean;
  /** It gets at least to the end of the backup. */
  readonly consistent: boolean;
}

export function archiveEnd({ wal }: Listing): WalRun | undefined {
  return wal.at(-1);
}

export function hasSegment({ wal }: Listing, name: string): boolean {
  return wal.some(({ first, last }) => first <= name && name <= last);
}

function lineage({ history }: Listing, backup: StoredBackup): { timeline: number; forks: Fork[] } {
  const own = timelineOf(backup.beginWal);
  if (!history || history.timeline <= own) return { timeline: own, forks: [] };
  return { timeline: history.timeline, forks: parseTimelineHistory(history.text) };
}

/** False for a backup on a branch that a failover abandoned: replay cannot get from it to today. */
export function isAncestor(listing: Listing, backup: StoredBackup): boolean {
  const own = timelineOf(backup.endWal);
  const { timeline, forks } = lineage(listing, backup);
  return (
    own === timeline ||
    forks.some((fork) => fork.timeline === own && fork.lsn >= parseLsn(backup.endLsn))
  );
}

/** Follows the archive from a backup, across timelines, as PostgreSQL would. */
export function reachOf(listing: Listing, backup: StoredBackup): Reach {
  const bytes = backup.segmentBytes;
  const { timeline, forks } = isAncestor(listing, backup)
    ? lineage(listing, backup)
    : { timeline: timelineOf(backup.endWal), forks: [] };
  // The segment in which a timeline forks is read from the new timeline.
  const endingAfter = (segment: number): Fork | undefined =>
    forks.find(({ lsn }) => segment < segmentAt(lsn, bytes));
  const nameOf = (segment: number): string =>
    segmentName(endingAfter(segment)?.timeline ?? timeline, segment, bytes);

  let segment = segmentNumber(backup.beginWal, bytes);
  let reached: WalRun | undefined;
  for (;;) {
    const name = nameOf(segment);
    const run = listing.wal.find(({ first, last }) => first <= name && name <= last);
    if (!run) break;
    const fork = endingAfter(segment);
    segment = Math.min(
      segmentNumber(run.last, bytes) + 1,
      fork ? segmentAt(fork.lsn, bytes) : Infinity,
    );
    reached = run;
  }
  const next = nameOf(segment);
  // A newer timeline counts even without its history file: replay would stop short of it.
  const relevant = (name: string): boolean =>
    timelineOf(name) > timeline
      ? isAncestor(listing, backup)
      : name > next && nameOf(segmentNumber(name, bytes)) === name;
  return {
    backup,
    timeline,
    last: reached && nameOf(segment - 1),
    lastUploaded: reached?.uploaded,
    next,
    broken: listing.wal.some(({ first, last }) => relevant(first) || relevant(last)),
    consistent: segment > segmentNumber(backup.endWal, bytes),
  };
}

/** Whether replay gets through the named segment. */
export function reaches({ last }: Reach, segment: string): boolean {
  return (
    last !== undefined &&
    last.slice(8) >= segment.slice(8) &&
    timelineOf(last) >= timelineOf(segment)
  );
}

/**
 * A recovery to the end of the archive that stops before this LSN has left commits out. One that
 * could not fetch the last segment stops at that segment's very start.
 */
export function withinLastSegment({ last, next, backup: { segmentBytes } }: Reach): string {
  return formatLsn(BigInt(segmentNumber(last ?? next, segmentBytes)) * BigInt(segmentBytes) + 1n);
}

/** A running server's system identifier, and a segment that it has archived. */
export interface Archived {
  readonly systemId: string;
  readonly segment?: string;
}

/** Whether the listing has all the WAL from the backup to that segment, or to its own end. */
export function leadsTo(listing: Listing, backup: StoredBackup, archived?: Archived): boolean {
  const reach = reachOf(listing, backup);
  return (
    (!archived || backup.systemId === archived.systemId) &&
    isAncestor(listing, backup) &&
    reach.consistent &&
    (archived?.segment ? reaches(reach, archived.segment) : !reach.broken)
  );
}

/** The segments that lead to the newest timeline, without the branches that failovers abandoned. */
export function lineOfWal({ backups, wal, history }: Listing): LineOfWal {
  const segmentBytes = backups.at(-1)?.segmentBytes ?? 2 ** 24;
  const forks = parseTimelineHistory(history?.text ?? '');
  const starts = [0, ...forks.map(({ lsn }) => segmentAt(lsn, segmentBytes)), Infinity];
  const newest = history?.timeline ?? timelineOf(wal[0]?.first ?? '');
  const runs = [...forks.map(({ timeline }) => timeline), newest].flatMap((timeline, index) =>
    wal
      .filter(({ first }) => timelineOf(first) === timeline)
      .map(({ first, last }) => ({
        timeline,
        first: Math.max(segmentNumber(first, segmentBytes), starts[index] ?? 0),
        last: Math.min(segmentNumber(last, segmentBytes), (starts[index + 1] ?? 0) - 1),
      })),
  );
  return { segmentBytes, runs: runs.filter(({ first, last }) => first <= last) };
}

/** A recovery that stops short of the archive's end stops before the next backup has ended. */
export function extentOf({ backups }: Listing, reach: Reach, toEnd: boolean): Extent {
  const { bytes, segmentBytes, beginWal, endTime } = reach.backup;
  const next = toEnd ? undefined : backups.find((it) => it.endTime > endTime);
  const firstSegment = segmentNumber(beginWal, segmentBytes);
  const last = segmentNumber(next?.endWal ?? reach.last ?? beginWal, segmentBytes);
  return { bytes, segmentBytes, firstSegment, segments: last - firstSegment + 1 };
}
