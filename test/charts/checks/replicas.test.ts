import {
  APP,
  environment,
  expectPair,
  pair,
  problemsOf,
  STORE,
  warningsOf,
} from '../../support/refusals';

const COPY = { namespace: 'analytics', intent: 'analytics-dev', source: { database: 'orders' } };
const CRON = { sync: { schedule: '@hourly' }, commandImage: 'example.org/keelson:1' };
const STATIC = {
  staticVolumes: {
    disks: {
      volumes: { one: { node: 'a', size: '50Gi', source: { kind: 'local', path: '/mnt/one' } } },
    },
  },
};

const copy = (settings: object, more: object = {}, orders: object = {}) =>
  environment({ replicas: { copy: { ...COPY, ...settings } }, ...more }, orders);
const archive = (settings: object, facts: object = {}) => ({
  source: { archive: { store: 'main', serverName: 'pg', ...settings }, postgres: 17, ...facts },
});
const template = (spec: object) => copy({ overrides: { Cluster: { spec } } });
const host = (name: string) => ({ serviceAnnotations: { 'tailscale.com/hostname': name } });

test.each([
  pair(
    'replicas.copy.intent: "dr" is not an intent; use one of "verify", "analytics", "analytics-dev", "analytics-dbt", "own"',
    (intent) => copy({ intent }, { intents: { own: {} } }),
    'dr',
    'own',
  ),
  pair(
    'intents.own.extends: "verfy" is not a built-in intent',
    (base) => copy({}, { intents: { own: { extends: base } } }),
    'verfy',
    'verify',
  ),
  pair(
    'intents.own.grace:',
    (grace) => copy({ intent: 'own' }, { intents: { own: { grace } } }),
    'soon',
    '5m',
  ),
  pair(
    'replicas.copy.source.database: "order" is not one of the databases',
    (database) => copy({ source: { database } }),
    'order',
    'orders',
  ),
  pair(
    'replicas.copy.source.archive.store: "mian" is not one of the stores',
    (store) => copy(archive({ store })),
    'mian',
    'main',
  ),
  pair(
    'replicas.copy.source.database: has no backups',
    (backup) => copy({}, {}, { backup }),
    false,
    { store: 'main' },
  ),
  pair('postgres:', (postgres) => copy({}, {}, { postgres }), 17.6, '17.6'),
  pair(
    'replicas.copy.source: PostgreSQL 13 has no role that only reads',
    (postgres) => copy(archive({}, { postgres })),
    13,
    14,
  ),
  pair(
    'stores.old: has no credentials',
    (credentialsSecret) =>
      copy(archive({ store: 'old', credentialsSecret }), {
        stores: { main: STORE, old: { kind: 's3', bucket: 'old-backups' } },
      }),
    undefined,
    'keys',
  ),
  pair(
    'replicas.copy.persistentSchemas: "dbt" cannot outlive a copy',
    (ephemeral) => copy({ intent: 'analytics-dbt', ephemeral }),
    true,
    false,
  ),
  pair(
    'replicas.copy.persistentSchemas: only "dbt" would outlive a refresh',
    (intent) => copy({ intent, readOnly: false }),
    'analytics-dbt',
    'analytics-dev',
  ),
  ...['public', 'pg_catalog', 'information_schema'].map((schema) =>
    pair(
      `replicas.copy.persistentSchemas: "${schema}" comes with every backup`,
      (name) => copy({ persistentSchemas: [name] }),
      schema,
      `my_${schema}`,
    ),
  ),
  pair(
    'replicas.copy.discardSchemas: "dbt" is still persistent',
    (intent) => copy({ intent, discardSchemas: ['dbt'] }),
    'analytics-dbt',
    'analytics-dev',
  ),
  pair(
    'replicas.copy.storage: "50Gi" is above the storageMaximum of 49Gi',
    (storageMaximum) => copy({ storageMaximum }),
    '49Gi',
    '50Gi',
  ),
  pair(
    'replicas.orders: needs ServiceAccount shop/orders and so does databases.orders',
    (namespace) => environment({ replicas: { orders: { ...COPY, namespace } } }),
    'shop',
    'analytics',
  ),
  pair(
    'replicas.copy: needs Service',
    (namespace) => copy({ namespace }, { apps: { copy: APP } }),
    'shop',
    'analytics',
  ),
  pair(
    'replicas.copy.serviceAnnotations: "my copy" is not a host name',
    (name) => copy(host(name)),
    'my {name}',
    'my-{name}',
  ),
  pair(
    'replicas.copy.serviceAnnotations: "aaa',
    (length) => copy(host(`${'a'.repeat(length)}{name}`)),
    60,
    59,
  ),
  pair(
    'replicas.two.serviceAnnotations: "dbt" is also the host name of one',
    (name) =>
      environment({
        replicas: { one: { ...COPY, ...host(name) }, two: { ...COPY, ...host(name) } },
      }),
    'dbt',
    'dbt-{name}',
  ),
  pair(
    "sync.schedule: needs Keelson's own image",
    (commandImage) => copy({}, { ...CRON, commandImage }),
    undefined,
    CRON.commandImage,
  ),
  pair(
    'replicas.copy.parameters.shared_buffers: "4GB" is more than the memory of 2Gi',
    (size) => copy({ parameters: { shared_buffers: size } }),
    '4GB',
    '1GB',
  ),
  ...['max_logical_replication_workers', 'Max_Logical_Replication_Workers'].map((name) =>
    pair(
      `replicas.copy.parameters.${name}: lets a restored subscription take`,
      (workers) => copy({ parameters: { [name]: workers } }),
      4,
      0,
    ),
  ),
  ...[
    ['pg_cron', 'cron.launch_active_jobs', 'on', 'off'],
    ['pg_cron', 'Cron.Launch_Active_Jobs', 'on', 'off'],
    ['timescaledb', 'timescaledb.max_background_workers', '8', '0'],
  ].map(([library, name, running, quiet]) =>
    pair(
      `replicas.copy.parameters["${name}"]: lets each copy run the source's jobs; leave it at ${quiet}`,
      (value) =>
        copy(
          { parameters: { [name!]: value } },
          {},
          { preloadLibraries: [library], parameters: { [name!.toLowerCase()]: running } },
        ),
      running,
      quiet,
    ),
  ),
  pair(
    'replicas.copy.namespace: "shop" also holds "orders"',
    (namespace) => copy({ namespace }, CRON),
    'shop',
    'analytics',
  ),
  pair(
    'replicas.copy.namespace: "shop" also holds "orders", whose keys and data the CronJob in "jobs"',
    (namespace) => copy({ namespace: 'shop' }, { ...CRON, sync: { ...CRON.sync, namespace } }),
    'jobs',
    'shop',
  ),
  pair(
    'replicas.copy.storageClass: each copy and each dump of the persistent schemas would use up',
    (storageClass) => copy({ storageClass, intent: 'analytics-dbt' }, STATIC),
    'disks',
    'standard',
  ),
  pair(
    'replicas.copy.overrides.Cluster.spec.plugins: would have each copy write',
    (name) => template({ plugins: [{ name }] }),
    'barman-cloud.cloudnative-pg.io',
    'other.example.org',
  ),
  pair(
    'replicas.copy.source: reads "s3://backups/prod/shop/orders/", but orders writes',
    (selector) =>
      copy(
        {},
        { overrides: { [selector]: { spec: { configuration: { destinationPath: 's3://b/c' } } } } },
      ),
    'ObjectStore/orders',
    'ObjectStore',
  ),
])('%s', (...row) => expectPair(row));

test.each([
  pair(
    'replicas.copy.storageClass: each copy would use up one of the static volumes',
    (storageClass) => copy({ storageClass }, STATIC),
    'disks',
    'standard',
  ),
  pair(
    'sync.schedule: has nothing to refresh',
    (replicas) => environment({ ...CRON, replicas }),
    {},
    { copy: COPY },
  ),
  pair(
    "replicas.copy.overrides.Cluster.spec.postgresql.pg_hba: lets production's passwords",
    (last) => template({ postgresql: { pg_hba: ['hostssl all analytics all cert', ...last] } }),
    [],
    ['host all all all reject'],
  ),
  pair(
    'replicas.copy.source: orders runs "example.org/musl:17.10", and its copies would not',
    (selector) =>
      copy({}, { overrides: { [selector]: { spec: { imageName: 'example.org/musl:17.10' } } } }),
    'Cluster/orders',
    'Cluster',
  ),
  pair(
    'replicas.copy.source: needs the ImageCatalog ours in analytics too',
    (kind) => copy({}, {}, { image: { catalog: 'ours', kind } }),
    'ImageCatalog',
    'ClusterImageCatalog',
  ),
])('warns: %s', (...row) => expectPair(row, warningsOf));

test("a replica that cannot be read hides no other's fault", () => {
  const replicas = { one: { ...COPY, grace: 'soon' }, two: { ...COPY, storage: '3Ti' } };
  expect(problemsOf(environment({ replicas })).map((line) => line.split(':')[0])).toEqual([
    'replicas.one.grace',
    'replicas.two.storage',
  ]);
});
