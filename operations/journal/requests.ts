// What a restore asks for, in the words that the journal keeps and that the file holds.
import type { Fields } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { textAt } from '../../core/path';
import { namesOf, type Plan, type RestoreTarget } from '../session/plan';
import type { RestoreRecord } from './journal';

export type TableRequest = NonNullable<RestoreRecord['table']>;
export type NamedTables = Exclude<TableRequest, { undo: true }>;
export const UNDO: TableRequest = { undo: true };
export type UndoDecision = Omit<NonNullable<RestoreRecord['undo']>, 'database'>;

/** The command that goes on with a restore or an undo, and with `--abort` ends it. */
export function resumeCommand(
  { environment, name }: Pick<Plan, 'environment' | 'name'>,
  { mode, entry }: RestoreRecord,
): string {
  if (mode !== 'undo') return `keelson restore ${environment} ${name}`;
  const from = textAt(entry, 'from');
  return `keelson undo ${environment} ${name} ${textAt(entry, 'to.before')}${from ? ` --from ${from}` : ''}`;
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

export function entriesToAdd(target: RestoreTarget, entries: readonly Fields[]): string {
  const lines = entries.map((entry) => `\n  ${asSource(entry)},`);
  return `append to ${namesOf(target).section}.${target.name}.restores:${lines.join('')}`;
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

/** What each restore of a plan asks for, oldest first. With `table`, the last asks for that. */
export type RequestsOf<P extends Plan> = (plan: P, table?: TableRequest) => Request[];
