import { succeeding } from '../../support/process';
import { eventually, items, kubectl, tryKubectl } from '../support/cluster';
import { Shop, TWO_INSTANCES } from '../support/shop';

// It starts with upstream's defaults, as a database that an earlier release deployed has them.
const shop = new Shop('failover', {
  instances: 2,
  backup: false,
  synchronous: false,
  overrides: { Cluster: { spec: { smartShutdownTimeout: null } } },
});
const { project, namespace, orders } = shop;
const IN_APP = ['-n', namespace, 'exec', 'deploy/api', '-c', 'api', '--'];

const primary = async (): Promise<string> => (await shop.cluster()).status.currentPrimary;
const instances = () => items(namespace, 'pods', '-l', 'cnpg.io/podRole=instance');
const shell = (pod: string, script: string) =>
  kubectl(['-n', namespace, 'exec', pod, '-c', 'postgres', '--', 'sh', '-c', script]);
const sqlOn = (pod: string, sql: string) => shell(pod, `psql -XAtc "${sql}"`);
const standbys = (pod: string, state = '%') =>
  sqlOn(pod, `SELECT count(*) FROM pg_stat_replication WHERE sync_state LIKE '${state}'`);

function synchronous() {
  return eventually('every replica counts for a commit', async () => {
    const { spec, status } = await shop.cluster();
    const [quorum] = await items(namespace, 'failoverquorums');
    return (
      status.phase === 'Cluster in healthy state' &&
      status.readyInstances === spec.instances &&
      quorum.status.standbyNames.length === spec.instances - 1 &&
      Number(await standbys(status.currentPrimary, 'quorum')) === spec.instances - 1
    );
  });
}

async function underWriter(work: (acknowledged: () => number) => Promise<unknown>) {
  const insert = 'INSERT INTO written SELECT gen_random_uuid() FROM pg_sleep(0.05) RETURNING id;';
  const script = `rm -f /tmp/stop
    until [ -e /tmp/stop ]; do
      yes '${insert}' | head -n 50 |
        PGCONNECT_TIMEOUT=2 timeout 30 psql -XAtq -v ON_ERROR_STOP=1 2>/dev/null || sleep 0.5
    done`;
  const writer = tryKubectl([...IN_APP, 'sh', '-c', script]);
  const ids = () => writer.soFar().match(/^[-0-9a-f]{36}$/gm) ?? [];
  try {
    await eventually('the writer commits', () => ids().length > 20);
    await work(() => ids().length);
    const soFar = ids().length;
    await eventually('the writer commits again', () => ids().length > soFar + 20);
  } finally {
    await kubectl([...IN_APP, 'touch', '/tmp/stop']);
    await writer;
  }
  const stored = new Set((await shop.sql('TABLE written')).split('\n'));
  expect(ids().filter((id) => !stored.has(id))).toEqual([]);
}

async function killPrimaryBehindStalledReplicas(acknowledged: () => number) {
  const old = await primary();
  const receivers = new Map<string, string>();
  for (const { metadata } of await instances()) {
    if (metadata.name !== old)
      receivers.set(
        metadata.name,
        await sqlOn(metadata.name, 'SELECT pid FROM pg_stat_wal_receiver'),
      );
  }
  for (const [pod, pid] of receivers) await shell(pod, `kill -STOP ${pid}`);
  await eventually('no replica is connected', async () => (await standbys(old)) === '0');
  const before = acknowledged();
  const waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  await eventually(
    'a commit waits, or is acknowledged',
    async () => acknowledged() > before + 5 || (await sqlOn(old, waiting)) !== '0',
  );
  // Stopped first, so that no replica can fetch what it lacks while the pod goes.
  await shell(old, 'kill -STOP $(head -n 1 "$PGDATA/postmaster.pid")');
  await kubectl(['-n', namespace, 'delete', 'pod', old, '--grace-period=1']);
  for (const [pod, pid] of receivers) await shell(pod, `kill -CONT ${pid}`);
  await eventually('a replica is promoted', async () => (await primary()) !== old);
}

beforeAll(async () => {
  shop.environment.stores = {};
  await shop.start();
  await shop.sql('CREATE TABLE written (id uuid)');
});
afterAll(() => shop.remove());

test('a database takes the defaults with the same Cluster, pods and servers', async () => {
  const identities = async () => [
    (await shop.cluster()).metadata.uid,
    ...(await Promise.all(
      (await instances()).map(async ({ metadata }) => [
        metadata.uid,
        await sqlOn(metadata.name, 'SELECT pg_postmaster_start_time()'),
      ]),
    )),
  ];
  const before = await identities();
  delete orders.synchronous;
  delete orders.overrides;
  shop.save();
  expect((await project.tryUp()).output).toContain('needs a choice: with two instances');
  expect((await shop.cluster()).spec.postgresql.synchronous).toBeUndefined();

  // The choice that renders what two instances get by default.
  Object.assign(orders, TWO_INSTANCES);
  shop.save();
  await project.up();
  await synchronous();
  expect(await identities()).toEqual(before);
});

test('an open session does not hold up the failover of a deleted primary', async () => {
  const old = await primary();
  const session = tryKubectl([...IN_APP, 'psql', '-c', 'SELECT pg_sleep(150)']);
  const sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  await eventually('the session is open', async () => (await sqlOn(old, sleeping)) === '1');
  const started = Date.now();
  await kubectl(['-n', namespace, 'delete', 'pod', old, '--wait=false']);
  await eventually('a replica is promoted', async () => (await primary()) !== old);
  await eventually('a client commits', () =>
    shop.sql('INSERT INTO written VALUES (null) RETURNING 1'),
  );
  console.log(`a commit returned ${(Date.now() - started) / 1000} s after the delete`);
  expect((await session).stderr).toContain('terminating connection due to administrator command');
  await synchronous();
});

test.each([2, 3])('%d instances lose no commit in a failover, nor in a rollout', async (count) => {
  orders.instances = count;
  // Three need no choice, and have a stricter default.
  if (count === 3) delete orders.synchronous;
  shop.save();
  await project.up();
  await synchronous();
  await underWriter(async (acknowledged) => {
    await killPrimaryBehindStalledReplicas(acknowledged);
    await synchronous();
    const { stderr } = await succeeding(project.keelson('rollout', ['orders']));
    expect(stderr).toContain('takes writes, and has every commit');
  });
});

test('going back to two instances is refused until the file chooses', async () => {
  orders.instances = 2;
  shop.save();
  const { output } = await project.pulumi('up', '--yes');
  expect(output).toContain('needs a choice: with two instances');
  expect((await shop.cluster()).spec.instances).toBe(3);

  Object.assign(orders, TWO_INSTANCES);
  shop.save();
  await project.up();
  await synchronous();
});
