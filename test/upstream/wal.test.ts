// The program that reads WAL: on fixtures from every major, and on a real server's archive.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import type { TransactionQuery } from '../../operations/session/wal';
import { MAJORS } from '../../upstream/generated/parameters';
import { localApi } from './local-postgres';
import { ALL_TIME, readerOf, SEGMENT_BYTES, sourceOf, unpacked, FIXTURES } from './local-wal';
import { UndoLab } from './undo-lab';
import { COMPRESSION, LISTED, SCHEMA, WORKLOAD } from './wal-workload';

const lab = new UndoLab();

beforeAll(() => lab.start());
afterAll(() => lab.stop());

async function writeFixture() {
  const major = Math.floor(
    Number(await lab.live.admin('SHOW server_version_num', 'postgres')) / 10000,
  );
  await lab.given('SELECT');
  await lab.live.admin(SCHEMA);
  await lab.flush();
  const earlier = fs.readdirSync(lab.archive);
  await lab.live.admin(`CHECKPOINT; SET wal_compression = ${COMPRESSION[major]}; ${WORKLOAD}`);
  await lab.flush();
  const folder = path.join(FIXTURES, String(major));
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder);
  for (const name of fs.readdirSync(lab.archive).filter((file) => !earlier.includes(file)))
    fs.writeFileSync(
      path.join(folder, `${name}.br`),
      brotliCompressSync(fs.readFileSync(path.join(lab.archive, name))),
    );
}
if (process.env.KEELSON_WRITE_FIXTURE) beforeAll(writeFixture);

const EVERYTHING = { ...ALL_TIME, tables: [], limit: 20 };

test.each(MAJORS)(
  'the WAL of PostgreSQL %i is read, with no server and no backup to name its tables',
  async (major) => {
    const folder = unpacked(major);
    const [wal, source] = [readerOf(folder), sourceOf(folder)];
    const { transactions, total } = await wal.transactions(source, EVERYTHING);
    expect(
      transactions.map(({ tables }) =>
        JSON.parse(JSON.stringify(tables).replace(/\(schema 2200\)/g, 'public')),
      ),
    ).toEqual(LISTED);
    expect(total).toBe(LISTED.length);
    const [moved, prepared] = [transactions[5]!, transactions[6]!];
    const { xid, committedAt } = prepared;
    expect(await wal.commit(source, prepared.id)).toEqual({
      xid,
      committedAt,
      isPrepared: true,
      previousXid: moved.xid,
    });
    fs.rmSync(folder, { recursive: true });
  },
);

test.each([
  ['is cut short', (bytes: Buffer) => bytes.subarray(0, 100_000), 'is damaged'],
  ['ends in zeros', (bytes: Buffer) => bytes.fill(0, 20_000), 'is damaged'],
  ['is of a later major', (bytes: Buffer) => bytes.fill(0xff, 0, 1), 'upgrade Keelson'],
])('a segment that %s is not taken for the end', async (_what, damage, said) => {
  const folder = unpacked(17);
  const file = path.join(folder, fs.readdirSync(folder)[0]!);
  fs.writeFileSync(file, damage(fs.readFileSync(file)));
  await expect(readerOf(folder).transactions(sourceOf(folder), EVERYTHING)).rejects.toThrow(said);
  fs.rmSync(folder, { recursive: true });
});

describe('on a real archive', () => {
  const MANY = 30_000;
  const BIG = `CREATE TABLE big (id int PRIMARY KEY, note text); CREATE TABLE other (id int PRIMARY KEY);
    INSERT INTO big SELECT generate_series(1, ${MANY})`;
  const counts = async (query: Partial<TransactionQuery>) =>
    (await lab.transactions(query)).transactions.map(({ database, tables, partial }) => [
      database,
      ...tables.map(
        ({ name, inserted, updated, deleted }) => `${name} ${inserted} ${updated} ${deleted}`,
      ),
      ...(partial ? ['partial'] : []),
    ]);

  test('the id is the LSN that pg_waldump gives, and TOAST is left out, whoever names the tables', async () => {
    await lab.given(`${BIG}; VACUUM FULL pg_class; VACUUM FULL pg_namespace`);
    const since = await lab.now();
    const id = await lab.accident(
      "UPDATE big SET note = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g) WHERE id < 4; DELETE FROM big WHERE id > 10",
    );
    for (const names of [lab.live.pod, undefined]) {
      expect(await counts({ since, names })).toEqual([['app', `public.big 0 3 ${MANY - 10}`]]);
      expect((await lab.transactions({ since, names })).transactions[0]!.id).toBe(id);
    }
  });

  test('the filters choose, and a misspelt one is refused', async () => {
    await lab.given(BIG);
    const since = await lab.now();
    await lab.inBoth('DELETE FROM big WHERE id < 3; INSERT INTO other VALUES (1)');
    const until = await lab.now();
    await lab.live.admin('DELETE FROM other; DROP TABLE big');
    expect(await counts({ since, until, database: 'app' })).toEqual([
      ['app', 'public.big 0 0 2'],
      ['app', 'public.other 1 0 0'],
    ]);
    expect(await counts({ since, tables: ['Public.OTHER'], limit: 1 })).toEqual([
      ['app', 'public.other 0 0 1'],
    ]);
    await expect(counts({ since, tables: ['othre'] })).rejects.toThrow('did you mean "other"');
    await expect(counts({ since, database: 'ap' })).rejects.toThrow('did you mean "app"');
  });

  test('many truncations do not hide a delete, and a dropped database is listed', async () => {
    await lab.given(BIG);
    const since = await lab.now();
    await lab.live.admin(`DELETE FROM big; ${'TRUNCATE other;'.repeat(6)} DROP DATABASE control`);
    const { transactions, notices } = await lab.transactions({ since, limit: 2 });
    expect(transactions).toMatchObject([
      { database: 'control', dropsDatabase: true },
      { tables: [{ deleted: MANY }] },
    ]);
    expect(notices).toEqual(['6 more transactions dropped or truncated something; raise --limit.']);
  });

  test('a truncation is not hidden by a rewrite', async () => {
    await lab.given(BIG);
    const since = await lab.now();
    await lab.accident('TRUNCATE big; ALTER TABLE big ALTER id TYPE int8');
    expect((await lab.transactions({ since })).transactions).toMatchObject([
      { tables: [{ truncated: true }] },
    ]);
  });

  test('small updates do not hide a large insert', async () => {
    await lab.given(BIG);
    const since = await lab.now();
    await lab.live.admin(
      `INSERT INTO other SELECT generate_series(1, 500); ${"UPDATE big SET note = '' WHERE id = 1;".repeat(9)}`,
    );
    expect((await counts({ since, limit: 5 })).slice(3)).toEqual([
      ['app', 'public.big 0 1 0'],
      ['app', 'public.other 500 0 0'],
    ]);
  });

  test('a transaction that began long before the period is counted whole', async () => {
    await lab.given(BIG);
    await lab.live.admin("BEGIN; DELETE FROM big; PREPARE TRANSACTION 'slow'");
    await lab.flush();
    for (let round = 0; round < 3; round++)
      await lab.live.admin('CHECKPOINT').then(() => lab.flush());
    for (const name of fs.readdirSync(lab.archive))
      fs.utimesSync(path.join(lab.archive, name), 1e9, 1e9);
    const since = await lab.now();
    await lab.live.admin("COMMIT PREPARED 'slow'");
    expect(await counts({ since })).toEqual([['app', `public.big 0 0 ${MANY}`]]);
  });

  test('a record that a crash left unfinished is passed over', async () => {
    await lab.given(BIG);
    const since = await lab.now();
    await lab.live.admin('INSERT INTO other VALUES (1)');
    const next = await lab.live.admin(
      `SELECT pg_walfile_name(pg_logical_emit_message(false, '', repeat('x', ${SEGMENT_BYTES})))`,
    );
    await lab.live.crash(() =>
      fs.rmSync(path.join(lab.live.data, 'pg_wal', next), { force: true }),
    );
    await lab.live.admin('DELETE FROM other');
    expect(await counts({ since })).toEqual([
      ['app', 'public.other 0 0 1'],
      ['app', 'public.other 1 0 0'],
    ]);
  });

  test('a copy shows that it lacks the transaction, prepared or not, and has the one before', async () => {
    await lab.given(BIG);
    await lab.live.admin('INSERT INTO other VALUES (1)');
    const id = await lab.accident(
      'DELETE FROM other',
      "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
    );
    const { xid, previousXid } = await lab.wal.commit(sourceOf(lab.archive), id);
    const copy = await lab.recoverBefore(id);
    const postgres = new PsqlPostgres(localApi([copy, lab.live]));
    await postgres.rollBackPrepared(copy.pod, xid);
    expect(await copy.admin('SELECT count(*) FROM pg_prepared_xacts')).toBe('0');
    const has = (server: typeof copy, one: number) => postgres.hasCommitted(server.pod, one);
    expect([
      await has(copy, xid),
      await has(copy, previousXid!),
      await has(copy, xid + 999),
      await has(lab.live, xid),
    ]).toEqual([false, true, false, true]);
  });
});
