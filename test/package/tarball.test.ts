// Needs npm's registry. KEELSON_OTHER_NODE names a second `node` on which to run the package.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { dependencies } from '../../package.json';
import { ENVIRONMENTS } from '../contract/environments';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';
import { asUser, copySources, installedKeelson, npmInstall, pack } from '../support/installed';
import { ROOT, succeeding } from '../support/process';
import { repository } from '../support/repository';
import { SMALL } from '../support/small-environment';
import { DEPLOYING, IMPORTING, REQUIRING, TYPED } from './consumers';

const NODES = [process.execPath, process.env.KEELSON_OTHER_NODE ?? []].flat();
// The checkout's, since installing them again would double the time. long/ does that.
const CDK8S = path.join(ROOT, 'node_modules/cdk8s-cli/bin/cdk8s');
const TSC = path.join(ROOT, 'node_modules/typescript/bin/tsc');
const OLDEST = ['cdk8s', 'constructs'].map((name) => `${name}@${dependencies[name].slice(1)}`);

const scratch = scratchFolders();
const folder = scratch();
const at = (...parts: string[]) => path.join(folder, ...parts);
const printed = async (command: string[], node?: string, cwd = folder) =>
  (await succeeding(asUser(cwd, command, node))).stdout;

beforeAll(async () => {
  const sources = copySources(scratch());
  writeFiles(sources, { 'dist/cli/stale.js': '' });
  await npmInstall(folder, await pack(sources), ...OLDEST);
  await succeeding(installedKeelson(folder, ['init']));
  repository(folder, {
    'import.mjs': IMPORTING,
    'require.cjs': REQUIRING,
    'deploy.cjs': DEPLOYING,
  });
  const file = at('stacks/dev.ts');
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace("'5Gi'", "'1Gi'"));
});

test('it holds what runs, and no examples, tools or leftovers', () => {
  const list = (place: string) =>
    fs.readdirSync(at('node_modules/keelson', place)).sort().join(' ');
  expect(list('')).toBe(
    'CHANGELOG.md CONTRIBUTING.md Containerfile LICENSE Pulumi.yaml README.md bin dist docs environment.schema.json package.json templates',
  );
  expect(list('dist')).toBe(
    'charts cli constructs core health index.d.ts index.js kubernetes-client.js kubernetes-client.js.LICENSES.txt operations project review stacks upstream',
  );
  expect(list('dist/stacks')).toBe('pulumi');
  expect(list('dist/cli')).not.toContain('stale');
  expect(contentsOf(at('.github'))).toEqual(contentsOf(path.join(ROOT, 'templates/github')));
});

test('types resolve for import and require, and in what init wrote', async () => {
  writeFiles(folder, { 'typed.mts': TYPED, 'typed.cts': TYPED });
  const flags = ['--noEmit', '--strict', '--target', 'es2023', '--module', 'node16'];
  const outputs = await Promise.all([
    printed(['node', TSC, ...flags, 'typed.mts', 'typed.cts']),
    printed(['node', TSC]),
  ]);
  expect(outputs).toEqual(['', '']);
});

// A second copy of cdk8s cannot synthesise what cdk8s-plus makes, hence the wide ranges.
test("it shares the user's cdk8s and constructs, down to the oldest that it allows", async () => {
  const copies = JSON.parse(await printed(['npm', 'query', '#cdk8s, #constructs']));
  expect(copies.map(({ pkgid }) => pkgid).sort()).toEqual(OLDEST);
});

test('a folder that lacks Keelson gets a tarball of it, and never its name alone', async () => {
  const other = path.join(scratch(), 'new');
  await succeeding(installedKeelson(folder, ['init', other]));
  const { keelson } = JSON.parse(contentsOf(other)['package.json']!).dependencies;
  expect(keelson).toMatch(/^file:vendor\/keelson-.*\.tgz$/);
  await printed(['tar', '-xf', keelson.replace('file:', '')], undefined, other);
  const files = (place: string) => Object.keys(contentsOf(place));
  expect(files(path.join(other, 'package'))).toEqual(files(at('node_modules/keelson')));
});

describe.each(NODES)('on %s', (node) => {
  test('keelson synth and cdk8s synth write the same tree', async () => {
    const [ours, theirs] = [scratch(), scratch()];
    await succeeding(installedKeelson(folder, ['synth', '--out', ours], node));
    await printed(['node', CDK8S, 'synth', '--no-check-upgrade', '--output', theirs], node);
    expect(contentsOf(ours)['dev/database-orders/objects.yaml']).toContain('kind: Cluster');
    expect(contentsOf(theirs)).toEqual(contentsOf(ours));
  });

  test('keelson diff compares with a Git ref', async () => {
    expect(await installedKeelson(folder, ['diff', 'main'], node)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('shrinks from 5Gi to 1Gi'),
    });
  });

  test('named imports and require give the same constructs and providers', async () => {
    const imported = await printed(['node', 'import.mjs'], node);
    expect(JSON.parse(imported)).toEqual({
      kinds: expect.arrayContaining(['Cluster', 'Deployment']),
      secrets: ['orders-owner', 'orders-ca'],
      pulumi: ['function', 'function'],
    });
    expect(await printed(['node', 'require.cjs'], node)).toBe(imported);
  });

  test('only deploying to a cloud needs its package, and says so', async () => {
    const deploy = (file: unknown) => printed(['node', 'deploy.cjs', JSON.stringify(file)], node);
    const google = ENVIRONMENTS.find(({ target }) => target.kind === 'gke');
    expect(await deploy(SMALL)).toContain('orders.shop.svc');
    expect(await deploy(google)).toContain('run "npm install @pulumi/gcp"');
    const amazon = ENVIRONMENTS.find(({ target }) => target.kind === 'eks');
    expect(await deploy(amazon)).toContain('run "npm install @pulumi/aws"');
  });
});
