// The phrases and tables that the parts of the report share.
import { plural } from '../../core/problem';
import { duration } from '../../core/time';
import type { DatabaseEvidence, Finding, Stretch } from '../../operations/evidence/format';
import type { DrillRecord } from '../../operations/records/format';
import type { Check } from '../../operations/session/checks';
import { type Cell, type Inline, lines, type Table } from './blocks';

const MOST_UNFOLDED = 7;

export const FINDING_WORDS: Readonly<Record<Finding, Extract<Inline, { tone: unknown }>>> = {
  failed: { tone: 'bad', text: 'Last drill failed' },
  unread: { tone: 'unknown', text: 'Could not be read' },
  'nothing-to-restore': { tone: 'bad', text: 'Nothing to restore' },
  'no-backups': { tone: 'bad', text: 'Not backed up' },
  hole: { tone: 'bad', text: 'Hole in the WAL' },
  'backup-lacks-files': { tone: 'bad', text: 'Backup lacks files' },
  overdue: { tone: 'bad', text: 'Drill overdue' },
  'objective-missed': { tone: 'bad', text: 'Objective missed' },
  'not-drilled': { tone: 'partial', text: 'No drill on record' },
  incomplete: { tone: 'partial', text: 'Last drill incomplete' },
  passed: { tone: 'good', text: 'Last drill passed' },
};

export const RESULT_WORDS: Readonly<Record<DrillRecord['outcome'] | Check['result'], Inline>> = {
  passed: { tone: 'good', text: 'Passed' },
  incomplete: { tone: 'partial', text: 'Incomplete' },
  'not-possible': { tone: 'partial', text: 'Not possible' },
  failed: { tone: 'bad', text: 'Failed' },
};

export const UNKNOWN: Inline = { tone: 'unknown', text: 'Unknown' };
export const UNREAD: Inline = { tone: 'unknown', text: 'Unread' };

export function titleOfSection({ kind, name }: DatabaseEvidence): string {
  return `${kind === 'etcd' ? 'etcd cluster' : 'Database'} ${name}`;
}

/** Newest first, from rows that are oldest first. */
export function tableOf(head: Table['head'], rows: Table['rows'], noun: string): Table {
  const foldedAs = rows.length > MOST_UNFOLDED ? `All ${plural(rows.length, noun)}` : undefined;
  return { head, rows: rows.toReversed(), foldedAs };
}

export function secondsOf({ from, until }: Stretch, now: string): number {
  return (Date.parse(until ?? now) - Date.parse(from)) / 1000;
}

/** A measured figure, and below it the objective. */
export function against(measured: number | undefined, objective: number | undefined): Cell {
  const goal = objective !== undefined && `objective ${duration(objective)}`;
  if (measured === undefined) return lines(goal && ['not measured'], goal && [goal]);
  const isMissed = measured > (objective ?? Infinity);
  return lines([duration(measured)], goal && [goal], isMissed && [{ tone: 'bad', text: 'Missed' }]);
}
