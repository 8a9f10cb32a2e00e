import {
  deleteGuarded,
  guardAgain,
  takeBack,
} from '../../../../operations/kubernetes/guarded-delete';
import { isGuarded } from '../../../support/cluster/admission';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { interrupting, killAt } from '../../../support/cluster/faults';
import { shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run } from '../../../support/cluster/session';
import { annotate, replaceCluster } from './support';

const DELETE = 'delete Cluster orders';
let k8s: FakeCluster;
let read: any;
const deleting = ({ api }: any) => deleteGuarded(api, read);
const lives = () => k8s.pg.cluster('orders')?.metadata.uid === read.metadata.uid;

beforeEach(async () => {
  k8s = await shop();
  read = k8s.pg.cluster('orders');
});

test('a plain delete is refused, and ours gets through', async () => {
  expect(await refusalOf(run(k8s, ({ api }) => api.delete(read)))).toContain('admission denied');
  await run(k8s, deleting);
  expect(lives()).toBe(false);
  await run(k8s, deleting);
});

test.each(['patch Cluster orders', DELETE])('a change before "%s" stops it', async (moment) => {
  const change = () => annotate(k8s, 'orders', { touched: 'yes' });
  await expect(interrupting(k8s, moment, change, deleting)).rejects.toMatchObject({ status: 409 });
  expect(lives()).toBe(true);
});

describe('the consent that a kill leaves behind', () => {
  beforeEach(() => killAt(k8s, DELETE, deleting));

  test('lets that object go', () => {
    expect(isGuarded(k8s.pg.cluster('orders'))).toBe(false);
  });

  test('lapses when the spec changes', () => {
    expect(isGuarded(k8s.api.patch(k8s.pg.cluster('orders'), { spec: { instances: 3 } }))).toBe(
      true,
    );
  });

  test('can be taken back', async () => {
    await run(k8s, ({ api }) => guardAgain(api, k8s.pg.cluster('orders')));
    expect(isGuarded(k8s.pg.cluster('orders'))).toBe(true);
  });

  test('is worth nothing on a copy of the object', () => {
    replaceCluster(k8s, k8s.pg.cluster('orders').metadata.annotations);
    expect(isGuarded(k8s.pg.cluster('orders'))).toBe(true);
  });
});

test('a create is taken back though it has changed, but never its successor', async () => {
  annotate(k8s, 'orders', { touched: 'yes' });
  await run(k8s, ({ api }) => takeBack(api, read));
  expect(lives()).toBe(false);
  const successor = replaceCluster(k8s, {});
  await run(k8s, ({ api }) => takeBack(api, read));
  expect(k8s.pg.cluster('orders').metadata.uid).toBe(successor);
});
