import { render } from 'keelson';
import eks from '../../stacks/eks';
import { accessPolicy } from '../../stacks/pulumi/aws-policies';
import { environmentWith, ORDERS } from '../charts/units/support';
import { deployWithMocks, type MockedStack } from '../support/pulumi-mocks';

const register = (file: unknown) => deployWithMocks(render(file));
const ofAws = ({ resources }: MockedStack) =>
  resources.filter(({ type }) => type.startsWith('aws:'));
const labels = (all: MockedStack) =>
  ofAws(all)
    .map(({ label }) => label)
    .sort();

const target = { kind: 'eks', context: 'prod', cluster: 'main', region: 'eu-west-1' };
const s3 = { kind: 's3', bucket: 'archive', path: 'pg' };
const onEks = (orders = {}, more = {}) =>
  environmentWith(orders, { target, stores: { main: s3 }, ...more });
const withStore = (store: object) => onEks({}, { stores: { main: { ...s3, ...store } } });

const BUCKET = [
  'Bucket',
  'BucketLifecycleConfiguration',
  'BucketPublicAccessBlock',
  'BucketVersioning',
];
const ROLE = ['PodIdentityAssociation', 'Role', 'RolePolicy'];
const named = (kinds: string[], name: string) => kinds.map((kind) => `${kind} ${name}`);

const statements = (all: MockedStack, subject: string) =>
  JSON.parse(all.get(`RolePolicy ${subject}`).inputs.policy).Statement;
const allow = (Action: string[], ...paths: string[]) => ({
  Effect: 'Allow',
  Action,
  Resource: paths.map((path) => `arn:aws:s3:::${path}`),
});
const lists = (...buckets: string[]) => allow(['s3:ListBucket'], ...buckets);
const reads = (path: string) => allow(['s3:GetObject'], path);
const writes = (path: string) =>
  allow(['s3:GetObject', 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload'], path);

describe('the eks example', () => {
  const bucket = 'keelson-111122223333-backups';
  let all: MockedStack;
  beforeAll(async () => void (all = await register(eks)), 120_000);

  test('has a private, versioned bucket that Pulumi will not delete, and that expires no current version', () => {
    const parts = named(BUCKET, bucket).map(all.get);
    const where = { bucket, region: 'eu-west-1' };
    const rule = {
      id: 'keelson',
      status: 'Enabled',
      filter: {},
      noncurrentVersionExpiration: { noncurrentDays: 7 },
      expiration: { expiredObjectDeleteMarker: true },
      abortIncompleteMultipartUpload: { daysAfterInitiation: 7 },
    };
    expect(parts.map(({ inputs }) => inputs)).toEqual([
      { ...where, forceDestroy: false },
      { ...where, rules: [rule] },
      {
        ...where,
        blockPublicAcls: true,
        blockPublicPolicy: true,
        ignorePublicAcls: true,
        restrictPublicBuckets: true,
      },
      { ...where, versioningConfiguration: { status: 'Enabled' } },
    ]);
    expect(parts.filter(({ protect }) => !protect)).toEqual([]);
  });

  test("gives the database's ServiceAccount a role that trusts nothing else", () => {
    const role = all.get('Role shop/orders').inputs;
    const name = `keelson-eks-orders-${'0'.repeat(26)}`;
    expect(JSON.parse(role.assumeRolePolicy).Statement).toEqual([
      {
        Effect: 'Allow',
        Principal: { Service: 'pods.eks.amazonaws.com' },
        Action: ['sts:AssumeRole', 'sts:TagSession'],
        Condition: {
          StringEquals: {
            'aws:RequestTag/eks-cluster-name': 'main',
            'aws:RequestTag/kubernetes-namespace': 'shop',
            'aws:RequestTag/kubernetes-service-account': 'orders',
          },
        },
      },
    ]);
    expect(all.get('RolePolicy shop/orders').inputs.role).toBe(name);
    expect(all.get('PodIdentityAssociation shop/orders').inputs).toEqual({
      region: 'eu-west-1',
      clusterName: 'main',
      namespace: 'shop',
      serviceAccount: all.get('Cluster shop/orders').inputs.spec.serviceAccountName,
      roleArn: `arn:aws:iam::123456789012:role/${name}`,
    });
  });

  test('installs the snapshot controller before the operator and the class', () => {
    for (const label of ['Webhook operator', 'VolumeSnapshotClass keelson-eks-snapshots'])
      expect(all.before(label)).toContain('Addon snapshot-controller');
  });

  test('reads the store only after every AWS resource and the StorageClass, each under its fixed name', () => {
    expect(labels(all)).toEqual([
      'Addon snapshot-controller',
      ...named(BUCKET, bucket),
      ...named(ROLE, 'shop/orders'),
    ]);
    expect(all.before('Restore database-orders')).toEqual(
      expect.arrayContaining([...labels(all), 'StorageClass keelson-eks-gp3']),
    );
  });
});

test("a database writes only below its own folder, and a copy or a replica only reads its source's", async () => {
  const archive = { store: 'old', path: 'old', serverName: 'legacy' };
  const stores = { main: s3, old: { kind: 's3', bucket: 'former', external: true } };
  const databases = {
    staging: { ...ORDERS, namespace: 'staging', copyOf: { database: 'orders' } },
    moved: { ...ORDERS, copyOf: { archive } },
  };
  const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
  const all = await register(onEks({}, { stores, databases, replicas: { drill } }));
  const orders = 'archive/pg/prod/shop/orders/*';
  expect(statements(all, 'shop/orders')).toEqual([lists('archive'), writes(orders)]);
  expect(statements(all, 'staging/staging')).toEqual([
    lists('archive'),
    writes('archive/pg/prod/staging/staging/*'),
    reads(orders),
  ]);
  expect(statements(all, 'shop/moved')).toEqual([
    lists('archive', 'former'),
    writes('archive/pg/prod/shop/moved/*'),
    reads('former/old/legacy/*'),
  ]);
  expect(statements(all, 'drills/drill')).toEqual([lists('archive'), reads(orders)]);
  expect(all.before('ServiceAccount drills/drill')).toContain(
    'PodIdentityAssociation drills/drill',
  );
});

test('adopted databases that share a ServiceAccount share its role', async () => {
  const adopting = (cluster: string) => ({
    ...ORDERS,
    adopted: {
      cluster,
      archive: { path: cluster, serverName: cluster },
      spec: { serviceAccountName: 'postgres' },
    },
  });
  const all = await register(onEks(adopting('one'), { databases: { other: adopting('two') } }));
  expect(labels(all)).toEqual([...named(BUCKET, 'archive'), ...named(ROLE, 'shop/postgres')]);
  expect(statements(all, 'shop/postgres')).toEqual([
    lists('archive'),
    writes('archive/pg/one/*'),
    writes('archive/pg/two/*'),
  ]);
});

test('an external bucket gets roles, and is left as it is', async () => {
  expect(labels(await register(withStore({ external: true })))).toEqual(named(ROLE, 'shop/orders'));
});

test('stores in one bucket share it, in their region, and a database with keys gets no role', async () => {
  const stores = { main: { ...s3, region: 'eu-north-1' }, other: { ...s3, path: 'other' } };
  const all = await register(
    onEks({ backup: { store: 'main', credentialsSecret: 'keys' } }, { stores }),
  );
  expect(labels(all)).toEqual(named(BUCKET, 'archive'));
  expect(all.get('Bucket archive').inputs.region).toBe('eu-north-1');
  expect(all.before('Cluster shop/orders')).toContain('BucketVersioning archive');
});

test.each([{ readOnlySecret: 'reader' }, { readOnlyRole: 'arn:aws:iam::1:role/reader' }])(
  'a replica that reads with %j gets no role',
  async (reader) => {
    const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };
    const all = await register(
      onEks({}, { stores: { main: { ...s3, ...reader } }, replicas: { drill } }),
    );
    expect(labels(all)).toEqual([...named(BUCKET, 'archive'), ...named(ROLE, 'shop/orders')]);
  },
);

test("the longest names fit IAM's limit", async () => {
  const name = 'd'.repeat(40);
  const all = await register(onEks({}, { name: 'e'.repeat(40), databases: { [name]: ORDERS } }));
  expect(all.get(`RolePolicy shop/${name}`).inputs.role).toMatch(/^[-\w]{64}$/);
});

test.each([
  ['eu-west-1', '', 'arn:aws:s3:::b/*'],
  ['cn-north-1', 'a/', 'arn:aws-cn:s3:::b/a/*'],
  ['us-gov-west-1', 'a/', 'arn:aws-us-gov:s3:::b/a/*'],
  ['eu-west-1', '*?"${aws:userid}/', 'arn:aws:s3:::b/${*}${?}"${$}{aws:userid}/*'],
])('in %s, the prefix %j is %s', (region, prefix, arn) => {
  const policy = accessPolicy(region, [{ access: 'read', bucket: 'b', prefix }]);
  expect(JSON.parse(policy).Statement[1].Resource).toEqual([arn]);
});

describe('without @pulumi/aws', () => {
  beforeAll(() => {
    jest.doMock('@pulumi/aws', () => {
      const missing = new Error("Cannot find module '@pulumi/aws'");
      throw Object.assign(missing, { code: 'MODULE_NOT_FOUND' });
    });
  });
  afterAll(() => void jest.dontMock('@pulumi/aws'));

  test.each([
    { credentialsSecret: 'keys' },
    { credentialsSecret: 'keys', endpoint: 'https://s3.example.org' },
    { iamRole: 'arn:aws:iam::1:role/mine' },
    { iamRole: true },
  ])('a store with %j needs nothing from AWS', async (store) => {
    expect(labels(await register(withStore(store)))).toEqual([]);
  });

  test('one that does is told what to install', () =>
    expect(register(eks)).rejects.toThrow('npm install @pulumi/aws'));
});
