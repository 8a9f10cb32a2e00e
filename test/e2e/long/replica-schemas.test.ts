import { run, succeeding } from '../../support/process';
import { startAnalyst } from '../support/analyst';
import { eventually, get, items, KUBECONFIG, kubectl } from '../support/cluster';
import { Shop } from '../support/shop';

const tablespaces = [{ name: 'cold', storage: { size: '1Gi' } }];
const shop = new Shop('schemas', { overrides: { Cluster: { spec: { tablespaces } } } });
const { project, environment } = shop;
const COPIES = 'schemas-copies';
const IN_TABLESPACE = 'SELECT count(*) > 0 FROM notes';

const sync = async (...args: string[]) => {
  const { code, stdout } = await project.keelson('sync', [...args, '--format', 'json']);
  const [drill, warehouse = drill] = JSON.parse(stdout).replicas;
  return { code, drill, warehouse };
};
const PSQL = ['psql', '-XAtq', '-v', 'ON_ERROR_STOP=1', '-f', '-'];
const asAnalyst = (sql: string) =>
  kubectl(['-n', COPIES, 'exec', '-i', 'client', '--', ...PSQL], sql);
const dumps = () => items(COPIES, 'pvc', '-l', 'keelson.dev/dump-of=warehouse');

beforeAll(async () => {
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text) TABLESPACE cold; INSERT INTO notes VALUES ('a')");
  await succeeding(project.keelson('backup', ['orders']));
  const shared = { namespace: COPIES, source: { database: 'orders' }, schedule: '0 0 29 2 *' };
  environment.replicas = {
    drill: { ...shared, intent: 'verify', checks: [IN_TABLESPACE] },
    warehouse: { ...shared, intent: 'analytics-dbt', grace: '0' },
  };
  shop.save();
  await project.up();
  await startAnalyst(COPIES, 'warehouse');
});
afterAll(() => shop.remove(COPIES));

test('--now runs a passed drill again, and a refresh dumps the persistent schemas', async () => {
  const before = await sync();
  expect(before.drill).toMatchObject({
    state: 'verified',
    nextLookAt: expect.stringMatching(/-02-29T00:00:00/),
  });
  await asAnalyst(`CREATE TABLE dbt.facts AS SELECT generate_series(1, 1000) AS n;
    CREATE VIEW dbt.notes AS TABLE public.notes`);
  await shop.sql("INSERT INTO notes VALUES ('b')");
  await shop.archiveAll();

  const { code, drill, warehouse } = await sync('--now');
  expect([code, drill.state, drill.backup]).toEqual([0, 'verified', before.drill.backup]);
  expect(drill.lastReport.run_id).not.toBe(before.drill.lastReport.run_id);
  expect(warehouse.cluster).not.toBe(before.warehouse.cluster);
  expect(await dumps()).toHaveLength(1);
  expect(await asAnalyst('SELECT count(*) FROM dbt.facts')).toBe('1000');
});

test('a new check fails the next pulumi up, and a lost copy comes back with its rows', async () => {
  const [{ metadata }] = await items(COPIES, 'clusters');
  await kubectl(['-n', COPIES, 'annotate', 'cluster', metadata.name, 'cnpg.io/hibernation=on']);
  await eventually(
    'the copy is down',
    async () => !(await get(COPIES, 'cluster', metadata.name)).status.readyInstances,
  );
  const down = await sync('warehouse');
  expect([down.code, down.warehouse.state]).toEqual([2, 'failed']);
  const printed = down.warehouse.note.split('\n').at(-1);
  await succeeding(run('sh', ['-c', printed], { env: { KUBECONFIG } }));

  environment.replicas!.drill!.checks = [IN_TABLESPACE, 'SELECT count(*) > 100 FROM notes'];
  shop.save();
  const up = await project.tryUp();
  expect(up.code).not.toBe(0);
  expect(up.stdout + up.stderr).toMatch(/drill: failed: .*count\(\*\) > 100 FROM notes" failed/);

  const { code, drill, warehouse } = await sync();
  expect([code, drill.state, warehouse.state]).toEqual([2, 'failed', 'serving']);
  expect(warehouse.lastReport.health_details.persistent_schemas).toMatchObject({
    schemas: ['dbt'],
    from_dump_of: down.warehouse.dumpedAt,
  });
  expect(
    await asAnalyst(`INSERT INTO dbt.facts VALUES (0);
      SELECT count(*), sum(n), (SELECT count(*) FROM dbt.notes) FROM dbt.facts`),
  ).toBe('1001|500500|2');
});
