import { PsqlPostgres } from '../../operations/postgres/sql/psql-postgres';
import { freePort, localApi, LocalPostgres, until } from './local-postgres';

const COMMAND = `exit 1 # it's \\ "odd"`;

let server: LocalPostgres;
afterEach(() => server.stop());

async function start(archiveMode: string) {
  server = new LocalPostgres('orders', '127.0.0.1', await freePort());
  await server.start(`archive_mode = ${archiveMode}\nrestore_command = 'false'`);
  return new PsqlPostgres(localApi([server]));
}

const overridden = () =>
  server.admin(
    "SELECT name FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf' ORDER BY name",
    'postgres',
  );
const shows = (command: string) =>
  until(command, async () => (await server.admin('SHOW restore_command', 'postgres')) === command);

test('an instance of a standby Cluster takes overrides, and gives them up', async () => {
  const postgres = await start('always');
  await postgres.alterSystem(server.pod, { archive_mode: 'on', restore_command: COMMAND });
  await shows(COMMAND);
  expect(await overridden()).toBe('archive_mode\nrestore_command');
  await postgres.alterSystem(server.pod, { archive_mode: null, restore_command: null });
  await shows('false');
  expect(await overridden()).toBe('');
});

test('once the Cluster is promoted, a late call sets nothing', async () => {
  const postgres = await start('on');
  await postgres.alterSystem(server.pod, { restore_command: COMMAND });
  expect(await overridden()).toBe('');
});
