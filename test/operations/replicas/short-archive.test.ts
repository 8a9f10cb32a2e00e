import { lastWal } from '../../support/cluster/postgres/fixtures';
import {
  ARCHIVE,
  deployed,
  DEV,
  DRILL,
  HOUR,
  newWal,
  outcomesOf,
  reportsOf,
  skip,
  sync,
} from './support';

test.each([
  ['a drill', DRILL],
  ['a refresh', DEV],
])(
  '%s that fails to fetch the last segment fails, and passes the next time',
  async (_what, plan) => {
    const world = await deployed();
    newWal(world);
    world.faults.download = { segment: lastWal(world), says: 'Connection reset by peer', times: 1 };
    await sync(world, plan);
    expect(reportsOf(world, plan)).toMatchObject([
      { outcome: 'failure', error: expect.stringContaining('its replay stopped at') },
    ]);
    skip(world, HOUR);
    await sync(world, plan);
    expect(outcomesOf(world, plan)).toEqual(['failure', 'success']);
  },
);

test('a newest backup that lacks a file fails a drill, and a refresh starts from the one before', async () => {
  const world = await deployed();
  const archive = world.archive(ARCHIVE);
  const [older, newest] = archive.backups;
  world.store.set(ARCHIVE, { ...archive, backups: [older!, { ...newest!, lacksFiles: true }] });
  await sync(world, DRILL);
  await sync(world, DEV);
  expect([...reportsOf(world, DRILL), ...reportsOf(world, DEV)]).toMatchObject([
    { snapshot_id: newest!.id, error: expect.stringContaining('lacks some of its files') },
    { snapshot_id: older!.id, outcome: 'success' },
  ]);
});
