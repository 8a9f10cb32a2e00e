// What progress is read from, on a real server and real processes.
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { PodActivity } from '../../operations/postgres/cluster/pod-activity';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

let server: LocalPostgres;
let activity: PodActivity;
const MIB = 2 ** 20;

beforeAll(async () => {
  server = new LocalPostgres('filling', '127.0.0.5', await freePort());
  await server.start('autovacuum = off');
  activity = new PodActivity(localApi([server]), server.data);
});
afterAll(() => server.stop());

test('the bytes of a volume are those of its data, and not of its WAL', async () => {
  const bytes = async () => (await activity.ofVolume(server.pod, 'postgres'))!.bytes;
  const before = await bytes();
  fs.writeFileSync(path.join(server.data, 'pg_wal', 'more'), Buffer.alloc(8 * MIB));
  fs.writeFileSync(path.join(server.data, 'base', 'more'), Buffer.alloc(2 * MIB));
  expect(Math.round(((await bytes()) - before) / MIB)).toBe(2);
});

test("a backup's bytes are those that Barman has read", async () => {
  const reads = `import sys; open("/dev/zero", "rb").read(${300 * MIB}); sys.stdin.read()`;
  const barman = spawn('python3', ['-c', reads, 'barman-cloud-backup']);
  try {
    const now = async () => (await activity.ofBackup(server.pod))!;
    await until('it has read them', async () => (await now()).bytes >= 300 * MIB);
    const waiting = (await now()).unarchived;
    fs.writeFileSync(path.join(server.data, 'pg_wal', 'archive_status', 'one.ready'), '');
    const { bytes } = (await activity.ofVolume(server.pod, 'postgres'))!;
    const { totalBytes, unarchived } = await now();
    expect([Math.abs(totalBytes - bytes) < MIB, unarchived]).toEqual([true, waiting + 1]);
  } finally {
    barman.stdin.end();
  }
});
