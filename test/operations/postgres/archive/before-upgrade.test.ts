import { withoutWalOfOldMajor } from '../../../../operations/postgres/archive/before-upgrade';
import { reachOf } from '../../../../operations/postgres/archive/continuity';

const wal = (timeline: number, position: number) => `0000000${timeline}000000000000000${position}`;
const run = (timeline: number, from: number, to = from) => ({
  first: wal(timeline, from),
  last: wal(timeline, to),
});
const backup: any = { beginWal: wal(1, 6), endWal: wal(1, 6), segmentBytes: 2 ** 24 };
const listing = (more: object): any => ({ backups: [backup], ...more });

test("the old major's last segment is not taken for a gap", () => {
  const stored = listing({ wal: [run(1, 5, 8), run(3, 4)] });
  expect(reachOf(stored, backup).broken).toBe(true);
  expect(reachOf(withoutWalOfOldMajor(stored), backup)).toMatchObject({
    broken: false,
    last: wal(1, 8),
  });
});

test.each([
  ['goes on past the backup without its history file', { wal: [run(1, 5, 8), run(2, 4, 7)] }],
  ['forked before the backup', { wal: [run(1, 3, 8), run(2, 4)], history: { timeline: 2 } }],
  ['is in an archive with no backup', { wal: [run(3, 4)], backups: [] }],
])('a timeline is kept that %s', (_what, more) => {
  expect(withoutWalOfOldMajor(listing(more))).toEqual(listing(more));
});
