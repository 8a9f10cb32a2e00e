import { duration } from '../core/time';
import type { Row } from '../operations/status/row';
import { type Status, statusOf } from '../operations/status/status';
import { connectToEnvironment } from './connect';
import { ANSWER_IS_NO, type Format, report, standardOutput, tablesWithin } from './output';

const HEADINGS = [
  'NAME',
  'KIND',
  'STATE',
  'READY',
  'PRIMARY',
  'WAL',
  'LAST BACKUP',
  'RECOVERABLE',
  'LAST DRILL',
  'CERTIFICATE',
  'RESTORE',
];

/** For a log or a pipe, which has no width of its own. */
const USUAL_WIDTH = 100;

function distance(time: string | undefined, now: string): string | undefined {
  if (time === undefined) return undefined;
  const ahead = (Date.parse(time) - Date.parse(now)) / 60_000;
  const minutes = Math.abs(ahead);
  const [unit, size] = minutes < 120 ? ['m', 1] : minutes < 2880 ? ['h', 60] : ['d', 1440];
  const span = `${Math.floor(minutes / size)}${unit}`;
  return ahead >= 1 ? `${span} left` : `${span} ago`;
}

function cells(row: Row, now: string): string[] {
  const { instances, recoverable, restore, holds = [], faults } = row;
  const underWay = [restore && `${restore.id} ${restore.state}`, holds.length > 0 && 'GitOps held'];
  // A dash would say that there is none.
  const blank = faults.some(({ is }) => is === 'unknown') ? '?' : '-';
  return [
    row.name,
    row.kind,
    faults.length > 0 ? row.state.toUpperCase() : row.state,
    instances && `${instances.ready}/${instances.wanted}`,
    row.primary,
    row.wal,
    distance(row.lastBackup, now),
    recoverable && `${recoverable.from} to ${recoverable.until ?? 'unconfirmed'}`,
    distance(row.lastDrill, now),
    distance(row.certificateExpires, now),
    underWay.filter(Boolean).join(', '),
  ].map((cell) => cell || blank);
}

/** A missed one is among the faults. */
function metObjectives({ objectives, measured }: Row): string[] {
  const titles = { recoveryPoint: 'recovery point', recoveryTime: 'recovery time' };
  return (['recoveryPoint', 'recoveryTime'] as const).flatMap((key) => {
    const [allowed, found] = [objectives?.[key], measured?.[key]];
    if (allowed === undefined || (found ?? 0) > allowed) return [];
    const figure = found === undefined ? 'was not measured' : `was ${duration(found)}`;
    return `its ${titles[key]} ${figure} in the last drill, and the objective is ${duration(allowed)}`;
  });
}

export function describeStatus({ rows, unread, at }: Status, width = Infinity): string[] {
  const remarks = [
    ...rows.flatMap((row) =>
      [...row.faults.map(({ why }) => why), ...row.notes, ...metObjectives(row)].map(
        (text) => `${row.name}: ${text}`,
      ),
    ),
    ...unread.map(({ kind, why }) => `Could not read ${kind}: ${why}`),
  ].map((line) => line.replace(/\s+/g, ' '));
  return [
    ...tablesWithin(width, [HEADINGS, ...rows.map((row) => cells(row, at))]),
    ...(remarks.length > 0 ? ['', ...remarks] : []),
  ];
}

export async function status(env: string, { format }: { format: Format }): Promise<void> {
  const [session, rendering, unread] = await connectToEnvironment(env);
  const found = await statusOf(session, rendering, unread);
  report(format, found, describeStatus(found, standardOutput.columns || USUAL_WIDTH));
  if (!found.ok) process.exitCode = ANSWER_IS_NO;
}
