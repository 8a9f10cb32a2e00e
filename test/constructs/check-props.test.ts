import type { Construct } from 'constructs';
import * as k from 'keelson';
import { synthesized } from '../support/chart';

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
])('%s refuses %j', (type, props, message) => {
  expect(build(type, {})).not.toThrow();
  expect(build(type, props)).toThrow(message);
});

test('one error names the construct and every bad prop', () => {
  expect(build('Application', { port: 0, replicas: -1 })).toThrow(
    /^test\/It has invalid props:\n {2}port: 0 .*\n {2}replicas: -1 .*$/,
  );
});
