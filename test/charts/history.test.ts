import { recoveryTarget } from '../../charts/plans/history';
import { fileWith, restoring } from '../support/cluster/postgres/entry-points';

const moved = (id: string, more = {}) => ({ id, to: 'latest', ...more });
const inPlace = (id: string) => moved(id, { mode: 'in-place' });

/** The Cluster, the archive that it writes and the one that it was recovered from. */
const names = (...entries: object[]) =>
  restoring(...entries).plan.history.map(({ generation: { cluster, archive, recovery } }) => [
    cluster,
    archive,
    recovery?.source.serverName,
  ]);

test('a switch renames the Cluster, in place keeps it, and each reads the archive before it', () => {
  expect(names(inPlace('a'), moved('b'), inPlace('c'))).toEqual([
    ['orders', 'orders', undefined],
    ['orders', 'orders-a', 'orders'],
    ['orders-b', 'orders-b', 'orders-a'],
    ['orders-b', 'orders-c', 'orders-b'],
  ]);
});

test.each(['a', 'orders-a'])('"from" names an earlier archive as %s', (from) => {
  expect(names(moved('a'), moved('b'), moved('c', { from })).at(-1)![2]).toBe('orders-a');
});

test('going back returns to the last generation of that name, which the next entry reads', () => {
  const entries = [inPlace('a'), moved('b'), { id: 'back', backTo: 'orders' }];
  expect(names(...entries, moved('c')).slice(-2)).toEqual([
    ['orders', 'orders-a', 'orders'],
    ['orders-c', 'orders-c', 'orders-a'],
  ]);
  expect(restoring(...entries).plan.kept).toEqual(['orders-b']);
});

test('a superseded Cluster is kept until it is retired', () => {
  const { plan } = fileWith({ restores: [moved('a'), moved('b')], retire: ['orders'] });
  expect(plan).toMatchObject({ kept: ['orders-a'], retire: ['orders'] });
});

test("a copy reads its source's current archive, or the one it names, and writes its own", () => {
  const copied = (more: object) =>
    fileWith({ restores: [moved('a')] }, { copyOf: { database: 'orders', ...more } }).plan
      .history[0].generation;
  expect(copied({})).toMatchObject({
    archive: 'staging',
    recovery: { source: { objectStore: 'staging-source', serverName: 'orders-a' } },
  });
  expect(copied({ from: 'orders' }).recovery!.source.serverName).toBe('orders');
});

test.each([
  [{ restores: [moved('a', { from: 'b' }), moved('b')] }, 'is no earlier archive'],
  [{ restores: [moved('a', { from: 'a' })] }, 'is no earlier archive'],
  [{ restores: [inPlace('a'), { id: 'b', backTo: 'orders' }] }, 'is the Cluster in service'],
  [{ restores: [moved('a')], retire: ['orders-a'] }, 'is the Cluster in service'],
  [{ restores: [moved('a')], retire: ['other'] }, 'is not a Cluster that a switch left behind'],
  [{ restores: [moved('a')], backup: false }, '"backup" is false'],
])('%j is refused', (orders, message) => {
  expect(() => fileWith(orders)).toThrow(message);
});

test('only "latest" recovers without a target', () => {
  const backup = '20260301T120000';
  expect(recoveryTarget('latest')).toBeUndefined();
  expect(recoveryTarget({ backup })).toEqual({ backupID: backup, targetImmediate: true });
  expect(recoveryTarget({ name: 'v2', backup })).toEqual({ backupID: backup, targetName: 'v2' });
  expect(recoveryTarget({ lsn: '0/3000060' })).toEqual({ targetLSN: '0/3000060' });
});
