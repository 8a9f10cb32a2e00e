import { syncOrFail, syncReplicas } from '../../../operations/replicas/sync';
import { everyKill, killAt } from '../../support/cluster/faults';
import { deleteByHand } from '../../support/cluster/postgres/analytics';
import { refusalOf, run } from '../../support/cluster/session';
import {
  copiesOf,
  DBT,
  deployed,
  expectWritable,
  HOUR,
  isDue,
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
const activeOf = (k8s) => k8s.pg.cluster(stateOf(k8s, DBT).active!.cluster, 'replicas');
const rowsOf = (k8s): bigint => k8s.pg.serverOf(activeOf(k8s)).confined.rows;
const loseCopies = (k8s) => copiesOf(k8s, DBT).forEach((copy) => deleteByHand(k8s, copy));

/** A copy that has taken writes, and has been dumped on its schedule without a refresh. */
async function dumped() {
  const k8s = await deployed();
  await sync(k8s, DBT);
  skip(k8s, HOUR);
  const rows = rowsOf(k8s);
  expect(rows).toBeGreaterThan(0n);
  return { k8s, rows, summary: await sync(k8s, DBT) };
}

test.each([false, true])('the rows outlive their copy (and its state: %s)', async (forgets) => {
  const { k8s, rows, summary } = await dumped();
  loseCopies(k8s);
  if (forgets) k8s.api.delete(storedState(k8s, DBT));
  const { lastReport } = await sync(k8s, DBT);
  expect(rowsOf(k8s) & rows).toBe(rows);
  expect(lastReport.health_details.persistent_schemas).toMatchObject({
    result: 'partial',
    schemas: ['dbt'],
    from_dump_of: summary.dumpedAt,
  });
  expectWritable(k8s);
  expect(k8s.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
});

test('each refresh and each --now takes a dump, and only the newest stays', async () => {
  const rare = { ...DBT, schedule: '0 0 0 29 2 *' };
  const k8s = await stale(rare);
  const refreshed = await sync(k8s, rare);
  const first = namesOf(claimsOf(k8s));
  expect(first).toHaveLength(1);
  const [asked] = await run(k8s, (session) => syncReplicas(session, planOf(rare), { now: true }));
  expect(asked!.cluster).toBe(refreshed.cluster);
  expect(claimsOf(k8s)).toHaveLength(1);
  expect(namesOf(claimsOf(k8s))).not.toEqual(first);
  expect(await isDue(k8s, rare)).toBe(false);
});

test('a kill at any write of a dump leaves a whole one, and no claim or pod for good', async () => {
  const { k8s: start, rows } = await dumped();
  const waiting = { ...DBT, waits: 'no snapshot' };
  skip(start, HOUR);
  const kills = (await everyKill(start, syncing(waiting))).filter(({ call }) => call.writes);
  expect(kills.length).toBeGreaterThan(10);
  for (const { k8s } of kills) {
    loseCopies(k8s);
    await sync(k8s, DBT);
    expect(rowsOf(k8s) & rows).toBe(rows);
    skip(k8s, 2 * HOUR);
    await sync(k8s, waiting);
    expect(claimsOf(k8s)).toHaveLength(1);
    expect(k8s.api.list('Pod', { labels: 'keelson.dev/task' })).toEqual([]);
  }
});

test('a dump that fails is a failure, keeps the last one, and is tried again', async () => {
  const { k8s } = await dumped();
  const waiting = { ...DBT, waits: 'no snapshot' };
  const before = claimsOf(k8s);
  skip(k8s, HOUR);
  k8s.faults.carry = 'disk full';
  const deploying = run(k8s, (session) => syncOrFail(session, planOf(waiting)));
  expect(await refusalOf(deploying)).toMatch(/^dbt: failed: .*could not be dumped.*disk full/);
  expect(claimsOf(k8s)).toEqual(before);
  k8s.faults = {};
  skip(k8s, 600);
  expect((await sync(k8s, waiting)).state).toBe('waiting');
  expect(namesOf(claimsOf(k8s))).not.toEqual(namesOf(before));
});

test('a dump that cannot be loaded stays, and no empty copy serves in its place', async () => {
  const { k8s } = await dumped();
  const before = claimsOf(k8s);
  loseCopies(k8s);
  k8s.faults.carry = 'no such type';
  expect((await sync(k8s, DBT)).state).toBe('failed');
  expect([claimsOf(k8s), copiesOf(k8s, DBT)]).toEqual([before, []]);
});

test('a dump holds the replica for a schema that is off the list, until it is discarded', async () => {
  const { k8s } = await dumped();
  loseCopies(k8s);
  const dropped = { ...DBT, persistentSchemas: [] };
  expect((await sync(k8s, dropped)).state).toBe('held');
  expect(claimsOf(k8s)).toHaveLength(1);
  expect((await sync(k8s, { ...dropped, discardSchemas: ['dbt'] })).state).toBe('serving');
  expect(claimsOf(k8s)).toEqual([]);
});

test('a copy in its grace does not come back if the dump has later rows', async () => {
  const plan = { ...DBT, grace: 5 * HOUR };
  const k8s = await stale(plan);
  await sync(k8s, plan);
  skip(k8s, HOUR);
  const rows = rowsOf(k8s);
  await sync(k8s, plan);
  deleteByHand(k8s, activeOf(k8s));
  await sync(k8s, plan);
  expect(rowsOf(k8s) & rows).toBe(rows);
});

test('a copy that is down is not said to serve, and what replacing it costs is named', async () => {
  const { k8s, summary } = await dumped();
  k8s.pg.serverOf(activeOf(k8s))!.process = 'crashed';
  k8s.wait(2);
  expect(await sync(k8s, DBT)).toMatchObject({
    state: 'failed',
    note: expect.stringContaining(`written to the persistent schemas after ${summary.dumpedAt}`),
  });
});

test.each([/^prepare/, /^keepFrozen/])(
  'a candidate is dropped if the old copy thawed by itself after a kill at %s',
  async (moment) => {
    const k8s = await stale();
    const old = activeOf(k8s);
    await killAt(k8s, moment, syncing(DBT));
    const server = k8s.pg.serverOf(old)!;
    server.confined = { ...server.confined!, thawed: server.confined!.frozen };
    k8s.wait(3);
    expect((await sync(k8s, DBT)).note).toContain('took writes again');
    expectWritable(k8s, old.metadata.name);
    skip(k8s, 120);
    expect((await sync(k8s, DBT)).state).toBe('serving');
    expectWritable(k8s);
  },
);
