import { waitUntilProtected } from '../../../../operations/postgres/backup/readiness';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { healthyCluster, withOrders } from '../../doctor/support';

const MEMORY = { requests: { memory: '1Gi' } };
const madeWith = (resources: object) => ({
  metadata: {
    annotations: {
      'cnpg.io/podSpec': JSON.stringify({ containers: [{ name: 'postgres', resources }] }),
    },
  },
});

/** Its Cluster reports health throughout. */
function healthy(): FakeCluster {
  return healthyCluster(withOrders({ backup: false, resources: MEMORY }))
    .patch('Cluster', 'orders', { status: { targetPrimary: 'orders-1' } })
    .patch('Pod', 'orders-1', madeWith({ requests: { memory: '1024Mi' } }))
    .patch('PersistentVolumeClaim', 'orders-1', { status: { capacity: { storage: '20Gi' } } });
}

const ready = ({ session, rendering }: FakeCluster) =>
  waitUntilProtected(session, rendering.databases[0]!);

test('a database that has all that it asks for is ready at once', async () => {
  const k8s = healthy();
  await ready(k8s);
  expect(k8s.session.lines).toEqual(['healthy, and not backed up']);
});

test.each<[string, (k8s: FakeCluster) => unknown]>([
  [
    'claim orders-1 to grow to 20Gi',
    (k8s) =>
      k8s.patch('PersistentVolumeClaim', 'orders-1', {
        status: { capacity: { storage: '9Gi' } },
      }),
  ],
  [
    'orders-1 to restart with its new resources',
    (k8s) => k8s.patch('Pod', 'orders-1', madeWith({ requests: { memory: '512Mi' } })),
  ],
  [
    'max_connections to take effect on orders-1',
    (k8s) => k8s.stubs.unapplied.push({ name: 'max_connections', awaits: 'restart' }),
  ],
])('it waits for %s', async (awaited, spoil) => {
  const k8s = healthy();
  spoil(k8s);
  await expect(ready(k8s)).rejects.toThrow(`still waiting for ${awaited}`);
});

test('a parameter that PostgreSQL refuses ends the wait', async () => {
  const k8s = healthy();
  k8s.stubs.unapplied.push({ name: 'work_mem', awaits: 'correction' });
  await expect(ready(k8s)).rejects.toThrow('databases.orders.parameters.work_mem: PostgreSQL');
});
