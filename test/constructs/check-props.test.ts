import { Testing } from 'cdk8s';
import type { Construct } from 'constructs';
import * as k from 'keelson';
import { synthesized } from '../support/chart';
import { orders, problemsOf } from '../support/refusals';

const named = { name: 'orders', namespace: 'shop' };
const storage = { size: '1Gi' };
const image = 'example.org/image:1';
const volume = (size: string) => ({ size, node: 'a', source: { kind: 'local', path: '/a' } });

const VALID = {
  PostgresCluster: (scope: Construct) => ({
    identity: new k.DatabaseIdentity(scope, 'Identity', named),
    image,
    storage,
  }),
  DatabaseIdentity: () => named,
  Pooler: () => ({ cluster: named, name: 'rw' }),
  Application: () => ({ ...named, image, port: 80 }),
  EtcdCluster: () => ({ ...named, version: '3.6.5', storage }),
  ObjectStore: () => ({ ...named, destinationPath: 's3://backups', access: { kind: 's3' } }),
  InClusterStore: () => named,
  NetworkPolicy: () => ({ ...named, pods: {}, ingress: [], egress: [] }),
  StaticVolumes: () => ({ storageClass: 'local', volumes: { a: volume('1Gi') } }),
  CertManager: () => ({}),
  CloudNativePgOperator: () => ({}),
  ScheduledBackup: () => ({ cluster: named, schedule: '@daily' }),
  PodMonitor: () => ({ ...named, pods: {} }),
  DeletionGuard: () => ({ ...named, kind: 'etcd', prefix: 'prod' }),
  PostgresPhysicalReplica: () => ({
    ...named,
    source: { kind: 'kopia', secret: 'a' },
    schedule: 'H H(0-5) * * THU',
  }),
};

const build = (type: keyof typeof VALID, props: object) => () =>
  synthesized((chart) => new (k[type] as any)(chart, 'It', { ...VALID[type](chart), ...props }));

test.each<[keyof typeof VALID, object, string]>([
  [
    'PostgresCluster',
    { instances: -1 },
    'instances: -1 is not allowed; use a whole number from 1 to 100',
  ],
  ['PostgresCluster', { storage: { size: 'banana' } }, 'storage.size: "banana" is not a size; use'],
  ['PostgresCluster', { walStorage: { size: '5GB' } }, 'write "5Gi"'],
  ['PostgresCluster', { synchronous: { number: 0 } }, 'synchronous.number: 0 is not allowed'],
  ['DatabaseIdentity', { namespace: 'Shop' }, 'namespace: "Shop" is not allowed'],
  ['Pooler', { instances: 1.5 }, 'instances: 1.5 is not allowed'],
  [
    'Application',
    { port: 99999 },
    'port: 99999 is not allowed; use a whole number from 1 to 65535',
  ],
  ['EtcdCluster', { members: 0 }, 'members: 0 is not allowed'],
  ['ObjectStore', { retention: '30' }, 'retention: "30" is not allowed'],
  ['InClusterStore', { storage: '10' }, 'storage: "10" has no unit'],
  ['NetworkPolicy', { egress: [{ ports: [443, 0] }] }, 'egress[0].ports[1]: 0 is not allowed'],
  ['StaticVolumes', { volumes: { a: volume('big') } }, 'volumes.a.size: "big" is not a size'],
  ['CertManager', { resources: { limits: { cpu: 'two' } } }, 'resources.limits.cpu: "two" is not'],
  [
    'CertManager',
    { resources: { requests: { cpu: '2' }, limits: { cpu: '1' } } },
    'resources: the cpu request of "2" is above its limit of 1',
  ],
  ['CloudNativePgOperator', { version: 'v1.30.2' }, 'version: "v1.30.2" is not allowed'],
  [
    'Pooler',
    { poolMode: 'statement' },
    'poolMode: "statement" is not allowed; use one of "session", "transaction"',
  ],
  [
    'Pooler',
    { cluster: undefined },
    'cluster: is missing; use { name, namespace, labels, restoreId }',
  ],
  ['Pooler', { placement: { nodes: [] } }, 'placement.nodes: an empty list allows no node'],
  ['Pooler', { placement: { tolerations: [{}] } }, 'placement.tolerations[0]: has no key'],
  ['PostgresCluster', { storage: {} }, 'storage.size: is missing; use a size with its unit'],
  ['PostgresCluster', { bootstrap: { kind: 'standby' } }, 'bootstrap: follows nothing'],
  ['DatabaseIdentity', { owner: 'é'.repeat(32) }, 'is too long for PostgreSQL'],
  [
    'DeletionGuard',
    { kind: 'databse' },
    'kind: "databse" is not allowed; use one of "database", "etcd"',
  ],
  ['Application', { image: 'api 1' }, 'image: "api 1" is not allowed'],
  ['ScheduledBackup', { schedule: 'nightly' }, 'schedule: "nightly" would never run; use five'],
  ['PostgresPhysicalReplica', { schedule: '@daily' }, 'schedule: "@daily" would never run'],
  ['PodMonitor', { pods: { 'a b': 'c' } }, 'pods: the name "a b" is not allowed'],
  ['PodMonitor', { pods: { a: 'b c' } }, 'pods.a: "b c" is not allowed'],
  ['ObjectStore', { destinationPath: 'backups' }, 'destinationPath: "backups" is not allowed'],
  [
    'ObjectStore',
    { access: { kind: 's3', endpoint: 's3.example.org' } },
    'access.endpoint: "s3.example.org" is not allowed',
  ],
])('%s refuses %j', (type, props, message) => {
  expect(build(type, {})).not.toThrow();
  expect(build(type, props)).toThrow(message);
});

test('one error names the construct and every bad prop', () => {
  expect(build('Application', { port: 0, replicas: -1 })).toThrow(
    /^test\/It has invalid props:\n {2}port: 0 .*\n {2}replicas: -1 .*$/,
  );
});

test.each<[keyof typeof VALID, object]>([
  ['DatabaseIdentity', { ownerPassword: 'Hunter2' }],
  ['DatabaseIdentity', { rolePasswords: { report: { secret: 'Hunter2' } } }],
  ['Application', { env: 'PIN=Hunter2' }],
  ['Application', { args: '--pin Hunter2' }],
  ['Application', { database: { kind: 'dsn', dsn: 'Hunter2\n' } }],
  ['ObjectStore', { access: { kind: 's3', keys: { secretAccessKey: 'Hunter2' } } }],
  ['ObjectStore', { access: { kind: 's3', endpoint: 'https://me:Hunter2@s3.example.org' } }],
])('%s refuses %j without quoting the secret', (type, props) => {
  expect(build(type, props)).toThrow(/^(?![^]*Hunter2).* has invalid props/);
});

test.each(['${S3}', '${SCHEME}://s3.${DOMAIN}:${PORT}/a'])('an endpoint may be %s', (endpoint) => {
  expect(build('ObjectStore', { access: { kind: 's3', endpoint } })).not.toThrow();
});

test('a CIDR is an address and a length that fits it', () => {
  const to = (cidr: string) =>
    build('NetworkPolicy', { egress: [{ peers: [{ cidr }], ports: [1] }] });
  for (const cidr of ['0.0.0.0/0', '10.0.0.255/32', '::/0', 'fd00::1/128'])
    expect(to(cidr)).not.toThrow();
  for (const cidr of ['10.0.0.0', '10.0.0.0/33', '10.0.256.0/24', '10.0.0/8', 'fd00:/8', '::/129'])
    expect(to(cidr)).toThrow(`cidr: "${cidr}" is not allowed; use a range`);
});

test('a refused construct does not join its scope', () => {
  const chart = Testing.chart();
  expect(() => new k.GenerationPolicy(chart, 'It', undefined as any)).toThrow('props: is missing');
  expect(chart.node.children).toEqual([]);
});

// Each of these would otherwise reach a constructor, whose error has no path in the file.
test.each([
  [{ image: { registry: 'example.org', tag: '17 a' } }, 'image.tag: "17 a" is not allowed'],
  [{ image: '/' }, 'image: "/" is not allowed'],
  [
    { adopted: { cluster: 'old', spec: { serviceAccountName: 'A b' } } },
    'adopted.spec.serviceAccountName: "A b" is not allowed',
  ],
  [
    {
      adopted: {
        cluster: 'old',
        spec: { serviceAccountTemplate: { metadata: { annotations: { a: 1 } } } },
      },
    },
    'adopted.spec.serviceAccountTemplate.metadata.annotations.a: 1 is not allowed; use text',
  ],
])('an environment file with %j gets the message of the schema', (settings, message) => {
  expect(problemsOf(orders(settings))).toEqual([
    expect.stringContaining(`databases.orders.${message}`),
  ]);
});
