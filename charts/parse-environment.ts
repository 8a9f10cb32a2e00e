import { isFields } from '../constructs/merge';
import { brokenReferences, referencesIn } from './checks/references';
import type { Problem } from './problem';
import { type Environment, environment } from './schema/environment';
import { allowed, explainIssues, type Path } from './schema/issues';

export interface ParsedEnvironment {
  /** What could be read. With problems, it lacks the entries that have them. */
  readonly environment?: Environment;
  readonly problems: readonly Problem[];
}

const ENTRY_SECTIONS: readonly PropertyKey[] = ['stores', 'databases', 'apps'];

/** Shares all that it does not change, and so never touches the user's object. */
function without(value: unknown, paths: readonly Path[]): unknown {
  if (paths.length === 0 || typeof value !== 'object' || value === null) return value;
  const below = new Map<string, Path[]>();
  for (const [key, ...rest] of paths)
    below.set(String(key), [...(below.get(String(key)) ?? []), rest]);
  const kept = Object.entries(value)
    .filter(([key]) => !below.get(key)?.some((rest) => rest.length === 0))
    .map(([key, item]): [string, unknown] => [key, without(item, below.get(key) ?? [])]);
  return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
}

function withoutDependents(input: unknown): unknown {
  const dangling = referencesIn(input).filter(({ known, name }) => !known.has(name));
  const entries = dangling.map(({ keys }) => keys.slice(0, 2));
  return entries.length === 0 ? input : withoutDependents(without(input, entries));
}

/**
 * Reports every fault of shape and reference, and hands on the sound entries so that the deeper
 * checks can report their faults in the same run.
 */
export function parseEnvironment(input: unknown): ParsedEnvironment {
  if (!isFields(input)) {
    const message = 'holds no environment; end it with "export default defineEnvironment({ … })"';
    return { problems: [{ path: '', message }] };
  }
  const result = environment.safeParse(input, { error: allowed });
  const faults = result.success ? [] : explainIssues(result.error.issues, input);
  const problems = [...faults, ...brokenReferences(input)];
  if (problems.length === 0) return { environment: result.data, problems };

  const unsound = faults.map(({ keys, unknownKey }) =>
    unknownKey ? keys : keys.slice(0, ENTRY_SECTIONS.includes(keys[0] ?? '') ? 2 : 1),
  );
  const rest = environment.safeParse(withoutDependents(without(input, unsound)));
  return { environment: rest.data, problems };
}
