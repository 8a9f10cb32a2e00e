import { Failure } from '../../../operations/failure';
import {
  afterTotalLoss,
  COORD,
  coordWorld,
  etcdUp,
  snapshotFile,
} from '../../support/cluster/etcd/fixtures';
import {
  etcdAbort,
  etcdBackup,
  etcdFile,
  etcdJournal,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import { addMember } from '../../support/cluster/etcd/operator';
import { FILE } from '../../support/cluster/etcd/store';
import type { Trouble } from '../../support/cluster/etcd/etcd';
import { isHeld, suspendAsOwner } from '../../support/cluster/gitops';
import { killAt, meddling } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
import { recordIn } from './scenarios';
import { BAD, colourOn, colours, entryFor, GOOD, restoreTo } from './support';

async function troubled(trouble: Trouble) {
  const coord = await coordWorld('flux');
  coord.world.troubles = { coord: trouble };
  return coord;
}

describe('success', () => {
  test('a second restore replaces the first, and undoes it from its safety snapshot', async () => {
    const { world, good } = await coordWorld();
    const first = await run(world, restoreTo(good));
    expect(colours(world)).toEqual(GOOD);
    await run(world, restoreTo(first!.safety!, 'redo'));
    expect(colours(world)).toEqual(BAD);
  });

  test('the bootstrap stays rendered, so the next update changes nothing', async () => {
    const { world, good } = await coordWorld();
    await run(world, restoreTo(good));
    const { metadata, spec } = world.etcd();
    await etcdUp(world, etcdFile({ restores: [entryFor(good)] }));
    expect(world.etcd()).toMatchObject({ metadata: { uid: metadata.uid }, spec });
    expect(spec.bootstrap.restore.source.s3.key).toBe(`prod/infra/coord/${good}.db`);
  });

  test('a cluster that is available with its seed alone is no success', async () => {
    const { world, good } = await troubled({ noJoin: true });
    const file = etcdFile({ restores: [{ ...entryFor(good), timeoutMinutes: 1 }] });
    expect(await refusalOf(run(world, etcdStep(file)))).toContain('1 of 3 members vote');
    expect(world.etcd().status.conditions).toMatchObject([{ type: 'Available', status: 'True' }]);
  });

  test.each(['blankSeed', 'blankLearner'])('a healthy cluster with a %s is none', async (fault) => {
    const { world, good } = await troubled({ [fault]: true });
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('VerifyFailed');
    expect(isHeld(world)).toBe(true);
  });

  test('a cluster that someone else creates after the purge is neither accepted nor deleted', async () => {
    const { world, good } = await coordWorld();
    const intrude = () =>
      world.api.create(COORD.plan.objects.find(({ kind }) => kind === 'EtcdCluster'));
    const restore = meddling(world, 'step recover', intrude, restoreTo(good));
    expect(await refusalOf(restore)).toContain('ForeignCluster');
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('ForeignCluster');
    expect(world.purges).toHaveLength(1);
  });

  test("a slow restore outlasts the operator's own deadline", async () => {
    const { world, good } = await troubled({ restoreSeconds: 700 });
    await run(world, (session) => {
      const sleep = () => session.clock.sleep(20);
      return restoreTo(good)({ ...session, clock: { ...session.clock, sleep } });
    });
    expect(colours(world)).toEqual(GOOD);
  });

  test("a snapshot's pod is no endpoint of the client Service, and does not delay a restore", async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'sleep', etcdBackup(COORD));
    world.wait(3);
    const labels = world.api.get('Service', 'coord-voters', 'infra').spec.selector;
    expect(world.api.list('Pod')).toHaveLength(4);
    expect(world.api.list('Pod', { labels })).toEqual(world.votersOf(world.etcd()));
    const began = world.now;
    await run(world, restoreTo(good));
    expect(world.now - began).toBeLessThan(300_000);
  });
});

describe('ways back', () => {
  test('a failure after the purge names them, keeps GitOps held, and can be finished', async () => {
    const { world, good } = await troubled({ noDownload: true });
    const { spec } = world.etcd();
    const message = await refusalOf(run(world, restoreTo(good)));
    const { safety, volumes = [], spec: journalled } = recordIn(world)!;
    expect(message).toContain('the snapshot cannot be downloaded');
    expect(message).toContain(`snapshot ${safety} has the state before it`);
    expect(volumes.map(({ name }) => colourOn(world, name))).toEqual(BAD);
    expect(journalled).toEqual(spec);
    expect(isHeld(world)).toBe(true);
    world.troubles = {};
    await run(world, restoreTo(good));
    expect(colours(world)).toEqual(GOOD);
  });

  test('resumed before its purge, it saves the writes and members that came meanwhile', async () => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step purge', restoreTo(good));
    world.put('colour', 'later');
    addMember(world, world.etcd());
    world.wait(3);
    const { safety, volumes = [] } = (await run(world, restoreTo(good)))!;
    expect(snapshotFile(world, safety).bytes).toContain('colour=later');
    expect(volumes.map(({ name }) => colourOn(world, name))).toEqual(Array(4).fill('later'));
  });

  test('a seed that took writes before the operator reached it is never deleted', async () => {
    const { world, good } = await troubled({ rejectsOperator: true });
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('AuthCredentialsRejected');
    world.putOnMember('colour', 'newer');
    expect(await refusalOf(run(world, restoreTo(good)))).toContain('AuthCredentialsRejected');
    world.troubles = {};
    world.wait(2);
    await run(world, restoreTo(good));
    expect(colours(world)).toEqual(['newer', 'newer', 'newer']);
  });

  test("an abort leaves the owner's own suspension", async () => {
    const { world, good } = await coordWorld('flux');
    suspendAsOwner(world);
    await killAt(world, 'step purge', restoreTo(good));
    await run(world, etcdAbort(COORD));
    expect(isHeld(world)).toBe(true);
    expect(etcdJournal(world).holds).toEqual([]);
  });

  test('aborted with no cluster, GitOps stays held even if a second attempt is refused', async () => {
    const { world, good } = await coordWorld('flux');
    await killAt(world, 'step recover', restoreTo(good));
    await run(world, etcdAbort(COORD));
    world.api.delete(snapshotFile(world, good));
    await expect(run(world, restoreTo(good))).rejects.toThrow(Failure);
    world.wait(5);
    expect(recordIn(world)?.state).toBe('refused');
    expect(world.etcd()).toBeUndefined();
  });
});

describe('pulumi up', () => {
  test.each([
    ['the storage class', { storage: { size: '2Gi', storageClass: 'fast' } }],
    ['storage, to below 2Gi', { storage: '1Gi' }],
    ['tls', { tls: { kind: 'secrets', serverSecret: 'server' } }],
  ])('it refuses to change %s', async (field, change) => {
    const { world } = await coordWorld();
    const message = await refusalOf(run(world, etcdStep(etcdFile(change))));
    expect(message).toContain(`the file changes ${field}, which a live cluster cannot`);
  });

  test('it changes an immutable field together with a restore', async () => {
    const { world, good } = await coordWorld();
    await etcdUp(world, etcdFile({ storage: '1Gi', restores: [entryFor(good)] }));
    expect(world.etcd().spec.storage.size).toBe('1Gi');
    expect(colours(world)).toEqual(GOOD);
  });

  test('after a loss it starts no empty cluster, and names the newest snapshot', async () => {
    const { world, good } = await coordWorld();
    const message = await refusalOf(etcdUp(afterTotalLoss(world), COORD));
    expect(message).toContain('would give an empty one');
    expect(message).toContain(good);
  });

  test('nor does it when the snapshots have lost their records', async () => {
    const world = afterTotalLoss((await coordWorld()).world);
    for (const file of world.api.list(FILE.kind)) if (file.record) world.api.delete(file);
    expect(await refusalOf(etcdUp(world, COORD))).toContain('ArchiveExists');
    expect(world.etcd()).toBeUndefined();
  });

  test.each(['the cluster', 'everything'])(
    'after the loss of %s it replays no old restore, and runs a new one',
    async (lost) => {
      const { world: first, good } = await coordWorld();
      const restored = etcdFile({ restores: [entryFor(good)] });
      await etcdUp(first, restored);
      first.put('colour', 'newer');
      const { name } = await run(first, etcdBackup(restored));
      first.api.delete(first.etcd());
      first.wait(6);
      const world = lost === 'everything' ? afterTotalLoss(first) : first;
      expect(await refusalOf(etcdUp(world, restored))).toContain('would bring back old data');
      await etcdUp(world, etcdFile({ restores: [entryFor(good), entryFor(name, 'recover')] }));
      expect(colours(world)).toEqual(['newer', 'newer', 'newer']);
    },
  );
});
