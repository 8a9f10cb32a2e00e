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
    const k8s = await deployed();
    newWal(k8s);
    k8s.faults.download = { segment: lastWal(k8s), says: 'Connection reset by peer', times: 1 };
    await sync(k8s, plan);
    expect(reportsOf(k8s, plan)).toMatchObject([
      { outcome: 'failure', error: expect.stringContaining('its replay stopped at') },
    ]);
    skip(k8s, HOUR);
    await sync(k8s, plan);
    expect(outcomesOf(k8s, plan)).toEqual(['failure', 'success']);
  },
);

test('a newest backup that lacks a file fails a drill, and a refresh starts from the one before', async () => {
  const k8s = await deployed();
  const archive = k8s.pg.archive(ARCHIVE);
  const [older, newest] = archive.backups;
  k8s.pg.store.set(ARCHIVE, { ...archive, backups: [older!, { ...newest!, lacksFiles: true }] });
  await sync(k8s, DRILL);
  await sync(k8s, DEV);
  expect([...reportsOf(k8s, DRILL), ...reportsOf(k8s, DEV)]).toMatchObject([
    { snapshot_id: newest!.id, error: expect.stringContaining('lacks some of its files') },
    { snapshot_id: older!.id, outcome: 'success' },
  ]);
});
