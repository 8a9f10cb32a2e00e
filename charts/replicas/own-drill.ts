// A database's `drill` stands for a replica beside it.
import { stableNames } from '../../core/names';
import { type Problem, show } from '../../core/problem';
import { quantity } from '../../core/quantity';
import { type DeclaredReplica, declaredReplica } from '../plans/declared-replica';
import { type Database, postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { replica } from '../schema/replica';
import { OLDEST_POSTGRES } from './checks';

const GIB = 2 ** 30;

/** A copy keeps its WAL on the data volume. */
function roomFor({ storage, walStorage }: Database, least?: string): [string, string] {
  const own = (quantity(storage.size) ?? 0) + (quantity(walStorage?.size) ?? 0);
  const gibibytes = Math.ceil(Math.max(own, quantity(least) ?? 0) / GIB);
  const grown = Math.ceil((quantity(storage.growTo) ?? 0) / GIB);
  return [least ?? `${gibibytes}Gi`, `${Math.max(2048, 4 * gibibytes, 4 * grown)}Gi`];
}

function obstacle(environment: Environment, name: string, database: Database): string | undefined {
  if (!database.backup)
    return 'has no backups to restore; give the database a "backup", or remove this';
  if (postgresMajor(database) < OLDEST_POSTGRES)
    return `needs PostgreSQL ${OLDEST_POSTGRES} or later, not ${database.postgres}; upgrade, or remove this`;
  const key = stableNames.drill(name);
  return Object.hasOwn(environment.replicas, key)
    ? `takes the name ${show(key)}, which a replica has; remove or rename that replica`
    : undefined;
}

export function ownDrills(
  environment: Environment,
  report: (problem: Problem) => void,
): DeclaredReplica[] {
  return Object.keys(environment.databases)
    .sort()
    .flatMap((name) => {
      const database = environment.databases[name];
      if (!database?.drill) return [];
      const { drill, namespace, checks } = database;
      const path = `databases.${name}.drill`;
      const message = obstacle(environment, name, database);
      if (message) report({ path, message });
      if (message) return [];
      const [storage, storageMaximum] = roomFor(database, drill.storage);
      const settings = {
        ...replica.parse({ namespace, intent: 'verify', source: { database: name } }),
        ...drill,
        ...{ storage, storageMaximum, ephemeral: true, persistentSchemas: [] },
        checks: [...checks, ...drill.checks],
      };
      const declared = declaredReplica(
        environment,
        stableNames.drill(name),
        settings,
        path,
        report,
      );
      return declared.map((item) => ({ ...item, drillOf: name }));
    });
}
