import { syncOrFail, syncReplicas } from '../../../operations/replicas/sync';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { everyKill } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
import {
  copiesOf,
  DBT,
  deployed,
  expectWritable,
  HOUR,
  isDue,
  killBefore,
  namesOf,
  planOf,
  skip,
  stale,
  stateOf,
  storedState,
  sync,
  syncing,
} from './support';

const claimsOf = ({ api }) =>
  api.list('PersistentVolumeClaim', { labels: { 'keelson.dev/dump-of': 'dbt' } });
const activeOf = (world) => world.cluster(stateOf(world, DBT).active!.cluster, 'replicas');
const rowsOf = (world): bigint => world.serverOf(activeOf(world)).confined.rows;
const loseCopies = (world) => copiesOf(world, DBT).forEach((copy) => deleteByHand(world, copy));

/** A copy that has taken writes, and has been dumped on its schedule without a refresh. */
async function dumped() {
  const world = await deployed();
  await sync(world, DBT);
  skip(world, HOUR);
  const rows = rowsOf(world);
  expect(rows).toBeGreaterThan(0n);
  return { world, rows, summary: await sync(world, DBT) };
}

test.each([false, true])('the rows outlive their copy (and its state: %s)', async (forgets) => {
  const { world, rows, summary } = await dumped();
  loseCopies(world);
  if (forgets) world.api.delete(storedState(world, DBT));
  const { lastReport } = await sync(world, DBT);
  expect(rowsOf(world) & rows).toBe(rows);
  expect(lastReport.health_details.persistent_schemas).toMatchObject({
    result: 'partial',
    schemas: ['dbt'],
    from_dump_of: summary.dumpedAt,
  });
  expectWritable(world);
  expect(world.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
});

test('each refresh and each --now takes a dump, and only the newest stays', async () => {
  const rare = { ...DBT, schedule: '0 0 0 29 2 *' };
  const world = await stale(rare);
  const refreshed = await sync(world, rare);
  const first = namesOf(claimsOf(world));
  expect(first).toHaveLength(1);
  const [asked] = await run(world, (session) => syncReplicas(session, planOf(rare), { now: true }));
  expect(asked!.cluster).toBe(refreshed.cluster);
  expect(claimsOf(world)).toHaveLength(1);
  expect(namesOf(claimsOf(world))).not.toEqual(first);
  expect(await isDue(world, rare)).toBe(false);
});

test('a kill at any write of a dump leaves a whole one, and no claim or pod for good', async () => {
  const { world: start, rows } = await dumped();
  const waiting = { ...DBT, waits: 'no snapshot' };
  skip(start, HOUR);
  const kills = (await everyKill(start, syncing(waiting))).filter(({ call }) => call.writes);
  expect(kills.length).toBeGreaterThan(10);
  for (const { world } of kills) {
    loseCopies(world);
    await sync(world, DBT);
    expect(rowsOf(world) & rows).toBe(rows);
    skip(world, 2 * HOUR);
    await sync(world, waiting);
    expect(claimsOf(world)).toHaveLength(1);
    expect(world.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
  }
});

test('a dump that fails is a failure, keeps the last one, and is tried again', async () => {
  const { world } = await dumped();
  const waiting = { ...DBT, waits: 'no snapshot' };
  const before = claimsOf(world);
  skip(world, HOUR);
  world.faults.carry = 'disk full';
  const deploying = run(world, (session) => syncOrFail(session, planOf(waiting)));
  expect(await refusalOf(deploying)).toMatch(/^dbt: failed: .*could not be dumped.*disk full/);
  expect(claimsOf(world)).toEqual(before);
  world.faults = {};
  skip(world, 600);
  expect((await sync(world, waiting)).state).toBe('waiting');
  expect(namesOf(claimsOf(world))).not.toEqual(namesOf(before));
});

test('a dump that cannot be loaded stays, and no empty copy serves in its place', async () => {
  const { world } = await dumped();
  const before = claimsOf(world);
  loseCopies(world);
  world.faults.carry = 'no such type';
  expect((await sync(world, DBT)).state).toBe('failed');
  expect([claimsOf(world), copiesOf(world, DBT)]).toEqual([before, []]);
});

test('a dump holds the replica for a schema that is off the list, until it is discarded', async () => {
  const { world } = await dumped();
  loseCopies(world);
  const dropped = { ...DBT, persistentSchemas: [] };
  expect((await sync(world, dropped)).state).toBe('held');
  expect(claimsOf(world)).toHaveLength(1);
  expect((await sync(world, { ...dropped, discardSchemas: ['dbt'] })).state).toBe('serving');
  expect(claimsOf(world)).toEqual([]);
});

test('a copy in its grace does not come back if the dump has later rows', async () => {
  const plan = { ...DBT, grace: 5 * HOUR };
  const world = await stale(plan);
  await sync(world, plan);
  skip(world, HOUR);
  const rows = rowsOf(world);
  await sync(world, plan);
  deleteByHand(world, activeOf(world));
  await sync(world, plan);
  expect(rowsOf(world) & rows).toBe(rows);
});

test('a copy that is down is not said to serve, and what replacing it costs is named', async () => {
  const { world, summary } = await dumped();
  world.serverOf(activeOf(world))!.process = 'crashed';
  world.wait(2);
  expect(await sync(world, DBT)).toMatchObject({
    state: 'failed',
    note: expect.stringContaining(`written to the persistent schemas after ${summary.dumpedAt}`),
  });
});

test.each([/^prepare/, /^keepFrozen/])(
  'a candidate is dropped if the old copy thawed by itself after a kill at %s',
  async (moment) => {
    const world = await stale();
    const old = activeOf(world);
    await killBefore(world, moment, syncing(DBT));
    const server = world.serverOf(old)!;
    server.confined = { ...server.confined!, thawed: server.confined!.frozen };
    world.wait(3);
    expect((await sync(world, DBT)).note).toContain('took writes again');
    expectWritable(world, old.metadata.name);
    skip(world, 120);
    expect((await sync(world, DBT)).state).toBe('serving');
    expectWritable(world);
  },
);
