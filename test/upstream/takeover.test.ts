import * as fs from 'node:fs';
import * as path from 'node:path';
import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import { freePort, localApi, LocalPostgres } from './local-postgres';

let server: LocalPostgres;
let postgres: PsqlPostgres;

beforeAll(async () => {
  server = new LocalPostgres('orders', '127.0.0.1', await freePort());
  await server.start();
  const PGDATA = server['data'];
  postgres = new PsqlPostgres(localApi([server], ({ env }) => void Object.assign(env, { PGDATA })));
});
afterAll(() => server.stop());

/** Comes back as the replica that received everything, and is promoted. */
async function takeOverAfter(shutdown: 'fast' | 'immediate'): Promise<void> {
  await server['control']('stop', '-m', shutdown);
  fs.writeFileSync(path.join(server['data'], 'standby.signal'), '');
  await server['control']('start', '-l', `${server.folder}/log`);
  expect(await postgres.standbys(server.pod)).toEqual([]);
  await server['control']('promote');
}

test('the WAL tells a clean handover from a crash', async () => {
  const write = () => server.admin('CREATE TABLE t (); DROP TABLE t', 'postgres');
  expect(await postgres.followsShutdown(server.pod)).toBeUndefined();
  for (const [last, shutdown, expected] of [
    [write, 'fast', true],
    [write, 'immediate', false],
    [() => postgres.flushWal(server.pod, 'marker'), 'immediate', false],
    [() => postgres.flushWal(server.pod, 'marker'), 'fast', true],
  ] as const) {
    await last();
    await takeOverAfter(shutdown);
    await write();
    expect([shutdown, await postgres.followsShutdown(server.pod)]).toEqual([shutdown, expected]);
  }

  for (let round = 0; round < 2; round++) {
    await postgres.flushWal(server.pod, 'recycled');
    await server.admin('CHECKPOINT', 'postgres');
  }
  expect(await postgres.followsShutdown(server.pod)).toBeUndefined();
});
