// Reads and trims objects of which no shape is known.
import type { Fields } from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { valueAt } from '../../../core/path';

/** The value at a dotted path. */
export const at = (root: unknown, path: string): unknown => valueAt(root, path.split('.'));

export function textAt(root: unknown, path: string): string | undefined {
  const value = at(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function fieldsAt(root: unknown, path: string): Fields {
  const value = at(root, path);
  return isFields(value) ? value : {};
}

export function itemsAt(root: unknown, path: string): Fields[] {
  const value = at(root, path);
  return Array.isArray(value) ? value.filter(isFields) : [];
}

export function filtered(fields: Fields, keep: (key: string, value: unknown) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key, value]) => keep(key, value)));
}

export const pick = (fields: Fields, keys: readonly string[]): Fields =>
  filtered(fields, (key) => keys.includes(key));

export const omit = (fields: Fields, keys: readonly string[]): Fields =>
  filtered(fields, (key) => !keys.includes(key));

/** Without undefined values, as it will be once it has been written and read. */
export const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;
