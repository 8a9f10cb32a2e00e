// The check of WAL, beside pg_waldump, on a real server's archive and on fixtures from every major.
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as fc from 'fast-check';
import { lineOfWal } from '../../operations/postgres/archive/continuity';
import type { WalCheck } from '../../operations/session/wal';
import { MAJORS } from '../../upstream/generated/parameters';
import { segmentNumber } from '../../upstream/postgres/wal';
import { run } from '../support/process';
import { PROGRAMS } from './local-postgres';
import { readerOf, SEGMENT_BYTES, sourceOf, unpacked } from './local-wal';
import { UndoLab } from './undo-lab';

const lab = new UndoLab();
const segments = (folder = lab.archive) =>
  fs
    .readdirSync(folder)
    .filter((name) => /^\w{24}$/.test(name))
    .sort();
const numberOf = (name: string) => segmentNumber(name, SEGMENT_BYTES);

function check(query: Partial<WalCheck> = {}, folder = lab.archive) {
  const source = sourceOf(folder);
  const [first = ''] = segments(folder);
  const systemId = String(fs.readFileSync(path.join(folder, first)).readBigUInt64LE(24));
  return readerOf(folder).check(source, lineOfWal(source.listing), {
    ...{ ranges: [[0, 2 ** 32]], measureFrom: 0, major: 17, systemId },
    ...{ until: String(2n ** 64n), seconds: 600, ...query },
  });
}

async function withChange<T>(
  name: string,
  change: (bytes: Buffer) => Buffer,
  act: () => Promise<T>,
) {
  const file = path.join(lab.archive, name);
  const sound = fs.readFileSync(file);
  fs.writeFileSync(file, change(Buffer.from(sound)));
  return act().finally(() => fs.writeFileSync(file, sound));
}

let busy: string[];

beforeAll(async () => {
  await lab.start('', PROGRAMS);
  await lab.given('CREATE TABLE t (n int PRIMARY KEY, note text)');
  await lab.flush();
  const earlier = segments();
  await lab.live.admin(`INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
    SELECT pg_logical_emit_message(true, 'large', repeat('x', 2500000)) \\gset`);
  await lab.flush();
  busy = segments().slice(earlier.length, earlier.length + 5);
});
afterAll(() => lab.stop());

test.each(MAJORS)(
  'the WAL of PostgreSQL %i is sound, and is not with one bit flipped',
  async (major) => {
    const folder = unpacked(major);
    expect((await check({ major }, folder)).damaged).toEqual([]);
    const [name = ''] = segments(folder);
    const bytes = fs.readFileSync(path.join(folder, name));
    bytes[8192 + 8]! ^= 1;
    fs.writeFileSync(path.join(folder, name), bytes);
    expect((await check({ major }, folder)).damaged).toEqual([numberOf(name)]);
    fs.rmSync(folder, { recursive: true });
  },
);

test('sound WAL passes from whichever segment the check begins', async () => {
  const last = numberOf(segments().at(-1)!);
  const ranges = segments().map((name) => [numberOf(name), last] as const);
  const found = await check({ ranges });
  expect(found.damaged).toEqual([]);
  expect(found.ranges[0]).toEqual({ read: segments().length, through: last, isWhole: true });
});

test('a flipped bit is found wherever pg_waldump finds one', async () => {
  const anywhere = fc.nat(SEGMENT_BYTES - 1);
  const inHeader = fc.tuple(fc.nat(127), fc.nat(19)).map(([page, at]) => page * 8192 + at);
  const flips = fc.sample(
    fc.tuple(fc.constantFrom(...busy.slice(1, 4)), fc.oneof(anywhere, inHeader), fc.nat(7)),
    { seed: 20, numRuns: 40 },
  );
  const range = [busy[0]!, segments().at(-1)!];
  let found = 0;
  for (const [name, at, bit] of flips) {
    const flip = (bytes: Buffer) => bytes.fill(bytes[at]! ^ (1 << bit), at, at + 1);
    const [{ code }, { damaged }] = await withChange(name, flip, () =>
      Promise.all([
        run(path.join(PROGRAMS, 'pg_waldump'), ['--quiet', '--path', lab.archive, ...range]),
        check({ ranges: [[numberOf(range[0]!), numberOf(range[1]!)]] }),
      ]),
    );
    expect({ name, at, bit, isFound: damaged.includes(numberOf(name)) }).toEqual({
      name,
      at,
      bit,
      isFound: code !== 0,
    });
    found += Number(code !== 0);
  }
  expect(found).toBeGreaterThan(25);
});

test.each([
  ['is cut short', (bytes: Buffer) => bytes.subarray(0, 100_000)],
  ['ends in zeros', (bytes: Buffer) => bytes.fill(0, 20_000)],
  ['is of another database system', (bytes: Buffer) => bytes.fill(7, 24, 32)],
  ['is a copy of its neighbour', () => fs.readFileSync(path.join(lab.archive, busy[0]!))],
])('a segment that %s is named, and the check goes on after it', async (_what, change) => {
  const { damaged, ranges } = await withChange(busy[1]!, change, check);
  expect(damaged).toEqual([numberOf(busy[1]!)]);
  expect(ranges[0]!.isWhole).toBe(true);
});

test('it measures how long a commit waited for the archive, and when the last one was', async () => {
  const committed = Date.parse(
    await lab.live.admin("INSERT INTO t VALUES (0); SELECT to_json(now()) #>> '{}'"),
  );
  await lab.flush();
  const last = segments().at(-1)!;
  const late = new Date(committed + 3_600_000);
  fs.utimesSync(path.join(lab.archive, last), late, late);
  const found = await check({ measureFrom: numberOf(last) });
  expect(found.longestWait).toBeCloseTo(3600, -2);
  expect(Date.parse(found.lastCommit!)).toBeCloseTo(committed, -5);
  const before = await check({
    measureFrom: 2 ** 32,
    until: String(numberOf(last) * SEGMENT_BYTES),
  });
  expect(before.longestWait).toBeUndefined();
  expect(before.lastCommit! < found.lastCommit!).toBe(true);
});

test('out of time, it says how far it came', async () => {
  expect((await check({ seconds: -1 })).ranges).toEqual([{ read: 0, isWhole: false }]);
});

test('a record that a crash left unfinished is no damage', async () => {
  await lab.live.admin('CHECKPOINT');
  await lab.flush();
  await lab.live.admin(
    "ALTER SYSTEM SET archive_command = 'false'; SELECT pg_reload_conf() \\gset",
  );
  const last = await lab.live.admin(
    "SELECT pg_walfile_name(pg_logical_emit_message(true, 'large', repeat('x', 1500000)))",
  );
  await lab.live.crash(() => {
    fs.rmSync(path.join(lab.live.data, 'pg_wal', last));
    fs.writeFileSync(path.join(lab.live.data, 'postgresql.auto.conf'), '');
  });
  await lab.flush();
  expect(fs.readFileSync(path.join(lab.archive, last)).readUInt16LE(2) & 8).toBe(8);
  expect((await check()).damaged).toEqual([]);
});
