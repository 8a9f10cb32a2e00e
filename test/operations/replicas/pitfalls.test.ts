// Mistakes that other replica operators have made.
import { syncReplicas } from '../../../operations/replicas/sync';
import { killAt } from '../../support/cluster/faults';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { run, sessionOn } from '../../support/cluster/session';
import {
  ARCHIVE,
  copiesOf,
  DBT,
  deploy,
  deployed,
  DEV,
  DRILL,
  expectWritable,
  GIB,
  HOUR,
  isDue,
  namesOf,
  newBackup,
  outcomesOf,
  planOf,
  RENDERED,
  reportsOf,
  skip,
  stale,
  stateOf,
  sync,
  syncing,
  UNPACKING_FAILED,
} from './support';

const RECOVERING = /^list Pod/;

test('a refresh builds a new copy, and the old one goes after the grace', async () => {
  const k8s = await stale();
  const [old] = copiesOf(k8s, DBT);
  const oldServer = k8s.pg.serverOf(old)!;
  const oldLog = [...oldServer.log];
  const { cluster } = await sync(k8s, DBT);
  expectWritable(k8s, cluster);
  expect(k8s.pg.rows('dbt', 'replicas')).toEqual(k8s.pg.rows());
  expect(namesOf(copiesOf(k8s, DBT))).toEqual([old.metadata.name, cluster]);
  expect(oldServer.log).toEqual(oldLog);

  skip(k8s, DBT.grace - 20);
  expect(await isDue(k8s, DBT)).toBe(false);
  skip(k8s, 20);
  await sync(k8s, DBT);
  expect(namesOf(copiesOf(k8s, DBT))).toEqual([cluster]);
  expectWritable(k8s, cluster);
});

test("a backup may outgrow the intent's size, and fails only at the maximum", async () => {
  const k8s = await deployed();
  k8s.faults.backupBytes = 100 * GIB;
  const refused = await sync(k8s, { ...DEV, storageMaximum: '100Gi' });
  expect(refused.note).toMatch(/^NoCapacity: .*110Gi.*raise "storageMaximum"/);
  expect(copiesOf(k8s, DEV)).toEqual([]);
  skip(k8s, 120);
  await sync(k8s, DEV);
  expect(copiesOf(k8s, DEV)[0].spec.storage.size).toBe('110Gi');
});

test('a backup without a recorded size is never taken to be empty', async () => {
  const k8s = await deployed();
  k8s.faults.backupBytes = 0;
  expect((await sync(k8s, { ...DEV, sourceSize: undefined })).note).toContain('"source.size"');
  skip(k8s, 120);
  await sync(k8s, { ...DEV, sourceSize: '200Gi' });
  expect(copiesOf(k8s, DEV)[0].spec.storage.size).toBe('220Gi');
});

test('an id that is not listed yet waits, and is restored once it is', async () => {
  const k8s = await deployed();
  const before = k8s.pg.archive(ARCHIVE);
  const pinned = { ...DEV, backup: newBackup(k8s) };
  const after = k8s.pg.archive(ARCHIVE);
  k8s.pg.store.set(ARCHIVE, before);
  expect(await sync(k8s, pinned)).toMatchObject({
    state: 'waiting',
    note: expect.stringContaining(pinned.backup),
  });
  expect(reportsOf(k8s, DEV)).toEqual([]);
  k8s.pg.store.set(ARCHIVE, after);
  skip(k8s, 60);
  expect(await sync(k8s, pinned)).toMatchObject({ state: 'serving', backup: pinned.backup });
});

describe('the cap on restores in flight', () => {
  const oneAtATime = (k8s, running, asking) =>
    run(k8s, async (session) => {
      const plan = { ...planOf(running, asking), maxInFlight: 1 };
      return (await syncReplicas(session, plan, { chosen: [asking] }))[0]!.state;
    });

  test('tells replicas of one name apart by their namespaces', async () => {
    const moved = (value) =>
      JSON.parse(JSON.stringify(value).replaceAll(/(?<=["."])replicas(?=["."])/g, 'other'));
    const k8s = await deployed();
    deploy(k8s, moved(RENDERED), 'other');
    const twin = moved(DEV);
    await killAt(k8s, RECOVERING, syncing(DEV));
    expect(await oneAtATime(k8s, DEV, twin)).toBe('queued');
    await sync(k8s, DEV);
    expect(await oneAtATime(k8s, DEV, twin)).toBe('serving');
  });

  test('gets the slot of a deleted restore back', async () => {
    const k8s = await deployed();
    await killAt(k8s, RECOVERING, syncing(DEV));
    expect(await oneAtATime(k8s, DEV, DRILL)).toBe('queued');
    deleteByHand(k8s, copiesOf(k8s, DEV)[0]);
    expect(await oneAtATime(k8s, DEV, DRILL)).toBe('verified');
  });

  test('counts a restore whose process died just after creating it, and no other', async () => {
    const [created, never] = [await deployed(), await deployed()];
    await killAt(created, /^patch ConfigMap/, syncing(DEV));
    await killAt(never, /^create Cluster/, syncing(DEV));
    for (const k8s of [created, never]) skip(k8s, 300);
    expect(await oneAtATime(created, DEV, DRILL)).toBe('queued');
    expect(await oneAtATime(never, DEV, DRILL)).toBe('verified');
  });
});

test('every leftover is swept, whatever state it is in', async () => {
  const k8s = await stale();
  const [{ kind, metadata, spec }] = copiesOf(k8s, DBT);
  const { namespace, labels } = metadata;
  const inheritedMetadata = { labels: { 'keelson.dev/serving': 'false' } };
  for (const name of ['dbt-a', 'dbt-b', 'dbt-c']) {
    const status = { phase: 'A phase of the future' };
    k8s.api.create({
      kind,
      metadata: { name, namespace, labels },
      spec: { ...spec, inheritedMetadata },
      status,
    });
  }
  const { cluster } = await sync(k8s, DBT);
  expect(namesOf(copiesOf(k8s, DBT))).toEqual([metadata.name, cluster]);
});

test('a long grace never leaves more than three copies', async () => {
  const plan = { ...DEV, grace: 24 * HOUR };
  const k8s = await deployed();
  for (let round = 0; round < 5; round++) {
    newBackup(k8s);
    await sync(k8s, plan);
  }
  expect(copiesOf(k8s, DEV)).toHaveLength(3);
});

test('each refresh copies the schemas again', async () => {
  const k8s = await deployed();
  for (let round = 0; round < 3; round++) {
    newBackup(k8s);
    await sync(k8s, DBT);
    expectWritable(k8s);
    skip(k8s, 3 * HOUR);
  }
  const carried = reportsOf(k8s, DBT).map((report) => report.health_details.persistent_schemas);
  expect(carried).toMatchObject([{ schemas: [] }, { schemas: ['dbt'] }, { schemas: ['dbt'] }]);
});

test('a drill that dies while removing its copy is not repeated or reported again', async () => {
  const k8s = await deployed();
  await killAt(k8s, /^delete Cluster/, syncing(DRILL));
  skip(k8s, 30 * HOUR);
  expect((await sync(k8s, DRILL)).state).toBe('verified');
  expect(outcomesOf(k8s, DRILL)).toEqual(['success']);
  expect(copiesOf(k8s, DRILL)).toEqual([]);

  const backup = newBackup(k8s);
  expect(await sync(k8s, DRILL)).toMatchObject({ state: 'verified', backup });
});

test('the backoff holds back a new backup too, stops at an hour, and never gives up', async () => {
  const k8s = await deployed();
  k8s.faults.recoveryLog = UNPACKING_FAILED;
  for (const seconds of [120, 240, 480, 960, 1920, 3600, 3600, 3600]) {
    expect((await sync(k8s, DRILL)).note).toMatch(/^DamagedBackup/);
    newBackup(k8s);
    skip(k8s, seconds - 15);
    expect(await isDue(k8s, DRILL)).toBe(false);
    skip(k8s, 15);
    expect(await isDue(k8s, DRILL)).toBe(true);
  }
  k8s.faults = {};
  expect((await sync(k8s, DRILL)).state).toBe('verified');
});

test('no client reaches a candidate before it is prepared', async () => {
  const k8s = await stale();
  const [old] = namesOf(copiesOf(k8s, DBT));
  await killAt(k8s, /^prepare/, syncing(DBT));
  k8s.wait(5);
  expect(copiesOf(k8s, DBT)).toHaveLength(2);
  expect(namesOf(k8s.pg.behindService('dbt', 'replicas'))).toEqual([old]);
});

test('a pod that is replaced is in service again without a sync', async () => {
  const k8s = await deployed();
  const { cluster } = await sync(k8s, DBT);
  k8s.api.delete(k8s.api.get('Pod', `${cluster}-1`, 'replicas'));
  k8s.pg.analyst = undefined;
  expectWritable(k8s, cluster);
});

test.each([
  [1, 'failed'],
  [200, 'serving'],
])(
  'with a limit of an hour, a recovery of two hours for %i GiB ends as %s',
  async (gibibytes, state) => {
    const k8s = await deployed();
    k8s.faults = { backupBytes: gibibytes * GIB, recoverySeconds: 2 * HOUR };
    const session = sessionOn(k8s, async (call, effect) => {
      if (call.name === 'sleep' && stateOf(k8s, DEV).candidate?.step === 'recover') skip(k8s, 300);
      return effect();
    });
    expect((await syncing({ ...DEV, timeoutMinutes: 60 })(session))[0].state).toBe(state);
  },
);

test.each([
  [undefined, 'no application database'],
  ['orders', 'no database orders'],
])('a server without the application database (%s) is a failure', async (database, error) => {
  const k8s = await deployed();
  k8s.faults.databases = { postgres: GIB };
  const { lastReport } = await sync(k8s, { ...DRILL, database });
  expect(lastReport).toMatchObject({ outcome: 'failure', error: expect.stringContaining(error) });
});

test('claims are left to the operator, so nothing waits for one to bind', async () => {
  const calls: string[] = [];
  const session = sessionOn(await deployed(), async (call, effect) => {
    calls.push(call.name);
    return effect();
  });
  expect((await syncing(DEV)(session))[0].state).toBe('serving');
  expect(calls.filter((name) => name.includes('PersistentVolume'))).toEqual([]);
});
