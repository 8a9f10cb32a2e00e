import { render } from 'keelson';
import { deployWithMocks } from '../support/pulumi-mocks';
import { SMALL } from '../support/small-environment';

const drill = { namespace: 'drills', intent: 'verify', source: { database: 'orders' } };

test('replicas advance once their source can be restored, and Pulumi holds none of their Clusters', async () => {
  const stack = await deployWithMocks(render({ ...SMALL, replicas: { drill } }));
  expect(stack.before('Replicas replicas')).toEqual(
    expect.arrayContaining(['Ready database-orders', 'Secrets replica-drill']),
  );
  const labels = stack.resources.map(({ label }) => label);
  expect(labels.filter((label) => label.startsWith('Cluster '))).toEqual(['Cluster shop/orders']);
});

test("a canopy replica waits for pgro's CRD, and then gets its snapshot", async () => {
  const group = '11111111-1111-1111-1111-111111111111';
  const replicas = { drill: { ...drill, source: { canopy: { group, type: 'postgres' } } } };
  const canopy = { url: 'https://canopy.example.org' };
  const replicaOperator = { deviceCertificateSecret: 'device', mayDropSchemas: 'all' };
  const stack = await deployWithMocks(render({ ...SMALL, replicas, canopy, replicaOperator }));
  expect(stack.before('PostgresPhysicalReplica drills/drill')).toContain('Webhook pgro');
  expect(stack.before('CanopySnapshot replica-drill')).toContain(
    'PostgresPhysicalReplica drills/drill',
  );
  expect(stack.resources.map(({ label }) => label)).not.toContain('Replicas replicas');
});
