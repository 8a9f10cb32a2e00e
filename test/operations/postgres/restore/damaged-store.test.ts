import { reportArchives } from '../../../../operations/postgres/manage-archives/report-archives';
import { backUpNow } from '../../../../operations/postgres/upgrade/backup-first';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import {
  abort,
  command,
  fileWith,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import {
  crash,
  FOLDER,
  GOOD_TIME,
  lastWal,
  loseEverythingButTheStore,
  loseSegment,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { switchSegment } from '../../../support/cluster/postgres/server';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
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

const archive = (k8s: FakeCluster) => k8s.pg.archive(`${FOLDER}/orders`);
const backUp = async (k8s: FakeCluster) => (await backUpNow(sessionOn(k8s), PLAIN.plan)).id;
const creations = (k8s: FakeCluster) =>
  k8s.recorder.events.filter(({ what }) => what === 'created').length;

/** Makes a segment between the backup and `GOOD_TIME` fail to download. */
function failMiddle(k8s: FakeCluster, says: string, times?: number): string {
  const { name } = archive(k8s).wal.findLast(({ time }) => time < Date.parse(GOOD_TIME))!;
  k8s.faults.download = { segment: name, says, times };
  return name;
}

describe('the last segment of a dead database', () => {
  const UNSEALED = { ...SWITCH_LATEST, acceptArchiveEnd: true };
  async function dead(times?: number): Promise<[FakeCluster, number[]]> {
    const k8s = await shop();
    crash(k8s);
    k8s.faults.download = { segment: lastWal(k8s), says: RESET, times };
    const end = archive(k8s).wal.at(-1)!.commits.at(-1)!.lsn;
    return [k8s, promised(k8s, ({ lsn }) => lsn <= end)];
  }

  test('that fails to download once is in the restored data', async () => {
    const [k8s, archived] = await dead(1);
    k8s.pg.idle = true;
    await run(k8s, restore(UNSEALED));
    expect(k8s.pg.rows()).toEqual(archived);
    expect(creations(k8s)).toBe(2);
  });

  test('that vanishes after the WAL check is still demanded', async () => {
    const [k8s] = await dead(0);
    await killAt(k8s, 'step recover', restore(UNSEALED));
    loseSegment(k8s, -1);
    expect(await refusalOf(run(k8s, restore(UNSEALED)))).toMatch(/^ArchiveUnreadable: its replay/);
  });

  test('that never downloads stops the restore, which then resumes', async () => {
    const [k8s, archived] = await dead();
    k8s.pg.idle = true;
    expect(await refusalOf(run(k8s, restore(UNSEALED)))).toMatch(/^ArchiveUnreadable: /);
    expect(k8s.pg.serving()).toEqual([]);
    k8s.faults.download = undefined;
    await run(k8s, restore(UNSEALED));
    expect(k8s.pg.rows()).toEqual(archived);
  });
});

describe('a segment before the target', () => {
  test('that fails to download once costs a second recovery, and no data', async () => {
    const k8s = await shop();
    failMiddle(k8s, RESET, 1);
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    expect(creations(k8s)).toBe(2);
  });

  test('that never downloads is not called the end of the archive', async () => {
    const k8s = await shop();
    const segment = failMiddle(k8s, RESET);
    const message = await refusalOf(run(k8s, restore(SWITCH)));
    expect(message).toMatch(new RegExp(`^ArchiveUnreadable: WAL ${segment} .*${RESET}`));
    expect(message).not.toContain('earlier');
    expect(creations(k8s)).toBe(3);
    expectOldIntact(k8s);
  });

  test('is not blamed on the target when the marker commit lies after that', async () => {
    const k8s = await shop();
    k8s.faults.recoveryLog = 'recovery ended before configured recovery target was reached';
    expect(await refusalOf(run(k8s, restore(SWITCH)))).toMatch(
      /^ArchiveUnreadable: .*the archive goes on past the target/,
    );
  });

  test.each([
    ['a time', SWITCH],
    ['"latest", on a standby', SWITCH_LATEST],
  ])('that is damaged is named by a restore to %s, which then resumes', async (_to, entry) => {
    const k8s = await shop();
    const segment = failMiddle(k8s, HALVED);
    expect(await refusalOf(run(k8s, restore(entry)))).toMatch(
      new RegExp(`^DamagedWal: WAL ${segment} is damaged in the store: .*${HALVED}`),
    );
    expect(creations(k8s)).toBe(1);
    expectOldIntact(k8s);
    k8s.faults.download = undefined;
    await run(k8s, restore(entry));
    expect(k8s.pg.rows()).toEqual(entry === SWITCH ? rewoundTo(k8s, GOOD_TIME) : promised(k8s));
  });

  test('that is put back gets a fresh rehearsal', async () => {
    const k8s = await shop();
    failMiddle(k8s, HALVED);
    expect(await refusalOf(run(k8s, restore(IN_PLACE_LATEST)))).toContain('at step rehearse');
    k8s.faults.download = undefined;
    await run(k8s, restore(IN_PLACE_LATEST));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test('leaves no table loaded from short data', async () => {
    const k8s = await shop();
    failMiddle(k8s, RESET);
    const table = { name: 'public.orders', database: 'orders' };
    const load = command(PLAIN, { entry: { id: 'found', to: 'latest' }, table });
    expect(await refusalOf(run(k8s, load))).toMatch(/^ArchiveUnreadable: /);
    expect(k8s.pg.serverOf(k8s.pg.cluster('orders'))!.log.filter((it) => it.sideTable)).toEqual([]);
  });
});

test('a failed recovery whose Job has since succeeded does not use up the new archive', async () => {
  const k8s = await shop();
  k8s.faults.recoveryLog = 'An error occurred (AccessDenied)';
  expect(await refusalOf(run(k8s, restore(SWITCH)))).toMatch(/^BadCredentials: /);
  k8s.faults.recoveryLog = undefined;
  k8s.api.delete(k8s.api.get('Pod', 'orders-undo-1-full-recovery-a', 'shop'));
  k8s.wait(10);
  switchSegment(k8s.pg.serverOf(k8s.pg.cluster('orders-undo'))!, k8s.now);
  k8s.wait(5);
  expect(k8s.pg.archive(`${FOLDER}/orders-undo`).wal).toHaveLength(1);
  await run(k8s, restore(SWITCH));
  expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
});

describe('a backup that cannot be unpacked', () => {
  test('is passed over for an older one, also after the purge', async () => {
    const k8s = await shop();
    k8s.faults.damagedBackups = [await backUp(k8s)];
    await run(k8s, restore(IN_PLACE_LATEST));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
    expect(lastRecord(k8s).point!.backup).toBe(archive(k8s).backups[0]!.id);
    expect(creations(k8s)).toBe(3);
  });

  test('and is the only one is replaced as the failure says', async () => {
    const k8s = await shop();
    k8s.faults.damagedBackups = [archive(k8s).backups[0]!.id];
    expect(await refusalOf(run(k8s, restore(SWITCH_LATEST)))).toMatch(
      /^DamagedBackup: .*pg_controldata.*take a new one with "keelson backup prod orders"/,
    );
    await backUp(k8s);
    await run(k8s, command(PLAIN));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test('is not replaced by a new one for a time in the past', async () => {
    const k8s = await shop();
    k8s.faults.damagedBackups = [archive(k8s).backups[0]!.id];
    expect(await refusalOf(run(k8s, restore(SWITCH)))).not.toContain('keelson backup');
    k8s.faults.damagedBackups = [];
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });
});

test('a backup that lacks a file is neither recoverable nor enough for a deployment', async () => {
  const k8s = await shop();
  const only = { ...archive(k8s).backups[0]!, lacksFiles: true };
  k8s.pg.store.set(`${FOLDER}/orders`, { ...archive(k8s), backups: [only] });
  expect((await reportArchives(sessionOn(k8s), PLAIN.plan)).archives).toMatchObject([
    { windows: [], backups: [], incomplete: [only.id] },
  ]);
  expect(await expectRefusal(k8s, SWITCH)).toMatch(/^DamagedBackup: .*lacks some of its files/);
  await run(k8s, pulumiStep(PLAIN, 'Ready'));
  expect(archive(k8s).backups).toHaveLength(2);
});

test('after a total loss, nobody is told to delete an archive whose backup lacks a file', async () => {
  const k8s = await shop();
  const only = { ...archive(k8s).backups[0]!, lacksFiles: true };
  k8s.pg.store.set(`${FOLDER}/orders`, { ...archive(k8s), backups: [only] });
  loseEverythingButTheStore(k8s);
  expect(await refusalOf(run(k8s, pulumiStep(PLAIN)))).toContain(
    `Its backup ${only.id} lacks some of its files; put them back`,
  );
});

describe('retention is told to spare the backup', () => {
  const PAUSED = { ...IN_PLACE, rehearse: false, pause: true };

  test.each([
    ['its end', command(PLAIN, {}, true)],
    ['an abort', abort(PLAIN)],
  ])('from the WAL check of a restore until %s', async (_end, end) => {
    const k8s = await shop();
    await run(k8s, command(PLAIN, { entry: PAUSED }));
    expect(archive(k8s).kept).toBe(archive(k8s).backups[0]!.id);
    await run(k8s, end);
    expect(archive(k8s).kept).toBeUndefined();
  });

  test('and a store that is down does not stop the abort', async () => {
    const k8s = await shop();
    await killAt(k8s, 'step recover', restore(SWITCH));
    k8s.faults.listing = 'no route to host';
    const session = sessionOn(k8s);
    expect((await abort(restoring(SWITCH))(session)).state).toBe('aborted');
    expect(session.lines).toContainEqual(expect.stringContaining('/annotations/ in the store'));
  });

  test('but never by a copy', async () => {
    const k8s = await shop();
    const copy = pulumiStep(fileWith({}, { copyOf: { database: 'orders' } }));
    await killAt(k8s, 'step verify', copy);
    expect(archive(k8s).kept).toBeUndefined();
  });
});

describe('a tablespace', () => {
  const tablespaces = [{ name: 'cold', storage: { size: '100Gi' } }];
  const withCold = (...restores: object[]) =>
    fileWith({ restores, overrides: { Cluster: { spec: { tablespaces } } } });

  async function added(): Promise<FakeCluster> {
    const k8s = await shop();
    k8s.apply(...withCold().plan.objects);
    await run(k8s, pulumiStep(withCold(), 'Ready'));
    return k8s;
  }

  test('gets a backup after it is added, and its volume counts in a restore', async () => {
    const k8s = await added();
    expect(archive(k8s).backups.map(({ server }) => server.tablespaces)).toEqual([
      undefined,
      ['cold'],
    ]);
    k8s.faults.backupBytes = 90 * 2 ** 30;
    await run(k8s, pulumiStep(withCold(SWITCH_LATEST)));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test('that the backup has and the file lacks is refused', async () => {
    expect(await expectRefusal(await added(), SWITCH_LATEST)).toMatch(
      /^NoCapacity: .*has the tablespace cold/,
    );
  });
});
