import { describeStatus } from '../../../cli/status';
import { BARMAN_PLUGIN } from '../../../core/names';
import { NEW_STATE } from '../../../operations/replicas/state';
import { statusOf } from '../../../operations/status/status';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import {
  addJournal,
  appliedCluster,
  hoursAgo,
  ordersWith,
} from '../../support/cluster/static/applied';
import { segment, STORED_BACKUP } from '../../support/cluster/static/stubs';
import { SMALL } from '../../support/small-environment';

const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const ARCHIVING = { type: 'ContinuousArchiving', status: 'True' };
const windowOf = (window: object | null, name = 'orders') => ({
  status: { serverRecoveryWindow: { [name]: window } },
});
const expiring = (day: string) => ({
  certificates: { expirations: { 'orders-server': `${day} 12:00:00 +0000 UTC` } },
});

function bringUp(k8s: FakeCluster, name: string): void {
  const primary = `${name}-1`;
  const status = { phase: 'Cluster in healthy state', readyInstances: 1, conditions: [ARCHIVING] };
  k8s.patch('Cluster', name, {
    status: {
      ...status,
      currentPrimary: primary,
      targetPrimary: primary,
      ...expiring('2027-03-11'),
    },
  });
  k8s.add('Pod', primary, {
    metadata: { labels: { 'cnpg.io/cluster': name, 'cnpg.io/podRole': 'instance' } },
    spec: { containers: [], initContainers: [{ name: 'plugin-barman-cloud' }] },
    status: READY,
  });
  const window = { firstRecoverabilityPoint: hoursAgo(72), lastSuccessfulBackupTime: hoursAgo(9) };
  if (k8s.find('ObjectStore', name)) k8s.patch('ObjectStore', name, windowOf(window, name));
}

function healthy(more: object = {}): FakeCluster {
  const k8s = appliedCluster(more);
  for (const { name } of k8s.rendering.databases) bringUp(k8s, name);
  return k8s;
}

const readStatus = (k8s: FakeCluster) => statusOf(k8s.session, k8s.rendering);
const clusterStatus = (status: object) => (k8s: FakeCluster) =>
  k8s.patch('Cluster', 'orders', { status });
const annotated = (annotations: object) => (k8s: FakeCluster) =>
  k8s.patch('Cluster', 'orders', { metadata: { annotations } });

async function expectFault(k8s: FakeCluster, name: string, state: string, why: string) {
  const status = await readStatus(k8s);
  expect(status.ok).toBe(false);
  expect(status.rows.find((row) => row.name === name)).toMatchObject({ state });
  expect(describeStatus(status).find((line) => line.includes(why))).toMatch(`${name}: `);
}

describe('a database', () => {
  test('that is healthy fills every column, and nothing is written', async () => {
    const k8s = healthy();
    const status = await readStatus(k8s);
    expect([status.ok, k8s.writes]).toEqual([true, []]);
    expect(describeStatus(status)[1]!.split(/ {2,}/)).toEqual([
      ...['orders', 'database', 'healthy', '1/1', 'orders-1', 'last upload ok', '9h ago'],
      ...[`${hoursAgo(72)} to latest`, '-', '60d left', '-'],
    ]);
  });

  test('costs the same calls as fifty', async () => {
    const names = Array.from({ length: 50 }, (_, index) => `db${index}`);
    const databases = Object.fromEntries(names.map((name) => [name, SMALL.databases.orders]));
    const [one, fifty] = [healthy(), healthy({ databases })];
    await readStatus(one);
    expect((await readStatus(fifty)).rows.filter(({ state }) => state === 'healthy')).toHaveLength(
      50,
    );
    expect(fifty.session.calls).toEqual(one.session.calls);
  });

  test.each<[string, (k8s: FakeCluster) => unknown]>([
    ['no Cluster serves it', (k8s) => k8s.remove('Cluster', 'orders')],
    ['0 of 1 instances', (k8s) => k8s.remove('Pod', 'orders-1')],
    ['Not enough disk space', clusterStatus({ phase: 'Not enough disk space' })],
    ['orders-server expires', clusterStatus(expiring('2027-01-13'))],
    ['orders-server expired', clusterStatus(expiring('2027-01-01'))],
    ['is fenced', annotated({ 'cnpg.io/fencedInstances': '["*"]' })],
    ['not by the file', annotated({ 'cnpg.io/hibernation': 'on' })],
    ['restore "undo" failed', (k8s) => addJournal(k8s, { state: 'failed' })],
  ])('is unhealthy: %s', async (why, spoil) => {
    const k8s = healthy();
    spoil(k8s);
    await expectFault(k8s, 'orders', 'unhealthy', why);
  });

  const store = (window: object | null) => (k8s: FakeCluster) =>
    k8s.patch('ObjectStore', 'orders', windowOf(window));
  const failing = { ...ARCHIVING, status: 'False', message: 'exit status 4' };
  test.each<[string, string, (k8s: FakeCluster) => unknown]>([
    ['exit status 4', 'failing', clusterStatus({ conditions: [failing] })],
    ['no WAL has been archived', 'unconfirmed', clusterStatus({ conditions: [] })],
    ['has no backup yet', 'unconfirmed', store(null)],
    ['31 hours old', 'last upload ok', store({ lastSuccessfulBackupTime: hoursAgo(31) })],
    ['last backup failed', 'last upload ok', store({ lastFailedBackupTime: hoursAgo(1) })],
    ['orders does not exist', 'no store', (k8s) => k8s.remove('ObjectStore', 'orders')],
    [
      'does not archive',
      'no archiver',
      (k8s) => k8s.patch('Cluster', 'orders', { spec: { plugins: null } }),
    ],
    [
      'sidecar',
      'no archiver',
      (k8s) => k8s.patch('Pod', 'orders-1', { spec: { initContainers: null } }),
    ],
    [
      'no ScheduledBackup',
      'last upload ok',
      (k8s) => k8s.patch('ScheduledBackup', 'orders-backup', { spec: { suspend: true } }),
    ],
  ])('is unprotected: %s', async (why, wal, spoil) => {
    const k8s = healthy();
    spoil(k8s);
    await expectFault(k8s, 'orders', 'unprotected', why);
    expect((await readStatus(k8s)).rows[0]!.wal).toBe(wal);
  });

  const wal = (...runs: number[][]) => ({
    wal: runs.map(([first, last]) => ({ first: segment(first!), last: segment(last!) })),
  });
  test.each<[string, object]>([
    [`lacks WAL ${segment(5)}`, wal([2, 4], [6, 9])],
    [`lacks WAL ${segment(9)}`, wal([2, 8])],
    ['has no backup with all its files', { backups: [], incomplete: [STORED_BACKUP.id] }],
    ['is of another database system', { backups: [{ ...STORED_BACKUP, systemId: '2' }] }],
  ])('is not recoverable when its archive %s', async (why, listed) => {
    const k8s = healthy();
    Object.assign(k8s.stubs.listing, listed);
    await expectFault(k8s, 'orders', 'unprotected', why);
    expect((await readStatus(k8s)).rows[0]!.recoverable).toBeUndefined();
  });

  test('is recoverable while a later segment has overtaken one that is being uploaded', async () => {
    const k8s = healthy();
    Object.assign(k8s.stubs.listing, wal([2, 9], [11, 11]));
    expect(await readStatus(k8s)).toMatchObject({
      ok: true,
      rows: [{ recoverable: { from: hoursAgo(72), until: 'latest' } }],
    });
  });

  test('is unprotected when its last backup lacks files, or is older than a tablespace', async () => {
    const k8s = healthy();
    Object.assign(k8s.stubs.listing, { incomplete: ['20270110T030000'] });
    await expectFault(k8s, 'orders', 'unprotected', '20270110T030000, lacks some of its files');
    k8s.patch('Cluster', 'orders', { spec: { tablespaces: [{ name: 'cold' }] } });
    await expectFault(k8s, 'orders', 'unprotected', 'from after tablespace cold was added');
  });

  test('is not recoverable to the latest commit while its archiver hangs', async () => {
    const k8s = healthy();
    k8s.stubs.archiverHangs = true;
    await expectFault(k8s, 'orders', 'unprotected', 'WAL has waited over 5 minutes');
    expect((await readStatus(k8s)).rows[0]!.recoverable).toEqual({ from: hoursAgo(72) });
  });

  test('is unconfirmed for an account that may not read the store', async () => {
    const k8s = healthy();
    k8s.faults.forbids = ({ name }) => name === 'create Pod';
    await expectFault(k8s, 'orders', 'unknown', 'its archive is unconfirmed: may not create');
    expect((await readStatus(k8s)).rows[0]!.recoverable).toEqual({ from: hoursAgo(72) });
  });

  test('is not kept backed up by the schedule for the first backup after an upgrade', async () => {
    const k8s = healthy(ordersWith({ restores: [{ id: 'pg17', upgradeTo: 17 }] }));
    expect(k8s.find('ScheduledBackup', 'orders-upgrade-pg17').spec.immediate).toBe(true);
    k8s.remove('ScheduledBackup', 'orders-backup');
    await expectFault(k8s, 'orders', 'unprotected', 'no ScheduledBackup is active');
  });

  test('may be as old as its schedule allows, and forgets an earlier failure', async () => {
    const k8s = healthy(ordersWith({ backup: { store: 'main', schedule: '@weekly' } }));
    store({ lastSuccessfulBackupTime: hoursAgo(150), lastFailedBackupTime: hoursAgo(151) })(k8s);
    expect((await readStatus(k8s)).ok).toBe(true);
  });

  test.each([
    [true, {}],
    [false, { majorVersion: 16 }],
    [false, { pluginMetadata: { clusterUID: 'an earlier one' } }],
  ])('counts a Backup that the window lacks (%s) with %j', async (counts, change) => {
    const k8s = healthy();
    store(null)(k8s);
    const clusterUID = k8s.find('Cluster', 'orders').metadata.uid;
    const pluginMetadata = { pluginName: BARMAN_PLUGIN, clusterUID };
    const status = { phase: 'completed', stoppedAt: hoursAgo(1), majorVersion: 17, pluginMetadata };
    k8s.add('Backup', 'first', { status });
    k8s.patch('Backup', 'first', { status: change });
    expect((await readStatus(k8s)).ok).toBe(counts);
  });

  test('with "backup: false" has no fault, whatever its condition says', async () => {
    const status = await readStatus(healthy(ordersWith({ backup: false })));
    expect(status).toMatchObject({ ok: true, rows: [{ state: 'healthy', wal: 'off' }] });
  });

  test('that the file hibernates needs a backup, of any age', async () => {
    const k8s = healthy(ordersWith({ hibernate: true }));
    k8s.remove('Pod', 'orders-1');
    store({ lastSuccessfulBackupTime: hoursAgo(9000) })(k8s);
    expect(await readStatus(k8s)).toMatchObject({ ok: true, rows: [{ state: 'hibernated' }] });
    store(null)(k8s);
    await expectFault(k8s, 'orders', 'unprotected', 'no backup yet');
  });

  test('shows a restore under way and its hold, which are no fault', async () => {
    const k8s = healthy();
    const hold = { apiVersion: '', kind: 'Kustomization', namespace: 'flux', name: 'db' };
    addJournal(k8s, { state: 'paused' }, [{ ...hold, restore: 'undo' }]);
    const status = await readStatus(k8s);
    expect(status.ok).toBe(true);
    expect(describeStatus(status).join('\n')).toMatch(/undo paused, GitOps held[^]*flux\/db/);
  });

  test.each(['Cluster', 'Pod', 'ConfigMap', 'ObjectStore', 'Backup', 'ScheduledBackup'])(
    'is unknown when no %s can be listed',
    async (kind) => {
      const k8s = healthy();
      k8s.faults.forbids = ({ name }) => name === `list ${kind}`;
      await expectFault(k8s, 'orders', 'unknown', 'could not be read');
      expect((await readStatus(k8s)).unread).toEqual([
        { kind, why: `may not list ${kind} in shop` },
      ]);
    },
  );

  test('is unknown when its journal is damaged', async () => {
    const k8s = healthy();
    addJournal(k8s, { state: 'bewildered' });
    await expectFault(k8s, 'orders', 'unknown', 'orders-restores');
  });
});

describe('an etcd cluster', () => {
  const s3 = {
    bucket: 'backups',
    endpoint: 'https://s3.example.org',
    key: 'k',
    credentialsSecret: 's',
  };
  function coord(more: object = {}): FakeCluster {
    const settings = { namespace: 'shop', version: '3.6.17', members: 1, storage: '1Gi' };
    const k8s = healthy({
      commandImage: 'example.org/keelson:1',
      etcdStrategies: { nightly: { s3 } },
      etcd: { coord: { ...settings, backup: { strategy: 'nightly' }, ...more } },
    });
    const conditions = [{ type: 'Available', status: 'True', reason: 'QuorumHealthy' }];
    k8s.patch('EtcdCluster', 'coord', { status: { readyMembers: 1, conditions } });
    const labels = {
      'etcd-operator.cozystack.io/cluster': 'coord',
      'etcd-operator.cozystack.io/role': 'voter',
    };
    const command = ['--auto-compaction-mode=periodic', '--auto-compaction-retention=1h'];
    const spec = { containers: [{ name: 'etcd', command }] };
    k8s.add('Pod', 'coord-a', { metadata: { labels }, spec, status: READY });
    stored(hoursAgo(10))(k8s);
    return k8s;
  }
  const stored = (takenAt: string, generation?: string) => (k8s: FakeCluster) =>
    (k8s.stubs.snapshots = [{ takenAt, generation }]);

  test('is healthy with its voters and a recent snapshot', async () => {
    const { ok, rows } = await readStatus(coord());
    expect([ok, rows[1]]).toMatchObject([true, { kind: 'etcd', lastBackup: hoursAgo(10) }]);
  });

  test.each<[string, string, (k8s: FakeCluster) => unknown]>([
    ['unhealthy', '0 of 1 members', (k8s) => k8s.remove('Pod', 'coord-a')],
    ['unhealthy', 'no EtcdCluster', (k8s) => k8s.remove('EtcdCluster', 'coord')],
    ['unprotected', '40 hours old', stored(hoursAgo(40))],
    ['unprotected', 'the store has no snapshot', (k8s) => (k8s.stubs.snapshots = [])],
    ['unprotected', 'no snapshot of it', stored(hoursAgo(1), 'another-restore')],
    [
      'unhealthy',
      'do not compact as the file says, and may run out of space; run "keelson rollout',
      (k8s) =>
        k8s.patch('Pod', 'coord-a', {
          spec: { containers: [{ name: 'etcd', command: ['etcd'] }] },
        }),
    ],
    ['unprotected', 'is missing', (k8s) => k8s.remove('CronJob', 'coord-etcd-snapshots')],
  ])('is %s: %s', async (state, why, spoil) => {
    const k8s = coord();
    spoil(k8s);
    await expectFault(k8s, 'coord', state, why);
  });

  test('needs each of its certificates', async () => {
    const k8s = coord({ tls: { kind: 'cert-manager', issuer: { name: 'ca' } } });
    const expire = (use: string, hours: number) =>
      k8s.patch('Certificate', `coord-etcd-${use}-tls`, {
        status: { notAfter: hoursAgo(-hours) },
      });
    expire('server', 900);
    await expectFault(k8s, 'coord', 'unknown', 'coord-etcd-peer-tls');
    expire('peer', 800);
    expect((await readStatus(k8s)).rows[1]).toMatchObject({
      state: 'healthy',
      certificateExpires: hoursAgo(-800),
    });
  });
});

describe('a replica', () => {
  function replica(
    intent: string,
    state: object,
    source: object = { database: 'orders' },
  ): FakeCluster {
    const k8s = healthy({ replicas: { copy: { namespace: 'shop', intent, source } } });
    k8s.add('ConfigMap', 'copy-replica-state', {
      metadata: { labels: { 'keelson.dev/replica': 'copy' } },
      data: { 'state.json': JSON.stringify({ ...NEW_STATE, ...state }) },
    });
    return k8s;
  }

  test("that has verified a backup is its database's last drill", async () => {
    const lastDrill = hoursAgo(3);
    expect(await readStatus(replica('verify', { verifiedAt: lastDrill }))).toMatchObject({
      ok: true,
      rows: [{ lastDrill }, { kind: 'replica', state: 'verified', lastDrill }],
    });
  });

  test('is unhealthy after a failed drill, and before it is deployed', async () => {
    const k8s = replica('verify', { verifiedAt: hoursAgo(30), failures: 1 });
    await expectFault(k8s, 'copy', 'unhealthy', 'failed');
    k8s.remove('ServiceAccount', 'copy');
    await expectFault(k8s, 'copy', 'unhealthy', 'not deployed');
  });

  test('that serves needs a copy, and a ready one', async () => {
    const access = { database: 'app', schemas: [], readOnly: true };
    const from = { archive: 'orders', backup: 'b', settings: '', since: hoursAgo(2) };
    const active = { version: 1, number: 1, cluster: 'copy-a', access, schemaBytes: 0, ...from };
    const k8s = replica('analytics-dev', { active });
    await expectFault(k8s, 'copy', 'unhealthy', 'it has no copy');
    const metadata = { labels: { 'keelson.dev/replica': 'copy' } };
    k8s.add('Cluster', 'copy-a', { metadata, spec: { instances: 1 } });
    await expectFault(k8s, 'copy', 'unhealthy', '0 of 1');
    bringUp(k8s, 'copy-a');
    expect((await readStatus(k8s)).rows[1]).toMatchObject({
      state: 'serving',
      primary: 'copy-a-1',
    });
  });

  test.each([
    ['analytics-dev', { phase: 'Ready' }, 'serving'],
    ['analytics-dev', { phase: 'Ready', consecutiveRestoreFailures: 2 }, 'unhealthy'],
    ['analytics-dev', { phase: 'Pending' }, 'unhealthy'],
    ['verify', { phase: 'Pending', lastRestoreCompletedAt: hoursAgo(1) }, 'verified'],
    ['verify', { phase: 'Failed' }, 'unhealthy'],
    ['verify', {}, 'unknown'],
  ])('on pgro, for %s with %j, is %s', async (intent, status, state) => {
    const k8s = replica(intent, {}, { kopiaSecret: 'kopia' });
    k8s.patch('PostgresPhysicalReplica', 'copy', { status });
    expect((await readStatus(k8s)).rows[1]).toMatchObject({ state });
  });
});
