import type { Fields } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { formatPath, type Path } from '../../core/path';
import { type Problem, show } from '../../core/problem';
import { suggest } from '../../core/suggest';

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

const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

/** The texts at a path, in which `*` stands for each item of a list. */
function namesAt(
  value: unknown,
  at: readonly string[],
  keys: Path,
): { keys: Path; name: string }[] {
  const [key, ...rest] = at;
  if (key === undefined) return typeof value === 'string' ? [{ keys, name: value }] : [];
  if (key !== '*') return namesAt(fieldsOf(value)[key], rest, [...keys, key]);
  const items: unknown[] = Array.isArray(value) ? value : [];
  return items.flatMap((item, index) => namesAt(item, rest, [...keys, index]));
}

/** Reads the file as typed, so that a broken reference is reported beside any other fault. */
export function referencesIn(input: unknown): Reference[] {
  const file = fieldsOf(input);
  return REFERENCES.flatMap(({ from, at, to }) => {
    const known = new Set(Object.keys(fieldsOf(file[to])));
    return Object.entries(fieldsOf(file[from])).flatMap(([entry, settings]) =>
      namesAt(settings, at, [from, entry]).map((found) => ({ ...found, to, known })),
    );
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
