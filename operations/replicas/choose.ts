// What to restore, and into how large a volume, from a listing of the store.
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { shortHash } from '../../core/names';
import { show, suggest, UserError } from '../../core/problem';
import { quantity } from '../../core/quantity';
import { type Reach, reachOf, withinLastSegment, extentOf } from '../postgres/archive/continuity';
import { chooseBackup, lacksFiles, requireWal } from '../postgres/restore/recovery-point';
import type { Snapshots } from '../postgres/backup/snapshots/list';
import { Failure } from '../session/failure';
import { isListed, type Listing, type StoredBackup } from '../session/listing';
import { settingsOf, checksPhysically } from './copies';
import { isAlreadyRestored, schemaBytesOf, type Situation, isUnchecked } from './decide';
import { type Moment, olderMoment, owesOlder } from './older';
import { snapshotStartOf } from './snapshots';
import type { Attempt } from './state';
import { walWindow } from './window';

const GIB = 2 ** 30;
const MINUTES_PER_100_GIB = 45;
/** A recent gap may still close: WAL follows its backup, and uploads finish out of order. */
const BACKUP_SETTLES_SECONDS = 600;
const UPLOAD_SETTLES_SECONDS = 60;

export type Choice =
  | { readonly attempt: Omit<Attempt, 'runId'> }
  /** Without `waits`, there is nothing new to restore. */
  | { readonly waits?: string }
  | ({ readonly failure: Failure } & Partial<Pick<Attempt, 'backup' | 'lsn' | 'isOlder'>>);

/** The intent's size is a floor, so a database that grows never outgrows its replica. */
export function volumeFor(plan: ReplicaPlan, bytes: number, schemaBytes = 0): string {
  const persists = plan.persistentSchemas.length > 0;
  const needed = bytes + (persists ? Math.max(bytes / 10, schemaBytes) + 5 * GIB : bytes / 10);
  const maximum = quantity(plan.storageMaximum) ?? Infinity;
  const gibibytes = Math.ceil(needed / GIB);
  if (needed > maximum) {
    throw new Failure(
      'NoCapacity',
      `the backup needs ${gibibytes}Gi, more than ${plan.storageMaximum}; raise "storageMaximum"`,
    );
  }
  if (needed <= (quantity(plan.storage) ?? 0)) return plan.storage;
  return gibibytes * GIB > maximum ? plan.storageMaximum : `${gibibytes}Gi`;
}

function sizeOf(plan: ReplicaPlan, backup: StoredBackup): number {
  const bytes = backup.bytes || quantity(plan.sourceSize);
  if (bytes) return bytes;
  throw new Failure(
    'NoCapacity',
    `backup ${backup.id} does not record its size; set "source.size"`,
  );
}

function isSettling({ backup, consistent, broken, lastUploaded }: Reach, now: Date): boolean {
  const age = (time?: string): number => (now.getTime() - Date.parse(time ?? '')) / 1000;
  if (!consistent) return age(backup.endTime) < BACKUP_SETTLES_SECONDS;
  return broken && age(lastUploaded) < UPLOAD_SETTLES_SECONDS;
}

type Course = Pick<Attempt, 'walEnd' | 'replayTo' | 'window' | 'lsn' | 'isOlder'> &
  Partial<Pick<Attempt, 'size' | 'snapshot'>>;

function attemptOf(situation: Situation, listing: Listing, reach: Reach, course: Course): Choice {
  const { plan, state, now } = situation;
  const { backup } = reach;
  const bytes = sizeOf(plan, backup);
  const { timeoutMinutes, limitMinutes } = plan;
  const minutes =
    limitMinutes ??
    (timeoutMinutes && timeoutMinutes + (MINUTES_PER_100_GIB * bytes) / (100 * GIB));
  const number = Math.max(now.getTime(), state.lastNumber + 1);
  const attempt = {
    number,
    cluster: `${plan.name}-${shortHash(`${backup.id}/${number}`)}`,
    archive: plan.source.serverName,
    backup: backup.id,
    ...course,
    bytes: backup.bytes,
    hasCommitsUpTo: new Date(backup.endTime).toISOString(),
    settings: settingsOf(plan),
    step: 'create',
    startedAt: now.toISOString(),
    deadline: minutes ? new Date(now.getTime() + minutes * 60_000).toISOString() : undefined,
    size: course.size ?? volumeFor(plan, bytes, schemaBytesOf(situation)),
    tablespaces: backup.tablespaces,
    point: {
      backup: backup.id,
      timeline: reach.timeline,
      systemId: backup.systemId,
      extent: extentOf(listing, reach, course.walEnd !== undefined),
    },
  } as const;
  return { attempt };
}

function windowOf({ plan, now }: Situation, listing: Listing, reach: Reach): Course['window'] {
  const isChecked = plan.ephemeral && !plan.backup && checksPhysically(plan);
  const end = reach.last;
  return isChecked && end ? walWindow(plan, listing, reach.backup, { end, now }) : undefined;
}

function chooseOlder(situation: Situation, listing: Listing, { backup: id, lsn }: Moment): Choice {
  const { plan, now } = situation;
  try {
    const backup = chooseBackup(listing, {
      to: { backup: id },
      major: plan.major,
      now,
      closed: false,
    });
    const reach = requireWal(listing, backup, {
      to: lsn ? { lsn } : { backup: id },
      provenFirst: true,
    });
    const window = lsn ? windowOf(situation, listing, reach) : undefined;
    return attemptOf(situation, listing, reach, { isOlder: true, lsn, replayTo: lsn, window });
  } catch (error) {
    if (error instanceof Failure) return { failure: error, backup: id, lsn, isOlder: true };
    throw error;
  }
}

/** The store may be read for an older backup before the newest may be drilled. */
function isTooSoon(situation: Situation): boolean {
  const { plan, state, now, forced } = situation;
  const age = (now.getTime() - Date.parse(state.verifiedAt ?? '')) / 1000;
  return owesOlder(situation) && !forced && !isUnchecked(situation) && age < plan.minimumLifetime;
}

function chooseFrom(
  situation: Situation,
  listing: Listing,
  backup: StoredBackup,
  snapshots?: Snapshots,
): Choice {
  const { plan, state, now, older } = situation;
  const size = (): string => volumeFor(plan, sizeOf(plan, backup), schemaBytesOf(situation));
  const start = snapshots && snapshotStartOf(situation, snapshots, listing, backup, size());
  const reach = reachOf(listing, backup);
  const walEnd = plan.backup ? undefined : reach.last;
  // A gap in the WAL must be reported, even if the active copy already reaches that gap.
  const stalled = !plan.ephemeral && !plan.backup && reach.broken;
  const isProved = !stalled && isAlreadyRestored(situation, backup.id, walEnd);
  if (older || isProved || isTooSoon(situation)) {
    const moment = (older ?? owesOlder(situation)) && olderMoment(situation, listing, backup);
    if (moment) return chooseOlder(situation, listing, moment);
    if (older === 'random')
      throw new NoSuchBackup(`archive ${listing.serverName} has no older backup in its window`);
    const hasNewSnapshot = plan.ephemeral && start && start.snapshot?.name !== state.snapshot?.name;
    if (older || !hasNewSnapshot || isTooSoon(situation)) return {};
  }
  if (isSettling(reach, now)) return { waits: `WAL ${reach.next} is not in the store yet` };
  const to = plan.backup ? { backup: plan.backup } : 'latest';
  requireWal(listing, backup, { to, provenFirst: true });
  const replayTo = walEnd && withinLastSegment(reach);
  return attemptOf(situation, listing, reach, {
    ...start,
    walEnd,
    replayTo,
    window: windowOf(situation, listing, reach),
  });
}

/** A mistake in what was asked for, which is no failure of the backups. */
export class NoSuchBackup extends UserError {}

export function choose(situation: Situation, listing: Listing, snapshots?: Snapshots): Choice {
  const { plan, now, older } = situation;
  if (typeof older === 'object') {
    if (isListed(listing, older.backup)) return chooseOlder(situation, listing, older);
    const known = suggest(older.backup, listing.backups.map(({ id }) => id).slice(-5));
    throw new NoSuchBackup(
      `archive ${listing.serverName} has no backup ${show(older.backup)}; ${known}`,
    );
  }
  const newest = listing.backups.at(-1)?.id ?? '';
  // A refresh can fall back on an older backup, but a drill must report an incomplete one.
  const incomplete = listing.incomplete?.findLast((id) =>
    plan.backup ? id === plan.backup : id > newest && (plan.ephemeral || !newest),
  );
  if (incomplete) return { failure: lacksFiles(listing, incomplete), backup: incomplete };
  if (!listing.backups.some(({ id }) => id === (plan.backup ?? id))) {
    const wanted = plan.backup ? `backup ${plan.backup}` : 'a backup';
    return { waits: `archive ${listing.serverName} does not list ${wanted} yet` };
  }
  let backup: StoredBackup | undefined;
  try {
    const to = plan.backup ? { backup: plan.backup } : 'latest';
    backup = chooseBackup(listing, { to, major: plan.major, now, closed: false });
    return chooseFrom(situation, listing, backup, snapshots);
  } catch (error) {
    if (error instanceof Failure) return { failure: error, backup: backup?.id ?? plan.backup };
    throw error;
  }
}
