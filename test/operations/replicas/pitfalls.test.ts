// Mistakes that other replica operators have made.
import { syncReplicas } from '../../../operations/replicas/sync';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { sessionOn } from '../../support/cluster/postgres/session';
import { run } from '../../support/cluster/postgres/fixtures';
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
  killBefore,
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
  const world = await stale();
  const [old] = copiesOf(world, DBT);
  const oldServer = world.serverOf(old)!;
  const oldLog = [...oldServer.log];
  const { cluster } = await sync(world, DBT);
  expectWritable(world, cluster);
  expect(world.rows('dbt', 'replicas')).toEqual(world.rows());
  expect(namesOf(copiesOf(world, DBT))).toEqual([old.metadata.name, cluster]);
  expect(oldServer.log).toEqual(oldLog);

  skip(world, DBT.grace - 20);
  expect(await isDue(world, DBT)).toBe(false);
  skip(world, 20);
  await sync(world, DBT);
  expect(namesOf(copiesOf(world, DBT))).toEqual([cluster]);
  expectWritable(world, cluster);
});

test("a backup may outgrow the intent's size, and fails only at the maximum", async () => {
  const world = await deployed();
  world.faults.backupBytes = 100 * GIB;
  const refused = await sync(world, { ...DEV, storageMaximum: '100Gi' });
  expect(refused.note).toMatch(/^NoCapacity: .*110Gi.*raise "storageMaximum"/);
  expect(copiesOf(world, DEV)).toEqual([]);
  skip(world, 120);
  await sync(world, DEV);
  expect(copiesOf(world, DEV)[0].spec.storage.size).toBe('110Gi');
});

test('a backup without a recorded size is never taken to be empty', async () => {
  const world = await deployed();
  world.faults.backupBytes = 0;
  expect((await sync(world, { ...DEV, sourceSize: undefined })).note).toContain('"source.size"');
  skip(world, 120);
  await sync(world, { ...DEV, sourceSize: '200Gi' });
  expect(copiesOf(world, DEV)[0].spec.storage.size).toBe('220Gi');
});

test('an id that is not listed yet waits, and is restored once it is', async () => {
  const world = await deployed();
  const before = world.archive(ARCHIVE);
  const pinned = { ...DEV, backup: newBackup(world) };
  const after = world.archive(ARCHIVE);
  world.store.set(ARCHIVE, before);
  expect(await sync(world, pinned)).toMatchObject({
    state: 'waiting',
    note: expect.stringContaining(pinned.backup),
  });
  expect(reportsOf(world, DEV)).toEqual([]);
  world.store.set(ARCHIVE, after);
  skip(world, 60);
  expect(await sync(world, pinned)).toMatchObject({ state: 'serving', backup: pinned.backup });
});

describe('the cap on restores in flight', () => {
  const oneAtATime = (world, running, asking) =>
    run(world, async (session) => {
      const plan = { ...planOf(running, asking), maxInFlight: 1 };
      return (await syncReplicas(session, plan, { chosen: [asking] }))[0]!.state;
    });

  test('tells replicas of one name apart by their namespaces', async () => {
    const moved = (value) =>
      JSON.parse(JSON.stringify(value).replaceAll(/(?<=["."])replicas(?=["."])/g, 'other'));
    const world = await deployed();
    deploy(world, moved(RENDERED), 'other');
    const twin = moved(DEV);
    await killBefore(world, RECOVERING, syncing(DEV));
    expect(await oneAtATime(world, DEV, twin)).toBe('queued');
    await sync(world, DEV);
    expect(await oneAtATime(world, DEV, twin)).toBe('serving');
  });

  test('gets the slot of a deleted restore back', async () => {
    const world = await deployed();
    await killBefore(world, RECOVERING, syncing(DEV));
    expect(await oneAtATime(world, DEV, DRILL)).toBe('queued');
    deleteByHand(world, copiesOf(world, DEV)[0]);
    expect(await oneAtATime(world, DEV, DRILL)).toBe('verified');
  });

  test('counts a restore whose process died just after creating it, and no other', async () => {
    const [created, never] = [await deployed(), await deployed()];
    await killBefore(created, /^patch ConfigMap/, syncing(DEV));
    await killBefore(never, /^create Cluster/, syncing(DEV));
    for (const world of [created, never]) skip(world, 300);
    expect(await oneAtATime(created, DEV, DRILL)).toBe('queued');
    expect(await oneAtATime(never, DEV, DRILL)).toBe('verified');
  });
});

test('every leftover is swept, whatever state it is in', async () => {
  const world = await stale();
  const [{ kind, metadata, spec }] = copiesOf(world, DBT);
  const { namespace, labels } = metadata;
  const inheritedMetadata = { labels: { 'keelson.dev/serving': 'false' } };
  for (const name of ['dbt-a', 'dbt-b', 'dbt-c']) {
    const status = { phase: 'A phase of the future' };
    world.api.create({
      kind,
      metadata: { name, namespace, labels },
      spec: { ...spec, inheritedMetadata },
      status,
    });
  }
  const { cluster } = await sync(world, DBT);
  expect(namesOf(copiesOf(world, DBT))).toEqual([metadata.name, cluster]);
});

test('a long grace never leaves more than three copies', async () => {
  const plan = { ...DEV, grace: 24 * HOUR };
  const world = await deployed();
  for (let round = 0; round < 5; round++) {
    newBackup(world);
    await sync(world, plan);
  }
  expect(copiesOf(world, DEV)).toHaveLength(3);
});

test('each refresh carries the schemas anew', async () => {
  const world = await deployed();
  for (let round = 0; round < 3; round++) {
    newBackup(world);
    await sync(world, DBT);
    expectWritable(world);
    skip(world, 3 * HOUR);
  }
  const carried = reportsOf(world, DBT).map((report) => report.health_details.persistent_schemas);
  expect(carried).toMatchObject([{ schemas: [] }, { schemas: ['dbt'] }, { schemas: ['dbt'] }]);
});

test('a drill that dies while removing its copy is not repeated or reported again', async () => {
  const world = await deployed();
  await killBefore(world, /^delete Cluster/, syncing(DRILL));
  skip(world, 30 * HOUR);
  expect((await sync(world, DRILL)).state).toBe('verified');
  expect(outcomesOf(world, DRILL)).toEqual(['success']);
  expect(copiesOf(world, DRILL)).toEqual([]);

  const backup = newBackup(world);
  expect(await sync(world, DRILL)).toMatchObject({ state: 'verified', backup });
});

test('the backoff holds back a new backup too, stops at an hour, and never gives up', async () => {
  const world = await deployed();
  world.faults.recoveryLog = UNPACKING_FAILED;
  for (const seconds of [120, 240, 480, 960, 1920, 3600, 3600, 3600]) {
    expect((await sync(world, DRILL)).note).toMatch(/^DamagedBackup/);
    newBackup(world);
    skip(world, seconds - 15);
    expect(await isDue(world, DRILL)).toBe(false);
    skip(world, 15);
    expect(await isDue(world, DRILL)).toBe(true);
  }
  world.faults = {};
  expect((await sync(world, DRILL)).state).toBe('verified');
});

test('no client reaches a candidate before it is prepared', async () => {
  const world = await stale();
  const [old] = namesOf(copiesOf(world, DBT));
  await killBefore(world, /^prepare/, syncing(DBT));
  world.wait(5);
  expect(copiesOf(world, DBT)).toHaveLength(2);
  expect(namesOf(world.behindService('dbt', 'replicas'))).toEqual([old]);
});

test('a pod that is replaced is in service again without a sync', async () => {
  const world = await deployed();
  const { cluster } = await sync(world, DBT);
  world.api.delete(world.api.get('Pod', `${cluster}-1`, 'replicas'));
  world.analyst = undefined;
  expectWritable(world, cluster);
});

test.each([
  [1, 'failed'],
  [200, 'serving'],
])('a recovery of two hours for %i GiB ends as %s', async (gibibytes, state) => {
  const world = await deployed();
  world.faults = { backupBytes: gibibytes * GIB, recoverySeconds: 2 * HOUR };
  const session = sessionOn(world, async (call, effect) => {
    if (call.name === 'sleep' && stateOf(world, DEV).candidate?.step === 'recover')
      skip(world, 300);
    return effect();
  });
  expect((await syncing(DEV)(session))[0].state).toBe(state);
});

test.each([
  [undefined, 'no application database'],
  ['orders', 'no database orders'],
])('a server without the application database (%s) is a failure', async (database, error) => {
  const world = await deployed();
  world.faults.databases = { postgres: GIB };
  const { lastReport } = await sync(world, { ...DRILL, database });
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
