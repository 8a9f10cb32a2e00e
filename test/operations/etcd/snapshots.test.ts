import { COORD, coordWorld, loseQuorum, snapshotFile } from '../../support/cluster/etcd/fixtures';
import { etcdAbort, etcdBackup, etcdFile, etcdStep } from '../../support/cluster/etcd/entry-points';
import { FILE, snapshotBytes } from '../../support/cluster/etcd/store';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { killAt, meddling } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
import { recordIn } from './scenarios';
import { BAD, colours, entryFor, expectRefusal, restoreTo } from './support';

const keeping = (keep: number) => etcdFile({ backup: { strategy: 'nightly', keep } });

const recorded = ({ api }: EtcdWorld): string[] =>
  api.list(FILE.kind).flatMap(({ record }) => record?.name ?? []);

describe('taking one', () => {
  test('each run has a snapshot of its own, recorded with the exact object', async () => {
    const { world, good } = await coordWorld();
    const { name, uri } = await run(world, etcdBackup(COORD));
    expect(snapshotFile(world, name).bytes).toContain('colour=bad');
    expect(snapshotFile(world, good).bytes).not.toContain('colour=bad');
    expect(uri).toBe(`s3://${snapshotFile(world, name).metadata.name}`);
  });

  test('it holds no write from after the time that it records', async () => {
    const { world } = await coordWorld();
    let writtenAt = 0;
    const write = () => (world.put('late', 'yes'), (writtenAt = world.now));
    let name = '';
    await meddling(
      world,
      'sleep',
      write,
      async (session) => ({ name } = await etcdBackup(COORD)(session)),
    );
    expect(snapshotFile(world, name).bytes).toContain('late=yes');
    expect(Date.parse(snapshotFile(world, name, 'json').record.takenAt)).toBeGreaterThan(writtenAt);
  });

  test('an upload that was cut short does not count, and prunes nothing', async () => {
    const { world } = await coordWorld();
    const before = recorded(world);
    world.troubles = { coord: { cutsUploads: true } };
    expect(await refusalOf(run(world, etcdBackup(keeping(1))))).toContain('does not count');
    expect(recorded(world)).toEqual(before);
  });

  test('none is taken without quorum, or during a restore', async () => {
    const { world, good } = await coordWorld();
    loseQuorum(world);
    expect(await refusalOf(run(world, etcdBackup(COORD)))).toContain('has no quorum');
    await killAt(world, 'step rehearse', restoreTo(good));
    expect(await refusalOf(run(world, etcdBackup(COORD)))).toContain('ConcurrentRestore');
  });

  test('one of a cluster that was replaced meanwhile is not recorded as the old one', async () => {
    const { world, good } = await coordWorld();
    let before: string[] = [];
    const restore = async () => (await run(world, restoreTo(good)), (before = recorded(world)));
    const backup = meddling(world, 'sleep', restore, etcdBackup(COORD));
    expect(await refusalOf(backup)).toContain('was replaced');
    expect(recorded(world)).toEqual(before);
  });

  test('pulumi up does not count one from before the last restore', async () => {
    const { world, good } = await coordWorld();
    const { backup } = (await run(world, restoreTo(good)))!;
    world.api.delete(snapshotFile(world, backup));
    await run(world, etcdStep(etcdFile({ restores: [entryFor(good)] }), 'EtcdReady'));
    expect(recorded(world).at(-1)).not.toBe(backup);
    expect(snapshotFile(world, recorded(world).at(-1)).bytes).not.toContain('colour=bad');
  });

  test('a change of version is preceded by one', async () => {
    const { world } = await coordWorld();
    await run(world, etcdStep(etcdFile({ version: '3.6.18' }), 'EtcdSnapshot'));
    expect(snapshotFile(world, recorded(world)[2]).bytes).toContain('colour=bad');
  });
});

describe('retention', () => {
  test('it keeps the newest, and removes the objects of the others', async () => {
    const { world, good } = await coordWorld();
    const [first] = recorded(world);
    const { name } = await run(world, etcdBackup(keeping(2)));
    expect(recorded(world)).toEqual([good, name]);
    expect(snapshotFile(world, first)).toBeUndefined();
  });

  test('it keeps one that the file names', async () => {
    const { world, good } = await coordWorld();
    const file = etcdFile({ backup: { strategy: 'nightly', keep: 1 }, restores: [entryFor(good)] });
    const { name } = await run(world, etcdBackup(file));
    expect(recorded(world)).toEqual([good, name]);
  });

  test('it keeps the source and safety snapshots of a restore that only the journal has', async () => {
    const { world, good } = await coordWorld();
    await run(world, restoreTo(good));
    const { name } = await run(world, etcdBackup(keeping(1)));
    expect(recorded(world)).toEqual([good, recordIn(world)?.safety, name]);
  });

  test('it keeps the safety snapshot of a restore that was aborted after its purge', async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step recover', restoreTo(good));
    const { safety } = await run(world, etcdAbort(COORD));
    await run(world, restoreTo(good, 'again'));
    const { name } = await run(world, etcdBackup(keeping(1)));
    expect(recorded(world)).toEqual([good, safety, name]);
  });
});

describe('a damaged one', () => {
  test.each<[string, (bytes: string) => string | null, string]>([
    ['missing', () => null, 'is missing'],
    ['truncated', (bytes) => bytes.slice(0, -9), 'checksum'],
    ['altered in one byte', (bytes) => bytes.replace('good', 'goof'), 'checksum'],
    ['swapped for another', () => snapshotBytes('a=1;'), 'not the object that was recorded'],
  ])('%s, it is refused with nothing touched', async (_name, damage, fault) => {
    const coord = await coordWorld('flux');
    const file = snapshotFile(coord.world, coord.good);
    coord.world.api.patch(file, { bytes: damage(file.bytes) });
    expect(await expectRefusal(coord)).toContain(fault);
  });

  function alter(world: EtcdWorld, name: string): void {
    const file = snapshotFile(world, name);
    world.api.patch(file, { bytes: file.bytes.replace('good', 'goof') });
  }

  test('altered after the rehearsal, it stops the purge', async () => {
    const { world, good } = await coordWorld();
    const restore = meddling(world, 'step purge', () => alter(world, good), restoreTo(good));
    expect(await refusalOf(restore)).toContain('BadSnapshot');
    expect(colours(world)).toEqual(BAD);
  });

  test('altered while the restore stood still after the purge, it is not restored', async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step recover', restoreTo(good));
    alter(world, good);
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('BadSnapshot');
    expect(world.membersOf(world.etcd())).toEqual([]);
  });
});
