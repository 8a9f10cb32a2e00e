import { waitUntilProtected } from '../../operations/readiness';
import { Clinic, withOrders } from './doctor/support';

const MEMORY = { requests: { memory: '1Gi' } };
const madeWith = (resources: object) => ({
  metadata: {
    annotations: {
      'cnpg.io/podSpec': JSON.stringify({ containers: [{ name: 'postgres', resources }] }),
    },
  },
});

/** Its Cluster reports health throughout. */
function healthy(): Clinic {
  return new Clinic(withOrders({ backup: false, resources: MEMORY }))
    .patch('Cluster', 'orders', { status: { targetPrimary: 'orders-1' } })
    .patch('Pod', 'orders-1', madeWith({ requests: { memory: '1024Mi' } }))
    .patch('PersistentVolumeClaim', 'orders-1', { status: { capacity: { storage: '20Gi' } } });
}

const ready = ({ session, rendering }: Clinic) =>
  waitUntilProtected(session, rendering.databases[0]!);

test('a database that has all that it asks for is ready at once', async () => {
  const clinic = healthy();
  await ready(clinic);
  expect(clinic.lines).toEqual(['healthy, and not backed up']);
});

test.each<[string, (clinic: Clinic) => unknown]>([
  [
    'claim orders-1 to grow to 20Gi',
    (clinic) =>
      clinic.patch('PersistentVolumeClaim', 'orders-1', {
        status: { capacity: { storage: '9Gi' } },
      }),
  ],
  [
    'orders-1 to restart with its new resources',
    (clinic) => clinic.patch('Pod', 'orders-1', madeWith({ requests: { memory: '512Mi' } })),
  ],
  [
    'max_connections to take effect on orders-1',
    (clinic) => clinic.unapplied.push({ name: 'max_connections', awaits: 'restart' }),
  ],
])('it waits for %s', async (awaited, spoil) => {
  const clinic = healthy();
  spoil(clinic);
  await expect(ready(clinic)).rejects.toThrow(`still waiting for ${awaited}`);
});

test('a parameter that PostgreSQL refuses ends the wait', async () => {
  const clinic = healthy();
  clinic.unapplied.push({ name: 'work_mem', awaits: 'correction' });
  await expect(ready(clinic)).rejects.toThrow('databases.orders.parameters.work_mem: PostgreSQL');
});
