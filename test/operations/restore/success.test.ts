// What must be shown before a restore counts as finished.
import {
  abort,
  command,
  fileWith,
  journalOf,
  pulumiStep,
} from '../../support/cluster/postgres/entry-points';
import { isHeld, suspendAsOwner } from '../../support/cluster/gitops';
import { killAt, meddling } from '../../support/cluster/faults';
import { HAS_ROWS } from '../../support/cluster/postgres/session';
import {
  apply,
  FOLDER,
  GOOD_TIME,
  PLAIN,
  promised,
  putSecret,
  refusalOf,
  rewoundTo,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import {
  annotate,
  expectOldIntact,
  expectRefusal,
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  replaceCluster,
  restore,
  SWITCH,
  SWITCH_LATEST,
  timeIn,
} from './support';

describe('success', () => {
  test('a manifest that admission refuses is found out before the purge', async () => {
    const world = await shop('flux');
    world.faults.admission = 'images must be signed';
    expect(await expectRefusal(world, IN_PLACE)).toContain('images must be signed');
  });

  test('a recovery that outlasts its time is not rolled back, and the next run takes it up', async () => {
    const world = await shop('flux');
    const slow = restore({ ...IN_PLACE, rehearse: false, timeoutMinutes: 1 });
    world.faults.recoverySeconds = 100;
    expect(await refusalOf(run(world, slow))).toMatch(/^RecoveryFailed: after 60 s/);
    const { uid } = world.cluster('orders').metadata;
    world.wait(200);
    expect(isHeld(world)).toBe(true);

    await run(world, slow);
    expect(world.cluster('orders').metadata.uid).toBe(uid);
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test('the Database objects of the old Cluster go without their finalizer, so nothing is dropped', async () => {
    const world = await shop();
    const finalizers: unknown[] = [];
    const look = () =>
      finalizers.push(world.api.get('Database', 'orders-audit', 'shop').metadata.finalizers);
    look();
    await meddling(world, 'delete Database orders-audit', look, restore(SWITCH));
    expect(finalizers).toEqual([['cnpg.io/deleteDatabase'], undefined]);
  });

  test('a password that was changed after the backup works afterwards', async () => {
    const world = await shop();
    putSecret(world, 'orders-role-reader', { password: 'rotated' });
    await run(world, restore(SWITCH));
    expect(world.serverOf(world.cluster('orders-undo'))!.passwords.reader).toBe(btoa('rotated'));
  });

  test('a published password that does not work fails the restore before clients move', async () => {
    const world = await shop();
    putSecret(world, 'orders-role-reader', { password: 'rotated' });
    world.faults.stalePasswords = true;
    const message = await refusalOf(run(world, restore(SWITCH)));
    expect(message).toMatch(/^VerifyFailed: .*password authentication failed for user "reader"/);
    expect(message).not.toContain('rotated');
    expectOldIntact(world);
  });

  test.each([SWITCH, IN_PLACE])("the user's checks decide whether %j goes on", async (entry) => {
    const world = await shop();
    world.write({ drop: true });
    const emptied = timeIn(world);
    const good = world.snapshot();
    const file = (time: string) =>
      fileWith({ checks: [HAS_ROWS], restores: [{ ...entry, to: { time } }] });

    const message = await refusalOf(run(world, pulumiStep(file(emptied))));
    expect(message).toMatch(/^VerifyFailed: the check .* it returned false/);
    expectOldIntact(world);
    await run(good, pulumiStep(file(GOOD_TIME)));
    expect(good.rows()).toEqual(rewoundTo(good, GOOD_TIME));
  });

  test('without a backup in the new archive it is not finished, and says so', async () => {
    const world = await shop();
    world.faults.backup = 'the upload was cut short';
    const message = await refusalOf(run(world, restore(SWITCH)));
    expect(message).toMatch(/^BackupFailed: the upload was cut short.*\n.*may have no backup yet/);
    world.faults.backup = undefined;
    await run(world, restore(SWITCH));
    expect(world.archive(`${FOLDER}/orders-undo`).backups.at(-1)!.id).toBe(
      lastRecord(world).backup,
    );
  });

  test('a healthy Cluster that started empty over a used archive is not reported ready', async () => {
    const world = await shop();
    replaceCluster(world, {});
    apply(world, PLAIN);
    const message = await refusalOf(run(world, pulumiStep(PLAIN, 'Ready')));
    expect(message).toMatch(/^ArchiveExists: .*another database system/);

    world.store.set(`${FOLDER}/orders`, { ...world.archive(`${FOLDER}/orders`), backups: [] });
    expect(await refusalOf(run(world, pulumiStep(PLAIN, 'Ready')))).toContain(
      'Expected empty archive',
    );
  });

  test.each([
    ['step drain', SWITCH_LATEST],
    ['step promote', SWITCH_LATEST],
    ['step serve', SWITCH_LATEST],
    ['step purge', IN_PLACE_LATEST],
  ])('a fence that someone lifts before %s stops the restore', async (moment, entry) => {
    const world = await shop();
    await killAt(world, moment, restore(entry));
    annotate(world, 'orders', { 'cnpg.io/fencedInstances': null });
    world.wait(5);
    expect(await refusalOf(run(world, restore(entry)))).toContain('someone lifted the fence');
    await run(world, abort(PLAIN));
    expect(world.rows()).toEqual(promised(world));
  });
});

test("an abort does not lift the owner's own suspension or fence", async () => {
  const world = await shop('flux');
  suspendAsOwner(world);
  annotate(world, 'orders', { 'cnpg.io/fencedInstances': '["orders-2"]' });
  await killAt(world, 'step drain', command(PLAIN, { entry: IN_PLACE }));
  await run(world, abort(PLAIN));
  expect(isHeld(world)).toBe(true);
  expect(journalOf(world).holds).toEqual([]);
  expect(world.cluster('orders').metadata.annotations).toMatchObject({
    'cnpg.io/fencedInstances': '["orders-2"]',
  });
});
