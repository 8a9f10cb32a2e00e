import type { Fields } from './manifest';

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// What tells a list's items apart, as in Kubernetes. One volume can be mounted at several paths.
const IDENTIFYING = ['mountPath', 'containerPort', 'port', 'name'];

function isKeyedList(value: unknown): value is Fields[] {
  if (!Array.isArray(value) || value.length === 0) return false;
  return value.every((item) => isFields(item) && IDENTIFYING.some((key) => key in item));
}

function isSameItem(one: Fields, other: Fields): boolean {
  const key = IDENTIFYING.find((name) => name in one && name in other);
  return key !== undefined && one[key] === other[key];
}

/** Kustomize moves the items that a patch names to the front of their list. */
type ListOrder = 'base-first' | 'patch-first';

function mergeLists(base: Fields[], patch: Fields[], order: ListOrder): Fields[] {
  const items = [...base];
  const touched = patch.map((item) => {
    const found = items.findIndex((other) => isSameItem(other, item));
    const at = found < 0 ? items.length : found;
    items[at] = merge(items[at] ?? {}, item, order);
    return at;
  });
  if (order === 'base-first') return items;
  return [...new Set([...touched, ...items.keys()])].map((at) => items[at] ?? {});
}

function mergeValues(base: unknown, patch: unknown, order: ListOrder): unknown {
  if (isKeyedList(base) && isKeyedList(patch)) return mergeLists(base, patch, order);
  return isFields(patch) ? merge(isFields(base) ? base : {}, patch, order) : patch;
}

/** Maps merge, `null` removes a key, named items of a list merge, and other lists replace. */
export function merge<T extends object>(
  base: T,
  patch: Fields,
  order: ListOrder = 'base-first',
): T {
  const merged = new Map<string, unknown>(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergeValues(merged.get(key), value, order));
  }
  return Object.fromEntries(merged) as T;
}

/** For optional fields that upstream treats differently when present but empty. */
export function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.values(value).some((item) => item !== undefined) ? value : undefined;
}
