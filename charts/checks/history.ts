import {
  currentEra,
  generationFrom,
  type History,
  historyOf,
  ownHistory,
  supersededClusters,
} from '../history';
import { type Problem, show } from '../problem';
import { type Database, postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { suggest } from '../suggest';
import { entryOf } from './references';

function unknownArchive(path: string, from: string | undefined, earlier: History): Problem[] {
  if (from === undefined || generationFrom(earlier, from)) return [];
  const archives = [...new Set(earlier.map(({ generation }) => generation.archive))];
  return [{ path, message: `${show(from)} is no earlier archive; ${suggest(from, archives)}` }];
}

function notHibernated(path: string, cluster: string, history: History): Problem[] {
  const kept = supersededClusters(history);
  if (kept.includes(cluster)) return [];
  const serving = currentEra(history).generation.cluster === cluster;
  const fault = serving ? 'is the Cluster in service' : 'is no Cluster that a switch left behind';
  const fix = kept.length > 0 ? suggest(cluster, kept) : 'remove it';
  return [{ path, message: `${show(cluster)} ${fault}; ${fix}` }];
}

function entryProblems(path: string, database: Database, history: History): Problem[] {
  const ids = new Set(database.copyOf ? [database.copyOf.id] : []);
  return database.restores.flatMap((entry, index) => {
    const at = `${path}.restores[${index}]`;
    const earlier: History = [history[0], ...history.slice(1, index + 1)];
    const problems =
      'backTo' in entry
        ? notHibernated(`${at}.backTo`, entry.backTo, earlier)
        : unknownArchive(`${at}.from`, entry.from, earlier);
    if (ids.has(entry.id)) {
      const message = `${show(entry.id)} is taken by an earlier entry; give this one a new id`;
      problems.push({ path: `${at}.id`, message });
    }
    ids.add(entry.id);
    return problems;
  });
}

function restorable(path: string, { restores, backup, standbyOf }: Database): Problem[] {
  if (restores.length === 0) return [];
  const at = `${path}.restores`;
  if (!backup) {
    return [
      { path: at, message: 'reads the archive, but "backup" is false; name the store there' },
    ];
  }
  if (standbyOf && !standbyOf.promoted) {
    return [{ path: at, message: 'a standby follows its source; restore that, or promote this' }];
  }
  return [];
}

function copiesItself(environment: Environment, name: string): boolean {
  const seen = new Set<string>();
  let source = environment.databases[name]?.copyOf?.database;
  while (source !== undefined && !seen.has(source)) {
    seen.add(source);
    source = environment.databases[source]?.copyOf?.database;
  }
  return seen.has(name);
}

function copyProblems(environment: Environment, name: string, database: Database): Problem[] {
  const { database: sourceName, from } = database.copyOf ?? {};
  const at = `databases.${name}.copyOf`;
  if (sourceName === undefined) {
    const message = 'belongs with "database"; for an archive, change its "serverName"';
    return from === undefined ? [] : [{ path: `${at}.from`, message }];
  }
  const source = entryOf(environment.databases, sourceName);
  const refusal = (fault: string): Problem[] => [
    { path: `${at}.database`, message: `${show(sourceName)} ${fault}` },
  ];
  if (copiesItself(environment, name))
    return refusal(`leads back to ${name}; copy another database`);
  if (!source.backup) return refusal('has no backups to copy from; give it a store');
  const major = postgresMajor(source);
  if (major !== postgresMajor(database) && from === undefined) {
    return refusal(`runs PostgreSQL ${major}, and a copy keeps the major; set "postgres" to match`);
  }
  return unknownArchive(`${at}.from`, from, ownHistory(sourceName, source));
}

export function checkHistories(environment: Environment): Problem[] {
  return Object.entries(environment.databases).flatMap(([name, database]) => {
    const path = `databases.${name}`;
    const history = historyOf(environment, name);
    return [
      ...copyProblems(environment, name, database),
      ...restorable(path, database),
      ...entryProblems(path, database, history),
      ...database.retire.flatMap((cluster, index) =>
        notHibernated(`${path}.retire[${index}]`, cluster, history),
      ),
    ];
  });
}
