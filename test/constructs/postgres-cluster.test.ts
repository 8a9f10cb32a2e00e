import { Construct } from 'constructs';
import {
  DatabaseIdentity,
  LogicalDatabase,
  Pooler,
  PostgresCluster,
  type PostgresClusterProps,
} from 'keelson';
import { expanded, only, synthesized } from '../support/chart';

function addCluster(scope: Construct, props: Partial<PostgresClusterProps> = {}) {
  const identity = new DatabaseIdentity(scope, 'Identity', {
    name: 'orders',
    namespace: 'shop',
    database: 'sales',
    rolePasswords: { report: 'generated' },
  });
  const required = { identity, image: 'example.org/postgresql:17.10', storage: { size: '1Gi' } };
  return new PostgresCluster(scope, 'Cluster', { ...required, ...props });
}
const objects = (props?: Partial<PostgresClusterProps>) =>
  synthesized((chart) => addCluster(chart, props));
const specOf = (props?: Partial<PostgresClusterProps>) => only(objects(props), 'Cluster').spec;
const application = { database: 'sales', owner: 'sales', secret: { name: 'orders-owner' } };

test('by default it is one serving instance with the account, password and CA of its identity', () => {
  expect(only(objects(), 'Cluster', 'orders').spec).toMatchObject({
    instances: 1,
    enablePDB: false,
    enableSuperuserAccess: false,
    primaryUpdateMethod: 'restart',
    serviceAccountName: 'orders',
    certificates: { serverCASecret: 'orders-ca' },
    inheritedMetadata: { labels: { 'keelson.dev/serving': 'true' } },
    bootstrap: { initdb: { ...application, dataChecksums: true } },
  });
  expect(specOf({ instances: 2 })).toMatchObject({
    enablePDB: true,
    primaryUpdateMethod: 'switchover',
  });
  expect(synthesized((chart) => addCluster(new Construct(chart, 'Deep')))).toEqual(objects());
});

test('a restored generation reads one archive, writes another, and is not rendered as serving', () => {
  const restored = objects({
    name: 'orders-undo',
    restoreId: 'undo',
    archive: { objectStore: 'orders', serverName: 'new' },
    bootstrap: { kind: 'recovery', from: { objectStore: 'orders', serverName: 'old' } },
  });
  const { metadata, spec } = only(restored, 'Cluster', 'orders-undo');
  expect(metadata.annotations).toEqual({ 'keelson.dev/generation': 'undo' });
  expect(spec.inheritedMetadata.labels).toEqual({ 'keelson.dev/database': 'orders' });
  expect(spec.bootstrap).toEqual({ recovery: { ...application, source: 'origin' } });
  expect(spec.externalClusters[0].plugin.parameters.serverName).toBe('old');
  expect(spec.plugins).toMatchObject([{ isWALArchiver: true, parameters: { serverName: 'new' } }]);
  expect(only(restored, 'RoleBinding')).toMatchObject({
    roleRef: { kind: 'Role', name: 'orders-undo-barman-cloud' },
    subjects: [{ name: 'orders', namespace: 'shop' }],
  });
});

test('a standby follows its source until it is promoted', () => {
  const standby = { kind: 'standby', server: { host: 'far', port: 5433, user: 'rep' } } as const;
  expect(specOf({ bootstrap: standby })).toMatchObject({
    replica: { enabled: true, source: 'origin' },
    bootstrap: { pg_basebackup: { source: 'origin' } },
    externalClusters: [{ connectionParameters: { port: '5433', sslmode: 'require' } }],
  });
  expect(specOf({ bootstrap: { ...standby, promoted: true } }).replica.enabled).toBe(false);
});

test('roles get the password Secrets of the identity', () => {
  const defaults = { connectionLimit: -1, ensure: 'present', inherit: true };
  expect(specOf({ roles: [{ name: 'report' }, { name: 'group' }] }).managed.roles).toEqual([
    { ...defaults, name: 'report', passwordSecret: { name: 'orders-role-report' } },
    { ...defaults, name: 'group' },
  ]);
});

test('SQL and variables survive the kubelet', () => {
  const text = `DO $$ BEGIN PERFORM '$(PGDATA)', "a", $1; END $$`;
  const spec = specOf({
    env: { A: text },
    bootstrap: { kind: 'initdb', options: { sql: [text] } },
  });
  const passed = [spec.env[0].value, ...spec.bootstrap.initdb.postInitApplicationSQL];
  expect(passed.map((value) => expanded(value, { PGDATA: '/data' }))).toEqual([text, text]);
});

test('poolers and databases are named for their Cluster, and removing one keeps the data', () => {
  const all = synthesized((chart) => {
    const cluster = addCluster(chart, { name: 'orders-b' });
    new Pooler(chart, 'Pooler', { cluster, name: 'main' });
    new LogicalDatabase(chart, 'Database', { cluster, name: 'alerts', owner: 'sales' });
  });
  expect(only(all, 'Pooler', 'orders-b-pgbouncer-main').spec.template.metadata.labels).toEqual({
    'keelson.dev/database': 'orders',
    'keelson.dev/serving': 'true',
    'keelson.dev/pooler': 'main',
  });
  expect(only(all, 'Database', 'orders-b-alerts').spec).toEqual({
    name: 'alerts',
    owner: 'sales',
    cluster: { name: 'orders-b' },
    databaseReclaimPolicy: 'retain',
  });
});
