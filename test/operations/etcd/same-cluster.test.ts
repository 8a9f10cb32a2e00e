import { openJournal } from '../../../operations/restore/journal';
import { etcdStoreFacts } from '../../../operations/status/etcd';
import type { Look } from '../../../operations/status/look';
import { afterTotalLoss, COORD, coordWorld } from '../../support/cluster/etcd/fixtures';
import {
  etcdAbort,
  etcdBackup,
  etcdCommand,
  type EtcdFile,
  etcdFile,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import { FILE, snapshotStore } from '../../support/cluster/etcd/store';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { killAt } from '../../support/cluster/faults';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';
import { BAD, colours, entryFor, GOOD, restoreTo } from './support';

const recorded = ({ api }: EtcdWorld): string[] =>
  api.list(FILE.kind).flatMap(({ record }) => record?.name ?? []);

const advice = (snapshot: string): string =>
  `run "keelson restore ${COORD.plan.environment} coord --backup ${snapshot}"`;

function startedByTree(lost: EtcdWorld, file = COORD): EtcdWorld {
  const world = afterTotalLoss(lost);
  for (const object of file.plan.objects) world.api.create(object);
  world.wait(120);
  return world;
}

/** The file has a finished restore, and the newest snapshot has a later write. */
async function restoredThenLost() {
  const { world, good } = await coordWorld();
  await run(world, restoreTo(good));
  world.put('colour', 'bad');
  world.wait(60);
  const { name: newest } = await run(world, etcdBackup(COORD));
  const file = etcdFile({ backup: { strategy: 'nightly', keep: 1 }, restores: [entryFor(good)] });
  return { world: startedByTree(world, file), file, newest };
}

function status(world: EtcdWorld, { plan }: EtcdFile) {
  const inventory = { within: ({ kind }: { kind: string }) => world.api.list(kind) };
  const look = { inventory, now: new Date(world.now) } as unknown as Look;
  return run(world, ({ api }) =>
    etcdStoreFacts({ snapshots: (_plan, folder) => snapshotStore(api, folder) }, look, plan),
  );
}

test('a cluster that a tree started empty gets no snapshot, and does not pass for backed up', async () => {
  const { world: lost, good } = await coordWorld();
  const world = startedByTree(lost);
  expect(await refusalOf(run(world, etcdBackup(COORD)))).toContain(advice(good));
  expect(await refusalOf(run(world, etcdStep(COORD, 'EtcdReady')))).toContain(advice(good));
  const facts = await status(world, COORD);
  expect(facts.lastBackup).toBeUndefined();
  expect(JSON.stringify(facts)).toContain(JSON.stringify(advice(good)).slice(1, -1));
  expect(recorded(world)).toEqual(recorded(lost));

  await run(world, restoreTo(good));
  expect(colours(world)).toEqual(GOOD);
  const { takenAt } = await run(world, etcdBackup(COORD));
  expect((await status(world, COORD)).lastBackup).toBe(takenAt);
});

test('one that a tree started from an old restore gets none, and can be restored', async () => {
  const { world, file, newest } = await restoredThenLost();
  const before = recorded(world);
  expect(await refusalOf(run(world, etcdBackup(file)))).toContain(advice(newest));
  expect(recorded(world)).toEqual(before);
  await run(world, etcdCommand(file, { entry: entryFor(newest, 'again') }));
  expect(colours(world)).toEqual(BAD);
});

test('the safety snapshots of aborted restores do not pass for the newest', async () => {
  const { world: lost, good } = await coordWorld();
  const world = startedByTree(lost);
  // The second takes the place of the first in the journal.
  for (let attempt = 0; attempt < 2; attempt++) {
    await killAt(world, 'step retain', restoreTo(good));
    await run(world, etcdAbort(COORD));
  }
  expect(recorded(world)).toHaveLength(recorded(lost).length + 2);
  expect(await refusalOf(run(world, etcdBackup(COORD)))).toContain(advice(good));
  expect(await refusalOf(run(world, etcdStep(COORD, 'EtcdReady')))).toContain(advice(good));
  expect(await refusalOf(run(afterTotalLoss(world), etcdStep(COORD)))).toContain(good);
  await run(world, restoreTo(good, 'again'));
  expect(colours(world)).toEqual(GOOD);
});

test.each([true, false])(
  'a restored cluster that has no snapshot yet gets one (UID journalled: %s)',
  async (hasUid) => {
    const { world, good } = await coordWorld();
    await killAt(world, 'step rearm', restoreTo(good));
    await run(world, etcdAbort(COORD));
    await run(world, async ({ api }) => {
      const { journal, write } = await openJournal(api, COORD.plan);
      const restores = journal.restores.map((record) => ({ ...record, clusterUid: undefined }));
      if (!hasUid) await write({ ...journal, restores });
    });
    expect((await run(world, etcdBackup(COORD))).clusterUid).toBe(world.etcd().metadata.uid);
  },
);

test('records without a UID stop no snapshot, and count', async () => {
  const { world } = await coordWorld();
  for (const file of world.api.list(FILE.kind))
    if (file.record) world.api.patch(file, { record: { clusterUid: null } });
  const before = recorded(world);
  await run(world, etcdStep(COORD, 'EtcdReady'));
  const { name } = await run(world, etcdBackup(COORD));
  expect(recorded(world)).toEqual([...before, name]);
});

test('the printed annotation lets that one cluster go on in the same folder', async () => {
  const { world, file } = await restoredThenLost();
  const printed = /"kubectl -n infra annotate --overwrite etcdcluster coord (\S+-v1)=(\S+)"/;
  const [, key, uid] = printed.exec(await refusalOf(run(world, etcdBackup(file))))!;
  const annotate = (value?: string) =>
    world.api.patch(world.etcd(), { metadata: { annotations: { [key!]: value } } });
  annotate('another-uid');
  expect(await refusalOf(run(world, etcdBackup(file)))).toContain('created anew');

  annotate(uid);
  const before = recorded(world);
  await run(world, etcdStep(file));
  await run(world, etcdStep(file, 'EtcdReady'));
  expect(before).not.toContain(recorded(world).at(-1));
  expect((await run(world, etcdBackup(file))).clusterUid).toBe(uid);
});
