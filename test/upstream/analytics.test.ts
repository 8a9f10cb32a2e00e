import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { sqlName, sqlText } from '../../operations/postgres/sql/psql';
import { PsqlAnalytics } from '../../operations/postgres/sql/psql-analytics';
import { type Call, freePort, localApi, LocalPostgres, PASSWORD, until } from './local-postgres';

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

function waitFor(server: LocalPostgres, query: string) {
  return until(query, async () => (await server.admin(`SELECT EXISTS (${query})`)) === 't');
}

/** Each statement runs in one session, and its errors do not stop the next. */
async function refusals(server: LocalPostgres, statements: string[], database = 'app') {
  const script = statements.map((sql) => `${sql};\n\\echo :SQLSTATE`).join('\n');
  const start = '\\set ON_ERROR_STOP off\nSET default_transaction_read_only = off;';
  const states = (await server.user(`${start}\n${script}`, database)).match(/^\w{5}$/gm);
  return Object.fromEntries(statements.map((sql, index) => [sql, states?.[index]]));
}

const each = (statements: string[], state: string) =>
  Object.fromEntries(statements.map((sql) => [sql, state]));
const DENIED = '42501';
const DONE = '00000';

/** In a script, says that it has got here, and waits for the test. */
function pause(server: LocalPostgres, name: string) {
  const file = `${server.folder}/${name}`;
  const shell = `touch ${file}.reached; until [ -e ${file}.go ]; do sleep 0.02; done`;
  return {
    shell,
    reached: () => until(name, async () => fs.existsSync(`${file}.reached`)),
    go: () => fs.writeFileSync(`${file}.go`, ''),
  };
}

const builds = ({ command }: Call) => command.some((word) => word.startsWith('timeout'));

/** Has the rows dumped by `script`, in which `dump` is the real thing. */
function dumpingRows(script: string) {
  const folder = fs.mkdtempSync(`${fresh.folder}/bin-`);
  const program = `#!/bin/sh
    dump() { PATH=\${PATH#*:} pg_dump "$@"; }
    case "$*" in *=data*) ${script} ;; *) dump "$@" ;; esac`;
  fs.writeFileSync(`${folder}/pg_dump`, program, { mode: 0o755 });
  return new PsqlAnalytics(
    localApi([old, fresh], (call) => {
      call.env = { ...call.env, PATH: `${folder}:${call.env.PATH}` };
    }),
  );
}

/** Stops a call before the first command that matches. */
function heldAt(matches: (call: Call) => boolean) {
  let reach: () => void;
  let go: () => void;
  const reached = new Promise<void>((resolve) => (reach = resolve));
  const released = new Promise<void>((resolve) => (go = resolve));
  const api = localApi([old, fresh], async (call) => {
    if (!matches(call)) return;
    reach();
    await released;
  });
  return { analytics: new PsqlAnalytics(api), reached, go: go! };
}

beforeAll(async () => {
  const port = await freePort();
  // The variable may name the programs of an older major version.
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

test('copies tables, partitions, sequences and views, and reports a stale view', async () => {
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
    leftBehind: `${sqlName(ODD)}.keelson_left_behind_5`,
  });
  expect(await fresh.user(`TABLE ${sqlName(ODD)}.keelson_left_behind_5`)).toMatch(
    /^CREATE VIEW dbt.stale AS\s+SELECT \S*gone\s+FROM public.orders;$/,
  );
  await expect(fresh.user('INSERT INTO dbt.days VALUES (1)')).rejects.toThrow('permission denied');
  await analytics.thaw(fresh.pod, access, 5);
  expect(
    await fresh.user(`ALTER TABLE dbt.facts DISABLE ROW LEVEL SECURITY;
      INSERT INTO dbt.facts (note) VALUES ('next');
      SELECT string_agg(id || note, ' ' ORDER BY id), (SELECT count(*) FROM dbt.days),
        (TABLE ${sqlName(ODD)}."a b"), (TABLE dbt.total), to_regclass('dbt.leaked')
      FROM dbt.facts`),
  ).toBe('1é 2\\. 4next|2|7|2|');
  expect(await old.admin("SELECT rolcanlogin FROM pg_roles WHERE rolname ~ 'carrier'")).toBe('f');
  for (const { folder } of [old, fresh]) {
    expect(fs.readFileSync(`${folder}/log`, 'utf8')).not.toMatch(/PASSWORD E|\$word/);
  }
});

test("production's credentials do not come along", async () => {
  await restore(
    fresh,
    `CREATE ROLE shop LOGIN PASSWORD 'production';
    CREATE FOREIGN DATA WRAPPER elsewhere; CREATE SERVER other FOREIGN DATA WRAPPER elsewhere;
    CREATE USER MAPPING FOR PUBLIC SERVER other OPTIONS (password 'production');
    CREATE SUBSCRIPTION feed CONNECTION 'password=production' PUBLICATION feed
      WITH (connect = false, slot_name = NONE);`,
  );
  const credentials = `SELECT (SELECT count(rolpassword) FROM pg_authid WHERE rolname = 'shop'),
    (SELECT count(*) FROM pg_user_mapping), (SELECT subconninfo FROM pg_subscription)`;
  expect(await fresh.user(credentials)).toBe('1|1|password=production');
  await analytics.prepare(fresh.pod, first);
  expect(await fresh.user(credentials)).toBe('0|0|');
  await fresh.admin('DROP SUBSCRIPTION feed');
});

test('gives the sizes of the databases', async () => {
  await restore(fresh);
  const sizes = await analytics.databaseSizes(fresh.pod);
  expect(Object.keys(sizes).sort()).toEqual(['app', 'postgres']);
  expect(sizes.app).toBeGreaterThan(1_000_000);
});

describe('revoking writes', () => {
  test('revokes whatever the source allowed, in every database', async () => {
    const generous = `CREATE TABLE owned (n int); ALTER TABLE owned OWNER TO analytics;
      CREATE TABLE granted (n int); GRANT UPDATE (n) ON granted TO analytics;
      CREATE TABLE open (n serial); GRANT ALL ON open, open_n_seq TO PUBLIC;
      CREATE TABLE inherited (n int); GRANT INSERT ON inherited TO writers;
      CREATE TABLE passed (n int); GRANT INSERT ON passed TO writers WITH GRANT OPTION;
      SET ROLE writers; GRANT INSERT ON passed TO PUBLIC; RESET ROLE;
      CREATE FUNCTION wipe() RETURNS void SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM open';
      SELECT lo_create(77); GRANT UPDATE ON LARGE OBJECT 77 TO PUBLIC;
      GRANT CREATE ON SCHEMA public TO PUBLIC;`;
    await restore(
      fresh,
      `CREATE ROLE writers ROLE analytics; ${generous}
      GRANT CREATE ON DATABASE app TO PUBLIC; REVOKE CONNECT, TEMP ON DATABASE app FROM PUBLIC;
      CREATE DATABASE "other's" OWNER analytics;
      \\connect "other's"
      ${generous}
      ALTER ROLE analytics CREATEDB;
      ALTER ROLE analytics IN DATABASE app SET default_transaction_read_only = on;
      ALTER ROLE postgres IN DATABASE app SET statement_timeout = 1;
      ALTER DATABASE app SET default_transaction_read_only = on;`,
    );
    await analytics.prepare(fresh.pod, first);
    await analytics.thaw(fresh.pod, access, 1);

    const writes = [
      'DROP TABLE owned',
      'UPDATE granted SET n = 1',
      'TRUNCATE open',
      "SELECT nextval('open_n_seq')",
      'INSERT INTO inherited VALUES (1)',
      'INSERT INTO passed VALUES (1)',
      'SELECT wipe()',
      "SELECT lo_put(77, 0, 'x')",
      'SELECT lo_create(0)',
      'CREATE TABLE public.mine ()',
      'CREATE SCHEMA mine',
      'CREATE DATABASE mine',
    ];
    for (const database of ['app', "other's"]) {
      expect(await refusals(fresh, writes, database)).toEqual(each(writes, DENIED));
    }
    const allowed = `CREATE TEMP TABLE t AS TABLE orders; CREATE TABLE dbt.t AS TABLE t;
      SELECT count(*) FROM dbt.t LEFT JOIN owned ON true`;
    expect(await fresh.user(allowed)).toBe('1');
    await fresh.admin(`DROP DATABASE "other's"`);
  });

  test('without schemas, reads by default only, and has nothing to freeze', async () => {
    const plain = { ...first, schemas: [] };
    await restore(fresh);
    const nothing = { schemas: [], tables: 0, bytes: 0, errors: [] };
    expect(await analytics.prepare(fresh.pod, plain)).toEqual(nothing);
    await analytics.freeze(fresh.pod, access, 2);
    await analytics.thaw(fresh.pod, plain, 2);
    expect(await fresh.user('SHOW transaction_read_only')).toBe('on');
  });

  test('leaves a writable copy its grants', async () => {
    await restore(fresh, 'GRANT INSERT ON orders TO analytics');
    await analytics.prepare(fresh.pod, { ...first, schemas: [], readOnly: false });
    expect(await fresh.user('INSERT INTO orders VALUES (2) RETURNING id')).toBe('2');
  });

  test('refuses a backup without the database', async () => {
    await expect(analytics.prepare(fresh.pod, { ...first, database: 'shop' })).rejects.toThrow(
      /VerifyFailed.*has no database shop/,
    );
  });

  test('keeps a leaked schema that a table of the source depends on', async () => {
    await restore(
      fresh,
      `CREATE SCHEMA dbt; CREATE DOMAIN dbt.euros int; ALTER TABLE orders ADD price dbt.euros`,
    );
    await expect(analytics.prepare(fresh.pod, first)).rejects.toThrow(/data of public.orders/);
    expect(await fresh.admin('SELECT count(price) FROM orders')).toBe('0');
  });
});

describe('copying schemas', () => {
  const rows = () => fresh.admin("SELECT string_agg(note, ' ' ORDER BY note) FROM dbt.facts");
  const putInService = async () => {
    await analytics.thaw(fresh.pod, access, 5);
    await fresh.user("INSERT INTO dbt.facts VALUES ('new')");
  };

  beforeAll(async () => {
    await inService(
      `CREATE TABLE dbt.facts (note text, mood mood); CREATE SEQUENCE dbt.ids;
      SELECT nextval('dbt.ids'); INSERT INTO dbt.facts VALUES ('hush', 'sad'), ('more', 'sad')`,
      "CREATE TYPE mood AS ENUM ('sad')",
    );
    await analytics.freeze(old.pod, access, 5);
  });
  beforeEach(() => restore(fresh, "CREATE TYPE mood AS ENUM ('sad')"));

  test.each([
    ['breaks off', `dump "$@" | sed '/^more/,$d'; exit 1`, /broke off/],
    ['lacks a row', `dump "$@" | grep -v ^more`, /dbt.facts had 2 rows, and has 1 rows/],
    ['lacks a position', `dump "$@" | grep -v setval`, /dbt.ids had position 2/],
  ])('fails if the dump %s', async (_, script, evidence) => {
    await expect(dumpingRows(script).prepare(fresh.pod, refresh())).rejects.toMatchObject({
      reason: 'VerifyFailed',
      detail: expect.stringMatching(evidence),
    });
  });

  test.each([
    ['a table', 'DROP TYPE mood', 'type "public.mood" does not exist'],
    ['a value', "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", 'SQLSTATE 22P02'],
  ])('fails without quoting rows if %s no longer fits', async (_, change, evidence) => {
    await fresh.admin(change);
    const failure = await analytics.prepare(fresh.pod, refresh()).catch((error) => error);
    expect(failure.reason).toBe('VerifyFailed');
    expect(failure.detail).toContain(evidence);
    expect(failure.detail).not.toMatch(/hush|sad/);
  });

  test('stops at its time limit, and starts over', async () => {
    const stuck = dumpingRows(pause(fresh, 'never').shell);
    await expect(stuck.prepare(fresh.pod, { ...refresh(), seconds: 0.7 })).rejects.toMatchObject({
      reason: 'TimedOut',
    });
    await until('a result', async () => (await analytics.prepare(fresh.pod, refresh())) !== 'busy');
    expect(await rows()).toBe('hush more');
  });

  test('is busy beside another, and what a killed one left running adds nothing', async () => {
    const midway = pause(fresh, 'midway');
    const killed = dumpingRows(`rows=$(dump "$@"); ${midway.shell}; printf '%s\\n' "$rows"`)
      .prepare(fresh.pod, refresh())
      .catch(() => 'failed');
    await midway.reached();
    expect(await analytics.prepare(fresh.pod, refresh())).toBe('busy');

    await fresh.admin(
      "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'",
    );
    expect(await analytics.prepare(fresh.pod, refresh())).toMatchObject({ tables: 1 });
    await putInService();
    midway.go();
    await killed;
    expect(await rows()).toBe('hush more new');
  });

  test.each([
    ['builds', builds],
    ['records its result', ({ input }: Call) => /CREATE EVENT TRIGGER/.test(input ?? '')],
  ])('changes nothing if another finishes before it %s', async (_, step) => {
    const late = heldAt(step);
    const answer = late.analytics.prepare(fresh.pod, { ...refresh(), attempt: 6 });
    await late.reached;
    const carried = await analytics.prepare(fresh.pod, refresh());
    await putInService();
    late.go();
    expect(await answer).toEqual(carried);
    expect(await analytics.prepare(fresh.pod, first)).toEqual(carried);
    await fresh.user("INSERT INTO dbt.facts VALUES ('still')");
    expect(await rows()).toBe('hush more new still');
    expect(await old.admin("SELECT rolcanlogin FROM pg_roles WHERE rolname ~ 'carrier'")).toBe('f');
  });

  test('succeeds for one of two that start together', async () => {
    const answers = await Promise.all([1, 2].map(() => analytics.prepare(fresh.pod, refresh())));
    expect(answers).toContainEqual(expect.objectContaining({ tables: 1 }));
    expect(await rows()).toBe('hush more');
  });

  test('ignores the record that came with the backup of another copy', async () => {
    await analytics.prepare({ ...fresh.pod, namespace: 'elsewhere' }, first);
    expect(await analytics.prepare(fresh.pod, refresh())).toMatchObject({ tables: 1 });
  });
});

describe('a dump', () => {
  const MOOD = "CREATE TYPE mood AS ENUM ('sad');";
  const file = (name = 'schemas.dump') => ({ pod: fresh.pod, path: `${fresh.folder}/${name}` });
  const loading = (schemas = access.schemas, from = file()) => ({
    ...first,
    attempt: 5,
    dump: { ...from, schemas, host: fresh.host },
  });

  beforeAll(async () => {
    await inService(
      `CREATE TABLE dbt.facts (id serial PRIMARY KEY, note text, mood mood);
      INSERT INTO dbt.facts (note) VALUES ('é'), (E'\\\\.');
      ALTER TABLE dbt.facts ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
      CREATE TABLE ${sqlName(ODD)}."a b" AS SELECT md5(n::text) FROM generate_series(1, 5000) n;
      CREATE MATERIALIZED VIEW dbt.total AS SELECT count(*) FROM orders;`,
      MOOD,
    );
    const request = { ...access, from: refresh().from, seconds: 300 };
    assert.equal(await analytics.dump(file(), request), 'done');
  });
  beforeEach(() => restore(fresh, `${MOOD} INSERT INTO orders VALUES (2)`));

  test('is sized by the schemas that exist, and leaves no login open', async () => {
    const sizes = await analytics.schemaSizes(old.pod, 'app', [ODD, 'gone']);
    expect(Object.keys(sizes)).toEqual([ODD]);
    expect(sizes[ODD]).toBeGreaterThan(5000 * 32);
    expect(await old.admin("SELECT rolcanlogin FROM pg_roles WHERE rolname ~ 'carrier'")).toBe('f');
  });

  test('gives a new copy every row, once, though two processes load it', async () => {
    const answers = await Promise.all([1, 2].map(() => analytics.prepare(fresh.pod, loading())));
    const carried = { schemas: [ODD, 'dbt'], tables: 2, bytes: expect.any(Number), errors: [] };
    expect(answers).toContainEqual(carried);
    await analytics.thaw(fresh.pod, access, 5);
    expect(
      await fresh.user(`ALTER TABLE dbt.facts DISABLE ROW LEVEL SECURITY;
        INSERT INTO dbt.facts (note) VALUES ('next');
        SELECT string_agg(id || note, ' ' ORDER BY id),
          (SELECT count(*) FROM ${sqlName(ODD)}."a b"), (TABLE dbt.total) FROM dbt.facts`),
    ).toBe('1é 2\\. 3next|5000|2');
  });

  test('gives only the schemas that are asked for', async () => {
    expect(await analytics.prepare(fresh.pod, loading([ODD]))).toMatchObject({ tables: 1 });
    expect(await fresh.admin("SELECT to_regclass('dbt.facts')")).toBe('');
  });

  test('is refused if it is cut short', async () => {
    fs.writeFileSync(file('short').path, fs.readFileSync(file().path).subarray(0, -20_000));
    await expect(analytics.prepare(fresh.pod, loading(undefined, file('short')))).rejects.toThrow(
      /VerifyFailed.*broke off.*dump stays/,
    );
  });

  test('is refused if a table no longer fits', async () => {
    await fresh.admin('DROP TYPE mood');
    await expect(analytics.prepare(fresh.pod, loading())).rejects.toThrow(
      /VerifyFailed.*type "public.mood" does not exist/,
    );
  });
});

describe('freezing', () => {
  const canWrite = async () => (await old.session('INSERT INTO dbt.log VALUES (0)')).code === 0;

  beforeEach(() =>
    inService('CREATE TABLE dbt.log (n int); CREATE VIEW dbt.seen AS TABLE dbt.log'),
  );

  test('copies every row that a busy writer saw acknowledged', async () => {
    const inserts = "SELECT format('INSERT INTO dbt.log VALUES (%s) RETURNING n', n)";
    const writer = old.session(`${inserts} FROM generate_series(1, 200000) n \\gexec`);
    const midway = pause(old, 'in-flight');
    const inFlight = old.session(`BEGIN; CREATE TABLE dbt.late AS SELECT 1;
      INSERT INTO dbt.log VALUES (-1);\n\\! ${midway.shell}\nCOMMIT;`);
    await midway.reached();
    await waitFor(old, 'SELECT FROM dbt.log');

    const frozen = analytics.freeze(old.pod, access, 5);
    await waitFor(
      old,
      "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND application_name <> 'keelson-lease'",
    );
    midway.go();
    await frozen;
    await analytics.prepare(fresh.pod, refresh());

    const { stdout, stderr } = await writer;
    expect(stderr).toContain('permission denied');
    expect((await inFlight).code).toBe(0);
    expect(await fresh.user('SELECT n FROM dbt.log ORDER BY n')).toBe(`-1\n${stdout.trim()}`);
    expect(await fresh.user('TABLE dbt.late')).toBe('1');
    expect(await refusals(old, ['DELETE FROM dbt.late'])).toEqual({
      'DELETE FROM dbt.late': DENIED,
    });
  });

  test('ends a lingering writer, and spares a reader, who cannot start writing', async () => {
    const [writing, reading] = [pause(old, 'writing'), pause(old, 'reading')];
    await old.user("BEGIN; INSERT INTO dbt.log VALUES (1); PREPARE TRANSACTION 'later'");
    const writer = old.session(`BEGIN; INSERT INTO dbt.log VALUES (2);
      \\! ${writing.shell}\nCOMMIT;`);
    const reader = old.session(`BEGIN ISOLATION LEVEL REPEATABLE READ;
      CREATE TEMP TABLE notes AS TABLE dbt.seen;\n\\! ${reading.shell}
      INSERT INTO notes VALUES (3); SELECT count(*) FROM dbt.seen; DROP VIEW dbt.seen; COMMIT;`);
    await Promise.all([writing.reached(), reading.reached()]);

    await new PsqlAnalytics(localApi([old]), 0).freeze(old.pod, access, 5);
    writing.go();
    reading.go();
    expect((await writer).code).not.toBe(0);
    expect(await reader).toMatchObject({ stdout: '0\n', stderr: expect.stringMatching(/frozen/) });
    await expect(old.user("COMMIT PREPARED 'later'")).rejects.toThrow('does not exist');
  });

  test('refuses every kind of write but to temporary tables, until it thaws', async () => {
    await old.user(`CREATE SEQUENCE dbt.ids; CREATE MATERIALIZED VIEW dbt.kept AS SELECT 1;
      GRANT ALL ON dbt.log TO PUBLIC, pg_read_all_data; GRANT UPDATE (n) ON dbt.log TO analytics;
      CREATE FUNCTION dbt.add() RETURNS void SECURITY DEFINER LANGUAGE sql
        AS 'INSERT INTO dbt.log VALUES (1)'`);
    const writes = [
      'INSERT INTO dbt.seen VALUES (1)',
      'UPDATE dbt.log SET n = 2',
      'TRUNCATE dbt.log',
      'SELECT dbt.add()',
      "SELECT nextval('dbt.ids')",
      'REFRESH MATERIALIZED VIEW dbt.kept',
      'GRANT INSERT ON dbt.log TO analytics',
      'CREATE TABLE dbt.more ()',
      'CREATE INDEX CONCURRENTLY ON dbt.log (n)',
      'ALTER TABLE dbt.log RENAME TO old',
      'DROP SCHEMA dbt CASCADE',
    ];
    const temporary = [
      'CREATE TEMP TABLE t (n serial)',
      'INSERT INTO t VALUES (1)',
      'DROP TABLE t',
    ];
    await analytics.freeze(old.pod, access, 5);
    expect(await refusals(old, writes)).toEqual(each(writes, DENIED));
    expect(await refusals(old, temporary)).toEqual(each(temporary, DONE));
    await analytics.thaw(old.pod, access, 5);
    expect(await refusals(old, writes)).toEqual(each(writes, DONE));
  });

  test('ends by itself when nobody renews it, and can then not be kept', async () => {
    const brief = new PsqlAnalytics(localApi([old]), undefined, 0);
    await brief.freeze(old.pod, access, 5);
    await until('the copy takes writes', canWrite);
    expect(await analytics.keepFrozen(old.pod, access, 5)).toBe(false);
    expect(await analytics.freeze(old.pod, access, 5)).toBe(false);
    expect(await canWrite()).toBe(true);
  });

  test('is renewed while schemas are copied, and no longer ends by itself once it is kept', async () => {
    const ends = () => old.admin('SELECT ends FROM keelson_freeze_v1.leases');
    expect(await analytics.freeze(old.pod, access, 5)).toBe(true);
    const granted = await ends();
    await analytics.prepare(fresh.pod, refresh());
    expect(await old.admin(`SELECT '${await ends()}'::timestamptz > '${granted}'`)).toBe('t');
    const watcher = "SELECT FROM pg_stat_activity WHERE application_name = 'keelson-lease'";
    await waitFor(old, watcher);
    expect(await analytics.keepFrozen(old.pod, access, 5)).toBe(true);
    await waitFor(old, `SELECT WHERE NOT EXISTS (${watcher})`);
    expect(await canWrite()).toBe(false);
  });

  test('obeys only the latest attempt', async () => {
    const steps = [
      ['freeze', 1, true],
      ['freeze', 3, false],
      ['freeze', 4, false],
      ['thaw', 3, false],
      ['thaw', 4, true],
      ['freeze', 4, true],
      ['thaw', 6, true],
      ['freeze', 6, true],
      ['freeze', 1_800_000_000_000, false],
    ] as const;
    for (const [action, attempt, writable] of steps) {
      await analytics[action](old.pod, access, attempt);
      expect([action, attempt, await canWrite()]).toEqual([action, attempt, writable]);
    }
  });
});
