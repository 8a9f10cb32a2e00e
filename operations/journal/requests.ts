// What a restore asks for, in the words that the journal keeps and that the file holds.
import type { EtcdChange } from '../../charts/plans/etcd-plan';
import { currentEntry, type Recovery, restoresOf, type Return } from '../../charts/plans/history';
import type { Target } from '../../charts/schema/restore';
import type { Fields } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { readableTime } from '../../core/time';
import { isEtcd, type Plan, type RestoreTarget } from '../session/plan';
import type { RestoreRecord } from './journal';

export type TableRequest = NonNullable<RestoreRecord['table']>;

export function tableNames({ name, others = [] }: TableRequest): string[] {
  return [name, ...others];
}

export function describeTables(table: TableRequest): string {
  return `${table.others ? 'tables' : 'table'} ${tableNames(table).join(', ')}`;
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

export function entriesToAdd({ name, kind }: RestoreTarget, entries: readonly Fields[]): string {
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

export interface Request {
  readonly id: string;
  readonly request: string;
}

export function etcdRequest({ mode, snapshot }: EtcdChange): string {
  return `${mode} to snapshot ${snapshot}`;
}

/**
 * What each restore of its history asks for, oldest first. With `table`, the last asks for that.
 */
export function requestsOf(plan: Plan, table?: TableRequest): Request[] {
  if (isEtcd(plan))
    return plan.history.map((change) => ({ id: change.id, request: etcdRequest(change) }));
  const changes = restoresOf(plan.history);
  return changes.map((change) => ({
    id: change.id,
    request: requestOf(change, change === changes.at(-1) ? table : undefined),
  }));
}

/** The id of the last entry, if that is an upgrade. */
export function lastUpgrade(plan: Plan): string | undefined {
  const change = isEtcd(plan) ? undefined : currentEntry(plan.history).change;
  return change?.mode === 'upgrade' ? change.id : undefined;
}
