import { reportArchives } from '../../../operations/archive-report';
import { backUpNow } from '../../../operations/requested-backup';
import {
  abort,
  command,
  fileWith,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { killAt } from '../../support/cluster/faults';
import { switchSegment } from '../../support/cluster/postgres/server';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  apply,
  crash,
  FOLDER,
  GOOD_TIME,
  lastWal,
  loseEverythingButTheStore,
  loseSegment,
  PLAIN,
  promised,
  refusalOf,
  rewoundTo,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import {
  expectOldIntact,
  expectRefusal,
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  restore,
  SWITCH,
  SWITCH_LATEST,
} from './support';

const RESET = 'Connection reset by peer';
const HALVED = 'Compressed file ended before the end-of-stream marker was reached';

const archive = (world: World) => world.archive(`${FOLDER}/orders`);
const backUp = async (world: World) => (await backUpNow(sessionOn(world), PLAIN.plan)).id;
const creations = (world: World) => world.deeds.filter(({ what }) => what === 'created').length;

/** Makes a segment between the backup and `GOOD_TIME` fail to download. */
function failMiddle(world: World, says: string, times?: number): string {
  const { name } = archive(world).wal.findLast(({ time }) => time < Date.parse(GOOD_TIME))!;
  world.faults.download = { segment: name, says, times };
  return name;
}

describe('the last segment of a dead database', () => {
  const UNSEALED = { ...SWITCH_LATEST, acceptArchiveEnd: true };
  async function dead(times?: number): Promise<[World, number[]]> {
    const world = await shop();
    crash(world);
    world.faults.download = { segment: lastWal(world), says: RESET, times };
    const end = archive(world).wal.at(-1)!.commits.at(-1)!.lsn;
    return [world, promised(world, ({ lsn }) => lsn <= end)];
  }

  test('that fails to download once is in the restored data', async () => {
    const [world, archived] = await dead(1);
    world.idle = true;
    await run(world, restore(UNSEALED));
    expect(world.rows()).toEqual(archived);
    expect(creations(world)).toBe(2);
  });

  test('that vanishes after the gate is still demanded', async () => {
    const [world] = await dead(0);
    await killAt(world, 'step recover', restore(UNSEALED));
    loseSegment(world, -1);
    expect(await refusalOf(run(world, restore(UNSEALED)))).toMatch(
      /^ArchiveUnreadable: its replay/,
    );
  });

  test('that never downloads stops the restore, which then resumes', async () => {
    const [world, archived] = await dead();
    world.idle = true;
    expect(await refusalOf(run(world, restore(UNSEALED)))).toMatch(/^ArchiveUnreadable: /);
    expect(world.serving()).toEqual([]);
    world.faults.download = undefined;
    await run(world, restore(UNSEALED));
    expect(world.rows()).toEqual(archived);
  });
});

describe('a segment before the target', () => {
  test('that fails to download once costs a second recovery, and no data', async () => {
    const world = await shop();
    failMiddle(world, RESET, 1);
    await run(world, restore(SWITCH));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    expect(creations(world)).toBe(2);
  });

  test('that never downloads is not called the end of the archive', async () => {
    const world = await shop();
    const segment = failMiddle(world, RESET);
    const message = await refusalOf(run(world, restore(SWITCH)));
    expect(message).toMatch(new RegExp(`^ArchiveUnreadable: WAL ${segment} .*${RESET}`));
    expect(message).not.toContain('earlier');
    expect(creations(world)).toBe(3);
    expectOldIntact(world);
  });

  test('is not blamed on the target when the seal lies after that', async () => {
    const world = await shop();
    world.faults.recoveryLog = 'recovery ended before configured recovery target was reached';
    expect(await refusalOf(run(world, restore(SWITCH)))).toMatch(
      /^ArchiveUnreadable: .*the archive goes on past the target/,
    );
  });

  test.each([
    ['a time', SWITCH],
    ['"latest", on a standby', SWITCH_LATEST],
  ])('that is damaged is named by a restore to %s, which then resumes', async (_to, entry) => {
    const world = await shop();
    const segment = failMiddle(world, HALVED);
    expect(await refusalOf(run(world, restore(entry)))).toMatch(
      new RegExp(`^DamagedWal: WAL ${segment} is damaged in the store: .*${HALVED}`),
    );
    expect(creations(world)).toBe(1);
    expectOldIntact(world);
    world.faults.download = undefined;
    await run(world, restore(entry));
    expect(world.rows()).toEqual(entry === SWITCH ? rewoundTo(world, GOOD_TIME) : promised(world));
  });

  test('that is put back gets a fresh rehearsal', async () => {
    const world = await shop();
    failMiddle(world, HALVED);
    expect(await refusalOf(run(world, restore(IN_PLACE_LATEST)))).toContain('at step rehearse');
    world.faults.download = undefined;
    await run(world, restore(IN_PLACE_LATEST));
    expect(world.rows()).toEqual(promised(world));
  });

  test('leaves no table loaded from short data', async () => {
    const world = await shop();
    failMiddle(world, RESET);
    const table = { name: 'public.orders', database: 'orders' };
    const load = command(PLAIN, { entry: { id: 'found', to: 'latest' }, table });
    expect(await refusalOf(run(world, load))).toMatch(/^ArchiveUnreadable: /);
    expect(world.serverOf(world.cluster('orders'))!.log.filter((it) => it.sideTable)).toEqual([]);
  });
});

test('a failed recovery whose Job has since succeeded does not use up the new archive', async () => {
  const world = await shop();
  world.faults.recoveryLog = 'An error occurred (AccessDenied)';
  expect(await refusalOf(run(world, restore(SWITCH)))).toMatch(/^BadCredentials: /);
  world.faults.recoveryLog = undefined;
  world.api.delete(world.api.get('Pod', 'orders-undo-1-full-recovery-a', 'shop'));
  world.wait(10);
  switchSegment(world.serverOf(world.cluster('orders-undo'))!, world.now);
  world.wait(5);
  expect(world.archive(`${FOLDER}/orders-undo`).wal).toHaveLength(1);
  await run(world, restore(SWITCH));
  expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
});

describe('a backup that cannot be unpacked', () => {
  test('is passed over for an older one, also after the purge', async () => {
    const world = await shop();
    world.faults.damagedBackups = [await backUp(world)];
    await run(world, restore(IN_PLACE_LATEST));
    expect(world.rows()).toEqual(promised(world));
    expect(lastRecord(world).point!.backup).toBe(archive(world).backups[0]!.id);
    expect(creations(world)).toBe(3);
  });

  test('and is the only one is replaced as the failure says', async () => {
    const world = await shop();
    world.faults.damagedBackups = [archive(world).backups[0]!.id];
    expect(await refusalOf(run(world, restore(SWITCH_LATEST)))).toMatch(
      /^DamagedBackup: .*pg_controldata.*take a new one with "keelson backup prod orders"/,
    );
    await backUp(world);
    await run(world, command(PLAIN));
    expect(world.rows()).toEqual(promised(world));
  });

  test('is not replaced by a new one for a time in the past', async () => {
    const world = await shop();
    world.faults.damagedBackups = [archive(world).backups[0]!.id];
    expect(await refusalOf(run(world, restore(SWITCH)))).not.toContain('keelson backup');
    world.faults.damagedBackups = [];
    await run(world, restore(SWITCH));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });
});

test('a backup that lacks a file is neither recoverable nor enough for a deployment', async () => {
  const world = await shop();
  const only = { ...archive(world).backups[0]!, lacksFiles: true };
  world.store.set(`${FOLDER}/orders`, { ...archive(world), backups: [only] });
  expect((await reportArchives(sessionOn(world), PLAIN.plan)).archives).toMatchObject([
    { windows: [], backups: [], incomplete: [only.id] },
  ]);
  expect(await expectRefusal(world, SWITCH)).toMatch(/^DamagedBackup: .*lacks some of its files/);
  await run(world, pulumiStep(PLAIN, 'Ready'));
  expect(archive(world).backups).toHaveLength(2);
});

test('after a total loss, nobody is told to delete an archive whose backup lacks a file', async () => {
  const world = await shop();
  const only = { ...archive(world).backups[0]!, lacksFiles: true };
  world.store.set(`${FOLDER}/orders`, { ...archive(world), backups: [only] });
  loseEverythingButTheStore(world);
  expect(await refusalOf(run(world, pulumiStep(PLAIN)))).toContain(
    `Its backup ${only.id} lacks some of its files; put them back`,
  );
});

describe('retention is told to spare the backup', () => {
  const PAUSED = { ...IN_PLACE, rehearse: false, pause: true };

  test.each([
    ['its end', command(PLAIN, {}, true)],
    ['an abort', abort(PLAIN)],
  ])('from the gate of a restore until %s', async (_end, end) => {
    const world = await shop();
    await run(world, command(PLAIN, { entry: PAUSED }));
    expect(archive(world).kept).toBe(archive(world).backups[0]!.id);
    await run(world, end);
    expect(archive(world).kept).toBeUndefined();
  });

  test('and a store that is down does not stop the abort', async () => {
    const world = await shop();
    await killAt(world, 'step recover', restore(SWITCH));
    world.faults.listing = 'no route to host';
    const session = sessionOn(world);
    expect((await abort(restoring(SWITCH))(session)).state).toBe('aborted');
    expect(session.lines).toContainEqual(expect.stringContaining('/annotations/ in the store'));
  });

  test('but never by a copy', async () => {
    const world = await shop();
    const copy = pulumiStep(fileWith({}, { copyOf: { database: 'orders' } }));
    await killAt(world, 'step verify', copy);
    expect(archive(world).kept).toBeUndefined();
  });
});

describe('a tablespace', () => {
  const tablespaces = [{ name: 'cold', storage: { size: '100Gi' } }];
  const withCold = (...restores: object[]) =>
    fileWith({ restores, overrides: { Cluster: { spec: { tablespaces } } } });

  async function added(): Promise<World> {
    const world = await shop();
    apply(world, withCold());
    await run(world, pulumiStep(withCold(), 'Ready'));
    return world;
  }

  test('gets a backup after it is added, and its volume counts in a restore', async () => {
    const world = await added();
    expect(archive(world).backups.map(({ server }) => server.tablespaces)).toEqual([
      undefined,
      ['cold'],
    ]);
    world.faults.backupBytes = 90 * 2 ** 30;
    await run(world, pulumiStep(withCold(SWITCH_LATEST)));
    expect(world.rows()).toEqual(promised(world));
  });

  test('that the backup has and the file lacks is refused', async () => {
    expect(await expectRefusal(await added(), SWITCH_LATEST)).toMatch(
      /^NoCapacity: .*has the tablespace cold/,
    );
  });
});
