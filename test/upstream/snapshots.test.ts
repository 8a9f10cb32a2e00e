import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import * as path from 'node:path';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { etcdctlArguments, memberReading } from '../../operations/etcd/store/etcdctl';
import { etcdutlArguments } from '../../operations/etcd/store/restore-job';
import { s3Client } from '../../operations/etcd/store/s3-client';
import { S3SnapshotStore } from '../../operations/etcd/store/s3-snapshot-store';
import { readAnswer } from '../../operations/etcd/store/store-call';
import type { DrillRecord } from '../../operations/records/format';
import { readRecords, storeRecord } from '../../operations/records/store';
import { clock } from '../../operations/runtime/clock';
import type { SnapshotRecord } from '../../operations/session/snapshot-store';
import type { StoreFiles } from '../../operations/session/store-files';
import type { SnapshotFolder } from '../../upstream/etcd/etcd-manifest';
import { scratchFolders } from '../support/folders';
import { KEELSON, run, succeeding } from '../support/process';
import { type LocalEtcd, type LocalServer, S3_KEYS, startEtcd, startS3 } from './local-servers';

const scratch = scratchFolders();
let s3: LocalServer;
let etcd: LocalEtcd;
let folders = 0;

beforeAll(async () => {
  s3 = await startS3(scratch());
  await newStore().store.ensureBucket();
});
afterAll(() => s3?.stop());

function newStore(overrides: Partial<SnapshotFolder> = {}, keys = S3_KEYS) {
  const folder: SnapshotFolder = {
    endpoint: s3.endpoint,
    bucket: 'snapshots',
    prefix: `shop/locks-${++folders}`,
    forcePathStyle: true,
    credentialsSecret: 'keys',
    ...overrides,
  };
  const upload = (file: string, body: Buffer | string) =>
    s3Client(folder, S3_KEYS).putObject(folder.bucket, `${folder.prefix}/${file}`, body);
  return { folder, store: new S3SnapshotStore(folder, keys), upload };
}

async function snapshot(): Promise<Buffer> {
  const file = path.join(scratch(), 'snapshot.db');
  await etcd.ctl(['snapshot', 'save', file]);
  return fs.readFileSync(file);
}

async function etcdsOwn(): Promise<{ revision: number; keys: number }> {
  const { header, count } = JSON.parse(
    await etcd.ctl(['get', '', '--prefix', '--limit=1', '--keys-only', '--write-out=json']),
  );
  return { revision: header.revision, keys: count ?? 0 };
}

async function compact(): Promise<void> {
  await etcd.ctl(['compact', '--physical', String((await etcdsOwn()).revision)]);
}

async function expectFacts(keys: number): Promise<void> {
  const { store, upload } = newStore();
  const bytes = await snapshot();
  await upload('now.db', bytes);
  const own = await etcdsOwn();
  const checksum = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  expect(own.keys).toBe(keys);
  expect(await store.examine('now')).toEqual({
    facts: { ...own, bytes: bytes.length, checksum },
    lastChange: expect.any(Number),
  });
}

function recordOf(name: string, day: number, bytes = 4): SnapshotRecord {
  return {
    version: 1,
    name,
    uri: `s3://snapshots/${name}.db`,
    bytes,
    checksum: `sha256:${'0'.repeat(64)}`,
    revision: 1,
    keys: 0,
    etcdVersion: '3.6.17',
    auth: false,
    takenAt: `2026-01-0${day}T00:00:00.000Z`,
  };
}

describe('with a real etcd', () => {
  beforeEach(async () => {
    etcd = await startEtcd(scratch());
  });
  afterEach(() => etcd?.stop());

  test("the revision and the count are etcd's own, through deletion and compaction", async () => {
    await expectFacts(0);
    for (const key of ['a', 'b', 'b', 'c/1', 'c/2', 'k'.repeat(300)]) {
      await etcd.ctl(['put', key, 'value']);
    }
    await expectFacts(5);
    await etcd.ctl(['del', '--prefix', 'c/']);
    await etcd.ctl(['put', 'c/1', 'again']);
    await expectFacts(4);
    await etcd.ctl(['del', 'a']);
    await compact();
    await expectFacts(3);
    await etcd.ctl(['del', '', '--prefix']);
    await compact();
    await etcd.ctl(['defrag']);
    await expectFacts(0);
  });

  test('so they are with thousands of keys and large values', async () => {
    for (let batch = 0; batch < 40; batch++) {
      const puts = Array.from(
        { length: 100 },
        (_, index) => `put key/${batch}/${index} ${'v'.repeat(1 + index * 150)}`,
      );
      await etcd.ctl(['txn'], `\n${puts.join('\n')}\n\n\n`);
    }
    await etcd.ctl(['put', 'large'], 'v'.repeat(1_400_000));
    await expectFacts(4001);
    await etcd.ctl(['del', '--prefix', 'key/1']);
    await compact();
    await etcd.ctl(['del', '--prefix', 'key/2/']);
    await expectFacts(2801);
  });

  test('a missing, truncated or altered snapshot is a fault', async () => {
    const { store, upload } = newStore();
    await etcd.ctl(['put', 'key', 'precious']);
    const bytes = await snapshot();
    await upload('short.db', bytes.subarray(0, -100));
    await upload('page-short.db', bytes.subarray(0, -4096));
    await upload('empty.db', '');
    bytes[bytes.indexOf('precious')]! ^= 1;
    await upload('flipped.db', bytes);
    const faults = {
      absent: 'is missing',
      short: 'is truncated',
      empty: 'is truncated',
      'page-short': 'is damaged',
      flipped: 'is damaged',
    };
    for (const [name, fault] of Object.entries(faults)) {
      expect(await store.examine(name)).toEqual({
        fault: expect.stringContaining(`/${name}.db ${fault}`),
      });
    }
  });

  test('a snapshot is examined together with its record', async () => {
    const { store, upload } = newStore();
    const bytes = await snapshot();
    const record = recordOf('nightly', 1, bytes.length);
    await upload('nightly.db', bytes);
    await store.record(record);
    expect(await store.examine('nightly')).toMatchObject({ record });
  });

  test('restored again and again, it starts at the chosen revision, with all before it compacted', async () => {
    const restore = async (revision: number) => {
      const { store, upload } = newStore();
      await upload('now.db', await snapshot());
      const found = await store.examine('now');
      if ('fault' in found) throw new Error(found.fault);
      const file = path.join(scratch(), 'now.db');
      const download = (checksum: string) => store.download({ name: 'now', checksum, file });
      await expect(download('sha256:other')).rejects.toMatchObject({ reason: 'BadSnapshot' });
      await download(found.facts.checksum);
      await etcd.stop();
      const folder = scratch();
      const data = { member: 'default', clusterToken: 'new', bump: revision - found.lastChange };
      etcd = await startEtcd(folder, {
        prepare: (peerUrl) =>
          succeeding(run('etcdutl-3.6', etcdutlArguments(file, folder, { ...data, peerUrl }))),
      });
      expect(await etcdsOwn()).toEqual({ revision, keys: found.facts.keys });
      await expect(etcd.ctl(['watch', '--prefix', '', `--rev=${revision - 1}`])).rejects.toThrow(
        'compacted',
      );
    };
    await restore(1e9);
    await etcd.ctl(['put', 'a', '1']);
    await etcd.ctl(['put', 'b', '2']);
    await etcd.ctl(['del', 'b']);
    await compact();
    await restore(3e12);
    await expectFacts(1);
  });

  test('a member is read at a past revision, but not at a future or compacted one', async () => {
    const read = async (revision: number) => {
      const { keys, hash } = etcdctlArguments(etcd.endpoint, revision);
      const output = async (args: string[]) => (await run('etcdctl-3.6', args)).output;
      return memberReading('one', { keys: await output(keys), hash: await output(hash) });
    };
    expect(await read(1)).toEqual({ member: 'one', keys: 0, hash: expect.any(Number) });
    await etcd.ctl(['put', 'a', '1']);
    const before = await read(2);
    await etcd.ctl(['put', 'b', '2']);
    expect(before).toMatchObject({ keys: 1 });
    expect(await read(2)).toEqual(before);
    expect(await read(9)).toMatchObject({ fault: expect.stringContaining('future revision') });
    await compact();
    expect(await read(2)).toMatchObject({ fault: expect.stringContaining('compacted') });
    expect(await read(3)).toMatchObject({ keys: 2 });
  });
});

test('a listing has the sound records oldest first, and doubts the rest', async () => {
  const { store, upload } = newStore({ prefix: 'shop/locks' });
  const records = [recordOf('older', 1), recordOf('newer', 2)];
  for (const name of ['older', 'newer', 'bare', 'resized', 'garbled', 'later', 'renamed']) {
    await upload(`${name}.db`, 'four');
  }
  for (const record of [...records, recordOf('resized', 3, 5), recordOf('lost', 3)]) {
    await store.record(record);
  }
  await upload('garbled.json', '{');
  await upload('later.json', JSON.stringify({ ...recordOf('later', 3), version: 2 }));
  await upload('renamed.json', JSON.stringify(recordOf('older', 3)));
  await upload('notes.txt', 'no snapshot');
  await upload('below/nested.db', 'four');
  await newStore({ prefix: 'shop/locks-too' }).upload('beside.db', 'four');
  expect(await store.list()).toEqual({
    records,
    doubtful: ['bare', 'garbled', 'later', 'lost', 'renamed', 'resized'],
  });
});

test('a listing goes on past its first page', async () => {
  const { store, upload } = newStore();
  const names = Array.from({ length: 1010 }, (_, index) => `s${1000 + index}`);
  for (const name of names) await upload(`${name}.db`, '');
  expect((await store.list()).doubtful).toEqual(names);
});

test('removal takes the object and its record, and can be repeated', async () => {
  const { store, upload } = newStore();
  for (const name of ['old', 'old-but-kept']) {
    await upload(`${name}.db`, 'four');
    await store.record(recordOf(name, 1));
  }
  await store.remove(['old']);
  await store.remove(['old']);
  expect(await store.list()).toEqual({ records: [recordOf('old-but-kept', 1)], doubtful: [] });
});

test("a drill's record is no snapshot, and records are read by a range of times", async () => {
  const { store, upload } = newStore();
  const owner = { namespace: 'shop', name: 'locks' } as EtcdPlan;
  const storeFiles: StoreFiles = (_plan, read, write) => store.files(read, write);
  const session = { storeFiles, clock, progress: () => {} };
  const drills = [1, 2, 3].map((day): DrillRecord => {
    const time = `2026-01-0${day}T02:30:00.000Z`;
    const what = { version: 1, kind: 'drill', target: 'latest', outcome: 'passed' } as const;
    return { ...what, id: 'drill-1', startedAt: time, endedAt: time, checks: [] };
  });
  for (const drill of drills) await storeRecord(session, owner, drill);
  await storeRecord(session, { ...owner, name: 'locks-too' }, drills[2]!);
  for (const name of ['old', 'young']) {
    await upload(`${name}.db`, 'four');
    await store.record(recordOf(name, 1));
  }
  await store.remove(['old']);
  expect(await store.list()).toEqual({ records: [recordOf('young', 1)], doubtful: [] });
  expect(await readRecords(session, owner, new Date('2026-01-02'))).toEqual({
    records: drills.slice(1),
    unread: [],
  });
});

test('a missing bucket is empty until it is made', async () => {
  const { store, folder } = newStore({ bucket: 'not-yet' });
  const exists = () => s3Client(folder, S3_KEYS).bucketExists(folder.bucket);
  expect(await store.list()).toEqual({ records: [], doubtful: [] });
  expect(await store.examine('any')).toEqual({ fault: expect.stringContaining('is missing') });
  expect(await exists()).toBe(false);
  await store.ensureBucket();
  await store.ensureBucket();
  expect(await exists()).toBe(true);
});

async function expectEveryCallToFail(store: S3SnapshotStore, reason: string): Promise<void> {
  await expect(store.ensureBucket()).rejects.toMatchObject({ reason });
  await expect(store.list()).rejects.toMatchObject({ reason });
  await expect(store.examine('any')).rejects.toMatchObject({ reason });
  await expect(store.record(recordOf('any', 1))).rejects.toMatchObject({ reason });
  await expect(store.remove(['any'])).rejects.toMatchObject({ reason });
}

test.each([{ accessKey: 'wrong' }, { secretKey: 'wrong' }, { secretKey: '' }])(
  'keys with %j are bad credentials',
  async (wrong) => {
    await expectEveryCallToFail(newStore({}, { ...S3_KEYS, ...wrong }).store, 'BadCredentials');
  },
);

test.each<[string, http.RequestListener]>([
  ['answers 404 to everything', (_request, response) => response.writeHead(404).end()],
  ['hangs up', (request) => request.destroy()],
  [
    'breaks off its answers',
    (request, response) =>
      response
        .writeHead(request.method === 'GET' ? 200 : 400, { 'Content-Length': 999 })
        .write('start', () => response.destroy()),
  ],
])('a server that %s is unreadable, not empty', async (_what, listener) => {
  const server = http.createServer(listener);
  await new Promise<void>((up) => server.listen(0, '127.0.0.1', up));
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  try {
    await expectEveryCallToFail(newStore({ endpoint }).store, 'ArchiveUnreadable');
  } finally {
    server.close();
  }
});

test('the agent answers in its log, with the keys of its environment', async () => {
  const { folder, upload } = newStore();
  await upload('bare.db', 'four');
  const request = JSON.stringify({ version: 1, folder, call: { method: 'list' } });
  const list = async (secretKey: string) => {
    const env = { AWS_ACCESS_KEY_ID: S3_KEYS.accessKey, AWS_SECRET_ACCESS_KEY: secretKey };
    return readAnswer((await run(KEELSON, ['agent', 'store', request], { env })).output, folder);
  };
  expect(await list(S3_KEYS.secretKey)).toEqual({ records: [], doubtful: ['bare'] });
  await expect(list('wrong')).rejects.toMatchObject({ reason: 'BadCredentials' });
});
