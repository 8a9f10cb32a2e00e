import { deleteGuarded, guardAgain, takeBack } from '../../../operations/cluster/guarded-delete';
import { isGuarded } from '../../support/cluster/postgres/controllers';
import { killAt, meddling } from '../../support/cluster/faults';
import { refusalOf, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { annotate, replaceCluster } from './support';

const DELETE = 'delete Cluster orders';
let world: World;
let read: any;
const deleting = ({ api }: any) => deleteGuarded(api, read);
const lives = () => world.cluster('orders')?.metadata.uid === read.metadata.uid;

beforeEach(async () => {
  world = await shop();
  read = world.cluster('orders');
});

test('a plain delete is refused, and ours gets through', async () => {
  expect(await refusalOf(run(world, ({ api }) => api.delete(read)))).toContain('admission denied');
  await run(world, deleting);
  expect(lives()).toBe(false);
  await run(world, deleting);
});

test.each(['patch Cluster orders', DELETE])('a change before "%s" stops it', async (moment) => {
  const change = () => annotate(world, 'orders', { touched: 'yes' });
  await expect(meddling(world, moment, change, deleting)).rejects.toMatchObject({ status: 409 });
  expect(lives()).toBe(true);
});

describe('the consent that a kill leaves behind', () => {
  beforeEach(() => killAt(world, DELETE, deleting));

  test('lets that object go', () => {
    expect(isGuarded(world.cluster('orders'))).toBe(false);
  });

  test('lapses when the spec changes', () => {
    expect(isGuarded(world.api.patch(world.cluster('orders'), { spec: { instances: 3 } }))).toBe(
      true,
    );
  });

  test('can be taken back', async () => {
    await run(world, ({ api }) => guardAgain(api, world.cluster('orders')));
    expect(isGuarded(world.cluster('orders'))).toBe(true);
  });

  test('is worth nothing on a copy of the object', () => {
    replaceCluster(world, world.cluster('orders').metadata.annotations);
    expect(isGuarded(world.cluster('orders'))).toBe(true);
  });
});

test('a create is taken back though it has changed, but never its successor', async () => {
  annotate(world, 'orders', { touched: 'yes' });
  await run(world, ({ api }) => takeBack(api, read));
  expect(lives()).toBe(false);
  const successor = replaceCluster(world, {});
  await run(world, ({ api }) => takeBack(api, read));
  expect(world.cluster('orders').metadata.uid).toBe(successor);
});
