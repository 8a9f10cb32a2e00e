import type * as z from 'zod';
import { formatPath, type Path, valueAt } from '../../core/path';
import { list, nearest, type Problem, show, suggest } from '../../core/problem';

type Issue = z.core.$ZodIssue;

export interface SchemaProblem extends Problem {
  readonly keys: Path;
  /** For a misspelt key, the setting that it stands for. */
  readonly meant?: Path;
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

/** Whether someone may have typed a secret here. The second key is a name of their choosing. */
function mayBeSecret(keys: Path): boolean {
  const settings = keys.filter((_, index) => index !== 1).map(String);
  return (
    /password|token|dsn|secret$|^superuser$|^auth$|^key$/i.test(settings.at(-1) ?? '') ||
    settings.some((key) => /^(env|keys|connectionParameters)$/.test(key))
  );
}

function quote(keys: Path, value: unknown): string {
  const plain = typeof value === 'string' || typeof value === 'number';
  return plain && mayBeSecret(keys) ? 'the value' : show(value);
}

function verdict(keys: Path, value: unknown): string {
  return value === undefined ? 'is missing' : `${quote(keys, value)} is not allowed`;
}

/** What Kubernetes, CloudNativePG and its Helm chart call our settings. */
const OTHER_NAMES = new Map(
  Object.entries({
    replicas: 'instances',
    instances: 'replicas',
    version: 'postgres',
    postgresql: 'postgres',
    size: 'storage',
    imageName: 'image',
    endpointURL: 'endpoint',
    retentionPolicy: 'retention',
    storageClassName: 'storageClass',
    shared_preload_libraries: 'preloadLibraries',
    enableSuperuserAccess: 'superuser',
    secretName: 'secret',
    cron: 'schedule',
    type: 'kind',
    target: 'to',
  }),
);

function problemAt(keys: Path, message: string): SchemaProblem {
  return { keys, path: formatPath(keys), message };
}

function unknownKey(parent: Path, key: string, known: readonly string[]): SchemaProblem {
  const meant = known.find((name) => name === OTHER_NAMES.get(key)) ?? nearest(key, known);
  return {
    ...problemAt([...parent, key], `is not a setting; ${suggest(meant ?? key, known)}`),
    meant: meant === undefined ? undefined : [...parent, meant],
  };
}

const isWrongForm = (issue: Issue): boolean =>
  issue.path.length === 0 &&
  (issue.code === 'invalid_union'
    ? issue.errors.every((branch) => branch.some(isWrongForm))
    : issue.code === 'invalid_type' ||
      issue.code === 'invalid_value' ||
      // A format with no words of its own leaves them to its union.
      (issue.code === 'invalid_format' && !issue.message.startsWith('use ')));

/** What each branch of a union would have taken. */
function formsOf(issue: Issue): string[] {
  if (issue.code !== 'invalid_union' || issue.message.startsWith('use ')) {
    return [issue.message.replace(/^use /, '')];
  }
  return issue.errors.flatMap((branch) => branch.slice(0, 1).flatMap(formsOf));
}

/** How far the input is from one branch of a union. Unknown keys suggest another was meant. */
function distanceFrom(branch: readonly Issue[]): number {
  const costs = branch.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => (nearest(key, issue.message.split(' ')) ? 0.5 : 2))
      : 1,
  );
  return costs.reduce((sum, cost) => sum + cost, 0);
}

function closestBranch({ errors }: z.core.$ZodIssueInvalidUnion): Issue[] | undefined {
  return errors
    .filter((branch) => !branch.some(isWrongForm))
    .sort((one, other) => distanceFrom(one) - distanceFrom(other))[0];
}

export function explainIssues(
  issues: readonly Issue[],
  root: unknown,
  parent: Path = [],
): SchemaProblem[] {
  return issues.flatMap((issue) => {
    const keys = [...parent, ...issue.path];
    const value = valueAt(root, keys);
    const problem = (message: string): SchemaProblem => problemAt(keys, message);
    switch (issue.code) {
      case 'unrecognized_keys':
        return issue.keys.map((key) => unknownKey(keys, key, issue.message.split(' ')));
      case 'invalid_union': {
        const closest = closestBranch(issue);
        if (closest) return explainIssues(closest, root, keys);
        const forms = [...new Set(formsOf(issue))].join(', or ');
        return problem(`${verdict(keys, value)}; use ${forms}`);
      }
      case 'invalid_key':
        return problem(`the name ${show(keys.at(-1))} is not allowed; ${issue.issues[0]?.message}`);
      case 'custom': {
        const quoted = typeof value !== 'object' && !issue.params?.secret;
        return problem(quoted ? `${quote(keys, value)} ${issue.message}` : issue.message);
      }
      default:
        return problem(`${verdict(keys, value)}; ${issue.message}`);
    }
  });
}

/** Zod would compile a parser for each object schema, which costs more than one run gets back. */
export const PARSING = { error: allowed, jitless: true };
