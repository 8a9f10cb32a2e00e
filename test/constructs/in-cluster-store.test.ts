import { Testing } from 'cdk8s';
import { InClusterStore, secretsIn } from 'keelson';
import { expectRestricted, identities, only, podOf } from '../support/chart';

const chart = Testing.chart();
const store = new InClusterStore(chart, 'Store', { name: 'main', namespace: 'store' });
const objects = Testing.synth(chart);

test('it is one restricted pod on one volume, with fixed names', () => {
  const labels = { 'app.kubernetes.io/name': 'seaweedfs', 'app.kubernetes.io/instance': 'main' };
  expect(identities(objects)).toEqual([
    'PersistentVolumeClaim store/main',
    'Service store/main',
    'Deployment store/main',
  ]);
  expect(store.address.endpoint).toBe('http://main.store.svc:8333');
  expect(only(objects, 'Service').spec.selector).toEqual(labels);
  const { strategy, selector } = only(objects, 'Deployment').spec;
  expect([strategy, selector]).toEqual([{ type: 'Recreate' }, { matchLabels: labels }]);
  expectRestricted(podOf(objects));
});

test('its keys are generated, and never rendered', () => {
  expect(secretsIn(chart)).toEqual([
    { name: 'main-keys', namespace: 'store', recipe: { kind: 's3-keys' } },
  ]);
  expect(podOf(objects).containers[0].env.map((item: any) => item.valueFrom.secretKeyRef)).toEqual([
    { name: 'main-keys', key: 'AWS_ACCESS_KEY_ID' },
    { name: 'main-keys', key: 'AWS_SECRET_ACCESS_KEY' },
  ]);
});
