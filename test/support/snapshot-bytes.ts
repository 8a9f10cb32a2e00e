// Writes small snapshots in etcd's format, page by page.
import { createHash } from 'node:crypto';

export const PAGE_BYTES = 4096;

type Pair = [key: Buffer, value: Buffer];

export type Change = { revision: number } & ({ put: string; bytes?: number } | { delete: string });

interface SnapshotShape {
  changes?: Change[];
  /** Entries of the bucket `meta` that hold a revision. */
  meta?: Record<string, number>;
  /** Changes to a leaf, below one branch page. @default all, inline in the root */
  perLeaf?: number;
  /** Alters the database before its checksum is taken. */
  alter?: (database: Buffer) => void;
}

function words(...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, index) => bytes.writeUInt32LE(value, 4 * index));
  return bytes;
}

function revisionBytes(main: number, sub = 0): Buffer {
  const bytes = Buffer.alloc(17, '_');
  bytes.writeBigUInt64BE(BigInt(main), 0);
  bytes.writeBigUInt64BE(BigInt(sub), 9);
  return bytes;
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)];
}

function field(tag: number, bytes: Buffer): Buffer {
  return Buffer.concat([Buffer.from([tag, ...varint(bytes.length)]), bytes]);
}

function changePair(change: Change, sub: number): Pair {
  const revision = revisionBytes(change.revision, sub);
  if ('delete' in change) {
    return [Buffer.concat([revision, Buffer.from('t')]), field(0x0a, Buffer.from(change.delete))];
  }
  const value = field(0x2a, Buffer.alloc(change.bytes ?? 1, 'v'));
  return [revision, Buffer.concat([field(0x0a, Buffer.from(change.put)), value])];
}

function header(type: number, count: number): Buffer {
  return words(0, 0, type + count * 0x10000, 0);
}

function leaf(pairs: Pair[]): Buffer {
  let data = 16 * pairs.length;
  const elements = pairs.map(([key, value], index) => {
    const element = words(0, data - 16 * index, key.length, value.length);
    data += key.length + value.length;
    return element;
  });
  return Buffer.concat([header(2, pairs.length), ...elements, ...pairs.flat()]);
}

export function snapshotBytes(shape: SnapshotShape = {}): Buffer {
  const { changes = [], meta = {}, perLeaf, alter } = shape;
  let database = Buffer.alloc(2 * PAGE_BYTES);
  const append = (page: Buffer): number => {
    const id = database.length / PAGE_BYTES;
    const pages = Math.ceil(page.length / PAGE_BYTES);
    page.writeUInt32LE(pages - 1, 12);
    database = Buffer.concat([database, page], (id + pages) * PAGE_BYTES);
    return id;
  };
  const inline = (pairs: Pair[]): Buffer => Buffer.concat([words(0, 0, 0, 0), leaf(pairs)]);
  const paged = (pairs: Pair[], size: number): Buffer => {
    const children = Array.from({ length: Math.ceil(pairs.length / size) }, (_, index) =>
      words(0, 0, append(leaf(pairs.slice(index * size, (index + 1) * size))), 0),
    );
    return words(append(Buffer.concat([header(1, children.length), ...children])), 0, 0, 0);
  };

  const pairs = changes.map(changePair);
  const marks = Object.entries(meta).map(([key, at]): Pair => [
    Buffer.from(key),
    revisionBytes(at),
  ]);
  const root = append(
    leaf([
      [Buffer.from('key'), perLeaf ? paged(pairs, perLeaf) : inline(pairs)],
      [Buffer.from('meta'), inline(marks)],
    ]),
  );
  for (const id of [0, 1])
    words(0xed0cdaed, 2, PAGE_BYTES, 0, root).copy(database, id * PAGE_BYTES + 16);
  alter?.(database);
  return Buffer.concat([database, createHash('sha256').update(database).digest()]);
}
