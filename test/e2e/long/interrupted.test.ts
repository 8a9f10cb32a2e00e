// The old primary is killed at the worst moments of a restore to `latest`.
import type { Running } from '../../support/process';
import { Writer } from '../support/client';
import { eventually, kubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('interrupted');
const { project, namespace } = shop;

const restore = (...flags: string[]) => project.keelson('restore', ['orders', '--yes', ...flags]);
const killPod = (pod: string) =>
  kubectl(['-n', namespace, 'delete', 'pod', pod, '--grace-period=0', '--force']);

function printing(running: Running, text: string): Promise<void> {
  return new Promise((resolve) =>
    running.child.stderr!.on('data', () => running.soFar().includes(text) && resolve()),
  );
}

let writer: Writer;
beforeAll(async () => {
  await shop.start();
  await shop.sql(Writer.TABLE);
});
beforeEach(async () => {
  writer = new Writer(shop);
  await eventually('the writer commits', () => writer.answers.length > 0);
});
afterEach(() => writer.stop());
afterAll(() => shop.remove());

test('in place, a primary that was just killed is fenced only once it runs again', async () => {
  const paused = await restore('--to', 'latest', '--mode', 'in-place', '--no-rehearse', '--pause');
  expect(paused.stdout).toContain('no recovered data to look at');
  await killPod('orders-1');
  const { stderr } = await shop.restore('--continue');
  expect(stderr).toContain('waiting for the primary of orders to run');
  await writer.longestSilence();
  expect(await writer.lost()).toEqual([]);
});

test('a switch whose old primary is deleted just after the fence leaves clients served', async () => {
  const switching = restore('--to', 'latest', '--id', 'moved');
  await Promise.race([printing(switching, '] fence: '), switching]);
  const isFenced = 'cnpg.io/fencedInstances';
  while (
    !(await shop.cluster()).metadata.annotations[isFenced] &&
    switching.child.exitCode === null
  );
  await killPod('orders-1');

  // It ends well if the shutdown was clean by then, and otherwise gives the old Cluster back.
  const { code, stderr } = await switching;
  expect(code === 0 || stderr.includes('Cluster orders is unfenced and serves again')).toBe(true);
  const soFar = writer.answers.length;
  await eventually('the writer commits again', () => writer.answers.length > soFar);
  await shop.restore();
  expect(await shop.sql('SHOW cluster_name')).toBe('orders-moved');
  await writer.longestSilence();
  expect(await writer.lost()).toEqual([]);
});

test('going back straight after a switch by the command prints both entries', async () => {
  await writer.stop();
  const { stdout } = await shop.restore('--back-to', 'orders');
  expect(stdout).toContain("{ id: 'moved', mode: 'switch', to: 'latest' },");
  expect(stdout).toMatch(/\{ id: '[-\w]+', backTo: 'orders' \},/);
  expect(await shop.sql('SHOW cluster_name')).toBe('orders');
  expect(await shop.sql('SHOW max_logical_replication_workers')).toBe('4');
});
