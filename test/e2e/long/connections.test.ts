// Someone else's Deployment reads a database, which publishes to a second one, through restores.
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl, sqlAsApp } from '../support/cluster';
import { printedCommand } from '../support/printed';
import { APP_IMAGE } from '../support/project';
import { Shop } from '../support/shop';

const WEB = 'connections-web';
const TABLE = 'CREATE TABLE notes (note text PRIMARY KEY); ALTER TABLE notes OWNER TO app';
const shop = new Shop('connections', {
  initdb: { sql: [TABLE] },
  roles: { feeder: { replication: true, inRoles: ['pg_read_all_data'] } },
  connections: { web: { namespace: WEB, secret: 'orders-db' } },
  publications: { notes: { tables: ['notes'] } },
});
const { project, namespace, environment } = shop;
const from = {
  host: 'orders',
  database: 'app',
  user: 'feeder',
  password: { secret: 'orders-role-feeder', key: 'password' },
};
environment.apps = {};
environment.databases!.reports = {
  ...{ namespace, postgres: '17.10', storage: '1Gi', backup: { store: 'main' } },
  initdb: { sql: [TABLE] },
  subscriptions: { all_notes: { from, publication: 'notes', parameters: { copy_data: true } } },
};

const ROWS = "SELECT string_agg(note, ',' ORDER BY note) FROM notes";
const web = (sql: string) => sqlAsApp(WEB, 'web', sql);
const webPods = async () => (await items(WEB, 'pods')).map(({ metadata }) => metadata.uid);
const reports = async (sql: string) =>
  (
    await succeeding(project.keelson('psql', ['reports', '--superuser', '--', '-Atc', sql]))
  ).stdout.trim();
const arrives = (rows: string) =>
  eventually(`${rows} arrives`, async () => (await reports(ROWS)) === rows);

async function commitRestores(): Promise<void> {
  for (const [name, database] of Object.entries(environment.databases!)) {
    const journal = await get(namespace, 'configmap', `${name}-restores`);
    const { restores = [] } = JSON.parse(journal?.data['journal.json'] ?? '{}');
    database.restores = restores
      .filter(({ state }) => state === 'finished')
      .map(({ entry }) => entry);
  }
  shop.save();
  await project.up();
}

beforeAll(async () => {
  await kubectl(['create', 'namespace', WEB]);
  await shop.start();
  const labels = { app: 'web' };
  const container = {
    name: 'web',
    image: APP_IMAGE,
    envFrom: [{ secretRef: { name: 'orders-db' } }],
  };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', namespace: WEB },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
  await kubectl(['create', '-f', '-'], JSON.stringify(deployment));
  await kubectl(['-n', WEB, 'rollout', 'status', 'deployment/web']);
});
afterAll(() => shop.remove(WEB));

test('a plain Deployment with only envFrom writes and reads, and the subscriber gets the rows', async () => {
  await web("INSERT INTO notes VALUES ('a')");
  const byVariables = ['-n', WEB, 'exec', 'deploy/web', '--', 'psql', '-XAtc', ROWS];
  expect([await web(ROWS), await kubectl(byVariables)]).toEqual(['a', 'a']);
  await arrives('a');
});

test("the exporter has the slot's lag under the name that the alert uses", async () => {
  const { status } = await get(namespace, 'pod', 'orders-1');
  const metrics = () =>
    fetch(`http://${status.podIP}:9187/metrics`).then((answer) => answer.text());
  const series = /^cnpg_pg_replication_slots_pg_wal_lsn_diff\{.*slot_name="all_notes".*\} \d/m;
  expect(await eventually('it is exported', async () => series.test(await metrics()))).toBe(true);
});

test('both follow a switch of the publisher and of the subscriber, and the pods do not restart', async () => {
  const before = await webPods();
  await shop.restore('--to', 'latest', '--id', 'moved');
  await web("INSERT INTO notes VALUES ('b')");
  await arrives('a,b');
  await succeeding(
    project.keelson('restore', ['reports', '--yes', '--to', 'latest', '--id', 'moved']),
  );
  await web("INSERT INTO notes VALUES ('c')");
  await arrives('a,b,c');

  await commitRestores();
  const objects = await items(namespace, 'publications,subscriptions');
  expect(objects.map(({ spec, status }) => [spec.cluster.name, status.applied])).toEqual([
    ['orders-moved', true],
    ['reports-moved', true],
  ]);
  expect([await web('SHOW cluster_name'), await webPods()]).toEqual(['orders-moved', before]);
});

test('a subscriber that went back stays disabled through pulumi up, until it is reloaded', async () => {
  const time = await reports('SELECT clock_timestamp()');
  await web("INSERT INTO notes VALUES ('d')");
  await arrives('a,b,c,d');
  const flags = [
    '--yes',
    '--to',
    time,
    '--id',
    'past',
    '--accept-loss',
    'subscription app.all_notes',
  ];
  const { stdout } = await succeeding(project.keelson('restore', ['reports', ...flags]));
  await commitRestores();
  expect([await reports('SELECT subenabled FROM pg_subscription'), await reports(ROWS)]).toEqual([
    'f',
    'a,b,c',
  ]);
  await succeeding(printedCommand(project, stdout, 'psql'));
  await arrives('a,b,c,d');
});

test('the Deployment reads the rows after a password change, and after a restore to before it', async () => {
  const time = await web('SELECT clock_timestamp()');
  const password = () => kubectl(['-n', WEB, 'exec', 'deploy/web', '--', 'printenv', 'PGPASSWORD']);
  const old = await password();
  const { stderr } = await succeeding(project.keelson('rotate', ['orders', '--yes']));
  expect(stderr).toContain(`restarting Deployment ${WEB}/web`);
  await eventually(
    'only the new pod is left',
    async () => (await webPods()).length === 1 && (await password()) !== old,
  );
  expect(await web(ROWS)).toBe('a,b,c,d');

  await web('DELETE FROM notes');
  await shop.restore('--to', time, '--id', 'undo', '--accept-loss', 'slot all_notes');
  expect(await web(ROWS)).toBe('a,b,c,d');
});
