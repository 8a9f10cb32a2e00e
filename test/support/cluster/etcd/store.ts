// The snapshot store. Its files live in the API server, so kills, races and errors reach them too.
import { createHash } from 'node:crypto';
import type { ClusterApi } from '../../../../operations/kubernetes/api';
import type { SnapshotRecord, SnapshotStore } from '../../../../operations/session/snapshot-store';
import { selected } from '../../../../operations/session/store-files';
import { type SnapshotFolder, snapshotKey } from '../../../../upstream/etcd/etcd-manifest';
import type { Stored } from '../api-server';

export const FILE = { apiVersion: 'simulated/v1', kind: 'S3File' };
export const fileAt = (name: string): Stored => ({ ...FILE, metadata: { name } });

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
export const checksumOf = (bytes: string): string => `sha256:${sha256(bytes)}`;

/** A member's data is a log such as `a=1;b=2;`, with one revision for each write. */
export const writesIn = (log: string): string[] => log.split(';').slice(0, -1);
/** A restore appends `+1000;` to skip that many revisions, and compacts all before. */
export const isBump = (write: string): boolean => write.startsWith('+');
export const revisionOf = (writes: readonly string[]): number =>
  writes.reduce((revision, write) => revision + (isBump(write) ? Number(write) : 1), 0);
export const valuesOf = (writes: readonly string[]): Record<string, string> =>
  Object.fromEntries(writes.filter((write) => !isBump(write)).map((write) => write.split('=')));

/** As etcd's do, a snapshot ends in the hash of the rest. */
export const snapshotBytes = (log: string): string => `${log}#${sha256(log)}`;
export const logIn = (bytes: string): string => bytes.split('#')[0]!;

export function snapshotStore(api: ClusterApi, folder: SnapshotFolder): SnapshotStore {
  const objectOf = (name: string): string => `${folder.bucket}/${snapshotKey(folder, name)}`;
  const recordOf = (name: string): string => objectOf(name).replace(/db$/, 'json');
  const read = (path: string): Promise<Stored> => api.get(fileAt(path));
  return {
    ensureBucket: async () => {},
    async list() {
      const prefix = `${folder.bucket}/${folder.prefix}/`;
      const all: Stored[] = await api.list(FILE, {});
      const files = new Map<string, Stored>(all.map((file) => [file.metadata.name, file]));
      const paths = [...files.keys()].filter(
        (path) => path.startsWith(prefix) && /\.(db|json)$/.test(path),
      );
      const records: SnapshotRecord[] = [];
      const doubtful = [];
      for (const name of new Set(paths.map((path) => path.slice(prefix.length).split('.')[0]!))) {
        const record = files.get(recordOf(name))?.record;
        if (record && record.bytes === files.get(objectOf(name))?.bytes.length)
          records.push(record);
        else doubtful.push(name);
      }
      return { records: records.sort((a, b) => a.takenAt.localeCompare(b.takenAt)), doubtful };
    },
    async examine(name) {
      const bytes: string | undefined = (await read(objectOf(name)))?.bytes;
      if (bytes === undefined) return { fault: `s3://${objectOf(name)} is missing` };
      if (snapshotBytes(logIn(bytes)) !== bytes) return { fault: "it fails etcd's own checksum" };
      const writes = writesIn(logIn(bytes));
      const keys = Object.keys(valuesOf(writes)).length;
      return {
        facts: {
          bytes: bytes.length,
          checksum: checksumOf(bytes),
          revision: revisionOf(writes),
          keys,
        },
        lastChange: revisionOf(writes),
        record: (await read(recordOf(name)))?.record,
      };
    },
    async record(record) {
      const path = recordOf(record.name);
      if (!(await read(path))) await api.create({ ...fileAt(path), record });
    },
    async files(selection, write) {
      const at = (name: string): string => `${folder.bucket}/${folder.prefix}/${name}`;
      for (const [name, bytes] of Object.entries(write)) {
        const file = await read(at(name));
        await (file ? api.patch(file, { bytes }) : api.create({ ...fileAt(at(name)), bytes }));
      }
      const found: Record<string, string> = {};
      const stored = async () =>
        (await api.list(FILE, {}))
          .filter(({ metadata }) => metadata.name.startsWith(at('')))
          .map(({ metadata }) => metadata.name.slice(at('').length));
      for (const name of 'after' in selection ? selected(selection, await stored()) : selection) {
        const file = await read(at(name));
        if (file) found[name] = file.bytes ?? JSON.stringify(file.record);
      }
      return found;
    },
    async remove(names) {
      for (const path of names.flatMap((name) => [objectOf(name), recordOf(name)])) {
        const file = await read(path);
        if (file) await api.delete(file);
      }
    },
  };
}
