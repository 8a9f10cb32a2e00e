// A rule reports a field of a rendered object. This finds the setting that the field came from.
import { isSnapshotSchedule } from '../../constructs/postgres/volume-snapshots';
import { describeObject, isKind, KINDS, type Labels, type Manifest } from '../../core/manifest';
import { isFields } from '../../core/merge';
import { ANNOTATIONS, generationNames } from '../../core/names';
import { fieldsAt, formatPath, type Path, valueAt } from '../../core/path';
import type { Problem } from '../../core/problem';
import { currentEntry } from '../plans/history';
import type { DatabasePlan, Rendering, Unit } from '../plans/rendering';
import { selectors } from '../units/overrides';

/** `at` is a field of the object. An item of a list goes by its name, where it has one. */
export interface Fault {
  readonly at: Path;
  readonly message: string;
  readonly warning?: boolean;
}

/** A rendered object, and where it came from. */
export interface Subject {
  readonly rendering: Rendering;
  readonly unit: Unit;
  readonly object: Manifest;
  /** Set for the objects that Keelson made for a database. */
  readonly plan?: DatabasePlan;
}

/** Whether it is a Cluster that existed before Keelson managed it. */
export function isAdopted({ object }: Subject): boolean {
  return object.metadata.annotations?.[ANNOTATIONS.adopted] !== undefined;
}

/** A field of a Cluster, then the setting that fills it. The rest of the path carries over. */
const CLUSTER_SETTINGS = Object.entries({
  'spec.postgresql.parameters': 'parameters',
  'spec.postgresql.synchronous': 'synchronous',
  'spec.postgresql.pg_hba': 'pgHba',
  'spec.postgresql.pg_ident': 'pgIdent',
  'spec.postgresql.ldap': 'ldap',
  'spec.postgresql.shared_preload_libraries': 'preloadLibraries',
  'spec.bootstrap.initdb.import.postImportApplicationSQL': 'load.sql',
  'spec.bootstrap.initdb.import': 'load',
  'spec.bootstrap.initdb': 'initdb',
  'spec.managed.roles': 'roles',
  'spec.primaryUpdateStrategy': 'update.strategy',
  'spec.imageName': 'image',
  'spec.resources': 'resources',
  'spec.walStorage': 'walStorage',
  'spec.env': 'env',
});

function typedSetting({ rendering, unit, object, plan }: Subject, at: Path): Path | undefined {
  if (unit.role === 'etcd' && isKind(object, KINDS.etcdCluster) && at[0] === 'spec') {
    return at[1] === 'replicas' ? ['members'] : at.slice(1);
  }
  if (unit.role === 'replica' && isKind(object, KINDS.cluster)) {
    const setting = at.slice(at[1] === 'postgresql' ? 2 : 1);
    const given = valueAt(rendering.environment, [...unit.path.split('.'), ...setting]);
    return given === undefined ? undefined : setting;
  }
  const database = plan && rendering.environment.databases[plan.name];
  if (!plan || !database) return undefined;
  const { cluster } = currentEntry(plan.history).generation;
  const { adopted } = database;
  const named = (
    name: (cluster: string, key: string) => string,
    keys: object,
    takenOver: Labels = {},
  ): string =>
    Object.keys(keys).find((key) =>
      [name(cluster, key), takenOver[key]].includes(object.metadata.name),
    ) ?? '';
  switch (object.kind) {
    case 'Cluster': {
      const [field, setting] =
        CLUSTER_SETTINGS.find(([from]) => `${at.join('.')}.`.startsWith(`${from}.`)) ?? [];
      return field && setting
        ? [...setting.split('.'), ...at.slice(field.split('.').length)]
        : undefined;
    }
    case 'Pooler':
      return [
        'poolers',
        named(generationNames.pooler, database.poolers, adopted?.poolers),
        ...(at.at(-1) === 'image' ? ['image'] : at.slice(at[1] === 'type' ? 1 : 2)),
      ];
    case 'Database': {
      const key = named(generationNames.database, database.databases, adopted?.databases);
      if (at[1] === 'extensions' && !database.databases[key]?.extensions) return ['extensions'];
      return key ? ['databases', key, ...at.slice(1).filter((part) => part !== 'name')] : undefined;
    }
    case 'ScheduledBackup': {
      if (isSnapshotSchedule(object)) return ['backup', 'snapshots', ...at.slice(1)];
      const further = database.backup ? database.backup.schedules : {};
      const key = named(
        (name, key) => generationNames.schedule(name, `backup-${key}`),
        further,
        adopted?.schedules,
      );
      return ['backup', ...(key ? ['schedules', key] : []), ...at.slice(1)];
    }
    case 'ObjectStore':
      if (at[2] === 'resources') return ['backup', 'sidecarResources', ...at.slice(3)];
      return at[2] === 'wal' || at[2] === 'data' ? ['backup', ...at.slice(2)] : undefined;
    default:
      return undefined;
  }
}

/** As much of `at` as the override spells out, if it sets or removes that field. */
function pathWithin(fields: unknown, at: Path): Path | undefined {
  const [key, ...rest] = at;
  if (key === undefined || typeof fields !== 'object' || fields === null) return [];
  const named = Array.isArray(fields) && typeof key === 'string';
  const step = named ? fields.findIndex((item) => isFields(item) && item.name === key) : key;
  const below = Object.hasOwn(fields, step) && pathWithin(valueAt(fields, [step]), rest);
  return below ? [step, ...below] : undefined;
}

export function overridePath({ rendering, unit, object }: Subject, at: Path): Path | undefined {
  // The environment's overrides are applied last, and of two in one map the later wins.
  for (const parent of [['overrides'], [...unit.path.split('.'), 'overrides']]) {
    const overrides = fieldsAt(rendering.environment, parent);
    for (const [selector, fields] of Object.entries(overrides).reverse()) {
      const within = selectors(object).includes(selector) && pathWithin(fields, at);
      if (within) return [...parent, selector, ...within];
    }
  }
  return undefined;
}

/** For an object that the file gives in full, under `objects` or `before`. */
function givenPath({ rendering, unit, object }: Subject, at: Path): Path | undefined {
  const parent = unit.path.split('.');
  const given = valueAt(rendering.environment, parent);
  if (!Array.isArray(given)) return undefined;
  const index = (given as Manifest[]).findIndex(
    ({ kind, metadata: { name, namespace = object.metadata.namespace } }) =>
      describeObject({ ...object, kind, metadata: { name, namespace } }) === describeObject(object),
  );
  return [...parent, index, ...(pathWithin(given[index], at) ?? at)];
}

function adoptedPath(subject: Subject, at: Path): Path | undefined {
  const parent = [...subject.unit.path.split('.'), 'adopted'];
  const within =
    isAdopted(subject) && pathWithin(valueAt(subject.rendering.environment, parent), at);
  return within && at.length > 1 ? [...parent, ...within] : undefined;
}

export function locate(subject: Subject, { at, ...fault }: Fault): Problem {
  const { unit, object } = subject;
  const setting = typedSetting(subject, at);
  const keys =
    overridePath(subject, at) ??
    givenPath(subject, at) ??
    adoptedPath(subject, at) ??
    (setting && [...unit.path.split('.'), ...setting]);
  if (keys) return { ...fault, path: formatPath(keys) };
  const message = `${formatPath(at)} of ${describeObject(object)}: ${fault.message}`;
  return { ...fault, path: unit.path, message };
}

/** Lists of named items merge by name, so an index in the result is not the override's. */
export function byName(root: unknown, keys: Path): Path {
  return keys.map((key, depth) => {
    const name = typeof key === 'number' && valueAt(root, [...keys.slice(0, depth + 1), 'name']);
    return typeof name === 'string' ? name : key;
  });
}
