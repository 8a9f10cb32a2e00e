import { pruneArchive } from '../../../operations/archive-prune';
import { reportArchives } from '../../../operations/archive-report';
import { survey } from '../../../operations/restore/survey';
import {
  abort,
  command,
  type File,
  fileWith,
  isDue,
  pulumiStep,
  restoring,
} from '../../support/cluster/postgres/entry-points';
import { killAt, meddling } from '../../support/cluster/faults';
import { rowsOf } from '../../support/cluster/postgres/server';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  crash,
  emptyWorld,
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
  IN_PLACE,
  IN_PLACE_LATEST,
  lastRecord,
  restore,
  SWITCH,
  SWITCH_LATEST,
  up,
} from './support';

const RETIRED = fileWith({ restores: [SWITCH], retire: ['orders'] });

/** The moment of the last commit that is in the store. */
function archivedUntil(world: World, archive = 'orders'): string {
  const commits = world.archive(`${FOLDER}/${archive}`).wal.flatMap((segment) => segment.commits);
  return new Date(commits.at(-1)!.time).toISOString();
}

describe('a pause', () => {
  test.each([SWITCH, IN_PLACE])(
    'of %j shows the data while the old Cluster serves',
    async (entry) => {
      const world = await shop();
      const paused = restore({ ...entry, pause: true });
      for (let attempt = 0; attempt < 2; attempt++) {
        const shown = /--cluster (\S+)/.exec(await refusalOf(run(world, paused)))![1]!;
        const { log } = world.serverOf(world.cluster(shown))!;
        expect(rowsOf(log)).toEqual(promised(world, ({ time }) => time <= Date.parse(GOOD_TIME)));
        expectOldIntact(world);
      }
      await run(world, restore(entry));
      expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    },
  );

  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'of %j loses no commit made meanwhile',
    async (entry) => {
      const world = await shop();
      await run(world, command(PLAIN, { entry: { ...entry, pause: true } }));
      world.wait(300);
      expect(await run(world, command(PLAIN))).toMatchObject({ state: 'paused' });
      expect(await run(world, command(PLAIN, {}, true))).toMatchObject({ state: 'finished' });
      expect(world.rows()).toEqual(promised(world));
    },
  );

  test('can end in an abort', async () => {
    const world = await shop();
    await run(world, command(PLAIN, { entry: { ...SWITCH, pause: true } }));
    expect((await run(world, abort(PLAIN))).outcome).toContain('Cluster orders was never touched');
    expect(world.clusterNames()).toEqual(['orders']);
    expectOldIntact(world);
  });
});

describe('retiring', () => {
  test('the old Cluster stays, hibernated, until a later change retires it', async () => {
    const world = await shop();
    await up(world, restoring(SWITCH));
    expect(world.cluster('orders').status.conditions).toEqual([
      { type: 'cnpg.io/hibernation', status: 'True' },
    ]);
    expect(await isDue(sessionOn(world), RETIRED)).toBe(true);
    expect((await survey(sessionOn(world), [RETIRED.plan])).notices).toEqual([
      expect.stringContaining('deletes Cluster shop/orders and its volumes'),
    ]);

    await up(world, RETIRED);
    expect(world.clusterNames()).toEqual(['orders-undo']);
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
    expect(world.store.has(`${FOLDER}/orders`)).toBe(true);
  });

  test('is refused in the same change as the switch', async () => {
    const world = await shop();
    expect(await refusalOf(run(world, pulumiStep(RETIRED)))).toContain(
      'retire it in a later change',
    );
    expectOldIntact(world);
  });

  test('leaves the archive as the way back', async () => {
    const world = await shop();
    await up(world, restoring(SWITCH));
    await up(world, RETIRED);
    const message = await refusalOf(run(world, restore(SWITCH, { id: 'back', backTo: 'orders' })));
    expect(message).toContain("no longer exists; restore its archive instead, with to: 'latest'");
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });
});

describe('pruning', () => {
  const prune = (world: World, { plan }: File, name: string, confirm = async () => {}) =>
    pruneArchive(sessionOn(world), plan, name, confirm);

  test('deletes a superseded archive, and never one in service, kept or unknown', async () => {
    const world = await shop();
    const file = restoring(SWITCH);
    await up(world, file);
    world.store.set(`${FOLDER}/stray`, world.archive(`${FOLDER}/orders`));
    expect(await refusalOf(prune(world, file, 'orders-undo'))).toContain('the archive in service');
    expect(await refusalOf(prune(world, file, 'orders'))).toContain('retire that first');
    expect(await refusalOf(prune(world, file, 'stray'))).toContain('may hold the newest data');
    expect(await refusalOf(prune(world, file, 'typo'))).toContain('there is no archive "typo"');

    await up(world, RETIRED);
    await prune(world, RETIRED, 'orders');
    expect([...world.store.keys()]).toEqual([`${FOLDER}/orders-undo`, `${FOLDER}/stray`]);
  });

  test('waits for a restorable backup, for a yes, and for a restore that begins meanwhile', async () => {
    const world = await shop();
    const file = restoring(IN_PLACE);
    await up(world, file);
    const bare = world.snapshot();
    bare.store.set(`${FOLDER}/orders-undo`, {
      ...bare.archive(`${FOLDER}/orders-undo`),
      backups: [],
    });
    expect(await refusalOf(prune(bare, file, 'orders'))).toContain('no restorable backup');

    const decline = () => Promise.reject(new Error('not confirmed'));
    expect(await refusalOf(prune(world, file, 'orders', decline))).toBe('not confirmed');
    const begin = () =>
      killAt(world, 'step gate', restore(IN_PLACE, { ...SWITCH, id: 'again', from: 'orders' }));
    expect(await refusalOf(prune(world, file, 'orders', begin))).toMatch(/^ConcurrentRestore/);
    expect([bare, world].map(({ store }) => store.has(`${FOLDER}/orders`))).toEqual([true, true]);
  });

  test('the report shows where a hole ends a window', async () => {
    const world = await shop();
    const hole = loseSegment(world, -2);
    const { archives } = await reportArchives(sessionOn(world), PLAIN.plan);
    expect(archives).toMatchObject([{ name: 'orders', state: 'in service', windows: [{ hole }] }]);
  });
});

describe('a dead source', () => {
  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'needs consent to its very end for %j',
    async (entry) => {
      const world = await shop();
      crash(world);
      const end = lastWal(world);
      for (const acceptArchiveEnd of [undefined, world.archive(`${FOLDER}/orders`).wal[0]!.name]) {
        expect(await refusalOf(run(world, restore({ ...entry, acceptArchiveEnd })))).toMatch(
          new RegExp(`^ArchiveEndUnconfirmed: .*uploaded at .*acceptArchiveEnd: '${end}'`),
        );
      }
      expect(world.deeds).toEqual([]);

      await run(world, restore({ ...entry, acceptArchiveEnd: end }));
      expect(world.rows()).toEqual(rewoundTo(world, archivedUntil(world)));
    },
  );

  test('that comes back before the fence is not cut off on the old consent', async () => {
    const world = await shop();
    crash(world);
    const consenting = restore({ ...IN_PLACE_LATEST, acceptArchiveEnd: lastWal(world) });
    const revive = () => {
      world.serverOf(world.cluster('orders'))!.process = 'primary';
      world.wait(3);
    };
    expect(await refusalOf(meddling(world, 'step hold', revive, consenting))).toContain(
      'runs again',
    );
    await run(world, consenting);
    expect(world.rows()).toEqual(promised(world));
  });
});

describe('after the loss of everything but the store', () => {
  test.each([
    ['start empty', [], 'orders', 'starting it would give an empty database'],
    ['replay a restore', [SWITCH], 'orders-undo', 'replaying restore "undo" would bring back'],
  ])(
    'it refuses to %s, and the entry that it prints works',
    async (_name, entries, archive, why) => {
      const world = await shop();
      await up(world, restoring(...entries));
      const until = Date.parse(archivedUntil(world, archive));
      const { log } = world.serverOf(world.serving()[0])!;
      const archived = rowsOf(log.filter(({ time }) => time <= until));
      loseEverythingButTheStore(world);
      world.api.delete(world.api.get('Secret', 'orders-ca', 'shop'));

      const message = await refusalOf(run(world, restore(...entries)));
      expect(message).toContain(why);
      expect(world.clusterNames()).toEqual([]);
      const printed = /^ {2}(\{.*\}),$/m.exec(message)![1]!;
      const entry = JSON.parse(printed.replace(/(\w+):/g, '"$1":').replaceAll("'", '"'));
      await up(world, restoring(...entries, entry));
      const { uid } = world.serving()[0].metadata;
      expect(world.rows()).toEqual([...archived, ...promised(world, ({ by }) => by === uid)]);
      expect(lastRecord(world).state).toBe('finished');
    },
  );

  test('a database that never had an archive starts', async () => {
    const world = emptyWorld();
    await run(world, pulumiStep(PLAIN));
    expect(world.api.list('ConfigMap')).toEqual([]);
  });
});
