// Clients are cut off as late as can be, and never left so while the old Cluster could serve.
import { ApiError } from '../../../operations/cluster/api';
import { pauseNotice } from '../../../operations/restore/driver';
import { abort, command, restoring } from '../../support/cluster/postgres/entry-points';
import { meddling } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import { promised, refusalOf, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import {
  expectOldIntact,
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  restore,
  SWITCH_LATEST,
} from './support';

const killPrimary = (world: World) => () => {
  world.serverOf(world.cluster('orders'))!.process = 'killed';
};

function longestOutage({ acknowledged }: World): number {
  const gaps = acknowledged.slice(1).map(({ time }, index) => time - acknowledged[index]!.time);
  return Math.max(...gaps) / 1000;
}

function expectEveryCommit(world: World, cluster: string): void {
  expect(world.serving().map(({ metadata }) => metadata.name)).toEqual([cluster]);
  expect(world.rows()).toEqual(promised(world));
  expect(world.violations).toEqual([]);
}

test('a slow store does not lengthen the outage of a switch to latest', async () => {
  const world = await shop();
  const slow = () => (world.faults.archiveLagSeconds = 150);
  await meddling(world, 'step recover', slow, restore(SWITCH_LATEST));
  expectEveryCommit(world, 'orders-undo');
  expect(longestOutage(world)).toBeLessThan(15);
  expect(world.serverOf(world.cluster('orders'))!.unarchived).toEqual([]);
});

test.each([false, true])(
  'clients wait for no restart and no look into the archive (noStreaming: %s)',
  async (noStreaming) => {
    const world = await shop();
    Object.assign(world.faults, { restartSeconds: 30, lookupSeconds: 30, noStreaming });
    await run(world, restore(SWITCH_LATEST));
    expectEveryCommit(world, 'orders-undo');
    expect(longestOutage(world)).toBeLessThan(15);
    const cluster = world.cluster('orders-undo');
    expect(world.serverOf(cluster)!.overrides).toEqual({});
    expect(cluster.spec.postgresql).not.toHaveProperty('enableAlterSystem');
  },
);

test('a standby whose stream breaks at the fence takes the rest from the archive', async () => {
  const world = await shop();
  const disconnect = () => (world.faults.noStreaming = true);
  await meddling(world, 'step fence', disconnect, restore(SWITCH_LATEST));
  expectEveryCommit(world, 'orders-undo');
});

test.each([
  ['at the fence', false, 'Put the cause right'],
  ['after the promotion', true, 'End it with'],
])('a replica that is lost %s soon gives clients back', async (_when, promoted, next) => {
  const world = await shop();
  const session = sessionOn(world, async ({ name }, effect) => {
    const isLost = promoted
      ? world.cluster('orders-undo')?.spec.replica.enabled === false
      : world.serving().length === 0;
    if (isLost && name === 'alterSystem orders-undo-2') throw new ApiError(0, 'it is gone');
    return effect();
  });
  const message = await refusalOf(restore(SWITCH_LATEST)(session));
  expect(message).toMatch(/every instance to answer: it is gone.*serves again/s);
  expect(message).toContain(next);
  world.wait(10);
  expectEveryCommit(world, 'orders');
  expect(longestOutage(world)).toBeLessThan(30);
});

test('a standby that cannot stream catches up through the archive', async () => {
  const world = await shop();
  world.faults.noStreaming = true;
  await run(world, restore(SWITCH_LATEST));
  expectEveryCommit(world, 'orders-undo');
  expect(longestOutage(world)).toBeLessThan(15);
});

test('a standby that stays far behind is never switched to', async () => {
  const world = await shop();
  const slow = () => Object.assign(world.faults, { archiveLagSeconds: 100, noStreaming: true });
  const entry = { ...SWITCH_LATEST, timeoutMinutes: 10 };
  const message = await refusalOf(meddling(world, 'step recover', slow, restore(entry)));
  expect(message).toMatch(/the new Cluster is \d+ s behind.*quieter time/);
  expectOldIntact(world);
});

test.each([
  [IN_PLACE_LATEST, 'orders'],
  [SWITCH_LATEST, 'orders-undo'],
])('a primary that was just killed is fenced only once it runs again', async (entry, cluster) => {
  const world = await shop();
  await run(world, command(restoring({ ...entry, pause: true })));
  killPrimary(world)();
  await run(world, restore(entry));
  expectEveryCommit(world, cluster);
});

test.each([
  [IN_PLACE_LATEST, 'orders'],
  [SWITCH_LATEST, 'orders-undo'],
])('one that is killed as it is fenced is given back, and a rerun ends it', async (entry, to) => {
  const world = await shop();
  const message = await refusalOf(
    meddling(world, 'patch Pod orders-1', killPrimary(world), restore(entry)),
  );
  expect(message).toContain('orders-1 was stopped from outside before its clean shutdown');
  expect(message).toContain('Cluster orders is unfenced and serves again, with all its data');
  expect(message).toContain('Put the cause right and run "keelson restore prod orders"');
  expectEveryCommit(world, 'orders');
  world.wait(10);
  await run(world, command(restoring(entry)));
  expectEveryCommit(world, to);
});

test('a failure after the promotion gives clients back, and the stale Cluster never serves', async () => {
  const world = await shop();
  const file = restoring(SWITCH_LATEST);
  const breakLogin = () => {
    const server = world.serverOf(world.cluster('orders-undo'))!;
    world.faults.stalePasswords = true;
    server.passwords = {};
  };
  const message = await refusalOf(
    meddling(world, 'step verify-promoted', breakLogin, command(file)),
  );
  expect(message).toContain('serves again');
  expect(message).toContain('End it with "keelson restore prod orders --abort"');
  expectEveryCommit(world, 'orders');
  expect(await refusalOf(run(world, command(file)))).toContain('half aborted');
  await run(world, abort(file));
  expect(world.clusterNames()).toEqual(['orders']);
  expectEveryCommit(world, 'orders');
});

test('a pause without a rehearsal names no Cluster to look at', async () => {
  const world = await shop();
  const file = restoring({ ...IN_PLACE, pause: true, rehearse: false });
  await run(world, command(file));
  const notice = pauseNotice(file.plan, lastRecord(world));
  expect(notice).toContain('no recovered data to look at');
  expect(notice).not.toContain('--cluster');
});
