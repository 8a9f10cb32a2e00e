import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { healthyCluster, runDoctor, runPreflight, withOrders } from './support';

const DOWN = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };

/** Three instances, of which the primary and `replicas` others are ready. */
function running(replicas: number, settings: object = {}): FakeCluster {
  const k8s = healthyCluster(withOrders({ instances: 3, ...settings }));
  const { metadata, spec, status } = k8s.find('Pod', 'orders-1');
  for (const name of ['orders-2', 'orders-3'].slice(0, replicas))
    k8s.add('Pod', name, { metadata: { labels: metadata.labels }, spec, status });
  return k8s.patch('Cluster', 'orders', {
    status: { readyInstances: 1 + replicas, targetPrimary: 'orders-1' },
  });
}

const codes = async (k8s: FakeCluster) => (await runDoctor(k8s)).findings.map(({ code }) => code);

test('commits that wait for a replica are named', async () => {
  expect(await codes(running(0))).toEqual(['CommitsWait', 'NotReady']);
  expect(await codes(running(1))).toEqual(['NotReady']);
  expect(await codes(running(0, { synchronous: false }))).toEqual(['NotReady']);
});

test('the default is not turned on while every replica is down', async () => {
  const released = (replicas: number) => running(replicas, { synchronous: false });
  const file = withOrders({ instances: 3 });
  await expect(runPreflight(released(0), file)).rejects.toThrow(/^CommitsWait: [^]*Nothing was/);
  expect(await runPreflight(released(1), file)).toEqual([]);
  expect(await runPreflight(released(0))).toEqual([]);
});

test('a failover that is held back is named, with what forcing it can lose', async () => {
  const { findings } = await runDoctor(running(1).patch('Pod', 'orders-1', DOWN));
  expect(findings[0]).toMatchObject({
    code: 'NoFailover',
    fix: expect.stringContaining('can lose acknowledged commits'),
  });
});
