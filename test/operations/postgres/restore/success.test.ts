// What must be shown before a restore counts as finished.
import { interrupting, killAt } from '../../../support/cluster/faults';
import {
  abort,
  command,
  fileWith,
  journalOf,
  pulumiStep,
} from '../../../support/cluster/postgres/entry-points';
import {
  FOLDER,
  GOOD_TIME,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { HAS_ROWS } from '../../../support/cluster/postgres/session';
import { refusalOf, run } from '../../../support/cluster/session';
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
    const k8s = await shop('flux');
    k8s.faults.admission = 'images must be signed';
    expect(await expectRefusal(k8s, IN_PLACE)).toContain('images must be signed');
  });

  test('a recovery that outlasts its time is not rolled back, and the next run takes it up', async () => {
    const k8s = await shop('flux');
    const slow = restore({ ...IN_PLACE, rehearse: false, timeoutMinutes: 1 });
    k8s.faults.recoverySeconds = 100;
    expect(await refusalOf(run(k8s, slow))).toMatch(/^RecoveryFailed: after 60 s/);
    const { uid } = k8s.pg.cluster('orders').metadata;
    k8s.wait(200);
    expect(k8s.gitops.isHeld()).toBe(true);

    await run(k8s, slow);
    expect(k8s.pg.cluster('orders').metadata.uid).toBe(uid);
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('the Database objects of the old Cluster go without their finalizer, so nothing is dropped', async () => {
    const k8s = await shop();
    const finalizers: unknown[] = [];
    const look = () =>
      finalizers.push(k8s.api.get('Database', 'orders-audit', 'shop').metadata.finalizers);
    look();
    await interrupting(k8s, 'delete Database orders-audit', look, restore(SWITCH));
    expect(finalizers).toEqual([['cnpg.io/deleteDatabase'], undefined]);
  });

  test('a password that was changed after the backup works afterwards', async () => {
    const k8s = await shop();
    k8s.putSecret('shop/orders-role-reader', { password: 'rotated' });
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.serverOf(k8s.pg.cluster('orders-undo'))!.passwords.reader).toBe(btoa('rotated'));
  });

  test('a published password that does not work fails the restore before clients move', async () => {
    const k8s = await shop();
    k8s.putSecret('shop/orders-role-reader', { password: 'rotated' });
    k8s.faults.stalePasswords = true;
    const message = await refusalOf(run(k8s, restore(SWITCH)));
    expect(message).toMatch(/^VerifyFailed: .*password authentication failed for user "reader"/);
    expect(message).not.toContain('rotated');
    expectOldIntact(k8s);
  });

  test.each([SWITCH, IN_PLACE])("the user's checks decide whether %j goes on", async (entry) => {
    const k8s = await shop();
    k8s.pg.write({ drop: true });
    const emptied = timeIn(k8s);
    const good = k8s.snapshot();
    const file = (time: string) =>
      fileWith({ checks: [HAS_ROWS], restores: [{ ...entry, to: { time } }] });

    const message = await refusalOf(run(k8s, pulumiStep(file(emptied))));
    expect(message).toMatch(/^VerifyFailed: the check .* it returned false/);
    expectOldIntact(k8s);
    await run(good, pulumiStep(file(GOOD_TIME)));
    expect(good.pg.rows()).toEqual(rewoundTo(good, GOOD_TIME));
  });

  test('without a backup in the new archive it is not finished, and says so', async () => {
    const k8s = await shop();
    k8s.faults.backup = 'the upload was cut short';
    const message = await refusalOf(run(k8s, restore(SWITCH)));
    expect(message).toMatch(/^BackupFailed: the upload was cut short.*\n.*may have no backup yet/);
    k8s.faults.backup = undefined;
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.archive(`${FOLDER}/orders-undo`).backups.at(-1)!.id).toBe(lastRecord(k8s).backup);
  });

  test('a healthy Cluster that started empty over a used archive is not reported ready', async () => {
    const k8s = await shop();
    replaceCluster(k8s, {});
    k8s.apply(...PLAIN.plan.objects);
    const message = await refusalOf(run(k8s, pulumiStep(PLAIN, 'Ready')));
    expect(message).toMatch(/^ArchiveExists: .*another database system/);

    k8s.pg.store.set(`${FOLDER}/orders`, { ...k8s.pg.archive(`${FOLDER}/orders`), backups: [] });
    expect(await refusalOf(run(k8s, pulumiStep(PLAIN, 'Ready')))).toContain(
      'Expected empty archive',
    );
  });

  test.each([
    ['step drain', SWITCH_LATEST],
    ['step promote', SWITCH_LATEST],
    ['step serve', SWITCH_LATEST],
    ['step purge', IN_PLACE_LATEST],
  ])('a fence that someone lifts before %s stops the restore', async (moment, entry) => {
    const k8s = await shop();
    await killAt(k8s, moment, restore(entry));
    annotate(k8s, 'orders', { 'cnpg.io/fencedInstances': null });
    k8s.wait(5);
    expect(await refusalOf(run(k8s, restore(entry)))).toContain('someone lifted the fence');
    await run(k8s, abort(PLAIN));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });
});

test("an abort does not lift the owner's own suspension or fence", async () => {
  const k8s = await shop('flux');
  k8s.gitops.suspendAsOwner();
  annotate(k8s, 'orders', { 'cnpg.io/fencedInstances': '["orders-2"]' });
  await killAt(k8s, 'step drain', command(PLAIN, { entry: IN_PLACE }));
  await run(k8s, abort(PLAIN));
  expect(k8s.gitops.isHeld()).toBe(true);
  expect(journalOf(k8s).holds).toEqual([]);
  expect(k8s.pg.cluster('orders').metadata.annotations).toMatchObject({
    'cnpg.io/fencedInstances': '["orders-2"]',
  });
});
