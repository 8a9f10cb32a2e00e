import { type Problem, show, suggest } from '../../../core/problem';
import { refuseIf } from '../../checks/problems';
import { copiesItself } from '../../plans/copy-cycle';
import {
  archivesOf,
  currentEntry,
  type Generation,
  generationFrom,
  type History,
  historyOf,
  ownHistory,
  supersededClusters,
  upgradesOf,
} from '../../plans/history';
import { type Database, postgresMajor } from '../../schema/database';
import type { Environment } from '../../schema/environment';
import { entryOf } from '../../schema/references';
import type { RestoreEntry } from '../../schema/restore';

function unknownArchive(path: string, from: string | undefined, earlier: History): Problem[] {
  if (from === undefined || generationFrom(earlier, from)) return [];
  const archives = archivesOf(earlier);
  return [{ path, message: `${show(from)} is no earlier archive; ${suggest(from, archives)}` }];
}

function notHibernated(path: string, cluster: string, history: History): Problem[] {
  const kept = supersededClusters(history);
  if (kept.includes(cluster)) return [];
  const serving = currentEntry(history).generation.cluster === cluster;
  const fault = serving
    ? 'is the Cluster in service'
    : 'is not a Cluster that a switch left behind';
  const fix = kept.length > 0 ? suggest(cluster, kept) : 'remove it';
  return [{ path, message: `${show(cluster)} ${fault}; ${fix}` }];
}

function notRising(path: string, upgradeTo: number, earlier: History): Problem[] {
  const { major } = currentEntry(earlier).generation;
  if (major === undefined || upgradeTo > major) return [];
  const fix = 'to go back, restore an earlier archive with "from"';
  return [{ path, message: `${upgradeTo} is not above ${major}, which it runs by then; ${fix}` }];
}

/** Which major an archive holds, in words, if the history shows that it is not this one. */
function otherMajor(history: History, generation: Generation, major: number): string | undefined {
  if (generation.major !== undefined)
    return generation.major === major ? undefined : `PostgreSQL ${generation.major}`;
  const [first] = upgradesOf(history);
  return first && major >= first.upgradeTo ? `the major before upgrade "${first.id}"` : undefined;
}

function majorProblems(path: string, database: Database, history: History): Problem[] {
  const { generation, change } = currentEntry(history);
  const major = postgresMajor(database);
  const held = otherMajor(history, generation, major);
  if (!held || !change) return [];
  const upgrade = `{ id: 'pg${major}', upgradeTo: ${major} }`;
  const rises = major > (generation.major ?? Infinity);
  const fix = `change both together in the file${rises ? `, or append ${upgrade}` : ''}`;
  const message = `is ${major}, but entry "${change.id}" of "restores" gives ${held}; ${fix}`;
  return [{ path: `${path}.postgres`, message }];
}

function misplaced(at: string, entry: RestoreEntry, earlier: History): Problem[] {
  if ('backTo' in entry) return notHibernated(`${at}.backTo`, entry.backTo, earlier);
  if ('upgradeTo' in entry) return notRising(`${at}.upgradeTo`, entry.upgradeTo, earlier);
  return unknownArchive(`${at}.from`, entry.from, earlier);
}

function entryProblems(path: string, database: Database, history: History): Problem[] {
  const ids = new Set(database.copyOf ? [database.copyOf.id] : []);
  return database.restores.flatMap((entry, index) => {
    const at = `${path}.restores[${index}]`;
    const earlier: History = [history[0], ...history.slice(1, index + 1)];
    const isTaken = ids.has(entry.id);
    ids.add(entry.id);
    const message = `${show(entry.id)} is taken by an earlier entry; give this one a new id`;
    return [...misplaced(at, entry, earlier), ...refuseIf(isTaken, `${at}.id`, message)];
  });
}

function restorable(path: string, { restores, backup, standbyOf }: Database): Problem[] {
  if (restores.length === 0) return [];
  const at = `${path}.restores`;
  if (!backup && restores.some((entry) => !('upgradeTo' in entry))) {
    return [
      { path: at, message: 'reads the archive, but "backup" is false; name the store there' },
    ];
  }
  const verb = restores.every((entry) => 'upgradeTo' in entry) ? 'upgrade' : 'restore';
  const message = `a standby follows its source; ${verb} that, or promote this`;
  return refuseIf(standbyOf && !standbyOf.promoted, at, message);
}

function copyProblems(environment: Environment, name: string, database: Database): Problem[] {
  const { database: sourceName, from } = database.copyOf ?? {};
  const at = `databases.${name}.copyOf`;
  if (sourceName === undefined) {
    const message = 'belongs with "database"; for an archive, change its "serverName"';
    return refuseIf(from !== undefined, `${at}.from`, message);
  }
  const source = entryOf(environment.databases, sourceName);
  const refusal = (fault: string): Problem[] => [
    { path: `${at}.database`, message: `${show(sourceName)} ${fault}` },
  ];
  if (copiesItself(name, (copy) => environment.databases[copy]?.copyOf?.database))
    return refusal(`leads back to ${name}; copy another database`);
  if (!source.backup) return refusal('has no backups to copy from; give it a store');
  const history = ownHistory(sourceName, source);
  const unknown = unknownArchive(`${at}.from`, from, history);
  // Once a copy has been upgraded, the file no longer says which major it began with.
  if (upgradesOf(ownHistory(name, database)).length > 0) return unknown;
  const major = postgresMajor(database);
  const fix = 'a copy keeps the major version; set "postgres" to match';
  if (from === undefined) {
    if (major === postgresMajor(source)) return [];
    const earlier = upgradesOf(history).length > 0 ? ', or name an earlier archive in "from"' : '';
    return refusal(`runs PostgreSQL ${postgresMajor(source)}, and ${fix}${earlier}`);
  }
  const read = generationFrom(history, from);
  const held = read && otherMajor(history, read, major);
  if (!held) return unknown;
  return [{ path: `${at}.from`, message: `${show(from)} holds ${held}, and ${fix}` }];
}

export function checkHistories(environment: Environment): Problem[] {
  return Object.entries(environment.databases).flatMap(([name, database]) => {
    const path = `databases.${name}`;
    const history = historyOf(environment, name);
    return [
      ...copyProblems(environment, name, database),
      ...restorable(path, database),
      ...entryProblems(path, database, history),
      ...majorProblems(path, database, history),
      ...database.retire.flatMap((cluster, index) =>
        notHibernated(`${path}.retire[${index}]`, cluster, history),
      ),
    ];
  });
}
