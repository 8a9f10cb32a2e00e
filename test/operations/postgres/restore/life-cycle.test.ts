import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { pruneArchive } from '../../../../operations/postgres/manage-archives/prune-archive';
import { reportArchives } from '../../../../operations/postgres/manage-archives/report-archives';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { interrupting, killAt } from '../../../support/cluster/faults';
import {
  abort,
  command,
  type File,
  fileWith,
  isDue,
  pulumiStep,
  restoring,
} from '../../../support/cluster/postgres/entry-points';
import {
  crash,
  emptyCluster,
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
import { rowsOf } from '../../../support/cluster/postgres/server';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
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
function archivedUntil(k8s: FakeCluster, archive = 'orders'): string {
  const commits = k8s.pg.archive(`${FOLDER}/${archive}`).wal.flatMap((segment) => segment.commits);
  return new Date(commits.at(-1)!.time).toISOString();
}

describe('a pause', () => {
  test.each([SWITCH, IN_PLACE])(
    'of %j shows the data while the old Cluster serves',
    async (entry) => {
      const k8s = await shop();
      const paused = restore({ ...entry, pause: true });
      for (let attempt = 0; attempt < 2; attempt++) {
        const shown = /--cluster (\S+)/.exec(await refusalOf(run(k8s, paused)))![1]!;
        const { log } = k8s.pg.serverOf(k8s.pg.cluster(shown))!;
        expect(rowsOf(log)).toEqual(promised(k8s, ({ time }) => time <= Date.parse(GOOD_TIME)));
        expectOldIntact(k8s);
      }
      await run(k8s, restore(entry));
      expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    },
  );

  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'of %j loses no commit made meanwhile',
    async (entry) => {
      const k8s = await shop();
      await run(k8s, command(PLAIN, { entry: { ...entry, pause: true } }));
      k8s.wait(300);
      expect(await run(k8s, command(PLAIN))).toMatchObject({ state: 'paused' });
      expect(await run(k8s, command(PLAIN, {}, true))).toMatchObject({ state: 'finished' });
      expect(k8s.pg.rows()).toEqual(promised(k8s));
    },
  );

  test('can end in an abort', async () => {
    const k8s = await shop();
    await run(k8s, command(PLAIN, { entry: { ...SWITCH, pause: true } }));
    expect((await run(k8s, abort(PLAIN))).outcome).toContain('Cluster orders was never touched');
    expect(k8s.pg.clusterNames()).toEqual(['orders']);
    expectOldIntact(k8s);
  });
});

describe('retiring', () => {
  test('the old Cluster stays, hibernated, until a later change retires it', async () => {
    const k8s = await shop();
    await up(k8s, restoring(SWITCH));
    expect(k8s.pg.cluster('orders').status.conditions).toEqual([
      { type: 'cnpg.io/hibernation', status: 'True' },
    ]);
    expect(await isDue(sessionOn(k8s), RETIRED)).toBe(true);
    expect((await pendingChanges(sessionOn(k8s), [RETIRED.plan])).notices).toEqual([
      expect.stringContaining('deletes Cluster shop/orders and its volumes'),
    ]);

    await up(k8s, RETIRED);
    expect(k8s.pg.clusterNames()).toEqual(['orders-undo']);
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
    expect(k8s.pg.store.has(`${FOLDER}/orders`)).toBe(true);
  });

  test('is refused in the same change as the switch', async () => {
    const k8s = await shop();
    expect(await refusalOf(run(k8s, pulumiStep(RETIRED)))).toContain('retire it in a later change');
    expectOldIntact(k8s);
  });

  test('leaves the archive as the way back', async () => {
    const k8s = await shop();
    await up(k8s, restoring(SWITCH));
    await up(k8s, RETIRED);
    const message = await refusalOf(run(k8s, restore(SWITCH, { id: 'back', backTo: 'orders' })));
    expect(message).toContain("no longer exists; restore its archive instead, with to: 'latest'");
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });
});

describe('pruning', () => {
  const prune = (k8s: FakeCluster, { plan }: File, name: string, confirm = async () => {}) =>
    pruneArchive(sessionOn(k8s), plan, name, confirm);

  test('deletes a superseded archive, and never one in service, kept or unknown', async () => {
    const k8s = await shop();
    const file = restoring(SWITCH);
    await up(k8s, file);
    k8s.pg.store.set(`${FOLDER}/stray`, k8s.pg.archive(`${FOLDER}/orders`));
    expect(await refusalOf(prune(k8s, file, 'orders-undo'))).toContain('the archive in service');
    expect(await refusalOf(prune(k8s, file, 'orders'))).toContain('retire that first');
    expect(await refusalOf(prune(k8s, file, 'stray'))).toContain('may hold the newest data');
    expect(await refusalOf(prune(k8s, file, 'typo'))).toContain('there is no archive "typo"');

    await up(k8s, RETIRED);
    await prune(k8s, RETIRED, 'orders');
    expect([...k8s.pg.store.keys()]).toEqual([`${FOLDER}/orders-undo`, `${FOLDER}/stray`]);
  });

  test('waits for a restorable backup, for a yes, and for a restore that begins meanwhile', async () => {
    const k8s = await shop();
    const file = restoring(IN_PLACE);
    await up(k8s, file);
    const bare = k8s.snapshot();
    bare.pg.store.set(`${FOLDER}/orders-undo`, {
      ...bare.pg.archive(`${FOLDER}/orders-undo`),
      backups: [],
    });
    expect(await refusalOf(prune(bare, file, 'orders'))).toContain('no restorable backup');

    const decline = () => Promise.reject(new Error('not confirmed'));
    expect(await refusalOf(prune(k8s, file, 'orders', decline))).toBe('not confirmed');
    const begin = () =>
      killAt(k8s, 'step gate', restore(IN_PLACE, { ...SWITCH, id: 'again', from: 'orders' }));
    expect(await refusalOf(prune(k8s, file, 'orders', begin))).toMatch(/^ConcurrentRestore/);
    expect([bare, k8s].map(({ pg }) => pg.store.has(`${FOLDER}/orders`))).toEqual([true, true]);
  });

  test('the report shows where a hole ends a window', async () => {
    const k8s = await shop();
    const hole = loseSegment(k8s, -2);
    const { archives } = await reportArchives(sessionOn(k8s), PLAIN.plan);
    expect(archives).toMatchObject([{ name: 'orders', state: 'in service', windows: [{ hole }] }]);
  });
});

describe('a dead source', () => {
  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'needs consent to its very end for %j',
    async (entry) => {
      const k8s = await shop();
      crash(k8s);
      const end = lastWal(k8s);
      for (const acceptArchiveEnd of [undefined, k8s.pg.archive(`${FOLDER}/orders`).wal[0]!.name]) {
        expect(await refusalOf(run(k8s, restore({ ...entry, acceptArchiveEnd })))).toMatch(
          new RegExp(`^ArchiveEndUnconfirmed: .*uploaded at .*acceptArchiveEnd: '${end}'`),
        );
      }
      expect(k8s.recorder.events).toEqual([]);

      await run(k8s, restore({ ...entry, acceptArchiveEnd: end }));
      expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, archivedUntil(k8s)));
    },
  );

  test('that comes back before the fence is not cut off on the old consent', async () => {
    const k8s = await shop();
    crash(k8s);
    const consenting = restore({ ...IN_PLACE_LATEST, acceptArchiveEnd: lastWal(k8s) });
    const revive = () => {
      k8s.pg.serverOf(k8s.pg.cluster('orders'))!.process = 'primary';
      k8s.wait(3);
    };
    expect(await refusalOf(interrupting(k8s, 'step hold', revive, consenting))).toContain(
      'is running again',
    );
    await run(k8s, consenting);
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });
});

describe('after the loss of everything but the store', () => {
  test.each([
    ['start empty', [], 'orders', 'starting it would give an empty database'],
    ['replay a restore', [SWITCH], 'orders-undo', 'replaying restore "undo" would bring back'],
  ])(
    'it refuses to %s, and the entry that it prints works',
    async (_name, entries, archive, why) => {
      const k8s = await shop();
      await up(k8s, restoring(...entries));
      const until = Date.parse(archivedUntil(k8s, archive));
      const { log } = k8s.pg.serverOf(k8s.pg.serving()[0])!;
      const archived = rowsOf(log.filter(({ time }) => time <= until));
      loseEverythingButTheStore(k8s);
      k8s.api.delete(k8s.api.get('Secret', 'orders-ca', 'shop'));

      const message = await refusalOf(run(k8s, restore(...entries)));
      expect(message).toContain(why);
      expect(k8s.pg.clusterNames()).toEqual([]);
      const printed = /^ {2}(\{.*\}),$/m.exec(message)![1]!;
      const entry = JSON.parse(printed.replace(/(\w+):/g, '"$1":').replaceAll("'", '"'));
      await up(k8s, restoring(...entries, entry));
      const { uid } = k8s.pg.serving()[0].metadata;
      expect(k8s.pg.rows()).toEqual([...archived, ...promised(k8s, ({ by }) => by === uid)]);
      expect(lastRecord(k8s).state).toBe('finished');
    },
  );

  test('a database that never had an archive starts', async () => {
    const k8s = emptyCluster();
    await run(k8s, pulumiStep(PLAIN));
    expect(k8s.api.list('ConfigMap')).toEqual([]);
  });
});
