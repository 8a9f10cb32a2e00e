import { backUpNow } from '../../operations/requested-backup';
import { recover } from '../support/cluster/postgres/archive';
import { fileWith, pulumiStep } from '../support/cluster/postgres/entry-points';
import { killAt } from '../support/cluster/faults';
import { sessionOn } from '../support/cluster/postgres/session';
import {
  crash,
  FOLDER,
  loseSegment,
  PLAIN,
  refusalOf,
  run,
  shop,
} from '../support/cluster/postgres/fixtures';
import type { World } from '../support/cluster/postgres/cloudnative-pg';
import { annotate, restore, SWITCH } from './restore/support';

const backUp = (world: World) => backUpNow(sessionOn(world), PLAIN.plan);
const stored = (world: World, archive = 'orders') => world.archive(`${FOLDER}/${archive}`).backups;

describe('a requested backup', () => {
  test('can be restored as soon as it returns, on an idle database with slow archiving', async () => {
    const world = await shop();
    world.idle = true;
    world.faults.archiveLagSeconds = 30;
    const { id } = await backUp(world);
    const target = { backupID: id, targetImmediate: true };
    expect(id).not.toBe(stored(world)[0]!.id);
    expect(recover(world.archive(`${FOLDER}/orders`), target)).toMatchObject({
      process: 'primary',
    });
  });

  test('fails when it completes but its WAL never arrives', async () => {
    const world = await shop();
    world.faults.archiving = 'AccessDenied';
    expect(await refusalOf(backUp(world))).toMatch(
      /^MissingWal: .*archiving fails \(AccessDenied\)/,
    );
  });

  test("fails with the operator's words", async () => {
    const world = await shop();
    world.faults.backup = 'exit status 4';
    expect(await refusalOf(backUp(world))).toMatch(/^BackupFailed: exit status 4; see "kubectl/);
  });

  test('is refused by a fenced Cluster', async () => {
    const world = await shop();
    annotate(world, 'orders', { 'cnpg.io/fencedInstances': '["*"]' });
    expect(await refusalOf(backUp(world))).toContain('hibernated or fenced');
  });

  test('is refused during a restore, and follows the cluster after it even if the file is behind', async () => {
    const world = await shop();
    await killAt(world, 'step recover', restore(SWITCH));
    expect(await refusalOf(backUp(world))).toMatch(/^ConcurrentRestore: restore "undo"/);
    await run(world, restore(SWITCH));
    const { id } = await backUp(world);
    expect(stored(world, 'orders-undo').at(-1)!.id).toBe(id);
    expect(stored(world)).toHaveLength(1);
  });
});

describe('before a change', () => {
  const change = (orders: object) => pulumiStep(fileWith(orders), 'Backup');

  test.each([
    [{ postgres: '17.11' }, 1],
    [{ parameters: { max_connections: 300 } }, 1],
    [{ storage: '40Gi' }, 1],
    [{ preloadLibraries: ['pg_cron'] }, 1],
    [{ instances: 3 }, 0],
    [{}, 0],
  ])('to %j, %i backups are taken', async (orders, count) => {
    const world = await shop();
    await run(world, change(orders));
    expect(stored(world)).toHaveLength(1 + count);
  });

  test('a backup that fails stops the change, and says how to go without', async () => {
    const world = await shop();
    world.faults.backup = 'exit status 4';
    const message = await refusalOf(run(world, change({ postgres: '17.11' })));
    expect(message).toContain('set backup.beforeChange to false');
  });

  test('a database that is down is let through, since the change may be the cure', async () => {
    const world = await shop();
    crash(world);
    const session = sessionOn(world);
    await change({ storage: '40Gi' })(session);
    expect(session.lines).toEqual([
      expect.stringContaining('NO backup before changing its volumes'),
    ]);
  });
});

test('a database counts as ready with its backup, or with a new one once a hole has spoilt that', async () => {
  const world = await shop();
  await run(world, pulumiStep(PLAIN, 'Ready'));
  expect(stored(world)).toHaveLength(1);
  loseSegment(world, -2);
  await run(world, pulumiStep(PLAIN, 'Ready'));
  expect(stored(world)).toHaveLength(2);
});
