import { isFields } from './merge';
import { fieldsAt } from './path';
import { quantity } from './quantity';

interface NormalizeOptions {
  /** Drops what equals these. The entry for a list stands for each of its items. */
  readonly defaults?: unknown;
  /** Drops `false`, `0`, `''` and what holds only those, as Go does when it writes an object. */
  readonly empty?: boolean;
  /** Spells an amount with a unit in one way: the API server rewrites `1024Mi` as `1Gi`. */
  readonly quantities?: boolean;
  /** Drops these fields and items, at any depth. */
  readonly ignored?: (key: string | number, value: unknown) => boolean;
}

/**
 * A copy without what the API server adds, drops or respells, or undefined if nothing is left.
 * Nulls and empty lists always go.
 */
export function normalize(value: unknown, options: NormalizeOptions): unknown {
  const { defaults, empty, quantities, ignored } = options;
  if (value === null || value === defaults || (empty && !value)) return undefined;
  if (Array.isArray(value)) {
    const kept = value.filter((item, index) => !ignored?.(index, item));
    const items = kept.map((item) => normalize(item, options));
    if (items.every((item) => empty && item === undefined)) return undefined;
    // An item keeps its place, even if there is nothing to say about it.
    return items.map((item, index): unknown => item ?? kept[index]);
  }
  if (!isFields(value)) {
    // Without a unit it may be a version, and 1.10 is not 1.1.
    const hasUnit = quantities && typeof value === 'string' && /[a-zA-Z]$/.test(value);
    return hasUnit ? String(quantity(value) ?? value) : value;
  }
  const known = new Map(Object.entries(fieldsAt(defaults, [])));
  const entries = Object.entries(value)
    .filter(([key, item]) => !ignored?.(key, item))
    .map(([key, item]) => [key, normalize(item, { ...options, defaults: known.get(key) })])
    .filter(([, item]) => item !== undefined);
  // Elsewhere an empty map can mean something, as an empty selector does.
  const isDropped = entries.length === 0 && (empty || isFields(defaults));
  return isDropped ? undefined : Object.fromEntries(entries);
}
