import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { Client } from 'minio';
import { succeeding } from '../../support/process';
import { eventually, get, kubectl, sqlAsApp, tryKubectl } from '../support/cluster';
import { APP_IMAGE } from '../support/project';
import { deletePods, Shop } from '../support/shop';

const shop = new Shop('secrets');
const { project, namespace, environment } = shop;
const ELSEWHERE = 'secrets-drills';
const BUCKET = 'backups';
const FOLDER = `${namespace}/${namespace}/orders/`;
let privateKey: string;

async function values(at: string, name: string): Promise<Record<string, string>> {
  const { data } = await get(at, 'secret', name);
  return Object.fromEntries(Object.keys(data).map((key) => [key, atob(data[key])]));
}

async function storeWith(at: string, secret: string): Promise<Client> {
  const { spec } = await get(shop.storeNamespace, 'service', 'main');
  const keys = await values(at, secret);
  return new Client({
    endPoint: spec.clusterIP,
    port: 8333,
    useSSL: false,
    region: 'us-east-1',
    accessKey: keys.AWS_ACCESS_KEY_ID,
    secretKey: keys.AWS_SECRET_ACCESS_KEY,
  });
}

const filesIn = async (store: Client, folder: string): Promise<string[]> =>
  (await store.listObjectsV2(BUCKET, folder, true).toArray()).map(({ name }) => name);

const asFarClient = (sql: string) => sqlAsApp(ELSEWHERE, 'far', sql);

async function rolledOut(): Promise<void> {
  for (const [at, app] of [
    [namespace, 'api'],
    [ELSEWHERE, 'far'],
  ] as const) {
    await kubectl(['-n', at, 'rollout', 'status', `deploy/${app}`]);
  }
}

async function refusalOf(password: string): Promise<string> {
  const psql = ['env', `PGPASSWORD=${password}`, 'psql', '-c', 'SELECT 1'];
  return (await tryKubectl(['-n', namespace, 'exec', 'deploy/api', '-c', 'api', '--', ...psql]))
    .stderr;
}

beforeAll(async () => {
  privateKey = await generateX25519Identity();
  environment.recoveryKey = await identityToRecipient(privateKey);
  environment.apps!.far = {
    namespace: ELSEWHERE,
    image: APP_IMAGE,
    port: 3000,
    database: 'orders',
    verifyTls: true,
  };
  environment.replicas = {
    drill: { namespace: ELSEWHERE, intent: 'verify', source: { database: 'orders' } },
  };
  await shop.start();
  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a')");
});
afterAll(async () => {
  delete process.env.KEELSON_RECOVERY_KEY;
  await shop.remove(ELSEWHERE);
});

test('a drill passes with keys that can neither delete nor write', async () => {
  const { stdout } = await succeeding(project.keelson('sync', ['--format', 'json']));
  expect(JSON.parse(stdout).replicas).toMatchObject([{ state: 'verified' }]);

  const drill = await storeWith(ELSEWHERE, 'drill-source-store-keys');
  const backup = (await filesIn(drill, FOLDER)).find((name) => name.endsWith('backup.info'))!;
  const denied = { code: 'AccessDenied' };
  await expect(drill.removeObject(BUCKET, backup)).rejects.toMatchObject(denied);
  await expect(drill.removeObjects(BUCKET, [backup])).rejects.toMatchObject(denied);
  await expect(drill.putObject(BUCKET, backup, 'other')).rejects.toMatchObject(denied);
  expect(await filesIn(drill, FOLDER)).toContain(backup);
});

test("a database's keys prune its own folder, and neither read nor overwrite another", async () => {
  const other = `${namespace}/${namespace}/orders-eu/file`;
  await (await storeWith(shop.storeNamespace, 'main-keys')).putObject(BUCKET, other, 'theirs');
  const own = await storeWith(namespace, 'orders-store-keys');
  const denied = { code: 'AccessDenied' };
  await expect(own.getObject(BUCKET, other)).rejects.toMatchObject(denied);
  await expect(own.putObject(BUCKET, other, 'mine')).rejects.toMatchObject(denied);
  await own.putObject(BUCKET, `${FOLDER}spare`, 'mine');
  await own.removeObjects(BUCKET, [`${FOLDER}spare`]);
  expect(await filesIn(own, FOLDER)).not.toContain(`${FOLDER}spare`);
});

test('without its identities the store still starts, and one command gives them back', async () => {
  const at = ['-n', shop.storeNamespace];
  await kubectl([...at, 'delete', 'secret', 'main-identities']);
  await kubectl([...at, 'rollout', 'restart', 'deploy/main']);
  await kubectl([...at, 'rollout', 'status', 'deploy/main']);
  const holdsBackup = async (where: string, secret: string) =>
    (await filesIn(await storeWith(where, secret), FOLDER)).some((name) =>
      name.endsWith('backup.info'),
    );
  await eventually('its own keys work', () => holdsBackup(shop.storeNamespace, 'main-keys'));
  expect((await succeeding(project.keelson('secrets'))).stderr).toContain('restarting the store');
  expect(await holdsBackup(namespace, 'orders-store-keys')).toBe(true);
});

test('the doctor names what an edited password has not reached, and its fix works', async () => {
  const edit = JSON.stringify({ stringData: { password: 'by/hand' } });
  await kubectl(['-n', namespace, 'patch', 'secret', 'orders-owner', '-p', edit]);
  const stale = async () =>
    JSON.parse((await project.keelson('doctor', ['--format', 'json'])).stdout)
      .findings.filter(({ code }: any) => code === 'StaleSecret')
      .map(({ object, fix }: any) => [object, fix]);
  const fix = `run "keelson secrets ${namespace}"`;
  expect(await stale()).toEqual([
    [`Secret ${namespace}/orders-owner`, fix],
    [`Secret ${ELSEWHERE}/far-database`, fix],
  ]);
  await succeeding(project.keelson('secrets'));
  expect(await stale()).toEqual([]);
  await rolledOut();
  await eventually('the far client logs in', async () => (await asFarClient('SELECT 1')) === '1');
});

test('one command rotates a password for the server, each copy and each application', async () => {
  const { password: old } = await values(namespace, 'orders-owner');
  const { output } = await succeeding(project.keelson('rotate', ['orders', '--yes']));
  const { password } = await values(namespace, 'orders-owner');
  expect(output).not.toContain(password);
  await rolledOut();
  await eventually(
    'both log in',
    async () => (await shop.rows()) === (await asFarClient('TABLE notes')),
  );
  expect(await refusalOf(old!)).toContain('password authentication failed');
  await project.expectNoChanges();
});

test('after the namespace is lost, a client elsewhere keeps its password and its CA', async () => {
  await shop.archiveAll();
  const before = [await values(namespace, 'orders-owner'), await values(namespace, 'orders-ca')];
  const client = async () => (await get(ELSEWHERE, 'deployment', 'far')).spec.template;
  const template = await client();
  await deletePods(namespace);
  await kubectl(['delete', 'namespace', namespace]);

  const up = (...more: string[]) => project.pulumi('up', '--yes', '--skip-preview', ...more);
  expect((await up('--refresh')).output).toMatch(/MissingSecret: .*set KEELSON_RECOVERY_KEY/);
  expect(await get(namespace, 'secret', 'orders-owner')).toBeUndefined();

  process.env.KEELSON_RECOVERY_KEY = `# created by age-keygen\n${privateKey}\n`;
  const { output } = await up();
  expect(output).not.toContain(privateKey);
  shop.append(new Function(`return ${/^\s*(\{ id: 'recover-.*\}),$/m.exec(output)![1]}`)());
  await shop.restore();

  expect([await values(namespace, 'orders-owner'), await values(namespace, 'orders-ca')]).toEqual(
    before,
  );
  expect(await client()).toEqual(template);
  expect(await asFarClient('TABLE notes')).toBe('a');
});
