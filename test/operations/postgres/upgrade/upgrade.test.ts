import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { reportArchives } from '../../../../operations/postgres/manage-archives/report-archives';
import { dryRun } from '../../../../operations/postgres/restore/driver';
import { lastRestore } from '../../../../operations/postgres/restore/restore';
import { backUpNow, prepareUpgrade } from '../../../../operations/postgres/upgrade/backup-first';
import { provideSecrets } from '../../../../operations/secrets/secrets';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import {
  abort,
  type File,
  fileWith,
  pulumiStep,
} from '../../../support/cluster/postgres/entry-points';
import {
  crash,
  emptyCluster,
  FOLDER,
  loseEverythingButTheStore,
  PLAIN,
  promised,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { initdb, switchSegment } from '../../../support/cluster/postgres/server';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import { annotate, restore, SWITCH, SWITCH_LATEST, up } from '../restore/support';

const UPGRADE = { id: 'pg18', upgradeTo: 18 };
const backup = { store: 'main', beforeChange: false };
const on = (postgres: string, ...restores: object[]) => fileWith({ postgres, restores, backup });
const UPGRADED = on('18.1', UPGRADE);

const backups = (k8s: FakeCluster, archive: string) =>
  k8s.pg.archive(`${FOLDER}/${archive}`).backups;
const mark = (k8s: FakeCluster) =>
  k8s.pg.serving()[0].metadata.annotations?.['keelson.dev/next-archive'];
const prepare = (k8s: FakeCluster, file = UPGRADED) => run(k8s, pulumiStep(file, 'Backup'));
const surveyOf = (k8s: FakeCluster, { plan }: File) => pendingChanges(sessionOn(k8s), [plan]);
const holdData = (k8s: FakeCluster, majorVersion: number) =>
  k8s.api.patch(k8s.pg.serving()[0], { status: { pgDataImageInfo: { majorVersion } } });

async function begin(k8s: FakeCluster, file = UPGRADED): Promise<void> {
  await prepare(k8s, file);
  holdData(k8s, 17);
  k8s.apply(...file.plan.objects);
}

/** What the operator leaves behind: a new database system, in new pods. */
function finish(k8s: FakeCluster): void {
  const server = k8s.pg.serverOf(k8s.pg.serving()[0])!;
  // The old server's last WAL goes to the new archive, and the new one's goes on from there.
  switchSegment(server, k8s.now);
  const wal = [...k8s.pg.archive(`${FOLDER}/orders-pg18`).wal, ...server.unarchived];
  k8s.pg.store.set(`${FOLDER}/orders-pg18`, { backups: [], wal });
  Object.assign(server, initdb('upgraded', 18), { segment: server.segment + 1 });
  for (const pod of k8s.api.list('Pod', { labels: { 'cnpg.io/podRole': 'instance' } }))
    k8s.api.delete(pod);
  holdData(k8s, 18);
}

async function upgraded(): Promise<FakeCluster> {
  const k8s = await shop();
  await begin(k8s);
  finish(k8s);
  await run(k8s, pulumiStep(UPGRADED, 'Ready'));
  return k8s;
}

function runJob({ api }: FakeCluster, phase: string): void {
  const labels = { 'cnpg.io/cluster': 'orders', 'cnpg.io/jobRole': 'major-upgrade' };
  const metadata = { name: 'orders-1-major-upgrade', namespace: 'shop', labels };
  const failed = phase === 'Failed';
  const conditions = failed ? [{ type: 'Failed', status: 'True' }] : [];
  const state = failed ? { terminated: { exitCode: 1 } } : {};
  api.create({ kind: 'Job', metadata, status: { conditions } });
  api.create({
    kind: 'Pod',
    metadata,
    spec: { containers: [] },
    status: { phase, containerStatuses: [{ name: 'major-upgrade', state }] },
    log: '{"msg":"could not load library postgis"}\n{"msg":"Error","error":"exit status 1"}',
  });
}

describe('before an upgrade', () => {
  test('a backup goes to the old archive whatever beforeChange says, and then the mark', async () => {
    const k8s = await shop();
    expect(await surveyOf(k8s, UPGRADED)).toMatchObject({
      notices: [expect.stringContaining('from PostgreSQL 17 to 18')],
      upgrading: ['orders'],
      restoring: [],
    });
    await prepare(k8s);
    expect(backups(k8s, 'orders')).toHaveLength(2);
    expect(mark(k8s)).toBe('orders-pg18');
  });

  test('a database without backups is upgraded with no entry', async () => {
    const k8s = await shop();
    k8s.api.patch(k8s.pg.cluster('orders'), { spec: { plugins: null } });
    const found = (postgres: string) => surveyOf(k8s, fileWith({ postgres, backup: false }));
    expect((await found('18.1')).upgrading).toEqual(['orders']);
    expect((await found('17.11')).upgrading).toEqual([]);
  });

  test('the command does the same, and nothing more when none is due', async () => {
    const k8s = await shop();
    expect(await prepareUpgrade(sessionOn(k8s), PLAIN.plan)).toBeUndefined();
    expect(mark(k8s)).toBeUndefined();
    const cleared = await prepareUpgrade(sessionOn(k8s), UPGRADED.plan);
    expect(cleared!.backup!.id).toBe(backups(k8s, 'orders')[1]!.id);
    expect(mark(k8s)).toBe('orders-pg18');
  });

  test.each<[string, (k8s: FakeCluster) => unknown]>([
    ['is never upgraded without a new backup', crash],
    [
      'is never upgraded without a new backup',
      (k8s) => annotate(k8s, 'orders', { 'cnpg.io/fencedInstances': '["*"]' }),
    ],
    ['BackupFailed: exit status 4', (k8s) => (k8s.faults.backup = 'exit status 4')],
    ['archiving fails', (k8s) => (k8s.faults.archiving = 'AccessDenied')],
    [
      'archive orders-pg18 is already used',
      (k8s) => k8s.pg.store.set(`${FOLDER}/orders-pg18`, k8s.pg.archive(`${FOLDER}/orders`)),
    ],
  ])('nothing is marked when it says "%s"', async (message, spoil) => {
    const k8s = await shop();
    spoil(k8s);
    const refusal = await refusalOf(prepare(k8s));
    expect(refusal).toContain(message);
    expect(refusal).not.toContain('beforeChange');
    expect(mark(k8s)).toBeUndefined();
  });

  test.each([
    [{ restores: [UPGRADE, SWITCH] }, 'upgrade "pg18" of orders has not run'],
    [{ restores: [SWITCH, UPGRADE] }, 'restore "undo" of orders has not run'],
    [{ restores: [{ ...SWITCH, mode: 'in-place' }, UPGRADE] }, 'restore "undo" of orders has not'],
    [{ postgres: '19.1', restores: [UPGRADE, { id: 'b', upgradeTo: 19 }] }, 'one new entry at a'],
    [{ postgres: '17.10', restores: [{ id: 'a', upgradeTo: 17 }] }, 'already runs PostgreSQL 17'],
    [{ restores: [UPGRADE], backup: false }, 'it needs backups before and after'],
    [{ restores: [UPGRADE], hibernate: true }, 'the file hibernates it'],
  ])('%j is refused', async (orders, message) => {
    const file = fileWith({ postgres: '18.1', ...orders });
    expect(await refusalOf(surveyOf(await shop(), file))).toContain(message);
  });

  test('a restore that is under way is neither resumed nor aborted from behind it', async () => {
    const k8s = await shop();
    await killAt(k8s, 'step recover', restore(SWITCH));
    const file = on('18.1', SWITCH, UPGRADE);
    expect(await refusalOf(prepare(k8s, file))).toContain('one new entry at a time');
    expect(await refusalOf(run(k8s, abort(file)))).toContain('one new entry at a time');
    await run(k8s, restore(SWITCH));
    await prepare(k8s, file);
    expect(backups(k8s, 'orders-undo')).toHaveLength(2);
  });
});

describe('while it has not finished', () => {
  test("the old major's health does not count", async () => {
    const k8s = await shop();
    k8s.pg.idle = true;
    await begin(k8s);
    expect(await refusalOf(run(k8s, pulumiStep(UPGRADED, 'Ready')))).toContain('To go back');
    expect(backups(k8s, 'orders-pg18')).toEqual([]);
  });

  test('a failed Job gives its log and the way back, which then is open', async () => {
    const k8s = await shop();
    await begin(k8s);
    runJob(k8s, 'Failed');
    expect(await refusalOf(run(k8s, pulumiStep(UPGRADED, 'Ready')))).toMatch(
      /could not load library postgis\n {2}Error: exit status 1\nTo go back, set "postgres" to 17/,
    );
    expect(await refusalOf(backUpNow(sessionOn(k8s), UPGRADED.plan))).toContain('To go back');
    expect((await surveyOf(k8s, PLAIN)).upgrading).toEqual(['orders']);
    await prepare(k8s, PLAIN);
    expect(mark(k8s)).toBe('orders');
  });

  test('a stale file does not interrupt pg_upgrade', async () => {
    const k8s = await shop();
    await begin(k8s);
    runJob(k8s, 'Running');
    expect(await refusalOf(prepare(k8s, PLAIN))).toContain('is being upgraded');
    expect(mark(k8s)).toBe('orders-pg18');
  });
});

describe('after an upgrade', () => {
  test('both archives are listed, each with its backups, and nothing is due', async () => {
    const k8s = await upgraded();
    await prepare(k8s);
    expect((await reportArchives(sessionOn(k8s), UPGRADED.plan)).archives).toMatchObject([
      { name: 'orders', state: 'superseded', backups: [{ major: 17 }, { major: 17 }] },
      { name: 'orders-pg18', state: 'in service', backups: [{ major: 18, restorable: true }] },
    ]);
    expect((await surveyOf(k8s, UPGRADED)).notices).toEqual([]);
  });

  test.each([[[]], [[SWITCH]]])('a file with only %j is told what it lacks', async (restores) => {
    expect(await refusalOf(surveyOf(await upgraded(), on('17.10', ...restores)))).toContain(
      "{ id: 'pg18', upgradeTo: 18 }",
    );
  });

  test('restores read either archive, and go back across majors', async () => {
    const k8s = await upgraded();
    const major = () => k8s.pg.serverOf(k8s.pg.serving()[0])!.major;
    const entries = [UPGRADE, SWITCH_LATEST, { ...SWITCH, id: 'old', from: 'orders' }];
    await up(k8s, on('18.1', ...entries.slice(0, 2)));
    expect(major()).toBe(18);
    const toItsEnd = on('17.10', UPGRADE, SWITCH_LATEST, {
      id: 'end',
      to: 'latest',
      from: 'orders',
    });
    expect((await surveyOf(k8s, toItsEnd)).notices[0]).toContain('before upgrade "pg18"');
    await up(k8s, on('17.10', ...entries));
    expect(major()).toBe(17);
    await up(k8s, on('18.1', ...entries, { id: 'back', backTo: 'orders' }));
    expect(major()).toBe(18);
    expect(k8s.recorder.violations).toEqual([]);
  });

  /** Upgraded by the tree alone, with one commit after the backup and none since. */
  async function upgradedAfterCommit() {
    const k8s = await shop();
    await begin(k8s);
    k8s.pg.write();
    k8s.pg.idle = true;
    finish(k8s);
    k8s.wait(10);
    return k8s;
  }

  test('by the tree alone, the new archive gets a backup and the old one restores every commit', async () => {
    const k8s = await upgradedAfterCommit();
    expect(backups(k8s, 'orders-pg18')).toMatchObject([{ server: { major: 18 } }]);
    await up(k8s, on('17.10', UPGRADE, { id: 'old', to: 'latest', from: 'orders' }));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test.each([
    ['Pulumi', (k8s: FakeCluster) => run(k8s, pulumiStep(UPGRADED, 'Ready'))],
    ['the command', (k8s: FakeCluster) => backUpNow(sessionOn(k8s), UPGRADED.plan)],
  ])("%s gives the old archive the old server's last segment", async (_entryPoint, end) => {
    const k8s = await shop();
    await begin(k8s);
    finish(k8s);
    const last = k8s.pg.archive(`${FOLDER}/orders-pg18`).wal.at(-1)!;
    await end(k8s);
    expect(k8s.pg.archive(`${FOLDER}/orders`).wal.at(-1)).toEqual(last);
    expect(mark(k8s)).toBeUndefined();
  });

  test("a dry run for a time in the old archive's last segment says what adds that", async () => {
    const k8s = await shop();
    await begin(k8s);
    k8s.pg.idle = true;
    k8s.wait(30);
    const time = new Date(k8s.now).toISOString();
    k8s.wait(2);
    k8s.pg.write();
    finish(k8s);
    k8s.wait(10);
    const { plan } = on('17.10', UPGRADE, { id: 'old', to: { time }, from: 'orders' });
    const look = () => dryRun(sessionOn(k8s), lastRestore(plan)!);
    expect(await refusalOf(look())).toContain('run "keelson backup prod orders", which adds them');
    await backUpNow(sessionOn(k8s), UPGRADED.plan);
    expect(await look()).toContain('starting from backup');
  });

  test('a copy of the old archive waits until that has its last commits', async () => {
    const k8s = await upgradedAfterCommit();
    const copy = fileWith(
      { postgres: '18.1', restores: [UPGRADE] },
      { copyOf: { database: 'orders', from: 'orders' } },
    );
    expect(await refusalOf(run(k8s, pulumiStep(copy)))).toContain(
      'run "keelson backup prod orders", which adds them',
    );
    await backUpNow(sessionOn(k8s), UPGRADED.plan);
    await run(k8s, pulumiStep(copy));
    expect(k8s.pg.rows('staging', 'staging')).toEqual(promised(k8s));
  });

  test('it may stand between two restores of the journal', async () => {
    const k8s = await shop();
    await up(k8s, on('17.10', SWITCH));
    await begin(k8s, on('18.1', SWITCH, UPGRADE));
    finish(k8s);
    await run(k8s, pulumiStep(on('18.1', SWITCH, UPGRADE), 'Ready'));
    const file = on('18.1', SWITCH, UPGRADE, { id: 'later', to: 'latest' });
    await up(k8s, file);
    expect((await surveyOf(k8s, file)).notices).toEqual([]);
  });

  test('a total loss is recovered from the newest archive that has a backup', async () => {
    const k8s = await upgraded();
    loseEverythingButTheStore(k8s);
    const advice = () => refusalOf(run(k8s, pulumiStep(UPGRADED)));
    expect(await advice()).toMatch(/archive orders-pg18 .*as far as that, append/s);
    k8s.pg.store.delete(`${FOLDER}/orders-pg18`);
    expect(await advice()).toMatch(/set "postgres" to 17 and append.*from: 'orders'/s);
  });

  test('the same file starts a new environment', async () => {
    const k8s = emptyCluster();
    await run(k8s, (session) => provideSecrets(session, UPGRADED.plan.secrets));
    await up(k8s, UPGRADED);
    // One from each of its two schedules.
    expect(backups(k8s, 'orders-pg18').map(({ server }) => server.major)).toEqual([18, 18]);
  });
});
