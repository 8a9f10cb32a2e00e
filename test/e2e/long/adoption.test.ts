import * as fs from 'node:fs';
import * as path from 'node:path';
import { KEELSON, run, succeeding } from '../../support/process';
import {
  CONTEXT,
  eventually,
  get,
  IN_LAB,
  items,
  KUBECONFIG,
  kubectl,
  tryKubectl,
} from '../support/cluster';
import { APP_IMAGE, installOperators, SHARED_PLATFORM } from '../support/project';
import { Shop } from '../support/shop';

const NAMESPACE = 'adoption';
const shop = new Shop(NAMESPACE);
const { project, storeNamespace } = shop;
const imageName = `${IN_LAB ? 'keelson.lab' : 'ghcr.io/cloudnative-pg'}/postgresql:17.10`;
const cnpg = (kind: string, name: string, spec: object) => ({
  apiVersion: 'postgresql.cnpg.io/v1',
  kind,
  metadata: { name },
  spec,
});
const key = (name: string) => ({ name: 'bucket-keys', key: name });

/** What someone wrote by hand: `legacy` has in-tree backups, and `plain` has none. */
const handWritten = (data: object) => [
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'bucket-keys' }, data },
  cnpg('Cluster', 'legacy', {
    instances: 1,
    imageName,
    storage: { size: '1Gi' },
    smartShutdownTimeout: 5,
    bootstrap: { initdb: { database: 'shop', owner: 'clerk' } },
    postgresql: { parameters: { work_mem: '8MB' } },
    backup: {
      retentionPolicy: '30d',
      barmanObjectStore: {
        destinationPath: 's3://backups/old/pg',
        serverName: 'legacy-v2',
        endpointURL: `http://main.${storeNamespace}.svc:8333`,
        s3Credentials: {
          accessKeyId: key('AWS_ACCESS_KEY_ID'),
          secretAccessKey: key('AWS_SECRET_ACCESS_KEY'),
        },
      },
    },
  }),
  cnpg('ScheduledBackup', 'nightly', { cluster: { name: 'legacy' }, schedule: '0 0 2 * * *' }),
  cnpg('Cluster', 'plain', {
    instances: 1,
    imageName,
    storage: { size: '1Gi' },
    resources: { requests: { memory: '200Mi' } },
    stopDelay: 40,
  }),
];

/** It reads the password and the CA once, so it works only for as long as neither changes. */
const OLD_CLIENT = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'client' },
  spec: {
    containers: [
      {
        name: 'client',
        image: APP_IMAGE,
        command: ['sh', '-c', 'echo "$CA" > /tmp/ca.crt; exec sleep infinity'],
        env: [
          ['PGPASSWORD', 'legacy-app', 'password'],
          ['CA', 'legacy-ca', 'ca.crt'],
        ].map(([name, secret, key]) => ({
          name,
          valueFrom: { secretKeyRef: { name: secret, key } },
        })),
        volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
      },
    ],
    volumes: [{ name: 'tmp', emptyDir: {} }],
  },
};

function sql(statements: string, host = 'legacy-rw'): Promise<string> {
  const server = `host=${host} dbname=shop user=clerk sslmode=verify-full sslrootcert=/tmp/ca.crt`;
  const psql = ['psql', server, '-XAtq', '-v', 'ON_ERROR_STOP=1', '-f', '-'];
  return kubectl(['-n', NAMESPACE, 'exec', '-i', 'client', '--', ...psql], statements);
}

const rows = (host?: string) =>
  eventually('it answers', () =>
    sql("SELECT string_agg(note, ',' ORDER BY note) FROM notes", host),
  );
const create = (object: object) =>
  kubectl(['-n', NAMESPACE, 'create', '-f', '-'], JSON.stringify(object));
const uidOf = async (kind: string, name: string) =>
  (await get(NAMESPACE, kind, name))?.metadata.uid;
const helm = (...args: string[]) =>
  succeeding(
    run('helm', ['--kubeconfig', KUBECONFIG, '--kube-context', CONTEXT, '-n', NAMESPACE, ...args]),
  );
const up = () => succeeding(project.pulumi('up', '--yes', '--skip-preview'));

async function startStore(): Promise<object> {
  const tree = path.join(project.folder, NAMESPACE);
  shop.environment.apps = {};
  shop.save();
  await succeeding(project.keelson('synth', ['--out', project.folder]));
  await kubectl(['create', 'namespace', storeNamespace]);
  await kubectl(['apply', '--server-side', '-k', path.join(tree, 'store-main')]);
  // It exits 2, since the database's namespace does not exist.
  await project.keelson('secrets');
  await kubectl(['-n', storeNamespace, 'rollout', 'status', 'deployment/main']);
  return (await get(storeNamespace, 'secret', 'main-keys')).data;
}

async function installByHelm(objects: object[]): Promise<void> {
  const chart = path.join(project.folder, 'chart');
  fs.mkdirSync(path.join(chart, 'templates'), { recursive: true });
  fs.writeFileSync(path.join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: old\nversion: 1.0.0\n');
  objects.forEach((object, index) =>
    fs.writeFileSync(
      path.join(chart, 'templates', `${index}.yaml`),
      JSON.stringify(object, null, 2),
    ),
  );
  await helm('install', 'old', chart, '--create-namespace');
}

let environment: any;
let beforeAdoption: string;
let inTreeBackup: any;
const uids = async () => ({
  legacy: await uidOf('cluster', 'legacy'),
  plain: await uidOf('cluster', 'plain'),
  plainPod: await uidOf('pod', 'plain-1'),
});
let original: Awaited<ReturnType<typeof uids>>;

beforeAll(async () => {
  await installOperators();
  await installByHelm(handWritten(await startStore()));
  await eventually('both run', async () =>
    (await items(NAMESPACE, 'clusters')).every(({ status }) => status.readyInstances === 1),
  );
  await create(OLD_CLIENT);
  await eventually('the client gets in', () => sql('SELECT 1'));
  await sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
  await create(cnpg('Backup', 'in-tree', { cluster: { name: 'legacy' } }));
  const { status } = await eventually('the in-tree backup ends', async () => {
    const backup = await get(NAMESPACE, 'backup', 'in-tree');
    return ['completed', 'failed'].includes(backup.status.phase) && backup;
  });
  inTreeBackup = status;
  await sql("INSERT INTO notes VALUES ('b')");
  beforeAdoption = await sql('SELECT clock_timestamp()');
  await sql("INSERT INTO notes VALUES ('c')");
  original = await uids();
});
afterAll(() => shop.remove());

test('the preview of an imported file shows the one restart', async () => {
  const out = path.join(project.folder, 'imported.json');
  const options = ['--context', CONTEXT, '--namespace', NAMESPACE, '--name', NAMESPACE];
  const args = [KEELSON, 'import', ...options, '--out', out];
  await succeeding(run(process.execPath, args, { env: { KUBECONFIG } }));
  const { databases, ...imported } = JSON.parse(fs.readFileSync(out, 'utf8'));
  environment = {
    ...imported,
    ...SHARED_PLATFORM,
    databases: { orders: databases.legacy, plain: databases.plain },
  };
  project.write(environment);
  await project.initStack();

  const { output } = await succeeding(project.pulumi('preview'));
  expect(output).toContain('Cluster adoption/plain is adopted as plain');
  expect(output).toMatch(/adopted as orders.*\s+Restart: +its in-tree backups move to the plugin/);
  expect(output).not.toMatch(/Missing:|(downtime|restart): Cluster adoption\/plain/);
});

test('adopting keeps the Clusters, the password, the CA, the archive and an unarchived pod', async () => {
  await up();
  expect(await uids()).toEqual(original);
  expect(await rows()).toBe('a,b,c');
  expect(await rows('orders')).toBe('a,b,c');
  expect((await shop.cluster('legacy')).spec.backup?.barmanObjectStore).toBeUndefined();
  const schedules = await items(NAMESPACE, 'scheduledbackups');
  expect(schedules.map(({ metadata, spec }) => [metadata.name, spec.method])).toEqual([
    ['nightly', 'plugin'],
  ]);
  expect(inTreeBackup).toMatchObject({ phase: 'completed', method: 'barmanObjectStore' });
  const { stdout } = await succeeding(project.keelson('backups', ['orders']));
  expect(stdout).toContain(inTreeBackup.backupId);
});

test('no tree can create an adopted Cluster', async () => {
  const { apiVersion, kind, metadata, spec } = await shop.cluster('plain');
  const { labels, annotations } = metadata;
  const twin = { apiVersion, kind, metadata: { name: 'absent', labels, annotations }, spec };
  const dryRun = ['-n', NAMESPACE, 'create', '--dry-run=server', '-f', '-'];
  expect((await tryKubectl(dryRun, JSON.stringify(twin))).output).toContain('must exist already');
});

test('after the handover, uninstalling the release takes nothing', async () => {
  await succeeding(project.keelson('handover', ['--yes']));
  await helm('uninstall', 'old');
  expect(await uids()).toEqual(original);
  expect(await uidOf('secret', 'bucket-keys')).toBeDefined();
  await sql("INSERT INTO notes VALUES ('d')");
});

test('a switch is refused, and in place it goes back to before the adoption', async () => {
  const refused = await project.keelson('restore', ['orders', '--yes', '--to', beforeAdoption]);
  expect(refused.output).toContain('--mode in-place');

  environment.databases.orders.restores = [
    { id: 'undo', mode: 'in-place', to: { time: beforeAdoption } },
  ];
  project.write(environment);
  await up();
  expect(await rows()).toBe('a,b');
  expect(await sql('SHOW work_mem')).toBe('8MB');
  const restored = await shop.cluster('legacy');
  expect(restored.metadata.uid).not.toBe(original.legacy);
  expect(restored.spec.smartShutdownTimeout).toBe(5);
  expect(await shop.store('fs.ls /buckets/backups/old/pg')).toMatch(/legacy-v2\s+orders-undo/);
  expect(await uidOf('pod', 'plain-1')).toBe(original.plainPod);
});
