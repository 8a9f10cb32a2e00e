import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, kubectl, tryKubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const shop = new Shop('lossless', { instances: 2, poolers: { main: {} } });
const { project, namespace } = shop;

/** Commits numbered rows through the stable Service, and prints each that was acknowledged. */
async function underWriter(first: number, work: () => Promise<unknown>): Promise<void> {
  const script = `rm -f /tmp/stop; n=${first}
    until [ -e /tmp/stop ]; do
      n=$((n + 1))
      PGCONNECT_TIMEOUT=2 psql -XAtq -c "INSERT INTO counted VALUES ($n)" 2>/dev/null && echo $n $(date +%s.%N)
      sleep 0.1
    done`;
  const inPod = ['-n', namespace, 'exec', 'deploy/api', '-c', 'api', '--'];
  const writer = tryKubectl([...inPod, 'sh', '-c', script]);
  const acknowledged = () =>
    writer
      .soFar()
      .trim()
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split(' '));
  try {
    await eventually('the writer commits', () => acknowledged().length > 5);
    await work();
    const soFar = acknowledged().length;
    await eventually('the writer commits again', () => acknowledged().length > soFar + 5);
  } finally {
    await kubectl([...inPod, 'touch', '/tmp/stop']);
    await writer;
  }
  const stored = new Set((await shop.sql('SELECT n FROM counted')).split('\n'));
  expect(acknowledged().filter(([n]) => !stored.has(n!))).toEqual([]);
  const times = acknowledged().map(([, time]) => Number(time));
  const gap = Math.max(...times.slice(1).map((time, index) => time - times[index]!));
  console.log(`${times.length} commits acknowledged, none lost; longest gap ${gap.toFixed(1)} s`);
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
  await shop.sql(
    "CREATE TABLE counted (n int); CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')",
  );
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
  await underWriter(0, async () => {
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
  await underWriter(100_000, async () => {
    const early = await apply(await renderTree('early'));
    expect(early.stderr).toContain('only its restore may create a restored Cluster');
    await shop.restore();
    const late = await apply(stale);
    expect(late.stderr).toContain('a restore took this Cluster out of service');
    expect(late.stderr).toMatch(/poolers.*is for a Cluster that is out of service/);
  });
  expect(await shop.sql('SHOW cluster_name')).toBe('orders-moved');
  await project.up();
  await project.expectNoChanges();

  shop.orders.retire = ['orders'];
  shop.save();
  await shop.restore();
  expect((await apply(stale)).stderr).toContain('would serve empty');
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
  await underWriter(200_000, () =>
    shop.restore('--to', 'latest', '--mode', 'in-place', '--no-rehearse'),
  );
  expect((await apply(stale)).stderr).toContain('would split the archive');
  expect(await shop.rows()).toBe('a,b');
});
