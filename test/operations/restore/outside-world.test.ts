// Subscriptions, slots, unlogged tables and logins: what a backup carries wrongly or not at all.
import { describeLive } from '../../../operations/restore/driver';
import { lastRestore } from '../../../operations/restore/restore';
import {
  abort,
  command,
  fileWith,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { everyKill, killAt, meddling } from '../../support/cluster/faults';
import type { Server } from '../../support/cluster/postgres/server';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  crash,
  FOLDER,
  GOOD_TIME,
  PLAIN,
  refusalOf,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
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

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

const FEED = { database: 'app', name: 'feed', enabled: true };
const ACCEPTED = { acceptLoss: ['subscription app.feed'] };
const slot = (name: string) => ({ name, database: 'app', plugin: 'pgoutput', confirmed: '0/1' });

const inService = (world: World, namespace?: string) =>
  world.serverOf(world.serving(namespace)[0])!;

/** A shop whose server has these now, and had them, or else `then`, when it was backed up. */
async function shopWith(now: Partial<Server>, then = now): Promise<World> {
  const world = await shop();
  Object.assign(inService(world), now);
  const archive = world.archive(`${FOLDER}/orders`);
  const backups = archive.backups.map((item) => ({ ...item, server: { ...item.server, ...then } }));
  world.store.set(`${FOLDER}/orders`, { ...archive, backups });
  return world;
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
    for (const { world, where } of afterWrites) {
      await run(world, restore(entry));
      const { subscriptions, workers } = inService(world);
      expect({ where, subscriptions, workers, violations: world.violations }).toEqual({
        where,
        subscriptions: [FEED],
        workers: 4,
        violations: [],
      });
    }
  });

  test('is named in the plan of a restore to the past, which needs consent', async () => {
    const world = await subscriber();
    const plan = await describeLive(sessionOn(world), lastRestore(restoring(SWITCH).plan)!);
    expect(plan).toContain('Loses:    subscription app.feed: its publisher cannot be rewound');
    const message = await expectRefusal(world, SWITCH);
    expect(message).toMatch(/^LossUnconfirmed/);
    expect(message).toContain(
      "add acceptLoss: ['subscription app.feed'] to the entry, " +
        "or pass --accept-loss 'subscription app.feed'",
    );
  });

  test.each([SWITCH, IN_PLACE])('stays disabled after a restore to the past', async (entry) => {
    const world = await subscriber();
    await run(world, restore({ ...entry, ...ACCEPTED }));
    expect(world.violations).toEqual([]);
    expect(inService(world)).toMatchObject({ subscriptions: [{ enabled: false }], workers: 4 });
    expect(lastRecord(world).entry).toMatchObject(ACCEPTED);
    expect(lastRecord(world).notices).toEqual([
      expect.stringMatching(/^Subscription app.feed is disabled.*\n.* -d app -c 'RELOAD feed'$/),
    ]);
  });

  test('that only the backup has is disabled and named too', async () => {
    const world = await shopWith({}, { subscriptions: [FEED] });
    await run(world, restore(SWITCH));
    expect(inService(world).subscriptions).toEqual([{ ...FEED, enabled: false }]);
    expect(lastRecord(world).notices![0]).toContain('Subscription app.feed is disabled');
  });

  test.each([SWITCH, IN_PLACE])('stays with production through a pause', async (entry) => {
    const world = await subscriber();
    const file = restoring({ ...entry, ...ACCEPTED, pause: true });
    await run(world, command(file));
    world.wait(30);
    await run(world, abort(file));
    expect(world.violations).toEqual([]);
    expect(inService(world).subscriptions).toEqual([FEED]);
  });

  test('is not taken by the Cluster that is woken to go back', async () => {
    const world = await subscriber();
    await run(world, restore(SWITCH_LATEST));
    const back = { id: 'back', backTo: 'orders' };
    expect(await refusalOf(run(world, restore(SWITCH_LATEST, back)))).toContain('app.feed');
    await run(world, restore(SWITCH_LATEST, { ...back, ...ACCEPTED }));
    expect(world.violations).toEqual([]);
    expect(inService(world)).toMatchObject({ subscriptions: [{ enabled: false }], workers: 4 });
  });
});

test('a copy has neither the subscriptions of its source, nor its passwords', async () => {
  const copied = async (settings: object) => {
    const world = await shopWith({ subscriptions: [FEED], passwords: { legacy: 'secret' } });
    const copyOf = { database: 'orders', to: { time: GOOD_TIME }, ...settings };
    await run(world, pulumiStep(fileWith({}, { copyOf })));
    expect(world.violations).toEqual([]);
    return inService(world, 'staging');
  };
  const copy = await copied({});
  expect(copy.subscriptions).toEqual([]);
  expect(Object.keys(copy.passwords).sort()).toEqual(['app', 'reader']);
  expect((await copied({ keepCredentials: true })).passwords.legacy).toBe('secret');
});

test('a subscription made just before the fence gives clients back, and a rerun keeps it', async () => {
  const world = await shop();
  const subscribe = () => {
    for (const name of ['orders', 'orders-undo'])
      world.serverOf(world.cluster(name))!.subscriptions = [FEED];
  };
  const message = await refusalOf(meddling(world, 'step fence', subscribe, restore(SWITCH_LATEST)));
  expect(message).toMatch(/would follow a subscription before it serves.*serves again/s);
  await run(world, restore(SWITCH_LATEST));
  expect(inService(world)).toMatchObject({ subscriptions: [FEED], workers: 4 });
  expect(world.violations).toEqual([]);
});

test('an abort ends although the subscriber that now serves has died', async () => {
  const world = await subscriber();
  const file = restoring(SWITCH_LATEST);
  await killAt(world, 'enable orders-undo-1', command(file));
  crash(world, 'orders-undo');
  await run(world, abort(file));
  expect(lastRecord(world)).toMatchObject({
    state: 'finished',
    notices: ['Once it runs, enable these subscriptions again: app.feed.'],
  });
});

test('a Cluster that a switch left behind is quiet, should someone wake it', async () => {
  const world = await subscriber();
  await run(world, restore(SWITCH_LATEST));
  annotate(world, 'orders', { 'cnpg.io/hibernation': null, 'cnpg.io/fencedInstances': null });
  world.wait(10);
  expect(world.serverOf(world.cluster('orders'))).toMatchObject({ process: 'primary', workers: 0 });
});

test('an old primary that is restarting is waited for, so its logins are still carried', async () => {
  const world = await shopWith(
    { passwords: { rotated: 'new' } },
    { passwords: { rotated: 'old' } },
  );
  await run(world, command(restoring({ ...SWITCH, pause: true })));
  inService(world).process = 'killed';
  world.wait(2);
  await run(world, restore(SWITCH));
  expect(inService(world).passwords.rotated).toBe('new');
});

describe('a replication slot', () => {
  test('is carried by a switch to latest, at no later position than its consumer', async () => {
    const world = await shopWith({ slots: [slot('cdc'), slot('_cnpg_orders_2')] });
    await run(world, restore(SWITCH_LATEST));
    expect(inService(world).slots!.map(({ name }) => name)).toEqual(['cdc']);
  });

  test('whose consumer is away holds that switch up, with clients untouched', async () => {
    const world = await shopWith({ slots: [slot('idle')] });
    const message = await refusalOf(run(world, restore(SWITCH_LATEST)));
    expect(message).toMatch(
      /^LossUnconfirmed: .* consumer of slot idle .*--accept-loss 'slot idle'/,
    );
    expectOldIntact(world);
    await run(
      world,
      command(restoring(SWITCH_LATEST), { settings: { acceptLoss: ['slot idle'] } }),
    );
    expect(lastRecord(world).state).toBe('finished');
    expect(inService(world).slots).toEqual([]);
  });

  test.each([SWITCH, IN_PLACE_LATEST])('needs consent in any other restore', async (entry) => {
    const world = await shopWith({ slots: [slot('cdc')] });
    expect(await expectRefusal(world, entry)).toContain('Loses:    slot cdc: its consumer stops');
  });

  test('that has moved on is dropped from the Cluster that is gone back to', async () => {
    const world = await shopWith({ slots: [slot('cdc')] });
    await run(world, restore(SWITCH_LATEST));
    const back = { id: 'back', backTo: 'orders', acceptLoss: ['slot cdc'] };
    await run(world, restore(SWITCH_LATEST, back));
    expect(inService(world).slots).toEqual([]);
  });
});

test('the rows of an unlogged table need consent, also when they come during a pause', async () => {
  const unlogged = ['app.public.sessions'];
  expect(await expectRefusal(await shopWith({ unlogged }), SWITCH_LATEST)).toContain(
    "--accept-loss 'unlogged app.public.sessions'",
  );
  const world = await shop();
  await run(world, command(restoring({ ...SWITCH_LATEST, pause: true })));
  inService(world).unlogged = unlogged;
  expect(await refusalOf(run(world, restore(SWITCH_LATEST)))).toMatch(/^LossUnconfirmed/);
  expectOldIntact(world);
});

test.each([SWITCH, IN_PLACE])('a restore to the past revives no password', async (entry) => {
  const { passwords } = inService(await shop());
  const world = await shopWith(
    { passwords: { ...passwords, rotated: 'new' } },
    { passwords: { ...passwords, rotated: 'old', dropped: 'old' } },
  );
  await run(world, restore(entry));
  expect(inService(world).passwords).toEqual({ ...passwords, rotated: 'new' });
  expect(lastRecord(world).notices![0]).toContain('"rotated", "dropped"');
  expect(world.api.get('Secret', 'orders-restore-logins', 'shop')).toBeUndefined();
});

test('going back straight after a switch by the command needs no entry in the file', async () => {
  const world = await shop();
  await run(world, command(PLAIN, { entry: SWITCH }));
  await run(world, command(PLAIN, { entry: { backTo: 'orders' } }));
  expect(world.serving().map(({ metadata }) => metadata.name)).toEqual(['orders']);
});
