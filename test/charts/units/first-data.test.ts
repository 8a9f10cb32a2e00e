import { one, renderWith } from './support';

const spec = (orders: object) => one(renderWith(orders), 'Cluster').spec;
const key = (name: string) => ({ secret: 'old', key: name });
const server = { host: 'old.example.org', port: 6432, user: 'copier', password: key('password') };
const application = { database: 'app', owner: 'app', secret: { name: 'orders-owner' } };
const archive = { store: 'main', path: 'legacy', serverName: 'main-db' };

test("initdb takes its options, and SQL escaped against the kubelet's expansion", () => {
  const options = { encoding: 'UTF8', localeProvider: 'icu', icuLocale: 'de', walSegmentSize: 32 };
  const sql = { sql: ['DO $$ x $$'], postgresSql: ["SELECT '$(x)'"], templateSql: ['SELECT $1'] };
  expect(spec({ initdb: { ...options, ...sql, dataChecksums: false } }).bootstrap.initdb).toEqual({
    ...application,
    ...options,
    dataChecksums: false,
    postInitApplicationSQL: ['DO $$$$ x $$$$'],
    postInitSQL: ["SELECT '$$(x)'"],
    postInitTemplateSQL: ['SELECT $1'],
  });
});

test('an import names its server and its options', () => {
  const { bootstrap, externalClusters } = spec({
    load: {
      kind: 'import',
      from: server,
      databases: ['shop'],
      schemaOnly: true,
      sql: ['DO $$ x $$'],
      pgDumpOptions: ['--jobs=2'],
      pgRestoreOptions: ['--verbose'],
    },
  });
  expect(bootstrap.initdb.import).toEqual({
    source: { externalCluster: 'origin' },
    type: 'microservice',
    databases: ['shop'],
    schemaOnly: true,
    postImportApplicationSQL: ['DO $$ x $$'],
    pgDumpExtraOptions: ['--jobs=2'],
    pgRestoreExtraOptions: ['--verbose'],
  });
  expect(externalClusters).toEqual([
    {
      name: 'origin',
      connectionParameters: {
        host: 'old.example.org',
        port: '6432',
        user: 'copier',
        dbname: 'postgres',
        sslmode: 'require',
      },
      password: { name: 'old', key: 'password' },
    },
  ]);
});

test('pg_basebackup verifies its server when given a CA', () => {
  const from = { ...server, sslRootCert: key('ca'), sslCert: key('crt'), sslKey: key('key') };
  const { bootstrap, externalClusters } = spec({ load: { kind: 'pg_basebackup', from } });
  expect(bootstrap).toEqual({ pg_basebackup: { ...application, source: 'origin' } });
  expect(externalClusters[0]).toMatchObject({
    connectionParameters: { sslmode: 'verify-full' },
    sslRootCert: { key: 'ca' },
    sslCert: { key: 'crt' },
    sslKey: { key: 'key' },
  });
});

test('a standby of a server clones it, and follows until promoted', () => {
  expect(spec({ standbyOf: { server } })).toMatchObject({
    bootstrap: { pg_basebackup: { source: 'origin' } },
    replica: { enabled: true, source: 'origin' },
  });
  expect(spec({ standbyOf: { server, promoted: true } }).replica.enabled).toBe(false);
});

test('a standby of an archive reads that one and writes its own', () => {
  const rendering = renderWith({ standbyOf: { server, archive } });
  expect(one(rendering, 'Cluster').spec).toMatchObject({
    bootstrap: { recovery: { source: 'origin' } },
    externalClusters: [
      {
        connectionParameters: { host: server.host },
        plugin: { parameters: { barmanObjectName: 'orders-source', serverName: 'main-db' } },
      },
    ],
    plugins: [{ parameters: { barmanObjectName: 'orders', serverName: 'orders' } }],
  });
  const { spec: read } = one(rendering, 'ObjectStore', 'orders-source');
  expect(read.configuration.destinationPath).toBe('s3://backups/legacy');
  expect(read.retentionPolicy).toBeUndefined();
});

test.each([
  [true, ['pg_cron']],
  [false, ['pg_cron', 'pglogical']],
])('a clone with quiet: %s preloads %j', (quiet, wanted) => {
  const load = { kind: 'pg_basebackup', from: { host: 'old.example.org', user: 'copier' }, quiet };
  const rendering = renderWith({ load, preloadLibraries: ['pg_cron', 'pglogical'] });
  expect(one(rendering, 'Cluster', 'orders').spec.postgresql.shared_preload_libraries).toEqual(
    wanted,
  );
});
