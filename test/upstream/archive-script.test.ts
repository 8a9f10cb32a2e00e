// The script of the pod that reads the store, with the real Barman and a real S3 server.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { gzipSync } from 'node:zlib';
import { ARCHIVE_SCRIPT } from '../../operations/postgres/archive/archive-script';
import { run, scratchFolder, succeeding } from '../support/process';
import { type LocalServer, S3_KEYS, startS3 } from './local-servers';

const PROGRAMS = path.join(process.env.KEELSON_LAB_HOME ?? '/var/tmp/keelson-lab', 'postgres/bin');
const URL = 's3://backups/shop';
const PUT = `
import base64, boto3, json, sys
s3 = boto3.client("s3", endpoint_url=sys.argv[1])
if not s3.list_buckets()["Buckets"]:
    s3.create_bucket(Bucket="backups")
for key, body in json.load(sys.stdin).items():
    s3.put_object(Bucket="backups", Key="shop/" + key, Body=base64.b64decode(body))
`;

const folder = scratchFolder();
let s3: LocalServer;
beforeAll(async () => {
  s3 = await startS3(folder);
});
afterAll(async () => {
  await s3.stop();
  fs.rmSync(folder, { recursive: true });
});

async function program(name: string, args: string[], input?: string): Promise<string> {
  const env = {
    AWS_ACCESS_KEY_ID: S3_KEYS.accessKey,
    AWS_SECRET_ACCESS_KEY: S3_KEYS.secretKey,
    AWS_DEFAULT_REGION: 'us-east-1',
    AWS_REQUEST_CHECKSUM_CALCULATION: 'when_required',
  };
  return (await succeeding(run(path.join(PROGRAMS, name), args, { env, input }))).stdout;
}

function put(files: Record<string, string | Buffer>) {
  const encoded = Object.entries(files).map(([key, body]) => [
    key,
    Buffer.from(body).toString('base64'),
  ]);
  return program('python3', ['-c', PUT, s3.endpoint], JSON.stringify(Object.fromEntries(encoded)));
}

async function list(server: string, change?: object) {
  const request = { servers: [server], change, url: URL, options: ['--endpoint-url', s3.endpoint] };
  const output = await program('python3', ['-c', ARCHIVE_SCRIPT, JSON.stringify(request)]);
  return JSON.parse(output.replace(/^[^]*LISTINGS /, ''))[0];
}

const walName = (number: number, timeline = 1) => `0000000${timeline}000000000000000${number}`;

function backup(server: string, day: number, files: string[], tablespaces = 'None') {
  const base = `${server}/base/2020010${day}T000000`;
  const info = {
    ...{ status: 'DONE', systemid: 7, version: 170010, xlog_segment_size: 2 ** 24, timeline: 1 },
    ...{ begin_wal: walName(day), end_wal: walName(day), end_xlog: `0/${day}000100`, tablespaces },
    ...{ begin_time: `2020-01-0${day} 00:00:00+00:00`, end_time: `2020-01-0${day} 00:01:00+00:00` },
  };
  const text = Object.entries(info).map(([key, value]) => `${key}=${value}\n`);
  return {
    [`${base}/backup.info`]: text.join(''),
    ...Object.fromEntries(files.map((file) => [`${base}/${file}`, 'full'])),
  };
}

function segment(server: string, name: string, systemId = 7n) {
  const page = Buffer.alloc(40);
  page.writeBigUInt64LE(systemId, 24);
  return { [`${server}/wals/${name.slice(0, 16)}/${name}.gz`]: gzipSync(page) };
}

const days = (ids: string[]) => ids.map((id) => Number(id[7]));
const backupDays = ({ backups }: any) => days(backups.map(({ id }: any) => id));

test('a backup counts only with the tar of each tablespace, and no gap among their parts', async () => {
  const cold = "[('cold', 16384, '/var/lib/postgresql/tablespaces/cold/data')]";
  await put({
    ...backup('files', 1, ['data.tar.gz', 'data_0001.tar.gz', '16384.tar.gz'], cold),
    ...backup('files', 2, []),
    ...backup('files', 3, ['data.tar.gz'], cold),
    ...backup('files', 4, ['data.tar', 'data_0002.tar']),
  });
  const { backups, incomplete } = await list('files');
  expect(backups).toMatchObject([{ id: '20200101T000000', tablespaces: ['cold'] }]);
  expect(days(incomplete)).toEqual([2, 3, 4]);
});

test("Barman's retention spares a kept backup until it is released, and another's mark stays", async () => {
  const data = ['data.tar.gz'];
  await put({
    ...backup('kept', 1, [...data, 'annotations/keep']),
    ...backup('kept', 2, data),
    ...backup('kept', 3, data),
    ...backup('kept', 4, data),
  });
  const retain = () =>
    program('barman-cloud-backup-delete', [
      ...['--endpoint-url', s3.endpoint, '--retention-policy', 'RECOVERY WINDOW OF 1 DAYS'],
      ...[URL, 'kept'],
    ]);
  await list('kept', { do: 'keep', backup: '20200101T000000' });
  await list('kept', { do: 'keep', backup: '20200103T000000' });
  await retain();
  expect(backupDays(await list('kept', { do: 'keep' }))).toEqual([1, 3, 4]);
  await retain();
  expect(backupDays(await list('kept'))).toEqual([1, 4]);
});

test("an archive is completed with its own system's segments, and no others", async () => {
  await put({
    ...backup('old', 1, ['data.tar.gz']),
    ...segment('old', walName(1)),
    ...segment('new', walName(2)),
    ...segment('new', walName(3, 2)),
    ...segment('new', walName(4), 8n),
  });
  expect((await list('old', { do: 'complete', from: 'new' })).wal).toMatchObject([
    { first: walName(1), last: walName(2) },
    { first: walName(3, 2), last: walName(3, 2) },
  ]);
});

test('an archive is discarded only while it has no backup', async () => {
  await put({
    ...segment('short', walName(1)),
    ...segment('served', walName(1)),
    ...backup('served', 1, ['data.tar.gz']),
  });
  expect((await list('short', { do: 'discard' })).empty).toBe(true);
  expect((await list('served', { do: 'discard' })).wal).toHaveLength(1);
});
