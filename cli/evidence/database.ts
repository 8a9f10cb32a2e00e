// The section of one database or etcd cluster. Its tables are newest first.
import { duration } from '../../core/time';
import { lacksDrills } from '../../operations/evidence/assess';
import type { Allowance, DatabaseEvidence, FailedDrill } from '../../operations/evidence/format';
import type { DrillRecord } from '../../operations/records/format';
import { type Check, titleOf } from '../../operations/session/checks';
import { type Block, type Cell, given, type Line, lines, type Section, type Table } from './blocks';
import { storeBlocks } from './store';
import {
  against,
  FINDING_WORDS,
  RESULT_WORDS,
  secondsOf,
  tableOf,
  titleOfSection,
  UNKNOWN,
  UNREAD,
} from './words';

const TARGETS: Readonly<Record<DrillRecord['target'], string>> = {
  latest: 'latest data',
  backup: 'end of backup',
  random: 'random time',
};

function checkLine(check: Check): Line {
  return [RESULT_WORDS[check.result], `${titleOf(check)}: ${check.detail}`];
}

/** Those that passed share one line, or a year of drills would fill a book. */
function checkLines(checks: readonly Check[]): Cell {
  const passed = checks.filter(({ result }) => result === 'passed');
  return lines(
    ...checks.filter(({ result }) => result !== 'passed').map(checkLine),
    checks.length === 0 && ['none recorded'],
    passed.length > 0 && [`Checks that passed: ${passed.map(titleOf).join(', ')}`],
  );
}

function source(record: Pick<DrillRecord, 'archive' | 'backup' | 'volumeSnapshot'>): Cell {
  const { archive, backup, volumeSnapshot } = record;
  return lines(
    backup && [{ code: backup }],
    volumeSnapshot && ['volume snapshot', { code: volumeSnapshot }],
    archive && [volumeSnapshot ? 'with the WAL of' : 'in', { code: archive }],
  );
}

function pointReached({ target, reached = {} }: DrillRecord): Cell {
  const { time, lsn, revision } = reached;
  return lines(
    time && [{ time, exact: true }],
    lsn && ['LSN', { code: lsn }],
    revision !== undefined && [`revision ${revision}`],
    [`target: ${TARGETS[target]}`],
  );
}

const DRILL_HEAD = ['Ended', 'Backup', 'Point reached', 'Restore time', 'Recovery point', 'Checks'];

function drillRow(drill: DrillRecord, checks = checkLines(drill.checks)): Cell[] {
  const { endedAt, outcome, replica, objectives } = drill;
  return [
    lines([{ time: endedAt }], [RESULT_WORDS[outcome]], replica && ['by', { code: replica }]),
    source(drill),
    pointReached(drill),
    against(drill.restoreSeconds, objectives?.recoveryTime),
    against(drill.recoveryPointSeconds, objectives?.recoveryPoint),
    checks,
  ];
}

function followUp({ drill, nextPassed, nextIncomplete }: FailedDrill, isSure: boolean): Cell {
  if (nextPassed) {
    const which = nextPassed.backup === drill.backup ? 'the same' : 'another';
    return lines([{ time: nextPassed.endedAt }], drill.backup && [`with ${which} backup`]);
  }
  return lines(
    [isSure ? { tone: 'bad', text: 'None has passed since' } : UNKNOWN],
    nextIncomplete && ['an incomplete one ended', { time: nextIncomplete.endedAt }],
  );
}

function failures(database: DatabaseEvidence): Block[] {
  const rows = database.failures.map((failure) => [
    [[{ time: failure.drill.endedAt }]],
    source(failure.drill),
    failure.drill.checks.filter(({ result }) => result === 'failed').map(checkLine),
    followUp(failure, !lacksDrills(database)),
  ]);
  const head = ['Ended', 'Backup', 'What failed', 'Next drill that passed'];
  return rows.length > 0 ? [{ heading: 'Failed drills' }, tableOf(head, rows, 'failed drill')] : [];
}

function describeAllowance({ seconds, from, replica }: Allowance): string {
  const reason = {
    replica: `as in the alert ReplicaOverdue for replica ${replica}`,
    'backup-schedule': 'going by the backup schedule',
    default: 'since there is no backup schedule',
  }[from];
  return `The allowance between drills that did not fail is ${duration(seconds)}, ${reason}.`;
}

function withoutDrill(database: DatabaseEvidence, now: string): Block[] {
  const { allowance, periodsWithoutDrill: periods } = database;
  if (!allowance) return [];
  const rows = (periods ?? []).map((stretch): Cell[] => [
    [[{ time: stretch.from }]],
    [[stretch.until ? { time: stretch.until } : { tone: 'bad', text: 'Not ended' }]],
    [[duration(secondsOf(stretch, now))]],
  ]);
  const doubt = lacksDrills(database) && 'A record that could not be read may lie in one of these.';
  const verdict = rows.length === 0 ? 'No period was longer.' : doubt;
  return given<Block>(
    { heading: 'Periods without a drill' },
    { paragraph: given(describeAllowance(allowance), periods && verdict) },
    !periods && { paragraph: [UNKNOWN, 'Too little could be read to find them.'] },
    rows.length > 0 && tableOf(['From', 'Until', 'Length'], rows, 'period'),
  );
}

/** Says "none" only if all the places that could hold one were read. */
function records(heading: string, table: Table, isSure: boolean): Block[] {
  return given<Block>(
    { heading },
    !isSure && {
      paragraph: [UNKNOWN, 'Not all records could be read, so some may be missing here.'],
    },
    table.rows.length > 0 ? table : isSure && { paragraph: ['None in this period.'] },
  );
}

function restores({ restores, unread }: DatabaseEvidence): Block[] {
  const rows = restores.map((record): Cell[] => {
    const { id, kind, outcome, request, startedAt, endedAt } = record;
    return [
      [[{ time: startedAt }], [`${kind === 'undo' ? 'Undo' : 'Restore'}, ${outcome}`]],
      [[request], [{ code: id }]],
      source(record),
      [[duration(secondsOf({ from: startedAt }, endedAt))]],
      checkLines(record.checks),
    ];
  });
  const isSure = unread.every(({ part }) => part === 'backups' || part === 'replica');
  const table = tableOf(['Started', 'Request', 'Backup', 'Took', 'Checks'], rows, 'record');
  return records('Restores and undos', table, isSure);
}

function drills(database: DatabaseEvidence): Block[] {
  const rows = database.drills.map((drill) => drillRow(drill));
  return records('Drills', tableOf(DRILL_HEAD, rows, 'drill'), !lacksDrills(database));
}

function introduction({ namespace, allowance, objectives = {} }: DatabaseEvidence): Line {
  const { recoveryTime, recoveryPoint } = objectives;
  const stated = given(
    recoveryTime !== undefined && `a recovery time of ${duration(recoveryTime)}`,
    recoveryPoint !== undefined && `a recovery point of ${duration(recoveryPoint)}`,
  );
  const goals =
    stated.length > 0 ? `It must meet ${stated.join(' and ')}.` : 'It states no objectives.';
  return [
    `In namespace ${namespace}.`,
    allowance ? goals : 'Keelson takes no backups of it, so there is nothing to drill.',
  ];
}

export function databaseSection(database: DatabaseEvidence, now: string): Section {
  const { findings, unread, allowance, lastDrill: last } = database;
  const opening = given<Block>(
    { paragraph: findings.map((finding) => FINDING_WORDS[finding]) },
    unread.length > 0 && { list: unread.map(({ why }) => [UNREAD, why]) },
    { paragraph: introduction(database) },
  );
  const lastDrill: Block[] = last
    ? [
        { heading: lacksDrills(database) ? 'Last drill that could be read' : 'Last drill' },
        { head: DRILL_HEAD, rows: [drillRow(last, last.checks.map(checkLine))] },
      ]
    : [];
  const blocks: Block[] = allowance
    ? [
        ...opening,
        { plots: database },
        ...lastDrill,
        ...failures(database),
        ...withoutDrill(database, now),
        ...storeBlocks(database),
        ...restores(database),
        ...drills(database),
      ]
    : [...opening, ...restores(database)];
  return { title: titleOfSection(database), blocks };
}
