import * as fs from 'node:fs';
import * as path from 'node:path';
import k3d from '../../stacks/k3d';
import { run, succeeding } from '../support/process';
import {
  eventually,
  get,
  IN_LAB,
  items,
  KUBECONFIG,
  kubectl,
  sqlAsApp,
  storeShell,
  tryKubectl,
} from './support/cluster';
import { PLATFORM, Project } from './support/project';
import { deletePods } from './support/shop';

// Where there is a cert-manager to install, nothing differs from the default.
const HAS_CERT_MANAGER = !IN_LAB || process.env.KEELSON_E2E_CERT_MANAGER === '1';
const environment = { ...k3d, ...PLATFORM, ...(HAS_CERT_MANAGER && { plugin: {} }) };
const project = new Project('k3d', environment);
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

test("a preview refuses someone else's namespace, and says how to use it", async () => {
  await kubectl(['create', 'namespace', 'theirs']);
  project.write({ ...environment, namespaces: { theirs: {} } });
  const { code, output } = await project.pulumi('preview');
  project.write(environment);
  expect(code).not.toBe(0);
  expect(output.split('Diagnostics:')[1]!.match(/.*Namespace theirs exists already.*/g)).toEqual([
    expect.stringMatching(
      /^ +error: Namespace theirs .* set namespaces.theirs to { external: true }/,
    ),
  ]);
});

test('one pulumi up gives a healthy database with a base backup and WAL in the store', async () => {
  project.kubeconfig = path.join(project.folder, 'first-kubeconfig');
  fs.copyFileSync(KUBECONFIG, project.kubeconfig);
  await project.up();
  expect((await get('shop', 'cluster', 'orders')).status.phase).toBe('Cluster in healthy state');
  const archive = '/buckets/backups/k3d/shop/orders/orders';
  const files = await storeShell('keelson-store', 'main', `fs.tree ${archive}`);
  expect(files).toMatch(/backup\.info/);
  expect(files).toMatch(/data\.tar\.snappy/);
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

test('a second run changes nothing, the password included, with the kubeconfig moved into a list', async () => {
  const [gone, moved] = [project.kubeconfig, path.join(project.folder, 'moved')];
  fs.renameSync(gone, moved);
  project.kubeconfig = [gone, moved, KUBECONFIG].join(path.delimiter);
  const password = await ownerPassword();
  await project.expectNoChanges();
  expect(await ownerPassword()).toBe(password);
  const state = await succeeding(project.pulumi('stack', 'export', '--show-secrets'));
  expect(state.stdout).not.toContain(password);
  expect(state.stdout).not.toContain(Buffer.from(password, 'base64').toString());
});

test('what was lost is made again, and waited for again', async () => {
  await kubectl([
    '-n',
    'cnpg-system',
    'delete',
    'deployment',
    'cnpg-controller-manager',
    '--cascade=foreground',
  ]);
  await kubectl(['-n', 'shop', 'delete', 'deployment', 'api']);
  const { stdout } = await succeeding(project.pulumi('preview', '--json'));
  const due = JSON.parse(stdout).steps.filter(
    ({ op, urn }) => op === 'update' && urn.includes('dynamic'),
  );
  expect(due.map(({ urn }) => urn.split('keelson:').at(-1)).sort()).toEqual([
    'Available::k3d:app-api',
    'Webhook::k3d:operator',
  ]);
  await succeeding(project.pulumi('up', '--yes', '--skip-preview'));
  expect(await sqlAsApp('shop', 'api', 'SELECT count(*) FROM notes')).toBe('1');
});

(HAS_CERT_MANAGER ? describe : describe.skip)('with cert-manager', () => {
  test('the backup restores', async () => {
    const { metadata } = await get('cnpg-system', 'secret', 'barman-cloud-server-tls');
    expect(metadata.annotations['cert-manager.io/certificate-name']).toBe('barman-cloud-server');
    const time = await sqlAsApp('shop', 'api', 'SELECT clock_timestamp()');
    await sqlAsApp('shop', 'api', 'DROP TABLE notes');
    const orders = { ...k3d.databases!.orders, restores: [{ id: 'undo', to: { time } }] };
    project.write({ ...environment, databases: { orders } });
    await project.up();
    expect(await sqlAsApp('shop', 'api', 'SHOW cluster_name; TABLE notes')).toBe(
      'orders-undo\nhello',
    );
  });

  test("AKS is told to leave the webhook's selector alone, which it would come to own", async () => {
    const webhook = ['validatingwebhookconfiguration', 'cert-manager-webhook'];
    const { apiVersion, kind, metadata, webhooks } = await get('default', ...webhook);
    expect(metadata.annotations['admissions.enforcer/disabled']).toBe('true');

    const [{ name, namespaceSelector }] = webhooks;
    const apply = (manager: string, selector: object, ...flags: string[]) => {
      const object = {
        apiVersion,
        kind,
        metadata: { name: metadata.name },
        webhooks: [{ name, namespaceSelector: selector }],
      };
      const args = ['apply', '--server-side', `--field-manager=${manager}`, ...flags, '-f', '-'];
      return tryKubectl(args, JSON.stringify(object));
    };
    const added = { key: 'control-plane', operator: 'DoesNotExist' };
    const enforced = { matchExpressions: [...namespaceSelector.matchExpressions, added] };
    await succeeding(apply('admissionsenforcer', enforced, '--force-conflicts'));
    const overrides = {
      [`${kind}/${metadata.name}`]: { metadata: { labels: { changed: 'true' } } },
    };
    const restored = JSON.parse(fs.readFileSync(project.file, 'utf8'));
    project.write({ ...restored, certManager: { overrides } });
    // A preview would not show it: the provider forces its dry run of an object that it only created.
    const refused = await project.pulumi('up', '--yes', '--skip-preview');
    expect(refused.output).toMatch(/conflict.*admissionsenforcer/s);
    await succeeding(apply('admissionsenforcer', namespaceSelector));
    await succeeding(project.pulumi('up', '--yes', '--skip-preview'));
  });
});

test('a stack whose state was lost takes its objects back, as the manual says', async () => {
  const uid = async () => (await get('cnpg-system', 'deployment', 'barman-cloud')).metadata.uid;
  const before = await uid();
  await project.initStack();
  const env = { ...project.pulumiVariables, PULUMI_K8S_ENABLE_PATCH_FORCE: 'true' };
  await succeeding(run('pulumi', ['up', '--yes', '--skip-preview'], { cwd: project.folder, env }));
  expect([await uid(), await sqlAsApp('shop', 'api', 'TABLE notes')]).toEqual([before, 'hello']);
});

test('pulumi destroy is refused', async () => {
  const { code, output } = await project.pulumi('destroy', '--yes');
  expect(code).not.toBe(0);
  expect(output).toMatch(/shop\/orders.*cannot be deleted/s);
  expect(await sqlAsApp('shop', 'api', 'SELECT count(*) FROM notes')).toBe('1');
});
