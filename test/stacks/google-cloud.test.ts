import * as pulumi from '@pulumi/pulumi';
import { render, type Rendering } from 'keelson';
import { databaseUser, googleAccountOf } from '../../charts/stores/archive-location';
import gke from '../../stacks/gke';
import k3s from '../../stacks/k3s';
import { registerGoogleCloud } from '../../stacks/pulumi/google-cloud';
import { registerUnits } from '../../stacks/pulumi/register-units';
import { environmentWith, one, ORDERS } from '../charts/units/support';

interface Registered {
  type: string;
  name: string;
  inputs: any;
  options: pulumi.CustomResourceOptions;
  resource: pulumi.Resource;
}

/** Runs the whole program against Pulumi's mocks: nothing here reaches Google or a cluster. */
async function register(
  file: unknown,
  program = (rendering: Rendering): unknown =>
    registerUnits(rendering, async () => [], { notices: [], kept: [] }),
): Promise<Registered[]> {
  const inputs = new Map<string, unknown>();
  const seen: Omit<Registered, 'inputs'>[] = [];
  await pulumi.runtime.setMocks({
    newResource: ({ type, name, inputs: state }) => {
      inputs.set(`${type} ${name}`, state);
      return { id: name, state };
    },
    call: () => ({}),
  });
  await pulumi.runtime.runInPulumiStack(async () => {
    pulumi.runtime.registerStackTransformation(({ type, name, opts, resource }) => {
      seen.push({ type, name, options: opts, resource });
      return undefined;
    });
    await program(render(file));
  });
  await Promise.all(seen.map(({ resource }) => new Promise((done) => resource.urn.apply(done))));
  return seen.map((item) => ({ ...item, inputs: inputs.get(`${item.type} ${item.name}`) }));
}

const ofType = (all: Registered[], kind: string) =>
  all.filter(({ type }) => type.startsWith('gcp:') && type.endsWith(`:${kind}`));
const inputsOf = (all: Registered[], kind: string) => ofType(all, kind).map(({ inputs }) => inputs);

function waitsFor(all: Registered[], type: string, name: string): Set<Registered> {
  const found = new Set(all.filter((item) => item.type.endsWith(type) && item.name === name));
  for (const { options } of found) {
    const needs = (options.dependsOn ?? []) as pulumi.Resource[];
    for (const other of all) if (needs.includes(other.resource)) found.add(other);
  }
  return found;
}

const target = { kind: 'gke', context: 'prod', project: 'shop-prod', location: 'europe-west1' };
const gcs = { kind: 'gcs', bucket: 'archive', path: 'pg' };
const onGke = (orders = {}, more = {}) =>
  environmentWith(orders, { target, stores: { main: gcs }, ...more });
const grants = (all: Registered[], database: string) =>
  ofType(all, 'BucketIAMMember')
    .filter(({ name }) => name.includes(`/${database}/`))
    .map(({ inputs }) => [inputs.role, inputs.condition?.expression]);
const below = (folder: string) =>
  `resource.name.startsWith("projects/_/buckets/archive/objects/${folder}")`;

describe('the gke example', () => {
  const { environment } = render(gke);
  const { id, email } = googleAccountOf(environment, databaseUser(environment, 'orders'))!;
  let all: Registered[];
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
      },
    ]);
    expect(ofType(all, 'Bucket')[0]!.options.protect).toBe(true);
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
    const account = all.find(
      ({ type, name }) => type.endsWith(':ServiceAccount') && name === 'shop/orders',
    );
    expect(account!.inputs.metadata.annotations['iam.gke.io/gcp-service-account']).toBe(email);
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
    expect(waitsFor(all, ':Webhook', 'operator')).toContain(ofType(all, 'Firewall')[0]);
  });

  test('creates the Cluster after every Google resource, each under its fixed name', () => {
    const awaited = [...waitsFor(all, ':Cluster', 'shop/orders')]
      .filter(({ type }) => type.startsWith('gcp:'))
      .map(({ type, name }) => `${type.split(':').at(-1)} ${name}`);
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
  const google = all.filter(({ type }) => type.startsWith('gcp:'));
  expect(google.map(({ name }) => name)).toEqual(['archive']);
  expect(waitsFor(all, ':Cluster', 'shop/orders')).toContain(google[0]);
});

test('a bucket with no location is refused', () => {
  const { environment } = render(onGke());
  const nowhere: any = { ...environment, target: { ...target, location: undefined } };
  expect(() => registerGoogleCloud(nowhere)).toThrow('stores.main.location: is missing');
});

describe('without @pulumi/gcp', () => {
  beforeAll(() => {
    jest.doMock('@pulumi/gcp', () => {
      const missing = new Error("Cannot find module '@pulumi/gcp'");
      throw Object.assign(missing, { code: 'MODULE_NOT_FOUND' });
    });
  });
  afterAll(() => void jest.dontMock('@pulumi/gcp'));

  test('an environment that needs nothing from Google does not miss it', () => {
    for (const file of [k3s, environmentWith({}, { target })]) {
      expect(registerGoogleCloud(render(file).environment).byUnit.size).toBe(0);
    }
  });

  test('one that does is told what to install', () => {
    expect(() => registerGoogleCloud(render(gke).environment)).toThrow('npm install @pulumi/gcp');
  });
});

test("a replica's account can read its source's folder, and write nowhere", async () => {
  const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
  const file = onGke({}, { replicas: { drill } });
  const all = await register(file, ({ environment, replicas }) =>
    registerGoogleCloud(environment, replicas),
  );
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
