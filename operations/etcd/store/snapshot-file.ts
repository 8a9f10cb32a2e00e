import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import type { Examination } from '../../session/snapshot-store';
import { BoltFile, MalformedDatabase } from './bolt';
import { readKeyspace } from './keyspace';

/** etcd appends the SHA-256 of the database, whose own size is a multiple of a sector. */
const TRAILER_BYTES = 32;
const SECTOR_BYTES = 512;

async function examine(file: FileHandle, subject: string): Promise<Examination> {
  const { size: bytes } = await file.stat();
  const databaseBytes = bytes - TRAILER_BYTES;
  if (databaseBytes <= 0 || databaseBytes % SECTOR_BYTES !== 0) {
    return { fault: `${subject} is truncated: its ${bytes} bytes do not end in etcd's checksum` };
  }

  const hash = createHash('sha256');
  const database = file.createReadStream({ start: 0, end: databaseBytes - 1, autoClose: false });
  for await (const chunk of database) hash.update(chunk as Buffer);
  const trailer = Buffer.alloc(TRAILER_BYTES);
  await file.read(trailer, 0, TRAILER_BYTES, databaseBytes);
  if (!hash.copy().digest().equals(trailer)) {
    return { fault: `${subject} is damaged: it fails etcd's own checksum` };
  }

  const checksum = `sha256:${hash.update(trailer).digest('hex')}`;
  try {
    const { lastChange, ...keyspace } = readKeyspace(new BoltFile(file.fd, databaseBytes));
    return { facts: { bytes, checksum, ...keyspace }, lastChange };
  } catch (error) {
    if (!(error instanceof MalformedDatabase)) throw error;
    return { fault: `${subject} is not an etcd database: ${error.message}` };
  }
}

export async function examineFile(path: string, subject: string): Promise<Examination> {
  const file = await open(path);
  try {
    return await examine(file, subject);
  } finally {
    await file.close();
  }
}
