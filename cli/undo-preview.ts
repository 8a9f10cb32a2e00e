// What `keelson undo` shows before it asks.
import { printable } from '../core/printable';
import { plural } from '../core/problem';
import type { RowValues, TableUndo, UndoPreview } from '../operations/session/undo';
import { count } from './output';

const MOST_SAMPLED_TABLES = 12;
const MOST_CONFLICTS = 20;
const WIDTH = 140;

const cut = (line: string): string => (line.length > WIDTH ? `${line.slice(0, WIDTH - 1)}…` : line);
const rows = (number: number, kind: string): string =>
  `${count(number)} ${kind} row${number === 1 ? '' : 's'}`;

function describeRow(row: RowValues, now: RowValues = row): string {
  const values = Object.entries(row).map(([column, value]) => {
    const from = now[column] === value ? '' : `${now[column] ?? 'NULL'} -> `;
    return `${column}=${from}${value ?? 'NULL'}`;
  });
  return values.join(', ');
}

function describeTable(changes: TableUndo, index: number): string[] {
  const { name, deleted, updated, inserted, dropped, truncated, samples } = changes;
  const actions = [
    dropped && 'make the table again',
    deleted > 0 &&
      `bring back ${rows(deleted, dropped ? 'dropped' : truncated ? 'truncated' : 'deleted')}`,
    updated > 0 && `give ${rows(updated, 'updated')} the old values`,
    inserted > 0 && `remove ${rows(inserted, 'inserted')}`,
  ].filter(Boolean);
  const shown = (index < MOST_SAMPLED_TABLES ? samples : []).map(({ before, after }) =>
    before ? `${after ? '~' : '+'} ${describeRow(before, after)}` : `- ${describeRow(after ?? {})}`,
  );
  return [
    `  ${name}: ${actions.join(', ') || 'no row to take back'}`,
    ...shown.map((line) => cut(`    ${line}`)),
  ];
}

function describeConflicts({ name, conflicts, conflictingRows }: TableUndo): string[] {
  if (conflicts === 0) return [];
  const listed = conflictingRows.slice(0, MOST_CONFLICTS);
  return [
    `${plural(conflicts, 'conflict')} in ${name}:`,
    ...listed.map(
      ({ row, reason }) => `  ${cut(describeRow(row)) || 'a row that it inserted'} ${reason}`,
    ),
    ...(conflicts > listed.length ? [`  and ${count(conflicts - listed.length)} more`] : []),
  ];
}

export function describePreview(heading: string, { tables, notices }: UndoPreview): string[] {
  return [
    heading,
    ...tables.flatMap(describeTable),
    'No trigger or rule will fire. What triggers wrote in that transaction is taken back with it.',
    ...notices,
    ...tables.flatMap(describeConflicts),
  ].map(printable);
}
