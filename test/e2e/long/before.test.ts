// What goes with an undo: its refusals, restores to before a transaction or a mark, and a dead database.
import { succeeding } from '../../support/process';
import { eventually, items, kubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('before', {
  parameters: { max_prepared_transactions: 2, wal_compression: 'lz4' },
});
const { project } = shop;

beforeAll(async () => {
  await shop.start();
  await shop.sql(`CREATE TABLE notes (note text PRIMARY KEY, n int); INSERT INTO notes VALUES ('a'), ('b'), ('c');
    CREATE TABLE log AS SELECT 1 AS n`);
});
afterAll(() => shop.remove());

const keelson = (command: string, ...flags: string[]) =>
  project.keelson(command, ['orders', ...flags]);

async function listed(...flags: string[]) {
  return JSON.parse(
    (await succeeding(keelson('transactions', '--format', 'json', ...flags))).stdout,
  );
}

async function accident(sql: string): Promise<string> {
  const since = await shop.now();
  await shop.sql(sql);
  return (await listed('--since', since)).transactions[0].id;
}

test('a conflict is listed and refused, a dry run changes nothing, and the rest can be undone', async () => {
  const id = await accident('UPDATE notes SET n = 1');
  await shop.sql("UPDATE notes SET n = 2 WHERE note = 'b'");
  const values = () =>
    shop.sql("SELECT string_agg(note || coalesce(n, 0), ',' ORDER BY note) FROM notes");
  const refused = await keelson('undo', id, '--yes');
  expect([refused.code, refused.stdout]).toEqual([
    2,
    expect.stringContaining('note=b was changed since'),
  ]);
  const dry = JSON.parse(
    (await succeeding(keelson('undo', id, '--dry-run', '--skip-conflicts', '--format', 'json')))
      .stdout,
  );
  expect(dry).toMatchObject({
    undone: false,
    tables: [{ name: 'public.notes', updated: 3, conflicts: 1 }],
  });
  expect([await values(), await shop.clusterNames()]).toEqual(['a1,b2,c1', ['orders']]);
  await succeeding(keelson('undo', id, '--yes', '--skip-conflicts'));
  expect(await values()).toBe('a0,b2,c0');
});

test('an update without a key is refused, and its old rows are loaded', async () => {
  const id = await accident('UPDATE log SET n = 2');
  const { code, stdout } = await keelson('undo', id, '--yes');
  expect([code, stdout]).toEqual([2, expect.stringContaining('has no primary key')]);
  const side = /into (\S+)/.exec(stdout.split('finished: ')[1]!)![1];
  expect(await shop.sql(`SELECT (TABLE log), (TABLE ${side})`)).toBe('2|1');
});

test('an LSN at which nothing commits is refused before anything is recovered', async () => {
  const id = await accident("INSERT INTO notes VALUES ('d')");
  const wrong = `0/${(parseInt(id.slice(2), 16) - 8).toString(16)}`;
  const { code, stderr } = await keelson('restore', '--yes', '--before', wrong);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/no transaction commits at[^]*nothing was changed/),
  ]);
});

test('a prepared accident is left out of a table, and of the whole database', async () => {
  const id = await accident(
    "BEGIN; DELETE FROM notes WHERE note < 'c'; PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
  );
  await shop.sql("INSERT INTO notes VALUES ('late')");
  const { stdout } = await shop.restore(
    '--before',
    id,
    '--table',
    'notes',
    '--table',
    'log',
    '--id',
    'found',
  );
  expect(stdout).toContain(
    '4 rows into "found"."notes" (the live table lacks 2), 1 row into "found"."log" (the live table lacks 0)',
  );
  shop.append({ id: 'back', to: { before: id } });
  await project.up();
  expect(await shop.rows()).toBe('a,b,c,d');
  expect(await shop.sql('SELECT count(*) FROM pg_prepared_xacts')).toBe('0');
});

test('a copy, and a restore in place, stop before a transaction too', async () => {
  const id = await accident('DELETE FROM notes');
  const { namespace, postgres, storage, parameters } = shop.orders;
  const copyOf = { database: 'orders', to: { before: id } };
  shop.environment.databases!.staging = {
    namespace,
    postgres,
    storage,
    parameters,
    backup: false,
    copyOf,
  };
  shop.save();
  await project.up();
  const counted = project.keelson('psql', [
    'staging',
    '--superuser',
    '--',
    '-Atc',
    'SELECT count(*) FROM notes',
  ]);
  expect((await succeeding(counted)).stdout.trim()).toBe('4');
  await shop.restore('--before', id, '--mode', 'in-place', '--id', 'again');
  shop.append({ id: 'again', mode: 'in-place', to: { before: id } });
  expect(await shop.rows()).toBe('a,b,c,d');
});

test('a mark is listed, and a restore finds its backup', async () => {
  await succeeding(keelson('mark', 'before-v42'));
  await shop.sql('TRUNCATE notes');
  await succeeding(keelson('backup'));
  expect((await keelson('mark', 'before-v42')).stderr).toContain('choose another label');
  expect((await succeeding(keelson('backups'))).stdout).toContain('point before-v42');
  expect((await keelson('restore', '--yes', '--point', 'before-v24')).stderr).toContain(
    'did you mean "before-v42"',
  );
  await shop.restore('--point', 'before-v42', '--mode', 'in-place', '--no-rehearse');
  expect(await shop.rows()).toBe('a,b,c,d');
});

test('the transactions of a dead database are listed with their names', async () => {
  await shop.sql('DROP TABLE log');
  await shop.sql("DELETE FROM notes WHERE note > 'a'");
  await shop.archiveAll();
  const serving = (await shop.journal()).restores.at(-1);
  shop.append(serving.entry);
  await kubectl([
    '-n',
    shop.namespace,
    'annotate',
    'cluster',
    'orders-back',
    'cnpg.io/hibernation=on',
    '--overwrite',
  ]);
  await eventually(
    'no instance runs',
    async () =>
      (await items(shop.namespace, 'pods', '-l', 'cnpg.io/cluster=orders-back')).length === 0,
  );
  expect(await listed()).toMatchObject({
    transactions: [
      { database: 'app', tables: [{ name: 'public.log', dropped: true }] },
      { database: 'app', tables: [{ name: 'public.notes', deleted: 3 }] },
    ],
    notices: expect.arrayContaining([expect.stringContaining('It does not run')]),
  });
  const { code, stderr } = await keelson('undo', '0/1000028', '--yes');
  expect([code, stderr]).toEqual([1, expect.stringContaining('no primary of orders takes writes')]);
});
