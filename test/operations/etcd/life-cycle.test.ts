import { Failure } from '../../../operations/session/failure';
import {
  etcdAbort,
  etcdBackup,
  etcdFile,
  etcdJournal,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import type { EtcdFaults } from '../../support/cluster/etcd/etcd';
import {
  afterTotalLoss,
  COORD,
  coordCluster,
  etcdUp,
  snapshotFile,
} from '../../support/cluster/etcd/fixtures';
import { addMember } from '../../support/cluster/etcd/operator';
import { FILE } from '../../support/cluster/etcd/store';
import { interrupting, killAt } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/session';
import { recordIn } from './scenarios';
import { BAD, colourOn, colours, entryFor, GOOD, restoreTo } from './support';

async function withFaults(faults: EtcdFaults) {
  const coord = await coordCluster('flux');
  coord.k8s.faults.etcd = { coord: faults };
  return coord;
}

describe('success', () => {
  test('a second restore replaces the first, and undoes it from its safety snapshot', async () => {
    const { k8s, good } = await coordCluster();
    const first = await run(k8s, restoreTo(good));
    expect(colours(k8s)).toEqual(GOOD);
    await run(k8s, restoreTo(first!.safety!, 'redo'));
    expect(colours(k8s)).toEqual(BAD);
  });

  test('the bootstrap stays rendered, so the next update changes nothing', async () => {
    const { k8s, good } = await coordCluster();
    await run(k8s, restoreTo(good));
    const { metadata, spec } = k8s.etcd.cluster();
    await etcdUp(k8s, etcdFile({ restores: [entryFor(good)] }));
    expect(k8s.etcd.cluster()).toMatchObject({ metadata: { uid: metadata.uid }, spec });
    expect(spec.bootstrap.restore.source.s3.key).toBe(`prod/infra/coord/${good}.db`);
  });

  test('a cluster that is available with its seed alone is no success', async () => {
    const { k8s, good } = await withFaults({ noJoin: true });
    const file = etcdFile({ restores: [{ ...entryFor(good), timeoutMinutes: 1 }] });
    expect(await refusalOf(run(k8s, etcdStep(file)))).toContain('1 of 3 members vote');
    expect(k8s.etcd.cluster().status.conditions).toMatchObject([
      { type: 'Available', status: 'True' },
    ]);
  });

  test.each(['blankSeed', 'blankLearner'])('a healthy cluster with a %s is none', async (fault) => {
    const { k8s, good } = await withFaults({ [fault]: true });
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('VerifyFailed');
    expect(k8s.gitops.isHeld()).toBe(true);
  });

  test('a cluster that someone else creates after the purge is neither accepted nor deleted', async () => {
    const { k8s, good } = await coordCluster();
    const intrude = () =>
      k8s.api.create(COORD.plan.objects.find(({ kind }) => kind === 'EtcdCluster'));
    const restore = interrupting(k8s, 'step recover', intrude, restoreTo(good));
    expect(await refusalOf(restore)).toContain('ForeignCluster');
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('ForeignCluster');
    expect(k8s.recorder.events).toHaveLength(1);
  });

  test("a slow restore outlasts the operator's own deadline", async () => {
    const { k8s, good } = await withFaults({ restoreSeconds: 700 });
    await run(k8s, (session) => {
      const sleep = () => session.clock.sleep(20);
      return restoreTo(good)({ ...session, clock: { ...session.clock, sleep } });
    });
    expect(colours(k8s)).toEqual(GOOD);
  });

  test("a snapshot's pod is no endpoint of the client Service, and does not delay a restore", async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'sleep', etcdBackup(COORD));
    k8s.wait(3);
    const labels = k8s.api.get('Service', 'coord-voters', 'infra').spec.selector;
    expect(k8s.api.list('Pod')).toHaveLength(4);
    expect(k8s.api.list('Pod', { labels })).toEqual(k8s.etcd.votersOf(k8s.etcd.cluster()));
    const began = k8s.now;
    await run(k8s, restoreTo(good));
    expect(k8s.now - began).toBeLessThan(300_000);
  });
});

describe('ways back', () => {
  test('a failure after the purge names them, keeps GitOps held, and can be finished', async () => {
    const { k8s, good } = await withFaults({ noDownload: true });
    const { spec } = k8s.etcd.cluster();
    const message = await refusalOf(run(k8s, restoreTo(good)));
    const { safety, volumes = [], spec: journalled } = recordIn(k8s)!;
    expect(message).toContain('the snapshot cannot be downloaded');
    expect(message).toContain(`snapshot ${safety} has the state before it`);
    expect(volumes.map(({ name }) => colourOn(k8s, name))).toEqual(BAD);
    expect(journalled).toEqual(spec);
    expect(k8s.gitops.isHeld()).toBe(true);
    k8s.faults.etcd = {};
    await run(k8s, restoreTo(good));
    expect(colours(k8s)).toEqual(GOOD);
  });

  test('resumed before its purge, it saves the writes and members that came meanwhile', async () => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step purge', restoreTo(good));
    k8s.etcd.put('colour', 'later');
    addMember(k8s, k8s.etcd.cluster());
    k8s.wait(3);
    const { safety, volumes = [] } = (await run(k8s, restoreTo(good)))!;
    expect(snapshotFile(k8s, safety).bytes).toContain('colour=later');
    expect(volumes.map(({ name }) => colourOn(k8s, name))).toEqual(Array(4).fill('later'));
  });

  test('a seed that took writes before the operator reached it is never deleted', async () => {
    const { k8s, good } = await withFaults({ rejectsOperator: true });
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('AuthCredentialsRejected');
    k8s.etcd.putOnMember('colour', 'newer');
    expect(await refusalOf(run(k8s, restoreTo(good)))).toContain('AuthCredentialsRejected');
    k8s.faults.etcd = {};
    k8s.wait(2);
    await run(k8s, restoreTo(good));
    expect(colours(k8s)).toEqual(['newer', 'newer', 'newer']);
  });

  test("an abort leaves the owner's own suspension", async () => {
    const { k8s, good } = await coordCluster('flux');
    k8s.gitops.suspendAsOwner();
    await killAt(k8s, 'step purge', restoreTo(good));
    await run(k8s, etcdAbort(COORD));
    expect(k8s.gitops.isHeld()).toBe(true);
    expect(etcdJournal(k8s).holds).toEqual([]);
  });

  test('aborted with no cluster, GitOps stays held even if a second attempt is refused', async () => {
    const { k8s, good } = await coordCluster('flux');
    await killAt(k8s, 'step recover', restoreTo(good));
    await run(k8s, etcdAbort(COORD));
    k8s.api.delete(snapshotFile(k8s, good));
    await expect(run(k8s, restoreTo(good))).rejects.toThrow(Failure);
    k8s.wait(5);
    expect(recordIn(k8s)?.state).toBe('refused');
    expect(k8s.etcd.cluster()).toBeUndefined();
  });
});

describe('pulumi up', () => {
  test.each([
    ['the storage class', { storage: { size: '2Gi', storageClass: 'fast' } }],
    ['storage, to below 2Gi', { storage: '1Gi' }],
    ['tls', { tls: { kind: 'secrets', serverSecret: 'server' } }],
  ])('it refuses to change %s', async (field, change) => {
    const { k8s } = await coordCluster();
    const message = await refusalOf(run(k8s, etcdStep(etcdFile(change))));
    expect(message).toContain(`the file changes ${field}, which a live cluster cannot`);
  });

  test('it changes an immutable field together with a restore', async () => {
    const { k8s, good } = await coordCluster();
    await etcdUp(k8s, etcdFile({ storage: '1Gi', restores: [entryFor(good)] }));
    expect(k8s.etcd.cluster().spec.storage.size).toBe('1Gi');
    expect(colours(k8s)).toEqual(GOOD);
  });

  test('after a loss it starts no empty cluster, and names the newest snapshot', async () => {
    const { k8s, good } = await coordCluster();
    const message = await refusalOf(etcdUp(afterTotalLoss(k8s), COORD));
    expect(message).toContain('would give an empty one');
    expect(message).toContain(good);
  });

  test('nor does it when the snapshots have lost their records', async () => {
    const k8s = afterTotalLoss((await coordCluster()).k8s);
    for (const file of k8s.api.list(FILE.kind)) if (file.record) k8s.api.delete(file);
    expect(await refusalOf(etcdUp(k8s, COORD))).toContain('ArchiveExists');
    expect(k8s.etcd.cluster()).toBeUndefined();
  });

  test.each(['the cluster', 'everything'])(
    'after the loss of %s it replays no old restore, and runs a new one',
    async (lost) => {
      const { k8s: first, good } = await coordCluster();
      const restored = etcdFile({ restores: [entryFor(good)] });
      await etcdUp(first, restored);
      first.etcd.put('colour', 'newer');
      const { name } = await run(first, etcdBackup(restored));
      first.api.delete(first.etcd.cluster());
      first.wait(6);
      const k8s = lost === 'everything' ? afterTotalLoss(first) : first;
      expect(await refusalOf(etcdUp(k8s, restored))).toContain('would bring back old data');
      await etcdUp(k8s, etcdFile({ restores: [entryFor(good), entryFor(name, 'recover')] }));
      expect(colours(k8s)).toEqual(['newer', 'newer', 'newer']);
    },
  );
});
