import { etcdAbort, etcdBackup, etcdFile, etcdStep } from '../../support/cluster/etcd/entry-points';
import { COORD, coordCluster, loseQuorum, snapshotFile } from '../../support/cluster/etcd/fixtures';
import { FILE, snapshotBytes } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { interrupting, killAt } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/session';
import { recordIn } from './scenarios';
import { BAD, colours, entryFor, expectRefusal, restoreTo } from './support';

const keeping = (keep: number) => etcdFile({ backup: { strategy: 'nightly', keep } });

const recorded = ({ api }: FakeCluster): string[] =>
  api.list(FILE.kind).flatMap(({ record }) => record?.name ?? []);

describe('taking one', () => {
  test('each run has a snapshot of its own, recorded with the exact object', async () => {
    const { k8s, good } = await coordCluster();
    const { name, uri } = await run(k8s, etcdBackup(COORD));
    expect(snapshotFile(k8s, name).bytes).toContain('colour=bad');
    expect(snapshotFile(k8s, good).bytes).not.toContain('colour=bad');
    expect(uri).toBe(`s3://${snapshotFile(k8s, name).metadata.name}`);
  });

  test('it holds no write from after the time that it records', async () => {
    const { k8s } = await coordCluster();
    let writtenAt = 0;
    const write = () => (k8s.etcd.put('late', 'yes'), (writtenAt = k8s.now));
    let name = '';
    await interrupting(
      k8s,
      'sleep',
      write,
      async (session) => ({ name } = await etcdBackup(COORD)(session)),
    );
    expect(snapshotFile(k8s, name).bytes).toContain('late=yes');
    expect(Date.parse(snapshotFile(k8s, name, 'json').record.takenAt)).toBeGreaterThan(writtenAt);
  });

  test('an upload that was cut short does not count, and prunes nothing', async () => {
    const { k8s } = await coordCluster();
    const before = recorded(k8s);
    k8s.faults.etcd = { coord: { cutsUploads: true } };
    expect(await refusalOf(run(k8s, etcdBackup(keeping(1))))).toContain('does not count');
    expect(recorded(k8s)).toEqual(before);
  });

  test('none is taken without quorum, or during a restore', async () => {
    const { k8s, good } = await coordCluster();
    loseQuorum(k8s);
    expect(await refusalOf(run(k8s, etcdBackup(COORD)))).toContain('has no quorum');
    await killAt(k8s, 'step rehearse', restoreTo(good));
    expect(await refusalOf(run(k8s, etcdBackup(COORD)))).toContain('ConcurrentRestore');
  });

  test('one of a cluster that was replaced meanwhile is not recorded as the old one', async () => {
    const { k8s, good } = await coordCluster();
    let before: string[] = [];
    const restore = async () => (await run(k8s, restoreTo(good)), (before = recorded(k8s)));
    const backup = interrupting(k8s, 'sleep', restore, etcdBackup(COORD));
    expect(await refusalOf(backup)).toContain('was replaced');
    expect(recorded(k8s)).toEqual(before);
  });

  test('pulumi up does not count one from before the last restore', async () => {
    const { k8s, good } = await coordCluster();
    const { backup } = (await run(k8s, restoreTo(good)))!;
    k8s.api.delete(snapshotFile(k8s, backup));
    await run(k8s, etcdStep(etcdFile({ restores: [entryFor(good)] }), 'EtcdReady'));
    expect(recorded(k8s).at(-1)).not.toBe(backup);
    expect(snapshotFile(k8s, recorded(k8s).at(-1)).bytes).not.toContain('colour=bad');
  });

  test('a change of version is preceded by one', async () => {
    const { k8s } = await coordCluster();
    await run(k8s, etcdStep(etcdFile({ version: '3.6.18' }), 'EtcdSnapshot'));
    expect(snapshotFile(k8s, recorded(k8s)[2]).bytes).toContain('colour=bad');
  });
});

describe('retention', () => {
  test('it keeps the newest, and removes the objects of the others', async () => {
    const { k8s, good } = await coordCluster();
    const [first] = recorded(k8s);
    const { name } = await run(k8s, etcdBackup(keeping(2)));
    expect(recorded(k8s)).toEqual([good, name]);
    expect(snapshotFile(k8s, first)).toBeUndefined();
  });

  test('it keeps one that the file names', async () => {
    const { k8s, good } = await coordCluster();
    const file = etcdFile({ backup: { strategy: 'nightly', keep: 1 }, restores: [entryFor(good)] });
    const { name } = await run(k8s, etcdBackup(file));
    expect(recorded(k8s)).toEqual([good, name]);
  });

  test('it keeps the source and safety snapshots of a restore that only the journal has', async () => {
    const { k8s, good } = await coordCluster();
    await run(k8s, restoreTo(good));
    const { name } = await run(k8s, etcdBackup(keeping(1)));
    expect(recorded(k8s)).toEqual([good, recordIn(k8s)?.safety, name]);
  });

  test('it keeps the safety snapshot of a restore that was aborted after its purge', async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step recover', restoreTo(good));
    const { safety } = await run(k8s, etcdAbort(COORD));
    await run(k8s, restoreTo(good, 'again'));
    const { name } = await run(k8s, etcdBackup(keeping(1)));
    expect(recorded(k8s)).toEqual([good, safety, name]);
  });
});

describe('a damaged one', () => {
  test.each<[string, (bytes: string) => string | null, string]>([
    ['missing', () => null, 'is missing'],
    ['truncated', (bytes) => bytes.slice(0, -9), 'checksum'],
    ['altered in one byte', (bytes) => bytes.replace('good', 'goof'), 'checksum'],
    ['swapped for another', () => snapshotBytes('a=1;'), 'not the object that was recorded'],
  ])('%s, it is refused with nothing touched', async (_name, damage, fault) => {
    const coord = await coordCluster('flux');
    const file = snapshotFile(coord.k8s, coord.good);
    coord.k8s.api.patch(file, { bytes: damage(file.bytes) });
    expect(await expectRefusal(coord)).toContain(fault);
  });

  function alter(k8s: FakeCluster, name: string): void {
    const file = snapshotFile(k8s, name);
    k8s.api.patch(file, { bytes: file.bytes.replace('good', 'goof') });
  }

  test('altered after the rehearsal, it stops the purge', async () => {
    const { k8s, good } = await coordCluster();
    const restore = interrupting(k8s, 'step purge', () => alter(k8s, good), restoreTo(good));
    expect(await refusalOf(restore)).toContain('BadSnapshot');
    expect(colours(k8s)).toEqual(BAD);
  });

  test('altered while the restore stood still after the purge, it is not restored', async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step recover', restoreTo(good));
    alter(k8s, good);
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('BadSnapshot');
    expect(k8s.etcd.membersOf(k8s.etcd.cluster())).toEqual([]);
  });
});
