import { render } from 'keelson';
import { waveOf, WAVES } from '../../charts/units/waves';
import { describeObject } from '../../core/manifest';
import k3d from '../../stacks/k3d';
import {
  deployWithMocks,
  fakeBundle,
  type MockedStack,
  type Registered,
} from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const rendering = render(k3d);
const units = rendering.units.map((unit) => ({
  ...unit,
  objects: [...unit.bundles.flatMap(fakeBundle), ...unit.objects],
}));
const isObject = ({ type }: Registered) => type.startsWith('kubernetes:');
let stack: MockedStack;
beforeAll(async () => void (stack = await deployWithMocks(rendering)));

function withoutPulumiAnnotations({ metadata: { annotations, ...metadata }, ...object }: any) {
  const kept = Object.entries(annotations).filter(
    ([key]) =>
      !key.startsWith('pulumi.com/') && !/^keelson.dev\/(environment|applied-by-v1)$/.test(key),
  );
  if (kept.length > 0) metadata.annotations = Object.fromEntries(kept);
  return { ...object, metadata };
}

test('it registers exactly the rendered objects, each once and unchanged', () => {
  const rendered = units.flatMap(({ objects }) => objects);
  const registered = stack.resources.filter(isObject).map(({ label }) => label);
  expect(registered.sort()).toEqual(rendered.map(describeObject).sort());
  for (const object of rendered) {
    expect(withoutPulumiAnnotations(stack.get(describeObject(object)).inputs)).toEqual(object);
  }
});

test('each object waits for the earlier waves of its unit, and for the units before it', () => {
  const wave = (object: any) => WAVES.indexOf(waveOf(object));
  for (const { objects, dependsOn } of units) {
    const needed = units.flatMap((unit) => (dependsOn.includes(unit.name) ? unit.objects : []));
    for (const object of objects) {
      const earlier = [...needed, ...objects.filter((other) => wave(other) < wave(object))];
      expect(stack.before(describeObject(object))).toEqual(
        expect.arrayContaining(earlier.map(describeObject)),
      );
    }
  }
});

test.each([
  ['Webhook operator', 'Deployment upstream/cloudnative-pg'],
  ['Issuer cnpg-system/barman-cloud-selfsigned', 'Webhook cert-manager'],
  ['Secrets barman-cloud', 'Certificate cnpg-system/barman-cloud-server'],
  ['Deployment cnpg-system/barman-cloud', 'Secrets barman-cloud'],
  ['Secrets database-orders', 'Secrets store-main'],
  ['Available store-main', 'Deployment keelson-store/main'],
  ['Secrets database-orders', 'Available store-main'],
  ['Cluster shop/orders', 'Webhook operator'],
  ['Restore database-orders', 'Secrets database-orders'],
  ['Backup database-orders', 'Restore database-orders'],
  ['Cluster shop/orders', 'Backup database-orders'],
  ['Ready database-orders', 'ScheduledBackup shop/orders-backup'],
])('%s waits for %s', (later, earlier) => {
  expect(stack.before(later)).toContain(earlier);
});

test('what holds data is protected, unless the file says otherwise', async () => {
  const protectedIn = ({ resources }: MockedStack) =>
    resources.flatMap(({ protect, label }) => (protect ? [label] : [])).sort();
  expect(protectedIn(stack)).toEqual([
    'Cluster shop/orders',
    'CustomResourceDefinition cert-manager',
    'CustomResourceDefinition cloudnative-pg',
    'CustomResourceDefinition plugin-barman-cloud',
    'Namespace keelson-store',
    'Namespace shop',
    'ObjectStore shop/orders',
    'PersistentVolumeClaim keelson-store/main',
  ]);
  const databases = { orders: { ...SMALL.databases.orders, protect: false } };
  expect(protectedIn(await deployWithMocks(render({ ...SMALL, databases })))).toEqual([
    'CustomResourceDefinition cloudnative-pg',
    'CustomResourceDefinition plugin-barman-cloud',
  ]);
});

test('every object and step uses the context that the environment names', () => {
  const contexts = stack.resources.map(
    (resource) => (isObject(resource) ? stack.get(resource.provider!) : resource).inputs.context,
  );
  expect([...new Set(contexts)]).toEqual(['k3d-keelson']);
});

test('types and names, which make up URNs, are pinned', () => {
  expect(stack.resources.map(({ type, name }) => `${type}::${name}`)).toEqual(
    expect.arrayContaining([
      'pulumi:providers:kubernetes::cluster',
      'pulumi:providers:kubernetes::cluster-adopting',
      'kubernetes:core/v1:Namespace::shop',
      'kubernetes:core/v1:PersistentVolumeClaim::keelson-store/main',
      'kubernetes:core/v1:Service::shop/orders',
      'kubernetes:barmancloud.cnpg.io/v1:ObjectStore::shop/orders',
      'kubernetes:postgresql.cnpg.io/v1:Cluster::shop/orders',
      'kubernetes:apps/v1:Deployment::shop/api',
      'pulumi-nodejs:dynamic/keelson:Webhook::operator',
      'pulumi-nodejs:dynamic/keelson:Secrets::database-orders',
      'pulumi-nodejs:dynamic/keelson:Restore::database-orders',
      'pulumi-nodejs:dynamic/keelson:Backup::database-orders',
      'pulumi-nodejs:dynamic/keelson:Ready::database-orders',
    ]),
  );
  expect(stack.get('Cluster shop/orders').provider).toBe('kubernetes cluster-adopting');
  expect(stack.get('Namespace shop').provider).toBe('kubernetes cluster');
});

test('our own step waits for an application, after its database, unless told not to', () => {
  const skips = (label: string) =>
    stack.get(label).inputs.metadata.annotations['pulumi.com/skipAwait'] === 'true';
  const labels = ['Deployment shop/api', 'Deployment shop/alerts', 'Service shop/api'];
  expect(labels.map(skips)).toEqual([true, true, true]);
  expect(stack.before('Available app-api')).toEqual(
    expect.arrayContaining(['Deployment shop/api', 'Ready database-orders']),
  );
  expect(stack.resources.map(({ label }) => label)).not.toContain('Available app-alerts');
});

test("only what a rendering holds is marked as this environment's", async () => {
  const readBundle = async ({ mirrorPath }) => [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `of-${mirrorPath}` } },
  ];
  const { resources } = await deployWithMocks(render(SMALL), { readBundle });
  const namespaces = resources.filter(({ label }) => label.startsWith('Namespace '));
  const marked = namespaces.filter(
    (it) => it.inputs.metadata.annotations['keelson.dev/environment'],
  );
  expect(namespaces.length).toBeGreaterThan(1);
  expect(marked.map(({ name }) => name)).toEqual(['shop']);
});

test("only an object that Keelson makes, and that bears this environment's mark, is taken over", async () => {
  const objects = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'own', namespace: 'shop' } },
  ];
  const isMarked = ({ kind }: any) => kind !== 'Deployment';
  const pendingChanges = async () => ({ notices: [], kept: [], isMarked });
  const { get } = await deployWithMocks(render({ ...SMALL, objects }), { pendingChanges });
  const labels = ['Namespace shop', 'Deployment shop/api', 'ConfigMap shop/own'];
  const upserts = (label: string) =>
    get(get(label).provider!).inputs.upsertExistingObjects === 'true';
  expect(labels.map(upserts)).toEqual([true, false, false]);
  expect(get('Namespace shop').inputs.metadata.annotations).not.toHaveProperty([
    'pulumi.com/patchForce',
  ]);
});

test("a subscription waits for its publisher, and the subscriber's restore does not", async () => {
  const { orders } = SMALL.databases;
  const from = { host: 'orders', user: 'app', database: 'app' };
  const reports = { ...orders, subscriptions: { feed: { from, publication: 'feed' } } };
  const { before } = await deployWithMocks(render({ ...SMALL, databases: { orders, reports } }));
  expect(before('Subscription shop/reports-app-feed')).toContain('Ready database-orders');
  expect(before('Cluster shop/reports')).not.toContain('Ready database-orders');
});

test("someone else's operator is waited for, and not installed", async () => {
  const external = await deployWithMocks(render({ ...SMALL, operator: { external: true } }));
  expect(external.before('Cluster shop/orders')).toContain('Webhook operator');
  expect(() => external.get('Deployment upstream/cloudnative-pg')).toThrow('no Deployment');
});

test('an upstream file that cannot be read stops the run before anything is registered', async () => {
  const resources: Registered[] = [];
  const readBundle = () => Promise.reject(new Error('no such file'));
  await expect(deployWithMocks(rendering, { readBundle }, resources)).rejects.toThrow('no such');
  expect(resources).toEqual([]);
});
