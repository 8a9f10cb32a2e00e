// Restores that start from a volume snapshot. The lab runs them with the real operator.
import { snapshotVolumes } from '../../../../operations/postgres/backup/snapshots/now';
import { describeLive, dryRun } from '../../../../operations/postgres/restore/driver';
import { lastRestore } from '../../../../operations/postgres/restore/restore';
import { readRecords } from '../../../../operations/records/store';
import { check } from '../../../../operations/session/checks';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { command, fileWith, pulumiStep } from '../../../support/cluster/postgres/entry-points';
import {
  FOLDER,
  GOOD_TIME,
  loseSegment,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { lsnText } from '../../../support/cluster/postgres/server';
import { refusalOf, run } from '../../../support/cluster/session';
import { describeResumes } from '../../../support/sweeps/kills';
import { newBackup, newWal } from '../../replicas/support';
import { lastRecord, timeIn } from './support';

jest.mock('../../../../project/files/stored-file', () =>
  jest.requireActual('../../../support/sweeps/parse-once'),
);

const backup = { store: 'main', snapshots: { className: 'csi', standbysAbove: '1Mi' } };
const FILE = fileWith({ backup });
const REQUIRED = { synchronous: { number: 1, dataDurability: 'required' } };
const fileFor = (entry: object, more: object = {}) =>
  fileWith({ backup, restores: [{ id: 'undo', ...entry }], ...more });

async function take(k8s: FakeCluster): Promise<string> {
  const { id } = await run(k8s, (session) => snapshotVolumes(session, FILE.plan));
  k8s.wait(3);
  return id;
}

/** Three snapshots, then the target, then a fourth. */
async function prepare() {
  const start = await shop();
  const names = [await take(start), await take(start), await take(start)];
  const [time, { lsn }] = [timeIn(start), start.pg.acknowledged.at(-1)!];
  start.wait(2);
  names.push(await take(start));
  return { start, names, time, lsn };
}

let given: Awaited<ReturnType<typeof prepare>>;
let k8s: FakeCluster;
beforeAll(async () => void (given = await prepare()));
beforeEach(() => void (k8s = given.start.snapshot()));
afterEach(() => {
  if (k8s.recorder.violations.length > 0) throw new Error(k8s.recorder.violations.join('; '));
});

const startedFrom = () => lastRecord(k8s).point?.snapshot?.name ?? 'the store';
const recoveryOf = () => k8s.pg.serving()[0].spec.bootstrap.recovery;
const everySnapshot = (fields: object) =>
  given.names.forEach((name) => k8s.patch('VolumeSnapshot', name, fields));

async function restoreToTime(entry: object = {}, more: object = {}): Promise<void> {
  await run(k8s, pulumiStep(fileFor({ to: { time: given.time }, ...entry }, more)));
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, given.time));
}

test.each(['switch', 'in-place'])('%s: it takes the newest before the target', async (mode) => {
  await restoreToTime({ mode });
  expect(recoveryOf().volumeSnapshots).toEqual({
    storage: { apiGroup: 'snapshot.storage.k8s.io', kind: 'VolumeSnapshot', name: given.names[2] },
  });
  const { records } = await readRecords(k8s.session, FILE.plan, new Date(0));
  expect(records.map((it) => [it.volumeSnapshot, it.backup])).toEqual([
    [given.names[2], undefined],
  ]);
});

test('a switch to latest follows the old Cluster from the newest, and clones its standby', async () => {
  await run(k8s, pulumiStep(fileFor({ to: 'latest' }, REQUIRED)));
  expect([startedFrom(), lastRecord(k8s).standbySnapshot]).toEqual([given.names[3], undefined]);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
});

test('a transaction is left out of a copy that starts before its commit', async () => {
  const request = { entry: { to: { before: lsnText(given.lsn) } }, table: { undo: true as const } };
  await run(k8s, command(FILE, request));
  expect([lastRecord(k8s).state, startedFrom()]).toEqual(['paused', given.names[2]]);
});

test('a marked point starts from a snapshot, and the Cluster can then take the file', async () => {
  const lsn = await k8s.session.postgres.flushWal({ name: 'orders-1', namespace: 'shop' }, 'x');
  k8s.pg.write({ restorePoint: 'mark' });
  const archive = k8s.pg.archive(`${FOLDER}/orders`);
  const at = lsnText(k8s.pg.acknowledged.at(-1)!.lsn);
  const points = [{ name: 'mark', lsn: at, segment: lsn.segment, time: timeIn(k8s) }];
  k8s.pg.store.set(`${FOLDER}/orders`, { ...archive, points });
  const { id } = archive.backups[0]!;
  await run(k8s, pulumiStep(fileFor({ to: { name: 'mark', backup: id } })));
  expect(startedFrom()).toBe(given.names[3]);
  expect(recoveryOf()).not.toHaveProperty('volumeSnapshots');
  expect(recoveryOf().recoveryTarget).toMatchObject({ backupID: id, targetName: 'mark' });
});

test.each([
  ['shop', true],
  ['staging', false],
])('a copy in the namespace %s uses one: %s', async (namespace, isUsed) => {
  k8s.putSecret('shop/staging-ca', { 'ca.crt': 'certificate', 'ca.key': 'key' });
  const file = fileWith({ backup }, { namespace, copyOf: { database: 'orders' } });
  const record = await run(k8s, command(file));
  expect(record?.point?.snapshot?.name).toBe(isUsed ? given.names[3] : undefined);
  // The recorder expects one database in a namespace.
  k8s.recorder.violations = k8s.recorder.violations.filter((it) => it !== 'two Clusters serve');
});

describe('it uses the store', () => {
  test('for a target before every snapshot', async () => {
    await run(k8s, pulumiStep(fileFor({ to: { time: GOOD_TIME } })));
    expect(startedFrom()).toBe('the store');
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('if the WAL has a gap that only a later base backup lies beyond', async () => {
    k8s.pg.idle = true;
    newWal(k8s);
    loseSegment(k8s, -1);
    newBackup(k8s);
    const file = fileFor({ to: 'latest' });
    expect(await dryRun(k8s.session, lastRestore(file.plan)!)).toMatch(
      /^snapshot \S+ is not used, since the archive lacks WAL \w{24}; starting from backup/,
    );
    const rows = k8s.pg.rows();
    await run(k8s, pulumiStep(file));
    expect([startedFrom(), k8s.pg.rows()]).toEqual(['the store', rows]);
  });

  test("if they precede the archive's base backups, as those of an aborted restore do", async () => {
    newBackup(k8s);
    const archive = k8s.pg.archive(`${FOLDER}/orders`);
    k8s.pg.store.set(`${FOLDER}/orders`, { ...archive, backups: archive.backups.slice(-1) });
    await run(k8s, pulumiStep(fileFor({ to: 'latest' })));
    expect(startedFrom()).toBe('the store');
  });

  const annotated = (annotations: object) => () => everySnapshot({ metadata: { annotations } });
  const ofArchive = { plugins: [{ name: 'barman-cloud.cloudnative-pg.io', isWALArchiver: true }] };
  test.each<[string, () => void]>([
    ['is not ready', () => everySnapshot({ status: { readyToUse: false } })],
    ['is larger than the volume', () => everySnapshot({ status: { restoreSize: '21Gi' } })],
    ['has lost its label', annotated({ 'cnpg.io/backupLabelFile': null })],
    ['is of another driver', annotated({ 'volume.kubernetes.io/storage-provisioner': 'other' })],
    [
      'is of another archive',
      annotated({
        'cnpg.io/clusterManifest': JSON.stringify({ metadata: { name: 'x' }, spec: ofArchive }),
      }),
    ],
    [
      'may not be listed',
      () => (k8s.faults.forbids = ({ name }) => name === 'list VolumeSnapshot'),
    ],
  ])('if each snapshot %s', async (_, spoil) => {
    spoil();
    await restoreToTime();
    expect([startedFrom(), lastRecord(k8s).failedSnapshots]).toEqual(['the store', undefined]);
  });

  test.each([
    ['if the entry says so', { snapshots: false }, {}],
    ['if the Cluster has a volume that they lack', {}, { walStorage: '1Gi' }],
  ])('%s', async (_, entry, more) => {
    await restoreToTime(entry, more);
    expect(startedFrom()).toBe('the store');
  });
});

test('another class of the same driver will do', async () => {
  everySnapshot({
    metadata: { annotations: { 'volume.kubernetes.io/storage-provisioner': 'csi' } },
  });
  k8s.add('StorageClass', 'fast', { metadata: { namespace: undefined }, provisioner: 'csi' });
  await restoreToTime({}, { storage: { size: '20Gi', storageClass: 'fast' } });
  expect(startedFrom()).toBe(given.names[2]);
});

describe('it falls back', () => {
  test('to an older snapshot, and after two to the store', async () => {
    k8s.faults.damagedBackups = [given.names[2]!];
    await restoreToTime();
    expect(startedFrom()).toBe(given.names[1]);
    k8s = given.start.snapshot();
    k8s.faults.damagedBackups = given.names.slice(1);
    await restoreToTime({ mode: 'in-place', rehearse: false });
    expect(startedFrom()).toBe('the store');
    expect(lastRecord(k8s).failedSnapshots).toEqual([given.names[2], given.names[1]]);
  });

  test.each([
    ['the checks', { physicalChecks: 'before' }, {}],
    ["the rehearsal's checks", { physicalChecks: 'before', mode: 'in-place' }, {}],
    ['a clone', {}, { ...REQUIRED, backup: { store: 'main', snapshots: { className: 'csi' } } }],
  ])('when %s met a damaged page', async (_, entry, more) => {
    k8s.faults.physical = [check('checksums', 'failed', 'block 7')];
    k8s.afterCall = () => {
      if (k8s.api.list('ConfigMap').length && lastRecord(k8s)?.failedSnapshots)
        k8s.faults.physical = undefined;
    };
    await restoreToTime(entry, more);
    expect(startedFrom()).toBe(given.names[1]);
  });

  test('when the recovery only ever waits', async () => {
    [k8s.faults.recoverySeconds, k8s.pg.idle] = [Infinity, true];
    k8s.afterCall = () => {
      if (lastRecord(k8s)?.failedSnapshots) k8s.faults.recoverySeconds = undefined;
    };
    expect(await refusalOf(restoreToTime({ timeoutMinutes: 1 }))).toContain('after 60 s');
    expect(lastRecord(k8s).failedSnapshots).toBeUndefined();
    await restoreToTime();
    expect(startedFrom()).toBe(given.names[1]);
  });

  test('not for a fault of the store', async () => {
    k8s.faults.recoveryLog = 'AccessDenied';
    expect(await refusalOf(restoreToTime())).toContain('BadCredentials');
    expect(lastRecord(k8s).failedSnapshots).toBeUndefined();
  });

  test('when it is resumed with --no-snapshots', async () => {
    k8s.faults.recoveryLog = 'AccessDenied';
    await refusalOf(restoreToTime());
    k8s.faults.recoveryLog = undefined;
    await restoreToTime({ snapshots: false });
    expect(startedFrom()).toBe('the store');
  });
});

describe('standbys that clients need', () => {
  const ofRestored = () =>
    k8s.api.list('VolumeSnapshot').filter(({ metadata }) => metadata.name.includes('undo'));

  test('start from a snapshot of the recovered instance', async () => {
    const seen = new Set();
    k8s.afterCall = () =>
      seen.add([k8s.pg.cluster('orders-undo')?.spec.instances, ofRestored().length].join());
    await restoreToTime({}, REQUIRED);
    expect([...seen]).toEqual([',0', '1,0', '1,1', '2,1']);
  });

  test.each(['no quota', 'hangs'])('are cloned if that one fails with "%s"', async (fault) => {
    [k8s.faults.snapshot, k8s.pg.idle] = [fault, true];
    await restoreToTime({}, REQUIRED);
    expect(lastRecord(k8s).standbySnapshot).toBe(false);
    expect(k8s.api.list('Backup').filter(({ status }) => status.phase !== 'completed')).toEqual([]);
  });

  test('are cloned if one that was made from it stalls, and the primary keeps its volume', async () => {
    [k8s.faults.cloneSeconds, k8s.pg.idle] = [Infinity, true];
    const claims = new Map<string, string>();
    k8s.afterCall = () => {
      if (lastRecord(k8s)?.standbySnapshot === false) k8s.faults.cloneSeconds = undefined;
      for (const { metadata } of k8s.api.list('PersistentVolumeClaim'))
        if (metadata.name.includes('undo')) claims.set(metadata.uid, metadata.name);
    };
    await restoreToTime({}, REQUIRED);
    expect([...claims.values()]).toEqual(['orders-undo-1', 'orders-undo-2', 'orders-undo-2']);
    expect(ofRestored()).toEqual([]);
  });
});

test('the plan says where it starts', async () => {
  const planFor = (time: string) =>
    describeLive(k8s.session, lastRestore(fileFor({ to: { time } }).plan)!);
  expect(await planFor(given.time)).toContain(`Starts:   from snapshot ${given.names[2]} of 2026-`);
  expect(await planFor(GOOD_TIME)).toContain('Starts:   from a base backup, since no snapshot');
});

test('a cluster that refuses the schedule of snapshots is restored all the same', async () => {
  k8s.faults.forbids = ({ name }) => /^create ScheduledBackup .*snapshots$/.test(name);
  await restoreToTime();
  expect(lastRecord(k8s).state).toBe('finished');
});

describeResumes({
  scenarios: {
    'a fallback, and standbys from a snapshot': async () => {
      const start = given.start.snapshot();
      start.faults.damagedBackups = [given.names[2]!];
      return { start, restore: pulumiStep(fileFor({ to: { time: given.time } }, REQUIRED)) };
    },
  },
  kills: { of: ({ restore }) => restore, resume: ({ restore }) => restore, moreThan: 100 },
  brokenByFinish: (_, ended) => {
    const { state, point } = lastRecord(ended);
    const isRight = String(ended.pg.rows()) === String(rewoundTo(ended, given.time));
    const isDone = state === 'finished' && point?.snapshot?.name === given.names[1] && isRight;
    return [
      ...ended.recorder.violations,
      ...(isDone ? [] : ['it has the rows, from the older one']),
    ];
  },
});
