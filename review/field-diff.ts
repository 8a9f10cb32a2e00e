import type { Fields } from '../core/manifest';
import { isFields } from '../core/merge';
import type { FieldChange } from './change';
import { conceal, type Exposure, exposureOf } from './secret-values';

const own = (map: Fields, key: string): unknown => (Object.hasOwn(map, key) ? map[key] : undefined);
const keysOf = (one: Fields, other: Fields): string[] => [
  ...new Set([...Object.keys(one), ...Object.keys(other)]),
];

/** As JSON sees it: the order of keys, and keys without a value, do not count. */
export function isSame(one: unknown, other: unknown): boolean {
  if (Object.is(one, other)) return true;
  if (Array.isArray(one) && Array.isArray(other)) {
    return one.length === other.length && one.every((item, at) => isSame(item, other[at]));
  }
  if (!isFields(one) || !isFields(other)) return false;
  return keysOf(one, other).every((key) => isSame(own(one, key), own(other, key)));
}

export function pathTo(parent: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${parent}[${JSON.stringify(key)}]`;
  return parent ? `${parent}.${key}` : key;
}

function byName(list: unknown): Map<string, unknown> | undefined {
  if (list === undefined) return new Map();
  if (!Array.isArray(list) || list.length === 0) return undefined;
  const named = list.flatMap((item: unknown) =>
    isFields(item) && typeof item.name === 'string' ? [[item.name, item] as const] : [],
  );
  const items = new Map<string, unknown>(named);
  return items.size === list.length ? items : undefined;
}

function leaf(path: string, before: unknown, after: unknown, exposure: Exposure): FieldChange[] {
  if (isSame(before, after)) return [];
  return [
    {
      path,
      ...(before !== undefined && { before: conceal(before, exposure) }),
      ...(after !== undefined && { after: conceal(after, exposure) }),
    },
  ];
}

function exposureIn(parents: readonly unknown[], key: string, outer: Exposure): Exposure {
  const each = parents.map((parent) => exposureOf(parent, key, outer));
  return each.includes('hidden') ? 'hidden' : (each.find((one) => one !== 'shown') ?? 'shown');
}

function walk(path: string, before: unknown, after: unknown, exposure: Exposure): FieldChange[] {
  if (isSame(before, after)) return [];
  const [old = {}, next = {}] = [before, after];
  if (isFields(old) && isFields(next)) {
    const inside = keysOf(old, next).flatMap((key) =>
      walk(
        pathTo(path, key),
        own(old, key),
        own(next, key),
        exposureIn([old, next], key, exposure),
      ),
    );
    return inside.length > 0 ? inside : leaf(path, before, after, exposure);
  }
  const [was, is] = [byName(before), byName(after)];
  if (!was || !is || exposure === 'hidden') return leaf(path, before, after, exposure);
  const items = [...new Set([...was.keys(), ...is.keys()])].flatMap((name) => {
    const step = was.has(name) && is.has(name) ? walk : leaf;
    return step(`${path}[name=${name}]`, was.get(name), is.get(name), exposure);
  });
  const shared = (list: typeof was): string[] =>
    [...list.keys()].filter((name) => was.has(name) && is.has(name));
  return [...items, ...leaf(`${path}[order]`, shared(was), shared(is), exposure)];
}

/** Down to single values, with list items matched by name. A new or removed object is whole. */
export function diffFields(before: Fields | undefined, after: Fields | undefined): FieldChange[] {
  if (before && after) return walk('', before, after, 'shown');
  const whole = before ?? after ?? {};
  return Object.keys(whole).flatMap((key) =>
    leaf(pathTo('', key), before?.[key], after?.[key], exposureOf(whole, key, 'shown')),
  );
}

export function isBelow(path: string, ancestor: string): boolean {
  return path.startsWith(ancestor) && /^$|[.[]/.test(path.charAt(ancestor.length));
}
