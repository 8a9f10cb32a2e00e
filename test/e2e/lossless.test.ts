import * as path from 'node:path';
import { succeeding } from '../support/process';
import { Writer } from './support/client';
import { eventually, kubectl, tryKubectl } from './support/cluster';
import { Shop, TWO_INSTANCES } from './support/shop';

const shop = new Shop('lossless', { ...TWO_INSTANCES, poolers: { main: {} } });
const { project, namespace } = shop;

async function underWriter(work: () => Promise<unknown>): Promise<void> {
  const writer = new Writer(shop);
  try {
    await eventually('the writer commits', () => writer.answers.length > 5);
    await work();
    const gap = await writer.longestSilence();
    console.log(`${writer.answers.length} commits acknowledged; longest gap ${gap.toFixed(1)} s`);
  } finally {
    await writer.stop();
  }
  expect(await writer.lost()).toEqual([]);
}

async function renderTree(name: string): Promise<string> {
  const out = path.join(project.folder, name);
  await succeeding(project.keelson('synth', ['--out', out]));
  return path.join(out, namespace, 'database-orders');
}

const apply = (tree: string) =>
  tryKubectl(['apply', '--server-side', '--force-conflicts', '-k', tree]);

beforeAll(async () => {
  await shop.start();
  await shop.sql(`${Writer.TABLE}; CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')`);
});
afterAll(() => shop.remove());

test('a paused restore can be looked at and aborted, and clients never notice', async () => {
  const time = await shop.now();
  await shop.sql("INSERT INTO notes VALUES ('b')");
  const paused = await project.keelson('restore', [
    'orders',
    '--yes',
    '--to',
    time,
    '--id',
    'look',
    '--pause',
  ]);
  expect(paused).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('--cluster orders-look'),
  });
  const look = ['orders', '--cluster', 'orders-look', '--', '-Atc', 'TABLE notes'];
  expect((await project.keelson('psql', look)).stdout).toBe('a\n');

  const second = await project.keelson('restore', ['orders', '--yes', '--to', 'latest']);
  expect(second.stderr).toContain('ConcurrentRestore: restore "look"');

  expect((await shop.restore('--abort')).stdout).toContain('Cluster orders was never touched');
  expect(await shop.clusterNames()).toEqual(['orders']);
  expect(await shop.rows()).toBe('a,b');
});

test('an abort after the fence gives the old Cluster back', async () => {
  await underWriter(async () => {
    const flags = ['--to', 'latest', '--mode', 'in-place', '--no-rehearse'];
    const doomed = project.keelson('restore', ['orders', '--yes', ...flags]);
    doomed.child.stderr!.on(
      'data',
      () => doomed.soFar().includes('regate:') && doomed.child.kill('SIGKILL'),
    );
    expect((await doomed).output).toContain('regate:');
    await expect(shop.rows()).rejects.toThrow();
    expect((await shop.restore('--abort')).stdout).toContain('is unfenced and serves again');
  });
});

test('a switch to latest loses no commit, and trees that are early or stale do no harm', async () => {
  const stale = await renderTree('stale');
  shop.append({ id: 'moved', to: 'latest' });
  await underWriter(async () => {
    const early = await apply(await renderTree('early'));
    expect(early.stderr).toContain('only its restore may create a restored Cluster');
    await shop.restore();
    const late = await apply(stale);
    expect(late.stderr).toContain('a restore took this Cluster out of service');
    expect(late.stderr).toMatch(/poolers.*is for a Cluster that is out of service/);
  });
  expect(await shop.sql('SHOW cluster_name')).toBe('orders-moved');
  // The last test recovers from a backup of these, and would obey what is left here.
  for (const pod of ['orders-moved-1', 'orders-moved-2']) {
    const script = 'cat "$PGDATA/postgresql.auto.conf"';
    const file = await kubectl(['-n', namespace, 'exec', pod, '--', 'sh', '-c', script]);
    expect(file).not.toMatch(/archive_mode|restore_command/);
  }
  expect((await shop.cluster('orders-moved')).spec.postgresql.enableAlterSystem).toBeUndefined();
  await project.up();
  await project.expectNoChanges();

  shop.orders.retire = ['orders'];
  shop.save();
  await shop.restore();
  expect((await apply(stale)).stderr).toMatch(/would (serve|start) empty/);
  expect(await shop.clusterNames()).toEqual(['orders-moved']);
});

test('a restore in place to latest, after a failover, loses no commit either', async () => {
  const { currentPrimary } = (await shop.cluster('orders-moved')).status;
  await kubectl(['-n', namespace, 'delete', 'pod', currentPrimary]);
  await eventually('the replica took over', async () => {
    const { status } = await shop.cluster('orders-moved');
    return status.currentPrimary !== currentPrimary && status.phase === 'Cluster in healthy state';
  });
  const stale = await renderTree('stale');
  await underWriter(() => shop.restore('--to', 'latest', '--mode', 'in-place', '--no-rehearse'));
  expect((await apply(stale)).stderr).toContain('would split the archive');
  expect(await shop.rows()).toBe('a,b');
});
