import { render } from 'keelson';
import { isProtected } from '../../../charts/units/protection';
import { all, environmentWith, names, one, renderWith, secret, unit } from './support';

const FROM_ORDERS = { namespace: 'analytics', source: { database: 'orders' } };
const ARCHIVE = { archive: { store: 'main', path: 'old', serverName: 'pg' }, postgres: '16.14' };

function withReplica(settings: object = {}, orders: object = {}, more: object = {}) {
  const replicas = { copy: { ...FROM_ORDERS, intent: 'analytics-dev', ...settings } };
  const rendering = renderWith(orders, { ...more, replicas });
  const plan = rendering.sync.replicas[0]!;
  const [store, template]: any[] = [...plan.objects];
  return { rendering, plan, store, template, spec: template.spec };
}

describe('intents', () => {
  const small = { requests: { cpu: '250m', memory: '512Mi' }, limits: { cpu: '2', memory: '2Gi' } };
  const large = { requests: { cpu: '500m', memory: '2Gi' }, limits: { cpu: '4', memory: '8Gi' } };

  test.each([
    ['verify', small, '20Gi', 0, 300, [], true],
    ['analytics-dev', large, '50Gi', 0, 300, [], false],
    ['analytics-dbt', large, '50Gi', 7200, 120, ['dbt'], false],
  ])('%s', (intent, resources, storage, minimumLifetime, grace, persistentSchemas, ephemeral) => {
    const { plan, spec, rendering } = withReplica({ intent });
    expect(plan).toMatchObject({ storage, minimumLifetime, grace, persistentSchemas, ephemeral });
    expect(plan).toMatchObject({ readOnly: true, storageMaximum: '2Ti' });
    expect(spec.resources).toEqual(resources);
    expect(names(all(rendering, 'Service')).includes('copy')).toBe(!ephemeral);
  });

  test('only dbt is exposed, under its name', () => {
    const annotations = (intent: string) =>
      one(withReplica({ intent }).rendering, 'Service', 'copy').metadata.annotations;
    expect(annotations('analytics-dbt')).toEqual({
      'tailscale.com/expose': 'true',
      'tailscale.com/hostname': 'infra-replica-copy',
    });
    expect(annotations('analytics-dev')).toBeUndefined();
  });

  test("a replica's own settings win over its intent's, and those over the extended one's", () => {
    const intents = { weekly: { extends: 'analytics-dbt', grace: '1h', storage: '80Gi' } };
    const { plan } = withReplica({ intent: 'weekly', storage: '90Gi' }, {}, { intents });
    expect(plan).toMatchObject({ storage: '90Gi', grace: 3600, persistentSchemas: ['dbt'] });
  });
});

test('no copy is rendered, and nothing of a replica passes for part of a database', () => {
  const { rendering, template } = withReplica();
  const { objects, role, dependsOn } = unit(rendering, 'replica-copy')!;
  expect(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort()).toEqual([
    'ObjectStore/copy-source',
    'Role/copy-replica-archive',
    'RoleBinding/copy-replica-archive',
    'Service/copy',
    'ServiceAccount/copy',
  ]);
  for (const { metadata } of [...objects, template]) {
    expect(metadata.labels).toEqual({ 'keelson.dev/replica': 'copy' });
  }
  expect(role).toBe('replica');
  expect(dependsOn).toEqual([
    'namespaces',
    'cloudnative-pg',
    'barman-cloud',
    'admission',
    'database-orders',
  ]);
});

test("it reads its source's current archive with copied keys, and can neither write nor prune", () => {
  const { rendering, plan, store, spec } = withReplica(
    {},
    {
      database: 'shop',
      backup: { store: 'main', retention: '7d' },
      restores: [{ id: 'undo', to: 'latest' }],
    },
  );
  expect(plan).toMatchObject({
    source: { objectStore: 'copy-source', serverName: 'orders-undo' },
    writer: { cluster: 'orders-undo', namespace: 'shop' },
    database: 'shop',
    sourceSize: '20Gi',
    major: 17,
  });
  expect(store.spec.configuration.destinationPath).toBe('s3://backups/prod/shop/orders');
  expect(store.spec.retentionPolicy).toBeUndefined();
  expect(spec.plugins).toBeUndefined();
  expect(spec.externalClusters[0].plugin.parameters.serverName).toBe('orders-undo');
  expect(secret(rendering, 'copy-source-store-keys')?.recipe).toMatchObject({
    kind: 'copy',
    from: { namespace: 'shop', name: 's3-reader' },
  });
  expect(one(rendering, 'Role', 'copy-replica-archive').rules.at(-1)).toMatchObject({
    resources: ['secrets'],
    resourceNames: ['copy-source-store-keys'],
  });
});

test('without keys its account has the cloud identity, and may read no Secret at all', () => {
  const iamRole = 'arn:aws:iam::123456789012:role/backups';
  const readOnlyRole = `${iamRole}-reader`;
  const stores = { main: { kind: 's3', bucket: 'backups', iamRole, readOnlyRole } };
  const { rendering } = withReplica({}, {}, { stores });
  expect(one(rendering, 'ServiceAccount', 'copy').metadata.annotations).toEqual({
    'eks.amazonaws.com/role-arn': readOnlyRole,
  });
  const { rules } = one(rendering, 'Role', 'copy-replica-archive');
  expect(rules.flatMap((rule: any) => rule.resources)).not.toContain('secrets');
});

test('the labels that the Service selects come from the pod template, so a new pod has them', () => {
  const { rendering, spec } = withReplica();
  expect(spec.inheritedMetadata.labels).toEqual({ 'keelson.dev/replica': 'copy' });
  expect(one(rendering, 'Service', 'copy').spec.selector).toEqual({
    'keelson.dev/replica': 'copy',
    'keelson.dev/serving': 'true',
    'cnpg.io/instanceRole': 'primary',
  });
});

test('a copy is placed as told, kept from autoscalers, and makes its own volume', () => {
  const placement = { nodeSelector: { pool: 'analytics' } };
  const { rendering, spec } = withReplica({ placement, storageClass: 'fast' });
  expect(spec).toMatchObject({ instances: 1, enablePDB: false, affinity: placement });
  expect(spec.inheritedMetadata.annotations).toEqual({
    'karpenter.sh/do-not-disrupt': 'true',
    'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  });
  // A claim of ours would never bind before its pod, and Pulumi would wait for it.
  expect(all(rendering, 'PersistentVolumeClaim')).toEqual([]);
  expect(spec.storage).toEqual({ size: '50Gi', storageClass: 'fast' });
});

test("production's passwords open nothing, and the user writes only where that is asked for", () => {
  const { spec } = withReplica();
  expect(spec.postgresql.pg_hba).toEqual([
    'hostssl all analytics,keelson_carrier all scram-sha-256',
    'host all all all reject',
  ]);
  expect(spec.enableSuperuserAccess).toBe(false);
  expect(spec.managed.roles).toEqual([
    {
      name: 'analytics',
      login: true,
      connectionLimit: -1,
      ensure: 'present',
      inherit: true,
      passwordSecret: { name: 'copy-creds' },
      inRoles: ['pg_read_all_data'],
    },
  ]);
  const [writer] = withReplica({ readOnly: false }).spec.managed.roles;
  expect(writer.inRoles).toContain('pg_write_all_data');
});

test("it runs its source's image with what the data needs, and starts none of its jobs", () => {
  const orders = {
    image: 'example.org/postgresql:17.10-musl',
    preloadLibraries: ['pg_cron'],
    parameters: { max_connections: 300, shared_buffers: '8GB', 'cron.database_name': 'app' },
  };
  const { spec } = withReplica({ parameters: { work_mem: '64MB' } }, orders);
  expect(spec.imageName).toBe(orders.image);
  expect(spec.postgresql.shared_preload_libraries).toEqual(['pg_cron']);
  expect(spec.postgresql.parameters).toEqual({
    max_connections: '300',
    'cron.database_name': 'app',
    work_mem: '64MB',
    max_logical_replication_workers: '0',
    'cron.launch_active_jobs': 'off',
  });
});

test("it loads no library that would follow its source's subscriptions", () => {
  const orders = { preloadLibraries: ['pglogical', 'pg_cron', 'spock'] };
  expect(withReplica({}, orders).spec.postgresql.shared_preload_libraries).toEqual(['pg_cron']);
  const Cluster = { spec: { postgresql: { shared_preload_libraries: ['pglogical'] } } };
  expect(() => withReplica({ overrides: { Cluster } })).toThrow('remove "pglogical"');
});

test('a TimescaleDB source brings its catalog, user and library along', () => {
  const { rendering, spec } = withReplica({}, { image: { timescaledb: '2.24' } });
  expect(one(rendering, 'ImageCatalog', 'copy').metadata.namespace).toBe('analytics');
  expect(spec).toMatchObject({ imageCatalogRef: { name: 'copy' }, postgresUID: 1000 });
  expect(spec.postgresql.shared_preload_libraries).toEqual(['timescaledb']);
});

test("its own overrides and the environment's reach the plan, and the stored plan", () => {
  const { rendering, plan, spec, store } = withReplica(
    { overrides: { Cluster: { spec: { logLevel: 'debug' } } } },
    {},
    {
      monitoring: true,
      overrides: {
        'Cluster/copy': { spec: { startDelay: 7200 } },
        'ObjectStore/copy-source': { spec: { configuration: { wal: { maxParallel: 9 } } } },
      },
    },
  );
  expect(spec).toMatchObject({ logLevel: 'debug', startDelay: 7200 });
  expect(store.spec.configuration.wal.maxParallel).toBe(9);
  expect(JSON.parse(one(rendering, 'ConfigMap', 'copy-replica-plan').data['plan.json'])).toEqual(
    plan,
  );
});

test('H becomes a minute that differs by namespace, and a given minute stays', () => {
  const schedule = (settings: object) => withReplica(settings).plan.schedule;
  expect(schedule({})).toMatch(/^0 [1-5]?\d \* \* \* \*$/);
  expect(schedule({ namespace: 'other' })).not.toBe(schedule({}));
  expect(schedule({ schedule: '7 3 * * THU' })).toBe('0 7 3 * * thu');
});

test.each([
  [{ intent: 'analytics-dbt' }, ['analytics', 'copy']],
  [{ protect: true }, ['analytics', 'copy']],
  [{ intent: 'analytics-dbt', protect: false }, []],
  [{}, []],
])('with %j the namespace and the account that own the copies are protected: %j', (given, kept) => {
  const { rendering, plan } = withReplica(given, { protect: false });
  const objects = [...rendering.units.flatMap((item) => item.objects), ...plan.objects];
  expect(names(objects.filter(isProtected))).toEqual(kept);
});

test('the operator and the plugin are installed for a replica of an archive alone', () => {
  const replicas = { copy: { namespace: 'analytics', intent: 'verify', source: ARCHIVE } };
  const { units, sync } = render({ ...environmentWith(), databases: {}, replicas });
  expect(units.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['cert-manager', 'cloudnative-pg', 'barman-cloud', 'replica-copy']),
  );
  expect(sync.replicas[0]).toMatchObject({ major: 16, source: { serverName: 'pg' } });
  expect(sync.replicas[0]?.writer).toBeUndefined();
});
