import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { render } from '../../charts/environment/render';
import { withLocalFiles } from '../../operations/postgres/psql/local-files';
import { sessionSettings } from '../../operations/postgres/psql/prompt';
import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import { plannedCluster } from '../../operations/session/plan';
import { scratchFolders } from '../support/folders';
import { run } from '../support/process';
import { SMALL } from '../support/small-environment';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

const scratch = scratchFolders();
let server: LocalPostgres;

beforeAll(async () => {
  server = new LocalPostgres('orders', '127.0.0.1', await freePort());
  await server.start();
  await server.admin('CREATE ROLE app; CREATE DATABASE app OWNER app', 'postgres');
  await server.admin(`SET ROLE app; CREATE TABLE notes AS SELECT 'one' AS note;
    CREATE TABLE private AS TABLE notes; ALTER TABLE private ENABLE ROW LEVEL SECURITY`);
});
afterAll(() => server.stop());

describe.each([false, true])(
  'on a Cluster that is not in service, with superuser %s',
  (superuser) => {
    const plan = render(SMALL).databases[0]!;
    const { spec } = plannedCluster(plan);
    const candidate: any = { spec: { ...spec, inheritedMetadata: {} } };
    const psql = (...sql: string[]) => {
      const settings = Object.entries(sessionSettings(plan, candidate, superuser));
      const PGOPTIONS = settings.map((pair) => `-c ${pair.join('=')}`).join(' ');
      const env = { ...server.env, PGDATABASE: 'app', PGOPTIONS };
      return run('env', ['psql', '-XAtq', ...sql.map((text) => `--command=${text}`)], { env });
    };

    test.each([
      ['SELECT', 'read-only transaction'],
      ['SET ROLE app', 'read-only transaction'],
      ['SET default_transaction_read_only = off', 'permission denied'],
      ['RESET ALL; RESET ROLE', 'read-only transaction'],
      ['BEGIN READ WRITE', 'permission denied'],
    ])('a write after %s is refused', async (first, why) => {
      for (const write of ['CREATE TABLE stray ()', 'DELETE FROM notes'])
        expect((await psql(first, write)).stderr).toContain(why);
    });

    test('rows can be read, and a policy hides none silently', async () => {
      expect((await psql('TABLE notes')).stdout).toBe('one\n');
      expect((await psql('TABLE private')).stderr).toContain('row-level security');
      expect((await psql('SET ROLE postgres', 'TABLE private')).stdout).toBe('one\n');
    });
  },
);

describe('files on this machine', () => {
  const upload: Parameters<typeof withLocalFiles>[1] = async ([program, ...args], input) => {
    const child = spawn(program!, args);
    input.pipe(child.stdin);
    return (await once(child, 'exit'))[0] === 0;
  };

  test('run in their place among the commands, and are then removed', async () => {
    const long = `-- ${'é'.repeat(100_000)}\nSELECT 3`;
    const here = scratch({ "a/it's.sql": 'SELECT 1;', "b/it's.sql": long, 'c.sql': 'SELEC' });
    const pod = scratch({});
    const args = [
      '-XAtf',
      `${here}/a/it's.sql`,
      '-c',
      '-- -f\nSELECT 2',
      `--file=${here}/b/it's.sql`,
      `-f${here}/c.sql`,
    ];
    const command = await withLocalFiles([...args, '-v', 'ON_ERROR_STOP=1'], upload, pod);
    fs.rmSync(`${here}/a`, { recursive: true });
    expect(await run('env', command, { env: server.env })).toMatchObject({
      code: 3,
      stdout: '1\n2\n3\n',
      stderr: expect.stringMatching(/^psql:c.sql:1: ERROR/),
    });
    expect(fs.readdirSync(pod)).toEqual([]);
  });

  test('one that is missing, or would be written in the pod, is refused', async () => {
    await expect(withLocalFiles(['-f', 'none.sql'], upload)).rejects.toThrow(
      'cannot read none.sql',
    );
    await expect(withLocalFiles(['-Ao', 'out'], upload)).rejects.toThrow('-o would write a file');
    expect(await withLocalFiles(['-Atf', '-'], upload)).toEqual(['psql', '-Atf', '-']);
  });
});

test('a parameter is in effect only once the server has read it, and restarted if it must', async () => {
  const unapplied = async (wanted: Record<string, string>) =>
    (await new PsqlPostgres(localApi([server])).unapplied(server.pod, wanted)).map(
      ({ name, awaits }) => `${name} ${awaits}`,
    );
  const write = (lines: string) =>
    fs.appendFileSync(`${server.folder}/data/postgresql.conf`, `${lines}\n`);
  const wanted = {
    work_mem: '8MB',
    DateStyle: 'iso, dmy',
    'my.note': "it's",
    max_connections: '77',
    jit: 'maybe',
  };
  expect(await unapplied({ work_mem: '8MB' })).toEqual(['work_mem file']);

  for (const [name, value] of Object.entries(wanted))
    write(`${name} = '${value.replace("'", "''")}'`);
  write("cnpg.config_sha256 = 'new'");
  expect(await unapplied({ work_mem: '8MB' })).toContain('work_mem reload');

  await server.admin('SELECT pg_reload_conf()');
  await until('the reload', async () => (await server.admin('SHOW work_mem')) === '8MB');
  expect(await unapplied(wanted)).toEqual(['jit correction', 'max_connections restart']);

  write("wrok_mem = '1MB'");
  expect(await unapplied({ wrok_mem: '1MB' })).toContain('wrok_mem correction');
});
