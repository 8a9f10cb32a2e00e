// The logins that an aborted restore in place leaves for the next one.
import { switchSegment } from '../../support/cluster/postgres/server';
import { abort, command, restoring } from '../../support/cluster/postgres/entry-points';
import { killAt } from '../../support/cluster/faults';
import { FOLDER, run, shop } from '../../support/cluster/postgres/fixtures';
import type { World } from '../../support/cluster/postgres/cloudnative-pg';
import { IN_PLACE, restore } from './support';

jest.mock('../../../operations/files/stored-file', () =>
  jest.requireActual('../../support/sweeps/parse-once'),
);

const ARCHIVE = `${FOLDER}/orders`;
const AGAIN = { ...IN_PLACE, id: 'again', acceptArchiveEnd: true };
const inService = (world: World) => world.serverOf(world.serving()[0])!;

/** Its backup has one password, and its Cluster had another when the restore deleted it. */
async function abortedAfterPurge() {
  const world = await shop();
  const server = inService(world);
  const { passwords } = server;
  server.passwords = { ...passwords, legacy: 'at the abort' };
  const archive = world.archive(ARCHIVE);
  const backups = archive.backups.map((item) => ({
    ...item,
    server: { ...item.server, passwords: { ...passwords, legacy: 'in the data' } },
  }));
  world.store.set(ARCHIVE, { ...archive, backups });
  const file = restoring(IN_PLACE);
  await killAt(world, 'step recover', command(file));
  await run(world, abort(file));
  expect(world.serving()).toEqual([]);
  world.wait(600);
  return { world, server };
}

test('are applied while no Cluster has served since', async () => {
  const { world } = await abortedAfterPurge();
  await run(world, restore(AGAIN));
  expect(inService(world).passwords.legacy).toBe('at the abort');
});

test('are not once the retained volume has served again, and archived', async () => {
  const { world, server } = await abortedAfterPurge();
  const archive = world.archive(ARCHIVE);
  server.log.push({ ...server.log.at(-1)!, time: world.now });
  switchSegment(server, world.now);
  world.store.set(ARCHIVE, { ...archive, wal: [...archive.wal, ...server.unarchived] });
  await run(world, restore(AGAIN));
  expect(inService(world).passwords.legacy).toBe('in the data');
  expect(world.api.get('Secret', 'orders-restore-logins', 'shop')).toBeUndefined();
});
