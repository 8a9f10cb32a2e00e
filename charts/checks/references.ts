import type { Fields } from '../../constructs/manifest';
import { isFields } from '../../constructs/merge';
import { type Problem, show } from '../problem';
import { formatPath, type Path } from '../schema/issues';
import { suggest } from '../suggest';

const REFERENCES = [
  { from: 'databases', at: ['backup', 'store'], to: 'stores' },
  { from: 'databases', at: ['copyOf', 'archive', 'store'], to: 'stores' },
  { from: 'databases', at: ['standbyOf', 'archive', 'store'], to: 'stores' },
  { from: 'databases', at: ['copyOf', 'database'], to: 'databases' },
  { from: 'apps', at: ['database'], to: 'databases' },
] as const;

export interface Reference {
  readonly keys: Path;
  readonly name: string;
  readonly to: string;
  readonly known: ReadonlySet<string>;
}

const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

/** Reads the file as typed, so that a broken reference is reported beside any other fault. */
export function referencesIn(input: unknown): Reference[] {
  const file = fieldsOf(input);
  return REFERENCES.flatMap(({ from, at, to }) => {
    const known = new Set(Object.keys(fieldsOf(file[to])));
    return Object.entries(fieldsOf(file[from])).flatMap(([entry, settings]) => {
      const name = at.reduce((value: unknown, key) => fieldsOf(value)[key], settings);
      return typeof name === 'string' ? [{ keys: [from, entry, ...at], name, to, known }] : [];
    });
  });
}

export function brokenReferences(input: unknown): Problem[] {
  return referencesIn(input)
    .filter(({ known, name }) => !known.has(name))
    .map(({ keys, name, to, known }) => ({
      path: formatPath(keys),
      message: `${show(name)} is not one of the ${to}; ${suggest(name, [...known])}`,
    }));
}

/** The entry that a checked reference names. */
export function entryOf<T>(entries: Readonly<Record<string, T>>, name: string): T {
  const entry = Object.hasOwn(entries, name) ? entries[name] : undefined;
  if (entry === undefined) throw new Error(`the reference to ${name} was not checked`);
  return entry;
}
