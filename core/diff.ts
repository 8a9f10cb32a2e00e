import type { Fields } from './manifest';
import { isFields } from './merge';
import { listAt, type Step, valueAt } from './path';

export interface Difference {
  readonly path: readonly Step[];
  /** Undefined where that side has no such field or item. */
  readonly before: unknown;
  readonly after: unknown;
  /** The list at `path` has a new order. The values are the names that both sides have. */
  readonly isOrder?: true;
}

/** Whether every item has a name of its own. */
export function isNamedList(value: unknown): value is (Fields & { name: string })[] {
  if (!Array.isArray(value) || value.length === 0) return false;
  const names = value.map((item: unknown) => isFields(item) && item.name);
  return names.every((name) => typeof name === 'string') && new Set(names).size === names.length;
}

/** Whether it concerns a list's item or order, as opposed to a map's field. */
export function isOfList({ path, isOrder }: Difference): boolean {
  return isOrder ?? ['number', 'object'].includes(typeof path.at(-1));
}

const isOnBothSides = ({ before, after }: Difference): boolean =>
  before !== undefined && after !== undefined;

const own = (map: Fields, key: string): unknown => (Object.hasOwn(map, key) ? map[key] : undefined);
const namesOf = (list: unknown): string[] =>
  isNamedList(list) ? list.map(({ name }) => name) : [];

/** The pairs of values one level down, or undefined unless the sides are two maps or two lists. */
function pairsIn({ path, before, after }: Difference): Difference[] | undefined {
  const [old = {}, next = {}] = [before, after];
  if (isFields(old) && isFields(next)) {
    const keys = [...new Set([...Object.keys(old), ...Object.keys(next)])];
    return keys.map((key) => ({
      path: [...path, key],
      before: own(old, key),
      after: own(next, key),
    }));
  }
  const item = (step: Step): Difference => ({
    path: [...path, step],
    before: valueAt(before, [step]),
    after: valueAt(after, [step]),
  });
  const sides = [before, after].filter((side) => side !== undefined);
  if (!sides.every(Array.isArray)) return undefined;
  if (!sides.every(isNamedList)) {
    const length = Math.max(listAt(before, []).length, listAt(after, []).length);
    return Array.from({ length }, (_, index) => item(index));
  }
  const [was, is] = [namesOf(before), namesOf(after)];
  return [
    ...[...new Set([...was, ...is])].map((name) => item({ name })),
    {
      path,
      before: was.filter((name) => is.includes(name)),
      after: is.filter((name) => was.includes(name)),
      isOrder: true,
    },
  ];
}

/**
 * Where two JSON values differ. The order of keys, and keys without a value, do not count. List
 * items are matched by name if each has its own, and otherwise by position.
 *
 * A map or list that differs is reported whole, unless `splits` asks for the differences inside
 * it. An item that only one side has is always whole.
 */
export function diff(before: unknown, after: unknown, splits = isOnBothSides): Difference[] {
  const walk = (pair: Difference): Difference[] => {
    if (Object.is(pair.before, pair.after)) return [];
    const inside = pairsIn(pair)?.flatMap(walk);
    if (!inside) return [pair];
    if (inside.length === 0) return isOnBothSides(pair) ? [] : [pair];
    const isWhole = pair.isOrder ?? (isOfList(pair) && !isOnBothSides(pair));
    return !isWhole && splits(pair) ? inside : [pair];
  };
  return walk({ path: [], before, after });
}

export function isSame(one: unknown, other: unknown): boolean {
  return diff(one, other).length === 0;
}
