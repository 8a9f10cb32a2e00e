import { openJournal } from '../../../operations/journal/journal';
import { etcdStoreFacts } from '../../../operations/status/etcd';
import type { StatusInput } from '../../../operations/status/input';
import {
  etcdAbort,
  etcdBackup,
  etcdCommand,
  etcdFile,
  type EtcdFile,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import { afterTotalLoss, COORD, coordCluster } from '../../support/cluster/etcd/fixtures';
import { FILE, snapshotStore } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { killAt } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/session';
import { BAD, colours, entryFor, GOOD, restoreTo } from './support';

const recorded = ({ api }: FakeCluster): string[] =>
  api.list(FILE.kind).flatMap(({ record }) => record?.name ?? []);

const advice = (snapshot: string): string =>
  `run "keelson restore ${COORD.plan.environment} coord --backup ${snapshot}"`;

function startedByTree(lost: FakeCluster, file = COORD): FakeCluster {
  const k8s = afterTotalLoss(lost);
  for (const object of file.plan.objects) k8s.api.create(object);
  k8s.wait(120);
  return k8s;
}

/** The file has a finished restore, and the newest snapshot has a later write. */
async function restoredThenLost() {
  const { k8s, good } = await coordCluster();
  await run(k8s, restoreTo(good));
  k8s.etcd.put('colour', 'bad');
  k8s.wait(60);
  const { name: newest } = await run(k8s, etcdBackup(COORD));
  const file = etcdFile({ backup: { strategy: 'nightly', keep: 1 }, restores: [entryFor(good)] });
  return { k8s: startedByTree(k8s, file), file, newest };
}

function status(k8s: FakeCluster, { plan }: EtcdFile) {
  const inventory = { within: ({ kind }: { kind: string }) => k8s.api.list(kind) };
  const look = { inventory, now: new Date(k8s.now) } as unknown as StatusInput;
  return run(k8s, ({ api }) =>
    etcdStoreFacts({ snapshots: (_plan, folder) => snapshotStore(api, folder) }, look, plan),
  );
}

test('a cluster that a tree started empty gets no snapshot, and does not pass for backed up', async () => {
  const { k8s: lost, good } = await coordCluster();
  const k8s = startedByTree(lost);
  expect(await refusalOf(run(k8s, etcdBackup(COORD)))).toContain(advice(good));
  expect(await refusalOf(run(k8s, etcdStep(COORD, 'EtcdReady')))).toContain(advice(good));
  const facts = await status(k8s, COORD);
  expect(facts.lastBackup).toBeUndefined();
  expect(JSON.stringify(facts)).toContain(JSON.stringify(advice(good)).slice(1, -1));
  expect(recorded(k8s)).toEqual(recorded(lost));

  await run(k8s, restoreTo(good));
  expect(colours(k8s)).toEqual(GOOD);
  const { takenAt } = await run(k8s, etcdBackup(COORD));
  expect((await status(k8s, COORD)).lastBackup).toBe(takenAt);
});

test('one that a tree started from an old restore gets none, and can be restored', async () => {
  const { k8s, file, newest } = await restoredThenLost();
  const before = recorded(k8s);
  expect(await refusalOf(run(k8s, etcdBackup(file)))).toContain(advice(newest));
  expect(recorded(k8s)).toEqual(before);
  await run(k8s, etcdCommand(file, { entry: entryFor(newest, 'again') }));
  expect(colours(k8s)).toEqual(BAD);
});

test('the safety snapshots of aborted restores do not pass for the newest', async () => {
  const { k8s: lost, good } = await coordCluster();
  const k8s = startedByTree(lost);
  // The second takes the place of the first in the journal.
  for (let attempt = 0; attempt < 2; attempt++) {
    await killAt(k8s, 'step retain', restoreTo(good));
    await run(k8s, etcdAbort(COORD));
  }
  expect(recorded(k8s)).toHaveLength(recorded(lost).length + 2);
  expect(await refusalOf(run(k8s, etcdBackup(COORD)))).toContain(advice(good));
  expect(await refusalOf(run(k8s, etcdStep(COORD, 'EtcdReady')))).toContain(advice(good));
  expect(await refusalOf(run(afterTotalLoss(k8s), etcdStep(COORD)))).toContain(good);
  await run(k8s, restoreTo(good, 'again'));
  expect(colours(k8s)).toEqual(GOOD);
});

test.each([true, false])(
  'a restored cluster that has no snapshot yet gets one (UID journalled: %s)',
  async (hasUid) => {
    const { k8s, good } = await coordCluster();
    await killAt(k8s, 'step rearm', restoreTo(good));
    await run(k8s, etcdAbort(COORD));
    await run(k8s, async ({ api }) => {
      const { journal, write } = await openJournal(api, COORD.plan);
      const restores = journal.restores.map((record) => ({ ...record, clusterUid: undefined }));
      if (!hasUid) await write({ ...journal, restores });
    });
    expect((await run(k8s, etcdBackup(COORD))).clusterUid).toBe(k8s.etcd.cluster().metadata.uid);
  },
);

test('records without a UID stop no snapshot, and count', async () => {
  const { k8s } = await coordCluster();
  for (const file of k8s.api.list(FILE.kind))
    if (file.record) k8s.api.patch(file, { record: { clusterUid: null } });
  const before = recorded(k8s);
  await run(k8s, etcdStep(COORD, 'EtcdReady'));
  const { name } = await run(k8s, etcdBackup(COORD));
  expect(recorded(k8s)).toEqual([...before, name]);
});

test('the printed annotation lets that one cluster go on in the same folder', async () => {
  const { k8s, file } = await restoredThenLost();
  const printed = /"kubectl -n infra annotate --overwrite etcdcluster coord (\S+-v1)=(\S+)"/;
  const [, key, uid] = printed.exec(await refusalOf(run(k8s, etcdBackup(file))))!;
  const annotate = (value?: string) =>
    k8s.api.patch(k8s.etcd.cluster(), { metadata: { annotations: { [key!]: value } } });
  annotate('another-uid');
  expect(await refusalOf(run(k8s, etcdBackup(file)))).toContain('created anew');

  annotate(uid);
  const before = recorded(k8s);
  await run(k8s, etcdStep(file));
  await run(k8s, etcdStep(file, 'EtcdReady'));
  expect(before).not.toContain(recorded(k8s).at(-1));
  expect((await run(k8s, etcdBackup(file))).clusterUid).toBe(uid);
});
