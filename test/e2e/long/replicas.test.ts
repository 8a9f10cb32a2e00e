import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { succeeding } from '../../support/process';
import { startAnalyst } from '../support/analyst';
import { eventually, get, items, tryKubectl } from '../support/cluster';
import { consentIn } from '../support/guards';
import { COMMAND_IMAGE } from '../support/project';
import { Shop } from '../support/shop';

const shop = new Shop('replicas');
const { project, environment } = shop;
const DRILLS = 'replicas-drills';
const ANALYTICS = 'replicas-analytics';
const SYNC = 'replicas-sync';

let firstBackup: string;
const received: any[] = [];
const receiver = createServer(async (request, response) => {
  received.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
  response.writeHead(204).end();
});

const sync = async (...args: string[]) => {
  const { code, stdout } = await project.keelson('sync', [...args, '--format', 'json']);
  return { code, ...JSON.parse(stdout).replicas[0] };
};
const backUp = async (): Promise<string> =>
  JSON.parse((await succeeding(project.keelson('backup', ['orders', '--format', 'json']))).stdout)
    .backup.id;
const copies = async (namespace: string) =>
  (await items(namespace, 'clusters')).map(({ metadata }) => metadata.name);

const inClient = (script: string, input?: string) =>
  tryKubectl(['-n', ANALYTICS, 'exec', '-i', 'client', '--', 'sh', '-c', script], input);
const PSQL = 'psql -XAtq -v ON_ERROR_STOP=1';
const asAnalyst = async (sql: string) =>
  (await succeeding(inClient(`${PSQL} -f -`, sql))).stdout.trim();

beforeAll(async () => {
  await new Promise<void>((resolve) => receiver.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/reports`;
  environment.sync = { namespace: SYNC, webhooks: { local: { url } } };
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
  firstBackup = await backUp();
});
afterAll(async () => {
  receiver.close();
  await shop.remove(DRILLS, ANALYTICS, SYNC);
});

test('pulumi up runs a drill and serves a replica, and then has nothing to do', async () => {
  const source = { database: 'orders' };
  const checks = ['SELECT count(*) > 0 FROM notes'];
  // A schedule that cannot come due during the test.
  const schedule = '0 0 29 2 *';
  environment.replicas = {
    drill: { namespace: DRILLS, intent: 'verify', source, checks, schedule },
    warehouse: { namespace: ANALYTICS, intent: 'analytics-dbt', source, schedule, grace: '0' },
  };
  shop.save();
  await project.up();

  expect(received.map(({ intent }) => intent).sort()).toEqual(['analytics-dbt', 'verify']);
  for (const report of received) {
    expect(report).toMatchObject({ outcome: 'success', replica_healthy: true });
    expect(report.health_details.restore_duration_sec).toBeGreaterThan(0);
  }
  expect(await copies(DRILLS)).toEqual([]);
  await startAnalyst(ANALYTICS, 'warehouse');
  expect(await asAnalyst('SELECT note FROM notes')).toBe('a');
  await project.expectNoChanges();
});

test('the analytics user writes to its own schema alone', async () => {
  await asAnalyst('CREATE TABLE dbt.seen (n int); CREATE VIEW dbt.notes AS TABLE public.notes');
  for (const sql of ["INSERT INTO public.notes VALUES ('x')", 'CREATE TABLE public.mine ()']) {
    expect((await inClient(`${PSQL} -f -`, sql)).stderr).toContain('permission denied');
  }
});

test('a refresh under a client brings new rows, and keeps every row that the client wrote', async () => {
  const [before] = await copies(ANALYTICS);
  await shop.sql("INSERT INTO notes VALUES ('b')");
  const backup = await backUp();
  expect(await sync('warehouse')).toMatchObject({ code: 0, cluster: before });

  const client = inClient(`n=0; while [ ! -e /tmp/stop ]; do n=$((n+1))
    ${PSQL} -c 'SELECT count(*) FROM dbt.notes' >/dev/null && echo read || echo unread
    ${PSQL} -c "INSERT INTO dbt.seen VALUES ($n)" && echo "wrote $n"; sleep 0.2; done`);
  const refreshed = await sync('warehouse', '--now');
  await inClient('touch /tmp/stop');
  const { stdout } = await client;

  expect(refreshed).toMatchObject({ code: 0, state: 'serving', backup });
  expect(await copies(ANALYTICS)).toEqual([refreshed.cluster]);
  expect(refreshed.cluster).not.toBe(before);
  expect(await asAnalyst("SELECT string_agg(note, ',' ORDER BY note) FROM dbt.notes")).toBe('a,b');
  const acknowledged = [...stdout.matchAll(/wrote (\d+)/g)].map(([, n]) => n);
  expect(acknowledged.length).toBeGreaterThan(10);
  expect((await asAnalyst('TABLE dbt.seen')).split('\n')).toEqual(
    expect.arrayContaining(acknowledged),
  );
  // One read may be on its way to the old copy as that is removed.
  expect(stdout.match(/unread/g)?.length ?? 0).toBeLessThanOrEqual(1);
  await asAnalyst('INSERT INTO dbt.seen VALUES (0)');
});

test('a drill on a corrupted backup reports why', async () => {
  const backup = await backUp();
  const base = `${shop.archivePath('orders')}/base`;
  // The store's shell cannot write a file, so another one takes the place of the data.
  await shop.store(`fs.rm ${base}/${backup}/data.tar.snappy
    fs.mv ${base}/${firstBackup}/backup.info ${base}/${backup}/data.tar.snappy`);

  expect(await sync('drill')).toMatchObject({ code: 2, state: 'failed' });
  expect(received.at(-1)).toMatchObject({
    outcome: 'failure',
    replica_healthy: false,
    snapshot_id: backup,
    error: expect.stringMatching(/^DamagedBackup: /),
  });
  expect(await get(DRILLS, 'configmap', 'drill-last-failure')).toBeDefined();
  expect(await copies(DRILLS)).toEqual([]);
});

test('the CronJob runs a drill under its own account, and a removed replica is torn down', async () => {
  environment.replicas!.warehouse!.protect = false;
  environment.commandImage = COMMAND_IMAGE;
  environment.sync = { namespace: SYNC, schedule: '* * * * *' };
  shop.save();
  await backUp();
  await project.up();

  const backup = await backUp();
  await eventually('the CronJob has proved the backup', async () => {
    const last = await get(DRILLS, 'configmap', 'drill-last-success');
    return JSON.parse(last.data['report.json']).snapshot_id === backup;
  });
  const [job] = await items(SYNC, 'jobs');
  expect(job.spec.template.spec.serviceAccountName).toBe('keelson-sync');
  await eventually('the copy is gone', async () => (await copies(DRILLS)).length === 0);

  delete environment.replicas!.warehouse;
  environment.namespaces = { [ANALYTICS]: {} };
  shop.save();
  environment.acceptLoss = [consentIn((await project.tryUp()).output)];
  shop.save();
  await project.up();
  await eventually('its copy is gone', async () => (await copies(ANALYTICS)).length === 0);
});
