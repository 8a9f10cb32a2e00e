import { observe } from '../../../operations/replicas/observe';
import { summarise } from '../../../operations/replicas/summary';
import { syncReplicas } from '../../../operations/replicas/sync';
import { run } from '../../support/cluster/session';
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
const status = (k8s, plan) => run(k8s, async (session) => summarise(await observe(session, plan)));
const syncNow = async (k8s, plan) =>
  (await run(k8s, (session) => syncReplicas(session, planOf(plan), { now: true })))[0];

test('a drill is not called verified for a new check, and runs it within its lifetime', async () => {
  const k8s = await deployed();
  const weekly = { ...DRILL, minimumLifetime: 7 * 24 * HOUR };
  await sync(k8s, weekly);
  const changed = withFalse(weekly);
  expect(await status(k8s, changed)).toMatchObject({ state: 'waiting', verifiedAt: undefined });
  expect(await isDue(k8s, changed)).toBe(true);
  expect(await sync(k8s, changed)).toMatchObject({
    state: 'failed',
    note: expect.stringContaining('the check "SELECT false" failed'),
  });
});

test('a changed check is run on a backup that was verified before the latest, too', async () => {
  const k8s = await deployed();
  const { backup } = await sync(k8s, DRILL);
  newBackup(k8s);
  const changed = { ...DRILL, checks: [...DRILL.checks, ...DRILL.checks] };
  await sync(k8s, changed);
  await sync(k8s, { ...changed, backup });
  expect(outcomesOf(k8s, DRILL)).toEqual(['success', 'success', 'success']);
  expect(await isDue(k8s, { ...changed, backup })).toBe(false);
});

test('a verification that does not say which checks it passed counts only without checks', async () => {
  const k8s = await deployed();
  await sync(k8s, DRILL);
  const older = JSON.stringify({ ...stateOf(k8s, DRILL), provedWith: undefined });
  k8s.api.patch(storedState(k8s, DRILL), { data: { 'state.json': older } });
  expect(await isDue(k8s, { ...DRILL, checks: [] })).toBe(false);
  expect((await sync(k8s, DRILL)).state).toBe('verified');
  expect(outcomesOf(k8s, DRILL)).toEqual(['success', 'success']);
});

test('a new check of a serving replica is run, and its failure leaves the copy in service', async () => {
  const k8s = await deployed();
  const { cluster } = await sync(k8s, DBT);
  expect((await sync(k8s, withFalse(DBT))).note).toContain('the check "SELECT false" failed');
  expectWritable(k8s, cluster);
});

test('--now runs a drill again, and a failure then cancels the earlier verification', async () => {
  const k8s = await deployed();
  await sync(k8s, DRILL);
  expect((await syncNow(k8s, DRILL))!.state).toBe('verified');
  k8s.faults.recoveryLog = UNPACKING_FAILED;
  expect((await syncNow(k8s, DRILL))!.state).toBe('failed');
  skip(k8s, HOUR);
  expect((await sync(k8s, DRILL)).state).toBe('failed');
  expect(outcomesOf(k8s, DRILL)).toEqual(['success', 'success', 'failure', 'failure']);
});

test('a drill shows the next time of its schedule, and reads the store then', async () => {
  const k8s = await deployed();
  const nightly = { ...DRILL, schedule: '0 30 3 * * *' };
  const { nextLookAt } = await sync(k8s, nightly);
  expect(nextLookAt).toMatch(/T03:30:00.000Z$/);
  expect(await isDue(k8s, nightly)).toBe(false);
  k8s.pass(Date.parse(nextLookAt) - k8s.now);
  expect(await isDue(k8s, nightly)).toBe(true);
});
