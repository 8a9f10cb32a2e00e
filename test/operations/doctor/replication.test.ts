import { Clinic, withOrders } from './support';

const DOWN = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };

/** Three instances, of which the primary and `replicas` others are ready. */
function running(replicas: number, settings: object = {}): Clinic {
  const clinic = new Clinic(withOrders({ instances: 3, ...settings }));
  const { metadata, spec, status } = clinic.find('Pod', 'orders-1');
  for (const name of ['orders-2', 'orders-3'].slice(0, replicas))
    clinic.add('Pod', name, 'shop', { metadata: { labels: metadata.labels }, spec, status });
  return clinic.patch('Cluster', 'orders', {
    status: { readyInstances: 1 + replicas, targetPrimary: 'orders-1' },
  });
}

const codes = async (clinic: Clinic) => (await clinic.examine()).findings.map(({ code }) => code);

test('commits that wait for a replica are named', async () => {
  expect(await codes(running(0))).toEqual(['CommitsWait', 'NotReady']);
  expect(await codes(running(1))).toEqual(['NotReady']);
  expect(await codes(running(0, { synchronous: false }))).toEqual(['NotReady']);
});

test('the default is not turned on while every replica is down', async () => {
  const released = (replicas: number) => running(replicas, { synchronous: false });
  const file = withOrders({ instances: 3 });
  await expect(released(0).preflight(file)).rejects.toThrow(/^CommitsWait: [^]*Nothing was/);
  expect(await released(1).preflight(file)).toEqual([]);
  expect(await released(0).preflight()).toEqual([]);
});

test('a failover that is held back is named, with what forcing it can lose', async () => {
  const { findings } = await running(1).patch('Pod', 'orders-1', DOWN).examine();
  expect(findings[0]).toMatchObject({
    code: 'NoFailover',
    fix: expect.stringContaining('can lose acknowledged commits'),
  });
});
