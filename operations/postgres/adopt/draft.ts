// One Cluster and the objects that name it, as settings.
import {
  describeObject,
  type Fields,
  isKind,
  KINDS,
  type Manifest,
  type ObjectType,
} from '../../../core/manifest';
import { takesSnapshots } from '../../../constructs/postgres/volume-snapshots';
import { unlessEmpty } from '../../../core/merge';
import { ANNOTATIONS, BARMAN_PLUGIN, fitName, slug, stableNames } from '../../../core/names';
import { fieldsAt, valueAt } from '../../../core/path';
import { show, UserError } from '../../../core/problem';
import { withoutDefaults } from '../../../upstream/cnpg/defaults';
import {
  archiveOf,
  backupSettings,
  earlierArchives,
  type FoundArchive,
  isBarman,
  locate,
  otherArchiver,
} from './archive';
import { itemsAt, nameAt } from './fields';
import { dependsOn } from './referenced-objects';
import { timingOf } from './schedules';
import { byKey, clusterSettings, logicalDatabaseSettings, poolerSettings } from './settings';

export interface Draft {
  readonly cluster: Manifest;
  readonly archive?: FoundArchive;
  /** It goes on using its ObjectStore, which no other Cluster does. */
  readonly keepsStore: boolean;
  readonly dependents: readonly Manifest[];
  readonly settings: Fields;
}

interface Surroundings {
  readonly objects: readonly Manifest[];
  /** The name under `stores` of these settings. */
  nameStore(store: Fields): string;
  warn(message: string): void;
}

export const specOf = ({ kind, spec }: Manifest): Fields => withoutDefaults(kind, spec);

export function freeKey(
  wanted: string,
  limit: number,
  taken: { has(key: string): boolean },
): string {
  const base = slug(wanted).replace(/^(?=\d)/, 'n');
  for (let count = 1; ; count++) {
    const key = fitName(count === 1 ? base : `${base}-${count}`, limit);
    if (!taken.has(key)) return key;
  }
}

function keyed(cluster: Manifest, objects: readonly Manifest[]): [string, Manifest][] {
  const keys = new Map<string, Manifest>();
  const prefix = new RegExp(`^(${cluster.metadata.name}-)?((pooler|backup)-)?`);
  for (const object of objects) {
    const key = object.metadata.name.replace(prefix, '');
    // A Pooler has a Service of its own name, which the stable one must not take.
    const service = stableNames.poolerService(cluster.metadata.name, key);
    const clashes = objects.some(({ metadata }) => metadata.name === service);
    keys.set(freeKey(clashes ? `stable-${key}` : key, 30, keys), object);
  }
  return [...keys];
}

const namesOf = (entries: readonly (readonly [unknown, Manifest])[]): Fields | undefined =>
  byKey(entries.map(([key, object]) => [key, object.metadata.name]));

function cautions(cluster: Manifest, archive?: FoundArchive): string[] {
  const has = (path: string): boolean => Boolean(valueAt(cluster, `spec.${path}`));
  const archiver = otherArchiver(cluster);
  const plugin = itemsAt(cluster, 'spec.plugins').find(isBarman);
  return [
    archiver &&
      `archives with the plugin ${show(archiver)}, which it keeps, but Keelson cannot restore from that archive, so it gets "backup: false"; go on restoring with that plugin`,
    !archive &&
      !archiver &&
      'has no archive, so it gets "backup: false" and cannot be restored; give it a store',
    Number(valueAt(cluster, 'spec.instances')) > 1 &&
      !['postgresql.synchronous', 'maxSyncReplicas', 'replica.enabled'].some(has) &&
      'gets "synchronous: false", as it has now, so a failover can lose commits; set "synchronous: true" to prevent that',
    has('backup.volumeSnapshot') && 'keeps its volume snapshot settings, but no restore uses them',
    has('replica') && 'is part of a replica topology, which a restored Cluster would leave',
    has('serviceAccountName') && 'names its own account, which a restored Cluster does not use',
    archive?.objectStore &&
      has('backup.barmanObjectStore') &&
      "has an in-tree backup beside the plugin's; only the plugin's is carried over",
    archive?.objectStore &&
      !plugin?.isWALArchiver &&
      'does not name the Barman Cloud plugin as its WAL archiver; it gets isWALArchiver, which restores need',
    has('backup.retentionPolicy') &&
      (!archive || archive.objectStore) &&
      'has a spec.backup.retentionPolicy, which is left out, since only in-tree backups follow it',
    cluster.metadata.annotations?.[ANNOTATIONS.fenced] &&
      'is fenced; remove the fence before you apply',
  ].filter((caution) => typeof caution === 'string');
}

/** Why Keelson cannot take a schedule over, if so. */
function foreignBackups(schedule: Manifest, archive?: FoundArchive): string | undefined {
  const keep = 'and is not imported; keep its manifest elsewhere, or those backups stop';
  if (takesSnapshots(schedule)) return `takes volume snapshots, ${keep}`;
  const plugin = nameAt(schedule, 'spec.pluginConfiguration.name') ?? BARMAN_PLUGIN;
  if (valueAt(schedule, 'spec.method') === 'plugin' && plugin !== BARMAN_PLUGIN)
    return `backs up with the plugin ${show(plugin)}, ${keep}`;
  return archive ? undefined : `writes to no store that Keelson takes over, ${keep}`;
}

function databasesAmong(objects: readonly Manifest[]): [string, Manifest][] {
  const named = new Map<string, Manifest>();
  for (const object of objects) {
    const name = nameAt(object, 'spec.name') ?? '';
    const other = named.get(name);
    if (!name || other) {
      const fault = other
        ? `is also that of ${describeObject(other)}; leave one out`
        : 'is missing; give it';
      throw new UserError(`${describeObject(object)}, spec.name: ${fault}`);
    }
    named.set(name, object);
  }
  return [...named];
}

export function draftOf(cluster: Manifest, { objects, nameStore, warn }: Surroundings): Draft {
  const say = (message: string): void => warn(`${describeObject(cluster)} ${message}`);
  const following = (type: ObjectType): Manifest[] =>
    objects.filter((object) => isKind(object, type) && dependsOn(object, cluster));
  const archive = archiveOf(cluster, objects);
  cautions(cluster, archive).forEach(say);

  const schedules = following(KINDS.scheduledBackup)
    .filter((schedule) => {
      const reason = foreignBackups(schedule, archive);
      if (reason) warn(`${describeObject(schedule)} ${reason}`);
      return !reason;
    })
    .sort((one, other) => Number(!specOf(other).suspend) - Number(!specOf(one).suspend));
  const main = schedules[0] && !specOf(schedules[0]).suspend ? schedules[0] : undefined;
  if (archive && !main) say('has no schedule that runs, and gets a daily one');
  const further = keyed(cluster, schedules.slice(main ? 1 : 0));
  const timing = (schedule: Manifest): Fields => {
    const { target = valueAt(cluster, 'spec.backup.target') ?? 'prefer-standby', ...spec } =
      specOf(schedule);
    const { schedule: setting, caution } = timingOf(spec.schedule);
    if (caution) warn(`${describeObject(schedule)}: ${caution}`);
    if (archive?.objectStore && spec.method !== 'plugin')
      warn(
        `${describeObject(schedule)} gets method "plugin", since that is how its Cluster archives`,
      );
    return {
      schedule: setting ?? '',
      target: target === 'primary' ? undefined : target,
      suspend: spec.suspend,
    };
  };

  const poolers = keyed(cluster, following(KINDS.pooler));
  const databases = databasesAmong(following(KINDS.database));
  const namesItsStore = (plugin: unknown): boolean =>
    valueAt(plugin, 'parameters.barmanObjectName') === archive?.objectStore?.metadata.name;
  const users = objects.filter(
    (object) =>
      isKind(object, KINDS.cluster) &&
      object.metadata.namespace === cluster.metadata.namespace &&
      [valueAt(object, 'spec.plugins')].flat().some(namesItsStore),
  );
  const keepsStore = archive?.objectStore !== undefined && users.length === 1;
  const place = archive && locate(cluster, archive);
  const certificates = fieldsAt(cluster, 'spec.certificates');
  const settings = {
    ...clusterSettings(cluster, specOf(cluster)),
    databases: byKey(databases.map(([key, item]) => [key, logicalDatabaseSettings(specOf(item))])),
    poolers: byKey(poolers.map(([key, item]) => [key, poolerSettings(specOf(item))])),
    backup: place
      ? {
          store: nameStore(place.store),
          ...(main && timing(main)),
          schedules: byKey(further.map(([key, item]) => [key, timing(item)])),
          ...backupSettings(archive),
        }
      : false,
    adopted: {
      cluster: cluster.metadata.name,
      archive: place && {
        path: place.path,
        serverName: archive.serverName,
        earlier: unlessEmpty(earlierArchives(cluster, archive, objects)),
        objectStore: keepsStore ? archive.objectStore?.metadata.name : undefined,
      },
      serverCaSecret: certificates.serverTLSSecret ? undefined : certificates.serverCASecret,
      clientCaSecret: certificates.clientCASecret,
      schedule: main?.metadata.name,
      schedules: namesOf(further),
      poolers: namesOf(poolers),
      databases: namesOf(databases),
    },
  };
  const dependents = [...schedules, ...[...poolers, ...databases].map(([, object]) => object)];
  return { cluster, archive, keepsStore, dependents, settings };
}
