import type { ClusterApi } from '../../operations/kubernetes/api';
import { sqlName } from '../../operations/postgres/sql/psql';
import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import { sizeQuery } from '../../operations/postgres/sql/table-room';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

const ODD = sqlName(`it's "$(odd)" \\ :x`);
const ORIGIN = 'Keelson restore found, begun at noon';
const INVOICES = `CREATE TABLE invoices (id int PRIMARY KEY, note text);
  INSERT INTO invoices SELECT g, md5(g::text) FROM generate_series(1, 300) g;
  ALTER TABLE invoices OWNER TO app;`;
const MOODS = `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE moods AS SELECT 'ok'::mood AS is_now;`;
const FORCED = `ALTER TABLE invoices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;`;

let scratch: LocalPostgres;
let live: LocalPostgres;
let api: ClusterApi;
let postgres: PsqlPostgres;

beforeAll(async () => {
  const port = await freePort();
  scratch = new LocalPostgres('scratch', '127.0.0.2', port);
  live = new LocalPostgres('live', '127.0.0.3', port);
  await Promise.all([scratch.start(), live.start('wal_level = logical')]);
  const roles = 'CREATE ROLE app; CREATE ROLE other; CREATE ROLE reader IN ROLE pg_read_all_data';
  await Promise.all([scratch, live].map((server) => server.admin(roles, 'postgres')));
  api = localApi([scratch, live]);
  postgres = new PsqlPostgres(api);
});
afterAll(() => Promise.all([scratch.stop(), live.stop()]));

/** The database as it was at the target, and as it is. */
async function given(then: string, now = '') {
  const fresh = 'DROP DATABASE IF EXISTS app WITH (FORCE); CREATE DATABASE app;\n\\connect app\n';
  await Promise.all([scratch.admin(fresh + then, 'postgres'), live.admin(fresh + now, 'postgres')]);
}

const find = (...names: string[]) => postgres.findTables(scratch.pod, 'app', names);

async function load(names: string[], through = api, standbys = [] as (typeof live.pod)[]) {
  const tables = (await find(...names)).map(({ table }) => table!);
  const copy = { database: 'app', tables, schema: 'found', origin: ORIGIN, standbys };
  return new PsqlPostgres(through).copyTables(scratch.pod, live.pod, {
    ...copy,
    host: scratch.host,
  });
}

const countAs = (role: string, table: string) =>
  live.admin(`SET ROLE ${role}; SELECT count(*) FROM ${table}`).catch(({ message }) => message);
const isLoaded = async () => (await live.admin("SELECT to_regnamespace('found')")) !== '';

test('what the live table lacks is counted by its key, or else by all its values', async () => {
  const tables = `${INVOICES} CREATE TABLE log (n int); INSERT INTO log VALUES (1), (1), (2);`;
  const since =
    "DELETE FROM invoices WHERE id > 290; UPDATE invoices SET note = ''; DELETE FROM log; INSERT INTO log VALUES (1)";
  await given(`${tables} CREATE TABLE gone AS SELECT 1 AS n`, tables + since);
  expect((await load(['invoices', 'log', 'gone'])).tables.map(({ lacked }) => lacked)).toEqual([
    10, 2, 1,
  ]);
});

test('several tables arrive with their values, and a second attempt adds nothing', async () => {
  await given(`${INVOICES}
    CREATE SCHEMA old; CREATE TABLE old.invoices AS SELECT 7 AS id;
    CREATE TABLE empty (id int); CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES;
    CREATE TABLE ${ODD} AS SELECT E'\\\\.' AS ${ODD}, 0.1::float8 + 0.2 AS sum, date '2026-02-01' AS day;
    ALTER DATABASE app SET extra_float_digits = 0; ALTER DATABASE app SET DateStyle = 'SQL, DMY'`);
  const names = [ODD, 'empty', 'bare', 'invoices', 'old.invoices'];
  const loaded = await load(names);
  expect(loaded.tables.map(({ name, rows }) => [name, rows])).toEqual([
    [`"found".${ODD}`, 1],
    ['"found"."empty"', 0],
    ['"found"."bare"', 1],
    ['"found"."public_invoices"', 300],
    ['"found"."old_invoices"', 1],
  ]);
  expect(await live.admin(`TABLE found.${ODD}`)).toBe('\\.|0.30000000000000004|2026-02-01');
  expect(await countAs('app', 'found.public_invoices')).toBe('300');
  expect(await load(names)).toEqual(loaded);
});

test('when one table cannot be loaded, none is', async () => {
  await given(`${INVOICES} ${MOODS}`, "CREATE TYPE mood AS ENUM ('other')");
  await expect(load(['invoices', 'moods'])).rejects.toThrow('invalid input value for enum');
  expect(await isLoaded()).toBe(false);
});

test('a column whose type is gone arrives as text', async () => {
  await given(MOODS);
  await load(['moods']);
  expect(await live.admin('SELECT is_now, pg_typeof(is_now) FROM found.moods')).toBe('ok|text');
});

test('a name that fits no table is answered with those like it', async () => {
  await given(`${INVOICES} CREATE TABLE "OrderItems" (); CREATE TABLE foo ();
    CREATE SCHEMA old; CREATE TABLE old.invoices ()`);
  const names = ['public.OrderItems', 'old.invoice', 'Order Items', 'public.bar', 'a.b.c.d', '"'];
  expect((await find(...names)).map(({ table, near }) => table ?? near)).toEqual([
    ['public."OrderItems"'],
    ['old.invoices', 'public.invoices'],
    ['public."OrderItems"'],
    [],
    [],
    [],
  ]);
  await expect(postgres.findTables(live.pod, 'ap', ['invoices'])).rejects.toThrow(
    'has no database "ap"; check --database',
  );
});

test('an unlogged table is known as such, at any depth of partitions or children', async () => {
  await given(`${INVOICES} CREATE UNLOGGED TABLE sessions ();
    CREATE TABLE events (id int) PARTITION BY LIST (id);
    CREATE TABLE kept PARTITION OF events FOR VALUES IN (1);
    CREATE TABLE rest PARTITION OF events DEFAULT PARTITION BY LIST (id);
    CREATE UNLOGGED TABLE quick PARTITION OF rest DEFAULT;
    CREATE TABLE parent (); CREATE UNLOGGED TABLE child () INHERITS (parent)`);
  const found = await find('sessions', 'events', 'parent', 'kept', 'invoices');
  expect(found.map(({ table }) => table!.notBackedUp)).toEqual([
    { qualified: 'public.sessions', is: 'unlogged' },
    { qualified: 'public.quick', is: 'unlogged' },
    { qualified: 'public.child', is: 'unlogged' },
    undefined,
    undefined,
  ]);
});

describe('the copy is no more readable than the original', () => {
  test.each([
    ['then and now', INVOICES + FORCED, INVOICES + FORCED],
    ['on a table that is gone', INVOICES + FORCED, ''],
    ['since the target', INVOICES, INVOICES + FORCED],
  ])('with row-level security forced %s', async (_when, then, now) => {
    await given(then, now);
    expect((await load(['invoices'])).tables).toMatchObject([{ superuserOnly: true }]);
    expect(await countAs('reader', 'found.invoices')).toBe('0');
    expect(await countAs('app', 'found.invoices')).toContain('permission denied');
    expect(await countAs('postgres', 'found.invoices')).toBe('300');
  });

  test('with row-level security that spares the owner', async () => {
    await given(`${INVOICES} ALTER TABLE invoices ENABLE ROW LEVEL SECURITY`);
    expect((await load(['invoices'])).tables).toMatchObject([{ superuserOnly: false }]);
    expect(await countAs('reader', 'found.invoices')).toBe('0');
    expect(await countAs('app', 'found.invoices')).toBe('300');
  });

  test('under default privileges', async () => {
    await given(
      INVOICES,
      `ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO other, PUBLIC;
      ALTER DEFAULT PRIVILEGES FOR ROLE postgres, app GRANT USAGE ON SCHEMAS TO PUBLIC`,
    );
    await load(['invoices']);
    expect(await countAs('other', 'found.invoices')).toContain('permission denied for table');
  });

  test('when the table has another owner by now', async () => {
    await given(INVOICES, `${INVOICES} ALTER TABLE invoices OWNER TO other`);
    expect((await load(['invoices'])).tables).toMatchObject([{ superuserOnly: true }]);
    for (const role of ['app', 'other'])
      expect(await countAs(role, 'found.invoices')).toContain('permission denied');
  });

  test('and no less, with two owners', async () => {
    await given(`${INVOICES} CREATE TABLE theirs AS SELECT 1; ALTER TABLE theirs OWNER TO other`);
    await load(['invoices', 'theirs']);
    expect(await countAs('other', 'found.theirs')).toBe('1');
    expect(await countAs('app', 'found.theirs')).toContain('permission denied');
  });
});

describe('room', () => {
  const BIG = `CREATE TABLE big AS SELECT g AS id, repeat(md5(g::text), 30) AS note
    FROM generate_series(1, 10000) g;`;
  const STANDBY = { namespace: 'replica', name: 'live-2' };

  /** In one pod, `df` finds volumes of 100Mi with so many Mi free. */
  const withFree = (pod: string, data: number, wal?: number) =>
    ({
      exec: async (at, container, command, input) => {
        if (command[0] !== 'df' || at.name !== pod) return api.exec(at, container, command, input);
        const lines = command.slice(2).map((path) => {
          const [name, free] = wal && path.includes('pg_wal') ? ['wal', wal] : ['data', data];
          return `/dev/${name} 102400 0 ${free * 1024} 50% /${name}`;
        });
        return { succeeded: true, output: ['Filesystem', ...lines].join('\n'), errors: '' };
      },
    }) as ClusterApi;

  test.each([
    ['the data volume, which holds the WAL too', withFree('live-1', 30), [], '/data in pod live-1'],
    ['the WAL volume', withFree('live-1', 90, 15), [], '/wal in pod live-1'],
    ["a replica's volume", withFree('live-2', 30), [STANDBY], '/data in pod live-2'],
  ])('a table too large for %s is refused', async (_volume, through, standbys, where) => {
    await given(BIG);
    await expect(load(['big'], through, standbys)).rejects.toThrow(`of ${where}, which can spare`);
    expect(await isLoaded()).toBe(false);
  });

  test('the same table fits when its WAL has a volume of its own', async () => {
    await given(BIG);
    expect((await load(['big'], withFree('live-1', 30, 30))).tables[0]?.rows).toBe(10000);
  });

  test.each([
    ['narrow rows', 'CREATE TABLE big AS SELECT generate_series(1, 50000) AS id'],
    ['wide rows', BIG],
    [
      'a column that was added later',
      `CREATE TABLE big AS SELECT generate_series(1, 5000) AS id;
      ALTER TABLE big ADD note text DEFAULT repeat('x', 500)`,
    ],
    [
      'large values',
      `CREATE TABLE big AS SELECT g, string_agg(md5((g * h)::text), '')
      FROM generate_series(1, 100) g, generate_series(1, 1000) h GROUP BY g`,
    ],
  ])('the estimate for %s is above the real size, and under twice it', async (_shape, sql) => {
    await given(sql);
    const { bytes } = JSON.parse(await scratch.admin(sizeQuery((await find('big'))[0]!.table!)));
    await load(['big']);
    const real = Number(await live.admin("SELECT pg_table_size('found.big')"));
    expect(bytes).toBeGreaterThan(real);
    expect(bytes).toBeLessThan(2 * real);
  });

  test("a load whose WAL would cost a subscriber's slot is refused", async () => {
    await given(
      BIG.replace('10000', '20000'),
      "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')",
    );
    await live.admin('ALTER SYSTEM SET max_slot_wal_keep_size = 1; SELECT pg_reload_conf()');
    try {
      const limit = 'SHOW max_slot_wal_keep_size';
      await until('the limit', async () => (await live.admin(limit)) === '1MB');
      await expect(load(['big'])).rejects.toThrow('slot feed is lost after');
      expect(await isLoaded()).toBe(false);
    } finally {
      await live.admin('ALTER SYSTEM RESET max_slot_wal_keep_size; SELECT pg_reload_conf()');
      await live.admin("SELECT pg_drop_replication_slot('feed')");
    }
  });
});

test('side schemas are listed for as long as they exist', async () => {
  await given(INVOICES, 'CREATE SCHEMA mine');
  await load(['invoices']);
  expect(await postgres.sideSchemas(live.pod)).toEqual([
    { database: 'app', schema: 'found', tables: ['found.invoices'] },
  ]);
  await live.admin('DROP SCHEMA found CASCADE');
  expect(await postgres.sideSchemas(live.pod)).toEqual([]);
});

test('under a publication of all tables, a subscriber carries on and the copy outlives a crash', async () => {
  const large = `INSERT INTO invoices SELECT 0, string_agg(md5(g::text), '') FROM generate_series(1, 2000) g`;
  await given(
    INVOICES + large,
    'CREATE TABLE notes (id int); CREATE PUBLICATION everything FOR ALL TABLES',
  );
  const publisher = `host=${live.folder} port=${live.env.PGPORT} dbname=app user=postgres`;
  await scratch.admin(
    `CREATE DATABASE subscriber;\n\\connect subscriber
    CREATE TABLE notes (id int);
    CREATE SUBSCRIPTION feed CONNECTION '${publisher}' PUBLICATION everything WITH (copy_data = off)`,
  );
  const passesOn = async (id: number) => {
    await live.admin(`INSERT INTO notes VALUES (${id})`);
    const last = () => scratch.admin('SELECT max(id) FROM notes', 'subscriber');
    await until(`row ${id} at the subscriber`, async () => (await last()) === String(id));
  };

  expect((await load(['invoices'])).published).toBe(true);
  await passesOn(1);
  for (const write of ['TRUNCATE found.invoices', 'INSERT INTO found.invoices VALUES (1)'])
    await expect(live.admin(write)).rejects.toThrow('would halt subscribers');
  await live.crash();
  expect(await countAs('app', 'found.invoices')).toBe('301');

  // As the outcome says, a refresh must wait until the schema is dropped.
  const refresh = () => scratch.admin('ALTER SUBSCRIPTION feed REFRESH PUBLICATION', 'subscriber');
  await expect(refresh()).rejects.toThrow('schema "found" does not exist');
  await live.admin('DROP TABLE found.invoices; DROP SCHEMA found CASCADE');
  await refresh();
  await passesOn(2);
});
