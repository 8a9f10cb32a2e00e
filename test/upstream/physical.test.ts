// The physical checks, on real servers whose files and catalogs are damaged on purpose.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { PsqlPhysical } from '../../operations/postgres/physical/psql-physical';
import type { Check } from '../../operations/session/checks';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

const ODD = `it's "odd"; $(touch x) host=nowhere`;
const SCHEMA = `CREATE TABLE orders (id int PRIMARY KEY, note text, tags int[], big text);
  ALTER TABLE orders ALTER big SET STORAGE EXTERNAL;
  INSERT INTO orders SELECT n, 'private ' || n, ARRAY[n], CASE n WHEN 1 THEN repeat('x', 50000) END
    FROM generate_series(1, 3000) n;
  CREATE INDEX by_note ON orders (note); CREATE INDEX by_tag ON orders USING gin (tags);`;

async function started(...options: string[]) {
  const server = new LocalPostgres(
    'copy',
    '127.0.0.4',
    await freePort(),
    process.env.KEELSON_POSTGRES_BIN,
  );
  await server.start('autovacuum = off\nzero_damaged_pages = on', ...options);
  return server;
}

let server: LocalPostgres;
let major: number;
const physical = (on = server) => new PsqlPhysical(localApi([on]));

async function fresh(on = server) {
  await on.admin('DROP DATABASE IF EXISTS app WITH (FORCE); CREATE DATABASE app', 'postgres');
  await on.admin(SCHEMA);
}

async function checked(on = server): Promise<Record<string, Omit<Check, 'name'>>> {
  await physical(on).install(on.pod);
  let checks: Check[] | number = 0;
  await until('the checks', async () =>
    Array.isArray((checks = await physical(on).run(on.pod, { major, jobs: 2 }))),
  );
  await physical(on).remove(on.pod);
  expect(JSON.stringify(checks)).not.toContain('private');
  return Object.fromEntries(
    (checks as unknown as Check[]).map(({ name, ...rest }) => [name, rest]),
  );
}

/** `relation` is SQL that gives its OID. */
async function damage(relation: string, change: (file: string) => void, on = server) {
  const file = await on.admin(`CHECKPOINT; SELECT pg_relation_filepath(${relation})`);
  await on.crash(() => change(path.join(on.data, file)));
}

const changeByte = (at: number) => (file: string) => {
  const bytes = fs.readFileSync(file);
  bytes[at]! ^= 1;
  fs.writeFileSync(file, bytes);
};
const IN_BLOCK_1 = changeByte(2 * 8192 - 20);
const failed = (detail: unknown) => ({ result: 'failed', detail });
const PASSED = expect.objectContaining({ result: 'passed' });

beforeAll(async () => {
  server = await started('--data-checksums');
  major = Math.floor(Number(await server.admin('SHOW server_version_num', 'postgres')) / 10000);
});
beforeEach(() => fresh());
afterAll(() => server.stop());

test('a sound server passes in every database, whatever its name, and nothing is left in it', async () => {
  await server.admin(`CREATE DATABASE "${ODD.replaceAll('"', '""')}"`);
  await server.admin(`CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
    CREATE EVENT TRIGGER refuse ON ddl_command_start EXECUTE FUNCTION refuse();
    ALTER DATABASE app SET statement_timeout = 1; ALTER DATABASE app SET default_transaction_read_only = on`);
  const checks = await checked();
  expect(checks).toEqual({ amcheck: PASSED, checksums: PASSED, collations: PASSED });
  expect(checks.amcheck!.detail).toMatch(/in \d{3} tables and \d{3} indexes in 4 databases$/);
  const left = "SELECT count(*) FROM pg_namespace WHERE nspname ~ 'keelson'";
  expect([await server.admin(left), await server.admin(left, ODD)]).toEqual(['0', '0']);
  await server.admin(`DROP DATABASE "${ODD.replaceAll('"', '""')}"`, 'postgres');
});

test("an application's own amcheck is used, and stays", async () => {
  await server.admin('CREATE EXTENSION amcheck');
  expect((await checked()).amcheck).toEqual(PASSED);
  expect(await server.admin("SELECT count(*) FROM pg_extension WHERE extname = 'amcheck'")).toBe(
    '1',
  );
});

test.each([
  ['a table', "'orders'", 'table app.public.orders'],
  ['a B-tree', "'by_note'", 'index app.public.by_note'],
  ['a GIN index', "'by_tag'", 'index app.public.by_tag'],
])('a changed byte in %s fails, and only that is named', async (_what, relation, name) => {
  await damage(relation, IN_BLOCK_1);
  const fault = failed(`${name} has an invalid page in block 1`);
  expect(await checked()).toEqual({ amcheck: fault, checksums: fault, collations: PASSED });
});

test('a changed byte in TOAST names its table', async () => {
  await damage("(SELECT reltoastrelid FROM pg_class WHERE relname = 'orders')", IN_BLOCK_1);
  expect((await checked()).checksums).toEqual(
    failed(expect.stringContaining('(of app.public.orders)')),
  );
});

test('a changed byte in a table of another access method fails', async () => {
  await server.admin(`CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
    CREATE TABLE others USING other AS SELECT id FROM orders`);
  await damage("'others'", IN_BLOCK_1);
  expect((await checked()).checksums).toEqual(
    failed('table app.public.others has an invalid page in block 1'),
  );
});

test('a database whose catalog is too damaged to connect to is named', async () => {
  const strict = await started('--data-checksums');
  try {
    await fresh(strict);
    await strict.admin('ALTER SYSTEM SET zero_damaged_pages = off');
    await damage("'pg_class_oid_index'", changeByte(8000), strict);
    expect((await checked(strict)).amcheck).toEqual(
      failed('database app has an invalid page in block 0'),
    );
  } finally {
    await strict.stop();
  }
});

test('a name cannot move the cursor', async () => {
  await server.admin('ALTER TABLE orders RENAME TO "a\u001b[2J\nb"');
  await damage(
    "(SELECT indrelid FROM pg_index WHERE indexrelid = 'by_note'::regclass)",
    IN_BLOCK_1,
  );
  expect((await checked()).checksums).toEqual(
    failed('table app.public.a\\u001b[2J\\u000ab has an invalid page in block 1'),
  );
});

test.each([
  [
    'a page of zeros',
    (file: string) => fs.writeFileSync(file, fs.readFileSync(file).fill(0, 2 * 8192, 3 * 8192)),
  ],
  ['a file that is cut between two pages', (file: string) => fs.truncateSync(file, 2 * 8192)],
])('%s fails, although every checksum matches', async (_what, change) => {
  await server.admin('VACUUM orders');
  await damage("'orders'", change);
  expect((await checked()).amcheck).toEqual(
    failed('table app.public.orders has lost block 2, or its visibility map is wrong'),
  );
});

test('a table that VACUUM has shortened, and that has changed since, passes', async () => {
  await server.admin(`VACUUM orders; DELETE FROM orders WHERE id > 1000; VACUUM orders;
    UPDATE orders SET note = 'x' WHERE id % 300 = 0`);
  expect((await checked()).amcheck).toEqual(PASSED);
});

test('where checksum failures are ignored, damage is still named, and no pass is given', async () => {
  await server.admin('ALTER DATABASE app SET ignore_checksum_failure = on');
  expect((await checked()).checksums).toEqual({
    result: 'not-possible',
    detail: expect.stringMatching(/^ignore_checksum_failure is on/),
  });
  await damage("'orders'", IN_BLOCK_1);
  expect((await checked()).checksums).toEqual(
    failed('table app.public.orders has an invalid page in block 1'),
  );
});

test('a table without its file fails', async () => {
  await damage("'orders'", fs.rmSync);
  expect((await checked()).amcheck).toEqual(
    failed(expect.stringContaining('table app.public.orders lacks a file')),
  );
});

test('an index that lacks a row fails, although its pages are sound', async () => {
  const ready = (is: boolean) =>
    `UPDATE pg_index SET indisready = ${is} WHERE indexrelid = 'by_note'::regclass`;
  for (const sql of [ready(false), "INSERT INTO orders VALUES (0, 'private')", ready(true)])
    await server.admin(sql);
  const { amcheck, checksums } = await checked();
  expect(amcheck).toEqual(failed('index app.public.by_note lacks a row of its table'));
  expect(checksums!.result).toBe('not-possible');
});

test('an index in another order than its collation gives fails, and so does the version', async () => {
  await server.admin(`CREATE COLLATION english (provider = icu, locale = 'en');
    CREATE TABLE names (name text COLLATE english); INSERT INTO names VALUES ('a'), ('B'), ('c'), ('D');
    CREATE INDEX by_name ON names (name)`);
  expect((await checked()).collations).toEqual(PASSED);
  await server.admin("UPDATE pg_collation SET collversion = '1.0' WHERE collname = 'english'");
  expect((await checked()).collations).toEqual(
    failed(
      expect.stringMatching(
        /^index app.public.by_name was sorted by version 1.0 of collation english/,
      ),
    ),
  );
  await server.admin(
    `UPDATE pg_index SET indcollation = '950' WHERE indexrelid = 'by_name'::regclass`,
  );
  expect((await checked()).amcheck).toEqual(failed('index app.public.by_name is damaged'));
});

test('an error that quotes a row is not kept, and is no pass', async () => {
  await server.admin(`CREATE FUNCTION f(text) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
    CREATE INDEX by_f ON orders (f(note));
    CREATE OR REPLACE FUNCTION f(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1::int; END'`);
  expect((await checked()).amcheck).toEqual({
    result: 'not-possible',
    detail: 'index app.public.by_f could not be read (SQLSTATE 22P02)',
  });
});

test('a database that takes no connections is not proved', async () => {
  await server.admin('ALTER DATABASE app ALLOW_CONNECTIONS false', 'postgres');
  const gap = { result: 'not-possible', detail: 'database app takes no connections' };
  expect(await checked()).toEqual({ amcheck: gap, checksums: gap, collations: gap });
});

test('a schema of our name that someone else owns is neither used nor dropped', async () => {
  await server.admin(
    'DROP ROLE IF EXISTS other; CREATE ROLE other; CREATE SCHEMA keelson_checks_v1 AUTHORIZATION other',
  );
  expect((await checked()).amcheck!.result).toBe('not-possible');
  expect(await server.admin("SELECT to_regnamespace('keelson_checks_v1')")).toBe(
    'keelson_checks_v1',
  );
});

test('checks that wait are found running, begin only once, and can be stopped', async () => {
  await physical().install(server.pod);
  await server.admin("BEGIN; LOCK orders; PREPARE TRANSACTION 'held'");
  const waiting = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'keelson_checks'";
  const run = () => physical().run(server.pod, { major, jobs: 1 });
  await until(
    'both of its sessions await the lock',
    async () =>
      typeof (await run()) === 'number' &&
      (await server.admin(`${waiting} AND wait_event_type = 'Lock'`)) === '2',
  );
  await run();
  expect(await server.admin(`${waiting} AND wait_event_type = 'Lock'`)).toBe('2');
  await physical().remove(server.pod);
  await until('they have stopped', async () => (await server.admin(waiting)) === '0');
  await server.admin("ROLLBACK PREPARED 'held'");
});

test('without data checksums a changed byte goes unseen, and that is said', async () => {
  const plain = await started(...(major >= 18 ? ['--no-data-checksums'] : []));
  try {
    await fresh(plain);
    await plain.admin("CREATE TABLE notes AS SELECT repeat('a', 100) FROM generate_series(1, 200)");
    await damage("'notes'", IN_BLOCK_1, plain);
    const { amcheck, checksums } = await checked(plain);
    expect(amcheck).toEqual(PASSED);
    expect(checksums).toEqual({
      result: 'not-possible',
      detail: expect.stringContaining('are off'),
    });
    // The first item's pointer.
    await damage("'notes'", changeByte(8192 + 24), plain);
    expect((await checked(plain)).amcheck).toEqual(
      failed('table app.public.notes is damaged in block 1'),
    );
  } finally {
    await plain.stop();
  }
});
