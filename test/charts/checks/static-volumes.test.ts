import { render } from 'keelson';
import { checkStaticVolumes } from '../../../charts/stores/check-static-volumes';
import k3s from '../../../stacks/k3s';
import { ORDERS, renderWith } from '../units/support';

const storage = { size: '20Gi', storageClass: 'disks' };
const volume = (node: string, size = '20Gi', labels = {}) => ({ node, size, labels });
const on = (...nodes: string[]) => nodes.map((node) => volume(node));

// The volumes are added after rendering, which would itself refuse some of these.
function check(orders: object, volumes: object[], more = {}) {
  const rendering = renderWith({ storage, ...orders }, more);
  const staticVolumes: any = { disks: { volumes: { ...volumes } } };
  const environment = { ...rendering.environment, staticVolumes };
  return checkStaticVolumes({ ...rendering, environment });
}

const errors = (...given: Parameters<typeof check>) =>
  check(...given).flatMap(({ warning, message }) => (warning ? [] : [message]));

test('the k3s example has room for any restore', () => {
  expect(checkStaticVolumes(render(k3s))).toEqual([]);
});

test.each([
  ['too few', { instances: 2 }, on('a'), on('a', 'a')],
  ['too small', {}, [volume('a', '19Gi')], [volume('a', '1Ti')]],
  [
    'without the selected label',
    { storage: { ...storage, selector: { use: 'data' } } },
    [volume('a', '20Gi', { use: 'wal' })],
    [volume('a', '20Gi', { use: 'data' })],
  ],
  ['on a node that is not eligible', { placement: { nodes: ['b'] } }, on('a'), on('b')],
  ['for data and WAL on different nodes', { walStorage: storage }, on('a', 'b'), on('a', 'a')],
  [
    'on one node, for instances that must spread',
    { instances: 2, placement: { spread: 'required' } },
    on('a', 'a'),
    on('a', 'b'),
  ],
])('volumes %s are refused', (_, orders, refused, accepted) => {
  expect(errors(orders, refused)).toEqual([expect.stringContaining('the free static volumes fit')]);
  expect(errors(orders, accepted)).toEqual([]);
});

test('the refusal says what an instance needs', () => {
  expect(check({ instances: 3 }, on('a', 'b'))).toEqual([
    {
      path: 'databases.orders.storage',
      message:
        'the free static volumes fit 2 of 3 instances; ' +
        'each needs 20Gi or more of "disks", on one node; add to staticVolumes',
    },
  ]);
});

test('databases and in-cluster stores cannot count on the same volume', () => {
  const more = {
    databases: { small: { ...ORDERS, storage: { ...storage, size: '5Gi' } } },
    stores: { main: { kind: 'in-cluster', storageClass: 'disks' } },
  };
  expect(errors({}, on('a', 'a'), more)).toHaveLength(1);
  expect(errors({}, [...on('a', 'a'), volume('a', '5Gi')], more)).toEqual([]);
});

test('an override of the size counts', () => {
  const overrides = { Cluster: { spec: { storage: { size: '30Gi' } } } };
  expect(errors({ overrides }, on('a'))).toEqual([expect.stringContaining('30Gi or more')]);
});

test('a class that provisions its volumes is not checked', () => {
  expect(check({ storage: '20Gi' }, [volume('a', '1Gi')])).toEqual([]);
});

test.each([
  [on('a', 'b', 'a'), ['no room for a restore: spare static volumes fit 1 of 2 instances']],
  [on('a', 'b', 'a', 'b'), ['no room to rehearse a restore in place']],
  [on('a', 'b', 'a', 'b', 'a'), []],
])('a restore needs a second set, and its rehearsal one instance more (%#)', (volumes, texts) => {
  expect(check({ instances: 2 }, volumes)).toMatchObject(
    texts.map((text) => ({ warning: true, message: expect.stringContaining(text) })),
  );
});

test('a Cluster that a switch left holds its volumes until it is retired', () => {
  const restores = [{ id: 'undo', to: 'latest' }];
  expect(check({ restores }, on('a', 'a'))).toMatchObject([
    { warning: true, message: expect.stringContaining('restore beside 1 hibernated Cluster') },
  ]);
  expect(check({ restores, retire: ['orders'] }, on('a', 'a', 'a'))).toEqual([]);
});
