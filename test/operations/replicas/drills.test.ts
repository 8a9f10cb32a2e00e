// What a drill checks and records, and `keelson drill`. test/upstream has the checks themselves.
import { render } from '../../../charts/environment/render';
import { readLastDrill } from '../../../operations/records/last-drill';
import { readRecords, storeRecord } from '../../../operations/records/store';
import { candidateManifest } from '../../../operations/replicas/copies';
import type { Older } from '../../../operations/replicas/decide';
import { syncJob } from '../../../operations/replicas/job';
import { drillNow, drillPlan } from '../../../operations/replicas/on-demand';
import { walResult, walWork } from '../../../operations/replicas/window';
import { check } from '../../../operations/session/checks';
import { drillFacts } from '../../../operations/status/drills';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { fileWith } from '../../support/cluster/postgres/entry-points';
import { PLAIN } from '../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';
import { cronJobIn } from './cron-job';
import {
  ARCHIVE,
  copiesOf,
  deploy,
  deployed,
  DRILL,
  HOUR,
  newBackup,
  newWal,
  RENDERED,
  skip,
  stateOf,
  sync,
  syncing,
  DEV,
} from './support';

const stored = async (k8s: FakeCluster): Promise<any[]> => [
  ...(await readRecords(sessionOn(k8s), PLAIN.plan, new Date(0))).records,
];
const last = async (k8s: FakeCluster) => (await stored(k8s)).at(-1);
const resultsOf = ({ checks }) =>
  Object.fromEntries(checks.map(({ name, result }) => [name, result]));
const detailOf = ({ checks }, wanted: string) => checks.find(({ name }) => name === wanted).detail;
const segments = (k8s: FakeCluster) => k8s.pg.archive(ARCHIVE).wal.map(({ name }) => name);
const next = (k8s: FakeCluster, plan = DRILL) => (
  skip(k8s, 2 * HOUR),
  newBackup(k8s),
  sync(k8s, plan)
);

function lose(k8s: FakeCluster, segment: string) {
  const archive = k8s.pg.archive(ARCHIVE);
  k8s.pg.store.set(ARCHIVE, {
    ...archive,
    wal: archive.wal.filter(({ name }) => name !== segment),
  });
}

test('a drill runs every check, and its record reaches the store', async () => {
  const k8s = await deployed();
  const { state, backup } = await sync(k8s, DRILL);
  const [record] = await stored(k8s);
  expect([state, record.outcome, record.backup, record.target]).toEqual([
    'verified',
    'passed',
    backup,
    'latest',
  ]);
  expect(Object.keys(resultsOf(record))).toEqual([
    'recovery',
    'sql',
    'amcheck',
    'checksums',
    'collations',
    'wal',
  ]);
  expect((await readLastDrill(sessionOn(k8s).api, PLAIN.plan))?.timed).toEqual(record);
});

test("only a drill's copy, which nobody keeps, writes no whole pages to its WAL", () => {
  const attempt: any = { cluster: 'copy', point: {} };
  const account: any = { metadata: {} };
  const settings = [DRILL, DEV].map(
    (plan) =>
      candidateManifest(plan, attempt, account).spec.postgresql?.parameters?.full_page_writes,
  );
  expect(settings).toEqual(['off', undefined]);
});

test('damage fails it and is named, beside what the other checks found', async () => {
  const k8s = await deployed();
  k8s.faults.physical = [check('amcheck', 'failed', 'index app.public.by_name is damaged')];
  k8s.faults.damagedWal = [segments(k8s).at(-3)!];
  const { state, note } = await sync(k8s, DRILL);
  expect(state).toBe('failed');
  expect(note).toContain(
    `by_name is damaged. WAL checksums: WAL ${k8s.faults.damagedWal[0]} is damaged`,
  );
  expect(resultsOf(await last(k8s))).toMatchObject({
    recovery: 'passed',
    amcheck: 'failed',
    wal: 'failed',
  });
  expect(copiesOf(k8s, DRILL)).toEqual([]);
});

test.each([
  ['has no checksums', DRILL, [check('checksums', 'not-possible', 'data checksums are off')]],
  ['is not checked', { ...DRILL, physicalChecks: false }, undefined],
])('a database that %s never reads as proved', async (_what, plan, physical) => {
  const k8s = await deployed();
  k8s.faults.physical = physical;
  expect(await sync(k8s, plan)).toMatchObject({
    state: 'incomplete',
    note: expect.stringContaining('not proved'),
  });
  expect((await last(k8s)).outcome).toBe('incomplete');
});

test('a record quotes neither a log nor a check', async () => {
  const k8s = await deployed();
  await sync(k8s, { ...DRILL, checks: [{ sql: "SELECT 'hunter2'" }] });
  k8s.faults.recoveryLog = 'FATAL: the row hunter2 is bad';
  expect((await next(k8s)).note).toContain('hunter2');
  const records = await stored(k8s);
  expect(records.map(resultsOf)).toMatchObject([
    { sql: 'failed' },
    { recovery: 'failed', amcheck: 'not-possible' },
  ]);
  expect(JSON.stringify(records)).not.toContain('hunter2');
});

test('the recovery point that a drill has measured counts, although its recovery then failed', async () => {
  const k8s = await deployed();
  await sync(k8s, DRILL);
  const { restoreSeconds } = await last(k8s);
  k8s.faults.archiveLagSeconds = 40;
  newWal(k8s);
  k8s.wait(45);
  k8s.faults.archiveLagSeconds = undefined;
  k8s.faults.recoveryLog = 'FATAL: broken';
  await next(k8s);
  const { outcome, recoveryPointSeconds } = await last(k8s);
  expect([outcome, recoveryPointSeconds! >= 40]).toEqual(['failed', true]);
  expect((await readLastDrill(sessionOn(k8s).api, PLAIN.plan))?.timed).toMatchObject({
    restoreSeconds,
    recoveryPointSeconds,
  });
});

describe('the WAL of the whole window', () => {
  test('is checked from where the last drill stopped, and old WAL again', async () => {
    const k8s = await deployed();
    await sync(k8s, DRILL);
    newWal(k8s);
    k8s.faults.damagedWal = [segments(k8s).at(-4)!];
    expect((await next(k8s)).state).toBe('failed');
    k8s.faults.damagedWal = [];
    newWal(k8s);
    await next(k8s);
    expect(detailOf(await last(k8s), 'wal')).toMatch(
      /read 2 segments for the first time, and \d+ again$/,
    );
  });

  test('must have no gap between older backups, unless the window leaves it out', async () => {
    const k8s = await deployed();
    newWal(k8s);
    const lost = segments(k8s).at(-1)!;
    await next(k8s);
    lose(k8s, lost);
    expect((await next(k8s)).note).toContain(`the archive lacks WAL ${lost}`);
    expect((await next(k8s, { ...DRILL, window: HOUR })).state).toBe('verified');
  });

  test('is read where a missing segment has been put back', () => {
    const holed = line([1, 100, 4999], [1, 5001, THROUGH]);
    const ranges = [{ read: 1, through: THROUGH, isWhole: true }];
    const { position } = walResult(holed, walWork(holed, known), { ranges, damaged: [] }, known);
    const work = walWork(line([1, 100, THROUGH]), { ...known, ...position });
    expect(work.ranges).toContainEqual([4999, 5001]);
  });

  const line = (...runs: number[][]) => ({
    ...{ segmentBytes: 2 ** 24, first: runs[0]![1]!, newest: 9000, last: runs.at(-1)![2]! },
    runs: runs.map(([timeline = 1, first = 0, last = 0]) => ({ timeline, first, last })),
  });
  const known = {
    archive: 'orders',
    from: 0,
    through: '000000010000002300000000',
    again: 0,
    damaged: [],
  };
  const THROUGH = 0x2300;

  test('is all read again within thirty drills, in a large archive', () => {
    const window = line([1, 100, THROUGH]);
    const again = new Set<number>();
    let position: any = known;
    for (let drills = 0; drills < 30; drills++) {
      const work = walWork(window, position);
      const [from, to] = work.ranges[1]!;
      expect(to - from).toBeLessThan(300);
      for (let number = from; number <= to; number++) again.add(number);
      const ranges = work.ranges.map(([first, through]) => ({
        read: through - first + 1,
        through,
        isWhole: true,
      }));
      position = walResult(window, work, { ranges, damaged: [] }, position).position;
    }
    expect([again.size, position.again]).toEqual([THROUGH - 99, 0]);
  });

  test('is read from the fork after a failover', () => {
    const window = line([1, 100, THROUGH - 3], [2, THROUGH - 2, THROUGH + 5]);
    expect(walWork(window, known).ranges[0]).toEqual([THROUGH - 3, THROUGH + 5]);
  });

  test('is not proved when time runs out, and damage that was not read again stands', () => {
    const window = line([1, 100, THROUGH + 50]);
    const ranges = [
      { read: 11, through: THROUGH + 10, isWhole: false },
      { read: 0, isWhole: false },
    ];
    const cut = walResult(window, walWork(window, known), { ranges, damaged: [] }, known);
    expect([cut.result.result, cut.position?.through]).toEqual([
      'not-possible',
      '00000001000000230000000A',
    ]);
    const earlier = { ...known, damaged: [50, 200] };
    const { result } = walResult(
      window,
      walWork(window, earlier),
      { ranges, damaged: [] },
      earlier,
    );
    expect(result.detail).toBe('WAL 0000000100000000000000C8 is damaged');
  });
});

describe('every fourth drill', () => {
  async function afterThree() {
    const k8s = await deployed();
    for (let drills = 0; drills < 3; drills++) await next(k8s);
    skip(k8s, HOUR);
    return k8s;
  }

  test('takes an older backup and a moment after it', async () => {
    const k8s = await afterThree();
    const [{ backup }, { verifiedAt }] = [await last(k8s), stateOf(k8s, DRILL)];
    expect(await sync(k8s, DRILL)).toMatchObject({ state: 'verified', backup, verifiedAt });
    await sync(k8s, DRILL);
    const records = await stored(k8s);
    expect(records.map(({ target }) => target)).toEqual(['latest', 'latest', 'latest', 'random']);
    expect(records[3].backup < backup).toBe(true);
  });

  test('does so within the minimum lifetime, which still holds for the newest', async () => {
    const k8s = await afterThree();
    const weekly = { ...DRILL, minimumLifetime: 7 * 24 * HOUR };
    for (let syncs = 0; syncs < 2; syncs++) await next(k8s, weekly);
    expect((await stored(k8s)).slice(3).map(({ target }) => target)).toEqual(['random']);
  });

  test('is repeated after a failure, which no newer backup hides', async () => {
    const k8s = await afterThree();
    k8s.faults.damagedBackups = k8s.pg
      .archive(ARCHIVE)
      .backups.slice(0, -1)
      .map(({ id }) => id);
    expect((await sync(k8s, DRILL)).state).toBe('failed');
    const { backup } = await last(k8s);
    expect((await next(k8s)).state).toBe('failed');
    expect(await last(k8s)).toMatchObject({ target: 'latest', outcome: 'passed' });
    k8s.faults.damagedBackups = [];
    skip(k8s, HOUR);
    expect((await sync(k8s, DRILL)).state).toBe('verified');
    expect(await last(k8s)).toMatchObject({ target: 'random', outcome: 'passed', backup });
  });
});

describe('a record', () => {
  test('waits for someone who may write it, if the CronJob is in another namespace', async () => {
    const k8s = await deployed();
    const { argument, asCronJob } = cronJobIn(RENDERED);
    await syncJob(asCronJob(k8s), argument);
    expect(await stored(k8s)).toEqual([]);
    await sync(k8s, DRILL);
    expect(await stored(k8s)).toHaveLength(1);
  });

  test('is read back among any number, and a damaged one is named', async () => {
    const k8s = await deployed();
    await sync(k8s, DRILL);
    const [record] = await stored(k8s);
    const session = sessionOn(k8s);
    for (let id = 0; id < 600; id++)
      await storeRecord(session, PLAIN.plan, { ...record, id: `r${id}` });
    k8s.pg.files.set([...k8s.pg.files.keys()][0]!, '{');
    const { records, unread } = await readRecords(session, PLAIN.plan, new Date(0));
    expect([records.length, unread]).toEqual([600, [expect.stringContaining('is damaged')]]);
    expect((await readRecords(session, PLAIN.plan, new Date(k8s.now))).records).toEqual([]);
  });
});

describe('drill: true', () => {
  async function withDrill(objectives: object) {
    const file = fileWith({ drill: true, objectives });
    const rendering = render({ ...file.input, commandImage: 'registry.example.org/keelson:1.0.0' });
    const objects = rendering.units
      .filter(({ name }) => /drill/.test(name))
      .flatMap((unit) => unit.objects);
    const k8s = await deployed();
    deploy(k8s, objects, 'shop');
    return { k8s, rendering, ...cronJobIn(objects) };
  }
  const flag = (k8s: FakeCluster) => k8s.api.get('ConfigMap', 'orders-objective-missed', 'shop');

  test('is run by a CronJob beside the database, which stores the record and flags a missed objective', async () => {
    const { k8s, argument, asCronJob, rendering } = await withDrill({ recoveryTime: '2m' });
    k8s.faults.recoverySeconds = 200;
    expect(await syncJob(asCronJob(k8s), argument)).toMatchObject([{ state: 'verified' }]);
    expect(await stored(k8s)).toMatchObject([
      { replica: 'orders-drill', objectives: { recoveryTime: 120 } },
    ]);
    expect(flag(k8s).data.missed).toMatch(/^the restore took 3 min.*recoveryTime is 2 min$/);
    const inventory: any = {
      within: ({ labels }) => (/drills-of/.test(labels) ? k8s.api.list('ConfigMap', {}) : []),
    };
    const { faults } = drillFacts(
      { rendering, inventory, now: new Date() },
      rendering.databases[0]!,
    );
    expect(faults).toEqual([
      { is: 'unprotected', why: expect.stringContaining('the restore took 3 min') },
    ]);

    k8s.faults.recoverySeconds = 10;
    skip(k8s, HOUR);
    newBackup(k8s);
    await syncJob(asCronJob(k8s), argument);
    expect(flag(k8s)).toBeUndefined();
  });

  test('measures how long a commit waited for the archive', async () => {
    const { k8s, rendering } = await withDrill({ recoveryPoint: '5m' });
    await run(k8s, syncing(...rendering.sync.replicas));
    newBackup(k8s);
    const archive = k8s.pg.archive(ARCHIVE);
    const late = archive.wal.map((it) =>
      it === archive.wal.at(-1) ? { ...it, time: it.time + 600_000 } : it,
    );
    k8s.pg.store.set(ARCHIVE, { ...archive, wal: late });
    await run(k8s, syncing(...rendering.sync.replicas));
    // One that has no commit to measure changes nothing.
    await run(k8s, (session) => drillNow(session, rendering.sync));
    expect(
      (await stored(k8s)).findLast(({ target }) => target === 'latest').recoveryPointSeconds,
    ).toBeUndefined();
    expect(flag(k8s).data.missed).toMatch(/^a commit waited 10 min.*recoveryPoint is 5 min$/);
  });
});

describe('a drill on demand', () => {
  const plan = drillPlan(PLAIN.input, PLAIN.rendering, PLAIN.plan);
  const drill = (k8s: FakeCluster, older?: Older) =>
    run(k8s, (session) => drillNow(session, plan, older));

  test('needs nothing deployed, runs each time, and leaves no copy', async () => {
    const k8s = await deployed();
    const counts = [];
    for (let times = 0; times < 3; times++)
      counts.push((await drill(k8s)).records.map(({ target }) => target));
    expect(counts).toEqual([['latest'], ['latest'], ['latest', 'random']]);
    expect((await stored(k8s)).map(({ outcome }) => outcome)).toEqual(Array(4).fill('passed'));
    k8s.wait(30);
    expect(k8s.pg.clusterNames()).toEqual(['orders']);
  });

  test('takes the backup that is named, and a misspelt one is no failed drill', async () => {
    const k8s = await deployed();
    const [{ id }] = k8s.pg.archive(ARCHIVE).backups as any;
    expect(await refusalOf(drill(k8s, { backup: '20200101T000000' }))).toContain(
      'has no backup "20200101T000000"',
    );
    expect((await drill(k8s, { backup: id })).records).toMatchObject([
      { backup: id, target: 'backup' },
    ]);
    expect(await stored(k8s)).toHaveLength(1);
  });

  test('of an older backup does not make up for the newest', async () => {
    const k8s = await deployed();
    const [older, newest] = k8s.pg.archive(ARCHIVE).backups.map(({ id }) => id);
    k8s.faults.damagedBackups = [newest!];
    await drill(k8s);
    expect((await drill(k8s, { backup: older! })).records).toMatchObject([{ outcome: 'passed' }]);
    const [own] = plan.replicas;
    expect(await sync(k8s, own!)).toMatchObject({
      state: 'failed',
      note: expect.stringContaining('DamagedBackup'),
    });
    expect(k8s.api.get('ConfigMap', 'orders-drill-last-success', 'shop')).toBeUndefined();
    expect((await readLastDrill(sessionOn(k8s).api, PLAIN.plan))?.last.backup).toBe(newest);
  });

  test("of a named backup runs the user's checks", async () => {
    const k8s = await deployed();
    const checking = {
      ...plan,
      replicas: [{ ...plan.replicas[0]!, checks: [{ sql: 'SELECT false' }] }],
    };
    const backup = k8s.pg.archive(ARCHIVE).backups[0]!.id;
    const { records } = await run(k8s, (session) => drillNow(session, checking, { backup }));
    expect(resultsOf(records[0]!)).toMatchObject({ sql: 'failed' });
    expect(stateOf(k8s, plan.replicas[0]!).failedOlder).toBeUndefined();
  });

  test("uses the file's own replica of that name", () => {
    const input = {
      ...PLAIN.input,
      replicas: {
        'orders-drill': { namespace: 'drills', intent: 'verify', source: { database: 'orders' } },
      },
    };
    expect(drillPlan(input, render(input), PLAIN.plan).replicas).toMatchObject([
      { namespace: 'drills' },
    ]);
  });

  test('fails when the store cannot be read, and says that its record waits', async () => {
    const k8s = await deployed();
    k8s.faults.listing = 'it is down';
    expect(await drill(k8s)).toMatchObject({
      records: [{ outcome: 'failed' }],
      unstored: expect.stringContaining('it is down'),
    });
  });

  test('is refused for a database without backups', () => {
    const { input, rendering, plan: bare } = fileWith({ backup: false });
    expect(() => drillPlan(input, rendering, bare)).toThrow('has no backups to drill');
  });
});
