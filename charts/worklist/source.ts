import { isFields } from '../../core/merge';
import { formatPath, type Path } from '../../core/path';
import { nearest, type Problem, show } from '../../core/problem';
import { objectName } from '../fields/names';
import { backupId } from '../fields/postgres';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { Environment } from '../schema/environment';
import { foreignArchive } from '../schema/store';
import { PLACEHOLDER, type PLACEHOLDERS, type WorklistSource } from '../schema/worklist';
import type { Entry } from './entry';

export function brokenSources(environment: Environment, source: WorklistSource): Problem[] {
  const check = (keys: Path, name: string, to: 'stores' | 'databases'): Problem[] => {
    const known = Object.keys(environment[to]);
    // The known names are not listed: if the file has other problems, some are placeholders.
    const meant = nearest(name, known);
    const fix = meant ? `did you mean "${meant}"?` : `use a valid entry of "${to}"`;
    const message = `${show(name)} is not one of the ${to}; ${fix}`;
    const path = formatPath(['worklist', 'source', ...keys]);
    return known.includes(name) ? [] : [{ path, message }];
  };
  if ('archive' in source) return check(['archive', 'store'], source.archive.store, 'stores');
  return Object.entries('databases' in source ? source.databases : {}).flatMap(([server, name]) =>
    check(['databases', server], name, 'databases'),
  );
}

function filled<T>(settings: T, entry: Entry): T {
  if (typeof settings === 'string') {
    const field = (_: string, name: (typeof PLACEHOLDERS)[number]): string => entry[name] ?? '';
    return settings.replace(PLACEHOLDER, field) as T;
  }
  if (!isFields(settings)) return settings;
  const fields = Object.entries(settings).map(([key, value]) => [key, filled(value, entry)]);
  return Object.fromEntries(fields) as T;
}

/** An entry's own source, or why it has none. */
export function sourceOf(
  source: WorklistSource,
  entry: Entry,
): Pick<DeclaredReplica, 'source'> | { fault: string } {
  const { snapshot_id: snapshot, server_id: server } = entry;
  if ('kopiaSecret' in source) {
    const own = filled(source, entry);
    if (objectName.safeParse(own.kopiaSecret).success) return { source: own };
    return {
      fault: `its kopiaSecret would be ${show(own.kopiaSecret)}, which is not a valid name`,
    };
  }

  // canopy's ids are kopia's, and say nothing of a Barman archive, whose newest backup then counts.
  const backup = backupId.safeParse(snapshot).data;
  const pinned = backup ? { backup } : {};
  if ('databases' in source) {
    const database = source.databases[server];
    if (database) return { source: { database, ...pinned } };
    return { fault: `worklist.source.databases lacks its server ${server}` };
  }
  const given = filled(source.archive, entry);
  // An empty prefix, or one that ends in a slash, would leave two in a row.
  const path = given.path.replace(/\/+/g, '/');
  const archive = foreignArchive.safeParse({ ...given, path }).data;
  if (archive) return { source: { ...source, archive, ...pinned } };
  return {
    fault: `its archive would be ${show(`${path}/${given.serverName}`)}, which is not a valid folder`,
  };
}
