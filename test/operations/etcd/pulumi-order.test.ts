import { render } from '../../../charts/environment/render';
import { coord, RESTORE } from '../../support/etcd-files';
import { deployWithMocks } from '../../support/pulumi-mocks';

test('the restore and the snapshot come before the cluster, which is adopted and then proven', async () => {
  const stack = await deployWithMocks(render(coord({ restores: [RESTORE] })));
  const cluster = 'EtcdCluster infra/coord';
  expect(stack.before('EtcdRestore etcd-coord')).toContain('Secrets etcd-coord');
  expect(stack.get('EtcdSnapshot etcd-coord').dependsOn).toEqual(['EtcdRestore etcd-coord']);
  expect(stack.get(cluster).dependsOn).toEqual(['EtcdSnapshot etcd-coord']);
  expect(stack.before('EtcdReady etcd-coord')).toContain(cluster);

  const { provider = '', protect, inputs } = stack.get(cluster);
  expect(String(stack.get(provider).inputs.upsertExistingObjects)).toBe('true');
  expect(inputs.metadata.annotations['pulumi.com/patchForce']).toBe('true');
  expect(protect).toBe(true);
});
