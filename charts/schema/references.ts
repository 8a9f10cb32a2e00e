import { fieldsAt, formatPath, listAt, type Path, valueAt } from '../../core/path';
import { type Problem, show, suggest } from '../../core/problem';

const REFERENCES = [
  { from: 'databases', at: ['backup', 'store'], to: 'stores' },
  { from: 'databases', at: ['copyOf', 'archive', 'store'], to: 'stores' },
  { from: 'databases', at: ['standbyOf', 'archive', 'store'], to: 'stores' },
  { from: 'databases', at: ['copyOf', 'database'], to: 'databases' },
  { from: 'apps', at: ['database'], to: 'databases' },
  { from: 'replicas', at: ['source', 'database'], to: 'databases' },
  { from: 'replicas', at: ['source', 'archive', 'store'], to: 'stores' },
  { from: 'etcdStrategies', at: ['store'], to: 'stores' },
  { from: 'etcd', at: ['backup', 'strategy'], to: 'etcdStrategies' },
  { from: 'etcd', at: ['restores', '*', 'from', 'strategy'], to: 'etcdStrategies' },
  { from: 'etcd', at: ['copyOf', 'from', 'strategy'], to: 'etcdStrategies' },
  { from: 'etcd', at: ['copyOf', 'etcd'], to: 'etcd' },
] as const;

export interface Reference {
  readonly keys: Path;
  readonly name: string;
  readonly to: string;
  readonly known: ReadonlySet<string>;
}

/** The paths below `keys` that `at` stands for, in which `*` is each item of a list. */
function pathsAt(file: unknown, keys: Path, at: readonly string[]): Path[] {
  const [key, ...rest] = at;
  if (key === undefined) return [keys];
  const steps = key === '*' ? [...listAt(file, keys).keys()] : [key];
  return steps.flatMap((step) => pathsAt(file, [...keys, step], rest));
}

/** Reads the file as typed, so that a broken reference is reported beside any other fault. */
export function referencesIn(file: unknown): Reference[] {
  return REFERENCES.flatMap(({ from, at, to }) => {
    const known = new Set(Object.keys(fieldsAt(file, [to])));
    return Object.keys(fieldsAt(file, [from]))
      .flatMap((entry) => pathsAt(file, [from, entry], at))
      .flatMap((keys) => {
        const name = valueAt(file, keys);
        return typeof name === 'string' ? { keys, name, to, known } : [];
      });
  });
}

export function brokenReferences(input: unknown): Problem[] {
  return referencesIn(input)
    .filter(({ known, name }) => !known.has(name))
    .map(({ keys, name, to, known }) => ({
      path: formatPath(keys),
      message: `${show(name)} is not one of the ${to === 'etcd' ? 'etcd clusters' : to}; ${suggest(name, [...known])}`,
    }));
}

/** The entry that a checked reference names. */
export function entryOf<T>(entries: Readonly<Record<string, T>>, name: string): T {
  const entry = Object.hasOwn(entries, name) ? entries[name] : undefined;
  if (entry === undefined) throw new Error(`the reference to ${name} was not checked`);
  return entry;
}
