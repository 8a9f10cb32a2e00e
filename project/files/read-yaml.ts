// Reads YAML as kubectl does, with a bound on what aliases can make of a small file.
import { loadAll, YAMLException } from 'js-yaml';
import { GO_YAML, MERGE_KEY } from './yaml-scalars';

/** What aliases may add to all that one reader reads, and to the values of one file. */
const ALIAS_LIMITS = { values: 200_000, characters: 16 * 2 ** 20, factor: 100 };
const MAX_DEPTH = 100;
const MAX_NODES = 2_000_000;

/** Its message never quotes the file, which may hold a secret. */
export class YamlError extends Error {}

export class AliasError extends YamlError {
  constructor(excess: string) {
    super(`its aliases (*name) expand ${excess}`);
  }
}

interface ReaderOptions {
  /** As Kustomize does. kubectl takes the last. */
  readonly refusesRepeatedKeys?: boolean;
}

export interface YamlFile {
  /** An alias and its anchor share one value. */
  readonly documents: readonly unknown[];
  /** Keys that a later `<<` replaced. Kustomize keeps them instead. */
  readonly replacedKeys: readonly string[];
}

/** A value, and its size with every alias written out. */
interface Sized {
  readonly value: unknown;
  readonly values: number;
  readonly characters: number;
  readonly depth: number;
}

function parse(text: string, { refusesRepeatedKeys }: ReaderOptions): unknown[] {
  // kubectl also takes one JSON object after another, as jq prints them.
  const stream = /^\s*\{\s*"/.test(text) ? text.replace(/(\}\r?\n)\{/g, '$1--- {') : text;
  let nodes = 0;
  const listener = (event: string): void => {
    if (event === 'open' && ++nodes > MAX_NODES)
      throw new YamlError(`it has over ${MAX_NODES} keys and values`);
  };
  try {
    return loadAll(stream, null, { schema: GO_YAML, json: !refusesRepeatedKeys, listener });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = `line ${error.mark.line + 1}`;
    if (error.reason.includes('maxDepth'))
      throw new YamlError(`${line} is nested over ${MAX_DEPTH} deep`);
    if (error.reason.includes('maxTotalMergeKeys'))
      throw new AliasError('to over 10000 keys under "!!merge"');
    const isSpacing = /^ *\t|\u00a0/m.test(
      text
        .split('\n')
        .slice(Math.max(0, error.mark.line - 1), error.mark.line + 1)
        .join('\n'),
    );
    const cause = isSpacing ? '; look there for a tab or a no-break space, and use spaces' : '';
    throw new YamlError(`${line} is not valid YAML${cause}`);
  }
}

/** Each entry replaces those before it, even if it is a merge. In a merged list, the first wins. */
function merged(entries: readonly [string, unknown][], replacedKeys: Set<string>): object {
  const own = new Map<string, unknown>();
  const all = new Map<string, unknown>();
  for (const [key, value] of entries) {
    // This is what js-yaml makes of a key that is a map.
    if (key === '[object Object]') throw new YamlError('it has a map where a key belongs');
    if (!key.startsWith(MERGE_KEY)) {
      own.set(key, value);
      all.set(key, value);
      continue;
    }
    for (const map of [value].flat().reverse()) {
      if (typeof map !== 'object' || map === null || Array.isArray(map))
        throw new YamlError('it has a "<<" that merges something other than maps');
      for (const [name, item] of Object.entries(map)) {
        // JavaScript moves numbers to the front of a map, so their place says nothing.
        if (own.has(name) && /^\d+$/.test(name)) continue;
        if (own.has(name) && own.get(name) !== item) replacedKeys.add(name);
        all.set(name, item);
      }
    }
  }
  return Object.fromEntries(all);
}

/** The files that one reader reads share its limits. */
export function yamlReader(options: ReaderOptions = {}): (text: string) => YamlFile {
  const added = { values: 0, characters: 0 };
  return (text) => {
    const known = new Map<object, Sized>();
    const replacedKeys = new Set<string>();

    const resolve = (node: unknown, level: number): Sized => {
      if (typeof node !== 'object' || node === null) {
        const isText = typeof node === 'string';
        const value = isText && node.startsWith(MERGE_KEY) ? '<<' : node;
        return { value, values: 1, characters: isText ? node.length : 0, depth: 0 };
      }
      const again = known.get(node);
      if (level + (again?.depth ?? 0) > MAX_DEPTH)
        throw new AliasError(`to over ${MAX_DEPTH} levels, or without end`);
      if (again) {
        added.values += again.values;
        if (added.values <= ALIAS_LIMITS.values) return again;
        throw new AliasError(`to over ${ALIAS_LIMITS.values} values`);
      }
      const size = { values: 1, characters: 0, depth: 1 };
      const below = (item: unknown, key = ''): unknown => {
        const { value, values, characters, depth } = resolve(item, level + 1);
        size.values += values;
        size.characters += characters + key.length;
        size.depth = Math.max(size.depth, depth + 1);
        return value;
      };
      const value = Array.isArray(node)
        ? node.map((item) => below(item))
        : merged(
            Object.entries(node).map(([key, item]) => [key, below(item, key)]),
            replacedKeys,
          );
      const sized = { value, ...size };
      known.set(node, sized);
      return sized;
    };

    const before = added.values;
    const { value, values, characters } = resolve(parse(text, options), 0);
    const written = values - (added.values - before);
    if (values > written * ALIAS_LIMITS.factor)
      throw new AliasError(`it to over ${ALIAS_LIMITS.factor} times its values`);
    added.characters += Math.max(0, characters - text.length);
    if (added.characters > ALIAS_LIMITS.characters) throw new AliasError('to over 16 MiB of text');
    return { documents: value as unknown[], replacedKeys: [...replacedKeys] };
  };
}
