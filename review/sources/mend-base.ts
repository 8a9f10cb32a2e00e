// Renders a base that today's checks refuse, by giving it as little of the head as will do.
import { isDeepStrictEqual } from 'node:util';
import { plainData } from '../../charts/environment/plain-data';
import { type Side, sideOf } from '../../charts/environment/side';
import { isFields } from '../../core/merge';
import { formatPath, valueAt } from '../../core/path';
import { EnvironmentError, UserError } from '../../core/problem';
import { type EvaluatedFile, renderEnvironment } from '../../project/files/load-environment';

type Keys = readonly string[];

const HOLDERS = ['databases', 'etcd', 'replicas', 'stores'];

function differences(base: unknown, head: unknown, keys: Keys = []): Keys[] {
  if (!isFields(base) || !isFields(head)) return isDeepStrictEqual(base, head) ? [] : [keys];
  const names = Object.keys({ ...base, ...head });
  return names.flatMap((name) => differences(base[name], head[name], [...keys, name]));
}

const within = (path: string, outer: string): boolean =>
  path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);

/** The differences at a problem's own path, or else in the least that encloses it. */
function nearestTo(problem: string, open: readonly Keys[]): Keys[] {
  for (let place = problem; place; place = place.replace(/(^|[.[])[^.[]*$/, '')) {
    const near = open.filter(
      (keys) => within(formatPath(keys), place) || within(place, formatPath(keys)),
    );
    if (near.length > 0) return near;
  }
  return [];
}

/** `borrowed` are the settings that now equal the head's, and so are not compared. */
export function mendBase(
  { file, input }: EvaluatedFile,
  head: unknown,
  root: string,
): { side: Side; borrowed: string[] } | undefined {
  const plain = plainData(input);
  if ('problem' in plain || !isFields(plain.data)) return undefined;
  // To borrow the absence of a whole entry would hide its removal.
  const removesData = (keys: Keys): boolean =>
    keys.length <= 2 && HOLDERS.includes(keys[0] ?? '') && valueAt(head, keys) === undefined;
  let open = differences(plain.data, head).filter((keys) => !removesData(keys));
  const borrowed: string[] = [];
  for (;;) {
    try {
      const { rendering } = renderEnvironment({ file, input: plain.data }, root);
      return { side: sideOf(rendering), borrowed };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const problems = error instanceof EnvironmentError ? error.problems : [];
      const taken = new Set(problems.flatMap(({ path }) => nearestTo(path, open)));
      if (taken.size === 0) return undefined;
      for (const keys of taken) {
        const holder = valueAt(plain.data, keys.slice(0, -1)) as object;
        const [key = '', value] = [keys.at(-1), valueAt(head, keys)];
        if (value === undefined) Reflect.deleteProperty(holder, key);
        else Reflect.set(holder, key, value);
        borrowed.push(formatPath(keys));
      }
      open = open.filter((keys) => !taken.has(keys));
    }
  }
}

/** What may hold data in one file and is not in the other, such as `databases.orders`. */
export function droppedEntries(base: unknown, head: unknown): string[] {
  return HOLDERS.flatMap((section) => {
    const entries = valueAt(base, [section]);
    return Object.keys(isFields(entries) ? entries : {})
      .filter((name) => valueAt(head, [section, name]) === undefined)
      .map((name) => formatPath([section, name]));
  });
}
