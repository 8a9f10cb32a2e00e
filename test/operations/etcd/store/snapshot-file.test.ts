import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { BoltFile } from '../../../../operations/etcd/store/bolt';
import { readKeyspace } from '../../../../operations/etcd/store/keyspace';
import { examineFile } from '../../../../operations/etcd/store/snapshot-file';
import { scratchFolders } from '../../../support/folders';
import { type Change, PAGE_BYTES, snapshotBytes } from '../../../support/snapshot-bytes';

const folder = scratchFolders();

function saved(bytes: Buffer): string {
  const file = path.join(folder(), 'snapshot.db');
  fs.writeFileSync(file, bytes);
  return file;
}

const examine = (bytes: Buffer) => examineFile(saved(bytes), 'nightly');

const CHANGES: Change[] = [
  { revision: 2, put: 'kept' },
  { revision: 3, put: 'kept', bytes: 3 * PAGE_BYTES },
  { revision: 4, put: 'gone' },
  { revision: 4, put: 'back' },
  { revision: 5, delete: 'gone' },
  { revision: 5, delete: 'back' },
  { revision: 6, put: 'back' },
  { revision: 7, put: `${'long'.repeat(100)}1` },
  { revision: 8, put: `${'long'.repeat(100)}2` },
];

test('an empty cluster is at revision 1, and the checksum covers the whole file', async () => {
  const bytes = snapshotBytes();
  const checksum = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  expect(await examine(bytes)).toEqual({
    facts: { bytes: bytes.length, checksum, revision: 1, keys: 0 },
    lastChange: 0,
  });
});

test.each([undefined, 1, 4])('only live keys count, with %s changes to a leaf', async (perLeaf) => {
  expect(await examine(snapshotBytes({ changes: CHANGES, perLeaf }))).toMatchObject({
    facts: { revision: 8, keys: 4 },
  });
});

test.each([
  [{ finishedCompactRev: 5 }, 8],
  [{ finishedCompactRev: 12 }, 12],
  [{ finishedCompactRev: 5, scheduledCompactRev: 14 }, 14],
  [{ consistent_index: 99 }, 8],
])('with %j the revision is %i', async (meta, revision) => {
  expect(await examine(snapshotBytes({ changes: CHANGES, meta }))).toMatchObject({
    facts: { revision, keys: 4 },
    lastChange: 8,
  });
});

test('a deletion whose key was compacted away takes nothing off the count', async () => {
  const changes: Change[] = [
    { revision: 2, put: 'kept' },
    { revision: 9, delete: 'compacted' },
  ];
  expect(await examine(snapshotBytes({ changes }))).toMatchObject({
    facts: { revision: 9, keys: 1 },
  });
});

test('counting in several passes gives the same answer', () => {
  const bytes = snapshotBytes({ changes: CHANGES, perLeaf: 2 });
  const descriptor = fs.openSync(saved(bytes), 'r');
  const keyspace = readKeyspace(new BoltFile(descriptor, bytes.length), 2);
  fs.closeSync(descriptor);
  expect(keyspace).toEqual({ revision: 8, lastChange: 8, keys: 4 });
});

test.each([0, 32, PAGE_BYTES, -1, -32])('a file cut at %i is truncated', async (end) => {
  expect(await examine(snapshotBytes().subarray(0, end))).toEqual({
    fault: expect.stringContaining('nightly is truncated'),
  });
});

test.each([0, PAGE_BYTES + 500, -33, -1])('a flipped byte at %i is damage', async (position) => {
  const bytes = snapshotBytes({ changes: CHANGES });
  bytes[(position + bytes.length) % bytes.length]! ^= 1;
  expect(await examine(bytes)).toEqual({
    fault: "nightly is damaged: it fails etcd's own checksum",
  });
});

// With one leaf, that is page 2, its branch is page 3 and the root is page 4.
test.each<[string, (database: Buffer) => void]>([
  ["it is not in bbolt's format 2", (database) => database.fill(0)],
  ['its page size is impossible', (database) => database.writeUInt32LE(0, 24)],
  ['a page lies beyond its end', (database) => database.writeUInt32LE(99, 3 * PAGE_BYTES + 24)],
  ['its pages do not form a tree', (database) => database.writeUInt32LE(3, 3 * PAGE_BYTES + 24)],
  ['an entry is cut short', (database) => database.writeUInt32LE(9999, 2 * PAGE_BYTES + 28)],
  ['a change names no key', (database) => database.writeUInt8(0, 2 * PAGE_BYTES + 32 + 17)],
  ['it has no bucket "key"', (database) => database.write('lid', database.indexOf('key'))],
])('a sound checksum does not hide that %s', async (reason, alter) => {
  const bytes = snapshotBytes({ changes: [{ revision: 2, put: 'a' }], perLeaf: 1, alter });
  expect(await examine(bytes)).toEqual({ fault: `nightly is not an etcd database: ${reason}` });
});
