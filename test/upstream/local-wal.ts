// The program that reads WAL, on an archive in a folder.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import type { ClusterApi } from '../../operations/kubernetes/api';
import { WalReader } from '../../operations/postgres/wal/wal-reader';
import { walScript } from '../../operations/postgres/wal/wal-script';
import type { WalSource } from '../../operations/session/wal';
import { segmentName, segmentNumber, timelineOf } from '../../upstream/postgres/wal';
import { run, scratchFolder } from '../support/process';
import { PROGRAMS } from './local-postgres';

export const SEGMENT_BYTES = 2 ** 20;
export const ALL_TIME = {
  since: '2001-01-01 00:00:00.000000+00:00',
  until: '2100-01-01 00:00:00.000000+00:00',
};

const IN_FOLDER = `
import json, os, sys
request = json.loads(sys.stdin.read())
def read_segment(name):
    with open(os.path.join(request["folder"], name), "rb") as file:
        return file.read()
def uploaded_at(name):
    return int((os.stat(os.path.join(request["folder"], name)).st_mtime - 946684800) * 1e6)
def backup_files(backup):
    for folder, _, names in os.walk(backup):
        for path in (os.path.join(folder, name) for name in names):
            yield path, os.path.getsize(path), lambda: open(path, "rb")
`;

export function readerOf(folder: string, api = {} as ClusterApi) {
  return new WalReader(api, async (_source, request) => {
    const input = JSON.stringify({ ...request, folder });
    const python = path.join(PROGRAMS, 'python3');
    const options = { input, env: { HOME: folder } };
    const { code, stdout, stderr } = await run(python, ['-c', walScript(IN_FOLDER)], options);
    if (code !== 0) throw new Error(stderr);
    return stdout;
  });
}

/** `backup` is the folder of a base backup. */
export function sourceOf(folder: string, backup?: string): WalSource {
  const files = fs.readdirSync(folder).sort();
  const wal: { first: string; last: string }[] = [];
  for (const name of files.filter((file) => /^[0-9A-F]{24}$/.test(file))) {
    const before = segmentName(
      timelineOf(name),
      segmentNumber(name, SEGMENT_BYTES) - 1,
      SEGMENT_BYTES,
    );
    if (wal.at(-1)?.last === before) wal.at(-1)!.last = name;
    else wal.push({ first: name, last: name });
  }
  const newest = files.findLast((file) => file.endsWith('.history'));
  const history = newest && {
    timeline: timelineOf(newest),
    text: fs.readFileSync(path.join(folder, newest), 'utf8'),
  };
  const label = backup ? fs.readFileSync(`${backup}/backup_label`, 'utf8') : '';
  const beginWal = /file (\w{24})/.exec(label)?.[1] ?? wal[0]!.first;
  const backups = [
    { id: backup ?? '/nowhere', beginWal, endTime: ALL_TIME.since, segmentBytes: SEGMENT_BYTES },
  ];
  const listing = { serverName: 'orders', wal, history, backups };
  return { plan: { environment: 'prod', name: 'orders' }, listing } as unknown as WalSource;
}

export const FIXTURES = path.join(__dirname, 'wal-fixtures');

export function unpacked(major: number): string {
  const [from, folder] = [path.join(FIXTURES, String(major)), scratchFolder()];
  for (const name of fs.readdirSync(from))
    fs.writeFileSync(
      path.join(folder, name.slice(0, 24)),
      brotliDecompressSync(fs.readFileSync(path.join(from, name))),
    );
  return folder;
}
