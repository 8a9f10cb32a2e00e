// The lab has no network, so the dependencies come from npm's cache; `test:package:all` fills it.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolders, writeFiles } from '../../support/folders';
import { copySources, npmInstall, pack } from '../../support/installed';
import { run, succeeding } from '../../support/process';
import { get, IN_LAB, KUBECONFIG, kubectl } from '../support/cluster';
import { installOperators, SHARED_PLATFORM } from '../support/project';
import { deletePods } from '../support/shop';

const NAMES = ['own-blue', 'own-green'];
const PROJECT = `name: team
runtime: { name: nodejs, options: { typescript: false } }
main: index.js
options: { refresh: always }
`;

const scratch = scratchFolders();
const [folder, backend] = [scratch(), scratch()];
const env = {
  KUBECONFIG,
  PULUMI_BACKEND_URL: `file://${backend}`,
  PULUMI_CONFIG_PASSPHRASE: 'test',
  PULUMI_STACK: 'team',
};
const options = { cwd: folder, env, transcript: process.env.KEELSON_E2E_LOG };
const tryPulumi = (...args: string[]) =>
  run('pulumi', [...args, '--non-interactive', '--color=never'], options);
const pulumi = (...args: string[]) => succeeding(tryPulumi(...args));
const keelson = (...args: string[]) =>
  succeeding(run(path.join(folder, 'node_modules/.bin/keelson'), args, options));
const sql = async (name: string, text: string) =>
  (await keelson('psql', name, 'orders', '--', '-Atqc', text)).stdout.trim();
const kubeconfig = fs.readFileSync(KUBECONFIG, 'utf8');

function give(restores: object = {}): void {
  const image = IN_LAB ? 'keelson.lab/seaweedfs:lab' : 'docker.io/chrislusf/seaweedfs:4.09';
  writeFiles(folder, {
    'given.json': JSON.stringify({ platform: SHARED_PLATFORM, image, restores, kubeconfig }),
  });
}

beforeAll(async () => {
  await installOperators();
  await npmInstall(folder, '--offline', '--omit=dev', await pack(copySources(scratch())));
  const program = fs.readFileSync(path.join(__dirname, '../support/own-program.js'), 'utf8');
  writeFiles(folder, { 'Pulumi.yaml': PROJECT, 'index.js': program });
  give();
  await pulumi('stack', 'init', 'team');
});
afterAll(async () => {
  for (const namespace of [...NAMES, 'own-s3']) await deletePods(namespace);
  await kubectl(['delete', 'namespace', ...NAMES, 'own-s3', '--ignore-not-found', '--wait=false']);
});

test('a first preview shows both databases, and says what it could not check', async () => {
  const { output } = await pulumi('preview');
  for (const name of NAMES)
    expect(output).toMatch(new RegExp(`Cluster +${name}:${name}/orders +create`));
  expect(output).toMatch(/not known yet: stores.main.bucket\./);
  expect(output).not.toContain('notyetknown');
  expect(fs.existsSync(path.join(folder, 'stacks'))).toBe(false);
});

test("both deploy into the program's bucket, and their outputs reach its other resources", async () => {
  await pulumi('up', '--yes');
  const { bucket, blue } = JSON.parse((await pulumi('stack', 'output', '--json')).stdout);
  expect(blue).toBe('orders.own-blue.svc');
  expect((await get('own-s3', 'configmap', 'client')).data).toEqual({
    host: 'orders.own-green.svc',
    secret: 'orders-owner',
  });
  for (const name of NAMES) {
    const { spec } = await get(name, 'objectstore', 'orders');
    expect(spec.configuration.destinationPath).toBe(`s3://${bucket}/${name}/${name}/orders`);
    expect((await keelson('status', name)).stdout).toContain('orders');
  }
  const [, token = ''] = /token: *"?([^\s",}]+)/.exec(kubeconfig) ?? [];
  expect((await pulumi('stack', 'export')).stdout).not.toContain(token || kubeconfig);
  await pulumi('up', '--yes', '--skip-preview', '--expect-no-changes');
});

test('the command restores one, and the program goes on once it has the entry', async () => {
  for (const name of NAMES) await sql(name, `CREATE TABLE notes AS SELECT '${name}' AS note`);
  const time = await sql('own-green', 'SELECT clock_timestamp()');
  await sql('own-green', 'DROP TABLE notes');
  await keelson('restore', 'own-green', 'orders', '--yes', '--to', time, '--id', 'undo');
  expect(await Promise.all(NAMES.map((name) => sql(name, 'TABLE notes')))).toEqual(NAMES);

  const refused = await tryPulumi('preview');
  expect([refused.code === 0, refused.output]).toEqual([
    false,
    expect.stringContaining('Nothing was changed'),
  ]);
  const { data } = await get('own-green', 'configmap', 'orders-restores');
  give({ 'own-green': [JSON.parse(data['journal.json']).restores[0].entry] });
  await pulumi('up', '--yes');
  expect(await sql('own-green', 'SHOW cluster_name')).toBe('orders-undo');
  await pulumi('up', '--yes', '--skip-preview', '--expect-no-changes');
});
