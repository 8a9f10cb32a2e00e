import { statusOf } from '../../../operations/status/status';
import { ordersWith, StagedCluster } from '../../support/cluster/static/applied';
import { Clinic, withOrders } from '../doctor/support';

const because = (reason: string) => ({
  phase: 'Applying configuration',
  conditions: [{ type: 'cnpg.io/hibernation', status: 'False', reason }],
});
const old = (reason: string) => ({
  metadata: {
    labels: { 'keelson.dev/database': 'orders' },
    annotations: { 'keelson.dev/superseded-by': 'undo', 'cnpg.io/hibernation': 'on' },
  },
  spec: { instances: 1 },
  status: because(reason),
});
const rowOf = async ({ session, rendering }: StagedCluster) =>
  (await statusOf(session, rendering)).rows[0]!;

test('doctor names an old Cluster that cannot hibernate, and none that is on its way', async () => {
  const [stuck, stopping] = [new Clinic(), new Clinic()];
  stuck.add('Cluster', 'orders-old', 'shop', old('WaitingForHealthy'));
  stopping.add('Cluster', 'orders-old', 'shop', old('DeletingPods'));
  expect(await stuck.only()).toMatchObject({
    code: 'NotHibernated',
    object: 'Cluster shop/orders-old',
    fix: expect.stringContaining('add "orders-old" to databases.orders.retire'),
  });
  expect(await stopping.summary()).toEqual([]);
});

test('status names it too', async () => {
  const staged = new StagedCluster(ordersWith({ backup: false }));
  staged.add('Cluster', 'orders-old', old('WaitingForHealthy'));
  expect((await rowOf(staged)).notes).toContainEqual(
    expect.stringContaining('the old Cluster orders-old has not hibernated'),
  );
});

test('a database that the file hibernates is not called so while its pods stay', async () => {
  const settings = { backup: false, hibernate: true };
  const status = because('WaitingForHealthy');
  const staged = new StagedCluster(ordersWith(settings));
  staged.set('Cluster', 'orders', { status });
  expect((await rowOf(staged)).state).toBe('unhealthy');
  const clinic = new Clinic(withOrders(settings)).patch('Cluster', 'orders', { status });
  expect(await clinic.summary()).toEqual(['NotHibernated databases.orders']);
});
