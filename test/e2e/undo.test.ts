// Accidents under a steady writer. The schema `control` gets every write but the accidents.
import { succeeding } from '../support/process';
import { Client } from './support/client';
import { eventually, kubectl } from './support/cluster';
import { Shop, TWO_INSTANCES } from './support/shop';

const shop = new Shop('undo', TWO_INSTANCES);
const { project } = shop;
let writer: Client;

const inBoth = (sql: string) =>
  ['public', 'control'].map((name) => sql.replaceAll('@', `${name}.`)).join(';');
const SCHEMA = `
  CREATE TABLE @customers (id int PRIMARY KEY, name text);
  CREATE TABLE @invoices (id serial PRIMARY KEY, customer int REFERENCES @customers ON DELETE CASCADE, total int);
  CREATE TABLE @lines (invoice int REFERENCES @invoices ON DELETE CASCADE, n int, PRIMARY KEY (invoice, n));
  CREATE TABLE @notes (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
  INSERT INTO @customers SELECT g, md5(g::text) FROM generate_series(0, 200) g;
  INSERT INTO @invoices (customer, total) SELECT g % 200 + 1, g FROM generate_series(1, 2000) g;
  INSERT INTO @lines SELECT id, n FROM @invoices, generate_series(1, 3) n;
  INSERT INTO @notes (note) SELECT md5(g::text) FROM generate_series(1, 50) g`;
const WRITE = `${inBoth(`INSERT INTO @invoices SELECT greatest(max(id), 10000) + 1, 0, 1 FROM @invoices;
  UPDATE @customers SET name = md5(name) WHERE id = 0`)}; SELECT 'written'`;

beforeAll(async () => {
  await shop.start();
  await shop.sql(`CREATE SCHEMA control; ${inBoth(SCHEMA)}`);
  writer = new Client(shop.namespace, 'deploy/api', WRITE);
});
afterAll(async () => {
  await writer?.stop();
  await shop.remove();
});

async function moreWrites() {
  const soFar = writer.answers.length;
  await eventually('the writer goes on', () => writer.answers.length > soFar + 3);
}

/** In one snapshot, since the writer goes on. */
async function expectControl() {
  const checksum = (schema: string) =>
    ['customers', 'invoices', 'lines', 'notes']
      .map(
        (table) =>
          `(SELECT md5(string_agg(t::text, ',' ORDER BY t::text)) FROM ${schema}.${table} t)`,
      )
      .join(' || ');
  const [live, control] = (
    await shop.sql(`SELECT ${checksum('public')}, ${checksum('control')}`)
  ).split('|');
  expect(control).toHaveLength(4 * 32);
  expect(live).toBe(control);
}

/** Commits it between other writes, and resolves to what `transactions` ranks first. */
async function accident(sql: string) {
  const since = await shop.now();
  await moreWrites();
  await shop.sql(sql);
  await moreWrites();
  const flags = ['orders', '--since', since, '--format', 'json'];
  const { version, transactions } = JSON.parse(
    (await succeeding(project.keelson('transactions', flags))).stdout,
  );
  expect(version).toBe(1);
  expect(transactions.length).toBeGreaterThan(1);
  return transactions[0];
}

const undo = (id: string, ...flags: string[]) => project.keelson('undo', ['orders', id, ...flags]);
const changes = (name: string, some: object) => ({
  ...{
    name: `public.${name}`,
    inserted: 0,
    updated: 0,
    deleted: 0,
    truncated: false,
    dropped: false,
  },
  ...some,
});

test('the sidecar image has no shell and none of the programs of PostgreSQL', async () => {
  const which =
    'import shutil; print([shutil.which(name) for name in ("sh", "bash", "pg_waldump", "psql")])';
  const inSidecar = ['-n', shop.namespace, 'exec', 'orders-1', '-c', 'plugin-barman-cloud', '--'];
  expect(await kubectl([...inSidecar, 'python3', '-c', which])).toBe('[None, None, None, None]');
});

test('a cascading delete is ranked first, and is undone once, by a command that was killed', async () => {
  const worst = await accident('DELETE FROM customers WHERE id > 0');
  expect(worst).toEqual({
    id: expect.stringMatching(/^0\/[0-9A-F]+$/),
    xid: expect.any(Number),
    committedAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z$/),
    database: 'app',
    tables: [
      changes('lines', { deleted: 6000 }),
      changes('invoices', { deleted: 2000 }),
      changes('customers', { deleted: 200 }),
    ],
  });
  const { stdout } = await succeeding(
    project.keelson('transactions', ['orders', '--table', 'lines']),
  );
  expect(stdout).toMatch(
    new RegExp(`█[^]*${worst.id} .* public.lines +6,000 [^]*keelson undo .* orders ${worst.id}`),
  );

  const killed = undo(worst.id, '--yes');
  await eventually(
    'it writes the rows',
    () => killed.soFar().includes('] apply: ') || killed.child.exitCode !== null,
  );
  killed.child.kill('SIGKILL');
  expect((await killed).stdout).toContain('public.invoices: bring back 2,000 deleted rows');
  await succeeding(undo(worst.id, '--yes'));
  await expectControl();
  expect((await succeeding(undo(worst.id, '--yes'))).stdout).toContain('undone before');
  await expectControl();
  expect(await shop.clusterNames()).toEqual(['orders']);
});

test('a mass update is undone after a failover', async () => {
  const worst = await accident('UPDATE invoices SET total = 0 WHERE id <= 2000');
  expect(worst.tables).toEqual([changes('invoices', { updated: 2000 })]);
  const { currentPrimary } = (await shop.cluster()).status;
  await kubectl(['-n', shop.namespace, 'delete', 'pod', currentPrimary, '--grace-period=1']);
  await eventually('the other instance is the primary', async () => {
    const { status } = await shop.cluster();
    return status.currentPrimary !== currentPrimary && status.readyInstances === 2;
  });
  await moreWrites();
  expect((await succeeding(undo(worst.id, '--yes'))).stdout).toContain(
    'took back 2000 rows in 1 table',
  );
  await expectControl();
  const schema = `undo_${worst.id.replace('/', '_').toLowerCase()}`;
  expect(await shop.sql(`SELECT count(*), max(total) FROM ${schema}.invoices_replaced`)).toBe(
    '2000|0',
  );
});

test.each([
  ['TRUNCATE lines', changes('lines', { truncated: true })],
  ['DROP TABLE notes', changes('notes', { dropped: true })],
])('%s is undone on the new timeline', async (sql, table) => {
  expect((await shop.cluster()).status.timelineID).toBe(2);
  const worst = await accident(sql);
  expect(worst.tables).toEqual([table]);
  await succeeding(undo(worst.id, '--yes'));
  await expectControl();
});
