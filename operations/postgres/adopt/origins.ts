// A check names a setting of the drafted file. This finds the source's field that it came from.
import { byName } from '../../../charts/checks/locate';
import { withoutRepeats } from '../../../charts/checks/problems';
import { SCHEDULE_FORMS } from '../../../core/cron';
import { describeObject, type Fields, type Manifest } from '../../../core/manifest';
import { formatPath, parsePath, type Path, valueAt } from '../../../core/path';
import { EnvironmentError, type Problem, UserError } from '../../../core/problem';
import { configurationIn } from './archive';
import type { Draft } from './draft';
import { ownerOf } from './settings';

/** A setting, then the field that fills it. The rest of a path carries over, unless `!` ends it. */
type Table = Readonly<Record<string, string>>;

const CLUSTER: Table = {
  namespace: 'metadata.namespace',
  postgres: 'spec.imageName!',
  image: 'spec.imageName!',
  instances: 'spec.instances',
  storage: 'spec.storage',
  walStorage: 'spec.walStorage',
  resources: 'spec.resources',
  placement: 'spec.affinity',
  parameters: 'spec.postgresql.parameters',
  preloadLibraries: 'spec.postgresql.shared_preload_libraries',
  pgHba: 'spec.postgresql.pg_hba',
  pgIdent: 'spec.postgresql.pg_ident',
  ldap: 'spec.postgresql.ldap',
  synchronous: 'spec.postgresql.synchronous',
  'update.strategy': 'spec.primaryUpdateStrategy',
  'update.method': 'spec.primaryUpdateMethod',
  env: 'spec.env',
  podLabels: 'spec.inheritedMetadata.labels',
  podAnnotations: 'spec.inheritedMetadata.annotations',
  logLevel: 'spec.logLevel',
  queryConfigMaps: 'spec.monitoring.customQueriesConfigMap',
  tls: 'spec.certificates!',
  superuser: 'spec.superuserSecret!',
  roles: 'spec.managed.roles',
  initdb: 'spec.bootstrap.initdb',
  load: 'spec.bootstrap.initdb.import',
  'adopted.cluster': 'metadata.name',
  'adopted.spec': 'spec',
  'adopted.serverCaSecret': 'spec.certificates.serverCASecret',
  'adopted.clientCaSecret': 'spec.certificates.clientCASecret',
  'adopted.archive.earlier': 'spec.externalClusters!',
  'overrides.ServiceAccount': 'spec.serviceAccountTemplate',
};

const POOLER: Table = {
  parameters: 'spec.pgbouncer.parameters',
  poolMode: 'spec.pgbouncer.poolMode',
  ...Object.fromEntries(['image', 'resources', 'placement'].map((key) => [key, 'spec.template!'])),
};

/** Below the store's configuration. */
const STORE: Table = {
  bucket: 'destinationPath',
  container: 'destinationPath',
  account: 'destinationPath',
  endpoint: 'endpointURL',
  endpointCA: 'endpointCA!',
};

const FLAGS: Table = {
  name: '--name',
  'target.context': '--context',
  target: '--target',
  operator: 'the installed operator',
};

interface Origin {
  readonly object: Manifest;
  readonly at: Path;
}

function lookUp(table: Table, keys: Path): Path | undefined {
  const found = Object.entries(table).find(([setting]) =>
    setting.split('.').every((key, depth) => key === keys[depth]),
  );
  if (!found) return undefined;
  const [setting, field] = found;
  const rest = field.endsWith('!') ? [] : keys.slice(setting.split('.').length);
  return [...field.replace('!', '').split('.'), ...rest];
}

function inStore({ cluster, archive }: Draft, at: Path): Origin {
  const { object, at: parent } = configurationIn(cluster, archive?.objectStore);
  return { object, at: [...parent, ...at] };
}

function inOverride(draft: Draft, selector: string, at: Path): Origin | undefined {
  const [kind, name] = selector.split('/');
  if (kind === 'Cluster') return { object: draft.cluster, at };
  if (kind === 'ObjectStore') {
    if (draft.archive?.objectStore) return { object: draft.archive.objectStore, at };
    if (at[1] === 'configuration') return inStore(draft, at.slice(2));
    return { object: draft.cluster, at: ['spec', 'backup', ...at.slice(1)] };
  }
  const object = dependent(draft, kind, name);
  return object && { object, at };
}

function dependent({ dependents }: Draft, kind?: string, name?: unknown): Manifest | undefined {
  const alike = dependents.filter((object) => object.kind === kind);
  return alike.find(({ metadata }) => metadata.name === name) ?? alike[0];
}

function inDatabase(draft: Draft, keys: Path): Origin | undefined {
  const [section, key = '', ...rest] = keys;
  const own = (kind: string, adopted: Path, at: Path): Origin | undefined => {
    const object = dependent(draft, kind, valueAt(draft.settings, ['adopted', ...adopted]));
    return object && { object, at };
  };
  const { cluster } = draft;
  const bootstrap = `spec.bootstrap.${ownerOf(cluster.spec).method}`;
  const logins = {
    database: `${bootstrap}.database`,
    owner: `${bootstrap}.owner`,
    ownerPassword: `${bootstrap}.secret!`,
  };
  const at = lookUp({ ...CLUSTER, ...logins }, keys);
  if (at) return { object: cluster, at };
  if (section === 'overrides') return inOverride(draft, String(key), rest);
  if (section === 'poolers')
    return own('Pooler', [section, key], lookUp(POOLER, rest) ?? ['spec', ...rest]);
  if (section === 'databases') return own('Database', [section, key], ['spec', ...rest]);
  if (section === 'backup' && key === 'schedules')
    return own('ScheduledBackup', keys.slice(1, 3), ['spec', ...rest.slice(1)]);
  if (section === 'backup' && (key === 'schedule' || key === 'target'))
    return own('ScheduledBackup', ['schedule'], ['spec', key]);
  if (section === 'backup') return inStore(draft, keys.slice(1));
  if (section !== 'adopted') return undefined;
  if (rest[0] === 'serverName' && draft.archive?.objectStore)
    return { object: cluster, at: ['spec', 'plugins'] };
  if (key === 'archive') return inStore(draft, rest[0] === 'path' ? ['destinationPath'] : rest);
  const kind = { poolers: 'Pooler', databases: 'Database' }[String(key)] ?? 'ScheduledBackup';
  return own(kind, keys.slice(1), ['metadata', 'name']);
}

/** Advice that is right for a file, and would mislead in a manifest. */
const REWORDED: readonly (readonly [string | RegExp, string])[] = [
  [SCHEDULE_FORMS, 'use six cron fields with seconds first, such as "0 0 3 * * *"'],
  ['change the store instead', 'correct its credentials'],
  [
    /(?<=^has no credentials; ).*"gke".*/,
    'for Workload Identity, add --target gke, and name the Google service account in the serviceAccountTemplate of the Cluster',
  ],
  [/(?<=^has no credentials; )give "credentialsSecret".*/, 'name the Secret that holds them'],
  [/(?<=^would lock out the owner.*; )remove it/, 'give the role login: true and ensure: present'],
];

/** Advice names Keelson's settings in quotes, after the fault. */
function inSourceTerms(message: string): string {
  return message.replace(/;.*/s, (advice) =>
    advice.replace(/(?<!did you mean )(?:the setting )?"(\w+)"/g, (whole, word: string) =>
      Object.hasOwn(CLUSTER, word) && !/^(postgres|superuser|namespace)$/.test(word)
        ? String(CLUSTER[word]).replace('!', '')
        : whole,
    ),
  );
}

/** The same problem, at an object and a field of the source, or else at a flag. */
export function atOrigin(
  { path, message }: Problem,
  environment: Fields,
  drafts: ReadonlyMap<string, Draft>,
): Problem {
  // An override may list only some items, so its indexes are not the source's.
  const given = parsePath(path) as Path;
  const keys = given[2] === 'overrides' ? byName(environment, given) : given;
  const [section, name, ...rest] = keys;
  const draft = [...drafts].find(
    ([key, { cluster, settings }]) =>
      name ===
      {
        databases: key,
        stores: valueAt(settings, 'backup.store'),
        namespaces: cluster.metadata.namespace,
      }[String(section)],
  )?.[1];
  if (!draft || name === undefined) {
    const flag = Object.entries(FLAGS).find(([setting]) => `${path}.`.startsWith(`${setting}.`));
    return { path: flag?.[1] ?? 'the source', message };
  }
  const origin =
    section === 'stores'
      ? inStore(draft, lookUp(STORE, rest) ?? [])
      : inDatabase(draft, section === 'namespaces' ? ['namespace'] : rest);
  const { object, at } = origin ?? { object: draft.cluster, at: [] };
  const advice = REWORDED.reduce((text, [from, to]) => text.replace(from, to), message);
  return {
    path: [describeObject(object), formatPath(at)].filter(Boolean).join(', '),
    message: object === draft.cluster ? inSourceTerms(advice) : advice,
  };
}

/** For what the checks refuse in a file that the user will never see. */
export function refusal(
  problems: readonly Problem[],
  environment: Fields,
  drafts: ReadonlyMap<string, Draft>,
  ...otherSteps: string[]
): UserError {
  const located = problems.map((problem) => atOrigin(problem, environment, drafts));
  const { message } = new EnvironmentError(withoutRepeats(located), 'the source');
  const step =
    'Change that in the source, or in a copy of its manifests that you pass with --from, and import again.';
  return new UserError([`nothing was written, since ${message}`, step, ...otherSteps].join('\n'));
}
