// One protected database's story: each test starts where the one before it ended.
import { succeeding } from '../../support/process';
import { eventually, get, items, kubectl } from '../support/cluster';
import { guardRefusal } from '../support/guards';
import { Shop } from '../support/shop';

const shop = new Shop('protection');
const { project, namespace, environment } = shop;
const refusal = (...what: string[]) => guardRefusal('-n', namespace, ...what, '--dry-run=server');
const guards = () => items('default', 'validatingadmissionpolicy', '-l', OWN);
const OWN = `keelson.dev/guards in (${namespace},${shop.storeNamespace})`;

beforeAll(async () => {
  await kubectl(['create', 'namespace', namespace]);
  environment.namespaces = { [namespace]: { external: true } };
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
});
afterAll(() => shop.remove());

test('a namespace that is not rendered is guarded, and so is a collection', async () => {
  expect(await guardRefusal('namespace', namespace)).toContain('this namespace holds');
  const all = `/apis/postgresql.cnpg.io/v1/namespaces/${namespace}/clusters`;
  expect(await guardRefusal('--raw', all)).toContain('this Cluster holds data');
});

test('an abort removes its candidate', async () => {
  const doomed = project.keelson('restore', ['orders', '--yes', '--to', 'latest', '--id', 'no']);
  await eventually('there is a candidate', () => shop.cluster('orders-no'));
  doomed.child.kill('SIGKILL');
  await doomed;
  expect(await refusal('cluster', 'orders-no')).toContain('--abort');
  await shop.restore('--abort');
  expect(await shop.clusterNames()).toEqual(['orders']);
  expect(await refusal('cluster', 'orders')).toContain('this Cluster holds data');
});

test('a restore in place gets through, and its Cluster is guarded in turn', async () => {
  const old = await shop.cluster();
  shop.append({ id: 'again', mode: 'in-place', to: 'latest', rehearse: false });
  await shop.restore();
  expect((await shop.cluster()).metadata.uid).not.toBe(old.metadata.uid);
  expect(await shop.rows()).toBe('a');
  expect(await refusal('cluster', 'orders')).toContain('this Cluster holds data');
});

test('protect: false frees all of it, and removing the entries then leaves nothing', async () => {
  shop.orders.protect = false;
  Object.assign(environment.stores!.main!, { protect: false });
  shop.save();
  await project.up();
  expect(await refusal('cluster/orders', 'secret/orders-ca', `namespace/${namespace}`)).toBe('');
  expect(await guards()).toHaveLength(2);

  Object.assign(environment, { databases: {}, apps: {} });
  shop.save();
  await project.up();
  expect(await shop.clusterNames()).toEqual([]);
  await succeeding(project.pulumi('destroy', '--yes'));
  expect(await get('default', 'namespace', shop.storeNamespace)).toBeUndefined();
  expect(await guards()).toEqual([]);
});
