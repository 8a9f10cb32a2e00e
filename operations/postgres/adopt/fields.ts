// Reads and trims objects of which no shape is known.
import type { Fields } from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { listAt, textAt } from '../../../core/path';

/** The operator takes an empty name for none. */
export const nameAt = (root: unknown, path: string): string | undefined =>
  textAt(root, path) || undefined;

export const itemsAt = (root: unknown, path: string): Fields[] =>
  listAt(root, path).filter(isFields);

export function filtered(fields: Fields, keep: (key: string, value: unknown) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key, value]) => keep(key, value)));
}

export const pick = (fields: Fields, keys: readonly string[]): Fields =>
  filtered(fields, (key) => keys.includes(key));

export const omit = (fields: Fields, keys: readonly string[]): Fields =>
  filtered(fields, (key) => !keys.includes(key));

/** Without undefined values, as it will be once it has been written and read. */
export const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;
