import { render } from '../../../charts/environment/render';
import type { Rendering } from '../../../charts/plans/rendering';
import { replicaNames } from '../../../core/names';
import { allowanceOf } from '../../../operations/evidence/allowance';
import { evidenceOf } from '../../../operations/evidence/gather';
import { recordOfRestore } from '../../../operations/journal/stored-restore';
import { storeRecord } from '../../../operations/records/store';
import { NEW_STATE } from '../../../operations/replicas/state';
import { Failure } from '../../../operations/session/failure';
import type { Session } from '../../../operations/session/session';
import { afterTotalLoss, COORD, coordCluster } from '../../support/cluster/etcd/fixtures';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { command, fileWith, journalOf } from '../../support/cluster/postgres/entry-points';
import {
  GOOD_TIME,
  loseEverythingButTheStore,
  loseSegment,
  PLAIN,
  shop,
} from '../../support/cluster/postgres/fixtures';
import { CORRUPT, daysAgo, drill, HOUR, PERIOD, restore } from '../../support/evidence';

const since = new Date(PERIOD.since);
const replica = (more: object = {}) => ({
  ...{ namespace: 'shop', intent: 'verify', source: { database: 'orders' }, ...more },
});
const withReplicas = (replicas: object, more: object = {}) =>
  render({ ...PLAIN.input, commandImage: 'example.org/keelson:1', replicas, ...more });

async function first({ session }: FakeCluster, rendering: Rendering = PLAIN.rendering) {
  return (await evidenceOf(session, rendering, { since })).databases[0]!;
}

async function drilled(...records: Parameters<typeof storeRecord>[2][]): Promise<FakeCluster> {
  const k8s = await shop();
  for (const record of records) await storeRecord(k8s.session, PLAIN.plan, record);
  return k8s;
}

test('after the cluster is lost, the store alone gives the drills, restores and window', async () => {
  const k8s = await drilled(drill(95), drill(2, CORRUPT), restore(1.5), drill(1));
  loseEverythingButTheStore(k8s);
  k8s.readOnly = true;
  expect(
    await first(k8s, fileWith({ objectives: { recoveryTime: '1h' } }).rendering),
  ).toMatchObject({
    findings: ['passed'],
    unread: [],
    objectives: { recoveryTime: HOUR },
    drills: [{ id: 'drill-2' }, { id: 'drill-1' }],
    restores: [{ id: 'restore-1' }],
    store: { archives: [{ name: 'orders', windows: [{}], backups: [{}] }], holes: [] },
    periodsWithoutDrill: [{ from: daysAgo(95), until: daysAgo(1) }],
  });
});

test('older records are not read if a drill ended just before the period', async () => {
  const k8s = await drilled(drill(200), drill(90.5));
  const storeFiles = jest.spyOn(k8s.session, 'storeFiles');
  expect((await first(k8s)).lastDrill?.id).toBe('drill-90.5');
  expect(storeFiles).toHaveBeenCalledTimes(1);
});

test('a missing segment is a hole', async () => {
  const k8s = await drilled(drill(1));
  for (let round = 0; round < 3; round++) k8s.wait(300);
  const wal = loseSegment(k8s, -2);
  expect(await first(k8s)).toMatchObject({
    findings: ['hole', 'passed'],
    store: { holes: [{ archive: 'orders', wal, until: undefined }] },
  });
});

test("the journal's restore is listed once, without its entry or outcome", async () => {
  const k8s = await shop();
  const entry = { id: 'rewind', to: { time: GOOD_TIME } };
  await command(PLAIN, { entry })(k8s.session);
  k8s.pg.files.clear();
  const [done] = journalOf(k8s).restores;
  const hidden = { ...done, outcome: 'hunter2', entry: { checks: ['SELECT hunter2'] } };
  const data = { 'journal.json': JSON.stringify({ ...journalOf(k8s), restores: [hidden] }) };
  k8s.patch('ConfigMap', 'orders-restores', { data });
  const before = await first(k8s);
  expect(before.restores).toMatchObject([{ id: 'rewind', outcome: 'finished' }]);
  expect(JSON.stringify(before)).not.toContain('hunter2');

  await storeRecord(k8s.session, PLAIN.plan, recordOfRestore(done!)!);
  expect((await first(k8s)).restores).toEqual(before.restores);
});

test("drills that wait in a replica's state are listed once, without the report's error", async () => {
  const k8s = await drilled(drill(2));
  const report = {
    run_id: 'a',
    outcome: 'failure',
    observed_at: daysAgo(1),
    error: 'hunter2',
    health_details: {},
  };
  const reports = [undefined, drill(2), drill(1, CORRUPT)].map((record) => ({
    ...{ report, record, published: true, unsent: {} },
  }));
  const data = { 'state.json': JSON.stringify({ ...NEW_STATE, reports }) };
  k8s.add('ConfigMap', replicaNames.state('nightly'), { data });
  const found = await first(k8s, withReplicas({ nightly: replica() }));
  expect(found.unread).toEqual([]);
  expect(found.drills.map(({ id }) => id)).toEqual(['drill-2', 'drill-1']);
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

test('a store that cannot be read is unread, hides no other, and is quoted only as progress', async () => {
  const k8s = await drilled(drill(1));
  const session: Session = {
    ...k8s.session,
    storeFiles: (plan, ...rest) =>
      plan.name === 'staging'
        ? Promise.reject(new Failure('BadCredentials', 'refused ?sig=hunter2'))
        : k8s.session.storeFiles(plan, ...rest),
  };
  const { databases } = await evidenceOf(session, fileWith({}, {}).rendering, { since });
  expect(databases).toMatchObject([
    {
      name: 'staging',
      findings: ['unread', 'nothing-to-restore'],
      unread: [{ part: 'records', why: expect.stringContaining('BadCredentials') }],
      periodsWithoutDrill: undefined,
    },
    { name: 'orders', findings: ['passed'] },
  ]);
  expect(JSON.stringify(databases)).not.toContain('hunter2');
  expect(k8s.session.lines).toEqual([expect.stringMatching(/^staging: .*hunter2/)]);
});

test('a damaged record is named, and the drill before it is not called the last', async () => {
  const k8s = await drilled(drill(1), drill(0.5));
  k8s.pg.files.set([...k8s.pg.files.keys()].at(-1)!, '{"version":1');
  expect(await first(k8s)).toMatchObject({
    findings: ['unread'],
    unread: [{ part: 'record', why: expect.stringMatching(/drill-0\.5.*is damaged/) }],
    drills: [{ id: 'drill-1' }],
  });
});

test("a store whose address lacks one of Flux's values is unread, not empty", async () => {
  const main = { ...PLAIN.rendering.environment.stores.main, bucket: '${BUCKET}' };
  const gitops = { kind: 'flux', substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] };
  const rendering = withReplicas({}, { gitops, stores: { main } });
  expect(await first(await shop(), rendering)).toMatchObject({
    findings: ['unread'],
    store: undefined,
  });
});

test('a name narrows the report, and a database without backups is shown as such', async () => {
  const { session } = await shop();
  const { rendering } = fileWith({}, { backup: false });
  const { databases } = await evidenceOf(session, rendering, { since, names: ['staging'] });
  expect(databases).toMatchObject([{ name: 'staging', findings: ['no-backups'], unread: [] }]);
});

test("etcd's snapshots and drills outlive the cluster", async () => {
  const { k8s, good } = await coordCluster();
  await storeRecord(k8s.session, COORD.plan, drill(1));
  expect(await first(afterTotalLoss(k8s), render(COORD.input))).toMatchObject({
    kind: 'etcd',
    findings: ['passed'],
    allowance: { seconds: 30 * HOUR, from: 'backup-schedule' },
    store: { snapshots: [{}, { name: good }] },
  });
});

describe('the allowance', () => {
  test("is that of the replica's alert", () => {
    const rendering = withReplicas({ nightly: replica() }, { monitoring: {} });
    const { seconds } = allowanceOf(rendering, PLAIN.plan);
    const alerts = rendering.units.find(({ role }) => role === 'replica')!.objects;
    expect(JSON.stringify(alerts)).toMatch(new RegExp(`ReplicaOverdue.*> ${seconds}\\b`));
  });

  test('is the shortest among the replicas that follow new backups', () => {
    const once = { database: 'orders', backup: '20260301T020000' };
    const rendering = withReplicas({
      a: replica({ overdueAfter: '3d' }),
      b: replica({ overdueAfter: '2d' }),
      c: replica({ overdueAfter: '1d', source: once }),
    });
    expect(allowanceOf(rendering, PLAIN.plan)).toMatchObject({ seconds: 48 * HOUR, replica: 'b' });
  });

  test('follows the backup schedule where there is no replica', () => {
    const { rendering, plan } = fileWith({ backup: { store: 'main', schedule: '0 2 * * 0' } });
    expect(allowanceOf(rendering, plan)).toEqual({ seconds: 210 * HOUR, from: 'backup-schedule' });
  });
});
