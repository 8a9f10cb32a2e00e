import { render } from '../../charts/render';
import type { Rendering } from '../../charts/rendering';
import { firstStart, startedByCommand, withdrawUnchecked } from '../../operations/first-start';
import { plannedCluster } from '../../operations/plan';
import { afterTotalLoss, COORD, coordCluster } from '../support/cluster/etcd/fixtures';
import { snapshotStore } from '../support/cluster/etcd/store';
import { withEtcd } from '../support/etcd-files';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { fileWith, restoring } from '../support/cluster/postgres/entry-points';
import { emptyCluster, PLAIN, shop } from '../support/cluster/postgres/fixtures';
import { sessionOn } from '../support/cluster/session';

/** Applies these units, with their Deployments running. */
function applied(k8s: FakeCluster, { units }: Rendering, ...names: string[]): FakeCluster {
  for (const object of units.flatMap(({ name, objects }) => (names.includes(name) ? objects : [])))
    k8s.api.create({ ...object, status: { availableReplicas: 1 } });
  return k8s;
}

const prepared = (k8s: FakeCluster, rendering = PLAIN.rendering) =>
  applied(k8s, rendering, 'admission', 'barman-cloud', 'operator-etcd');

function start(k8s: FakeCluster, rendering = PLAIN.rendering, missing: string[] = []) {
  const session = sessionOn(k8s);
  const [plan] = startedByCommand(rendering);
  return firstStart(
    { ...session, snapshots: (_plan, folder) => snapshotStore(session.api, folder) },
    rendering,
    plan!,
    { missing, resolve: async () => plan! },
  );
}

const clusters = ({ api }: FakeCluster, kind = 'Cluster') =>
  api.list(kind).map(({ metadata }) => metadata.name);

test('a database whose store holds nothing is started, once', async () => {
  const k8s = prepared(emptyCluster());
  expect(await start(k8s)).toMatchObject({ name: 'orders', state: 'started' });
  expect([clusters(k8s), clusters(k8s, 'ObjectStore')]).toEqual([['orders'], ['orders']]);
  expect(await start(k8s)).toBeUndefined();
});

test('one that was lost is not, and the entry and the command are printed', async () => {
  const k8s = await shop();
  k8s.api.forgetEverything();
  expect(await start(prepared(k8s))).toMatchObject({
    state: 'refused',
    note: expect.stringMatching(
      /databases.orders.restores:\n.*mode: 'in-place'.*\nThen run "keelson restore prod orders"/,
    ),
  });
  expect(clusters(k8s)).toEqual([]);
});

test.each([
  ['is withdrawn while it waits for its CA', {}, []],
  ['stays once it has its CA', { ca: true }, ['orders']],
  ['stays if it has a claim', { claim: true }, ['orders']],
  ['stays if it ever had a primary', { status: { currentPrimary: 'orders-1' } }, ['orders']],
])('a Cluster that got in before its policy %s', async (_name, given: any, left) => {
  const k8s = prepared(emptyCluster());
  const { api } = k8s;
  if (!given.ca) api.delete(api.get('Secret', 'orders-ca', 'shop'));
  api.create({ ...plannedCluster(PLAIN.plan), status: given.status });
  const metadata = { name: 'orders-1', namespace: 'shop', labels: { 'cnpg.io/cluster': 'orders' } };
  if (given.claim) api.create({ kind: 'PersistentVolumeClaim', metadata });
  // The simulated operator would not wait for the CA.
  k8s.pass = () => undefined;
  await withdrawUnchecked(sessionOn(k8s), PLAIN.rendering, PLAIN.plan);
  expect(clusters(k8s)).toEqual(left);
});

test('a store that cannot be read is not taken for an empty one', async () => {
  const k8s = prepared(emptyCluster());
  k8s.faults.listing = 'no such host';
  expect(await start(k8s)).toMatchObject({
    state: 'refused',
    note: expect.stringContaining('no such host'),
  });
  expect([clusters(k8s), clusters(k8s, 'ObjectStore')]).toEqual([[], []]);
});

test.each([
  ['it is only in this checkout', [], [], 'apply the unit admission'],
  ['the plugin is missing', ['admission'], [], 'apply the unit barman-cloud'],
  ['its keys are missing', ['admission', 'barman-cloud'], ['shop/s3-keys'], 'Secret shop/s3-keys'],
])('nothing is created while %s', async (_name, units, missing, advice) => {
  const k8s = applied(emptyCluster(), PLAIN.rendering, ...units);
  expect(await start(k8s, PLAIN.rendering, missing)).toMatchObject({
    state: 'waiting',
    note: expect.stringContaining(advice),
  });
  expect([clusters(k8s), clusters(k8s, 'ObjectStore')]).toEqual([[], []]);
});

test('a reconciler that has yet to get that far is waited for', async () => {
  const rendering = render({ ...PLAIN.input, gitops: { kind: 'flux' } });
  const k8s = emptyCluster();
  k8s.api.create(rendering.reconcilers[0]!.objects[0]);
  const [plan] = startedByCommand(rendering);
  const session = {
    ...sessionOn(k8s),
    progress: (line: string) => applied(k8s, rendering, line.split(' ').at(-1)!),
  };
  const surroundings = { missing: [], resolve: async () => plan! };
  expect(await firstStart(session, rendering, plan!, surroundings)).toMatchObject({
    state: 'started',
  });
});

test('an etcd cluster is started only while its folder holds no snapshot', async () => {
  const rendering = render(COORD.input);
  const { k8s: lost, good } = await coordCluster();
  const beside = prepared(afterTotalLoss(lost), rendering);
  expect(await start(beside, rendering)).toMatchObject({
    state: 'refused',
    note: expect.stringContaining(`snapshot: '${good}'`),
  });
  expect(clusters(beside, 'EtcdCluster')).toEqual([]);

  const elsewhere = render(withEtcd({}, { namespace: 'other' }));
  expect(await start(prepared(afterTotalLoss(lost), elsewhere), elsewhere)).toMatchObject({
    state: 'started',
  });
});

test.each([
  ['has no backups', () => fileWith({ backup: false }).rendering],
  ['was restored', () => restoring({ id: 'undo', mode: 'switch', to: 'latest' }).rendering],
  ['no policy guards', () => render({ ...PLAIN.input, admissionPolicy: false })],
  ['is etcd without snapshots', () => render(withEtcd({}, { backup: false }))],
])('what %s is left to the tree or its restore', (_name, rendering) => {
  expect(startedByCommand(rendering())).toEqual([]);
});
