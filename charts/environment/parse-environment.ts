import { isFields } from '../../core/merge';
import { formatPath } from '../../core/path';
import type { Problem } from '../../core/problem';
import { type Environment, environment } from '../schema/environment';
import { explainIssues, PARSING, type SchemaProblem } from '../schema/issues';
import { brokenReferences } from '../schema/references';
import { plainData } from './plain-data';
import { salvage } from './salvage';
import { unsetValues } from './unset-values';

export interface ParsedEnvironment {
  /** What could be read. If there are problems it holds placeholders, and serves only to find more. */
  readonly environment?: Environment;
  readonly problems: readonly Problem[];
}

/** Unknown keys that get a message of their own. */
const EXPLAINED: readonly (readonly [path: RegExp, message: string])[] = [
  [
    /^(etcdStrategies\.[^.]+|etcd\.[^.]+\.backup)\.pvc$/,
    'could not be restored from, since the operator reads a volume at another path than it ' +
      'wrote; use a strategy with "s3" or "store"',
  ],
  [
    /^etcd\.[^.]+\.placement\.(tolerations|priorityClassName)$/,
    'cannot be passed on, since an EtcdCluster has no such field; remove it',
  ],
];

function inPlainWords(fault: SchemaProblem): Problem {
  const { path } = fault;
  const [, message = fault.message] = EXPLAINED.find(([known]) => known.test(path)) ?? [];
  return { path, message };
}

/**
 * Reports every wrong type and broken reference, and returns the valid rest so that the later
 * checks can report their faults in the same run. `unsetTexts` are those that the file's templates
 * made of a value that was not set.
 */
export function parseEnvironment(
  input: unknown,
  unsetTexts?: ReadonlySet<string>,
): ParsedEnvironment {
  const plain = plainData(input);
  if ('problem' in plain) return { problems: [plain.problem] };
  if (!isFields(plain.data) || Object.keys(plain.data).length === 0) {
    const message = 'holds no environment; end it with "export default defineEnvironment({ … })"';
    return { problems: [{ path: '', message }] };
  }
  // Editors read `$schema` in a JSON file.
  const { $schema, ...file } = plain.data;
  const result = environment.safeParse(file, PARSING);
  const invalid = result.success ? [] : explainIssues(result.error.issues, file);
  const unset = unsetValues(file, unsetTexts);
  const unsetPaths = new Set(unset.map(({ path }) => path));
  const faults = [...unset, ...invalid.filter(({ path }) => !unsetPaths.has(path))];

  // A misspelt key is one mistake, though it also leaves the right one missing.
  const meant = faults.flatMap((fault) => (fault.meant ? [fault.meant] : []));
  const explained = new Set(meant.map(formatPath));
  const shown = faults.filter(({ path }) => !explained.has(path));
  const problems = [...shown.map(inPlainWords), ...brokenReferences(file)];
  if (problems.length === 0) return { environment: result.data, problems };

  salvage(file, [...faults.map(({ keys }) => keys), ...meant]);
  return { environment: environment.safeParse(file).data, problems };
}
