// Clients are cut off as late as can be, and never left so while the old Cluster could serve.
import { ApiError } from '../../../../operations/kubernetes/api';
import { pauseNotice } from '../../../../operations/postgres/restore/driver';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { interrupting } from '../../../support/cluster/faults';
import { abort, command, restoring } from '../../../support/cluster/postgres/entry-points';
import { promised, shop } from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import {
  expectOldIntact,
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  restore,
  SWITCH_LATEST,
} from './support';

const killPrimary = (k8s: FakeCluster) => () => {
  k8s.pg.serverOf(k8s.pg.cluster('orders'))!.process = 'killed';
};

function longestOutage({ pg: { acknowledged } }: FakeCluster): number {
  const gaps = acknowledged.slice(1).map(({ time }, index) => time - acknowledged[index]!.time);
  return Math.max(...gaps) / 1000;
}

function expectEveryCommit(k8s: FakeCluster, cluster: string): void {
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual([cluster]);
  expect(k8s.pg.rows()).toEqual(promised(k8s));
  expect(k8s.recorder.violations).toEqual([]);
}

test('a slow store does not lengthen the outage of a switch to latest', async () => {
  const k8s = await shop();
  const slow = () => (k8s.faults.archiveLagSeconds = 150);
  await interrupting(k8s, 'step recover', slow, restore(SWITCH_LATEST));
  expectEveryCommit(k8s, 'orders-undo');
  expect(longestOutage(k8s)).toBeLessThan(15);
  expect(k8s.pg.serverOf(k8s.pg.cluster('orders'))!.unarchived).toEqual([]);
});

test.each([false, true])(
  'clients wait for no restart and no look into the archive (noStreaming: %s)',
  async (noStreaming) => {
    const k8s = await shop();
    Object.assign(k8s.faults, { restartSeconds: 30, lookupSeconds: 30, noStreaming });
    await run(k8s, restore(SWITCH_LATEST));
    expectEveryCommit(k8s, 'orders-undo');
    expect(longestOutage(k8s)).toBeLessThan(15);
    const cluster = k8s.pg.cluster('orders-undo');
    expect(k8s.pg.serverOf(cluster)!.overrides).toEqual({});
    expect(cluster.spec.postgresql).not.toHaveProperty('enableAlterSystem');
  },
);

test('a standby whose stream breaks at the fence takes the rest from the archive', async () => {
  const k8s = await shop();
  const disconnect = () => (k8s.faults.noStreaming = true);
  await interrupting(k8s, 'step fence', disconnect, restore(SWITCH_LATEST));
  expectEveryCommit(k8s, 'orders-undo');
});

test.each([
  ['at the fence', false, 'Put the cause right'],
  ['after the promotion', true, 'End it with'],
])('a replica that is lost %s soon gives clients back', async (_when, promoted, next) => {
  const k8s = await shop();
  const session = sessionOn(k8s, async ({ name }, effect) => {
    const isLost = promoted
      ? k8s.pg.cluster('orders-undo')?.spec.replica.enabled === false
      : k8s.pg.serving().length === 0;
    if (isLost && name === 'alterSystem orders-undo-2') throw new ApiError(0, 'it is gone');
    return effect();
  });
  const message = await refusalOf(restore(SWITCH_LATEST)(session));
  expect(message).toMatch(/every instance to answer: it is gone.*serves again/s);
  expect(message).toContain(next);
  k8s.wait(10);
  expectEveryCommit(k8s, 'orders');
  expect(longestOutage(k8s)).toBeLessThan(30);
});

test('a standby that cannot stream catches up through the archive', async () => {
  const k8s = await shop();
  k8s.faults.noStreaming = true;
  await run(k8s, restore(SWITCH_LATEST));
  expectEveryCommit(k8s, 'orders-undo');
  expect(longestOutage(k8s)).toBeLessThan(15);
});

test('a standby that stays far behind is never switched to', async () => {
  const k8s = await shop();
  const slow = () => Object.assign(k8s.faults, { archiveLagSeconds: 100, noStreaming: true });
  const entry = { ...SWITCH_LATEST, timeoutMinutes: 10 };
  const message = await refusalOf(interrupting(k8s, 'step recover', slow, restore(entry)));
  expect(message).toMatch(/the new Cluster is \d+ s behind.*quieter time/);
  expectOldIntact(k8s);
});

test.each([
  [IN_PLACE_LATEST, 'orders'],
  [SWITCH_LATEST, 'orders-undo'],
])('a primary that was just killed is fenced only once it runs again', async (entry, cluster) => {
  const k8s = await shop();
  await run(k8s, command(restoring({ ...entry, pause: true })));
  killPrimary(k8s)();
  await run(k8s, restore(entry));
  expectEveryCommit(k8s, cluster);
});

test.each([
  [IN_PLACE_LATEST, 'orders'],
  [SWITCH_LATEST, 'orders-undo'],
])('one that is killed as it is fenced is given back, and a rerun ends it', async (entry, to) => {
  const k8s = await shop();
  const message = await refusalOf(
    interrupting(k8s, 'patch Pod orders-1', killPrimary(k8s), restore(entry)),
  );
  expect(message).toContain('orders-1 was stopped from outside before its clean shutdown');
  expect(message).toContain('Cluster orders is unfenced and serves again, with all its data');
  expect(message).toContain('Put the cause right and run "keelson restore prod orders"');
  expectEveryCommit(k8s, 'orders');
  k8s.wait(10);
  await run(k8s, command(restoring(entry)));
  expectEveryCommit(k8s, to);
});

test('a failure after the promotion gives clients back, and the stale Cluster never serves', async () => {
  const k8s = await shop();
  const file = restoring(SWITCH_LATEST);
  const breakLogin = () => {
    const server = k8s.pg.serverOf(k8s.pg.cluster('orders-undo'))!;
    k8s.faults.stalePasswords = true;
    server.passwords = {};
  };
  const message = await refusalOf(
    interrupting(k8s, 'step verify-promoted', breakLogin, command(file)),
  );
  expect(message).toContain('serves again');
  expect(message).toContain('End it with "keelson restore prod orders --abort"');
  expectEveryCommit(k8s, 'orders');
  expect(await refusalOf(run(k8s, command(file)))).toContain('half aborted');
  await run(k8s, abort(file));
  expect(k8s.pg.clusterNames()).toEqual(['orders']);
  expectEveryCommit(k8s, 'orders');
});

test('a pause without a rehearsal names no Cluster to look at', async () => {
  const k8s = await shop();
  const file = restoring({ ...IN_PLACE, pause: true, rehearse: false });
  await run(k8s, command(file));
  const notice = pauseNotice(file.plan, lastRecord(k8s));
  expect(notice).toContain('no recovered data to look at');
  expect(notice).not.toContain('--cluster');
});
