// A database that subscribes to one server and publishes to it, through one restore after another.
import { succeeding } from '../support/process';
import { eventually, get, kubectl } from './support/cluster';
import { printedCommand } from './support/printed';
import { Shop } from './support/shop';

const shop = new Shop('subscription', { roles: { feeder: { replication: true } } });
const { project, namespace } = shop;

const asSuperuser = (pod: string, sql: string) =>
  kubectl(
    ['-n', namespace, 'exec', '-i', pod, '-c', 'postgres', '--'].concat(
      'psql app -XAtq -v ON_ERROR_STOP=1'.split(' '),
    ),
    sql,
  );
const other = (sql: string) => asSuperuser('other-1', sql);
const publish = (from: number) =>
  other(`INSERT INTO events SELECT generate_series(${from}, ${from + 9})`);
const hasEvents = (count: number) =>
  eventually(`${count} events arrive`, async () => {
    return (await shop.sql('SELECT count(*) FROM events')) === String(count);
  });

async function connectionTo(database: string): Promise<string> {
  const { password } = (await get(namespace, 'secret', `${database}-role-feeder`)).data;
  return `host=${database}.${namespace}.svc dbname=app user=feeder password=${atob(password)}`;
}

const TABLES = `CREATE TABLE events (n int PRIMARY KEY); CREATE TABLE notes (note text PRIMARY KEY);
  GRANT ALL ON events, notes TO app, feeder;`;
const LOSSES = ['slot outward', 'subscription app.inward'];
let early: string;

beforeAll(async () => {
  const { roles } = shop.orders;
  shop.environment.databases!.other = {
    ...{ namespace, postgres: '17.10', storage: '1Gi' },
    ...{ backup: false, roles },
  };
  await shop.start();
  await other(`${TABLES} CREATE PUBLICATION events FOR TABLE events`);
  await asSuperuser(
    'orders-1',
    `${TABLES} CREATE PUBLICATION notes FOR TABLE notes; CREATE ROLE legacy LOGIN PASSWORD 'old';
    CREATE SUBSCRIPTION inward CONNECTION '${await connectionTo('other')}' PUBLICATION events`,
  );
  await other(
    `CREATE SUBSCRIPTION outward CONNECTION '${await connectionTo('orders')}' PUBLICATION notes`,
  );
  await publish(1);
  await hasEvents(10);
  early = await shop.now();
  await publish(11);
  await hasEvents(20);
});
afterAll(() => shop.remove());

test('a restore to the past names what it cannot carry, and is refused without consent', async () => {
  const { code, stderr } = await project.keelson('restore', ['orders', '--yes', '--to', early]);
  expect(code).toBe(1);
  for (const loss of LOSSES) expect(stderr).toContain(`Loses:    ${loss}: `);
  expect(stderr).toContain(LOSSES.map((loss) => `--accept-loss '${loss}'`).join(' '));
  expect(await shop.clusterNames()).toEqual(['orders', 'other']);
});

test("a paused restore never takes production's subscription", async () => {
  const consent = LOSSES.flatMap((loss) => ['--accept-loss', loss]);
  const flags = ['--yes', '--to', early, '--id', 'look', '--pause', ...consent];
  expect((await project.keelson('restore', ['orders', ...flags])).code).toBe(2);

  // As when production restarts: its slot is free, and rows are waiting for whoever asks.
  await asSuperuser('orders-1', 'ALTER SUBSCRIPTION inward DISABLE');
  const isFree = "SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'inward'";
  await eventually('the slot is free', async () => (await other(isFree)) === 't');
  await publish(21);
  const launchers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'logical repl'";
  expect(await asSuperuser('orders-look-1', launchers)).toBe('0');
  expect(await asSuperuser('orders-look-1', 'SELECT count(*) FROM events')).toBe('10');

  await shop.restore('--abort');
  await asSuperuser('orders-1', 'ALTER SUBSCRIPTION inward ENABLE');
  await hasEvents(30);
});

test('a switch to latest carries the subscription and the slot, and no row is skipped', async () => {
  let sent = 30;
  let switching = true;
  const traffic = (async () => {
    for (; switching; sent += 10) {
      await publish(sent + 1);
      await shop.sql(`SELECT pg_sleep(1); INSERT INTO notes VALUES (${sent})`).catch(() => {});
    }
  })();
  await shop.restore('--to', 'latest', '--id', 'moved').finally(() => (switching = false));
  await traffic;
  expect(await shop.sql('SHOW cluster_name')).toBe('orders-moved');
  await hasEvents(sent);

  await shop.sql("INSERT INTO notes VALUES ('last')");
  const notes = "SELECT string_agg(note, ',' ORDER BY note) FROM notes";
  await eventually('the last note arrives', async () => (await other(notes)).endsWith('last'));
  expect(await other(notes)).toBe(await shop.rows());
});

test('a restore to the past leaves it disabled, and the printed command reloads it', async () => {
  const time = await shop.now();
  await publish(100_001);
  const all = Number(await other('SELECT count(*) FROM events'));
  await hasEvents(all);
  await asSuperuser('orders-moved-1', "ALTER ROLE legacy PASSWORD 'new'");

  const consent = LOSSES.flatMap((loss) => ['--accept-loss', loss]);
  const { stdout } = await shop.restore('--to', time, '--id', 'past', ...consent);
  expect(stdout).toContain('Subscription app.inward is disabled');
  expect(await asSuperuser('orders-past-1', 'SELECT subenabled FROM pg_subscription')).toBe('f');
  expect(await shop.sql('SELECT count(*) FROM events')).toBe(String(all - 10));
  await succeeding(printedCommand(project, stdout, 'psql'));
  await hasEvents(all);

  const logIn = (password: string) =>
    kubectl(
      ['-n', namespace, 'exec', 'deploy/api', '--', 'env', `PGPASSWORD=${password}`].concat(
        'psql -U legacy -XAtc'.split(' '),
        'SELECT current_user',
      ),
    );
  await expect(logIn('old')).rejects.toThrow('password authentication failed');
  expect(await logIn('new')).toBe('legacy');
});
