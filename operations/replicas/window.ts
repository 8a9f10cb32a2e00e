// The period that an archive can recover to: which of its WAL a drill checks, and which older moment.
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { plural } from '../../core/problem';
import { segmentName, segmentNumber, timelineOf } from '../../upstream/postgres/wal';
import { isAncestor, lineOfWal } from '../postgres/archive/continuity';
import { someOf } from '../postgres/physical/results';
import { type Check, check } from '../session/checks';
import type { Listing, StoredBackup } from '../session/listing';
import type { WalChecked } from '../session/wal';
import type { WalPosition, WalWindow } from './state';

/** Stored bytes decay, so each drill also reads some older WAL again, and all of it in so many drills. */
const DRILLS_PER_ROUND = 30;
const LEAST_READ_AGAIN = 64;
const MOST_REMEMBERED = 100;

/** Those that lead to the newest, from the one that the period's first moment needs. Oldest first. */
export function backupsWithin(
  seconds: number,
  listing: Listing,
  newest: StoredBackup,
  now: Date,
): StoredBackup[] {
  const leading = listing.backups.filter(
    (it) =>
      it.systemId === newest.systemId && it.endTime <= newest.endTime && isAncestor(listing, it),
  );
  const opens = now.getTime() - seconds * 1000;
  return leading.slice(
    Math.max(
      leading.findLastIndex((it) => Date.parse(it.endTime) <= opens),
      0,
    ),
  );
}

/** From the window's first backup to the segment `end`. */
export function walWindow(
  { window = Infinity }: ReplicaPlan,
  listing: Listing,
  backup: StoredBackup,
  { end, now }: { readonly end: string; readonly now: Date },
): WalWindow {
  const { segmentBytes, runs } = lineOfWal(listing);
  const [oldest = backup] = backupsWithin(window, listing, backup, now);
  const [first = 0, newest = 0, last = 0] = [oldest.beginWal, backup.beginWal, end].map((name) =>
    segmentNumber(name, segmentBytes),
  );
  const within = runs
    .map((run) => ({ ...run, first: Math.max(run.first, first), last: Math.min(run.last, last) }))
    .filter((run) => run.first <= run.last);
  return { segmentBytes, runs: within, first, newest, last };
}

export interface WalWork {
  /** What is new, then what is read again, then the neighbourhood of each damaged segment. */
  readonly ranges: readonly (readonly [first: number, last: number])[];
  readonly measureFrom: number;
}

/** Each range begins with a segment that was read before, since a record may span the two. */
export function walWork(window: WalWindow, known?: WalPosition): WalWork {
  const { segmentBytes, runs, first, newest, last } = window;
  if (!known) return { ranges: [[first, last]], measureFrom: newest };
  const through = segmentNumber(known.through, segmentBytes);
  // After a failover, the new timeline may begin before that.
  const fork = runs.find(({ timeline }) => timeline > timelineOf(known.through))?.first ?? Infinity;
  const from = Math.max(first, Math.min(through, fork - 1));
  const again = known.again >= first && known.again < from ? known.again : first;
  const count = Math.max(LEAST_READ_AGAIN, Math.ceil((from - first) / DRILLS_PER_ROUND));
  const damaged = known.damaged.map((number) => [number - 1, number + 1] as const);
  const ranges = [[from, last], [again, Math.min(again + count, from)], ...damaged] as const;
  return { ranges, measureFrom: through + 1 };
}

function nameIn({ runs, segmentBytes }: WalWindow, number: number): string {
  const run = runs.findLast(({ first }) => first <= number) ?? runs[0];
  return segmentName(run?.timeline ?? 1, number, segmentBytes);
}

function gapsIn({ runs, first: start }: WalWindow): { first: number; count: number }[] {
  return runs.flatMap((run, index) => {
    const first = (runs[index - 1]?.last ?? start - 1) + 1;
    return run.first > first ? { first, count: run.first - first } : [];
  });
}

/** The check's result, and where the next one goes on. */
export function walResult(
  window: WalWindow,
  { ranges }: WalWork,
  found: WalChecked,
  known?: WalPosition,
): { result: Check; position?: Omit<WalPosition, 'archive'> } {
  const [fresh, old, ...repeated] = found.ranges;
  const unread = (known?.damaged ?? []).filter((_, index) => !repeated[index]?.isWhole);
  const damaged = [...new Set([...found.damaged, ...unread])].filter((it) => it >= window.first);
  const gaps = gapsIn(window);
  const faults = [
    ...damaged.map((it) => `WAL ${nameIn(window, it)} is damaged`),
    ...gaps.map(
      ({ first, count }) =>
        `the archive lacks WAL ${nameIn(window, first)}${count > 1 ? ` and the next ${count - 1}` : ''}`,
    ),
  ];
  // A segment that is put back must be read. With too many, the check goes back to the rest.
  const missing = gaps.flatMap(({ first, count }) =>
    Array.from({ length: Math.min(count, MOST_REMEMBERED + 1) }, (_, at) => first + at),
  );
  const owed = [...new Set([...damaged, ...missing])].sort((one, other) => one - other);
  const again = old?.through ?? known?.again ?? 0;
  const position =
    fresh?.through === undefined
      ? known
      : {
          from: window.first,
          through: nameIn(window, Math.min(fresh.through, (owed[MOST_REMEMBERED] ?? Infinity) - 1)),
          again: again < (ranges[0]?.[0] ?? 0) ? again : 0,
          damaged: owed.slice(0, MOST_REMEMBERED),
        };
  if (faults.length > 0) return { position, result: check('wal', 'failed', someOf(faults)) };
  const read = (fresh?.read ?? 0) - (known ? 1 : 0);
  if (!fresh?.isWhole) {
    const detail = `time ran out after ${plural(Math.max(read, 0), 'segment')}; the next drill goes on from there`;
    return { position, result: check('wal', 'not-possible', detail) };
  }
  const span = `${nameIn(window, window.first)} to ${nameIn(window, window.last)}`;
  const earlier = old ? ` for the first time, and ${old.read} again` : '';
  const detail = `no fault from ${span}; read ${plural(Math.max(read, 0), 'segment')}${earlier}`;
  return { position, result: check('wal', 'passed', detail) };
}
