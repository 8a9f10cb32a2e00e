import { Failure } from '../../../operations/failure';
import { StagedCluster, hoursAgo, ordersWith } from '../../support/cluster/static/applied';
import { ownedBy } from '../../support/cluster/api-server';
import { carryOut, type Change, expectRefusal, listed } from './support';

const REPAIR = ['clear-bootstrap', 'orders'] as const;
const OWN = { 'cnpg.io/cluster': 'orders' };
const PROVISIONED = 'pv.kubernetes.io/provisioned-by';

/** As the operator leaves a Cluster whose first Job cannot pull its image. */
function stuck(settings: object = {}): StagedCluster {
  const staged = new StagedCluster(ordersWith(settings));
  const conditions = [{ type: 'Initialized', status: 'True' }];
  const status = { phase: 'Setting up primary', targetPrimary: 'orders-1', conditions };
  const ownerReferences = ownedBy(staged.set('Cluster', 'orders', { status }));
  const claim = (name: string, role: string, mark: string, spec: object) => {
    const labels = { ...OWN, 'cnpg.io/pvcRole': role };
    const metadata = { labels, annotations: { 'cnpg.io/pvcStatus': mark }, ownerReferences };
    staged.add('PersistentVolumeClaim', name, { metadata, spec });
  };
  claim('orders-1', 'PG_DATA', 'initializing', { volumeName: 'disk' });
  claim('orders-1-wal', 'PG_WAL', 'ready', {});
  staged.add('PersistentVolume', 'disk', {
    metadata: { namespace: undefined, annotations: { [PROVISIONED]: 'csi' } },
    spec: { persistentVolumeReclaimPolicy: 'Delete' },
  });
  const metadata = { labels: { ...OWN, 'cnpg.io/jobRole': 'initdb' } };
  staged.add('Job', 'initdb', { metadata });
  staged.add('Pod', 'initdb', { metadata, status: { phase: 'Pending' } });
  staged.react = () => staged.server.collectGarbage();
  return staged;
}

const set = (kind: string, name: string) => (fields: object) => (staged: StagedCluster) =>
  staged.set(kind, name, fields);
const cluster = set('Cluster', 'orders');
const claim = set('PersistentVolumeClaim', 'orders-1');
const volume = set('PersistentVolume', 'disk');
const annotations = (values: object) => ({ metadata: { annotations: values } });
const OLD = { metadata: { creationTimestamp: hoursAgo(1) } };

test('a Cluster that never started goes, with its claims and its spent schedule', async () => {
  const staged = stuck();
  expect(await listed(staged)).toEqual(['clear-bootstrap orders']);
  const { evidence } = await carryOut(staged, ...REPAIR);
  expect(evidence).toContain('Its archive orders is empty.');
  expect(staged.writes).toEqual([
    'patch Cluster orders',
    'delete Cluster orders',
    'delete ScheduledBackup orders-backup',
  ]);
  expect(staged.server.list('PersistentVolumeClaim')).toEqual([]);
});

test('a static volume is accepted if it outlives its claim', async () => {
  const staged = stuck();
  volume({ ...OLD, spec: { persistentVolumeReclaimPolicy: 'Retain' } })(staged);
  expect((await carryOut(staged, ...REPAIR)).warnings).toEqual([expect.stringContaining('disk')]);
});

test.each<[string, Change]>([
  ['has a currentPrimary', cluster({ status: { currentPrimary: 'orders-1' } })],
  ['has a timelineID', cluster({ status: { timelineID: 1 } })],
  ['has a systemID', cluster({ status: { systemID: '7' } })],
  ['archive WAL', cluster({ status: { conditions: [{ type: 'ContinuousArchiving' }] } })],
  ['a restore has marked it', cluster(annotations({ 'keelson.dev/restore': 'undo' }))],
  ['not made from this file', cluster({ metadata: { labels: null } })],
  ['no Cluster shop/orders', (staged) => staged.remove('Cluster', 'orders')],
  ['instance pod', (staged) => staged.add('Pod', 'orders-1', { metadata: { labels: OWN } })],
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
  ['not there to be examined', (staged) => staged.remove('PersistentVolume', 'disk')],
  ['has the restore "undo"', (staged) => staged.journal({ state: 'aborted' })],
  [
    'also has Cluster other',
    (staged) =>
      staged.add('Cluster', 'other', {
        metadata: { labels: { 'keelson.dev/database': 'orders' } },
      }),
  ],
  [
    'been backed up',
    (staged) =>
      staged.add('Backup', 'b', {
        spec: { cluster: { name: 'orders' } },
        status: { backupId: 'x' },
      }),
  ],
  ['is not empty', (staged) => (staged.archiveIsEmpty = async () => false)],
])('one sign is enough: %s', async (why, change) => {
  const staged = stuck();
  change(staged);
  await expectRefusal(staged, why, ...REPAIR);
  expect(await listed(staged)).toEqual([]);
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
  const staged = stuck();
  staged.forbids = (call) => call.includes(` ${kind} `);
  return expectRefusal(staged, 'there is no proof', ...REPAIR);
});

test('nor is an unreadable archive', () => {
  const staged = stuck();
  staged.archiveIsEmpty = () => Promise.reject(new Failure('BadCredentials', 'denied'));
  return expectRefusal(staged, 'there is no proof', ...REPAIR);
});

describe('a Cluster is kept that', () => {
  const start = cluster({ status: { currentPrimary: 'orders-1' } });

  test('starts while the question is open', async () => {
    const staged = stuck();
    await expect(carryOut(staged, ...REPAIR, start)).rejects.toThrow('may hold data');
    expect(staged.writes).toEqual([]);
  });

  test('has taken the place of the one that was shown', async () => {
    const staged = stuck();
    const replace = () => {
      staged.remove('Cluster', 'orders');
      staged.server.create(
        staged.rendering.databases[0]!.objects.find((o) => o.kind === 'Cluster'),
      );
    };
    await expect(carryOut(staged, ...REPAIR, replace)).rejects.toThrow('since the plan was shown');
    expect(staged.writes).toEqual([]);
  });

  test('starts just before the delete, and it is guarded again', async () => {
    const staged = stuck();
    staged.react = (call) => void (call === 'patch Cluster orders' && start(staged));
    await expect(carryOut(staged, ...REPAIR)).rejects.toThrow('changed after it was checked');
    const { annotations } = staged.get('Cluster', 'orders').metadata;
    expect(Object.keys(annotations)).not.toContain('keelson.dev/deletable-v1');
  });
});
