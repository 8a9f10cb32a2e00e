import { StaticVolumes } from 'keelson';
import { identities, only, synthesized } from '../support/chart';

const source = {
  kind: 'iscsi',
  portal: 'nas:3260',
  iqn: 'iqn.2000-01.org.example',
  lun: 0,
} as const;
const volumes = { data: { size: '1Gi', node: 'one', source } };
const build = (external: boolean) =>
  synthesized((chart) => new StaticVolumes(chart, 'V', { storageClass: 'nas', external, volumes }));

test('a volume is tied to its node and keeps its data', () => {
  const { spec } = only(build(false), 'PersistentVolume', 'data');
  expect(spec.persistentVolumeReclaimPolicy).toBe('Retain');
  expect(spec.iscsi).toEqual({ targetPortal: 'nas:3260', iqn: source.iqn, lun: 0, fsType: 'ext4' });
  expect(spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values).toEqual([
    'one',
  ]);
});

test("the class waits for the pod, and is left out when it is someone else's", () => {
  expect(only(build(false), 'StorageClass', 'nas').volumeBindingMode).toBe('WaitForFirstConsumer');
  expect(identities(build(true))).toEqual(['PersistentVolume data']);
});
