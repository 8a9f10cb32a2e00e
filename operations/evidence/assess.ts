// What the records and the backups of one database show for a period.
import { decisive, type DrillRecord, type StoredRecord } from '../records/format';
import { missedObjectives } from '../records/objectives';
import { outcomeOf } from '../session/checks';
import {
  type DatabaseEvidence,
  type FailedDrill,
  type Finding,
  FINDINGS,
  type Holdings,
  type Hole,
  type Period,
  type StoredArchive,
  type Stretch,
} from './format';

export interface Gathered extends Pick<
  DatabaseEvidence,
  'kind' | 'name' | 'namespace' | 'unread' | 'objectives' | 'allowance'
> {
  readonly holdings?: Holdings;
  /** In any order, with some from before the period. Of two that are one, the later counts. */
  readonly records: readonly StoredRecord[];
}

const at = Date.parse;
const rank = (finding: Finding = 'passed'): number => FINDINGS.indexOf(finding);

/** A drill is no better than its checks, whatever its record says. */
function checked(record: StoredRecord): StoredRecord {
  if (record.kind !== 'drill') return record;
  const outcome = outcomeOf(record.checks);
  return rank(outcome) < rank(record.outcome) ? { ...record, outcome } : record;
}

export function endsPeriodWithoutDrill(record: StoredRecord): boolean {
  return record.kind === 'drill' && checked(record).outcome !== 'failed';
}

function inOrder(records: readonly StoredRecord[]): StoredRecord[] {
  // The id of an aborted restore may be used again.
  const unique = new Map(records.map((record) => [`${at(record.startedAt)} ${record.id}`, record]));
  return [...unique.values()]
    .map(checked)
    .sort((one, other) => at(one.endedAt) - at(other.endedAt));
}

/** Where the store gives no upload times, a window reaches at least to its last backup. */
export function knownWindows({ windows, backups }: StoredArchive): Required<Stretch>[] {
  return windows.map(({ from, until }, index) => {
    const next = windows[index + 1];
    const last = backups.findLast(
      ({ restorable, endedAt }) => restorable && (!next || at(endedAt) < at(next.from)),
    );
    return { from, until: until ?? last?.endedAt ?? from };
  });
}

function holesOf(archive: StoredArchive): Hole[] {
  const known = knownWindows(archive);
  return known.flatMap(({ until: from }, index) => {
    const wal = archive.windows[index]?.hole;
    return wal ? [{ archive: archive.name, wal, from, until: known[index + 1]?.from }] : [];
  });
}

export function backupTimes({ archives, snapshots }: Holdings): string[] {
  return [
    ...archives.flatMap(({ backups }) => backups.map(({ endedAt }) => endedAt)),
    ...snapshots.map(({ takenAt }) => takenAt),
  ];
}

/** One that reaches into the period is given whole, so that a short period cannot hide it. */
function stretchesBetween(
  times: readonly string[],
  allowedSeconds: number,
  period: Period,
): Stretch[] {
  const past = times.filter((time) => at(time) <= at(period.until));
  return past
    .map((from, index) => ({ from, until: past[index + 1] }))
    .filter(
      ({ from, until = period.until }) =>
        at(until) > at(period.since) && at(until) - at(from) > allowedSeconds * 1000,
    );
}

function failuresAmong(drills: readonly DrillRecord[]): FailedDrill[] {
  const next: Partial<Record<DrillRecord['outcome'], FailedDrill['nextPassed']>> = {};
  const failures: FailedDrill[] = [];
  for (const drill of drills.toReversed()) {
    const { id, endedAt, backup, outcome } = drill;
    if (outcome === 'failed')
      failures.push({ drill, nextPassed: next.passed, nextIncomplete: next.incomplete });
    next[outcome] = { id, endedAt, backup };
  }
  return failures.reverse();
}

/** Whether drills may have run that the report does not have. */
export function lacksDrills({ unread }: Pick<DatabaseEvidence, 'unread'>): boolean {
  return unread.some(({ part }) => part !== 'backups' && part !== 'journal');
}

function findingsOf(found: Omit<DatabaseEvidence, 'findings'>): Finding[] {
  const { unread, allowance, store, lastDrill, lastTimedDrill, periodsWithoutDrill } = found;
  // A record that could not be read may be of a later drill, which failed.
  const isLastKnown = !lacksDrills(found);
  const applies: Record<Finding, unknown> = {
    failed: lastDrill?.outcome === 'failed',
    unread: unread.length > 0,
    'nothing-to-restore':
      store?.snapshots.length === 0 && store.archives.every(({ windows }) => windows.length === 0),
    'no-backups': !allowance,
    hole: store?.holes.length,
    'backup-lacks-files': store?.archives.some(({ incomplete }) => incomplete.length > 0),
    overdue: isLastKnown && lastDrill && periodsWithoutDrill?.some(({ until }) => !until),
    'objective-missed': lastTimedDrill && missedObjectives(lastTimedDrill, found.objectives).length,
    'not-drilled': isLastKnown && allowance && !lastDrill,
    incomplete: isLastKnown && lastDrill?.outcome === 'incomplete',
    passed: isLastKnown && lastDrill?.outcome === 'passed',
  };
  return FINDINGS.filter((finding) => applies[finding]);
}

export function assess(gathered: Gathered, period: Period): DatabaseEvidence {
  const { holdings, records: given, ...subject } = gathered;
  const { kind, allowance, unread } = subject;
  const records = inOrder(given);
  const isInPeriod = ({ endedAt }: StoredRecord): boolean => at(endedAt) >= at(period.since);
  const everyDrill = records.filter((record) => record.kind === 'drill');
  const drills = everyDrill.filter(isInPeriod);

  const first = [
    ...(holdings ? backupTimes(holdings) : []),
    ...records.map(({ startedAt }) => startedAt),
  ].reduce((one, other) => (at(other) < at(one) ? other : one), period.until);
  const ends = everyDrill.filter(endsPeriodWithoutDrill).map(({ endedAt }) => endedAt);
  const found = {
    ...subject,
    // With nothing on record, its plots span the whole period.
    from: at(first) > at(period.since) && first !== period.until ? first : period.since,
    store: holdings && { ...holdings, holes: holdings.archives.flatMap(holesOf) },
    lastDrill: everyDrill.reduce<DrillRecord | undefined>(decisive, undefined),
    lastTimedDrill: everyDrill.findLast(
      ({ target, restoreSeconds }) =>
        (target === 'latest' || kind === 'etcd') && restoreSeconds !== undefined,
    ),
    drills,
    failures: failuresAmong(drills),
    restores: records.filter((record) => record.kind !== 'drill').filter(isInPeriod),
    periodsWithoutDrill:
      allowance && unread.every(({ part }) => part !== 'records') && (holdings || ends.length > 0)
        ? stretchesBetween([first, ...ends], allowance.seconds, period)
        : undefined,
  };
  return { ...subject, findings: findingsOf(found), ...found };
}

export function worstFirst(one: DatabaseEvidence, other: DatabaseEvidence): number {
  const lapses = ({ failures, periodsWithoutDrill = [] }: DatabaseEvidence): number =>
    failures.length + periodsWithoutDrill.length;
  return (
    rank(one.findings[0]) - rank(other.findings[0]) ||
    lapses(other) - lapses(one) ||
    (one.name < other.name ? -1 : 1)
  );
}
