// Drills and replicas that start from a volume snapshot, and the expiry of snapshots.
import { render } from '../../../charts/environment/render';
import { expiryOf } from '../../../charts/plans/snapshots';
import { snapshotClassFinding } from '../../../operations/doctor/snapshots';
import { snapshotVolumes } from '../../../operations/postgres/backup/snapshots/now';
import { readLastDrill } from '../../../operations/records/last-drill';
import {
  dueToExpire,
  expireSnapshots,
  expiryIsDue,
} from '../../../operations/replicas/expire-snapshots';
import { syncJob } from '../../../operations/replicas/job';
import { drillNow, drillPlan } from '../../../operations/replicas/on-demand';
import { syncReplicas } from '../../../operations/replicas/sync';
import { statusOf } from '../../../operations/status/status';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { command, fileWith, pulumiStep } from '../../support/cluster/postgres/entry-points';
import { PLAIN, shop } from '../../support/cluster/postgres/fixtures';
import { run } from '../../support/cluster/session';
import { cronJobIn } from './cron-job';
import { copiesOf, deploy, HOUR, namesOf, newBackup, newWal, skip, stateOf } from './support';

const backup = { store: 'main', retention: '7d', snapshots: { className: 'csi', keep: 2 } };
const FILE = fileWith({ backup });
const DRILLED = render({
  ...fileWith({ backup, drill: true }).input,
  commandImage: 'example.org/keelson:1',
  replicas: { dev: { namespace: 'shop', intent: 'analytics-dev', source: { database: 'orders' } } },
});
const objectsOf = (...units: string[]) =>
  DRILLED.units.filter(({ name }) => units.includes(name)).flatMap(({ objects }) => objects);
const { argument, asCronJob } = cronJobIn(objectsOf('drills-shop'));

let k8s: FakeCluster;
beforeEach(async () => {
  k8s = await shop();
  k8s.pg.idle = true;
  k8s.apply(...FILE.plan.objects);
  deploy(k8s, objectsOf('replica-orders-drill', 'replica-dev', 'drills-shop'), 'shop');
});

async function take(): Promise<string> {
  const { id } = await run(k8s, (session) => snapshotVolumes(session, FILE.plan));
  newWal(k8s);
  return id;
}

const left = () => (k8s.wait(2), namesOf(k8s.api.list('VolumeSnapshot')));
const expire = () => expireSnapshots(k8s.session, expiryOf(FILE.plan));

describe('drills', () => {
  const drill = async (withSnapshots?: boolean) => {
    const plan = drillPlan(FILE.input, FILE.rendering, FILE.plan);
    const { records } = await run(k8s, (it) =>
      drillNow(it, plan, undefined, { snapshots: withSnapshots }),
    );
    const [{ outcome, volumeSnapshot, backup: id }] = records as any;
    return `${outcome} ${volumeSnapshot ?? ''}${id ? 'store' : ''}`;
  };

  test('prove each base backup from the store, and only then a snapshot', async () => {
    const name = await take();
    expect([await drill(), await drill()]).toEqual(['passed store', `passed ${name}`]);
    expect((await readLastDrill(k8s.session.api, FILE.plan))?.timed?.backup).toBeDefined();
    expect(await drill(false)).toBe('passed store');
    newBackup(k8s);
    await take();
    expect(await drill()).toBe('passed store');
  });

  test('report a snapshot that fails, and go back to the store', async () => {
    const name = await take();
    k8s.faults.damagedBackups = [name];
    const outcomes = [await drill(), await drill(), await drill(), await drill()];
    expect(outcomes).toEqual(['passed store', `failed ${name}`, 'passed store', 'passed store']);
  });

  test("by the CronJob take each new snapshot once, with the CronJob's own rights", async () => {
    const plan = DRILLED.sync.replicas.find(({ ephemeral }) => ephemeral)!;
    const round = () => (skip(k8s, 2 * HOUR), syncJob(asCronJob(k8s), argument));
    await round();
    const name = await take();
    await round();
    await round();
    const records = stateOf(k8s, plan).reports.map(({ record }) => record);
    expect(records.map((it) => [it?.outcome, it?.volumeSnapshot])).toEqual([
      ['passed', undefined],
      ['passed', name],
    ]);
  });
});

test("a replica beside its source gets the snapshot's volumes", async () => {
  k8s.patch('Cluster', 'orders', {
    spec: { storage: { size: '90Gi' }, walStorage: { size: '3Gi' } },
  });
  const name = await take();
  const plan = DRILLED.sync.replicas.find(({ key }) => key === 'dev')!;
  await run(k8s, (session) => syncReplicas(session, DRILLED.sync, { chosen: [plan] }));
  expect(stateOf(k8s, plan).active).toBeDefined();
  expect(copiesOf(k8s, plan)[0].spec).toMatchObject({
    storage: { size: '90Gi' },
    walStorage: { size: '3Gi' },
    bootstrap: { recovery: { volumeSnapshots: { walStorage: { name: `${name}-wal` } } } },
  });
});

describe('expiry', () => {
  let names: string[];
  beforeEach(async () => void (names = [await take(), await take(), await take(), await take()]));

  test("keeps the newest, the base backups and a user's own snapshots", async () => {
    const spec = { cluster: { name: 'orders' }, method: 'volumeSnapshot' };
    const labels = { 'cnpg.io/scheduled-backup': 'orders-snapshots' };
    k8s.add('Backup', 'own', { metadata: { labels }, spec });
    k8s.wait(3);
    const before = k8s.api.list('Backup').length;
    await syncJob(asCronJob(k8s), JSON.stringify({ ...JSON.parse(argument), replicas: [] }));
    expect(left()).toEqual([...names.slice(2), 'own']);
    expect(k8s.api.list('Backup')).toHaveLength(before - 2);
  });

  test('spares what a restore, an attempt or a claim names', async () => {
    const time = new Date(k8s.now).toISOString();
    k8s.wait(1);
    await run(k8s, command(FILE, { entry: { to: { time }, pause: true } }));
    const dataSource = { kind: 'VolumeSnapshot', name: names[0] };
    k8s.add('PersistentVolumeClaim', 'new', { spec: { dataSource }, status: { phase: 'Pending' } });
    const candidate = {
      ...{ number: 1, cluster: 'c', archive: 'a', backup: 'b', settings: '', runId: '', size: '' },
      ...{ step: 'create', startedAt: time, deadline: time },
      point: { backup: 'b', timeline: 1, systemId: '' },
      snapshot: { name: names[1], volumes: [] },
    };
    const state = { ...stateOf(k8s, { name: 'dev' } as any), candidate };
    k8s.add('ConfigMap', 'dev-replica-state', {
      metadata: { labels: { 'keelson.dev/replica': 'dev' } },
      data: { 'state.json': JSON.stringify(state) },
    });
    expect(await expireSnapshots(k8s.session, expiryOf(PLAIN.plan))).toEqual([names[2]]);
  });

  test('deletes nothing while a journal cannot be read', async () => {
    k8s.faults.forbids = ({ name }) => name === 'list ConfigMap';
    await expect(expire()).rejects.toMatchObject({ status: 403 });
    expect(left()).toEqual(names);
  });

  test('takes those that are older than the retention', () => {
    const due = (days: number) =>
      dueToExpire(
        k8s.api.list('Backup'),
        expiryOf(FILE.plan),
        new Date(k8s.now + days * 86_400_000),
      );
    expect([due(6).length, due(8).length]).toEqual([2, 4]);
  });

  test('falls to `pulumi up` without a CronJob, and once the setting is removed', async () => {
    const isDue = () => expiryIsDue(k8s.session, FILE.plan);
    expect(await isDue()).toBe(true);
    await run(k8s, pulumiStep(FILE, 'Ready'));
    expect([left(), await isDue()]).toEqual([names.slice(2), false]);
    await run(k8s, pulumiStep(PLAIN, 'Ready'));
    expect(left()).toEqual([]);
  });

  test('that does not happen shows in `status`', async () => {
    const notes = async (file = FILE) =>
      String((await statusOf(k8s.session, file.rendering)).rows[0]?.notes);
    expect(await notes()).toContain('2 volume snapshots should have expired; run "keelson backups');
    await expire();
    expect(await notes()).not.toContain('expired');
    expect(await notes(PLAIN)).toContain('2 volume snapshots should have expired');
  });
});

describe('`status`', () => {
  const row = async () => (await statusOf(k8s.session, FILE.rendering)).rows[0]!;
  const scheduled = (name: string) => {
    const labels = { 'cnpg.io/scheduled-backup': 'orders-keelson-snapshots' };
    const spec = { cluster: { name: 'orders' }, method: 'volumeSnapshot' };
    k8s.add('Backup', name, { metadata: { labels }, spec });
    k8s.wait(3);
  };

  test('takes neither a snapshot nor its failure for a backup', async () => {
    const before = await row();
    await take();
    k8s.faults.snapshot = 'no quota';
    scheduled('failing');
    const failed = { type: 'LastBackupSucceeded', status: 'False', reason: 'LastBackupFailed' };
    k8s.afterCall = () => {
      const { conditions } = k8s.pg.cluster('orders').status;
      k8s.patch('Cluster', 'orders', { status: { conditions: [...conditions, failed] } });
    };
    const { faults, lastBackup, notes } = await row();
    expect([faults, lastBackup]).toEqual([before.faults, before.lastBackup]);
    expect(notes).toContain('its last volume snapshot failed: no quota');
  });

  test('calls a snapshot that holds up the backups a fault, and expiry ends it', async () => {
    k8s.faults.snapshot = 'hangs';
    scheduled('stuck');
    expect(await expire()).toEqual([]);
    skip(k8s, HOUR);
    expect(JSON.stringify((await row()).faults)).toContain('snapshot stuck does not end');
    expect(await expire()).toEqual(['stuck']);
  });
});

test('`doctor` names a class that is missing, or that keeps what expires', () => {
  const cause = (...snapshotClasses: any[]) =>
    snapshotClassFinding('databases.orders', FILE.plan, { snapshotClasses })?.cause;
  const csi = { metadata: { name: 'csi' }, driver: 'csi', deletionPolicy: 'Delete' };
  expect(cause()).toContain('it does not exist');
  expect(cause({ ...csi, deletionPolicy: 'Retain' })).toContain('goes on being billed');
  expect(cause(csi)).toBeUndefined();
});
