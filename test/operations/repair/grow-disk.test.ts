import { CLAIM, Disks, IDLE_SLOT } from '../postgres/disks/support';
import { carryOut, expectRefusal, listed, propose } from './support';

/** The driver expands each claim, and the kubelet then starts the primary again. */
function full(storage?: object | string): Disks {
  const disks = new Disks(storage);
  disks.k8s.patch('Cluster', 'orders', { spec: { instances: 2 } });
  disks.addClaim('orders-2', '20Gi');
  disks.stop();
  Object.assign(disks.session.postgres, { flushWal: async () => undefined });
  disks.k8s.afterCall = ({ name }) => {
    if (name !== 'sleep') return;
    disks.expand();
    if (disks.k8s.after(30, 'back-off')) disks.start();
  };
  return disks;
}

test('grows the claims of every instance, and leaves the pod of a primary that has a standby', async () => {
  const disks = full('20Gi');
  const { k8s, session } = disks;
  disks.slots = [IDLE_SLOT];
  expect(await listed(k8s)).toContain('grow-disk orders');
  const { next } = await carryOut(k8s, 'grow-disk', 'orders');
  expect(k8s.writes).toEqual(
    ['orders-1', 'orders-2'].map((it) => `patch PersistentVolumeClaim ${it}`),
  );
  expect([disks.size(), disks.size('orders-2')]).toEqual(['40Gi', '40Gi']);
  expect(next).toContain('raise storage to 40Gi');
  expect(session.lines.slice(-2)).toEqual([
    'orders-1 is still the primary, and takes writes',
    expect.stringContaining('it will fill again: slot feed is idle'),
  ]);
});

test('restarts a single instance at once', async () => {
  const disks = full();
  const { k8s } = disks;
  k8s.patch('Cluster', 'orders', { spec: { instances: 1 } }).remove(CLAIM, 'orders-2');
  const { metadata, spec } = k8s.find('Pod', 'orders-1');
  k8s.afterCall = ({ name }) => {
    disks.expand();
    if (name !== 'delete Pod orders-1') return;
    k8s.add('Pod', 'orders-1', { metadata: { labels: metadata.labels }, spec });
    disks.start();
  };
  await carryOut(k8s, 'grow-disk', 'orders');
  expect(k8s.writes).toEqual([`patch ${CLAIM} orders-1`, 'delete Pod orders-1']);
});

test('names the cause first, and keeps to the ceiling', async () => {
  const disks = full({ size: '20Gi', growTo: '30Gi' });
  disks.start();
  Object.assign(disks, { used: () => 19.5, slots: [IDLE_SLOT] });
  expect(await propose(disks.k8s, 'grow-disk', 'orders')).toMatchObject({
    evidence: [
      expect.stringContaining('The cause: slot feed is idle'),
      'Claim orders-1 is 98% full.',
    ],
    steps: expect.arrayContaining(['Grow claim orders-1 from 20Gi to 30Gi.']),
    warnings: [],
    next: undefined,
  });
});

test('goes beyond a ceiling that is reached only with a warning', async () => {
  const { warnings } = await propose(
    full({ size: '20Gi', growTo: '20Gi' }).k8s,
    'grow-disk',
    'orders',
  );
  expect(warnings).toEqual(['40Gi is above the ceiling of storage, which is 20Gi.']);
});

test('run again, it only waits', async () => {
  const { k8s } = full();
  k8s.faults.forbids = ({ name }) => name === 'sleep';
  await expect(carryOut(k8s, 'grow-disk', 'orders')).rejects.toThrow('may not sleep');
  expect((await propose(k8s, 'grow-disk', 'orders')).targets).toEqual([]);
});

test('fails if another instance has taken over', async () => {
  const disks = full();
  const { k8s } = disks;
  const { spec, metadata } = k8s.find('Pod', 'orders-1');
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  k8s.add('Pod', 'orders-2', { metadata: { labels: metadata.labels }, spec, status });
  const { afterCall } = k8s;
  k8s.afterCall = (call) => {
    afterCall!(call);
    if (!disks.isDown) k8s.patch('Cluster', 'orders', { status: { currentPrimary: 'orders-2' } });
  };
  await expect(carryOut(k8s, 'grow-disk', 'orders')).rejects.toThrow(
    'orders-2 took over from orders-1',
  );
});

test('is refused with room to spare, and for a class that cannot expand', async () => {
  await expectRefusal(new Disks().k8s, 'is known to be 95% full', 'grow-disk', 'orders');
  const { k8s } = full();
  k8s.patch('StorageClass', 'fast', { allowVolumeExpansion: false });
  await expectRefusal(k8s, 'class "fast" cannot grow claim orders-1', 'grow-disk', 'orders');
});
