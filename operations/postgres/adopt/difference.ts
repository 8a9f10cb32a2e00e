import { diff, type Difference, isNamedList, isOfList, isSame } from '../../../core/diff';
import type { Fields } from '../../../core/manifest';
import { isFields } from '../../../core/merge';
import { withValueAt } from '../../../core/path';

function isPatchedInParts({ before: want, after: have }: Difference): boolean {
  // Such a map may also hold labels that were left out of the comparison.
  if (want === undefined) return isFields(have) && ('labels' in have || 'annotations' in have);
  if (!isNamedList(want) || !isNamedList(have)) return isFields(have);
  return want.some((item) => !have.some((other) => isSame(item, other)));
}

/** The override that turns `have` into `want`, except that none can remove or move a named item. */
export function patchFrom(have: Fields, want: Fields): Fields {
  return diff(want, have, isPatchedInParts)
    .filter((found) => !found.isOrder && !(isOfList(found) && found.before === undefined))
    .reduce<Fields>((patch, { path, before }) => withValueAt(patch, path, before ?? null), {});
}
