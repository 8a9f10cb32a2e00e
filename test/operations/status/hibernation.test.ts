import { statusOf } from '../../../operations/status/status';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { appliedCluster, ordersWith } from '../../support/cluster/static/applied';
import { findingsOf, healthyCluster, onlyFinding, withOrders } from '../doctor/support';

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
const rowOf = async ({ session, rendering }: FakeCluster) =>
  (await statusOf(session, rendering)).rows[0]!;

test('doctor names an old Cluster that cannot hibernate, and none that is on its way', async () => {
  const [stuck, stopping] = [healthyCluster(), healthyCluster()];
  stuck.add('Cluster', 'orders-old', old('WaitingForHealthy'));
  stopping.add('Cluster', 'orders-old', old('DeletingPods'));
  expect(await onlyFinding(stuck)).toMatchObject({
    code: 'NotHibernated',
    object: 'Cluster shop/orders-old',
    fix: expect.stringContaining('add "orders-old" to databases.orders.retire'),
  });
  expect(await findingsOf(stopping)).toEqual([]);
});

test('status names it too', async () => {
  const k8s = appliedCluster(ordersWith({ backup: false }));
  k8s.add('Cluster', 'orders-old', old('WaitingForHealthy'));
  expect((await rowOf(k8s)).notes).toContainEqual(
    expect.stringContaining('the old Cluster orders-old has not hibernated'),
  );
});

test('a database that the file hibernates is not called so while its pods stay', async () => {
  const settings = { backup: false, hibernate: true };
  const status = because('WaitingForHealthy');
  const k8s = appliedCluster(ordersWith(settings));
  k8s.patch('Cluster', 'orders', { status });
  expect((await rowOf(k8s)).state).toBe('unhealthy');
  const healthy = healthyCluster(withOrders(settings)).patch('Cluster', 'orders', { status });
  expect(await findingsOf(healthy)).toEqual(['NotHibernated databases.orders']);
});
