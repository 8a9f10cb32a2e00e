import * as path from 'node:path';
import { succeeding } from '../../support/process';
import { eventually, items, kubectl, tryKubectl } from '../support/cluster';
import { installOperators } from '../support/project';
import { Shop } from '../support/shop';

const shop = new Shop('rollout', { instances: 3, backup: false, rollout: 'first' });
const { project, namespace } = shop;

const rollout = (...flags: string[]) => project.keelson('rollout', ['orders', ...flags]);
const primary = async () => (await shop.cluster()).status.currentPrimary;
const podUids = async () =>
  (await items(namespace, 'pods', '-l', 'cnpg.io/podRole=instance')).map(
    ({ metadata }) => metadata.uid,
  );

/** Commits through the stable Service, over sessions that are open when the primary goes. */
async function underWriter(work: () => Promise<unknown>): Promise<void> {
  const insert = 'INSERT INTO written SELECT gen_random_uuid() FROM pg_sleep(0.01) RETURNING id;';
  const script = `rm -f /tmp/stop
    until [ -e /tmp/stop ]; do
      yes '${insert}' | head -n 500 |
        PGCONNECT_TIMEOUT=2 psql -XAtq -v ON_ERROR_STOP=1 2>/dev/null || sleep 0.5
    done`;
  const inPod = ['-n', namespace, 'exec', 'deploy/api', '-c', 'api', '--'];
  const writer = tryKubectl([...inPod, 'sh', '-c', script]);
  const acknowledged = () => writer.soFar().match(/^[-0-9a-f]{36}$/gm) ?? [];
  try {
    await eventually('the writer commits', () => acknowledged().length > 50);
    await work();
    const soFar = acknowledged().length;
    await eventually('the writer commits again', () => acknowledged().length > soFar + 50);
  } finally {
    await kubectl([...inPod, 'touch', '/tmp/stop']);
    await writer;
  }
  const stored = new Set((await shop.sql('TABLE written')).split('\n'));
  expect(acknowledged().filter((id) => !stored.has(id))).toEqual([]);
  console.log(`${acknowledged().length} commits acknowledged, none lost`);
}

beforeAll(async () => {
  await installOperators();
  shop.environment.stores = {};
  shop.save();
  await succeeding(project.keelson('synth', ['--out', project.folder]));
  await kubectl(['apply', '--server-side', '-k', path.join(project.folder, namespace)]);
  await succeeding(project.keelson('secrets'));
  await eventually('three instances are ready', async () => {
    const { status } = await shop.cluster();
    return status.readyInstances === 3 && status.phase === 'Cluster in healthy state';
  });
  await eventually('the application connects', () => shop.sql('SELECT 1'));
  await shop.sql('CREATE TABLE written (id uuid)');
});
afterAll(() => shop.remove());

test('a rollout that is killed and resumed renews every pod once, and loses no commit', async () => {
  const [oldPods, oldPrimary] = [await podUids(), await primary()];
  await underWriter(async () => {
    const doomed = rollout();
    doomed.child.stderr!.on(
      'data',
      () => doomed.soFar().includes(' to hand over to ') && doomed.child.kill('SIGKILL'),
    );
    const first = (await doomed).output;
    expect(first).toContain(`waiting for ${oldPrimary} to hand over to`);
    const second = (await succeeding(rollout())).output;
    expect(second).toContain(`takes writes, and has every commit of ${oldPrimary}`);
    expect(`${first}\n${second}`.match(/(?<=^restarting ).*/gm)).toEqual([
      'orders-2',
      'orders-3',
      oldPrimary,
    ]);
  });
  expect((await podUids()).map((uid) => oldPods.includes(uid))).toEqual([false, false, false]);
  expect(await primary()).not.toBe(oldPrimary);
  expect((await shop.journal()).rollouts.settled).toBe('first');
});

test('a named replica is promoted, but not while it lags', async () => {
  const pods = await podUids();
  const onFirst = (sql: string) =>
    kubectl(['-n', namespace, 'exec', 'orders-1', '-c', 'postgres', '--', 'psql', '-c', sql]);
  const flags = ['--promote', 'orders-1', '--no-restart'];

  await onFirst('SELECT pg_wal_replay_pause()');
  expect(await rollout(...flags)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/a replica that lags is never promoted[^]*nothing was changed/),
  });
  await onFirst('SELECT pg_wal_replay_resume()');

  await underWriter(async () => {
    const { stderr } = await succeeding(rollout(...flags));
    expect(stderr).toContain('orders-1 takes writes, and has every commit');
  });
  expect(await primary()).toBe('orders-1');
  expect(await podUids()).toEqual(pods);
});
