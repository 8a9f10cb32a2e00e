import { render } from 'keelson';
import { environmentWith, one, renderWith } from '../../charts/units/support';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { deployWithMocks } from '../../support/pulumi-mocks';
import { findingsOf, healthyCluster, withOrders } from '../doctor/support';
import { newCluster, runSecrets } from './support';

const WEB = { namespace: 'far', secret: 'orders-database' };
const SECRET = 'far/orders-database';
const file = (web: object = {}, orders: object = {}) =>
  environmentWith({ connections: { web: { ...WEB, ...web } }, ...orders });

let k8s: FakeCluster;
beforeEach(() => void (k8s = newCluster()));

function workload(kind: string, name: string, pod: object = {}) {
  const containers = [{ name, envFrom: [{ secretRef: { name: WEB.secret, optional: true } }] }];
  const spec = { template: { spec: { containers, ...pod } } };
  k8s.api.create({ kind, metadata: { name, namespace: 'far' }, spec });
}
const restarts = () =>
  ['Deployment', 'StatefulSet', 'DaemonSet'].flatMap((kind) =>
    k8s.api.list(kind).map(({ metadata }) => `${metadata.name} ${metadata.generation - 1}`),
  );

test("it has the URL, libpq's values and the CA's certificate, and never the CA's key", async () => {
  k8s.putSecret('shop/theirs', { username: 'a b', password: 'p@ss/:#', 'ca.crt': 'not the CA' });
  const orders = { poolers: { rw: {} }, roles: { 'a b': { password: { secret: 'theirs' } } } };
  await runSecrets(
    k8s,
    file({ role: 'a b', pooler: 'rw', databaseName: 'x/y', caFile: '/my ca/ca.crt' }, orders),
  );
  expect(k8s.secretValues(SECRET)).toEqual({
    DATABASE_URL:
      'postgresql://a%20b:p%40ss%2F%3A%23@orders-pooler-rw.shop.svc:5432/x%2Fy?sslmode=verify-full&sslrootcert=/my%20ca/ca.crt',
    PGHOST: 'orders-pooler-rw.shop.svc',
    PGPORT: '5432',
    PGDATABASE: 'x/y',
    PGUSER: 'a b',
    PGPASSWORD: 'p@ss/:#',
    PGSSLMODE: 'verify-full',
    PGSSLROOTCERT: '/my ca/ca.crt',
    'ca.crt': k8s.secretValues('shop/orders-ca')['ca.crt'],
  });
  await runSecrets(k8s, file());
  expect(k8s.secretValues(SECRET)).not.toHaveProperty('PGSSLMODE');
});

test('a new password reaches it, and restarts once each workload that uses it', async () => {
  workload('Deployment', 'web');
  workload('Deployment', 'unrelated', { containers: [] });
  workload('StatefulSet', 'queue');
  const volumes = [{ projected: { sources: [{ secret: { name: WEB.secret } }] } }];
  workload('DaemonSet', 'agent', { containers: [], volumes });
  await runSecrets(k8s, file());
  expect(restarts().sort()).toEqual(['agent 0', 'queue 0', 'unrelated 0', 'web 0']);
  k8s.putSecret('shop/orders-owner', { password: 'new' });
  expect((await runSecrets(k8s, file()))[SECRET].state).toBe('updated');
  expect((await runSecrets(k8s, file()))[SECRET].state).toBe('present');
  expect(k8s.secretValues(SECRET).DATABASE_URL).toBe(
    'postgresql://app:new@orders.shop.svc:5432/app',
  );
  expect(restarts().sort()).toEqual(['agent 1', 'queue 1', 'unrelated 0', 'web 1']);
});

test('a restart that was refused is made up for by the next run', async () => {
  workload('Deployment', 'web');
  await runSecrets(k8s, file());
  k8s.putSecret('shop/orders-owner', { password: 'new' });
  k8s.faults.forbids = ({ name }) => name === 'patch Deployment web';
  await expect(runSecrets(k8s, file())).rejects.toThrow('may not patch');
  k8s.faults.forbids = undefined;
  await runSecrets(k8s, file());
  expect(restarts()).toEqual(['web 1']);
});

test('nothing restarts for a renewed CA, or with restart: false', async () => {
  workload('Deployment', 'web');
  await runSecrets(k8s, file());
  k8s.putSecret('shop/orders-ca', { 'ca.crt': 'renewed' });
  await runSecrets(k8s, file());
  k8s.putSecret('shop/orders-owner', { password: 'new' });
  await runSecrets(k8s, file({ restart: false }));
  expect(k8s.secretValues(SECRET)).toMatchObject({ 'ca.crt': 'renewed', PGPASSWORD: 'new' });
  expect(restarts()).toEqual(['web 0']);
});

test("someone else's Secret of that name is neither overwritten nor taken for it", async () => {
  const theirs = { DATABASE_URL: 'a', PGHOST: 'a', PGUSER: 'a', PGPASSWORD: 'a', 'ca.crt': 'a' };
  k8s.putSecret(SECRET, theirs);
  const { state, note } = (await runSecrets(k8s, file()))[SECRET];
  expect([state, note]).toEqual(['missing', expect.stringContaining('something else')]);
  expect(k8s.secretValues(SECRET)).toEqual(theirs);
});

test("nor is another environment's", async () => {
  await runSecrets(k8s, file());
  const { state } = (
    await runSecrets(k8s, { ...file({}, { namespace: 'infra' }), name: 'staging' })
  )[SECRET];
  expect([state, k8s.secretValues(SECRET).PGHOST]).toEqual(['missing', 'orders.shop.svc']);
});

test('it stays when its entry leaves, since a pod of any kind may need it', async () => {
  await runSecrets(k8s, file());
  await runSecrets(k8s, environmentWith({}, { namespaces: { far: {} } }));
  expect(k8s.secretValues(SECRET)).toHaveProperty('DATABASE_URL');
});

test('a missing namespace is reported, and holds up neither the database nor a restore', async () => {
  const input = file({ namespace: 'gone' });
  expect((await runSecrets(k8s, input))['gone/orders-database'].note).toContain(
    'list it under "namespaces"',
  );
  const { before } = await deployWithMocks(render(input));
  expect(before('Secrets connections-orders')).toContain('Secrets database-orders');
  expect(before('Ready database-orders')).not.toContain('Secrets connections-orders');
  expect(JSON.stringify(render(input).databases[0])).not.toContain('gone');
});

test('the doctor sees a missing namespace, and a Secret that is behind', async () => {
  const connected = (namespace: string) =>
    healthyCluster(withOrders({ connections: { web: { ...WEB, namespace } } }));
  expect(await findingsOf(connected('gone'))).toEqual([
    'MissingSecret databases.orders.connections',
  ]);
  const behind = connected('shop');
  behind.patch('Secret', WEB.secret, { metadata: { labels: { 'keelson.dev/generated': 'copy' } } });
  expect(await findingsOf(behind)).toEqual(['StaleSecret databases.orders.connections']);
});

test('the network policy lets its pods in, and the tree shows who gets the password', () => {
  const connections = { web: { ...WEB, podLabels: { app: 'web' } } };
  const rendering = renderWith({ connections }, { networkPolicies: true });
  expect(one(rendering, 'NetworkPolicy', 'database-orders').spec.ingress).toContainEqual({
    from: [
      {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'far' } },
        podSelector: { matchLabels: { app: 'web' } },
      },
    ],
    ports: [{ port: 5432, protocol: 'TCP' }],
  });
  expect(one(rendering, 'ConfigMap', 'orders-connections').data).toEqual({
    web: 'far/orders-database opens app as app, at orders.shop.svc',
  });
});

test.each([
  [{ role: 'nobody' }, 'databases.orders.connections.web.role'],
  [{ pooler: 'rw' }, 'databases.orders.connections.web.pooler'],
  [{ caFile: 'ca.crt' }, 'databases.orders.connections.web.caFile'],
  [{ namespace: 'shop', secret: 'orders-owner' }, 'databases.orders.connections'],
])('%j is refused at %s', (web, path) => {
  expect(() => render(file(web))).toThrow(`${path}: `);
});
