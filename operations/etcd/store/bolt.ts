import { readSync } from 'node:fs';

const MAGIC = 0xed0cdaed;
const FORMAT = 2;
const HEADER_BYTES = 16;
const ELEMENT_BYTES = 16;
const BUCKET_HEADER_BYTES = 16;
const META_BYTES = HEADER_BYTES + 64;
const BRANCH = 1;
const LEAF = 2;
/** Far beyond any real tree, so that a cycle of pages ends. */
const DEEPEST = 32;

export class MalformedDatabase extends Error {}

interface Entry {
  readonly key: Buffer;
  readonly value: Buffer;
}

export function slice(bytes: Buffer, start: number, length: number): Buffer {
  if (start + length > bytes.length) throw new MalformedDatabase('an entry is cut short');
  return bytes.subarray(start, start + length);
}

/** Reads the top-level buckets of a bbolt file, holding one path of pages at a time. */
export class BoltFile {
  private readonly pageSize: number;
  private readonly root: number;

  constructor(
    private readonly descriptor: number,
    private readonly bytes: number,
  ) {
    const first = this.meta(0);
    this.pageSize = first.readUInt32LE(8);
    if (this.pageSize < META_BYTES) throw new MalformedDatabase('its page size is impossible');
    const second = this.meta(this.pageSize);
    const transaction = (meta: Buffer): bigint => meta.readBigUInt64LE(48);
    const newest = transaction(second) > transaction(first) ? second : first;
    this.root = Number(newest.readBigUInt64LE(16));
  }

  /** In the order of their keys. */
  entries(bucket: string): Iterable<Entry> {
    for (const { key, value } of this.below(this.page(this.root))) {
      if (key.toString() !== bucket) continue;
      const root = Number(slice(value, 0, BUCKET_HEADER_BYTES).readBigUInt64LE(0));
      // A small bucket has no page of its own: its leaf follows its header.
      return this.below(root === 0 ? value.subarray(BUCKET_HEADER_BYTES) : this.page(root));
    }
    throw new MalformedDatabase(`it has no bucket "${bucket}"`);
  }

  private *below(page: Buffer, depth = 0): Generator<Entry> {
    const header = slice(page, 0, HEADER_BYTES);
    const type = header.readUInt16LE(8);
    if ((type !== BRANCH && type !== LEAF) || depth > DEEPEST) {
      throw new MalformedDatabase('its pages do not form a tree');
    }
    for (let index = 0; index < header.readUInt16LE(10); index++) {
      const at = HEADER_BYTES + index * ELEMENT_BYTES;
      const element = slice(page, at, ELEMENT_BYTES);
      if (type === BRANCH) {
        yield* this.below(this.page(Number(element.readBigUInt64LE(8))), depth + 1);
      } else {
        const start = at + element.readUInt32LE(4);
        const key = slice(page, start, element.readUInt32LE(8));
        yield { key, value: slice(page, start + key.length, element.readUInt32LE(12)) };
      }
    }
  }

  private meta(position: number): Buffer {
    const meta = this.read(position, META_BYTES).subarray(HEADER_BYTES);
    if (meta.readUInt32LE(0) !== MAGIC || meta.readUInt32LE(4) !== FORMAT) {
      throw new MalformedDatabase(`it is not in bbolt's format ${FORMAT}`);
    }
    return meta;
  }

  private page(id: number): Buffer {
    const position = id * this.pageSize;
    const page = this.read(position, this.pageSize);
    const overflow = page.readUInt32LE(12);
    return overflow === 0 ? page : this.read(position, (1 + overflow) * this.pageSize);
  }

  private read(position: number, length: number): Buffer {
    if (position + length > this.bytes) throw new MalformedDatabase('a page lies beyond its end');
    const buffer = Buffer.alloc(length);
    readSync(this.descriptor, buffer, 0, length, position);
    return buffer;
  }
}
