// The logins that an aborted restore in place leaves for the next one.
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import { abort, command, restoring } from '../../../support/cluster/postgres/entry-points';
import { FOLDER, shop } from '../../../support/cluster/postgres/fixtures';
import { switchSegment } from '../../../support/cluster/postgres/server';
import { run } from '../../../support/cluster/session';
import { IN_PLACE, restore } from './support';

jest.mock('../../../../project/files/stored-file', () =>
  jest.requireActual('../../../support/sweeps/parse-once'),
);

const ARCHIVE = `${FOLDER}/orders`;
const AGAIN = { ...IN_PLACE, id: 'again', acceptArchiveEnd: true };
const inService = (k8s: FakeCluster) => k8s.pg.serverOf(k8s.pg.serving()[0])!;

/** Its backup has one password, and its Cluster had another when the restore deleted it. */
async function abortedAfterPurge() {
  const k8s = await shop();
  const server = inService(k8s);
  const { passwords } = server;
  server.passwords = { ...passwords, legacy: 'at the abort' };
  const archive = k8s.pg.archive(ARCHIVE);
  const backups = archive.backups.map((item) => ({
    ...item,
    server: { ...item.server, passwords: { ...passwords, legacy: 'in the data' } },
  }));
  k8s.pg.store.set(ARCHIVE, { ...archive, backups });
  const file = restoring(IN_PLACE);
  await killAt(k8s, 'step recover', command(file));
  await run(k8s, abort(file));
  expect(k8s.pg.serving()).toEqual([]);
  k8s.wait(600);
  return { k8s, server };
}

test('are applied while no Cluster has served since', async () => {
  const { k8s } = await abortedAfterPurge();
  await run(k8s, restore(AGAIN));
  expect(inService(k8s).passwords.legacy).toBe('at the abort');
});

test('are not once the retained volume has served again, and archived', async () => {
  const { k8s, server } = await abortedAfterPurge();
  const archive = k8s.pg.archive(ARCHIVE);
  server.log.push({ ...server.log.at(-1)!, time: k8s.now });
  switchSegment(server, k8s.now);
  k8s.pg.store.set(ARCHIVE, { ...archive, wal: [...archive.wal, ...server.unarchived] });
  await run(k8s, restore(AGAIN));
  expect(inService(k8s).passwords.legacy).toBe('in the data');
  expect(k8s.api.get('Secret', 'orders-restore-logins', 'shop')).toBeUndefined();
});
