import type { Construct } from 'constructs';
import type { Bootstrap } from '../../constructs/postgres/cluster-bootstrap';
import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { LogicalDatabase } from '../../constructs/postgres/logical-database';
import { PGBOUNCER_IMAGE, Pooler } from '../../constructs/postgres/pooler';
import { PostgresCluster } from '../../constructs/postgres/postgres-cluster';
import type { Volume } from '../../constructs/postgres/postgres-cluster-props';
import { quietLibraries, quietParameters } from '../../constructs/postgres/quiet';
import { ScheduledBackup, SELDOM } from '../../constructs/postgres/scheduled-backup';
import { ScheduledSnapshot } from '../../constructs/postgres/volume-snapshots';
import type { Labels } from '../../core/manifest';
import { stableNames } from '../../core/names';
import { type Generation, objectStoreOf, recoveryTarget } from '../plans/history';
import type { Adopted } from '../schema/adopted';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { databaseUser } from '../stores/archive-location';
import { defaultStorageClass, snapshotClassOf } from '../stores/storage';
import { imagePull, replaceImage } from '../units/images';
import { cloudIdentity } from './identity';
import { addLogicalReplication, publishersOf } from './logical-replication';
import { archiveTimeout } from './objectives';
import { addPostgresImage } from './postgres-image';
import type { Sizing } from './sizing';

export interface GenerationSettings {
  readonly environment: Environment;
  readonly database: Database;
  readonly identity: DatabaseIdentity;
  readonly generation: Generation;
  readonly sizing: Sizing;
}

function bootstrap({ database, identity, generation }: GenerationSettings): Bootstrap {
  const { recovery } = generation;
  const { standbyOf, load, initdb } = database;
  if (recovery)
    return { kind: 'recovery', from: recovery.source, target: recoveryTarget(recovery.to) };
  if (standbyOf) {
    const objectStore = stableNames.sourceStore(identity.name);
    const archive = standbyOf.archive && { objectStore, serverName: standbyOf.archive.serverName };
    return { kind: 'standby', ...standbyOf, archive };
  }
  return load?.kind === 'pg_basebackup' ? load : { kind: 'initdb', options: initdb, import: load };
}

/** The objects that came with an adopted Cluster keep their names for as long as it keeps its. */
function existingNames({ database, generation }: GenerationSettings): Adopted | undefined {
  return database.adopted?.cluster === generation.cluster ? database.adopted : undefined;
}

const named = (names: Labels = {}, key: string): string | undefined =>
  Object.hasOwn(names, key) ? names[key] : undefined;

function addLogicalDatabases(
  cluster: PostgresCluster,
  settings: GenerationSettings,
  extension?: string,
): void {
  const { database, identity } = settings;
  const listed = database.databases[identity.database];
  const wanted = [
    ...(extension ? [{ name: extension }] : []),
    ...database.extensions,
    ...(listed?.extensions ?? []),
  ];
  const extensions = [...new Map(wanted.map((item) => [item.name, item])).values()];
  const all = {
    ...database.databases,
    ...(extensions.length > 0 && { [identity.database]: { ...listed, extensions } }),
  };
  Object.entries(all).forEach(([name, entry], index) => {
    const owner = entry.owner ?? identity.owner.username;
    const existing = named(existingNames(settings)?.databases, name);
    new LogicalDatabase(cluster, `Database${index}`, { ...entry, cluster, name, owner, existing });
  });
}

function addSchedules(cluster: PostgresCluster, settings: GenerationSettings): void {
  const { backup, hibernate } = settings.database;
  if (!backup) return;
  const { schedule, target } = backup;
  const names = existingNames(settings);
  new ScheduledBackup(cluster, 'Schedule', {
    cluster,
    schedule,
    target,
    suspend: hibernate,
    existing: names?.schedule,
  });
  if (backup.snapshots) {
    const timing = { schedule: backup.snapshots.schedule, suspend: hibernate };
    new ScheduledSnapshot(cluster, 'Snapshots', { cluster, ...timing });
  }
  // An upgrade keeps the Cluster, and so its schedule, but begins an archive that has no backup.
  const upgrade = settings.database.restores.at(-1);
  if (upgrade && 'upgradeTo' in upgrade) {
    const once = { cluster, name: `upgrade-${upgrade.id}`, schedule: SELDOM, suspend: hibernate };
    new ScheduledBackup(cluster, 'AfterUpgrade', once);
  }
  for (const [name, further] of Object.entries(backup.schedules)) {
    const suspend = hibernate || further.suspend;
    const existing = named(names?.schedules, name);
    const own = { cluster, name: `backup-${name}`, immediate: false, suspend, existing };
    new ScheduledBackup(cluster, `Schedule-${name}`, { ...further, ...own });
  }
}

/** The Cluster in service, and the objects that name it. */
export function addGeneration(scope: Construct, settings: GenerationSettings): void {
  const { environment, database, identity, generation } = settings;
  // The Cluster needs the catalog of its old major until the upgrade is let through.
  const catalog = generation.major ? `${identity.name}-pg${generation.major}` : identity.name;
  const { extension, ...image } = addPostgresImage(scope, environment, catalog, database);
  const adopted = generation.adopted && database.adopted?.spec;
  const volume = (given: Volume): Volume => ({
    ...given,
    storageClass: given.storageClass ?? (adopted ? undefined : defaultStorageClass(environment)),
  });
  const { preloadLibraries } = image;
  const quiet = database.load?.kind === 'pg_basebackup' && database.load.quiet;
  const cloud = cloudIdentity(environment, databaseUser(environment, identity.name));
  const cluster = new PostgresCluster(scope, 'Cluster', {
    ...database,
    ...settings.sizing,
    ...(adopted && { resources: database.resources }),
    adopted,
    identity,
    name: generation.cluster,
    ...image,
    imagePull: imagePull(environment),
    storage: volume(database.storage),
    walStorage: database.walStorage && volume(database.walStorage),
    preloadLibraries: quiet ? quietLibraries(preloadLibraries) : preloadLibraries,
    parameters: {
      ...database.parameters,
      ...archiveTimeout(database),
      ...(quiet && quietParameters(preloadLibraries)),
    },
    roles: Object.entries(database.roles).map(([name, { password, ...role }]) => ({
      name,
      ...role,
    })),
    podLabels: { ...database.podLabels, ...cloud.podLabels },
    bootstrap: bootstrap(settings),
    publishers: publishersOf(database),
    archive: database.backup
      ? { objectStore: objectStoreOf(identity.name, database), serverName: generation.archive }
      : undefined,
    snapshotClass: snapshotClassOf(environment, database),
    restoreId: generation.recovery?.id,
  });

  addSchedules(cluster, settings);
  addLogicalDatabases(cluster, settings, extension);
  addLogicalReplication(cluster, database, identity.database);
  for (const [name, pooler] of Object.entries(database.poolers)) {
    const existing = named(existingNames(settings)?.poolers, name);
    const chosen = pooler.image ?? (existing ? undefined : PGBOUNCER_IMAGE);
    new Pooler(cluster, `Pooler-${name}`, {
      ...pooler,
      cluster,
      name,
      existing,
      image: chosen && replaceImage(environment, chosen),
      imagePull: imagePull(environment),
    });
  }
}
