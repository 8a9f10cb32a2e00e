import { Failure } from '../../../operations/session/failure';
import { ownedBy } from '../../support/cluster/api-server';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import {
  addJournal,
  appliedCluster,
  hoursAgo,
  ordersWith,
} from '../../support/cluster/static/applied';
import { carryOut, type Change, expectRefusal, listed } from './support';

const REPAIR = ['clear-bootstrap', 'orders'] as const;
const OWN = { 'cnpg.io/cluster': 'orders' };
const PROVISIONED = 'pv.kubernetes.io/provisioned-by';

/** As the operator leaves a Cluster whose first Job cannot pull its image. */
function stuck(settings: object = {}): FakeCluster {
  const k8s = appliedCluster(ordersWith(settings));
  const conditions = [{ type: 'Initialized', status: 'True' }];
  const status = { phase: 'Setting up primary', targetPrimary: 'orders-1', conditions };
  const ownerReferences = ownedBy(
    k8s.patch('Cluster', 'orders', { status }).find('Cluster', 'orders'),
  );
  const claim = (name: string, role: string, mark: string, spec: object) => {
    const labels = { ...OWN, 'cnpg.io/pvcRole': role };
    const metadata = { labels, annotations: { 'cnpg.io/pvcStatus': mark }, ownerReferences };
    k8s.add('PersistentVolumeClaim', name, { metadata, spec });
  };
  claim('orders-1', 'PG_DATA', 'initializing', { volumeName: 'disk' });
  claim('orders-1-wal', 'PG_WAL', 'ready', {});
  k8s.add('PersistentVolume', 'disk', {
    metadata: { namespace: undefined, annotations: { [PROVISIONED]: 'csi' } },
    spec: { persistentVolumeReclaimPolicy: 'Delete' },
  });
  const metadata = { labels: { ...OWN, 'cnpg.io/jobRole': 'initdb' } };
  k8s.add('Job', 'initdb', { metadata });
  k8s.add('Pod', 'initdb', { metadata, status: { phase: 'Pending' } });
  k8s.afterCall = () => k8s.api.collectGarbage();
  return k8s;
}

const set = (kind: string, name: string) => (fields: object) => (k8s: FakeCluster) =>
  k8s.patch(kind, name, fields);
const cluster = set('Cluster', 'orders');
const claim = set('PersistentVolumeClaim', 'orders-1');
const volume = set('PersistentVolume', 'disk');
const annotations = (values: object) => ({ metadata: { annotations: values } });
const OLD = { metadata: { creationTimestamp: hoursAgo(1) } };

test('a Cluster that never started goes, with its claims and its spent schedule', async () => {
  const k8s = stuck();
  expect(await listed(k8s)).toEqual(['clear-bootstrap orders']);
  const { evidence } = await carryOut(k8s, ...REPAIR);
  expect(evidence).toContain('Its archive orders is empty.');
  expect(k8s.writes).toEqual([
    'patch Cluster orders',
    'delete Cluster orders',
    'delete ScheduledBackup orders-backup',
  ]);
  expect(k8s.api.list('PersistentVolumeClaim')).toEqual([]);
});

test('a static volume is accepted if it outlives its claim', async () => {
  const k8s = stuck();
  volume({ ...OLD, spec: { persistentVolumeReclaimPolicy: 'Retain' } })(k8s);
  expect((await carryOut(k8s, ...REPAIR)).warnings).toEqual([expect.stringContaining('disk')]);
});

test.each<[string, Change]>([
  ['has a currentPrimary', cluster({ status: { currentPrimary: 'orders-1' } })],
  ['has a timelineID', cluster({ status: { timelineID: 1 } })],
  ['has a systemID', cluster({ status: { systemID: '7' } })],
  ['archive WAL', cluster({ status: { conditions: [{ type: 'ContinuousArchiving' }] } })],
  ['a restore has marked it', cluster(annotations({ 'keelson.dev/restore': 'undo' }))],
  ['not made from this file', cluster({ metadata: { labels: null } })],
  ['no Cluster shop/orders', (k8s) => k8s.remove('Cluster', 'orders')],
  ['instance pod', (k8s) => k8s.add('Pod', 'orders-1', { metadata: { labels: OWN } })],
  ['is writing', set('Pod', 'initdb')({ status: { phase: 'Running' } })],
  ['Job initdb succeeded', set('Job', 'initdb')({ status: { succeeded: 1 } })],
  ['marked ready', claim(annotations({ 'cnpg.io/pvcStatus': 'ready' }))],
  ['marked by nobody', claim({ metadata: { annotations: null } })],
  ['older than the Cluster', claim(OLD)],
  ['not made for this Cluster', claim({ metadata: { ownerReferences: null } })],
  ['from a snapshot', claim({ spec: { dataSource: { name: 'nightly' } } })],
  ['held the data of a/b', volume(annotations({ 'keelson.dev/held-data-v1': 'a/b' }))],
  ['not made for its claim', volume(OLD)],
  ['would not be retained', volume(annotations({ [PROVISIONED]: null }))],
  ['not there to be examined', (k8s) => k8s.remove('PersistentVolume', 'disk')],
  ['has the restore "undo"', (k8s) => addJournal(k8s, { state: 'aborted' })],
  [
    'also has Cluster other',
    (k8s) =>
      k8s.add('Cluster', 'other', {
        metadata: { labels: { 'keelson.dev/database': 'orders' } },
      }),
  ],
  [
    'been backed up',
    (k8s) =>
      k8s.add('Backup', 'b', {
        spec: { cluster: { name: 'orders' } },
        status: { backupId: 'x' },
      }),
  ],
  ['is not empty', (k8s) => (k8s.stubs.archiveIsEmpty = async () => false)],
])('one sign is enough: %s', async (why, change) => {
  const k8s = stuck();
  change(k8s);
  await expectRefusal(k8s, why, ...REPAIR);
  expect(await listed(k8s)).toEqual([]);
});

test.each([
  ['it was adopted', { adopted: { cluster: 'orders' } }],
  ['"restores"', { restores: [{ id: 'undo', mode: 'in-place', to: 'latest' }] }],
])('so is the file: %s', (why, settings) => expectRefusal(stuck(settings), why, ...REPAIR));

test.each([
  'Cluster',
  'Backup',
  'ConfigMap',
  'Pod',
  'Job',
  'PersistentVolumeClaim',
  'PersistentVolume',
])('an unreadable %s is no proof', (kind) => {
  const k8s = stuck();
  k8s.faults.forbids = ({ name }) => name.split(' ')[1] === kind;
  return expectRefusal(k8s, 'there is no proof', ...REPAIR);
});

test('nor is an unreadable archive', () => {
  const k8s = stuck();
  k8s.stubs.archiveIsEmpty = () => Promise.reject(new Failure('BadCredentials', 'denied'));
  return expectRefusal(k8s, 'there is no proof', ...REPAIR);
});

describe('a Cluster is kept that', () => {
  const start = cluster({ status: { currentPrimary: 'orders-1' } });

  test('starts while the question is open', async () => {
    const k8s = stuck();
    await expect(carryOut(k8s, ...REPAIR, start)).rejects.toThrow('may hold data');
    expect(k8s.writes).toEqual([]);
  });

  test('has taken the place of the one that was shown', async () => {
    const k8s = stuck();
    const replace = () => {
      k8s.remove('Cluster', 'orders');
      k8s.api.create(k8s.rendering.databases[0]!.objects.find((o) => o.kind === 'Cluster'));
    };
    await expect(carryOut(k8s, ...REPAIR, replace)).rejects.toThrow('since the plan was shown');
    expect(k8s.writes).toEqual([]);
  });

  test('starts just before the delete, and it is guarded again', async () => {
    const k8s = stuck();
    k8s.afterCall = ({ name }) => void (name === 'patch Cluster orders' && start(k8s));
    await expect(carryOut(k8s, ...REPAIR)).rejects.toThrow('changed after it was checked');
    const { annotations } = k8s.find('Cluster', 'orders').metadata;
    expect(Object.keys(annotations)).not.toContain('keelson.dev/deletable-v1');
  });
});
