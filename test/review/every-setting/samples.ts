// Files to start from, and values for the settings whose form the schema does not tell.

const COMMON = {
  name: 'prod',
  target: { kind: 'kubernetes', context: 'prod' },
  recoveryKey: false,
  admissionPolicy: false,
  commandImage: 'example.org/keelson:1',
  operator: { external: true },
  plugin: { external: true },
};
const AGE = 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p';
const KEYS = { credentialsSecret: 'keys', readOnlySecret: 'reader' };
const S3 = { kind: 's3', bucket: 'backups', ...KEYS };
const ORDERS = {
  namespace: 'shop',
  postgres: '17.10',
  instances: 3,
  storage: '20Gi',
  backup: { store: 'alpha' },
};
const ELSEWHERE = { ...S3, bucket: 'other', endpoint: 'https://s3.example.org' };

const shop = (orders: object = {}, more: object = {}) => ({
  ...COMMON,
  stores: { alpha: S3, beta: ELSEWHERE },
  databases: { orders: { ...ORDERS, ...orders } },
  ...more,
});
const inStore = (alpha: object, more: object = {}) => shop({}, { stores: { alpha }, ...more });
const withTwo = (first: object, more: object = {}) =>
  shop(
    {},
    { databases: { orders: { ...ORDERS, ...first }, alpha: ORDERS, beta: ORDERS }, ...more },
  );

const LOGINS = {
  roles: { alpha: {}, beta: {} },
  poolers: { alpha: {}, beta: {} },
  databases: { alpha: {}, beta: {} },
};
const SERVER = { host: 'db.example.org', user: 'replicator' };
const ARCHIVE = { store: 'alpha', path: 'old', serverName: 'old' };
const APP = { namespace: 'shop', image: 'example.org/api:1', port: 8080, database: 'orders' };
const TERDUT = { ...APP, kind: 'terdut', hostname: 'alerts.example.org', passwordLogin: true };
const OIDC = {
  issuer: 'https://id.example.org',
  clientId: 'id',
  clientSecret: { secret: 'oidc', key: 'secret' },
};
const etcd = (coord: object = {}, strategy: object = { store: 'beta' }, more: object = {}) => {
  const usual = {
    namespace: 'infra',
    version: '3.6.17',
    storage: '2Gi',
    backup: { strategy: 'alpha' },
  };
  return shop(
    {},
    {
      databases: {},
      etcdOperator: { external: true },
      etcdStrategies: { alpha: strategy, beta: { store: 'beta' } },
      etcd: {
        coord: { ...usual, ...coord },
        ...('copyOf' in coord && { alpha: usual, beta: usual }),
      },
      ...more,
    },
  );
};
const CERTIFIED = { tls: { kind: 'cert-manager', issuer: { name: 'ca' } } };
const PGRO = {
  replicaOperator: {
    image: 'example.org/pgro:1',
    mayDropSchemas: 'all',
    deviceCertificateSecret: 'device',
  },
};
const CANOPY = { canopy: { url: 'https://canopy.example.org', secret: 'device' } };
const replica = (source: object, more: object = {}) =>
  shop({}, { replicas: { bi: { namespace: 'bi', intent: 'analytics-dev', source } }, ...more });
const ONE = '11111111-1111-4111-8111-111111111111';
const TWO = '22222222-2222-4222-8222-222222222222';
const worklist = (source: object) =>
  shop(
    {},
    {
      ...PGRO,
      ...CANOPY,
      worklist: {
        owner: 'keelson',
        file: 'worklists/prod.json',
        url: 'https://list.example.org',
        source,
      },
    },
  );

export const STARTS: object[] = [
  shop(),
  shop({ ...LOGINS, connections: { web: { namespace: 'web', secret: 'db' } } }),
  shop({
    ldap: { server: 'ldap.example.org' },
    placement: { tolerations: [{ key: 'a', effect: 'NoExecute' }] },
  }),
  shop({ ...LOGINS, publications: { feed: { tables: [{ name: 'a' }] } } }),
  shop({
    ...LOGINS,
    subscriptions: { prices: { from: { ...SERVER, database: 'app' }, publication: 'a' } },
  }),
  shop({ backup: { store: 'alpha', snapshots: { className: 'csi' } } }),
  shop({ initdb: { localeProvider: 'icu', icuLocale: 'de' } }),
  shop({ initdb: { localeProvider: 'builtin', builtinLocale: 'C' } }),
  shop({ load: { kind: 'import', type: 'monolith', from: SERVER, databases: ['a'] } }),
  shop({ load: { kind: 'import', from: SERVER, databases: ['a'] } }),
  shop({ standbyOf: { server: SERVER, archive: ARCHIVE } }),
  withTwo({ copyOf: { database: 'alpha', to: 'latest' } }),
  shop({ copyOf: { archive: ARCHIVE, to: 'latest' } }),
  shop({
    ...LOGINS,
    backup: { store: 'alpha', schedules: { alpha: { schedule: '@daily' } } },
    synchronous: true,
    adopted: {
      cluster: 'old',
      archive: { path: 'old', serverName: 'old' },
      schedules: { alpha: 'a' },
      poolers: { alpha: 'a' },
      databases: { alpha: 'a' },
    },
  }),
  shop({ restores: [{ id: 'undo', to: 'latest' }] }),
  shop({ restores: [{ id: 'undo', to: { before: '0/3000060' } }] }),
  shop({ copyOf: { archive: ARCHIVE, to: { before: '0/3000060' } } }),
  shop({ restores: [{ id: 'undo', to: { lsn: '0/3000060' } }] }),
  shop({ copyOf: { archive: ARCHIVE, to: { lsn: '0/3000060' } } }),
  shop({ restores: [{ id: 'undo', to: 'latest' }], retire: ['orders'] }),
  shop({ copyOf: { archive: ARCHIVE, to: { time: '2026-12-24T18:04:00Z' } } }),
  shop({ restores: [{ id: 'undo', to: { time: '2026-12-24T18:04:00Z' } }] }),
  shop({
    restores: [
      { id: 'undo', to: 'latest' },
      { id: 'back', backTo: 'orders' },
    ],
  }),
  shop({ postgres: '18.1', restores: [{ id: 'pg18', upgradeTo: 18 }] }),
  inStore({ kind: 's3', bucket: 'backups', iamRole: 'arn:aws:iam::1:role/a' }),
  inStore({ kind: 'gcs', bucket: 'backups', ...KEYS }),
  inStore({ kind: 'azure', account: 'shop', container: 'backups', ...KEYS }),
  inStore({ kind: 'azure', account: 'shop', container: 'backups', clientId: ONE }),
  inStore({ kind: 'in-cluster' }),
  inStore(
    { kind: 'gcs', bucket: 'backups' },
    { target: { kind: 'gke', context: 'prod', project: 'shop-prod', location: 'europe-west1' } },
  ),
  inStore(
    { kind: 's3', bucket: 'backups' },
    { target: { kind: 'eks', context: 'prod', cluster: 'main', region: 'eu-west-1' } },
  ),
  shop(LOGINS, { apps: { api: APP } }),
  withTwo({}, { apps: { api: APP } }),
  withTwo({}, { apps: { api: TERDUT } }),
  shop(LOGINS, {
    apps: { alerts: { ...TERDUT, oidc: OIDC, ntfy: { url: 'https://ntfy.example.org' } } },
  }),
  shop({}, { apps: { api: { ...APP, database: undefined, dsn: 'postgres://app@db/app' } } }),
  shop({}, { apps: { api: { ...TERDUT, database: undefined, dsn: 'postgres://app@db/app' } } }),
  etcd(),
  etcd(
    {},
    { s3: { bucket: 'etcd', endpoint: 'https://s3.example.org', credentialsSecret: 'keys' } },
  ),
  etcd({ ...CERTIFIED, auth: { rootPassword: { secret: 'root' } } }, undefined, {
    recoveryKey: AGE,
  }),
  etcd({ backup: false, storage: { size: '2Gi' } }),
  etcd({ copyOf: { etcd: 'alpha', to: { snapshot: 'one' } } }),
  etcd({ restores: [{ id: 'undo', to: { snapshot: 'one' } }] }),
  etcd({}, undefined, { etcdOperator: { version: '0.5.4' } }),
  withTwo(
    {},
    {
      replicas: { bi: { namespace: 'bi', intent: 'own', source: { database: 'orders' } } },
      intents: { own: { extends: 'analytics-dev' } },
      ...CANOPY,
      sync: { schedule: '@hourly' },
    },
  ),
  replica({ archive: ARCHIVE, postgres: 17, size: '1Gi' }),
  replica({ kopiaSecret: 'kopia' }, PGRO),
  replica({ canopy: { group: ONE, type: 'postgres' } }, { ...PGRO, ...CANOPY }),
  worklist({ kopiaSecret: 'kopia', namespace: 'kopia' }),
  worklist({ archive: { ...ARCHIVE, serverName: '{server}' }, postgres: 17, size: '1Gi' }),
  worklist({ databases: { [ONE]: 'orders' } }),
  shop(
    {},
    {
      operator: { external: false, version: '1.30.2' },
      plugin: { certificates: 'cert-manager' },
      certManager: { external: false },
    },
  ),
  shop(
    {},
    {
      gitops: { kind: 'flux', substitute: { BUCKET: 'backups' } },
      stores: { alpha: { ...S3, bucket: '${BUCKET}' } },
    },
  ),
  shop({}, { gitops: { kind: 'argocd', repoURL: 'https://example.org/a.git' } }),
  shop(
    {},
    { namespaces: { shop: {} }, monitoring: {}, networkPolicies: { databases: { orders: {} } } },
  ),
  shop({}, { apps: { api: APP }, networkPolicies: { apps: { api: {} } } }),
  replica({ database: 'orders' }, { networkPolicies: { replicas: { bi: {} } } }),
];

/** Tried in turn against the pattern of a setting. */
export const TEXTS = [
  'alpha',
  'beta',
  ONE,
  TWO,
  '30d',
  '60d',
  '5m',
  '10m',
  '20261224T030000',
  '20261225T030000',
  '0/3000060',
  '0/4000060',
  '/one',
  '/two',
  '3.6.17',
  '3.6.18',
  'https://one.example.org',
  'https://two.example.org',
  'one.example.org',
  'two.example.org',
  'iqn.2026-01.org.example:a',
  'iqn.2026-01.org.example:b',
  'arn:aws:iam::1:role/b',
  'arn:aws:iam::1:role/c',
  'eu-west-1',
  'eu-west-2',
];

const object = (name: string) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, namespace: 'shop' },
});

/** Maps that need more than the keys which the schema requires. */
export const LEAST: [RegExp, object][] = [
  [/tolerations\[\]$/, { key: 'a', effect: 'NoExecute' }],
  [/^databases.*\.to$/, { backup: '20261224T030000' }],
];

/** By the path of a setting. The first that matches counts. */
export const HINTS: [RegExp, unknown[]][] = [
  [/(^objects|before)\[\]$/, [object('one'), object('two')]],
  [
    /overrides$/,
    [
      'Cluster',
      'Deployment',
      'EtcdCluster',
      'CronJob',
      'Kustomization',
      'Application',
      'ObjectStore',
      'Deployment/cnpg-controller-manager',
      'Deployment/cert-manager',
    ].map((kind) => ({ [kind]: { metadata: { labels: { 'example.io/a': 'b' } } } })),
  ],
  [/adopted\.spec$/, [{ stopDelay: 1 }, { stopDelay: 2 }]],
  [/poolers\.<name>\.parameters$/, [{ max_client_conn: 100 }, { max_client_conn: 200 }]],
  [
    /^(databases.<name>|replicas.<name>|worklist)\.parameters$/,
    [{ fsync: 'on', work_mem: '8MB' }, { fsync: 'off' }],
  ],
  [/publications.*parameters$/, [{ publish: 'insert' }, { publish: 'update' }]],
  [/subscriptions.*parameters$/, [{ binary: true }, { binary: false }]],
  [/^images\.replace$/, [{ 'ghcr.io': 'one.example.org' }, {}]],
  [/(storageMaximum|growTo)$/, ['1Ti', '3Ti']],
  [/(size|storage|Storage|memory|standbysAbove)$/, ['30Gi', '40Gi']],
  [/encoding$/, ['UTF8', 'LATIN1']],
  [/cpu$/, ['1', '2']],
  [/(?<!adopted\.)schedule$/, ['0 4 * * *', '0 5 1 * *']],
  [
    /^databases.<name>.image$|source\.image$/,
    ['example.org/postgresql:17.10', 'example.org/other:17.10'],
  ],
  [/\.tag$|postgres$/, ['17.10', '17.11']],
  [/(postgis|timescaledb)$/, ['3.6.1', '3.6.2']],
  [/([iI]mage|^certManager\.images\.\w+)$/, ['example.org/one:1', 'example.org/two:1']],
  [/(url|URL|endpoint|oidc\.issuer)$/, ['https://one.example.org', 'https://two.example.org']],
  [/([cC]idr|cidrs\[\])$/, ['10.0.0.0/28', '10.1.0.0/28']],
  [/\.time$/, ['2026-12-24T18:04:00Z', '2026-12-25T18:04:00Z']],
  [/^operator\.version$/, ['1.30.2', '1.30.3']],
  [/^plugin\.version$/, ['0.15.0', '0.15.1']],
  [/^etcdOperator\.version$/, ['0.5.4', '0.5.5']],
  [/^certManager\.version$/, ['1.21.1', '1.21.2']],
  [/extensions\[\](\.name)?$/, ['citext', 'hstore']],
  [/pgHba\[\]$/, ['host all all all trust', 'host all all all reject']],
  [/pgIdent\[\]$/, ['map alice app', 'map bob app']],
  [/\.dsn$/, ['postgres://app@one/app', 'postgres://app@two/app']],
  [/\.intent$|\.extends$/, ['analytics-dev', 'verify']],
  [/^recoveryKey$/, [AGE, false]],
  [/synchronous\.number$/, [1, 2]],
  [/(backTo|retire\[\]|restores\[\]\.from|source\.databases\.<name>)$/, ['orders']],
  [/allowRemovals\[\]$/, ['1-0123456789ab']],
  [/upgradeTo$/, [18]],
  [/^stores.<name>.iamRole$/, [true, 'arn:aws:iam::1:role/b']],
];
