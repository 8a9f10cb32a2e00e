import type { DatabaseSettings, EnvironmentFile } from 'keelson';
import { eventually, kubectl, sqlAsApp } from '../support/cluster';
import { consentIn, removeGuards } from '../support/guards';
import { APP_IMAGE, installOperators, Project, SHARED_PLATFORM } from '../support/project';

const namespace = 'first-load';
const plain = { namespace, postgres: '17.10', storage: '2Gi', protect: false } as const;

const source: DatabaseSettings = {
  ...plain,
  backup: { store: 'main' },
  roles: { copier: { replication: true, inRoles: ['pg_read_all_data'] } },
  pgHba: ['hostssl replication copier all scram-sha-256'],
};

const server = {
  host: `source.${namespace}.svc`,
  user: 'copier',
  password: { secret: 'source-role-copier', key: 'password' },
  sslRootCert: { secret: 'source-ca', key: 'ca.crt' },
};

// A standby cannot change a password, so it has to be given its source's.
const standby = { ownerPassword: { secret: 'source-owner' } };

/** The source, and at most one database that takes its data, each with a client. */
function environment(further: Record<string, Partial<DatabaseSettings>> = {}): EnvironmentFile {
  const takers = Object.entries(further).map(([name, settings]) => [
    name,
    { ...plain, backup: false, ...settings },
  ]);
  const databases = { source, ...Object.fromEntries(takers) };
  const apps = Object.keys(databases).map((database) => [
    `${database}-client`,
    { namespace, image: APP_IMAGE, port: 3000, database },
  ]);
  return {
    ...SHARED_PLATFORM,
    name: 'first-load',
    stores: { main: { kind: 'in-cluster', namespace, storage: '1Gi' } },
    databases,
    apps: Object.fromEntries(apps),
  };
}

const project = new Project('first-load', environment());
const sql = (database: string, text: string) => sqlAsApp(namespace, `${database}-client`, text);
const has = async (database: string, note: string) =>
  (await sql(database, `SELECT count(*) FROM notes WHERE text = '${note}'`)) === '1';

let deployed: string | undefined;

/** In place of the one before it, whose removal needs consent although it is not protected. So does a promotion. */
async function deploy(name: string, settings: Partial<DatabaseSettings>) {
  const file = environment({ [name]: settings });
  project.write(file);
  const expected = settings.standbyOf?.promoted ? 'promote' : deployed !== name && 'remove';
  if (deployed && expected) {
    const consent = consentIn((await project.tryUp()).output);
    expect(consent).toBe(`${expected} database ${namespace}/${deployed}`);
    project.write({ ...file, acceptLoss: [consent] });
  }
  deployed = name;
  await project.up();
}

beforeAll(async () => {
  await installOperators();
  await project.initStack();
  await project.up();
  await sql('source', "CREATE TABLE notes AS SELECT 'first' AS text");
});

afterAll(async () => {
  const remove = (...what: string[]) => kubectl(['delete', '--ignore-not-found', ...what]);
  await removeGuards(namespace);
  // A namespace that finds an instance in it looks again only after half of its grace period.
  await remove('-n', namespace, 'clusters', '--all');
  await remove('-n', namespace, 'pods', '--all', '--grace-period=1');
  await remove('namespace', namespace);
  project.remove();
});

test('an import gives the new owner the rows, and runs its SQL unchanged', async () => {
  const after = ['INSERT INTO notes VALUES ($$costs $(x)$$)'];
  await deploy('imported', {
    load: { kind: 'import', from: server, databases: ['app'], sql: after },
  });
  expect(await sql('imported', 'SELECT text FROM notes')).toBe('first\ncosts $(x)');
});

test('pg_basebackup gives a writable clone with a password of its own', async () => {
  await deploy('cloned', { load: { kind: 'pg_basebackup', from: server } });
  await sql('cloned', "INSERT INTO notes VALUES ('clone')");
  expect(await has('cloned', 'first')).toBe(true);
  expect(await has('source', 'clone')).toBe(false);
});

test('a standby streams from its source, and takes writes once promoted', async () => {
  await deploy('streaming', { ...standby, standbyOf: { server } });
  await sql('source', "INSERT INTO notes VALUES ('streamed')");
  await eventually('the row arrives', () => has('streaming', 'streamed'));
  const write = () => sql('streaming', "INSERT INTO notes VALUES ('promoted') RETURNING text");
  await expect(write()).rejects.toThrow('read-only transaction');

  await deploy('streaming', { ...standby, standbyOf: { server, promoted: true } });
  expect(await eventually('it takes a write', write)).toBe('promoted');
});

test("a standby follows its source's archive", async () => {
  const archive = { store: 'main', path: `first-load/${namespace}/source`, serverName: 'source' };
  await deploy('shipped', { ...standby, standbyOf: { archive } });
  await sql('source', "INSERT INTO notes VALUES ('shipped')");
  const exec = ['-n', namespace, 'exec', 'source-1', '-c', 'postgres', '--'];
  await kubectl([...exec, 'psql', '-c', 'SELECT pg_switch_wal()']);
  expect(await eventually('the row arrives', () => has('shipped', 'shipped'))).toBe(true);
});
