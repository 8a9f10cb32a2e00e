import * as fs from 'node:fs';
import { PsqlAnalytics } from '../../operations/postgres/psql-analytics';
import { sqlName, sqlText } from '../../operations/postgres/psql';
import { freePort, localApi, LocalPostgres, PASSWORD } from './local-postgres';

const ODD = `Mart "1".* $é'\\ :x`;
const access = { database: 'app', schemas: ['dbt', ODD], readOnly: true };
const first = { ...access, password: PASSWORD, attempt: 1, seconds: 300 };

let old: LocalPostgres;
let fresh: LocalPostgres;
let analytics: PsqlAnalytics;
const refresh = () => ({ ...first, attempt: 5, from: { pod: old.pod, host: old.host } });

/** Makes the server a newly restored copy of a source that held `sql`. */
function restore(server: LocalPostgres, sql = '') {
  return server.admin(
    `DROP DATABASE IF EXISTS app WITH (FORCE);
    CREATE DATABASE app;
    SELECT 'COMMENT ON ROLE keelson_copy IS NULL' WHERE to_regrole('keelson_copy') > 0 \\gexec
    \\connect app
    CREATE TABLE orders AS SELECT 1 AS id;
    ${sql}`,
    'postgres',
  );
}

async function inService(sql: string, source = '') {
  await Promise.all([restore(old, source), restore(fresh)]);
  await analytics.prepare(old.pod, first);
  await analytics.thaw(old.pod, access, 1);
  await old.user(sql);
}

beforeAll(async () => {
  const port = await freePort();
  old = new LocalPostgres('old', '127.0.0.2', port, process.env.KEELSON_OLDER_POSTGRES);
  fresh = new LocalPostgres('fresh', '127.0.0.1', port);
  analytics = new PsqlAnalytics(localApi([old, fresh]));
  const role = `CREATE ROLE analytics LOGIN PASSWORD ${sqlText(PASSWORD)} IN ROLE pg_read_all_data`;
  await Promise.all(
    [old, fresh].map(async (server) => {
      await server.start();
      await server.admin(`SET log_statement = none; ${role}`, 'postgres');
    }),
  );
});

afterAll(() => Promise.all([old.stop(), fresh.stop()]));

test('carries tables, partitions, sequences and views, and reports a stale view', async () => {
  await inService(
    `CREATE TABLE dbt.facts (id serial PRIMARY KEY, note text);
    INSERT INTO dbt.facts (note) VALUES ('é'), (E'\\\\.'), (NULL);
    ALTER TABLE dbt.facts ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE TABLE dbt.days (day int) PARTITION BY LIST (day);
    CREATE TABLE dbt.day1 PARTITION OF dbt.days FOR VALUES IN (1);
    INSERT INTO dbt.days VALUES (1), (1);
    CREATE TABLE ${sqlName(ODD)}."a b" AS SELECT 7 AS n;
    CREATE MATERIALIZED VIEW dbt.total AS SELECT count(*) FROM orders;
    CREATE VIEW dbt.stale AS SELECT gone FROM orders;`,
    'ALTER TABLE orders ADD gone int;',
  );
  await fresh.admin(`INSERT INTO orders VALUES (2);
    CREATE SCHEMA dbt; CREATE TABLE dbt.leaked (n int); CREATE VIEW report AS TABLE dbt.leaked;`);
  await analytics.freeze(old.pod, access, 5);

  expect(await analytics.prepare(fresh.pod, refresh())).toEqual({
    schemas: [ODD, 'dbt'],
    tables: 4,
    bytes: expect.any(Number),
    errors: [expect.stringContaining('view public.report'), expect.stringMatching(/gone.* not ex/)],
  });
  await expect(fresh.user('INSERT INTO dbt.days VALUES (1)')).rejects.toThrow('permission denied');
  await analytics.thaw(fresh.pod, access, 5);
  expect(
    await fresh.user(`ALTER TABLE dbt.facts DISABLE ROW LEVEL SECURITY;
      INSERT INTO dbt.facts (note) VALUES ('next');
      SELECT string_agg(id || note, ' ' ORDER BY id), (SELECT count(*) FROM dbt.days),
        (TABLE ${sqlName(ODD)}."a b"), (TABLE dbt.total), to_regclass('dbt.leaked') FROM dbt.facts`),
  ).toBe('1é 2\\. 4next|2|7|2|');
  expect(await old.admin("SELECT rolcanlogin FROM pg_roles WHERE rolname ~ 'carrier'")).toBe('f');
  for (const { folder } of [old, fresh]) {
    expect(fs.readFileSync(`${folder}/log`, 'utf8')).not.toMatch(/PASSWORD E|\$word/);
  }
});
