import { currentEra, type Generation, type Recovery, type Return } from '../../charts/history';
import type { DatabasePlan } from '../../charts/rendering';
import type { Target } from '../../charts/schema/restore';
import { readableTime } from '../../charts/time';
import type { Fields } from '../../constructs/manifest';
import { isFields } from '../../constructs/merge';
import type { RestoreRecord } from './journal';
import type { Subject } from './subject';

export type TableRequest = NonNullable<RestoreRecord['table']>;

export function tableNames({ name, others = [] }: TableRequest): string[] {
  return [name, ...others];
}

export function describeTables(table: TableRequest): string {
  return `${table.others ? 'tables' : 'table'} ${tableNames(table).join(', ')}`;
}

/** The last change of a plan's history, as something to run. */
export interface Restore {
  readonly plan: DatabasePlan;
  readonly change: Recovery | Return;
  /** What it puts into service, and what that replaces. */
  readonly generation: Generation;
  readonly previous?: Generation;
  /** With this, the change only says where to read tables from, and replaces nothing. */
  readonly table?: TableRequest;
}

export function lastRestore(plan: DatabasePlan, table?: TableRequest): Restore | undefined {
  const { change, generation } = currentEra(plan.history);
  if (!change || change.mode === 'upgrade') return undefined;
  return { plan, change, generation, previous: plan.history.at(-2)?.generation, table };
}

export function modeOf({ change, table }: Restore): RestoreRecord['mode'] {
  return table ? 'table' : change.mode;
}

/** What may not be edited once begun. Checks, consent, pauses and time limits may. */
export function requestOf(change: Recovery | Return, table?: TableRequest): string {
  if (change.mode === 'back') return `back to ${change.backTo}`;
  const what = table ? `${describeTables(table)} of ${table.database}` : change.mode;
  // A copy's source moves on when that database is restored, which is no edit.
  const from = change.mode === 'copy' ? '' : ` from ${change.source.serverName}`;
  return `${what}${from} to ${describeTarget(change.to)}`;
}

export function describeTarget(to: Target): string {
  if (to === 'latest') return 'the latest commit';
  if ('time' in to) return readableTime(to.time);
  if ('lsn' in to) return `LSN ${to.lsn}`;
  return 'name' in to
    ? `restore point "${to.name}" after backup ${to.backup}`
    : `the end of backup ${to.backup}`;
}

/** The entry that gives this restore, as a user would write it. */
export function entryOf({ change }: Restore): Fields {
  const consent = change.acceptLoss && { acceptLoss: change.acceptLoss };
  if (change.mode === 'back') return { id: change.id, backTo: change.backTo, ...consent };
  const { id, mode, to, source, sourceIsNamed, checks, rehearse, pause, acceptArchiveEnd } = change;
  return {
    id,
    mode,
    to: typeof to === 'object' && 'time' in to ? { time: readableTime(to.time) } : to,
    ...(sourceIsNamed && { from: source.serverName }),
    ...(checks.length > 0 && { checks }),
    ...(!rehearse && { rehearse }),
    ...(pause && { pause }),
    ...(acceptArchiveEnd && { acceptArchiveEnd }),
    ...consent,
  };
}

/** A value as TypeScript source, on one line, ready to paste. */
export function asSource(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(asSource).join(', ')}]`;
  if (isFields(value)) {
    const given = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{ ${given.map(([key, item]) => `${key}: ${asSource(item)}`).join(', ')} }`;
  }
  const json = JSON.stringify(value);
  return typeof value === 'string' && !/['\\]/.test(json) ? `'${value}'` : json;
}

export function entriesToAdd({ name, kind }: Subject, entries: readonly Fields[]): string {
  const lines = entries.map((entry) => `\n  ${asSource(entry)},`);
  return `append to ${kind ?? 'databases'}.${name}.restores:${lines.join('')}`;
}

/** An id that says when it was made, and that no other has. */
export function newId(prefix: string, now: Date, taken: readonly (string | undefined)[]): string {
  const id = `${prefix}-${now.toISOString().slice(0, 16).replace(/[-:]/g, '').replace('T', '-')}`;
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? id : `${id}-${count}`;
    if (!taken.includes(candidate)) return candidate;
  }
}
