import { render } from 'keelson';
import { databaseUser, googleAccountOf } from '../../charts/stores/archive-location';
import gke from '../../stacks/gke';
import k3s from '../../stacks/k3s';
import { environmentWith, one, ORDERS } from '../charts/units/support';
import { deployWithMocks, type MockedStack } from '../support/pulumi-mocks';

const register = (file: unknown) => deployWithMocks(render(file));

const ofType = (all: MockedStack, kind: string) =>
  all.resources.filter(({ type }) => type.startsWith('gcp:') && type.endsWith(`:${kind}`));
const inputsOf = (all: MockedStack, kind: string) => ofType(all, kind).map(({ inputs }) => inputs);

const target = { kind: 'gke', context: 'prod', project: 'shop-prod', location: 'europe-west1' };
const gcs = { kind: 'gcs', bucket: 'archive', path: 'pg' };
const onGke = (orders = {}, more = {}) =>
  environmentWith(orders, { target, stores: { main: gcs }, ...more });
const grants = (all: MockedStack, database: string) =>
  ofType(all, 'BucketIAMMember')
    .filter(({ name }) => name.includes(`/${database}/`))
    .map(({ inputs }) => [inputs.role, inputs.condition?.expression]);
const below = (folder: string) =>
  `resource.name.startsWith("projects/_/buckets/archive/objects/${folder}")`;

describe('the gke example', () => {
  const { environment } = render(gke);
  const { id, email } = googleAccountOf(environment, databaseUser(environment, 'orders'))!;
  let all: MockedStack;
  beforeAll(async () => void (all = await register(gke)));

  test('has a private bucket that Pulumi will not delete', () => {
    expect(inputsOf(all, 'Bucket')).toEqual([
      {
        name: 'keelson-shop-backups',
        location: 'europe-west1',
        uniformBucketLevelAccess: true,
        publicAccessPrevention: 'enforced',
        forceDestroy: false,
        softDeletePolicy: { retentionDurationSeconds: 604800 },
        lifecycleRules: [
          { action: { type: 'AbortIncompleteMultipartUpload' }, condition: { age: 7 } },
        ],
      },
    ]);
    expect(ofType(all, 'Bucket')[0]!.protect).toBe(true);
  });

  test("binds the database's Kubernetes account to the Google account that it names", () => {
    expect(inputsOf(all, 'Account')).toMatchObject([{ accountId: id }]);
    expect(inputsOf(all, 'IAMMember')).toEqual([
      {
        serviceAccountId: `projects/keelson-shop/serviceAccounts/${email}`,
        role: 'roles/iam.workloadIdentityUser',
        member: 'serviceAccount:keelson-shop.svc.id.goog[shop/orders]',
      },
    ]);
    const account = all.get('ServiceAccount shop/orders');
    expect(account.inputs.metadata.annotations['iam.gke.io/gcp-service-account']).toBe(email);
    for (const grant of inputsOf(all, 'BucketIAMMember')) {
      expect(grant).toMatchObject({
        bucket: 'keelson-shop-backups',
        member: `serviceAccount:${email}`,
      });
    }
  });

  test('opens only the webhook ports to the control plane, before a webhook is awaited', () => {
    expect(inputsOf(all, 'Firewall')).toEqual([
      {
        name: 'keelson-gke-webhooks',
        network: 'default',
        direction: 'INGRESS',
        sourceRanges: ['172.16.0.0/28'],
        allows: [{ protocol: 'tcp', ports: ['9443', '10250'] }],
      },
    ]);
    expect(all.before('Webhook operator')).toContain('Firewall webhooks');
  });

  test('creates the Cluster after every Google resource, each under its fixed name', () => {
    const awaited = all
      .before('Cluster shop/orders')
      .filter((label) => all.get(label).type.startsWith('gcp:'));
    expect(awaited.sort()).toEqual([
      'Account shop/orders',
      'Bucket keelson-shop-backups',
      'BucketIAMMember shop/orders/keelson-shop-backups/list',
      'BucketIAMMember shop/orders/keelson-shop-backups/write',
      'Firewall webhooks',
      'IAMMember shop/orders',
    ]);
  });
});

test("a database writes only below its own folder, and a copy only reads its source's", async () => {
  const archive = { store: 'main', path: 'old', serverName: 'legacy' };
  const databases = {
    staging: { ...ORDERS, namespace: 'staging', copyOf: { database: 'orders' } },
    moved: { ...ORDERS, backup: false, copyOf: { archive } },
  };
  const all = await register(onGke({}, { databases }));
  const list = ['roles/storage.legacyBucketReader', undefined];
  expect(grants(all, 'orders')).toEqual([
    list,
    ['roles/storage.objectUser', below('pg/prod/shop/orders/')],
  ]);
  expect(grants(all, 'staging')).toEqual([
    list,
    ['roles/storage.objectUser', below('pg/prod/staging/staging/')],
    ['roles/storage.objectViewer', below('pg/prod/shop/orders/')],
  ]);
  expect(grants(all, 'moved')).toEqual([
    list,
    ['roles/storage.objectViewer', below('pg/old/legacy/')],
  ]);
});

test('an external bucket is granted on but not made', async () => {
  const all = await register(onGke({}, { stores: { main: { ...gcs, external: true } } }));
  expect(ofType(all, 'Bucket')).toEqual([]);
  expect(grants(all, 'orders')).toHaveLength(2);
});

test('stores in one bucket share it, and a database with a key gets no account', async () => {
  const stores = { main: { ...gcs, credentialsSecret: 'key' }, other: { ...gcs, path: 'other' } };
  const all = await register(onGke({}, { stores }));
  const google = all.resources.filter(({ type }) => type.startsWith('gcp:'));
  expect(google.map(({ name }) => name)).toEqual(['archive']);
  expect(all.before('Cluster shop/orders')).toContain('Bucket archive');
});

test('a bucket with no location is refused', () =>
  expect(register(onGke({}, { target: { ...target, location: undefined } }))).rejects.toThrow(
    'stores.main.location: is missing',
  ));

describe('without @pulumi/gcp', () => {
  beforeAll(() => {
    jest.doMock('@pulumi/gcp', () => {
      const missing = new Error("Cannot find module '@pulumi/gcp'");
      throw Object.assign(missing, { code: 'MODULE_NOT_FOUND' });
    });
  });
  afterAll(() => void jest.dontMock('@pulumi/gcp'));

  test('an environment that needs nothing from Google does not miss it', async () => {
    for (const file of [k3s, environmentWith({}, { target })]) {
      expect((await register(file)).resources.filter(({ type }) => type.includes('gcp'))).toEqual(
        [],
      );
    }
  });

  test('one that does is told what to install', () =>
    expect(register(gke)).rejects.toThrow('npm install @pulumi/gcp'));
});

test("a replica's account can read its source's folder, and write nowhere", async () => {
  const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
  const file = onGke({}, { replicas: { drill } });
  const all = await register(file);
  expect(grants(all, 'drill')).toEqual([
    ['roles/storage.legacyBucketReader', undefined],
    ['roles/storage.objectViewer', below('pg/prod/shop/orders/')],
  ]);
  const { annotations } = one(render(file), 'ServiceAccount', 'drill').metadata;
  expect(inputsOf(all, 'IAMMember')).toContainEqual({
    serviceAccountId: `projects/shop-prod/serviceAccounts/${annotations['iam.gke.io/gcp-service-account']}`,
    role: 'roles/iam.workloadIdentityUser',
    member: 'serviceAccount:shop-prod.svc.id.goog[drills/drill]',
  });
});
