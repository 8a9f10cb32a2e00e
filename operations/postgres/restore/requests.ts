import {
  currentEntry,
  type Recovery,
  restoresOf,
  type Return,
} from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Target } from '../../../charts/schema/restore';
import { textAt } from '../../../core/path';
import { readableTime } from '../../../core/time';
import { notYetRun } from '../../journal/history-check';
import type { RestoreRecord } from '../../journal/journal';
import type { NamedTables, Request, TableRequest } from '../../journal/requests';

export function tableNames(table: TableRequest): string[] {
  return 'undo' in table ? [] : [table.name, ...(table.others ?? [])];
}

export function describeTables(table: NamedTables): string {
  return `${table.others ? 'tables' : 'table'} ${tableNames(table).join(', ')}`;
}

export function describeTarget(to: Target): string {
  if (to === 'latest') return 'the latest commit';
  if ('time' in to) return readableTime(to.time);
  if ('before' in to) return `just before transaction ${to.before}`;
  if ('lsn' in to) return `LSN ${to.lsn}`;
  return 'name' in to
    ? `restore point "${to.name}" after backup ${to.backup}`
    : `the end of backup ${to.backup}`;
}

/** What may not be edited once begun. Checks, consent, pauses and time limits may. */
export function requestOf(change: Recovery | Return, table?: TableRequest): string {
  if (change.mode === 'back') return `back to ${change.backTo}`;
  if (table && 'undo' in table)
    return `undo of ${textAt(change.to, 'before')} in ${change.source.serverName}`;
  const what = table ? `${describeTables(table)} of ${table.database}` : change.mode;
  // A copy's source moves on when that database is restored, which is no edit.
  const from = change.mode === 'copy' ? '' : ` from ${change.source.serverName}`;
  return `${what}${from} to ${describeTarget(change.to)}`;
}

export function requestsOf({ history }: DatabasePlan, table?: TableRequest): Request[] {
  const changes = restoresOf(history);
  return changes.map((change) => ({
    id: change.id,
    request: requestOf(change, change === changes.at(-1) ? table : undefined),
  }));
}

/** The id of the last entry, if that is an upgrade. */
export function lastUpgrade({ history }: DatabasePlan): string | undefined {
  const { change } = currentEntry(history);
  return change?.mode === 'upgrade' ? change.id : undefined;
}

/** A restore under way can be finished or aborted only as the last entry. */
export function requireNoUpgradeAfter(plan: DatabasePlan, active?: RestoreRecord): void {
  const upgrade = lastUpgrade(plan);
  if (upgrade && active && requestsOf(plan).at(-1)?.id === active.id)
    throw notYetRun(plan, active.id, upgrade);
}
