import * as fs from 'node:fs';
import * as path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { succeeding } from '../support/process';
import { kubectl } from './support/cluster';
import { deletePods, Shop } from './support/shop';
import { storeFiles } from './support/store-files';

const shop = new Shop('drills', { objectives: { recoveryPoint: '5m', recoveryTime: '1h' } });
const { project, namespace } = shop;
const { read, write, halve } = storeFiles(shop);
const ARCHIVE = shop.archivePath('orders');

const keelson = (command: string, ...args: string[]) =>
  project.keelson(command, ['orders', ...args]);
const asSuperuser = async (sql: string) =>
  (await succeeding(keelson('psql', '--superuser', '--', '-Atqc', sql))).stdout.trim();
const drilled: any[] = [];

async function drill(...flags: string[]) {
  const { code, stdout } = await keelson('drill', '--format', 'json', ...flags);
  const { drills } = JSON.parse(stdout);
  drilled.push(...drills);
  const checks = Object.fromEntries(drills[0].checks.map((it: any) => [it.name, it]));
  return { code, ...drills[0], checks };
}

async function backUp(): Promise<string> {
  await succeeding(keelson('backup'));
  const { stdout } = await keelson('backups', '--format', 'json');
  return JSON.parse(stdout).archives[0].backups.at(-1).id;
}

let [segment, offset, newest] = ['', 0, ''];

beforeAll(async () => {
  await shop.start();
  await shop.sql(`CREATE TABLE invoices AS SELECT n, 'private ' || n AS note FROM generate_series(1, 2000) n;
    CREATE TABLE customers (name text); CREATE INDEX by_name ON customers (name)`);
  const at =
    await shop.sql(`INSERT INTO customers SELECT md5(n::text) FROM generate_series(1, 500) n;
    SELECT (pg_walfile_name_offset(pg_current_wal_insert_lsn())).*`);
  [segment, offset] = [at.slice(0, 24), Number(at.slice(25))];
  await backUp();
  newest = await backUp();
});
afterAll(() => shop.remove());

test('a sound archive passes, with nothing of a drill deployed', async () => {
  const { code, outcome, backup, checks, restoreSeconds } = await drill();
  expect([code, outcome, backup]).toEqual([0, 'passed', newest]);
  expect(Object.keys(checks)).toEqual(['recovery', 'amcheck', 'checksums', 'collations', 'wal']);
  expect(restoreSeconds).toBeGreaterThan(0);
  const status = await project.keelson('status');
  expect(status.stdout).toMatch(/its recovery time was \d.* and the objective is 1 h/);
  const plan = await keelson('restore', '--to', 'latest', '--dry-run');
  expect(plan.stdout).toMatch(/Takes: +about \d.*\n +Checks: +every table and index, after/);
});

test('so does a random moment after an older backup', async () => {
  const { code, outcome, target, backup, reached } = await drill('--older');
  expect([code, outcome, target]).toEqual([0, 'passed', 'random']);
  expect(backup < newest).toBe(true);
  expect(reached.lsn).toMatch(/^0\//);
});

test('a flipped bit in the WAL between two older backups fails a drill, and is named', async () => {
  const file = `${ARCHIVE}/wals/${segment.slice(0, 16)}/${segment}.gz`;
  const sound = await read(file);
  const bytes = gunzipSync(sound);
  bytes[bytes.lastIndexOf(Buffer.from('c4ca4238a0b923820dcc'), offset)]! ^= 4;
  await write(file, gzipSync(bytes));
  const { code, checks } = await drill();
  await write(file, sound);
  expect([code, checks.recovery.result, checks.amcheck.result]).toEqual([2, 'passed', 'passed']);
  expect(checks.wal).toMatchObject({ result: 'failed', detail: `WAL ${segment} is damaged` });
});

test('so does a truncated base backup', async () => {
  const putBack = await halve(`${ARCHIVE}/base/${newest}/data.tar.snappy`);
  const { code, checks } = await drill();
  await putBack();
  expect([code, checks.wal.result, checks.amcheck.result]).toEqual([2, 'passed', 'not-possible']);
  expect(checks.recovery.detail).toContain(`backup ${newest} could not be restored: it is damaged`);
});

test('so do a changed byte in a table, and a broken index', async () => {
  const ready = (is: boolean) =>
    asSuperuser(`UPDATE pg_index SET indisready = ${is} WHERE indexrelid = 'by_name'::regclass`);
  await ready(false);
  await shop.sql("INSERT INTO customers VALUES ('private')");
  await ready(true);
  // Frozen, so that nothing writes the page again.
  await asSuperuser('VACUUM FREEZE invoices');
  const file = await asSuperuser("CHECKPOINT; SELECT pg_relation_filepath('invoices')");
  const change = `printf X | dd of="$PGDATA/${file}" bs=1 seek=16370 conv=notrunc`;
  await kubectl(['-n', namespace, 'exec', 'orders-1', '-c', 'postgres', '--', 'sh', '-c', change]);
  await backUp();
  const { code, checks } = await drill();
  expect(code).toBe(2);
  expect(checks.checksums.detail).toBe('table app.public.invoices has an invalid page in block 1');
  expect(checks.amcheck.detail).toContain('index app.public.by_name lacks a row of its table');
  const status = await project.keelson('status');
  expect([status.code, status.stdout]).toEqual([
    2,
    expect.stringContaining('its last drill failed'),
  ]);
});

test('a restore that is asked to check first keeps that damage from clients', async () => {
  const { code, output } = await keelson(
    'restore',
    '--yes',
    '--to',
    'latest',
    '--physical-checks',
    'before',
  );
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/holds damaged data .*app.public.invoices/),
  ]);
  expect(
    await shop.sql("SELECT current_setting('cluster_name'), to_regnamespace('keelson_checks_v1')"),
  ).toBe('orders|');
  await shop.restore('--abort');
});

test('after a total loss, the recovery names the damage, also if no standby can be cloned, and the report has the earlier drills', async () => {
  await shop.archiveAll();
  await deletePods(namespace);
  await kubectl(['delete', 'namespace', namespace]);
  await project.initStack();
  // The cluster's other objects are still there, and the manual says to take them back so.
  process.env.PULUMI_K8S_ENABLE_PATCH_FORCE = 'true';
  const { output } = await project.pulumi('up', '--yes', '--skip-preview');
  shop.append(new Function(`return ${/^\s*(\{ id: 'recover-.*\}),$/m.exec(output)![1]}`)());
  Object.assign(shop.orders, { instances: 3, synchronous: true });
  shop.save();
  const stopped = await keelson('restore', '--yes');
  expect([stopped.code, stopped.output]).toEqual([
    1,
    expect.stringMatching(/Takes: +about \d[^]*DamagedPage: .*app.public.invoices/),
  ]);
  Object.assign(shop.orders, { instances: 1, synchronous: undefined });
  shop.save();
  const restored = await keelson('restore', '--yes');
  expect([restored.code, restored.stdout]).toEqual([
    2,
    expect.stringMatching(/DAMAGED data is in service .*app.public.invoices/),
  ]);

  const out = path.join(project.folder, 'report.html');
  await succeeding(project.keelson('report', ['--out', out]));
  const { stdout } = await succeeding(project.keelson('report', ['--format', 'json']));
  for (const { id } of drilled) expect(stdout).toContain(id);
  expect(stdout).toMatch(/"id": "recover-/);
  const page = fs.readFileSync(out, 'utf8');
  expect(page).toContain(`WAL ${segment} is damaged`);
  expect(page + stdout).not.toContain('private');
  if (process.env.KEELSON_E2E_LOG) fs.copyFileSync(out, `${process.env.KEELSON_E2E_LOG}.html`);
});
