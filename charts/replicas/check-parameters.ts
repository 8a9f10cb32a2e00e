// What the rules for every Cluster cannot see in a replica's parameters.
import { formatPath } from '../../core/path';
import type { Problem } from '../../core/problem';
import { ServerParameters } from '../../upstream/cnpg/parameters';
import { parameterFault } from '../../upstream/postgres/parameter-faults';
import { type DeclaredReplica, runsOnPgro } from '../plans/declared-replica';
import { limitsBelowSource } from '../postgres/checks/recovery-limits';
import { postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { sourceOf } from './source';

export function checkParameters(replica: DeclaredReplica, environment: Environment): Problem[] {
  const { path, parameters } = replica;
  if (runsOnPgro(replica)) {
    // pgro makes no Cluster, and learns the major only from the snapshot.
    return Object.entries(parameters).flatMap(([key, text]) => {
      const fault = parameterFault(key, text, { major: NaN });
      return fault ? [{ ...fault, path: formatPath([...path.split('.'), 'parameters', key]) }] : [];
    });
  }
  const source = 'database' in replica.source && sourceOf(environment, replica);
  if (!source) return [];
  const version = { major: postgresMajor(source) };
  const own = new ServerParameters({ ...source.parameters, ...parameters }, version);
  return limitsBelowSource(
    path,
    own,
    new ServerParameters(source.parameters, version),
    'its source',
  );
}
