// Nothing is destroyed or switched until the archive reaches the target.
import { backUpNow } from '../../../operations/requested-backup';
import { abort, restoring } from '../../support/cluster/postgres/entry-points';
import { meddling } from '../../support/cluster/faults';
import { sessionOn } from '../../support/cluster/postgres/session';
import {
  failOver,
  FOLDER,
  GOOD_TIME,
  loseSegment,
  PLAIN,
  promised,
  refusalOf,
  rewoundTo,
  run,
  shop,
} from '../../support/cluster/postgres/fixtures';
import {
  expectOldIntact,
  expectRefusal,
  IN_PLACE,
  IN_PLACE_LATEST,
  purges,
  restore,
  SWITCH,
  SWITCH_LATEST,
  timeIn,
  up,
} from './support';

describe('the archive', () => {
  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'slow archiving loses no commit of %j',
    async (entry) => {
      const world = await shop();
      world.faults.archiveLagSeconds = 40;
      await run(world, restore(entry));
      expect(world.rows()).toEqual(promised(world));
      expect(purges(world).filter(({ unrecoverable }) => unrecoverable !== 0)).toEqual([]);
    },
  );

  test('a source that does not archive is not touched', async () => {
    const world = await shop('flux');
    world.faults.archiving = 'the bucket is full';
    const message = await expectRefusal(world, { ...IN_PLACE_LATEST, acceptArchiveEnd: true });
    expect(message).toMatch(/^MissingWal: .*archiving fails \(the bucket is full\)/);
  });

  test('archiving that stops at the fence stops the purge, and an abort loses nothing', async () => {
    const world = await shop('flux');
    const meddle = () => (world.faults.archiving = 'the bucket is full');
    const message = await refusalOf(
      meddling(world, 'step fence', meddle, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(/^MissingWal: .*\n.*Cluster orders is unfenced and serves again/);
    await run(world, abort(PLAIN));
    expect(world.rows()).toEqual(promised(world));
  });

  test.each([SWITCH_LATEST, IN_PLACE_LATEST, { ...IN_PLACE, rehearse: false }])(
    'a hole after the backup refuses %j',
    async (entry) => {
      const world = await shop('flux');
      const lost = loseSegment(world, -2);
      expect(await expectRefusal(world, entry)).toMatch(
        new RegExp(`^MissingWal: .*lacks WAL ${lost}`),
      );
    },
  );

  test('a hole after the target does not refuse a restore that is proven first', async () => {
    const world = await shop();
    world.wait(150);
    loseSegment(world, -2);
    await run(world, restore(SWITCH));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test('a hole that opens after the gate is caught by the data, although the Cluster is healthy', async () => {
    const world = await shop();
    let lost = '';
    const meddle = () => (lost = loseSegment(world, -2));
    const message = await refusalOf(
      meddling(world, 'step rehearse', meddle, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(new RegExp(`^MissingWal: .*lacks WAL ${lost}[^]*at step rehearse`));
    expectOldIntact(world);
  });

  test('a hole that opens after the rehearsal stops the purge', async () => {
    const world = await shop();
    const meddle = () => loseSegment(world, -2);
    const message = await refusalOf(
      meddling(world, 'step fence', meddle, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(/^MissingWal: /);
    expect(purges(world)).toEqual([]);
  });

  test('a completed Backup object does not stand in for a backup that the store lacks', async () => {
    const world = await shop();
    world.store.set(`${FOLDER}/orders`, { ...world.archive(`${FOLDER}/orders`), backups: [] });
    expect(world.api.list('Backup')[0].status.phase).toBe('completed');
    expect(await expectRefusal(world, IN_PLACE)).toContain('holds no finished backup');
  });

  test('a backup in the store needs no Backup object', async () => {
    const world = await shop();
    for (const backup of world.api.list('Backup')) world.api.delete(backup);
    await run(world, restore(IN_PLACE));
    expect(world.rows()).toEqual(rewoundTo(world, GOOD_TIME));
  });

  test('each Cluster names the archive that it reads and a new one to write, and keeps them', async () => {
    const world = await shop();
    await up(world, restoring(SWITCH));
    await up(world, restoring(SWITCH, { id: 'next', to: 'latest' }));
    const paths = world.api.list('Cluster').map((c) => [world.sourcePath(c), world.writtenPath(c)]);
    expect(paths).toEqual([
      [undefined, `${FOLDER}/orders`],
      [`${FOLDER}/orders`, `${FOLDER}/orders-undo`],
      [`${FOLDER}/orders-undo`, `${FOLDER}/orders-next`],
    ]);
  });

  test('an archive name that is in use is refused before the purge', async () => {
    const world = await shop();
    world.store.set(`${FOLDER}/orders-undo`, world.archive(`${FOLDER}/orders`));
    expect(await expectRefusal(world, IN_PLACE)).toMatch(/^ArchiveExists: .*a new id/);
  });

  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'a failover during %j loses nothing',
    async (entry) => {
      const world = await shop();
      await meddling(world, 'step hold', () => failOver(world), restore(entry));
      expect(world.rows()).toEqual(promised(world));
    },
  );
});

describe('targets', () => {
  test('a past time is reached on an idle database', async () => {
    const world = await shop();
    world.idle = true;
    world.wait(60);
    const time = new Date(world.now - 30_000).toISOString();
    await run(world, restore({ ...IN_PLACE, to: { time } }));
    expect(world.rows()).toEqual(promised(world));
  });

  test('a time whose WAL is not archived yet is waited for', async () => {
    const world = await shop();
    world.faults.archiveLagSeconds = 60;
    const time = timeIn(world);
    await run(world, restore({ ...SWITCH, to: { time } }));
    expect(world.rows()).toEqual(rewoundTo(world, time));
  });

  test('a named backup is restored to its own end, and not to that of the archive', async () => {
    const world = await shop();
    await backUpNow(sessionOn(world), PLAIN.plan);
    const [first] = world.archive(`${FOLDER}/orders`).backups;
    await run(world, restore({ ...SWITCH, to: { backup: first!.id } }));
    expect(world.rows()).toEqual(rewoundTo(world, new Date(first!.time).toISOString()));
  });

  test('an LSN and a restore point are honoured', async () => {
    const world = await shop();
    world.write({ restorePoint: 'before_release' });
    const { lsn, time } = world.acknowledged.at(-1)!;
    const backup = world.archive(`${FOLDER}/orders`).backups[0]!.id;
    const position = `${Math.floor(lsn / 2 ** 32).toString(16)}/${(lsn % 2 ** 32).toString(16)}`;
    for (const to of [{ lsn: position }, { name: 'before_release', backup }]) {
      const copy = world.snapshot();
      await run(copy, restore({ ...SWITCH, to }));
      expect(copy.rows()).toEqual(rewoundTo(copy, new Date(time).toISOString()));
    }
  });
});
