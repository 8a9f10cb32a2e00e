import k3d from '../../stacks/k3d';
import { succeeding } from '../support/process';
import { eventually, get, items, kubectl, sqlAsApp, storeShell } from './support/cluster';
import { PLATFORM, Project } from './support/project';
import { deletePods } from './support/shop';

const project = new Project('k3d', { ...k3d, ...PLATFORM });
const apiPod = async () => (await items('shop', 'pods', '-l', 'app.kubernetes.io/name=api'))[0];
const ownerPassword = async () => (await get('shop', 'secret', 'orders-owner')).data.password;

beforeAll(() => project.initStack());
afterAll(async () => {
  project.remove();
  // The operator and the plugin stay for the other tests, which need the CPU that these use.
  for (const namespace of ['shop', 'keelson-store']) await deletePods(namespace);
});

test('a preview works on an empty cluster and leaves it empty', async () => {
  expect(await get('default', 'namespace', 'cnpg-system')).toBeUndefined();
  const { output } = await succeeding(project.pulumi('preview'));
  expect(output).toContain('shop/orders');
  expect(await get('default', 'namespace', 'cnpg-system')).toBeUndefined();
});

test('one pulumi up gives a healthy database with a base backup and WAL in the store', async () => {
  await project.up();
  expect((await get('shop', 'cluster', 'orders')).status.phase).toBe('Cluster in healthy state');
  const archive = '/buckets/backups/k3d/shop/orders/orders';
  const files = await storeShell('keelson-store', 'main', `fs.tree ${archive}`);
  expect(files).toMatch(/backup\.info/);
  expect(files).toMatch(/data\.tar\.gz/);
  expect(files).toMatch(/00000001[0-9A-F]{16}\.gz/);
});

test('the application waited for PostgreSQL and never restarted', async () => {
  const pod = await apiPod();
  const log = await kubectl(['-n', 'shop', 'logs', pod.metadata.name, '-c', 'wait-for-postgres']);
  expect(log).toMatch(/no response[^]*accepting connections$/);
  const statuses = [...pod.status.initContainerStatuses, ...pod.status.containerStatuses];
  expect(statuses.map(({ restartCount }) => restartCount)).toEqual([0, 0]);
});

test('the application writes a row with its credentials, and keelson psql reads it', async () => {
  await sqlAsApp(
    'shop',
    'api',
    "CREATE TABLE notes (text text); INSERT INTO notes VALUES ('hello')",
  );
  const query = 'SELECT text, current_user FROM notes';
  const read = await succeeding(project.keelson('psql', ['orders', '--', '-At'], query));
  expect(read.stdout).toBe('hello|app\n');
  expect((await project.keelson('psql', ['orders', '--', '-c', 'SELECT nonsense'])).code).toBe(1);
});

test('the alert server waits for its own database too', async () => {
  const ready = async () => (await get('shop', 'deployment', 'alerts')).status.readyReplicas;
  expect(await eventually('terdut is ready', ready)).toBe(1);
  const [pod] = await items('shop', 'pods', '-l', 'app.kubernetes.io/name=terdut-server');
  expect(pod.status.containerStatuses[0].restartCount).toBe(0);
});

test('every pod meets the restricted security standard', async () => {
  for (const namespace of ['shop', 'keelson-store', 'cnpg-system']) {
    const label = 'pod-security.kubernetes.io/enforce=restricted';
    const flags = ['--dry-run=server', '--warnings-as-errors'];
    expect(await kubectl(['label', 'namespace', namespace, label, ...flags])).toContain('labeled');
  }
});

test('a second run changes nothing, the password included', async () => {
  const password = await ownerPassword();
  await project.expectNoChanges();
  expect(await ownerPassword()).toBe(password);
  const state = await succeeding(project.pulumi('stack', 'export', '--show-secrets'));
  expect(state.stdout).not.toContain(password);
  expect(state.stdout).not.toContain(Buffer.from(password, 'base64').toString());
});

test('pulumi destroy is refused', async () => {
  const { code, output } = await project.pulumi('destroy', '--yes');
  expect(code).not.toBe(0);
  expect(output).toMatch(/shop\/orders.*cannot be deleted/s);
  expect(await sqlAsApp('shop', 'api', 'SELECT count(*) FROM notes')).toBe('1');
});
