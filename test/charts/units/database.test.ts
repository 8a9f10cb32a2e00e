import { all, names, one, problemsOf, renderWith, secret, unit } from './support';

const spec = (orders?: object, more?: object) => one(renderWith(orders, more), 'Cluster').spec;
const toleration = { key: 'db', operator: 'Exists', effect: 'NoSchedule' };
const resources = { requests: { cpu: '2', memory: '4Gi' }, limits: { memory: '4Gi' } };

test('the defaults are one instance, no superuser, checksums and an archive of its own', () => {
  expect(spec()).toMatchObject({
    instances: 1,
    imageName: 'ghcr.io/cloudnative-pg/postgresql:17.10-standard-trixie',
    storage: { size: '20Gi' },
    enablePDB: false,
    enableSuperuserAccess: false,
    primaryUpdateMethod: 'restart',
    serviceAccountName: 'orders',
    bootstrap: {
      initdb: {
        database: 'app',
        owner: 'app',
        secret: { name: 'orders-owner' },
        dataChecksums: true,
      },
    },
    plugins: [
      { isWALArchiver: true, parameters: { barmanObjectName: 'orders', serverName: 'orders' } },
    ],
  });
});

test.each<[object, object]>([
  [{ postgres: 17 }, { imageName: 'ghcr.io/cloudnative-pg/postgresql:17-standard-trixie' }],
  [{ image: 'registry.example.org/pg:17.10-1' }, { imageName: 'registry.example.org/pg:17.10-1' }],
  [
    { image: { registry: 'registry.example.org/db/', tag: '17.10-043' } },
    { imageName: 'registry.example.org/db/postgresql:17.10-043' },
  ],
  [
    { image: { catalog: 'all', kind: 'ClusterImageCatalog' } },
    { imageCatalogRef: { kind: 'ClusterImageCatalog', name: 'all', major: 17 } },
  ],
  [{ instances: 3 }, { instances: 3, enablePDB: true, primaryUpdateMethod: 'switchover' }],
  [{ resources }, { resources }],
  [{ parameters: { shared_buffers: '1GB' } }, { resources: { requests: { memory: '2048Mi' } } }],
  [
    { walStorage: { size: '5Gi', storageClass: 'fast', selector: { use: 'wal' } } },
    {
      walStorage: {
        size: '5Gi',
        storageClass: 'fast',
        pvcTemplate: { selector: { matchLabels: { use: 'wal' } } },
      },
    },
  ],
  [
    { parameters: { max_connections: 200, jit: false, 'my.flag': 'on' } },
    { postgresql: { parameters: { max_connections: '200', jit: 'false', 'my.flag': 'on' } } },
  ],
  [{ preloadLibraries: ['pg_cron'] }, { postgresql: { shared_preload_libraries: ['pg_cron'] } }],
  [
    { pgHba: ['hostssl all all all cert'], pgIdent: ['map from to'] },
    { postgresql: { pg_hba: ['hostssl all all all cert'], pg_ident: ['map from to'] } },
  ],
  [
    { ldap: { server: 'ldap.example.org' } },
    { postgresql: { ldap: { server: 'ldap.example.org' } } },
  ],
  [
    { instances: 3, synchronous: { number: 2, dataDurability: 'preferred' } },
    { postgresql: { synchronous: { method: 'any', number: 2, dataDurability: 'preferred' } } },
  ],
  [
    { instances: 2, update: { strategy: 'supervised', method: 'restart' } },
    { primaryUpdateStrategy: 'supervised', primaryUpdateMethod: 'restart' },
  ],
  [
    {
      placement: {
        nodeSelector: { tier: 'db' },
        tolerations: [toleration],
        priorityClassName: 'high',
      },
    },
    {
      affinity: { nodeSelector: { tier: 'db' }, tolerations: [toleration] },
      priorityClassName: 'high',
    },
  ],
  [
    { placement: { spread: 'required', zones: true } },
    {
      affinity: { enablePodAntiAffinity: true, podAntiAffinityType: 'required' },
      topologySpreadConstraints: [
        { topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' },
      ],
    },
  ],
  [{ placement: { spread: 'none' } }, { affinity: { enablePodAntiAffinity: false } }],
  [{ env: { NOTE: '$(x)' } }, { env: [{ name: 'NOTE', value: '$$(x)' }] }],
  [
    { podLabels: { team: 'shop' }, podAnnotations: { note: 'on' } },
    {
      inheritedMetadata: {
        labels: { team: 'shop', 'keelson.dev/database': 'orders', 'keelson.dev/serving': 'true' },
        annotations: { note: 'on' },
      },
    },
  ],
  [{ logLevel: 'debug' }, { logLevel: 'debug' }],
  [
    { queryConfigMaps: ['mine'] },
    { monitoring: { customQueriesConfigMap: [{ name: 'mine', key: 'queries' }] } },
  ],
  [{ database: 'shop' }, { bootstrap: { initdb: { database: 'shop', owner: 'shop' } } }],
  [
    { superuser: true },
    { enableSuperuserAccess: true, superuserSecret: { name: 'orders-superuser' } },
  ],
  [{ overrides: { Cluster: { spec: { stopDelay: 60 } } } }, { stopDelay: 60, instances: 1 }],
])('%j reaches the Cluster', (orders, expected) => {
  expect(spec(orders)).toMatchObject(expected);
});

test('PostGIS brings its image and its extension', () => {
  const rendering = renderWith({ image: { postgis: '3.6' } });
  expect(one(rendering, 'Cluster').spec.imageName).toBe(
    'ghcr.io/cloudnative-pg/postgis:17-3.6-standard-trixie',
  );
  expect(one(rendering, 'Database', 'orders-app').spec.extensions).toEqual([
    { name: 'postgis', ensure: 'present' },
  ]);
});

test('TimescaleDB brings a catalog, its user, its library and its extension', () => {
  const rendering = renderWith({ image: { timescaledb: '2.23' }, preloadLibraries: ['pg_cron'] });
  expect(one(rendering, 'ImageCatalog').spec.images).toEqual([
    { major: 17, image: 'docker.io/timescale/timescaledb-ha:pg17-ts2.23' },
  ]);
  expect(one(rendering, 'Cluster').spec).toMatchObject({
    imageCatalogRef: { name: 'orders', major: 17 },
    postgresUID: 1000,
    postgresql: { shared_preload_libraries: ['timescaledb', 'pg_cron'] },
  });
  expect(one(rendering, 'Database', 'orders-app').spec.extensions).toEqual([
    { name: 'timescaledb', ensure: 'present' },
  ]);
});

test("volumes take the target's class, which on GKE is premium-rwo", () => {
  const classOn = (target: object) =>
    spec({ walStorage: '5Gi' }, { target: { context: 'c', ...target } }).walStorage.storageClass;
  const targets = [{ kind: 'k3d' }, { kind: 'gke' }, { kind: 'gke', storageClass: 'own' }];
  expect(targets.map(classOn)).toEqual([undefined, 'premium-rwo', 'own']);
});

test.each([
  [['a', 'b', 'c'], 3, 2, []],
  [['a', 'b', 'b'], 2, 1, ['3 is capped to 2', '2 is capped to 1']],
  [['a'], 1, undefined, ['3 is capped to 1', 'a commit is then on one node only']],
])('on the nodes %j, three instances become %d', (nodes, instances, number, warnings) => {
  const rendering = renderWith({ instances: 3, synchronous: { number: 2 }, placement: { nodes } });
  const { spec: capped } = one(rendering, 'Cluster');
  expect([capped.instances, capped.postgresql?.synchronous?.number]).toEqual([instances, number]);
  expect(
    capped.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms,
  ).toEqual([
    { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: nodes }] },
  ]);
  expect(rendering.warnings.filter(({ message }) => message.includes('capped'))).toMatchObject(
    warnings.map((text) => ({ message: expect.stringContaining(text) })),
  );
});

test('hibernation stops the pods and every schedule', () => {
  const backup = { store: 'main', schedules: { weekly: { schedule: '@weekly' } } };
  const rendering = renderWith({ hibernate: true, backup });
  expect(one(rendering, 'Cluster').metadata.annotations['cnpg.io/hibernation']).toBe('on');
  expect(all(rendering, 'ScheduledBackup').map((item) => item.spec.suspend)).toEqual([true, true]);
});

test('further databases keep their data when they are removed', () => {
  const audit = {
    owner: 'auditor',
    extensions: ['citext', { name: 'hstore', version: '1.8', schema: 'ext' }],
    schemas: [{ name: 'ext' }],
    template: 'template0',
    encoding: 'UTF8',
    locale: 'C',
    connectionLimit: 5,
  };
  const rendering = renderWith({
    roles: { auditor: {} },
    databases: { audit, 'A b': {}, a_b: {} },
  });
  expect(one(rendering, 'Database', 'orders-audit').spec).toEqual({
    ...audit,
    extensions: [
      { name: 'citext', ensure: 'present' },
      { ...(audit.extensions[1] as object), ensure: 'present' },
    ],
    schemas: [{ name: 'ext', ensure: 'present' }],
    name: 'audit',
    cluster: { name: 'orders' },
    databaseReclaimPolicy: 'retain',
  });
  expect(new Set(names(all(rendering, 'Database'))).size).toBe(3);
  expect(all(rendering, 'Database').at(-1).spec.owner).toBe('app');
});

test('extensions are refused in a database whose name CloudNativePG cannot connect to', () => {
  const errors = (databases: object) =>
    problemsOf(() => renderWith({ databases })).filter(({ warning }) => !warning);
  const extensions = ['citext'];
  expect(errors({ 'Audit Log': { extensions } })).toEqual([
    { path: 'databases.orders', message: expect.stringContaining('"Audit Log"') },
  ]);
  expect(errors({ 'Audit-Log': { extensions }, 'Audit Log': {} })).toEqual([]);
});

test("a pooler's settings reach it, and its stable Service selects its pods", () => {
  const ro = {
    type: 'ro',
    instances: 2,
    poolMode: 'transaction',
    parameters: { max_client_conn: 500 },
    image: 'registry.example.org/pgbouncer:1.26',
    resources,
    placement: { nodeSelector: { tier: 'web' } },
  };
  const rendering = renderWith({ instances: 2, poolers: { ro } });
  const { spec: pooler } = one(rendering, 'Pooler', 'orders-pgbouncer-ro');
  expect(pooler).toMatchObject({
    cluster: { name: 'orders' },
    type: 'ro',
    instances: 2,
    pgbouncer: { poolMode: 'transaction', parameters: { max_client_conn: '500' } },
    template: { spec: { ...ro.placement, containers: [{ image: ro.image, resources }] } },
  });
  const service = one(rendering, 'Service', 'orders-pooler-ro');
  expect(service.spec.selector).toEqual(pooler.template.metadata.labels);
});

test('Services lead to the primary, to replicas where there are some, or to any instance', () => {
  const services = { public: { type: 'LoadBalancer', to: 'any', annotations: { lb: 'internal' } } };
  const rendering = renderWith({ instances: 2, services });
  const role = (name: string, from = rendering) =>
    one(from, 'Service', name).spec.selector['cnpg.io/instanceRole'];
  expect([role('orders'), role('orders-read')]).toEqual(['primary', 'replica']);
  expect(role('orders-read', renderWith())).toBeUndefined();
  expect(one(rendering, 'Service', 'orders-public')).toMatchObject({
    metadata: { annotations: { lb: 'internal' } },
    spec: { type: 'LoadBalancer', selector: { 'cnpg.io/podRole': 'instance' } },
  });
});

describe('passwords', () => {
  const flags = { createdb: true, inRoles: ['pg_monitor'], connectionLimit: 3, comment: 'on' };
  const rendering = renderWith({
    ownerPassword: { config: 'owner' },
    adminKey: true,
    roles: {
      app: { createdb: true },
      reader: flags,
      theirs: { password: { secret: 'vault' } },
      group: { login: false },
      certificate: { password: false },
      gone: { ensure: 'absent' },
    },
  });
  const { roles } = one(rendering, 'Cluster').spec.managed;

  test('go to the roles that can log in, and the owner keeps its one Secret', () => {
    expect(Object.fromEntries(roles.map((r: any) => [r.name, r.passwordSecret?.name]))).toEqual({
      app: 'orders-owner',
      reader: 'orders-role-reader',
      theirs: 'vault',
    });
    expect(roles[1]).toMatchObject({ ...flags, login: true });
  });

  test('are generated, read from config or waited for, and never rendered', () => {
    const recipe = (name: string) => secret(rendering, name)?.recipe;
    expect(recipe('orders-owner')).toEqual({
      kind: 'password',
      username: 'app',
      configKey: 'owner',
    });
    expect(recipe('orders-role-reader')).toEqual({ kind: 'password', username: 'reader' });
    expect(recipe('vault')).toMatchObject({ kind: 'external', username: 'theirs' });
    expect(recipe('orders-admin-key')).toEqual({ kind: 'admin-key' });
    expect(all(rendering, 'Secret')).toEqual([]);
  });
});

describe('server certificates', () => {
  test('from our own CA name every stable Service', () => {
    const tls = { kind: 'own-ca', altNames: ['db.example.org'] };
    const { certificates } = spec({ tls, poolers: { rw: {} } });
    expect(certificates.serverCASecret).toBe('orders-ca');
    expect(certificates.serverAltDNSNames).toEqual(
      expect.arrayContaining([
        'orders.shop.svc',
        'orders-read.shop.svc.cluster.local',
        'orders-pooler-rw',
        'db.example.org',
      ]),
    );
  });

  test('from cert-manager wait for it', () => {
    const issuer = { name: 'company', kind: 'ClusterIssuer' };
    const rendering = renderWith({ tls: { kind: 'cert-manager', issuer } });
    expect(one(rendering, 'Certificate').spec).toMatchObject({
      secretName: 'orders-tls',
      issuerRef: issuer,
      dnsNames: expect.arrayContaining(['orders.shop.svc']),
    });
    expect(one(rendering, 'Cluster').spec.certificates.serverTLSSecret).toBe('orders-tls');
    expect(unit(rendering, 'database-orders')!.dependsOn).toContain('cert-manager');
  });

  test('from given Secrets take no further names', () => {
    const tls = { kind: 'secrets', serverSecret: 'tls', caSecret: 'ca' };
    expect(spec({ tls }).certificates).toEqual({
      clientCASecret: 'orders-ca',
      serverCASecret: 'ca',
      serverTLSSecret: 'tls',
    });
  });
});
