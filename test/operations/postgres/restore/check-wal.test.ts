// Nothing is destroyed or switched until the archive reaches the target.
import { backUpNow } from '../../../../operations/postgres/upgrade/backup-first';
import { interrupting } from '../../../support/cluster/faults';
import { abort, restoring } from '../../../support/cluster/postgres/entry-points';
import {
  failOver,
  FOLDER,
  GOOD_TIME,
  loseSegment,
  PLAIN,
  promised,
  rewoundTo,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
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
      const k8s = await shop();
      k8s.faults.archiveLagSeconds = 40;
      await run(k8s, restore(entry));
      expect(k8s.pg.rows()).toEqual(promised(k8s));
      expect(purges(k8s).filter(({ unrecoverable }) => unrecoverable !== 0)).toEqual([]);
    },
  );

  test('a source that does not archive is not touched', async () => {
    const k8s = await shop('flux');
    k8s.faults.archiving = 'the bucket is full';
    const message = await expectRefusal(k8s, { ...IN_PLACE_LATEST, acceptArchiveEnd: true });
    expect(message).toMatch(/^MissingWal: .*archiving fails \(the bucket is full\)/);
  });

  test('archiving that stops at the fence stops the purge, and an abort loses nothing', async () => {
    const k8s = await shop('flux');
    const interrupt = () => (k8s.faults.archiving = 'the bucket is full');
    const message = await refusalOf(
      interrupting(k8s, 'step fence', interrupt, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(/^MissingWal: .*\n.*Cluster orders is unfenced and serves again/);
    await run(k8s, abort(PLAIN));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test.each([SWITCH_LATEST, IN_PLACE_LATEST, { ...IN_PLACE, rehearse: false }])(
    'a hole after the backup refuses %j',
    async (entry) => {
      const k8s = await shop('flux');
      const lost = loseSegment(k8s, -2);
      expect(await expectRefusal(k8s, entry)).toMatch(
        new RegExp(`^MissingWal: .*lacks WAL ${lost}`),
      );
    },
  );

  test('a hole after the target does not refuse a restore that is proven first', async () => {
    const k8s = await shop();
    k8s.wait(150);
    loseSegment(k8s, -2);
    await run(k8s, restore(SWITCH));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('a hole that opens after the WAL check is caught by the data, although the Cluster is healthy', async () => {
    const k8s = await shop();
    let lost = '';
    const interrupt = () => (lost = loseSegment(k8s, -2));
    const message = await refusalOf(
      interrupting(k8s, 'step rehearse', interrupt, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(new RegExp(`^MissingWal: .*lacks WAL ${lost}[^]*at step rehearse`));
    expectOldIntact(k8s);
  });

  test('a hole that opens after the rehearsal stops the purge', async () => {
    const k8s = await shop();
    const interrupt = () => loseSegment(k8s, -2);
    const message = await refusalOf(
      interrupting(k8s, 'step fence', interrupt, restore(IN_PLACE_LATEST)),
    );
    expect(message).toMatch(/^MissingWal: /);
    expect(purges(k8s)).toEqual([]);
  });

  test('a completed Backup object does not stand in for a backup that the store lacks', async () => {
    const k8s = await shop();
    k8s.pg.store.set(`${FOLDER}/orders`, { ...k8s.pg.archive(`${FOLDER}/orders`), backups: [] });
    expect(k8s.api.list('Backup')[0].status.phase).toBe('completed');
    expect(await expectRefusal(k8s, IN_PLACE)).toContain('holds no finished backup');
  });

  test('a backup in the store needs no Backup object', async () => {
    const k8s = await shop();
    for (const backup of k8s.api.list('Backup')) k8s.api.delete(backup);
    await run(k8s, restore(IN_PLACE));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, GOOD_TIME));
  });

  test('each Cluster names the archive that it reads and a new one to write, and keeps them', async () => {
    const k8s = await shop();
    await up(k8s, restoring(SWITCH));
    await up(k8s, restoring(SWITCH, { id: 'next', to: 'latest' }));
    const paths = k8s.api.list('Cluster').map((c) => [k8s.pg.sourcePath(c), k8s.pg.writtenPath(c)]);
    expect(paths).toEqual([
      [undefined, `${FOLDER}/orders`],
      [`${FOLDER}/orders`, `${FOLDER}/orders-undo`],
      [`${FOLDER}/orders-undo`, `${FOLDER}/orders-next`],
    ]);
  });

  test('an archive name that is in use is refused before the purge', async () => {
    const k8s = await shop();
    k8s.pg.store.set(`${FOLDER}/orders-undo`, k8s.pg.archive(`${FOLDER}/orders`));
    expect(await expectRefusal(k8s, IN_PLACE)).toMatch(/^ArchiveExists: .*a new id/);
  });

  test.each([SWITCH_LATEST, IN_PLACE_LATEST])(
    'a failover during %j loses nothing',
    async (entry) => {
      const k8s = await shop();
      await interrupting(k8s, 'step hold', () => failOver(k8s), restore(entry));
      expect(k8s.pg.rows()).toEqual(promised(k8s));
    },
  );
});

describe('targets', () => {
  test('a past time is reached on an idle database', async () => {
    const k8s = await shop();
    k8s.pg.idle = true;
    k8s.wait(60);
    const time = new Date(k8s.now - 30_000).toISOString();
    await run(k8s, restore({ ...IN_PLACE, to: { time } }));
    expect(k8s.pg.rows()).toEqual(promised(k8s));
  });

  test('a time whose WAL is not archived yet is waited for', async () => {
    const k8s = await shop();
    k8s.faults.archiveLagSeconds = 60;
    const time = timeIn(k8s);
    await run(k8s, restore({ ...SWITCH, to: { time } }));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, time));
  });

  test('a named backup is restored to its own end, and not to that of the archive', async () => {
    const k8s = await shop();
    await backUpNow(sessionOn(k8s), PLAIN.plan);
    const [first] = k8s.pg.archive(`${FOLDER}/orders`).backups;
    await run(k8s, restore({ ...SWITCH, to: { backup: first!.id } }));
    expect(k8s.pg.rows()).toEqual(rewoundTo(k8s, new Date(first!.time).toISOString()));
  });

  test('an LSN and a restore point are honoured', async () => {
    const k8s = await shop();
    k8s.pg.write({ restorePoint: 'before_release' });
    const { lsn, time } = k8s.pg.acknowledged.at(-1)!;
    const backup = k8s.pg.archive(`${FOLDER}/orders`).backups[0]!.id;
    const position = `${Math.floor(lsn / 2 ** 32).toString(16)}/${(lsn % 2 ** 32).toString(16)}`;
    for (const to of [{ lsn: position }, { name: 'before_release', backup }]) {
      const copy = k8s.snapshot();
      await run(copy, restore({ ...SWITCH, to }));
      expect(copy.pg.rows()).toEqual(rewoundTo(copy, new Date(time).toISOString()));
    }
  });
});
