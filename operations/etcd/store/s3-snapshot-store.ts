import { type BucketItem, type Client, S3Error } from 'minio';
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Labels } from '../../../core/manifest';
import { type SnapshotFolder, snapshotKey } from '../../../upstream/etcd/etcd-manifest';
import { Failure } from '../../session/failure';
import type { Examination, SnapshotListing, SnapshotRecord } from '../../session/snapshot-store';
import { type FileSelection, selected } from '../../session/store-files';
import { parseRecord } from './formats';
import { DEFAULT_REGION, s3Client, type S3Keys } from './s3-client';
import { examineFile } from './snapshot-file';
import { type AgentStore, type Download, folderUri } from './store-call';

const DENIED = [
  'AccessDenied',
  'AllAccessDisabled',
  'ExpiredToken',
  'InvalidAccessKeyId',
  'InvalidToken',
  'SignatureDoesNotMatch',
];
const RECORDS_AT_ONCE = 16;

function hasCode(error: unknown, codes: readonly string[]): boolean {
  return error instanceof S3Error && codes.includes(error.code ?? '');
}

/** Only S3's own codes count: a bare 404 may come from something that is no store at all. */
function absentIf(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, codes)) return undefined;
    throw error;
  };
}

function olderFirst(one: SnapshotRecord, other: SnapshotRecord): number {
  return Date.parse(one.takenAt) - Date.parse(other.takenAt);
}

export class S3SnapshotStore implements AgentStore {
  constructor(
    private readonly folder: SnapshotFolder,
    private readonly keys: S3Keys,
  ) {}

  ensureBucket(): Promise<void> {
    const { bucket, region = DEFAULT_REGION } = this.folder;
    return this.using('given its bucket', async (client) => {
      // Asking about the bucket itself is denied to keys that are confined to a prefix.
      if (await this.sizes(client)) return;
      await client
        .makeBucket(bucket, region)
        .catch(absentIf('BucketAlreadyOwnedByYou', 'BucketAlreadyExists'));
    });
  }

  list(): Promise<SnapshotListing> {
    return this.using('listed', async (client) => {
      const sizes = (await this.sizes(client)) ?? new Map<string, number>();
      const stems = [...sizes.keys()].flatMap(
        (file) => /^(.+)\.(?:db|json)$/.exec(file)?.[1] ?? [],
      );
      const names = [...new Set(stems)].sort();
      const recorded = names.filter((name) => sizes.has(`${name}.json`));
      const records: SnapshotRecord[] = [];
      for (let start = 0; start < recorded.length; start += RECORDS_AT_ONCE) {
        const batch = recorded.slice(start, start + RECORDS_AT_ONCE);
        for (const record of await Promise.all(batch.map((name) => this.recordOf(client, name)))) {
          if (record && sizes.get(`${record.name}.db`) === record.bytes) records.push(record);
        }
      }
      const sound = new Set(records.map(({ name }) => name));
      const doubtful = names.filter((name) => !sound.has(name));
      return { records: records.sort(olderFirst), doubtful };
    });
  }

  async examine(name: string): Promise<Examination> {
    // Its pages are read out of order, and it may be far larger than memory.
    const scratch = await mkdtemp(join(tmpdir(), 'keelson-snapshot-'));
    try {
      return await this.examineAt(name, join(scratch, 'snapshot.db'));
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  async download({ name, checksum, file }: Download): Promise<void> {
    const found = await this.examineAt(name, file);
    if ('facts' in found && found.facts.checksum === checksum) return;
    const fault = 'fault' in found ? found.fault : `snapshot ${name} changed since it was checked`;
    throw new Failure('BadSnapshot', `${fault}; put it back, or abort and restore another`);
  }

  record(record: SnapshotRecord): Promise<void> {
    const body = Buffer.from(`${JSON.stringify(record, null, 2)}\n`);
    const headers = { 'Content-Type': 'application/json' };
    return this.using('written', async (client) => {
      const key = this.recordKey(record.name);
      await client.putObject(this.folder.bucket, key, body, body.length, headers);
    });
  }

  async files(read: FileSelection, write: Labels): Promise<Labels> {
    const { bucket, prefix } = this.folder;
    const written = Object.entries(write);
    if (written.length > 0) await this.ensureBucket();
    return this.using(written.length > 0 ? 'written' : 'read', async (client) => {
      for (const [name, body] of written) await client.putObject(bucket, `${prefix}/${name}`, body);
      const found: Record<string, string> = {};
      const names =
        'after' in read ? selected(read, (await this.sizes(client))?.keys() ?? []) : read;
      for (const name of names) {
        const object = await this.open(client, `${prefix}/${name}`);
        if (object) found[name] = await text(object);
      }
      return found;
    });
  }

  remove(names: readonly string[]): Promise<void> {
    // The object goes first, so that an interruption leaves only the small record behind.
    const keys = names.flatMap((name) => [snapshotKey(this.folder, name), this.recordKey(name)]);
    return this.using('pruned', async (client) => {
      for (const key of keys) {
        await client
          .removeObject(this.folder.bucket, key)
          .catch(absentIf('NoSuchKey', 'NoSuchBucket'));
      }
    });
  }

  private examineAt(name: string, file: string): Promise<Examination> {
    const key = snapshotKey(this.folder, name);
    const uri = `s3://${this.folder.bucket}/${key}`;
    return this.using('read', async (client) => {
      const object = await this.open(client, key);
      if (!object) return { fault: `${uri} is missing` };
      await pipeline(object, createWriteStream(file));
      const found = await examineFile(file, uri);
      return 'fault' in found ? found : { ...found, record: await this.recordOf(client, name) };
    });
  }

  private recordKey(name: string): string {
    return `${this.folder.prefix}/${name}.json`;
  }

  private open(client: Client, key: string): Promise<Readable | undefined> {
    return client.getObject(this.folder.bucket, key).catch(absentIf('NoSuchKey', 'NoSuchBucket'));
  }

  private async recordOf(client: Client, name: string): Promise<SnapshotRecord | undefined> {
    const object = await this.open(client, this.recordKey(name));
    const record = object && parseRecord(await text(object));
    return record?.name === name ? record : undefined;
  }

  /** Of the folder's own files, by name. Nothing if there is no bucket. */
  private async sizes(client: Client): Promise<Map<string, number> | undefined> {
    const prefix = `${this.folder.prefix}/`;
    const listing = client.listObjectsV2(this.folder.bucket, prefix, false);
    const items: BucketItem[] | undefined = await listing.toArray().catch(absentIf('NoSuchBucket'));
    return (
      items &&
      new Map(items.flatMap(({ name, size }) => (name ? [[name.slice(prefix.length), size]] : [])))
    );
  }

  private async using<T>(done: string, work: (client: Client) => Promise<T>): Promise<T> {
    const { folder, keys } = this;
    const secret = `Secret ${folder.credentialsSecret}`;
    // Without keys, minio would go on anonymously.
    if (!keys.accessKey || !keys.secretKey) {
      throw new Failure(
        'BadCredentials',
        `${secret} gives no AWS_ACCESS_KEY_ID or no AWS_SECRET_ACCESS_KEY; set both`,
      );
    }
    try {
      return await work(s3Client(folder, keys));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const evidence = message || code || 'the answer is not from an S3 store';
      const problem = `${folderUri(folder)} cannot be ${done} (${evidence})`;
      throw hasCode(error, DENIED)
        ? new Failure('BadCredentials', `${problem}; correct the keys in ${secret} or their rights`)
        : new Failure('ArchiveUnreadable', `${problem}; check the store's settings`);
    }
  }
}
