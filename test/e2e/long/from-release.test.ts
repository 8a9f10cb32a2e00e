// The last release deploys and restores, and this code takes over what it stored.
import * as path from 'node:path';
import { ROOT, succeeding } from '../../support/process';
import { Writer } from '../support/client';
import { items } from '../support/cluster';
import { Shop } from '../support/shop';

if (!process.env.KEELSON_E2E_RELEASED) {
  throw new Error('set KEELSON_E2E_RELEASED to the folder that test/e2e/build-release.sh prints');
}
const RELEASE = path.resolve(process.env.KEELSON_E2E_RELEASED);

const shop = new Shop('from-release', { instances: 2, poolers: { main: {} } });
const { project } = shop;
shop.environment.objects = [
  { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'own', namespace: shop.namespace } },
];
let beforeFirstRestore: string;
let beforeUpgrade: string;

async function uids(): Promise<string[]> {
  const kinds = 'clusters,pvc,poolers,services,deployments,objectstores';
  const objects = [
    ...(await items(shop.namespace, kinds)),
    ...(await items(shop.storeNamespace, 'pvc')),
  ];
  return objects.map(({ kind, metadata }) => `${kind} ${metadata.name} ${metadata.uid}`);
}

async function history(): Promise<any> {
  const backups = project.keelson('backups', ['orders', '--format', 'json']);
  return JSON.parse((await succeeding(backups)).stdout);
}

const note = (text: string) => shop.sql(`INSERT INTO notes VALUES ('${text}')`);

afterAll(() => shop.remove());

test('the release deploys and restores', async () => {
  project.use(RELEASE);
  await shop.start();
  await shop.sql(`${Writer.TABLE}; CREATE TABLE notes (note text)`);
  await note('a');
  const time = await shop.now();
  await note('discarded');
  beforeFirstRestore = await shop.now();
  await note('discarded later');

  shop.append({ id: 'undo', to: { time } });
  await project.up();
  await note('b');
  beforeUpgrade = await shop.now();
  await note('c');
  expect(await shop.rows()).toBe('a,b,c');
  // This code would have made it synchronous.
  expect((await shop.cluster('orders-undo')).spec.postgresql.synchronous).toBeUndefined();
});

test('this code reads the history as the release does', async () => {
  const released = await history();
  project.use(ROOT);
  const { archives, restores } = await history();
  expect(restores).toMatchObject([{ id: 'undo' }]);
  expect(restores).toMatchObject(released.restores);
  expect(archives.map(({ name }) => name).sort()).toEqual(['orders', 'orders-undo']);
  const backups = (all: any[]) => all.map(({ name, backups }) => [name, backups]);
  expect(backups(archives)).toMatchObject(backups(released.archives));
});

test('two instances are refused until the file chooses what a commit waits for', async () => {
  const { code, output } = await project.pulumi('preview');
  expect([code === 0, output]).toEqual([false, expect.stringContaining('needs a choice')]);
  shop.orders.synchronous = { number: 1, dataDurability: 'preferred' };
  shop.save();
});

test('a preview replaces and deletes nothing', async () => {
  const { stdout } = await succeeding(project.pulumi('preview', '--refresh', '--json'));
  const { steps, changeSummary } = JSON.parse(stdout);
  const harmful = steps.filter(({ op }) => /replace|delete/.test(op));
  expect(harmful.map(({ op, urn }) => `${op} ${urn}`)).toEqual([]);
  expect(changeSummary.update).toBeGreaterThan(0);
});

test('an update keeps every object and row, and brings the new defaults', async () => {
  const before = await uids();
  await project.up();
  expect(await uids()).toEqual(before);
  expect(await shop.rows()).toBe('a,b,c');
  const { spec } = await shop.cluster('orders-undo');
  expect(spec.postgresql.synchronous).toMatchObject({ number: 1 });
  await project.expectNoChanges();
  await succeeding(project.keelson('status'));
});

test('a restore to a time before the upgrade returns the rows of that time', async () => {
  await note('after the upgrade');
  shop.append({ id: 'earlier', to: { time: beforeUpgrade } });
  await project.up();
  expect(await shop.rows()).toBe('a,b');
});

test('so does one from the archive that the release superseded', async () => {
  shop.append({ id: 'first', to: { time: beforeFirstRestore }, from: 'orders' });
  await shop.restore();
  expect(await shop.rows()).toBe('a,discarded');
});

test('a switch that the release paused is finished, and loses no commit', async () => {
  project.use(RELEASE);
  const pause = ['orders', '--yes', '--to', 'latest', '--id', 'moved', '--pause'];
  expect((await project.keelson('restore', pause)).code).toBe(2);
  project.use(ROOT);
  const writer = new Writer(shop);
  await shop.restore('--continue');
  await writer.longestSilence();
  expect(await writer.lost()).toEqual([]);
  expect(await shop.sql('SHOW cluster_name')).toBe('orders-moved');
  expect(await shop.rows()).toBe('a,discarded');
});
