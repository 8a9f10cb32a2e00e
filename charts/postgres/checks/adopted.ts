import { KINDS } from '../../../core/manifest';
import { operatorNames, stableNames } from '../../../core/names';
import { formatPath, type Path, valueAt } from '../../../core/path';
import { type Problem, show, suggest } from '../../../core/problem';
import { applicationOf, type ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import { type Fault, isAdopted, overridePath } from '../../checks/locate';
import { subjectsOf, when, withValidShapes } from '../../checks/rendered';
import { ownHistory } from '../../plans/history';
import type { Rendering } from '../../plans/rendering';
import type { Adopted } from '../../schema/adopted';
import type { Database } from '../../schema/database';
import type { Environment } from '../../schema/environment';

type Check = (adopted: Adopted, database: Database, name: string) => Fault[];

const firstData: Check = (_adopted, database) =>
  (['copyOf', 'standbyOf', 'load', 'initdb'] as const).flatMap((key) =>
    when(
      database[key],
      key,
      'cannot go with "adopted", whose data exists; put its original bootstrap in "adopted.spec"',
    ),
  );

const ownFields: Check = ({ spec }, { restores }) => [
  ...['plugins', 'inheritedMetadata'].flatMap((key) =>
    when(
      spec[key] !== undefined,
      ['adopted', 'spec', key],
      'must carry on; move it to "overrides"',
    ),
  ),
  ...when(
    valueAt(spec, ['replica', 'enabled']) && restores.length > 0,
    'restores',
    'a standby follows its source; restore that, or promote this',
  ),
];

const archives: Check = ({ archive }, database, name) => {
  if (!archive) return [];
  const existing = [archive.serverName, ...archive.earlier];
  return [
    ...when(!database.backup, 'adopted.archive', 'needs its store; name that under "backup"'),
    ...when(
      archive.earlier.includes(archive.serverName),
      'adopted.archive.earlier',
      `holds ${show(archive.serverName)}, which is the archive in use; remove it`,
    ),
    ...ownHistory(name, database)
      .slice(1)
      .flatMap(({ generation, change }, index) =>
        when(
          change?.mode !== 'back' && existing.includes(generation.archive),
          ['restores', index, 'id'],
          `would write to ${show(generation.archive)}, which exists; give it another id`,
        ),
      ),
  ];
};

const switches: Check = ({ cluster, clientsMoved }, { restores }, name) =>
  restores.flatMap((entry, index) =>
    when(
      !clientsMoved && 'mode' in entry && entry.mode === 'switch',
      ['restores', index, 'mode'],
      `a switch renames the Cluster, and would cut off the clients of ${cluster}-rw; ` +
        "use mode: 'in-place' (--mode in-place), or move them to the Service " +
        `${name} and set adopted.clientsMoved`,
    ),
  );

const existingObjects: Check = (adopted, database, name) => {
  const { backup, poolers, databases } = database;
  const application = database.extensions.length > 0 ? [database.database ?? 'app'] : [];
  const declared = {
    schedules: Object.keys(backup ? backup.schedules : {}),
    poolers: Object.keys(poolers),
    databases: [...Object.keys(databases), ...application],
  };
  return [
    ...(['schedules', 'poolers', 'databases'] as const).flatMap((kind) =>
      Object.keys(adopted[kind]).flatMap((key) =>
        when(
          !declared[kind].includes(key),
          ['adopted', kind, key],
          `is none of its ${kind}; ${declared[kind][0] ? suggest(key, declared[kind]) : 'add it there'}`,
        ),
      ),
    ),
    ...Object.entries(adopted.poolers).flatMap(([key, pooler]) =>
      when(
        pooler === stableNames.poolerService(name, key),
        ['adopted', 'poolers', key],
        `${show(pooler)} is also the name of its stable Service; give the pooler another key`,
      ),
    ),
  ];
};

export function checkAdoptions(environment: Environment): Problem[] {
  return Object.entries(environment.databases).flatMap(([name, database]) => {
    const { adopted } = database;
    if (!adopted) return [];
    return [firstData, ownFields, archives, switches, existingObjects]
      .flatMap((check) => check(adopted, database, name))
      .map(({ at, message }) => ({ path: formatPath(['databases', name, ...at]), message }));
  });
}

/** In an override these would reach a restored Cluster, and stop the restore when it is needed. */
const ONLY_THE_FIRST: readonly Path[] = [
  ['spec', 'bootstrap'],
  ['spec', 'replica'],
  ['spec', 'backup', 'barmanObjectStore'],
  ['spec', 'backup', 'retentionPolicy'],
  ['spec', 'serviceAccountTemplate'],
];

export function checkAdoptedClusters(rendering: Rendering): Problem[] {
  return subjectsOf(withValidShapes(rendering), KINDS.cluster).flatMap((subject) => {
    const { plan, object } = subject;
    if (!plan || !isAdopted(subject)) return [];
    const leaks = ONLY_THE_FIRST.flatMap((field) => {
      const keys = overridePath(subject, field);
      const message = 'applies only to the adopted Cluster; move it to "adopted.spec"';
      return keys && valueAt(object, field) ? { path: formatPath(keys), message } : [];
    });
    const { database, owner, secret } = applicationOf(object as ClusterManifest);
    const pairs = {
      database: [database, plan.database],
      owner: [owner, plan.owner.username],
      ownerPassword: [
        secret?.name ?? operatorNames.ownerSecret(object.metadata.name),
        plan.owner.secret,
      ],
    };
    const disagreements = Object.entries(pairs)
      .filter(([, [began, given]]) => began !== undefined && began !== given)
      .map(([setting, [began, given]]) => ({
        path: `databases.${plan.name}.${setting}`,
        message: `gives ${show(given)}, but adopted.spec.bootstrap ${show(began)}; make them agree`,
      }));
    return [...leaks, ...disagreements];
  });
}
