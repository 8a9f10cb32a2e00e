import { createHash } from 'node:crypto';
import { type BoltFile, MalformedDatabase, slice } from './bolt';

/** Main revision, `_`, sub-revision. A deletion has one more byte. */
const REVISION_BYTES = 17;
/** A snapshot may catch a compaction half done, and etcd then goes by the scheduled one. */
const COMPACTION_KEYS = ['finishedCompactRev', 'scheduledCompactRev'];
/** Protobuf's tag for field 1 as bytes, which is the key of a `KeyValue`. */
const KEY_FIELD = 0x0a;
const CHANGES_PER_PASS = 1_000_000;

interface Keyspace {
  readonly revision: number;
  readonly keys: number;
  readonly lastChange: number;
}

function mainRevision(bytes: Buffer): number {
  return Number(slice(bytes, 0, REVISION_BYTES).readBigUInt64BE(0));
}

function changedKey(change: Buffer): Buffer {
  if (change[0] === KEY_FIELD) {
    let length = 0;
    for (const [index, byte] of change.subarray(1, 6).entries()) {
      length += (byte & 0x7f) * 128 ** index;
      if (byte < 0x80) return slice(change, index + 2, length);
    }
  }
  throw new MalformedDatabase('a change names no key');
}

/** Each pass replays one share of the keys, so that memory does not grow with the keyspace. */
function liveKeys(file: BoltFile, passes: number): number {
  let count = 0;
  for (let pass = 0; pass < passes; pass++) {
    const live = new Set<string>();
    for (const { key: revision, value } of file.entries('key')) {
      // An empty change is how a restore raised the revision.
      if (value.length === 0) continue;
      const digest = createHash('sha256').update(changedKey(value)).digest();
      if (digest.readUInt32BE(28) % passes !== pass) continue;
      const identity = digest.toString('latin1', 0, 16);
      if (revision.length > REVISION_BYTES) live.delete(identity);
      else live.add(identity);
    }
    count += live.size;
  }
  return count;
}

/** What etcd finds when it starts on this database. */
export function readKeyspace(file: BoltFile, changesPerPass = CHANGES_PER_PASS): Keyspace {
  let lastChange = 0;
  let changes = 0;
  for (const { key } of file.entries('key')) {
    lastChange = Math.max(lastChange, mainRevision(key));
    changes++;
  }
  let revision = Math.max(1, lastChange);
  // Compaction may have removed the newest changes, if they were deletions.
  for (const { key, value } of file.entries('meta')) {
    if (!COMPACTION_KEYS.includes(key.toString())) continue;
    revision = Math.max(revision, mainRevision(value));
  }
  return { revision, lastChange, keys: liveKeys(file, Math.ceil(changes / changesPerPass)) };
}
