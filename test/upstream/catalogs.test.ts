import * as fs from 'node:fs';
import { PsqlCatalogs } from '../../operations/postgres/sql/psql-catalogs';
import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

const ODD = `it's "odd"; --`;
const ODD_NAME = `"it's ""odd""; --"`;

let source: LocalPostgres;
let copy: LocalPostgres;
let catalogs: PsqlCatalogs;

beforeAll(async () => {
  const port = await freePort();
  source = new LocalPostgres('source', '127.0.0.1', port);
  copy = new LocalPostgres('copy', '127.0.0.2', port);
  for (const server of [source, copy]) {
    await server.start(
      'wal_level = logical\nmax_logical_replication_workers = 7\nwal_retrieve_retry_interval = 100ms',
    );
    await server.admin('CREATE DATABASE app', 'postgres');
    await server.admin(`CREATE TABLE ${ODD_NAME} (n int PRIMARY KEY)`);
  }
  catalogs = new PsqlCatalogs(localApi([source, copy]));
  await source.admin(`CREATE PUBLICATION feed FOR ALL TABLES; INSERT INTO ${ODD_NAME} VALUES (1)`);
  const connection = `host=${source.folder} port=${port} dbname=app user=postgres`;
  await copy.admin(
    `CREATE SUBSCRIPTION ${ODD_NAME} CONNECTION '${connection}' PUBLICATION feed
     WITH (slot_name = feed, failover)`,
  );
});
afterAll(() => Promise.all([source.stop(), copy.stop()]));

const holds = (rows: string) =>
  until(`the rows ${rows}`, async () => {
    return (
      (await copy.admin(`SELECT string_agg(n::text, ',' ORDER BY n) FROM ${ODD_NAME}`)) === rows
    );
  });

test('the SQL that reloads a subscription brings back rows that it had been sent', async () => {
  await holds('1');
  await source.admin(`INSERT INTO ${ODD_NAME} VALUES (2)`);
  await holds('1,2');
  const subscription = { database: 'app', name: ODD };
  await catalogs.setEnabled(copy.pod, [subscription], false);
  expect(await catalogs.subscriptions(copy.pod)).toEqual([{ ...subscription, enabled: false }]);
  await copy.admin(`DELETE FROM ${ODD_NAME} WHERE n = 2`);
  await source.admin(`INSERT INTO ${ODD_NAME} VALUES (3)`);

  for (const sql of await catalogs.reloadSql(copy.pod, 'app')) await copy.admin(sql);
  await holds('1,2,3');
  await source.admin(`INSERT INTO ${ODD_NAME} VALUES (4)`);
  await holds('1,2,3,4');
});

test('subscriptions that share a table are reloaded together, and two-phase ones never', async () => {
  for (const server of [source, copy]) {
    await server.admin('CREATE DATABASE shards');
    await server.admin('CREATE TABLE events (n int PRIMARY KEY)', 'shards');
  }
  await source.admin('INSERT INTO events VALUES (1), (2)', 'shards');
  const subscribe = async (name: string, n: number, twoPhase = false) => {
    await source.admin(`CREATE PUBLICATION ${name} FOR TABLE events WHERE (n = ${n})`, 'shards');
    const from = `host=${source.folder} port=${source.env.PGPORT} dbname=shards user=postgres`;
    const options = `PUBLICATION ${name} WITH (two_phase = ${twoPhase})`;
    await copy.admin(`CREATE SUBSCRIPTION ${name} CONNECTION '${from}' ${options}`, 'shards');
  };
  const answers = (sql: string, wanted: string) =>
    until(wanted, async () => (await copy.admin(sql, 'shards')) === wanted);
  const isLoaded = async () => {
    await answers("SELECT count(*) FROM pg_subscription_rel WHERE srsubstate <> 'r'", '0');
    expect(await copy.admin('SELECT sum(n) FROM events', 'shards')).toBe('3');
  };
  await subscribe('one', 1);
  await subscribe('two', 2);
  await isLoaded();
  await copy.admin('DELETE FROM events', 'shards');
  for (const sql of await catalogs.reloadSql(copy.pod, 'shards')) await copy.admin(sql, 'shards');
  await isLoaded();

  await subscribe('prepared', 3, true);
  await answers("SELECT subtwophasestate FROM pg_subscription WHERE subname = 'prepared'", 'e');
  expect(await catalogs.reloadSql(copy.pod, 'shards')).toEqual([]);
  for (const name of ['one', 'two', 'prepared'])
    await copy.admin(`DROP SUBSCRIPTION ${name}`, 'shards');
});

test('slots are listed with their settings, and failover can be set', async () => {
  await source.admin("SELECT pg_create_logical_replication_slot('late', 'pgoutput')");
  await catalogs.setFailover(source.pod, { database: 'app', name: 'late' });
  const logical = { database: 'app', plugin: 'pgoutput', failover: true, invalid: false };
  expect(await catalogs.slots(source.pod)).toMatchObject([
    { name: 'feed', ...logical },
    { name: 'late', ...logical },
  ]);
  await catalogs.dropSlots(source.pod, ['late', 'absent']);
  expect(await catalogs.slots(source.pod)).toHaveLength(1);
});

test('only unlogged tables with rows are named', async () => {
  await copy.admin('CREATE UNLOGGED TABLE empty (n int); CREATE UNLOGGED TABLE "Full" AS SELECT 1');
  expect(await catalogs.unloggedTables(copy.pod)).toEqual(['app.public."Full"']);
});

test("roles get the source's logins, a dropped one none, and no hash is logged", async () => {
  const roles = `CREATE ROLE same LOGIN; CREATE ROLE managed LOGIN PASSWORD 'own';
    CREATE ROLE ${ODD_NAME} LOGIN PASSWORD 'own'; CREATE ROLE revoked LOGIN;`;
  await source.admin(`${roles} ALTER ROLE revoked NOLOGIN VALID UNTIL '2020-01-01'`);
  await copy.admin(`${roles} CREATE ROLE dropped LOGIN PASSWORD 'own'`);
  const logins = await catalogs.logins(source.pod);
  expect(await catalogs.setLogins(copy.pod, logins, ['managed'])).toEqual([
    'dropped',
    ODD,
    'revoked',
  ]);
  const stateOf = (server: LocalPostgres, role: string) =>
    server.admin(`SELECT rolcanlogin, rolpassword, coalesce(rolvaliduntil, 'infinity')
      FROM pg_authid WHERE rolname = $$${role}$$`);
  for (const role of [ODD, 'revoked', 'same'])
    expect(await stateOf(copy, role)).toBe(await stateOf(source, role));
  expect(await stateOf(copy, 'managed')).not.toBe(await stateOf(source, 'managed'));
  expect(await stateOf(copy, 'dropped')).toBe('f||infinity');
  expect(await catalogs.setLogins(copy.pod, logins, ['managed'])).toEqual([]);
  expect(fs.readFileSync(`${copy.folder}/log`, 'utf8')).not.toContain('SCRAM-SHA-256');
});

test("a detached copy can drop its subscription and leave the source's slot", async () => {
  await copy.admin(`CREATE FOREIGN DATA WRAPPER remote; CREATE SERVER far FOREIGN DATA WRAPPER remote;
    CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (password 'secret');
    CREATE USER MAPPING FOR ${ODD_NAME} SERVER far OPTIONS (password 'secret')`);
  await catalogs.detach(copy.pod);
  await catalogs.removeCredentials(copy.pod, ['managed']);
  expect(await copy.admin('SELECT subenabled, subconninfo FROM pg_subscription')).toBe('f|');
  expect(await copy.admin('SELECT count(*) FROM pg_user_mappings')).toBe('0');
  expect(await copy.admin("SELECT rolname FROM pg_authid WHERE rolpassword <> ''")).toBe('managed');
  await copy.admin(`DROP SUBSCRIPTION ${ODD_NAME}`);
  expect(await catalogs.slots(source.pod)).toMatchObject([{ name: 'feed' }]);
});

test('a command that a signal ends is unknown, so it is tried again', async () => {
  const killed = localApi([copy], (call) => void (call.env = { ...call.env, PATH: copy.folder }));
  fs.writeFileSync(`${copy.folder}/sh`, '#!/bin/sh\nkill -9 $$\n', { mode: 0o755 });
  fs.symlinkSync('/usr/bin/env', `${copy.folder}/env`);
  await expect(new PsqlPostgres(killed).disk(copy.pod)).rejects.toMatchObject({ status: 0 });
});
