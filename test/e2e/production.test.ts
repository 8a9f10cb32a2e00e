import { defineEnvironment } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { databaseAlerts } from '../../constructs/monitoring/database-alerts';
import { scratchFolder, succeeding } from '../support/process';
import { eventually, get, IN_LAB, items, kubectl, sqlAsApp, tryKubectl } from './support/cluster';
import { removeGuards } from './support/guards';
import { APP_IMAGE, installOperators, Project, SHARED_PLATFORM } from './support/project';

const [DATA, WEB, STORE] = ['production-data', 'production-web', 'production-store'];
const CLASS = 'production-disks';
const PASSWORD = 'p@ss/w:rd%41 $(HOME)';
const TEXT = `it's "quoted" $(POD_NAME) $(x) $$ \\ on`;
const BODY = " SELECT $1 || ' costs $(x)' ";

// Only in the lab is this machine the node, so only there can a test make a volume's folder.
const disks = scratchFolder();
const USES = ['data', 'wal'];
const volumes = USES.map((use) => {
  const source = { kind: 'local', path: path.join(disks, use) } as const;
  return [`production-${use}`, { size: '2Gi', node: 'lab', labels: { use }, source }] as const;
});
const claim = (use: string) =>
  IN_LAB ? { size: '2Gi', storageClass: CLASS, selector: { use } } : '2Gi';

const app = { namespace: WEB, image: APP_IMAGE, port: 3000, database: 'ledger' } as const;
const project = new Project(
  'production',
  defineEnvironment({
    ...SHARED_PLATFORM,
    name: 'production',
    stores: { main: { kind: 'in-cluster', namespace: STORE, storage: '1Gi' } },
    staticVolumes: IN_LAB ? { [CLASS]: { volumes: Object.fromEntries(volumes) } } : {},
    // The test reads metrics through the API server, whose address it does not know.
    networkPolicies: { prometheus: { cidr: '0.0.0.0/0' } },
    databases: {
      ledger: {
        namespace: DATA,
        postgres: '17.10',
        storage: claim('data'),
        walStorage: claim('wal'),
        initdb: {
          sql: [
            `CREATE TABLE notes AS SELECT '${TEXT.replaceAll("'", "''")}' AS text`,
            `CREATE FUNCTION price(text) RETURNS text LANGUAGE sql AS $$${BODY}$$`,
            'GRANT SELECT ON notes TO PUBLIC',
          ],
        },
        roles: { report_reader: { password: { config: 'readerPassword' } } },
        extensions: ['pg_trgm'],
        databases: { 'Audit-Log': { extensions: ['citext'] } },
        poolers: { rw: { poolMode: 'transaction' } },
        backup: { store: 'main' },
      },
    },
    apps: {
      reports: { ...app, role: 'report_reader', pooler: 'rw', verifyTls: true },
      audit: { ...app, databaseName: 'Audit-Log', verifyTls: true },
    },
  }),
);

const inApp = (name: string, script: string) =>
  tryKubectl(['-n', WEB, 'exec', `deploy/${name}`, '-c', name, '--', 'sh', '-c', script]);
const podOf = async (role: string) =>
  (await items(DATA, 'pods', '-l', `cnpg.io/podRole=${role}`))[0];

beforeAll(async () => {
  for (const use of USES) fs.mkdirSync(path.join(disks, use));
  await installOperators();
  await project.initStack();
  await succeeding(project.pulumi('config', 'set', '--secret', 'readerPassword', PASSWORD));
  await project.up();
});

afterAll(async () => {
  const remove = (...what: string[]) => kubectl(['delete', '--ignore-not-found', ...what]);
  await removeGuards(DATA, STORE);
  // A namespace that finds an instance in it looks again only after half of its grace period.
  await remove('-n', DATA, 'clusters', '--all');
  await remove('-n', DATA, 'pods', '--all', '--grace-period=1');
  await remove('namespace', DATA, WEB, STORE);
  await remove('persistentvolume', ...volumes.map(([name]) => name));
  await remove('storageclass', CLASS);
  fs.rmSync(disks, { recursive: true });
  project.remove();
});

test('a role with a password from secret config logs in through the pooler by its URL', async () => {
  expect((await inApp('reports', 'printf %s "$PGPASSWORD"')).stdout).toBe(PASSWORD);
  const query = 'SELECT current_user, inet_client_addr()';
  const { output } = await inApp(
    'reports',
    `unset PGPASSWORD; psql "$DATABASE_URL" -XAtc '${query}'`,
  );
  expect(output).toBe(`report_reader|${(await podOf('pooler')).status.podIP}\n`);
});

test('a wrong password does not', async () => {
  const { output } = await inApp('reports', 'PGPASSWORD=wrong psql -Xc "SELECT 1"');
  expect(output).toMatch(/authentication failed/);
});

test("Pulumi's state holds the password only encrypted", async () => {
  const { stdout } = await succeeding(project.pulumi('stack', 'export'));
  expect(stdout).toContain('readerPassword');
  expect(stdout).not.toContain('w:rd');
});

test("a client verifies the server's certificate on the stable Services", async () => {
  const connect = async (host: string) =>
    (await inApp('audit', `psql "host=${host} sslmode=verify-full" -XAtc "SELECT 'ok'"`)).output;
  for (const service of ['ledger', 'ledger-read', 'ledger-pooler-rw']) {
    expect(await connect(`${service}.${DATA}.svc`)).toBe('ok\n');
  }
  const { clusterIP } = (await get(DATA, 'service', 'ledger')).spec;
  expect(await connect(clusterIP)).toMatch(/does not match host name/);
});

test('initdb SQL arrives unchanged', async () => {
  expect(await sqlAsApp(WEB, 'reports', 'SELECT text FROM notes')).toBe(TEXT);
  const source = "SELECT '<' || prosrc || '>' FROM pg_proc WHERE proname = 'price'";
  expect(await sqlAsApp(WEB, 'reports', source)).toBe(`<${BODY}>`);
});

test('each database has its extension', async () => {
  const query = "SELECT current_database(), extname FROM pg_extension WHERE extname <> 'plpgsql'";
  expect(await sqlAsApp(WEB, 'reports', query)).toBe('app|pg_trgm');
  expect(await sqlAsApp(WEB, 'audit', query)).toBe('Audit-Log|citext');
});

async function metricsOf(role: string) {
  const { metadata, spec } = await podOf(role);
  const port = spec.containers[0].ports.find(({ name }: any) => name === 'metrics');
  const pod = `${metadata.name}:${port.containerPort}`;
  return kubectl(['get', '--raw', `/api/v1/namespaces/${DATA}/pods/${pod}/proxy/metrics`]);
}

test('the exporters have every metric that the alerts read, on a port named metrics', async () => {
  // The lag of slots is exported per slot, and a single instance has none of its own.
  const slot = "SELECT pg_create_physical_replication_slot('reader', true)";
  await succeeding(project.keelson('psql', ['ledger', '--superuser', '--', '-c', slot]));
  const exported = await eventually("the exporter's cache has the slot", async () => {
    const instance = await metricsOf('instance');
    return instance.includes('slot_name="reader"') ? instance + (await metricsOf('pooler')) : '';
  });
  const everything = { instances: 3, spread: true, backupAgeHours: 1, poolers: ['rw'] };
  const alerts = databaseAlerts({ ...everything, name: 'a', namespace: 'b', standby: 'streaming' });
  const read = alerts.flatMap(({ expr }) => expr.match(/(cnpg|barman)_\w+(?=\{)/g) ?? []);
  expect(new Set(read).size).toBeGreaterThan(10);
  expect(read.filter((name) => !new RegExp(`^${name}[{ ]`, 'm').test(exported))).toEqual([]);
  expect(exported).toMatch(/^barman\w+_last_available_backup_timestamp [1-9]/m);
});

(IN_LAB ? describe : describe.skip)('static volumes', () => {
  test('bind by their labels, and hold the data and the WAL', async () => {
    const claims = await items(DATA, 'persistentvolumeclaims');
    expect(claims.map(({ metadata, spec }) => [metadata.name, spec.volumeName])).toEqual([
      ['ledger-1', 'production-data'],
      ['ledger-1-wal', 'production-wal'],
    ]);
    expect(fs.readFileSync(path.join(disks, 'data/pgdata/PG_VERSION'), 'utf8')).toBe('17\n');
    expect(fs.readdirSync(path.join(disks, 'wal/pg_wal'))).toContain('archive_status');
  });
});
