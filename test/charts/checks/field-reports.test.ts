// Mistakes that CloudNativePG admits, and that cost data or a night's sleep later.
import { BARMAN_PLUGIN } from '../../../core/names';
import {
  DATABASE,
  environment,
  expectPair,
  orders,
  overriding,
  pair,
  STORE,
  warningsOf,
} from '../../support/refusals';

const restored = { restores: [{ id: 'undo', to: 'latest' }] };
const annotated = (annotations: object, kind = 'Cluster') =>
  orders({ overrides: { [kind]: { metadata: { annotations } } } });
const target = (recoveryTarget: object) =>
  overriding('Cluster', { bootstrap: { recovery: { recoveryTarget } } }, restored);
const plugin = (fields: object) =>
  overriding('Cluster', { plugins: [{ name: BARMAN_PLUGIN, ...fields }] });
const folder = (destinationPath: string) => ({
  ObjectStore: { spec: { configuration: { destinationPath } } },
});
const copy = (settings: object = {}) => ({
  staging: { ...DATABASE, backup: false, copyOf: { database: 'orders' }, ...settings },
});
const store = (main: object, settings = {}) => environment({ stores: { main }, ...settings });
const from = { host: 'old.example.org', user: 'postgres' };
const secret = (fields: object) => [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, ...fields },
];
const schedule = (fields: object) =>
  orders({
    before: [
      {
        apiVersion: 'postgresql.cnpg.io/v1',
        kind: 'ScheduledBackup',
        metadata: { name: 'extra' },
        spec: { cluster: { name: 'orders' }, schedule: '0 0 1 * * *', ...fields },
      },
    ],
  });
const GCS = { kind: 'gcs', bucket: 'backups' };
const AZURE = { kind: 'azure', account: 'acme', container: 'backups' };
const gke = (project?: string) => ({ target: { kind: 'gke', context: 'a', project } });
const TARGET = 'overrides.Cluster.spec.bootstrap.recovery.recoveryTarget';
const ANNOTATIONS = 'overrides.Cluster.metadata.annotations';
const named = (rows: ReturnType<typeof pair>[]) => rows.map((row) => [row[0], row] as const);

test.each(
  named([
    pair(
      `${ANNOTATIONS}["cnpg.io/skipEmptyWalArchiveCheck"]: "enabled" lets two`,
      (value) => annotated({ 'cnpg.io/skipEmptyWalArchiveCheck': value }),
      'enabled',
      'disabled',
    ),
    pair(
      `${ANNOTATIONS}["cnpg.io/skipWalArchiving"]: "enabled" leaves`,
      (value) => annotated({ 'cnpg.io/skipWalArchiving': value }),
      'enabled',
      'disabled',
    ),
    pair(
      `${ANNOTATIONS}["kustomize.toolkit.fluxcd.io/force"]: "enabled"`,
      (value) => annotated({ 'kustomize.toolkit.fluxcd.io/force': value }),
      'enabled',
      'disabled',
    ),
    pair(
      `${ANNOTATIONS}["kustomize.toolkit.fluxcd.io/prune"]: no longer`,
      (value) => annotated({ 'kustomize.toolkit.fluxcd.io/prune': value }),
      null,
      'disabled',
    ),
    pair(
      `${ANNOTATIONS}["argocd.argoproj.io/sync-options"]: "Prune=false,Replace=true"`,
      (value) => annotated({ 'argocd.argoproj.io/sync-options': `Prune=false,${value}` }),
      'Replace=true',
      'Delete=false',
    ),
    pair(
      `${ANNOTATIONS}["cnpg.io/hibernation"]: "true" is neither`,
      (value) => annotated({ 'cnpg.io/hibernation': value }),
      'true',
      'off',
    ),
    pair(`${ANNOTATIONS}.note: 1 is not allowed`, (note) => annotated({ note }), 1, '1'),
    pair(
      'overrides.ObjectStore.metadata.annotations["helm.sh/hook"]',
      (key) => annotated({ [key]: 'pre-install' }, 'ObjectStore'),
      'helm.sh/hook',
      'note',
    ),
    pair(
      'overrides.Cluster: changes metadata.annotations["cnpg.io/fencedInstances"]',
      (key) => annotated({ [key]: '["*"]' }),
      'cnpg.io/fencedInstances',
      'note',
    ),
    pair(
      'overrides.Cluster: changes metadata.annotations["keelson.dev/restore"]',
      (key) => annotated({ [key]: 'undo' }),
      'keelson.dev/restore',
      'example.org/restore',
    ),
    pair(
      'overrides.Cluster: changes spec.inheritedMetadata.labels["keelson.dev/database"]',
      (labels) => overriding('Cluster', { inheritedMetadata: { labels } }),
      null,
      { a: 'b' },
    ),
    pair(
      'overrides.Service: changes spec.selector["keelson.dev/serving"]',
      (selector) => overriding('Service', { selector }),
      { 'keelson.dev/serving': null },
      { zone: 'a' },
    ),
    pair(
      'podLabels["keelson.dev/serving"]: is reserved',
      (key) => orders({ podLabels: { [key]: 'true' } }),
      'keelson.dev/serving',
      'serving',
    ),
    pair(
      'overrides.Cluster: changes spec.plugins[0].parameters.serverName',
      (serverName) => plugin({ parameters: { serverName } }),
      'other',
      'orders',
    ),
    pair(
      'overrides.Cluster: changes spec.plugins[0].parameters.serverName',
      (plugins) => overriding('Cluster', { plugins }),
      [],
      [{ name: 'other.example.org' }],
    ),
    pair(
      'overrides.Cluster.spec.plugins[0].enabled: false stops archiving',
      (enabled) => plugin({ enabled }),
      false,
      true,
    ),
    pair(
      'overrides.Cluster: changes spec.externalClusters[0].plugin.parameters.serverName',
      (serverName) =>
        overriding(
          'Cluster',
          { externalClusters: [{ name: 'origin', plugin: { parameters: { serverName } } }] },
          restored,
        ),
      'other',
      'orders',
    ),
    pair(
      'overrides.Cluster: changes spec.bootstrap.initdb.secret',
      (name) => overriding('Cluster', { bootstrap: { initdb: { secret: { name } } } }),
      'other',
      'orders-owner',
    ),
    pair(
      'overrides.Cluster: changes spec.serviceAccountName',
      (serviceAccountName) => overriding('Cluster', { serviceAccountName }),
      'other',
      'orders',
    ),
    pair(
      'overrides.ScheduledBackup: changes spec.cluster.name',
      (name) => overriding('ScheduledBackup', { cluster: { name } }),
      'other',
      'orders',
    ),
    pair(
      'overrides.Cluster: changes a kind',
      (apiVersion) => orders({ overrides: { Cluster: { apiVersion } } }),
      null,
      'postgresql.cnpg.io/v1',
    ),
    pair(
      'overrides.Cluster.instances: is not a field of a Cluster; put it under "spec"',
      (Cluster) => orders({ overrides: { Cluster } }),
      { instances: 2 },
      { spec: { instances: 2 } },
    ),
    pair(
      'databases.orders: would read and write one archive',
      (path) => orders({ copyOf: { archive: { store: 'main', path, serverName: 'orders' } } }),
      'prod/shop/orders',
      'old/shop/orders',
    ),
    pair(
      'overrides.ObjectStore.spec.configuration.destinationPath: would read and write',
      (serverName) =>
        orders({
          copyOf: { archive: { store: 'main', serverName } },
          overrides: folder('s3://backups/all'),
        }),
      'orders',
      'old',
    ),
    pair(
      'overrides.ObjectStore.spec.configuration.destinationPath: shop/orders-undo and other/orders-undo would share',
      (name) =>
        environment(
          {
            databases: { [name]: { ...DATABASE, namespace: 'other' } },
            overrides: folder('s3://backups/all/'),
          },
          restored,
        ),
      'orders-undo',
      'users',
    ),
    pair(
      'databases.staging.copyOf: reads "s3://backups/prod/shop/orders/", but orders writes',
      (overrides) =>
        environment(
          { databases: copy({ overrides }) },
          { overrides: folder('s3://backups/moved') },
        ),
      undefined,
      folder('s3://backups/moved'),
    ),
    pair(
      'overrides.ScheduledBackup.spec.schedule: "0 7 * * *" is passed on as it is',
      (given) => overriding('ScheduledBackup', { schedule: given }),
      '0 7 * * *',
      '0 0 7 * * *',
    ),
    pair(
      'overrides.ScheduledBackup.spec.method: would make no backup',
      (method) => overriding('ScheduledBackup', { method }),
      null,
      'plugin',
    ),
    pair(
      'before[0].spec.method: would make no backup',
      schedule,
      {},
      { method: 'plugin', pluginConfiguration: { name: BARMAN_PLUGIN } },
    ),
    pair(
      'overrides.Cluster.spec.backup.retentionPolicy: does nothing',
      (backup) => overriding('Cluster', { backup }),
      { retentionPolicy: '7d' },
      {},
    ),
    pair(
      'overrides.Cluster.spec.bootstrap.recovery.backup: cannot read',
      (backup) => overriding('Cluster', { bootstrap: { recovery: { backup } } }, restored),
      { name: 'a' },
      null,
    ),
    pair(
      `${TARGET}.targetTime: "2026-01-01 10:00:00Z" can stop PostgreSQL from starting; write "2026-01-01 10:00:00.000000+00:00"`,
      (targetTime) => target({ targetTime }),
      '2026-01-01 10:00:00Z',
      '2026-01-01 10:00:00+00:00',
    ),
    pair(
      `${TARGET}.targetTime: "2026-01-01 10:00:00" has no time zone`,
      (targetTime) => target({ targetTime }),
      '2026-01-01 10:00:00',
      '2026-01-01T10:00:00+09:00',
    ),
    pair(
      `${TARGET}.targetName: does not tell which backup`,
      (backupID) => target({ targetName: 'a', backupID }),
      undefined,
      '20260101T020000',
    ),
    pair(
      `${TARGET}.targetXID: "4294967296" is no`,
      (targetXID) => target({ targetXID, backupID: 'a' }),
      '4294967296',
      '4294967295',
    ),
    pair(
      `${TARGET}: has "targetLSN", "targetImmediate"`,
      (targetImmediate) => target({ targetLSN: '0/1', targetImmediate, backupID: 'a' }),
      true,
      undefined,
    ),
    pair(
      'overrides.Database.spec.databaseReclaimPolicy: "delete" would drop',
      (databaseReclaimPolicy) =>
        overriding('Database', { databaseReclaimPolicy }, { databases: { a: {} } }),
      'delete',
      'retain',
    ),
    pair(
      'roles.app.password: is a second password',
      (name) =>
        orders({ ownerPassword: { secret: 'a' }, roles: { app: { password: { secret: name } } } }),
      'b',
      'a',
    ),
    pair(
      'roles.app.ensure: would lock out',
      (ensure) => orders({ roles: { app: { ensure } } }),
      'absent',
      'present',
    ),
    pair(
      'overrides.Cluster.spec.managed.roles[0].passwordSecret: is a second Secret',
      (name) =>
        overriding('Cluster', { managed: { roles: [{ name: 'app', passwordSecret: { name } }] } }),
      'other',
      'orders-owner',
    ),
    pair(
      'roles.reader.password: app and reader share',
      (name) =>
        orders({
          ownerPassword: { secret: 'a' },
          roles: { reader: { password: { secret: name } } },
        }),
      'a',
      'b',
    ),
    pair('owner: "postgres" is reserved', (owner) => orders({ owner }), 'postgres', 'shop'),
    pair('database: "template1" belongs', (database) => orders({ database }), 'template1', 'shop'),
    pair(
      'initdb: cannot go with "load"',
      (load) => orders({ initdb: {}, load: { from, ...load } }),
      { kind: 'pg_basebackup' },
      { kind: 'import', databases: ['a'] },
    ),
    pair(
      'load: cannot go with "standbyOf"',
      (load) => orders({ standbyOf: { server: from }, load }),
      { kind: 'pg_basebackup', from },
      undefined,
    ),
    pair(
      'databases.staging.standbyOf: cannot go with "copyOf"',
      (standbyOf) => environment({ databases: copy({ standbyOf }) }),
      { server: from },
      undefined,
    ),
    pair(
      'operator.namespace: "postgres" is not where',
      (external) => environment({ operator: { namespace: 'postgres', external } }),
      false,
      true,
    ),
    pair(
      'operator.version: "1.28.4" cannot',
      (version) => environment({ operator: { version } }),
      '1.28.4',
      'v1.29.0',
    ),
    pair(
      'operator.overrides["Deployment/cnpg-controller-manager"]: changes a kind',
      (metadata) =>
        environment({
          operator: { overrides: { 'Deployment/cnpg-controller-manager': { metadata } } },
        }),
      { namespace: 'a' },
      { labels: { a: 'b' } },
    ),
    pair(
      'stores.main: has no credentials; give "credentialsSecret" or "iamRole"',
      (iamRole) => store({ kind: 's3', bucket: 'backups', iamRole }),
      undefined,
      true,
    ),
    pair(
      'stores.main: has no credentials',
      (credentialsSecret) =>
        environment({ stores: { main: AZURE } }, { backup: { store: 'main', credentialsSecret } }),
      undefined,
      'mine',
    ),
    pair(
      'stores.main: has no credentials; give "credentialsSecret", or for Workload Identity',
      (project) => store(GCS, gke(project)),
      undefined,
      'acme-prod',
    ),
    pair(
      'stores.main: has no credentials',
      (credentialsSecret) => store({ ...GCS, credentialsSecret }),
      undefined,
      'key',
    ),
    pair(
      'stores.main.iamRole: cannot go with',
      (iamRole) => store({ ...STORE, iamRole }),
      true,
      undefined,
    ),
    pair(
      'stores.main.keys: has more than one',
      (keys) => store({ ...AZURE, credentialsSecret: 'a', keys }),
      { storageKey: 'a', storageSasToken: 'a' },
      { storageSasToken: 'a' },
    ),
    pair(
      'databases.orders: credentialsSecret "mine" is not used',
      (main) =>
        environment({ stores: { main } }, { backup: { store: 'main', credentialsSecret: 'mine' } }),
      { kind: 'in-cluster' },
      STORE,
    ),
    pair(
      'overrides.ObjectStore.spec.configuration.s3Credentials: needs either',
      (inheritFromIAMRole) =>
        overriding('ObjectStore', { configuration: { s3Credentials: { inheritFromIAMRole } } }),
      true,
      false,
    ),
    pair(
      'objects[0].stringData: would put secret values in Git',
      (stringData) => environment({ objects: secret({ stringData }) }),
      { password: 'a' },
      {},
    ),
    pair(
      'before[0].data: would put secret values in Git',
      (data) => orders({ before: secret({ data }) }),
      { password: 'YQ==' },
      undefined,
    ),
    pair(
      'databases.orders: needs Service shop/orders-read twice',
      (key) => orders({ services: { [key]: {} } }),
      'read',
      'reports',
    ),
    pair(
      'databases.orders-rw: needs Service shop/orders-rw and so does databases.orders',
      (name) => environment({ databases: { [name]: DATABASE } }),
      'orders-rw',
      'orders-eu',
    ),
  ]),
)('refuses %s', (_, row) => expectPair(row));

test.each(
  named([
    pair('postgres: 17 follows the newest minor', (postgres) => orders({ postgres }), 17, '17.10'),
    pair(
      'databases.staging.parameters.max_connections: 100 is below the 200 of orders',
      (parameters) =>
        environment({ databases: copy({ parameters }) }, { parameters: { max_connections: 200 } }),
      {},
      { max_connections: 200 },
    ),
    pair(
      'overrides.Cluster.spec.enablePDB: blocks every drain',
      (instances) => overriding('Cluster', { enablePDB: true }, { instances, synchronous: false }),
      1,
      2,
    ),
    pair(
      'backup.schedule: "0 * 3 * * *" starts a backup every minute',
      (given) => orders({ backup: { store: 'main', schedule: given } }),
      '* 3 * * *',
      '*/30 * * * *',
    ),
    pair(
      'backup.wal.encryption: makes every upload fail',
      (endpoint) =>
        environment(
          { stores: { main: { ...STORE, endpoint } } },
          { backup: { store: 'main', wal: { encryption: 'AES256' } } },
        ),
      'https://s3.example.org',
      undefined,
    ),
    pair(
      `${TARGET}: will also change`,
      (input) => input,
      target({ targetTLI: '2' }),
      orders(restored),
    ),
  ]),
)('warns of %s', (_, row) => expectPair(row, warningsOf));
