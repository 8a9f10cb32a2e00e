import { diff, type Difference, isNamedList } from '../core/diff';
import type { Fields } from '../core/manifest';
import { fieldsAt, formatPath, type Step } from '../core/path';
import type { FieldChange } from './change';
import { conceal, type Exposure, exposureOf } from './secret-values';

/** What is secret on either side is hidden on both. */
function exposureAt(sides: readonly unknown[], path: readonly Step[]): Exposure {
  return path.reduce((outer: Exposure, step, at) => {
    if (typeof step !== 'string') return outer;
    const each = sides.map((side) => exposureOf(fieldsAt(side, path.slice(0, at)), step, outer));
    return each.includes('hidden') ? 'hidden' : (each.find((one) => one !== 'shown') ?? 'shown');
  }, 'shown');
}

/** Down to single values, with list items matched by name. A new or removed object is whole. */
export function diffFields(base: Fields | undefined, head: Fields | undefined): FieldChange[] {
  const sides = [base, head];
  const splits = ({ path, before, after }: Difference): boolean => {
    if (!base || !head) return path.length === 0;
    const lists = [before, after].filter(Array.isArray);
    // A path would show the names in a hidden list.
    return lists.every((list) => isNamedList(list) && exposureAt(sides, path) !== 'hidden');
  };
  return diff(base ?? {}, head ?? {}, splits).map(({ path, before, after, isOrder }) => {
    const exposure = exposureAt(sides, path);
    return {
      path: `${formatPath(path)}${isOrder ? '[order]' : ''}`,
      ...(before !== undefined && { before: conceal(before, exposure) }),
      ...(after !== undefined && { after: conceal(after, exposure) }),
    };
  });
}
