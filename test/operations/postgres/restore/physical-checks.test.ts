// A restore reads every page, before clients move or after.
import type { DrillRecord } from '../../../../operations/records/format';
import { publishDrill } from '../../../../operations/records/last-drill';
import { readRecords, storeRecord } from '../../../../operations/records/store';
import { postgresEngine } from '../../../../operations/postgres/restore/engine';
import { check } from '../../../../operations/session/checks';
import { neededToReadStore } from '../../../../operations/session/plan';
import { drillFacts } from '../../../../operations/status/drills';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { command, fileWith } from '../../../support/cluster/postgres/entry-points';
import { PLAIN, shop, loseEverythingButTheStore } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import { IN_PLACE, lastRecord, SWITCH, SWITCH_LATEST } from './support';

const DAMAGE = [check('amcheck', 'failed', 'index app.public.by_name is damaged')];
const BAD_PAGE = [check('checksums', 'failed', 'table app.public.orders has an invalid page')];
const MODES = [
  ['a switch', SWITCH],
  ['a switch to latest', SWITCH_LATEST],
  ['a restore in place', IN_PLACE],
] as const;
const file = (entry: object, physicalChecks?: string) =>
  fileWith({ restores: [{ ...entry, physicalChecks }] });
const withAmcheck = (k8s: FakeCluster) =>
  [...k8s.pg.volumes.values()].filter(({ hasAmcheck }) => hasAmcheck);

describe.each(MODES)('%s', (_mode, entry) => {
  test.each([undefined, 'before'])('checks once, with physicalChecks: %s', async (when) => {
    const k8s = await shop();
    const session = sessionOn(k8s);
    await command(file(entry, when))(session);
    const steps = session.lines.flatMap((line) => /^\[.*?\] ([-\w]+):/.exec(line)?.[1] ?? []);
    const [at, ...again] = steps.flatMap((name, index) =>
      /^check-(pages|serving|rehearsal)/.test(name) ? index : [],
    );
    expect([at! < steps.indexOf('fence'), again]).toEqual([when === 'before', []]);
    expect(lastRecord(k8s).physicalChecks!.map(({ result }) => result)).toEqual(
      Array(3).fill('passed'),
    );
    expect(withAmcheck(k8s)).toEqual([]);
  });

  test('that checks first stops at damage, until that is accepted', async () => {
    const k8s = await shop();
    const { uid } = k8s.pg.cluster('orders').metadata;
    k8s.faults.physical = DAMAGE;
    const refusal = await refusalOf(run(k8s, command(file(entry, 'before'))));
    expect(refusal).toMatch(
      /app.public.by_name is damaged[^]*Clients and the old data are untouched/,
    );
    expect(k8s.pg.serving().map(({ metadata }) => metadata.uid)).toEqual([uid]);
    await run(k8s, command(file(entry, 'before'), { settings: { physicalChecks: 'after' } }));
    expect(lastRecord(k8s)).toMatchObject({
      state: 'finished',
      notices: [expect.stringContaining('DAMAGED')],
    });
  });
});

test('damage that is found afterwards is stored, and is a fault until a drill has passed', async () => {
  const k8s = await shop();
  k8s.faults.physical = DAMAGE;
  const restored = file(SWITCH);
  await run(k8s, command(restored));
  const session = sessionOn(k8s);
  const { records } = await readRecords(session, PLAIN.plan, new Date(0));
  expect(records).toMatchObject([
    { kind: 'restore', outcome: 'finished', checks: expect.arrayContaining(DAMAGE) },
  ]);
  const inventory: any = { within: () => k8s.api.list('ConfigMap', {}) };
  const faults = () =>
    drillFacts({ rendering: restored.rendering, inventory, now: new Date() }, restored.plan).faults;
  expect(faults()).toEqual([
    { is: 'unhealthy', why: expect.stringContaining('put damaged data into service') },
  ]);
  await drilled(k8s);
  expect(faults()).toEqual([]);
});

function drilled(k8s: FakeCluster) {
  return publishDrill(sessionOn(k8s).api, PLAIN.plan, drillOf(k8s));
}

function drillOf(k8s: FakeCluster): DrillRecord {
  const now = new Date(k8s.now).toISOString();
  return {
    ...{
      version: 1,
      kind: 'drill',
      id: 'a',
      startedAt: now,
      endedAt: now,
      outcome: 'passed',
      target: 'latest',
    },
    ...{ checks: [check('amcheck', 'passed', '')], restoreSeconds: 3900, checkSeconds: 610 },
  };
}

test('a check that was not possible is said', async () => {
  const k8s = await shop();
  k8s.faults.physical = [check('checksums', 'not-possible', 'data checksums are off')];
  await run(k8s, command(file(SWITCH)));
  expect(lastRecord(k8s).notices).toEqual([
    expect.stringMatching(/not proved sound.*checksums are off/),
  ]);
});

test('the plan says what the recovery and the checks will take', async () => {
  const k8s = await shop();
  const described = async (when?: string) =>
    (await postgresEngine.pendingWork(sessionOn(k8s), file(SWITCH, when).plan)).restore!
      .description;
  expect(await described()).toContain('Takes:    unknown; "keelson drill prod orders" measures');
  await drilled(k8s);
  expect(await described()).toMatch(
    /Takes: +about 1 h 5 min .*\n.*after clients move; --physical-checks before adds about 10 min 10 s/,
  );
  expect(await described('before')).toContain(
    'before clients move; they wait longer by about 10 min 10 s',
  );
});

test('after a total loss, the plan takes those times from the store', async () => {
  const k8s = await shop();
  await storeRecord(sessionOn(k8s), PLAIN.plan, drillOf(k8s));
  loseEverythingButTheStore(k8s);
  k8s.apply(...neededToReadStore(PLAIN.plan));
  const { restore } = await postgresEngine.pendingWork(sessionOn(k8s), file(IN_PLACE).plan);
  expect(restore!.description).toContain('Takes:    about 1 h 5 min');
});

test('a store that takes no record does not stop a restore', async () => {
  const k8s = await shop();
  k8s.faults.forbids = ({ name }) => name === 'store files';
  const session = sessionOn(k8s);
  await command(file(SWITCH))(session);
  expect(lastRecord(k8s).state).toBe('finished');
  expect(session.lines.join()).toContain('only the journal has a record of this');
});

test('damage counts, even if amcheck cannot be taken out again', async () => {
  const k8s = await shop();
  k8s.faults.physical = DAMAGE;
  k8s.faults.forbids = ({ name }) => name.startsWith('remove amcheck');
  await run(k8s, command(file(SWITCH)));
  expect(lastRecord(k8s).notices).toEqual([expect.stringContaining('DAMAGED')]);
});

test('checks that never end leave nothing in the Cluster that serves', async () => {
  const k8s = await shop();
  const session = sessionOn(k8s);
  const stuck = { ...session, physical: { ...session.physical, run: async () => 0 } };
  const entry = { ...SWITCH_LATEST, timeoutMinutes: 2 };
  expect(await refusalOf(command(file(entry, 'before'))(stuck))).toContain(
    'stopped at step check-pages',
  );
  expect(withAmcheck(k8s)).toEqual([]);
});

describe('with standbys, which PostgreSQL does not clone from a damaged page', () => {
  const withStandbys = (settings: object) => fileWith({ ...settings, restores: [SWITCH] });
  const leftOfClones = (k8s: FakeCluster) =>
    ['Job', 'PersistentVolumeClaim']
      .flatMap((kind) => k8s.api.list(kind, {}).map(({ metadata }) => metadata.name))
      .filter((name) => name.startsWith(`orders-${SWITCH.id}-2`));

  test('commits that need one keep the clients away, until the file has one instance', async () => {
    const k8s = await shop();
    k8s.faults.physical = BAD_PAGE;
    expect(
      await refusalOf(run(k8s, command(withStandbys({ instances: 3, synchronous: true })))),
    ).toMatch(
      /^DamagedPage: .*app.public.orders has an invalid page.*"instances: 1"[^]*Clients and the old data are untouched/,
    );
    const { clusterUid } = lastRecord(k8s);
    await run(k8s, command(withStandbys({ instances: 1, synchronous: undefined })));
    expect(k8s.pg.serving()).toMatchObject([
      { metadata: { uid: clusterUid }, spec: { instances: 1 } },
    ]);
    expect(leftOfClones(k8s)).toEqual([]);
  });

  test('otherwise the restore stands, is backed up, and says what it lacks', async () => {
    const k8s = await shop();
    k8s.faults.physical = BAD_PAGE;
    await run(k8s, command(withStandbys({ instances: 3, synchronous: false })));
    expect(lastRecord(k8s)).toMatchObject({
      state: 'finished',
      backup: expect.any(String),
      notices: [
        expect.stringContaining('lacks standbys'),
        expect.stringContaining('app.public.orders'),
      ],
    });
    expect(leftOfClones(k8s)).toEqual([]);
  });
});
