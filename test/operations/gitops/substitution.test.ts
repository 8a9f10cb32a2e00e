import { render } from 'keelson';
import { engineOf } from '../../../operations/engines/engine-of';
import { neededBy, neededByReplicas, substituted } from '../../../operations/gitops/substitution';
import { openJournal } from '../../../operations/journal/journal';
import { planCommandLineRestore } from '../../../operations/restore-common/command-line-restore';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { ETCD, S3 } from '../../support/etcd-files';
import { DATABASE, environment, STORE } from '../../support/refusals';

const SOURCES = [
  { kind: 'ConfigMap', name: 'settings' },
  { kind: 'Secret', name: 'private', optional: true },
];

function setUp(data?: Record<string, string>, substitute = {}) {
  const k8s = new FakeCluster();
  const { api, session } = k8s;
  const metadata = { name: 'settings', namespace: 'flux-system' };
  if (data) api.create({ kind: 'ConfigMap', metadata, data });
  const input = environment({
    gitops: { kind: 'flux', substituteFrom: SOURCES, substitute },
    stores: { main: { ...STORE, bucket: '${BUCKET}' }, plain: STORE },
    databases: { billing: { ...DATABASE, backup: { store: 'plain' } } },
    replicas: { copy: { namespace: 'copies', intent: 'verify', source: { database: 'orders' } } },
    etcdStrategies: { nightly: { s3: { ...S3, bucket: () => '${SNAPSHOTS}' } } },
    etcd: { coord: ETCD },
    commandImage: 'example.org/keelson:1',
  });
  const loaded = { file: 'prod.ts', input, rendering: render(input) };
  const resolve = (needs = neededBy('orders')) => substituted(session.api, loaded, needs);
  return { k8s, session, loaded, resolve };
}

const bucketsIn = (value: unknown) => [...new Set(JSON.stringify(value).match(/s3:\/\/[^/]+/g))];

test.each([
  [undefined, {}, 'first'],
  ['second\n', {}, 'second'],
  ['second', { BUCKET: 'inline' }, 'inline'],
])('a Secret with %j and inline values %j give %s', async (secret, inline, expected) => {
  const { resolve, k8s } = setUp({ BUCKET: 'first' }, inline);
  if (secret) k8s.putSecret('flux-system/private', { BUCKET: secret });
  const { databases } = (await resolve()).rendering;
  expect(bucketsIn(databases.find(({ name }) => name === 'orders'))).toEqual([`s3://${expected}`]);
});

test('replicas, etcd clusters and a restore from the command line get the values too', async () => {
  const { resolve, session } = setUp({ BUCKET: 'kept', SNAPSHOTS: 'snaps' });
  expect(bucketsIn((await resolve(neededByReplicas)).rendering.sync)).toEqual(['s3://kept']);
  const { etcd } = (await resolve(neededBy('coord'))).rendering;
  expect(etcd[0]!.snapshots!.folder.bucket).toBe('snaps');

  const { input, rendering } = await resolve();
  const orders = rendering.databases.find(({ name }) => name === 'orders')!;
  const { journal } = await openJournal(session.api, orders);
  const { plan } = planCommandLineRestore(
    engineOf(orders),
    input,
    orders,
    journal,
    { entry: { to: 'latest' } },
    new Date(0),
  );
  expect(bucketsIn(plan)).toEqual(['s3://kept']);
});

test.each([
  [undefined, 'ConfigMap flux-system/settings does not exist'],
  [{ SNAPSHOTS: 'snaps' }, 'there is no value for "BUCKET"'],
  [{ BUCKET: '' }, 'there is no value for "BUCKET"'],
  [{ BUCKET: 's3://kept' }, 'stores.main.bucket: "s3://kept"'],
])('%j stops the work that needs it, and no other', async (data, message) => {
  const { resolve, loaded } = setUp(data as Record<string, string>);
  await expect(resolve()).rejects.toThrow(message);
  expect(await resolve(neededBy('billing'))).toBe(loaded);
});
