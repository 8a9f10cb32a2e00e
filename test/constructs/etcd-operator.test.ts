import { bundlesIn, EtcdOperator } from 'keelson';
import { Testing } from 'cdk8s';
import { expectRestricted, identities, podOf, synthesized } from '../support/chart';

test('it is one restricted pod and its account, under stable names', () => {
  const objects = synthesized((chart) => new EtcdOperator(chart, 'Operator'));
  expect(identities(objects)).toEqual([
    'ServiceAccount etcd-operator-system/etcd-operator',
    'ClusterRole etcd-operator',
    'ClusterRoleBinding etcd-operator',
    'Role etcd-operator-system/etcd-operator-leader-election',
    'RoleBinding etcd-operator-system/etcd-operator-leader-election',
    'Deployment etcd-operator-system/etcd-operator',
  ]);
  expectRestricted(podOf(objects));
});

test('its CRDs are references to the files of its version', () => {
  const bundles = bundlesIn(new EtcdOperator(Testing.chart(), 'Operator'));
  expect(bundles.map(({ mirrorPath }) => mirrorPath)).toEqual(
    ['clusters', 'members', 'snapshots'].map(
      (kind) => `etcd-operator/v0.5.4/etcd-operator.cozystack.io_etcd${kind}.yaml`,
    ),
  );
});

test('settings reach the pod, and its agents run the same image', () => {
  const props = {
    image: 'lab/operator:1',
    placement: { nodeSelector: { a: 'b' } },
    probes: { startup: { failureThreshold: 60 } },
  };
  const pod = podOf(synthesized((chart) => new EtcdOperator(chart, 'Operator', props)));
  expect(pod.nodeSelector).toEqual({ a: 'b' });
  expect(pod.containers[0].startupProbe).toMatchObject({
    failureThreshold: 60,
    httpGet: { path: '/healthz' },
  });
  expect(pod.containers[0].env).toContainEqual({ name: 'OPERATOR_IMAGE', value: 'lab/operator:1' });
});
