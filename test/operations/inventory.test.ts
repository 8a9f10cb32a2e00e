import { KINDS } from '../../constructs/kinds';
import { takeInventory } from '../../operations/inventory';
import { StagedCluster } from '../support/cluster/static/applied';

const take = (staged: StagedCluster, ...types: any[]) =>
  takeInventory(staged.session, staged.rendering, types);

test('each kind is listed once, and a selector narrows it', async () => {
  const staged = new StagedCluster();
  staged.add('Secret', 'ours', { metadata: { labels: { mine: 'yes' } } });
  staged.add('Secret', 'theirs');
  const mine = { ...KINDS.secret, labels: 'mine' };
  const inventory = await take(staged, KINDS.cluster, mine, KINDS.cluster);
  expect(staged.calls).toEqual(['list Cluster *', 'list Secret *']);
  expect(inventory.all(mine)!.map(({ metadata }) => metadata.name)).toEqual(['ours']);
  expect(inventory.unread).toEqual([]);
});

test("a user who may not list the whole cluster gets the environment's namespaces", async () => {
  const staged = new StagedCluster();
  staged.forbids = (call) => call.endsWith('*');
  const inventory = await take(staged, KINDS.cluster, KINDS.volume);
  expect(inventory.all(KINDS.cluster)).toHaveLength(1);
  expect(inventory.all(KINDS.volume)).toBeUndefined();
  expect(inventory.unread).toEqual([
    { kind: 'PersistentVolume', why: 'may not list PersistentVolume *' },
  ]);
});

test('one closed namespace leaves the whole unknown, and the others known', async () => {
  const staged = new StagedCluster();
  staged.forbids = (call) => !call.endsWith('shop');
  const inventory = await take(staged, KINDS.cluster);
  expect(inventory.all(KINDS.cluster)).toBeUndefined();
  expect(inventory.within(KINDS.cluster, 'cnpg-system')).toBeUndefined();
  expect(inventory.within(KINDS.cluster, 'shop')).toHaveLength(1);
});
