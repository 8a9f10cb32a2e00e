import { observe } from '../../../operations/replicas/observe';
import { summarise } from '../../../operations/replicas/summary';
import { syncReplicas } from '../../../operations/replicas/sync';
import { run } from '../../support/cluster/postgres/fixtures';
import {
  DBT,
  deployed,
  DRILL,
  expectWritable,
  HOUR,
  isDue,
  newBackup,
  outcomesOf,
  planOf,
  skip,
  stateOf,
  storedState,
  sync,
  UNPACKING_FAILED,
} from './support';

const FALSE = { sql: 'SELECT false' };
const withFalse = (plan) => ({ ...plan, checks: [...plan.checks, FALSE] });
const status = (world, plan) =>
  run(world, async (session) => summarise(await observe(session, plan)));
const syncNow = async (world, plan) =>
  (await run(world, (session) => syncReplicas(session, planOf(plan), { now: true })))[0];

test('a drill is not called verified for a new check, and runs it within its lifetime', async () => {
  const world = await deployed();
  const weekly = { ...DRILL, minimumLifetime: 7 * 24 * HOUR };
  await sync(world, weekly);
  const changed = withFalse(weekly);
  expect(await status(world, changed)).toMatchObject({ state: 'waiting', verifiedAt: undefined });
  expect(await isDue(world, changed)).toBe(true);
  expect(await sync(world, changed)).toMatchObject({
    state: 'failed',
    note: expect.stringContaining('the check "SELECT false" failed'),
  });
});

test('a changed check is run on a backup that was proved before the latest, too', async () => {
  const world = await deployed();
  const { backup } = await sync(world, DRILL);
  newBackup(world);
  const changed = { ...DRILL, checks: [...DRILL.checks, ...DRILL.checks] };
  await sync(world, changed);
  await sync(world, { ...changed, backup });
  expect(outcomesOf(world, DRILL)).toEqual(['success', 'success', 'success']);
  expect(await isDue(world, { ...changed, backup })).toBe(false);
});

test('a proof that does not say which checks it passed counts only without checks', async () => {
  const world = await deployed();
  await sync(world, DRILL);
  const older = JSON.stringify({ ...stateOf(world, DRILL), provedWith: undefined });
  world.api.patch(storedState(world, DRILL), { data: { 'state.json': older } });
  expect(await isDue(world, { ...DRILL, checks: [] })).toBe(false);
  expect((await sync(world, DRILL)).state).toBe('verified');
  expect(outcomesOf(world, DRILL)).toEqual(['success', 'success']);
});

test('a new check of a serving replica is run, and its failure leaves the copy in service', async () => {
  const world = await deployed();
  const { cluster } = await sync(world, DBT);
  expect((await sync(world, withFalse(DBT))).note).toContain('the check "SELECT false" failed');
  expectWritable(world, cluster);
});

test('--now runs a drill again, and a failure then cancels the earlier proof', async () => {
  const world = await deployed();
  await sync(world, DRILL);
  expect((await syncNow(world, DRILL))!.state).toBe('verified');
  world.faults.recoveryLog = UNPACKING_FAILED;
  expect((await syncNow(world, DRILL))!.state).toBe('failed');
  skip(world, HOUR);
  expect((await sync(world, DRILL)).state).toBe('failed');
  expect(outcomesOf(world, DRILL)).toEqual(['success', 'success', 'failure', 'failure']);
});

test('a drill shows the next time of its schedule, and reads the store then', async () => {
  const world = await deployed();
  const nightly = { ...DRILL, schedule: '0 30 3 * * *' };
  const { nextLookAt } = await sync(world, nightly);
  expect(nextLookAt).toMatch(/T03:30:00.000Z$/);
  expect(await isDue(world, nightly)).toBe(false);
  world.pass(Date.parse(nextLookAt) - world.now);
  expect(await isDue(world, nightly)).toBe(true);
});
