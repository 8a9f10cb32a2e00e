import { KINDS } from '../../../core/manifest';
import { takeInventory } from '../../../operations/runtime/inventory';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { appliedCluster } from '../../support/cluster/static/applied';

const take = (k8s: FakeCluster, ...types: any[]) =>
  takeInventory(k8s.session, k8s.rendering, types);

test('each kind is listed once, and a selector narrows it', async () => {
  const k8s = appliedCluster();
  k8s.add('Secret', 'ours', { metadata: { labels: { mine: 'yes' } } });
  k8s.add('Secret', 'theirs');
  const mine = { ...KINDS.secret, labels: 'mine' };
  const inventory = await take(k8s, KINDS.cluster, mine, KINDS.cluster);
  expect(k8s.session.calls).toEqual([
    { name: 'list Cluster', writes: false, namespace: undefined },
    { name: 'list Secret', writes: false, namespace: undefined },
  ]);
  expect(inventory.all(mine)!.map(({ metadata }) => metadata.name)).toEqual(['ours']);
  expect(inventory.unread).toEqual([]);
});

test("a user who may not list the whole cluster gets the environment's namespaces", async () => {
  const k8s = appliedCluster();
  k8s.faults.forbids = ({ namespace }) => !namespace;
  const inventory = await take(k8s, KINDS.cluster, KINDS.volume);
  expect(inventory.all(KINDS.cluster)).toHaveLength(1);
  expect(inventory.all(KINDS.volume)).toBeUndefined();
  expect(inventory.unread).toEqual([
    { kind: 'PersistentVolume', why: 'may not list PersistentVolume' },
  ]);
});

test('one closed namespace leaves the whole unknown, and the others known', async () => {
  const k8s = appliedCluster();
  k8s.faults.forbids = ({ namespace }) => namespace !== 'shop';
  const inventory = await take(k8s, KINDS.cluster);
  expect(inventory.all(KINDS.cluster)).toBeUndefined();
  expect(inventory.within(KINDS.cluster, 'cnpg-system')).toBeUndefined();
  expect(inventory.within(KINDS.cluster, 'shop')).toHaveLength(1);
});
