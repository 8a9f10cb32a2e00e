// Decides, from a listing alone, whether and from which backup a target can be reached.
import type { Target } from '../../../charts/schema/restore';
import { postgresTime, readableTime } from '../../../core/time';
import { parseLsn, segmentAt, segmentNumber } from '../../../upstream/postgres/wal';
import { Failure } from '../../session/failure';
import type { Listing, StoredBackup } from '../../session/listing';
import { archiveEnd, isAncestor, type Reach, reaches, reachOf } from '../archive/continuity';
import { describeTarget } from './requests';

export interface Question {
  readonly to: Target;
  readonly major: number;
  readonly now: Date;
  /** Nothing writes to the archive any more, so what it lacks will never come. */
  readonly closed: boolean;
}

const unreachable = (detail: string): Failure => new Failure('TargetUnreachable', detail);

const lsnOf = (to: { lsn: string } | { before: string }): bigint =>
  parseLsn('lsn' in to ? to.lsn : to.before);

function precedes(backup: StoredBackup, to: Target): boolean {
  if (to === 'latest') return true;
  if ('backup' in to) return backup.id === to.backup;
  return 'time' in to ? backup.endTime <= to.time : parseLsn(backup.endLsn) <= lsnOf(to);
}

export function describeEnd(listing: Listing): string {
  const end = archiveEnd(listing);
  if (!end) return `archive ${listing.serverName} holds no WAL`;
  const when = end.uploaded ? `, uploaded at ${readableTime(end.uploaded)}` : '';
  return `archive ${listing.serverName} ends with WAL ${end.last}${when}`;
}

/** Stores cut upload times to whole seconds. */
function isAfterUpload(time: string, uploaded?: string): boolean {
  return uploaded !== undefined && time.slice(0, 19) > uploaded.slice(0, 19);
}

/** Whether a time lies between an archive's first backup and its last WAL. */
export function covers(listing: Listing, time: string): boolean {
  const [first] = listing.backups;
  return (
    first !== undefined &&
    first.endTime <= time &&
    !isAfterUpload(time, archiveEnd(listing)?.uploaded)
  );
}

export function lacksFiles({ serverName }: Listing, backup: string): Failure {
  return new Failure(
    'DamagedBackup',
    `backup ${backup} of archive ${serverName} lacks some of its files; put them back, ` +
      'or use another backup',
  );
}

/** The newest backup before the target. Throws when there is none that this image could run. */
export function chooseBackup(listing: Listing, { to, major, now, closed }: Question): StoredBackup {
  const { serverName, backups } = listing;
  const time = typeof to === 'object' && 'time' in to ? to.time : undefined;
  if (time && time > postgresTime(now)) {
    throw unreachable(
      `${readableTime(time)} is in the future (it is ${now.toISOString()}); check its zone`,
    );
  }
  const [first] = backups;
  const exact = typeof to === 'object' && 'backup' in to;
  const incomplete = listing.incomplete?.findLast((id) => (exact ? id === to.backup : !first));
  if (incomplete) throw lacksFiles(listing, incomplete);
  if (!first) {
    const fix = listing.empty
      ? 'check its name and folder'
      : 'choose an earlier archive with "from"';
    throw unreachable(`archive ${serverName} holds no finished backup; ${fix}`);
  }
  // A database that started empty over this archive adds base backups to it, but never WAL.
  const system = backups.find((item) => item.major === backups.at(-1)?.major)?.systemId;
  const isStray = (item: StoredBackup): boolean =>
    item.major === backups.at(-1)?.major && item.systemId !== system;
  const backup = backups.findLast(
    (item) => precedes(item, to) && (exact || (isAncestor(listing, item) && !isStray(item))),
  );
  if (!backup && exact) {
    const newest = backups.slice(-5).map(({ id }) => id);
    throw unreachable(
      `archive ${serverName} has no backup ${to.backup}; its newest are ${newest.join(', ')}`,
    );
  }
  if (!backup) {
    throw unreachable(
      `${describeTarget(to)} is before the first usable backup of archive ${serverName}, whose ` +
        `window opens at ${readableTime(first.endTime)} (LSN ${first.endLsn}); choose a later target`,
    );
  }
  if (time && closed && !covers(listing, time)) {
    throw unreachable(
      `${describeEnd(listing)}, before ${readableTime(time)}; choose an earlier time, or "latest"`,
    );
  }
  if (backup.major !== major) {
    throw new Failure(
      'WrongMajorVersion',
      `backup ${backup.id} is of PostgreSQL ${backup.major}, not ${major}; ` +
        `set "postgres" to ${backup.major} for the restore`,
    );
  }
  return backup;
}

export interface Demand {
  readonly to: Target;
  /** A segment that a recovery to `latest` must get through. */
  readonly through?: string;
  /** A recovery will be tried before anything is destroyed. */
  readonly provenFirst: boolean;
}

function isEnough(reach: Reach, { to, through, provenFirst }: Demand): boolean {
  if (!reach.consistent) return false;
  if (to === 'latest') return !reach.broken && (through === undefined || reaches(reach, through));
  const { segmentBytes } = reach.backup;
  if ('lsn' in to || 'before' in to)
    return segmentAt(lsnOf(to), segmentBytes) < segmentNumber(reach.next, segmentBytes);
  if (!reach.broken || ('backup' in to && !('name' in to))) return true;
  // Only replay can tell whether a time or a name comes before a hole, and it fails loudly if not.
  return provenFirst && !('time' in to && isAfterUpload(to.time, reach.lastUploaded));
}

/** How far replay gets from the backup. Throws unless the WAL is unbroken up to the target. */
export function requireWal(listing: Listing, backup: StoredBackup, demand: Demand): Reach {
  const reach = reachOf(listing, backup);
  if (isEnough(reach, demand)) return reach;
  if (reach.consistent && !reach.broken && demand.to !== 'latest') {
    throw unreachable(
      `${describeEnd(listing)}, before ${describeTarget(demand.to)}; choose an earlier target`,
    );
  }
  const until = reach.lastUploaded
    ? `, such as a time before ${readableTime(reach.lastUploaded)}`
    : '';
  const earlier = reach.consistent ? `a target before it${until}` : 'another backup';
  throw new Failure(
    'MissingWal',
    `archive ${listing.serverName} lacks WAL ${reach.next}, ` +
      `which lies between backup ${backup.id} and ` +
      `${describeTarget(demand.to)}; put it back, or choose ${earlier}. ` +
      'A backup taken from now on does not need it',
  );
}
