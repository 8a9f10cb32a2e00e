import { render } from '../../charts/environment/render';
import type { Rendering } from '../../charts/plans/rendering';
import { merge } from '../../core/merge';
import { firstStart, startedByCommand } from '../../operations/first-start/first-start';
import { withdrawUnchecked } from '../../operations/first-start/withdraw-unchecked';
import { pendingChanges } from '../../operations/pending-changes/pending-changes';
import { plannedCluster, plannedEtcd } from '../../operations/session/plan';
import { Admission } from '../support/cluster/admission';
import { etcdFile, etcdStep } from '../support/cluster/etcd/entry-points';
import { afterTotalLoss, COORD, coordCluster } from '../support/cluster/etcd/fixtures';
import { snapshotStore } from '../support/cluster/etcd/store';
import type { FakeCluster } from '../support/cluster/fake-cluster';
import { fileWith, pulumiStep, restoring } from '../support/cluster/postgres/entry-points';
import { emptyCluster, PLAIN, shop } from '../support/cluster/postgres/fixtures';
import { run, sessionOn } from '../support/cluster/session';
import { withEtcd } from '../support/etcd-files';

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
  ['is withdrawn if only its restore may create it', { restored: true }, []],
  ['stays if that restore made it', { restored: true, mark: 'undo' }, ['orders']],
  ['stays once it has its CA', { ca: true }, ['orders']],
  ['stays if it has a claim', { claim: true }, ['orders']],
  ['stays if it ever had a primary', { status: { currentPrimary: 'orders-1' } }, ['orders']],
])('a Cluster that got in before its policy %s', async (_name, given: any, left) => {
  const k8s = prepared(emptyCluster());
  const { api } = k8s;
  if (!given.ca) api.delete(api.get('Secret', 'orders-ca', 'shop'));
  const { plan, rendering } = given.restored
    ? restoring({ id: 'undo', mode: 'in-place', to: 'latest' })
    : PLAIN;
  // No policy is in force yet.
  jest.spyOn(Admission.prototype, 'admit').mockReturnValueOnce();
  const mark = given.mark && { metadata: { annotations: { 'keelson.dev/restore': given.mark } } };
  api.create({ ...merge(plannedCluster(plan), mark ?? {}), status: given.status });
  const metadata = { name: 'orders-1', namespace: 'shop', labels: { 'cnpg.io/cluster': 'orders' } };
  if (given.claim) api.create({ kind: 'PersistentVolumeClaim', metadata });
  // The simulated operator would not wait for the CA.
  k8s.pass = () => undefined;
  await withdrawUnchecked(sessionOn(k8s), rendering, plan);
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
  const fresh = prepared(afterTotalLoss(lost), elsewhere);
  expect(await start(fresh, elsewhere)).toMatchObject({ state: 'started' });
  // Without the mark, admission would hold its first member.
  expect(fresh.api.get('EtcdCluster', 'coord', 'other').metadata.annotations).toMatchObject({
    'keelson.dev/checked-v1': 'true',
  });
});

test.each([
  ['has no backups', () => fileWith({ backup: false }).rendering],
  ['no policy guards', () => render({ ...PLAIN.input, admissionPolicy: false })],
  ['is etcd without snapshots', () => render(withEtcd({}, { backup: false }))],
])('what %s is left to the tree', (_name, rendering) => {
  expect(startedByCommand(rendering())).toEqual([]);
});

describe('a database that a restore creates', () => {
  const restored = restoring({ id: 'undo', mode: 'switch', to: 'latest' });

  test('is refused once it is lost, with the entry that brings it back', async () => {
    const k8s = await shop();
    await run(k8s, pulumiStep(restored));
    k8s.api.forgetEverything();
    expect(await start(prepared(k8s), restored.rendering)).toMatchObject({
      state: 'refused',
      note: expect.stringMatching(/archive orders-undo ends[^]*mode: 'in-place'/),
    });
    expect(clusters(k8s)).toEqual([]);
  });

  test('is named as waiting while its restore has yet to run', async () => {
    const k8s = await shop();
    k8s.api.forgetEverything();
    expect(await start(prepared(k8s), restored.rendering)).toMatchObject({
      state: 'waiting',
      note: expect.stringContaining('run "keelson restore prod orders"'),
    });
    expect(clusters(k8s)).toEqual([]);
  });

  test('is not mentioned while the Cluster before it serves', async () => {
    expect(await start(prepared(await shop()), restored.rendering)).toBeUndefined();
  });
});

test('an adopted database that has no Cluster is refused', async () => {
  const adopted = { cluster: 'orders', archive: { path: 'old', serverName: 'orders' } };
  expect(await start(prepared(emptyCluster()), fileWith({ adopted }).rendering)).toMatchObject({
    state: 'refused',
    note: expect.stringContaining('If it was lost, run "keelson restore prod orders --to latest'),
  });
});

describe('an EtcdCluster that has not started', () => {
  async function arrived(given: any) {
    const rendering = render(given.input ?? COORD.input);
    const plan = rendering.etcd[0]!;
    const k8s = afterTotalLoss((await coordCluster()).k8s);
    const part = (name: string) => ({
      name,
      namespace: 'infra',
      labels: { 'etcd-operator.cozystack.io/cluster': 'coord' },
    });
    const planned = plannedEtcd(plan);
    const annotations = {
      ...planned.metadata.annotations,
      ...(given.mark && { [given.mark]: 'true' }),
    };
    const arrivals = {
      guard: () => prepared(k8s, rendering),
      cluster: () =>
        k8s.api.create({
          ...planned,
          metadata: { ...planned.metadata, annotations },
          status: given.status,
        }),
      claim: () =>
        k8s.api.create({ kind: 'PersistentVolumeClaim', metadata: part('data'), spec: {} }),
    };
    // The simulated operator would not be held.
    k8s.pass = () => undefined;
    for (const name of (given.order ?? [
      'guard',
      'cluster',
      'claim',
    ]) as (keyof typeof arrivals)[]) {
      arrivals[name]();
      k8s.now += 2000;
    }
    const spec = { containers: [{ name: 'etcd' }] };
    k8s.api.create({ kind: 'Pod', metadata: part('seed'), spec, status: { podIP: given.podIP } });
    await withdrawUnchecked(sessionOn(k8s), rendering, plan);
    return { k8s, rendering };
  }

  test.each([
    ['is withdrawn while its first member has no address', {}, []],
    [
      'is withdrawn if only its restore may create it',
      {
        input: withEtcd(
          {},
          { restores: [{ id: 'undo', to: { snapshot: 'coord-20260301-020000-aaaa' } }] },
        ),
      },
      [],
    ],
    ['stays once it has an ID', { status: { clusterID: 'abc' } }, ['coord']],
    ['stays if the command made it', { mark: 'keelson.dev/checked-v1' }, ['coord']],
    ['stays if Pulumi made it', { mark: 'keelson.dev/environment' }, ['coord']],
    ['stays if a restore made it', { mark: 'keelson.dev/restore' }, ['coord']],
  ])('%s', async (_name, given, left) => {
    expect(clusters((await arrived(given)).k8s, 'EtcdCluster')).toEqual(left);
  });

  test.each([
    ['a member has an address', { podIP: '10.0.0.1' }],
    ['it is older than its guard', { order: ['cluster', 'claim', 'guard'] }],
    ['a claim is older than it', { order: ['guard', 'claim', 'cluster'] }],
  ])('stays if %s, and its owner is asked', async (_name, given) => {
    const { k8s, rendering } = await arrived(given);
    expect(clusters(k8s, 'EtcdCluster')).toEqual(['coord']);
    expect(await start(k8s, rendering)).toMatchObject({
      state: 'refused',
      note: expect.stringContaining('admission may hold its first member'),
    });
  });

  test('stops Pulumi, whose apply would let it start, until the printed annotation is there', async () => {
    const { k8s, rendering } = await arrived({ podIP: '10.0.0.1' });
    const preview = () => pendingChanges(sessionOn(k8s), [], rendering.etcd);
    await expect(run(k8s, etcdStep(COORD))).rejects.toThrow('admission may hold its first member');
    const { message } = await preview().catch((error) => error);
    const [, key, uid] = /annotate --overwrite etcdcluster coord (\S+)=(\S+)"/.exec(message)!;
    k8s.api.patch(k8s.etcd.cluster(), { metadata: { annotations: { [key!]: uid } } });
    expect([await preview(), await start(k8s, rendering)]).toMatchObject([
      { notices: [] },
      undefined,
    ]);
  });
});

test('an etcd cluster without backups that a restore creates waits for that restore only', async () => {
  const from = { strategy: 'nightly' };
  const restores = [{ id: 'undo', from, to: { snapshot: 'coord-20260301-020000-aaaa' } }];
  const rendering = render(withEtcd({}, { backup: false, restores }));
  expect(
    await start(prepared(afterTotalLoss((await coordCluster()).k8s), rendering), rendering),
  ).toMatchObject({
    state: 'waiting',
    note: expect.stringContaining('run "keelson restore prod coord"'),
  });
});

test('an etcd restore deletes nothing while a claim that nothing owns would hold it up', async () => {
  const { k8s, good } = await coordCluster();
  const { uid } = k8s.etcd.cluster().metadata;
  const labels = { 'etcd-operator.cozystack.io/cluster': 'coord' };
  const metadata = { name: 'left', namespace: 'infra', labels };
  k8s.api.create({ kind: 'PersistentVolumeClaim', metadata, spec: {} });
  const file = etcdFile({ restores: [{ id: 'undo', to: { snapshot: good } }] });
  await expect(run(k8s, etcdStep(file))).rejects.toThrow('claim left is left from an earlier');
  expect(k8s.etcd.cluster().metadata.uid).toBe(uid);
});
