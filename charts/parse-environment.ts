import { isFields } from '../constructs/merge';
import { plainData } from './checks/plain-data';
import { brokenReferences } from './checks/references';
import { salvage } from './checks/salvage';
import type { Problem } from './problem';
import { type Environment, environment } from './schema/environment';
import { allowed, explainIssues, formatPath, type SchemaProblem } from './schema/issues';

export interface ParsedEnvironment {
  /** What could be read. With problems it holds stand-ins, and is good only for finding more. */
  readonly environment?: Environment;
  readonly problems: readonly Problem[];
}

const NOT_BUILT = new Map([
  ['etcd', 'etcd clusters'],
  ['etcdStrategies', 'etcd backups'],
  ['replicas', 'replicas for restore drills'],
]);

function inPlainWords(fault: SchemaProblem): Problem {
  const { path } = fault;
  const feature = NOT_BUILT.get(path);
  const message = feature ? `${feature} are not built yet; remove this section` : fault.message;
  return { path, message };
}

/**
 * Reports every fault of shape and reference, and hands on all that is sound so that the deeper
 * checks can report their faults in the same run.
 */
export function parseEnvironment(input: unknown): ParsedEnvironment {
  const plain = plainData(input);
  if ('problem' in plain) return { problems: [plain.problem] };
  if (!isFields(plain.data) || Object.keys(plain.data).length === 0) {
    const message = 'holds no environment; end it with "export default defineEnvironment({ … })"';
    return { problems: [{ path: '', message }] };
  }
  // Editors read `$schema` in a JSON file.
  const { $schema, ...file } = plain.data;
  const result = environment.safeParse(file, { error: allowed });
  const faults = result.success ? [] : explainIssues(result.error.issues, file);

  // A misspelt key is one mistake, though it also leaves the right one missing.
  const meant = faults.flatMap((fault) => (fault.meant ? [fault.meant] : []));
  const explained = new Set(meant.map(formatPath));
  const shown = faults.filter(({ path }) => !explained.has(path));
  const problems = [...shown.map(inPlainWords), ...brokenReferences(file)];
  if (problems.length === 0) return { environment: result.data, problems };

  salvage(file, [...faults.map(({ keys }) => keys), ...meant]);
  return { environment: environment.safeParse(file).data, problems };
}
