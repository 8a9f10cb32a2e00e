import { s3Client, type S3Keys } from '../../operations/etcd/store/s3-client';
import { S3SnapshotStore } from '../../operations/etcd/store/s3-snapshot-store';
import type { SnapshotRecord } from '../../operations/session/snapshot-store';
import { type SnapshotFolder, snapshotKey } from '../../upstream/etcd/etcd-manifest';

/** Uploads and records a snapshot, where no operator runs. */
export async function storeSnapshot(
  folder: SnapshotFolder,
  keys: S3Keys,
  name: string,
  bytes: Buffer,
): Promise<SnapshotRecord> {
  const [store, key] = [new S3SnapshotStore(folder, keys), snapshotKey(folder, name)];
  await store.ensureBucket();
  await s3Client(folder, keys).putObject(folder.bucket, key, bytes);
  const found = await store.examine(name);
  if ('fault' in found) throw new Error(found.fault);
  const record: SnapshotRecord = {
    version: 1,
    name,
    uri: `s3://${folder.bucket}/${key}`,
    ...found.facts,
    etcdVersion: '3.6.17',
    auth: false,
    takenAt: new Date().toISOString(),
  };
  await store.record(record);
  return record;
}
