import { isDeepStrictEqual } from 'node:util';
import type { Fields } from '../../../core/manifest';
import { isFields } from '../../../core/merge';

const isNamedList = (value: unknown): value is Fields[] =>
  Array.isArray(value) && value.every((item) => isFields(item) && 'name' in item);

function changed(have: unknown, want: unknown): unknown {
  if (want === undefined) {
    // Field by field, since the map may also hold what was left out of the comparison.
    return isFields(have) && ('labels' in have || 'annotations' in have)
      ? patchFrom(have, {})
      : null;
  }
  if (isFields(have) && isFields(want)) return patchFrom(have, want);
  if (!isNamedList(have) || !isNamedList(want)) return want;
  const items = want.flatMap((item) => {
    const patch = patchFrom(have.find(({ name }) => name === item.name) ?? {}, item);
    return Object.keys(patch).length > 0 ? [{ name: item.name, ...patch }] : [];
  });
  return items.length > 0 ? items : want;
}

/** The override that turns `have` into `want`, as far as an override can. */
export function patchFrom(have: Fields, want: Fields): Fields {
  const [had, wanted] = [new Map(Object.entries(have)), new Map(Object.entries(want))];
  return Object.fromEntries(
    [...new Set([...wanted.keys(), ...had.keys()])]
      .filter((key) => !isDeepStrictEqual(had.get(key), wanted.get(key)))
      .map((key) => [key, changed(had.get(key), wanted.get(key))]),
  );
}

export function patchedPaths(patch: Fields): string[] {
  return Object.entries(patch).flatMap(([key, value]) =>
    isFields(value) && Object.keys(value).length > 0
      ? patchedPaths(value).map((path) => `${key}.${path}`)
      : key,
  );
}
