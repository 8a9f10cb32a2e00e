import type { Fields } from './manifest';

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

type Named = Fields & { readonly name: string };

function isNamedList(value: unknown): value is Named[] {
  if (!Array.isArray(value) || value.length === 0) return false;
  return value.every((item) => isFields(item) && typeof item.name === 'string');
}

function mergeValues(base: unknown, patch: unknown): unknown {
  if (isNamedList(base) && isNamedList(patch)) {
    const byName = new Map<string, Fields>(base.map((item) => [item.name, item]));
    for (const item of patch) byName.set(item.name, merge(byName.get(item.name) ?? {}, item));
    return [...byName.values()];
  }
  return isFields(patch) ? merge(isFields(base) ? base : {}, patch) : patch;
}

/** Maps merge, `null` removes a key, lists of named items merge by name, other lists replace. */
export function merge<T extends object>(base: T, patch: Fields): T {
  const merged = new Map<string, unknown>(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergeValues(merged.get(key), value));
  }
  return Object.fromEntries(merged) as T;
}

/** For optional fields that upstream treats differently when present but empty. */
export function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.values(value).some((item) => item !== undefined) ? value : undefined;
}
