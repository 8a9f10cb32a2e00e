import fc from 'fast-check';
import {
  hasSegment,
  isAncestor,
  reaches,
  reachOf,
} from '../../../../operations/postgres/archive/continuity';
import type { Listing, StoredBackup, WalRun } from '../../../../operations/session/listing';
import { formatLsn, parseLsn, segmentName, segmentNumber } from '../../../../upstream/postgres/wal';

const MIB = 2 ** 20;
const SPAN = 14;
const hex = (value: number) => value.toString(16).toUpperCase();

/** Positions count segments from a little before the middle part of their names changes. */
function naming(bytes: number) {
  const first = 2 ** 32 / bytes - 4;
  const split = (at: number) => [Math.floor(at / 2 ** 32), at % 2 ** 32];
  return {
    name(timeline: number, position: number): string {
      const [high = 0, low = 0] = split((first + position) * bytes);
      return [timeline, high, low / bytes].map((part) => hex(part).padStart(8, '0')).join('');
    },
    lsn: (position: number, offset: number) =>
      split((first + position) * bytes + offset)
        .map(hex)
        .join('/'),
  };
}

type File = readonly [timeline: number, position: number];

function archiveOf(bytes: number, files: File[], forks: number[], begin: File, length = 0) {
  const { name, lsn } = naming(bytes);
  const has = (timeline: number, position: number) =>
    files.some((file) => file[0] === timeline && file[1] === position);
  const wal: WalRun[] = [];
  for (const [timeline, position] of files) {
    const last = name(timeline, position);
    wal.push({ first: has(timeline, position - 1) ? wal.pop()!.first : last, last });
  }
  const backup: StoredBackup = {
    id: 'backup',
    beginWal: name(...begin),
    endWal: name(begin[0], begin[1] + length),
    endLsn: lsn(begin[1] + length, 100),
    endTime: '',
    systemId: '1',
    major: 17,
    segmentBytes: bytes,
  };
  const text = forks.map((at, index) => `${index + 1}\t${lsn(at, 500)}\tno target\n`).join('\n');
  const history = forks.length > 0 ? { timeline: forks.length + 1, text } : undefined;
  const listing: Listing = {
    serverName: 'a',
    empty: false,
    backups: [backup],
    wal,
    neighbours: [],
    history,
  };
  return { listing, backup, has, name };
}

const position = fc.integer({ min: 0, max: SPAN });
const cases = fc.record({
  bytes: fc.constantFrom(MIB, 16 * MIB, 64 * MIB, 1024 * MIB),
  forks: fc.array(position, { maxLength: 3 }).map((all) => all.sort((a, b) => a - b)),
  lost: fc.array(position, { maxLength: 3 }),
  // An old primary may archive a little more of its timeline after the fork.
  overrun: fc.integer({ min: 0, max: 2 }),
  begin: position,
  length: fc.integer({ min: 0, max: 2 }),
});

test('replay gets exactly as far as a walk from one segment to the next', () => {
  const property = fc.property(cases, ({ bytes, forks, lost, overrun, begin, length }) => {
    const timelineAt = (at: number) => 1 + forks.filter((fork) => fork <= at).length;
    fc.pre(timelineAt(begin) === timelineAt(begin + length));
    const files: File[] = [];
    for (let timeline = 1; timeline <= forks.length + 1; timeline++) {
      const end = (forks[timeline - 1] ?? SPAN + 1 - overrun) + overrun;
      for (let at = forks[timeline - 2] ?? 0; at < end; at++)
        if (!lost.includes(at) || timeline !== timelineAt(at)) files.push([timeline, at]);
    }
    const start: File = [timelineAt(begin), begin];
    const { listing, backup, has, name } = archiveOf(bytes, files, forks, start, length);

    let next = begin;
    while (has(timelineAt(next), next)) next++;
    const reach = reachOf(listing, backup);
    expect(reach).toMatchObject({
      timeline: forks.length + 1,
      next: name(timelineAt(next), next),
      last: next > begin ? name(timelineAt(next - 1), next - 1) : undefined,
      consistent: next > begin + length,
      broken: files.some(([timeline, at]) => at > next && timeline === timelineAt(at)),
    });
    for (let at = begin; at <= SPAN; at++) {
      expect(reaches(reach, name(timelineAt(at), at))).toBe(at < next);
      expect(hasSegment(listing, name(timelineAt(at), at))).toBe(has(timelineAt(at), at));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('a backup on a branch that a failover abandoned does not lead to today', () => {
  const files: File[] = [
    [1, 0],
    [1, 1],
    [1, 2],
    [2, 1],
    [2, 2],
  ];
  const leads = (at: number) => {
    const { listing, backup } = archiveOf(16 * MIB, files, [1], [1, at]);
    return isAncestor(listing, backup);
  };
  expect([0, 1, 2].map(leads)).toEqual([true, true, false]);
});

test('a newer timeline whose history file is missing counts as a gap', () => {
  const { listing, backup } = archiveOf(
    16 * MIB,
    [
      [1, 0],
      [2, 1],
    ],
    [],
    [1, 0],
  );
  expect(reachOf(listing, backup)).toMatchObject({ consistent: true, broken: true });
});

test.each([
  [16 * MIB, 255, '0000000A00000000000000FF'],
  [16 * MIB, 256, '0000000A0000000100000000'],
  [MIB, 4095, '0000000A0000000000000FFF'],
  [1024 * MIB, 5, '0000000A0000000100000001'],
])('with segments of %i bytes, number %i is %s', (bytes, number, name) => {
  expect(segmentName(10, number, bytes)).toBe(name);
  expect(segmentNumber(name, bytes)).toBe(number);
});

test('an LSN keeps all its 64 bits', () => {
  expect(formatLsn(parseLsn('FFFFFFFF/FFFFFFFE') + 1n)).toBe('FFFFFFFF/FFFFFFFF');
});
