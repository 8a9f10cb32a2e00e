import type * as z from 'zod';
import { list, type Problem, show } from '../problem';
import { suggest } from '../suggest';

type Issue = z.core.$ZodIssue;
export type Path = readonly PropertyKey[];

export interface SchemaProblem extends Problem {
  readonly keys: Path;
  /** The rest of the entry can be checked once this key is left out. */
  readonly unknownKey?: boolean;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text in quotes',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of settings',
  record: 'a map',
};

/** Says what is allowed, for the fields that do not say it themselves. */
export function allowed(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return `use ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `use ${issue.values.length > 1 ? 'one of ' : ''}${list(issue.values)}`;
    case 'too_small':
      return `give at least ${issue.minimum}`;
    case 'too_big':
      return `give at most ${issue.maximum}`;
    case 'invalid_union':
      return Array.isArray(issue.options) ? `use one of ${list(issue.options)}` : undefined;
    default:
      return undefined;
  }
}

export function formatPath(keys: Path): string {
  const parts = keys.map((key) =>
    typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return parts.join('').replace(/^\./, '');
}

function valueAt(root: unknown, keys: Path): unknown {
  return keys.reduce((value, key) => (value as Record<PropertyKey, unknown> | null)?.[key], root);
}

function verdict(keys: Path, value: unknown): string {
  if (value === undefined) return 'is missing';
  const secret =
    /password|token|dsn|secret$/i.test(String(keys.at(-1))) && typeof value === 'string';
  return `${secret ? 'the value' : show(value)} is not allowed`;
}

const isWrongForm = ({ path, code }: Issue): boolean =>
  path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');

/** How far the input is from one branch of a union. Unknown keys suggest another was meant. */
function distanceFrom(branch: readonly Issue[]): number {
  const costs = branch.map((issue) =>
    issue.code === 'unrecognized_keys' ? 2 * issue.keys.length : 1,
  );
  return costs.reduce((sum, cost) => sum + cost, 0);
}

function explainUnion(
  issue: z.core.$ZodIssueInvalidUnion,
  keys: Path,
  root: unknown,
): SchemaProblem[] {
  const [nearest] = issue.errors
    .filter((branch) => !branch.some(isWrongForm))
    .sort((one, other) => distanceFrom(one) - distanceFrom(other));
  if (nearest) return explainIssues(nearest, root, keys);
  const forms = new Set(issue.errors.map(([first]) => first?.message.replace(/^use /, '')));
  const fix = issue.message.startsWith('use ') ? issue.message : `use ${[...forms].join(', or ')}`;
  return [
    { keys, path: formatPath(keys), message: `${verdict(keys, valueAt(root, keys))}; ${fix}` },
  ];
}

export function explainIssues(
  issues: readonly Issue[],
  root: unknown,
  parent: Path = [],
): SchemaProblem[] {
  return issues.flatMap((issue): SchemaProblem[] => {
    const keys = [...parent, ...issue.path];
    const problem = (message: string): SchemaProblem[] => [
      { keys, path: formatPath(keys), message },
    ];
    switch (issue.code) {
      case 'unrecognized_keys':
        return issue.keys.map((key) => ({
          keys: [...keys, key],
          path: formatPath([...keys, key]),
          message: `is not a setting; ${suggest(key, issue.message.split(' '))}`,
          unknownKey: true,
        }));
      case 'invalid_union':
        return explainUnion(issue, keys, root);
      case 'invalid_key':
        return problem(`the name ${show(keys.at(-1))} is not allowed; ${issue.issues[0]?.message}`);
      case 'custom': {
        const value = valueAt(root, keys);
        const quoted = typeof value !== 'object' && !issue.params?.secret;
        return problem(quoted ? `${show(value)} ${issue.message}` : issue.message);
      }
      default:
        return problem(`${verdict(keys, valueAt(root, keys))}; ${issue.message}`);
    }
  });
}
