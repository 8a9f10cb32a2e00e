import { backUpNow } from '../../../../operations/postgres/upgrade/backup-first';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { killAt } from '../../../support/cluster/faults';
import { recover } from '../../../support/cluster/postgres/archive';
import { fileWith, pulumiStep } from '../../../support/cluster/postgres/entry-points';
import {
  crash,
  FOLDER,
  loseSegment,
  PLAIN,
  shop,
} from '../../../support/cluster/postgres/fixtures';
import { refusalOf, run, sessionOn } from '../../../support/cluster/session';
import { annotate, restore, SWITCH } from '../restore/support';

const backUp = (k8s: FakeCluster) => backUpNow(sessionOn(k8s), PLAIN.plan);
const stored = (k8s: FakeCluster, archive = 'orders') =>
  k8s.pg.archive(`${FOLDER}/${archive}`).backups;

describe('a requested backup', () => {
  test('can be restored as soon as it returns, on an idle database with slow archiving', async () => {
    const k8s = await shop();
    k8s.pg.idle = true;
    k8s.faults.archiveLagSeconds = 30;
    const { id } = await backUp(k8s);
    const target = { backupID: id, targetImmediate: true };
    expect(id).not.toBe(stored(k8s)[0]!.id);
    expect(recover(k8s.pg.archive(`${FOLDER}/orders`), target)).toMatchObject({
      process: 'primary',
    });
  });

  test('fails when it completes but its WAL never arrives', async () => {
    const k8s = await shop();
    k8s.faults.archiving = 'AccessDenied';
    expect(await refusalOf(backUp(k8s))).toMatch(/^MissingWal: .*archiving fails \(AccessDenied\)/);
  });

  test("fails with the operator's words", async () => {
    const k8s = await shop();
    k8s.faults.backup = 'exit status 4';
    expect(await refusalOf(backUp(k8s))).toMatch(/^BackupFailed: exit status 4; see "kubectl/);
  });

  test('is refused by a fenced Cluster', async () => {
    const k8s = await shop();
    annotate(k8s, 'orders', { 'cnpg.io/fencedInstances': '["*"]' });
    expect(await refusalOf(backUp(k8s))).toContain('hibernated or fenced');
  });

  test('is refused during a restore, and follows the cluster after it even if the file is behind', async () => {
    const k8s = await shop();
    await killAt(k8s, 'step recover', restore(SWITCH));
    expect(await refusalOf(backUp(k8s))).toMatch(/^ConcurrentRestore: restore "undo"/);
    await run(k8s, restore(SWITCH));
    const { id } = await backUp(k8s);
    expect(stored(k8s, 'orders-undo').at(-1)!.id).toBe(id);
    expect(stored(k8s)).toHaveLength(1);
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
    const k8s = await shop();
    await run(k8s, change(orders));
    expect(stored(k8s)).toHaveLength(1 + count);
  });

  test('a backup that fails stops the change, and says how to go without', async () => {
    const k8s = await shop();
    k8s.faults.backup = 'exit status 4';
    const message = await refusalOf(run(k8s, change({ postgres: '17.11' })));
    expect(message).toContain('set backup.beforeChange to false');
  });

  test('a database that is down is let through, since the change may be the cure', async () => {
    const k8s = await shop();
    crash(k8s);
    const session = sessionOn(k8s);
    await change({ storage: '40Gi' })(session);
    expect(session.lines).toEqual([
      expect.stringContaining('NO backup before changing its volumes'),
    ]);
  });
});

test('a database counts as ready with its backup, or with a new one once a hole has spoilt that', async () => {
  const k8s = await shop();
  await run(k8s, pulumiStep(PLAIN, 'Ready'));
  expect(stored(k8s)).toHaveLength(1);
  loseSegment(k8s, -2);
  await run(k8s, pulumiStep(PLAIN, 'Ready'));
  expect(stored(k8s)).toHaveLength(2);
});
