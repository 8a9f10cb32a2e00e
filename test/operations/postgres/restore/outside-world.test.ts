// Subscriptions, slots, unlogged tables and logins: what a backup carries wrongly or not at all.
import { describeLive } from '../../../../operations/postgres/restore/driver';
import { lastRestore } from '../../../../operations/postgres/restore/restore';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { everyKill, interrupting, killAt } from '../../../support/cluster/faults';
import {
  abort,
  command,
  fileWith,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import { crash, FOLDER, GOOD_TIME, PLAIN, shop } from '../../../support/cluster/postgres/fixtures';
import type { Server } from '../../../support/cluster/postgres/server';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import {
  annotate,
  expectOldIntact,
  expectRefusal,
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  restore,
  SWITCH,
  SWITCH_LATEST,
} from './support';

jest.mock('../../../../project/files/stored-file', () =>
  jest.requireActual('../../../support/sweeps/parse-once'),
);

const FEED = { database: 'app', name: 'feed', enabled: true };
const ACCEPTED = { acceptLoss: ['subscription app.feed'] };
const slot = (name: string) => ({ name, database: 'app', plugin: 'pgoutput', confirmed: '0/1' });

const inService = (k8s: FakeCluster, namespace?: string) =>
  k8s.pg.serverOf(k8s.pg.serving(namespace)[0])!;

/** A shop whose server has these now, and had them, or else `then`, when it was backed up. */
async function shopWith(now: Partial<Server>, then = now): Promise<FakeCluster> {
  const k8s = await shop();
  Object.assign(inService(k8s), now);
  const archive = k8s.pg.archive(`${FOLDER}/orders`);
  const backups = archive.backups.map((item) => ({ ...item, server: { ...item.server, ...then } }));
  k8s.pg.store.set(`${FOLDER}/orders`, { ...archive, backups });
  return k8s;
}

const subscriber = () => shopWith({ subscriptions: [FEED] });

describe('a subscription', () => {
  test.each([
    ['a switch', SWITCH_LATEST],
    ['a restore in place', IN_PLACE_LATEST],
  ])('goes on after %s to latest, however that is interrupted', async (_name, entry) => {
    const kills = await everyKill(await subscriber(), restore(entry));
    const afterWrites = kills.filter(({ call, side }) => call.writes && side === 'after');
    expect(afterWrites.map(({ call }) => call.name.split(' ')[0])).toContain('disable');
    for (const { k8s, where } of afterWrites) {
      await run(k8s, restore(entry));
      const { subscriptions, workers } = inService(k8s);
      expect({ where, subscriptions, workers, violations: k8s.recorder.violations }).toEqual({
        where,
        subscriptions: [FEED],
        workers: 4,
        violations: [],
      });
    }
  });

  test('is named in the plan of a restore to the past, which needs consent', async () => {
    const k8s = await subscriber();
    const plan = await describeLive(sessionOn(k8s), lastRestore(restoring(SWITCH).plan)!);
    expect(plan).toContain('Loses:    subscription app.feed: its publisher cannot be rewound');
    const message = await expectRefusal(k8s, SWITCH);
    expect(message).toMatch(/^LossUnconfirmed/);
    expect(message).toContain(
      "add acceptLoss: ['subscription app.feed'] to the entry, " +
        "or pass --accept-loss 'subscription app.feed'",
    );
  });

  test.each([SWITCH, IN_PLACE])('stays disabled after a restore to the past', async (entry) => {
    const k8s = await subscriber();
    await run(k8s, restore({ ...entry, ...ACCEPTED }));
    expect(k8s.recorder.violations).toEqual([]);
    expect(inService(k8s)).toMatchObject({ subscriptions: [{ enabled: false }], workers: 4 });
    expect(lastRecord(k8s).entry).toMatchObject(ACCEPTED);
    expect(lastRecord(k8s).notices).toEqual([
      expect.stringMatching(/^Subscription app.feed is disabled.*\n.* -d app -c 'RELOAD feed'$/),
    ]);
  });

  test('that only the backup has is disabled and named too', async () => {
    const k8s = await shopWith({}, { subscriptions: [FEED] });
    await run(k8s, restore(SWITCH));
    expect(inService(k8s).subscriptions).toEqual([{ ...FEED, enabled: false }]);
    expect(lastRecord(k8s).notices![0]).toContain('Subscription app.feed is disabled');
  });

  test.each([SWITCH, IN_PLACE])('stays with production through a pause', async (entry) => {
    const k8s = await subscriber();
    const file = restoring({ ...entry, ...ACCEPTED, pause: true });
    await run(k8s, command(file));
    k8s.wait(30);
    await run(k8s, abort(file));
    expect(k8s.recorder.violations).toEqual([]);
    expect(inService(k8s).subscriptions).toEqual([FEED]);
  });

  test('is not taken by the Cluster that is woken to go back', async () => {
    const k8s = await subscriber();
    await run(k8s, restore(SWITCH_LATEST));
    const back = { id: 'back', backTo: 'orders' };
    expect(await refusalOf(run(k8s, restore(SWITCH_LATEST, back)))).toContain('app.feed');
    await run(k8s, restore(SWITCH_LATEST, { ...back, ...ACCEPTED }));
    expect(k8s.recorder.violations).toEqual([]);
    expect(inService(k8s)).toMatchObject({ subscriptions: [{ enabled: false }], workers: 4 });
  });
});

test('a copy has neither the subscriptions of its source, nor its passwords', async () => {
  const copied = async (settings: object) => {
    const k8s = await shopWith({ subscriptions: [FEED], passwords: { legacy: 'secret' } });
    const copyOf = { database: 'orders', to: { time: GOOD_TIME }, ...settings };
    await run(k8s, pulumiStep(fileWith({}, { copyOf })));
    expect(k8s.recorder.violations).toEqual([]);
    return inService(k8s, 'staging');
  };
  const copy = await copied({});
  expect(copy.subscriptions).toEqual([]);
  expect(Object.keys(copy.passwords).sort()).toEqual(['app', 'reader']);
  expect((await copied({ keepCredentials: true })).passwords.legacy).toBe('secret');
});

test('a subscription made just before the fence gives clients back, and a rerun keeps it', async () => {
  const k8s = await shop();
  const subscribe = () => {
    for (const name of ['orders', 'orders-undo'])
      k8s.pg.serverOf(k8s.pg.cluster(name))!.subscriptions = [FEED];
  };
  const message = await refusalOf(
    interrupting(k8s, 'step fence', subscribe, restore(SWITCH_LATEST)),
  );
  expect(message).toMatch(/would follow a subscription before it serves.*serves again/s);
  await run(k8s, restore(SWITCH_LATEST));
  expect(inService(k8s)).toMatchObject({ subscriptions: [FEED], workers: 4 });
  expect(k8s.recorder.violations).toEqual([]);
});

test('an abort ends although the subscriber that now serves has died', async () => {
  const k8s = await subscriber();
  const file = restoring(SWITCH_LATEST);
  await killAt(k8s, 'enable orders-undo-1', command(file));
  crash(k8s, 'orders-undo');
  await run(k8s, abort(file));
  expect(lastRecord(k8s)).toMatchObject({
    state: 'finished',
    notices: ['Once it runs, enable these subscriptions again: app.feed.'],
  });
});

test('a Cluster that a switch left behind is quiet, should someone wake it', async () => {
  const k8s = await subscriber();
  await run(k8s, restore(SWITCH_LATEST));
  annotate(k8s, 'orders', { 'cnpg.io/hibernation': null, 'cnpg.io/fencedInstances': null });
  k8s.wait(10);
  expect(k8s.pg.serverOf(k8s.pg.cluster('orders'))).toMatchObject({
    process: 'primary',
    workers: 0,
  });
});

test('an old primary that is restarting is waited for, so its logins are still carried', async () => {
  const k8s = await shopWith({ passwords: { rotated: 'new' } }, { passwords: { rotated: 'old' } });
  await run(k8s, command(restoring({ ...SWITCH, pause: true })));
  inService(k8s).process = 'killed';
  k8s.wait(2);
  await run(k8s, restore(SWITCH));
  expect(inService(k8s).passwords.rotated).toBe('new');
});

describe('a replication slot', () => {
  test('is carried by a switch to latest, at no later position than its consumer', async () => {
    const k8s = await shopWith({ slots: [slot('cdc'), slot('_cnpg_orders_2')] });
    await run(k8s, restore(SWITCH_LATEST));
    expect(inService(k8s).slots!.map(({ name }) => name)).toEqual(['cdc']);
  });

  test('whose consumer is away holds that switch up, with clients untouched', async () => {
    const k8s = await shopWith({ slots: [slot('idle')] });
    const message = await refusalOf(run(k8s, restore(SWITCH_LATEST)));
    expect(message).toMatch(
      /^LossUnconfirmed: .* consumer of slot idle .*--accept-loss 'slot idle'/,
    );
    expectOldIntact(k8s);
    await run(k8s, command(restoring(SWITCH_LATEST), { settings: { acceptLoss: ['slot idle'] } }));
    expect(lastRecord(k8s).state).toBe('finished');
    expect(inService(k8s).slots).toEqual([]);
  });

  test.each([SWITCH, IN_PLACE_LATEST])('needs consent in any other restore', async (entry) => {
    const k8s = await shopWith({ slots: [slot('cdc')] });
    expect(await expectRefusal(k8s, entry)).toContain('Loses:    slot cdc: its consumer stops');
  });

  test('that has moved on is dropped from the Cluster that is gone back to', async () => {
    const k8s = await shopWith({ slots: [slot('cdc')] });
    await run(k8s, restore(SWITCH_LATEST));
    const back = { id: 'back', backTo: 'orders', acceptLoss: ['slot cdc'] };
    await run(k8s, restore(SWITCH_LATEST, back));
    expect(inService(k8s).slots).toEqual([]);
  });
});

test('the rows of an unlogged table need consent, also when they come during a pause', async () => {
  const unlogged = ['app.public.sessions'];
  expect(await expectRefusal(await shopWith({ unlogged }), SWITCH_LATEST)).toContain(
    "--accept-loss 'unlogged app.public.sessions'",
  );
  const k8s = await shop();
  await run(k8s, command(restoring({ ...SWITCH_LATEST, pause: true })));
  inService(k8s).unlogged = unlogged;
  expect(await refusalOf(run(k8s, restore(SWITCH_LATEST)))).toMatch(/^LossUnconfirmed/);
  expectOldIntact(k8s);
});

test.each([SWITCH, IN_PLACE])('a restore to the past revives no password', async (entry) => {
  const { passwords } = inService(await shop());
  const k8s = await shopWith(
    { passwords: { ...passwords, rotated: 'new' } },
    { passwords: { ...passwords, rotated: 'old', dropped: 'old' } },
  );
  await run(k8s, restore(entry));
  expect(inService(k8s).passwords).toEqual({ ...passwords, rotated: 'new' });
  expect(lastRecord(k8s).notices![0]).toContain('"rotated", "dropped"');
  expect(k8s.api.get('Secret', 'orders-restore-logins', 'shop')).toBeUndefined();
});

test('going back straight after a switch by the command needs no entry in the file', async () => {
  const k8s = await shop();
  await run(k8s, command(PLAIN, { entry: SWITCH }));
  await run(k8s, command(PLAIN, { entry: { backTo: 'orders' } }));
  expect(k8s.pg.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
});
