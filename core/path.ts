import type { Fields } from './manifest';
import { isFields } from './merge';

export type Path = readonly PropertyKey[];

/** A map's key, a list's index, or the item of a list that has this name. */
export type Step = PropertyKey | { readonly name: string };

/** Steps, or their text as `formatPath` writes it. */
type Address = string | readonly Step[];

/** Such as `spec.containers[name=api].args[0]` or `data["a.sql"]`. */
export function formatPath(steps: readonly Step[]): string {
  const parts = steps.map((step) => {
    if (typeof step === 'object') return `[name=${step.name}]`;
    return typeof step === 'string' && /^[\w-]+$/.test(step)
      ? `.${step}`
      : `[${JSON.stringify(step)}]`;
  });
  return parts.join('').replace(/^\./, '');
}

export function parsePath(path: Address): readonly Step[] {
  if (typeof path !== 'string') return path;
  const parts = path.match(/\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|[^.[]+/g) ?? [];
  return parts.map((part) => {
    if (!part.startsWith('[')) return part;
    if (part.startsWith('["')) return part.slice(2, -2).replace(/\\(.)/g, '$1');
    const inner = part.slice(1, -1);
    return /^\d+$/.test(inner) ? Number(inner) : { name: inner.replace(/^name=/, '') };
  });
}

export function pathTo(parent: string, key: string): string {
  return formatPath([...parsePath(parent), key]);
}

export function isBelow(path: string, ancestor: string): boolean {
  return path.startsWith(ancestor) && /^$|[.[]/.test(path.charAt(ancestor.length));
}

function keyIn(parent: unknown, step: Step): PropertyKey {
  if (typeof step !== 'object') return step;
  return listAt(parent, []).findIndex((item) => isFields(item) && item.name === step.name);
}

export function valueAt(root: unknown, path: Address): unknown {
  return parsePath(path).reduce(
    (value, step) => (value as Record<PropertyKey, unknown> | null)?.[keyIn(value, step)],
    root,
  );
}

export function textAt(root: unknown, path: Address): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

export function listAt(root: unknown, path: Address): unknown[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

export function fieldsAt(root: unknown, path: Address): Fields {
  const value = valueAt(root, path);
  return isFields(value) ? value : {};
}

/** A copy with the value set. Maps, lists and named items on the way are created if missing. */
export function withValueAt<T>(root: T, path: Address, value: unknown): T {
  const [step, ...rest] = parsePath(path);
  if (step === undefined) return value as T;
  const key = keyIn(root, step);
  const child = withValueAt(key === -1 ? step : valueAt(root, [key]), rest, value);
  if (typeof key !== 'number') return { ...fieldsAt(root, []), [key]: child } as T;
  const items = listAt(root, []);
  return items.toSpliced(key === -1 ? items.length : key, 1, child) as T;
}

/** The path of each value that is not a map with keys. A list is one value. */
export function leafPaths(fields: Fields): string[][] {
  return Object.entries(fields).flatMap(([key, value]) => {
    const below = isFields(value) ? leafPaths(value) : [];
    return below.length > 0 ? below.map((path) => [key, ...path]) : [[key]];
  });
}
