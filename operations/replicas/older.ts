// When a drill restores an older backup, and to which moment. Pure.
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { shortHash } from '../../core/names';
import { formatLsn, parseLsn } from '../../upstream/postgres/wal';
import { isListed, type Listing, type StoredBackup } from '../session/listing';
import type { Ended, ReplicaState, Report } from './state';
import { backupsWithin } from './window';

const DRILLS_BETWEEN_OLDER = 3;

/** What a drill restores instead of the newest backup. `owed` is what its schedule would take next. */
export type Older = 'random' | 'owed' | { readonly backup: string };

interface Schedule {
  readonly plan: ReplicaPlan;
  readonly state: ReplicaState;
  readonly now: Date;
  readonly older?: Older;
}

type Counts = Pick<ReplicaState, 'sinceOlder' | 'failedOlder'>;

/** Whether a drill owes a restore of an older backup, beside that of the newest. */
export function owesOlder({ plan, state }: Schedule): boolean {
  const isDue = (state.sinceOlder ?? 0) >= DRILLS_BETWEEN_OLDER || state.failedOlder !== undefined;
  return isDue && plan.ephemeral && !plan.backup;
}

export function olderAfterPass({ sinceOlder = 0, failedOlder }: Counts, attempt: Ended): Counts {
  if (!attempt.isOlder) return { sinceOlder: sinceOlder + 1 };
  const isRepeat = failedOlder?.backup === attempt.backup && failedOlder?.lsn === attempt.lsn;
  return { sinceOlder: 0, failedOlder: isRepeat ? undefined : failedOlder };
}

export function olderAfterFailure(
  { isOlder, backup, lsn, results = [] }: Ended,
  report: Report,
): Counts {
  // The user's checks may never have held of an older backup.
  const faults = results.filter(({ result }) => result === 'failed');
  const isOurs = faults.length !== 1 || faults[0]?.name !== 'sql';
  if (!isOlder || !isOurs || !backup) return {};
  return { failedOlder: { backup, lsn, error: report.error ?? '', at: report.observed_at } };
}

export interface Moment {
  readonly backup: string;
  /** Without one, the end of the backup. */
  readonly lsn?: string;
}

/** Retention may delete the window's first backup at any time, so a drill keeps clear of that edge. */
function olderBackups(
  { window = Infinity }: ReplicaPlan,
  listing: Listing,
  newest: StoredBackup,
  now: Date,
): StoredBackup[] {
  return backupsWithin(0.9 * window, listing, newest, now).slice(0, -1);
}

/** An LSN, since recovery fails at a time that no commit follows. */
export function randomMoment(
  older: readonly StoredBackup[],
  newest: StoredBackup,
  seed: string,
): Moment | undefined {
  const share = (of: string): number => parseInt(shortHash(`${of} ${seed}`), 16) / 2 ** 32;
  const at = Math.floor(share('backup') * older.length);
  const [backup, next = newest] = older.slice(at);
  if (!backup) return undefined;
  const [from, to] = [parseLsn(backup.endLsn), parseLsn(next.endLsn)];
  const lsn = from + BigInt(Math.floor(share('moment') * Math.max(Number(to - from) - 8192, 0)));
  return { backup: backup.id, lsn: formatLsn(lsn) };
}

/** One that failed is repeated for as long as its backup is in the window. */
export function olderMoment(
  { plan, state, now, older }: Schedule,
  listing: Listing,
  newest: StoredBackup,
): Moment | undefined {
  const backups = olderBackups(plan, listing, newest, now);
  const { failedOlder: failed } = state;
  if (older === 'random' || !failed) return randomMoment(backups, newest, now.toISOString());
  const first = (backups[0] ?? newest).id;
  return isListed(listing, failed.backup) && failed.backup >= first ? failed : undefined;
}
