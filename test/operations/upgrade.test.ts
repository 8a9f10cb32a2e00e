import { reportArchives } from '../../operations/archive-report';
import { backUpNow, prepareUpgrade } from '../../operations/requested-backup';
import { dryRun } from '../../operations/restore/driver';
import { lastRestore } from '../../operations/restore/restore';
import { survey } from '../../operations/restore/survey';
import { provideSecrets } from '../../operations/secrets/secrets';
import { abort, type File, fileWith, pulumiStep } from '../support/cluster/postgres/entry-points';
import { killAt } from '../support/cluster/faults';
import { initdb, switchSegment } from '../support/cluster/postgres/server';
import { sessionOn } from '../support/cluster/postgres/session';
import {
  apply,
  crash,
  emptyWorld,
  FOLDER,
  loseEverythingButTheStore,
  PLAIN,
  promised,
  refusalOf,
  run,
  shop,
} from '../support/cluster/postgres/fixtures';
import type { World } from '../support/cluster/postgres/cloudnative-pg';
import { annotate, restore, SWITCH, SWITCH_LATEST, up } from './restore/support';

const UPGRADE = { id: 'pg18', upgradeTo: 18 };
const backup = { store: 'main', beforeChange: false };
const on = (postgres: string, ...restores: object[]) => fileWith({ postgres, restores, backup });
const UPGRADED = on('18.1', UPGRADE);

const backups = (world: World, archive: string) => world.archive(`${FOLDER}/${archive}`).backups;
const mark = (world: World) =>
  world.serving()[0].metadata.annotations?.['keelson.dev/next-archive'];
const prepare = (world: World, file = UPGRADED) => run(world, pulumiStep(file, 'Backup'));
const surveyOf = (world: World, { plan }: File) => survey(sessionOn(world), [plan]);
const holdData = (world: World, majorVersion: number) =>
  world.api.patch(world.serving()[0], { status: { pgDataImageInfo: { majorVersion } } });

async function begin(world: World, file = UPGRADED): Promise<void> {
  await prepare(world, file);
  holdData(world, 17);
  apply(world, file);
}

/** What the operator leaves behind: a new database system, in new pods. */
function finish(world: World): void {
  const server = world.serverOf(world.serving()[0])!;
  // The old server's last WAL goes to the new archive, and the new one's goes on from there.
  switchSegment(server, world.now);
  const wal = [...world.archive(`${FOLDER}/orders-pg18`).wal, ...server.unarchived];
  world.store.set(`${FOLDER}/orders-pg18`, { backups: [], wal });
  Object.assign(server, initdb('upgraded', 18), { segment: server.segment + 1 });
  for (const pod of world.api.list('Pod', { labels: { 'cnpg.io/podRole': 'instance' } }))
    world.api.delete(pod);
  holdData(world, 18);
}

async function upgraded(): Promise<World> {
  const world = await shop();
  await begin(world);
  finish(world);
  await run(world, pulumiStep(UPGRADED, 'Ready'));
  return world;
}

function runJob({ api }: World, phase: string): void {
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
    const world = await shop();
    expect(await surveyOf(world, UPGRADED)).toMatchObject({
      notices: [expect.stringContaining('from PostgreSQL 17 to 18')],
      upgrading: ['orders'],
      restoring: [],
    });
    await prepare(world);
    expect(backups(world, 'orders')).toHaveLength(2);
    expect(mark(world)).toBe('orders-pg18');
  });

  test('a database without backups is upgraded with no entry', async () => {
    const world = await shop();
    world.api.patch(world.cluster('orders'), { spec: { plugins: null } });
    const found = (postgres: string) => surveyOf(world, fileWith({ postgres, backup: false }));
    expect((await found('18.1')).upgrading).toEqual(['orders']);
    expect((await found('17.11')).upgrading).toEqual([]);
  });

  test('the command does the same, and nothing more when none is due', async () => {
    const world = await shop();
    expect(await prepareUpgrade(sessionOn(world), PLAIN.plan)).toBeUndefined();
    expect(mark(world)).toBeUndefined();
    const cleared = await prepareUpgrade(sessionOn(world), UPGRADED.plan);
    expect(cleared!.backup!.id).toBe(backups(world, 'orders')[1]!.id);
    expect(mark(world)).toBe('orders-pg18');
  });

  test.each<[string, (world: World) => unknown]>([
    ['is never upgraded without a new backup', crash],
    [
      'is never upgraded without a new backup',
      (world) => annotate(world, 'orders', { 'cnpg.io/fencedInstances': '["*"]' }),
    ],
    ['BackupFailed: exit status 4', (world) => (world.faults.backup = 'exit status 4')],
    ['archiving fails', (world) => (world.faults.archiving = 'AccessDenied')],
    [
      'archive orders-pg18 is already used',
      (world) => world.store.set(`${FOLDER}/orders-pg18`, world.archive(`${FOLDER}/orders`)),
    ],
  ])('nothing is marked when it says "%s"', async (message, spoil) => {
    const world = await shop();
    spoil(world);
    const refusal = await refusalOf(prepare(world));
    expect(refusal).toContain(message);
    expect(refusal).not.toContain('beforeChange');
    expect(mark(world)).toBeUndefined();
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
    const world = await shop();
    await killAt(world, 'step recover', restore(SWITCH));
    const file = on('18.1', SWITCH, UPGRADE);
    expect(await refusalOf(prepare(world, file))).toContain('one new entry at a time');
    expect(await refusalOf(run(world, abort(file)))).toContain('one new entry at a time');
    await run(world, restore(SWITCH));
    await prepare(world, file);
    expect(backups(world, 'orders-undo')).toHaveLength(2);
  });
});

describe('while it has not finished', () => {
  test("the old major's health does not count", async () => {
    const world = await shop();
    world.idle = true;
    await begin(world);
    expect(await refusalOf(run(world, pulumiStep(UPGRADED, 'Ready')))).toContain('To go back');
    expect(backups(world, 'orders-pg18')).toEqual([]);
  });

  test('a failed Job gives its log and the way back, which then is open', async () => {
    const world = await shop();
    await begin(world);
    runJob(world, 'Failed');
    expect(await refusalOf(run(world, pulumiStep(UPGRADED, 'Ready')))).toMatch(
      /could not load library postgis\n {2}Error: exit status 1\nTo go back, set "postgres" to 17/,
    );
    expect(await refusalOf(backUpNow(sessionOn(world), UPGRADED.plan))).toContain('To go back');
    expect((await surveyOf(world, PLAIN)).upgrading).toEqual(['orders']);
    await prepare(world, PLAIN);
    expect(mark(world)).toBe('orders');
  });

  test('a stale file does not interrupt pg_upgrade', async () => {
    const world = await shop();
    await begin(world);
    runJob(world, 'Running');
    expect(await refusalOf(prepare(world, PLAIN))).toContain('is being upgraded');
    expect(mark(world)).toBe('orders-pg18');
  });
});

describe('after an upgrade', () => {
  test('both archives are listed, each with its backups, and nothing is due', async () => {
    const world = await upgraded();
    await prepare(world);
    expect((await reportArchives(sessionOn(world), UPGRADED.plan)).archives).toMatchObject([
      { name: 'orders', state: 'superseded', backups: [{ major: 17 }, { major: 17 }] },
      { name: 'orders-pg18', state: 'in service', backups: [{ major: 18, restorable: true }] },
    ]);
    expect((await surveyOf(world, UPGRADED)).notices).toEqual([]);
  });

  test.each([[[]], [[SWITCH]]])('a file with only %j is told what it lacks', async (restores) => {
    expect(await refusalOf(surveyOf(await upgraded(), on('17.10', ...restores)))).toContain(
      "{ id: 'pg18', upgradeTo: 18 }",
    );
  });

  test('restores read either archive, and go back across majors', async () => {
    const world = await upgraded();
    const major = () => world.serverOf(world.serving()[0])!.major;
    const entries = [UPGRADE, SWITCH_LATEST, { ...SWITCH, id: 'old', from: 'orders' }];
    await up(world, on('18.1', ...entries.slice(0, 2)));
    expect(major()).toBe(18);
    const toItsEnd = on('17.10', UPGRADE, SWITCH_LATEST, {
      id: 'end',
      to: 'latest',
      from: 'orders',
    });
    expect((await surveyOf(world, toItsEnd)).notices[0]).toContain('before upgrade "pg18"');
    await up(world, on('17.10', ...entries));
    expect(major()).toBe(17);
    await up(world, on('18.1', ...entries, { id: 'back', backTo: 'orders' }));
    expect(major()).toBe(18);
    expect(world.violations).toEqual([]);
  });

  test('by the tree alone, the new archive gets a backup and the old one restores every commit', async () => {
    const world = await shop();
    await begin(world);
    world.write();
    world.idle = true;
    finish(world);
    world.wait(10);
    expect(backups(world, 'orders-pg18')).toMatchObject([{ server: { major: 18 } }]);
    await up(world, on('17.10', UPGRADE, { id: 'old', to: 'latest', from: 'orders' }));
    expect(world.rows()).toEqual(promised(world));
  });

  test.each([
    ['Pulumi', (world: World) => run(world, pulumiStep(UPGRADED, 'Ready'))],
    ['the command', (world: World) => backUpNow(sessionOn(world), UPGRADED.plan)],
  ])("%s gives the old archive the old server's last segment", async (_door, end) => {
    const world = await shop();
    await begin(world);
    finish(world);
    const last = world.archive(`${FOLDER}/orders-pg18`).wal.at(-1)!;
    await end(world);
    expect(world.archive(`${FOLDER}/orders`).wal.at(-1)).toEqual(last);
    expect(mark(world)).toBeUndefined();
  });

  test("a dry run for a time in the old archive's last segment says what adds that", async () => {
    const world = await shop();
    await begin(world);
    world.idle = true;
    world.wait(30);
    const time = new Date(world.now).toISOString();
    world.wait(2);
    world.write();
    finish(world);
    world.wait(10);
    const { plan } = on('17.10', UPGRADE, { id: 'old', to: { time }, from: 'orders' });
    const look = () => dryRun(sessionOn(world), lastRestore(plan)!);
    expect(await refusalOf(look())).toContain('run "keelson backup prod orders", which adds them');
    await backUpNow(sessionOn(world), UPGRADED.plan);
    expect(await look()).toContain('starting from backup');
  });

  test('a copy of the old archive waits until that has its last commits', async () => {
    const world = await shop();
    await begin(world);
    world.write();
    world.idle = true;
    finish(world);
    world.wait(10);
    const copy = fileWith(
      { postgres: '18.1', restores: [UPGRADE] },
      { copyOf: { database: 'orders', from: 'orders' } },
    );
    expect(await refusalOf(run(world, pulumiStep(copy)))).toContain(
      'run "keelson backup prod orders", which adds them',
    );
    await backUpNow(sessionOn(world), UPGRADED.plan);
    await run(world, pulumiStep(copy));
    expect(world.rows('staging', 'staging')).toEqual(promised(world));
  });

  test('it may stand between two restores of the journal', async () => {
    const world = await shop();
    await up(world, on('17.10', SWITCH));
    await begin(world, on('18.1', SWITCH, UPGRADE));
    finish(world);
    await run(world, pulumiStep(on('18.1', SWITCH, UPGRADE), 'Ready'));
    const file = on('18.1', SWITCH, UPGRADE, { id: 'later', to: 'latest' });
    await up(world, file);
    expect((await surveyOf(world, file)).notices).toEqual([]);
  });

  test('a total loss is recovered from the newest archive that has a backup', async () => {
    const world = await upgraded();
    loseEverythingButTheStore(world);
    const advice = () => refusalOf(run(world, pulumiStep(UPGRADED)));
    expect(await advice()).toMatch(/archive orders-pg18 .*as far as that, append/s);
    world.store.delete(`${FOLDER}/orders-pg18`);
    expect(await advice()).toMatch(/set "postgres" to 17 and append.*from: 'orders'/s);
  });

  test('the same file starts a new environment', async () => {
    const world = emptyWorld();
    await run(world, (session) => provideSecrets(session, UPGRADED.plan.secrets));
    await up(world, UPGRADED);
    // One from each of its two schedules.
    expect(backups(world, 'orders-pg18').map(({ server }) => server.major)).toEqual([18, 18]);
  });
});
