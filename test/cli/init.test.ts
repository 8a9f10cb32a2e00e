// Folders here depend on Keelson already; test/package/ covers those that get a tarball.
import { render } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { init, type InitOptions } from '../../cli/init';
import { loadEnvironment } from '../../project/files/load-environment';
import { addLines, applyEdits } from '../../project/init/edits';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';
import { ROOT } from '../support/process';
import { environment, repository } from '../support/repository';

const scratch = scratchFolders();
const depending = (keelson: string, more = {}) =>
  JSON.stringify({ ...more, dependencies: { keelson } });
const project = (files = {}) =>
  scratch({ 'package.json': depending('file:vendor/keelson.tgz'), ...files });

function initialized(folder: string, options: Partial<InitOptions> = {}) {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  const error = jest.spyOn(console, 'error').mockImplementation(() => {});
  try {
    init(folder, { format: 'json', ...options });
    const { files, ...result } = JSON.parse(log.mock.lastCall![0]);
    return { ...result, actions: Object.fromEntries(files.map((it) => [it.file, it.action])) };
  } finally {
    log.mockRestore();
    error.mockRestore();
  }
}

test("it writes a clone's Pulumi project and workflows, and a second run changes nothing", () => {
  const folder = project();
  const { warnings, next } = initialized(folder, { name: 'k3d' });
  const written = contentsOf(folder);
  for (const file of ['Pulumi.yaml', 'Pulumi.k3d.yaml']) {
    expect(written[file]).toBe(fs.readFileSync(path.join(ROOT, file), 'utf8'));
  }
  expect(contentsOf(path.join(folder, '.github'))).toEqual(
    contentsOf(path.join(ROOT, 'templates/github')),
  );
  expect([warnings, next.at(-1)]).toEqual([[], 'pulumi up -s k3d']);

  const again = initialized(folder, { name: 'k3d' });
  expect(new Set(Object.values(again.actions))).toEqual(new Set(['unchanged']));
  expect(contentsOf(folder)).toEqual(written);
});

test('no command that it writes or prints lets npx fetch a package', () => {
  const folder = project();
  const { next } = initialized(folder);
  const { '.npmrc': npmrc, ...files } = contentsOf(folder);
  const calls = [...next, ...Object.values(files)].join('\n').match(/\bnpx\b.*keelson/g)!;
  expect(calls.length).toBeGreaterThan(3);
  expect(calls.filter((call) => !call.startsWith('npx --no '))).toEqual([]);
  expect(npmrc).toMatch(/^yes=false$/m);
});

test.each<[Partial<InitOptions>, object, string]>([
  [{}, { kind: 'k3d', context: 'k3d-dev' }, 'in-cluster'],
  [{ target: 'k3s', context: "it's `${mine}`" }, { context: "it's `${mine}`" }, 's3'],
  [{ target: 'kubernetes', store: 'azure' }, { context: 'dev' }, 'azure'],
  [{ target: 'k3s', store: 'gcs' }, { kind: 'k3s' }, 'gcs'],
  [{ target: 'gke' }, { project: 'my-project' }, 'gcs'],
  [
    { target: 'gke', context: 'gke_shop-prod_us-east1-b_main' },
    { project: 'shop-prod', location: 'us-east1' },
    'gcs',
  ],
  [{ target: 'eks' }, { cluster: 'my-cluster', region: 'eu-west-1' }, 's3'],
  [
    { target: 'eks', context: 'arn:aws:eks:us-east-2:111122223333:cluster/Shop_1' },
    { cluster: 'Shop_1', region: 'us-east-2' },
    's3',
  ],
  [
    { target: 'eks', context: 'ada@example.org@main.us-gov-west-1.eksctl.io' },
    { cluster: 'main', region: 'us-gov-west-1' },
    's3',
  ],
])('the environment for %j renders', async (options, target, kind) => {
  const folder = project();
  const { next } = initialized(folder, options);
  const { input } = await loadEnvironment('dev', folder);
  expect(render(input).environment).toMatchObject({ target, stores: { main: { kind } } });
  expect(next.includes('npm install @pulumi/gcp')).toBe(options.target === 'gke');
  expect(next.includes('npm install @pulumi/aws')).toBe(options.target === 'eks');
});

test("the user's files are kept, and it says what they keep from working", () => {
  const own = {
    'stacks/dev.json': environment(),
    'Pulumi.yaml': 'name: mine\n',
    'Pulumi.dev.yaml': 'encryptionsalt: mine\n',
    'tsconfig.json': '{}',
    '.github/workflows/deploy.yml': '',
  };
  const folder = project(own);
  const { actions, warnings } = initialized(folder, { name: 'dev', target: 'gke' });
  expect(contentsOf(folder)).toMatchObject(own);
  expect(Object.keys(own).filter((file) => actions[file] !== 'kept')).toEqual([]);
  expect(fs.readdirSync(path.join(folder, 'stacks'))).toEqual(['dev.json']);
  expect(warnings).toEqual([
    expect.stringContaining('give a new --name'),
    expect.stringMatching(/^Pulumi.yaml .* "pulumi up" will not run Keelson/),
  ]);
});

test('a further environment is added only by name', () => {
  const folder = project({ 'stacks/prod.json': environment() });
  const stacks = () => fs.readdirSync(path.join(folder, 'stacks'));
  expect(initialized(folder).actions['Pulumi.prod.yaml']).toBe('created');
  expect(stacks()).toEqual(['prod.json']);
  initialized(folder, { name: 'staging' });
  expect(stacks()).toEqual(['prod.json', 'staging.ts']);
});

test('package.json, .gitignore and .npmrc only gain what they lack, in their own style', () => {
  const mine = {
    type: 'module',
    devDependencies: { typescript: '^5', keelson: 'git+https://example.org/keelson.git' },
  };
  const folder = scratch({
    'package.json': JSON.stringify(mine, null, '\t').replaceAll('\n', '\r\n'),
    '.gitignore': '/node_modules\r\nsecret',
    '.npmrc': 'yes = true\n',
  });
  initialized(folder);
  const files = contentsOf(folder);
  const added = { '@types/node': expect.any(String), 'cdk8s-cli': expect.any(String) };
  expect(JSON.parse(files['package.json']!)).toEqual({
    ...mine,
    devDependencies: { ...mine.devDependencies, ...added },
  });
  expect(files).toMatchObject({
    'package.json': expect.stringMatching(/^\{\r\n\t"type"/),
    '.gitignore': '/node_modules\r\nsecret\r\ncdk8s.out/\r\n',
    '.npmrc': 'yes = true\n',
    'pulumi-program.js': expect.stringMatching(/^export /),
  });
});

test('an empty section is filled as npm would print it', () => {
  const printed = (text: string) => `${JSON.stringify(JSON.parse(text), null, 2)}\n`;
  const before = depending('file:vendor/keelson.tgz', { devDependencies: {} });
  const folder = scratch({ 'package.json': printed(before) });
  initialized(folder);
  const after = contentsOf(folder)['package.json']!;
  expect([after, after.includes('typescript')]).toEqual([printed(after), true]);
});

const OURS = '"dependencies": { "keelson": "file:vendor/keelson.tgz" }';

test.each([
  ['a BOM', `\xef\xbb\xbf{${OURS}}`],
  ['Windows-1252', `{"author": "Ren\xe9", ${OURS}}`],
  ['UTF-8 and escapes', `{"author": "Ren\xc3\xa9 \\u00e9 \\/", ${OURS}}`],
  ['long numbers and numeric keys', `{"b": 12345678901234567890, "2": 1.0, ${OURS}}\n\n`],
  ['repeated keys', `{"//": "one", "//": "two", ${OURS}, "devDependencies": {}}`],
  [
    'a nested section',
    `{\n    "files": ["a", "b"],\n\n    ${OURS},\n    "x": {"devDependencies": {}}\n}`,
  ],
])('a package.json with %s keeps every byte', (_, before) => {
  const file = path.join(scratch(), 'package.json');
  fs.writeFileSync(file, before, 'latin1');
  initialized(path.dirname(file));
  const after = fs.readFileSync(file, 'latin1');
  const place = [...before].findIndex((byte, at) => byte !== after[at]);
  expect(after.slice(0, place) + after.slice(place - before.length)).toBe(before);
  const { devDependencies } = JSON.parse(after.slice(after.indexOf('{')));
  expect(Object.keys(devDependencies)).toEqual(['@types/node', 'cdk8s-cli', 'typescript']);
});

test.each([0o600, 0o666])('a file that is extended keeps the mode %d, and its link', (mode) => {
  const folder = project({ shared: 'fund=false\n' });
  const shared = path.join(folder, 'shared');
  fs.chmodSync(shared, mode);
  fs.symlinkSync('shared', path.join(folder, '.npmrc'));
  initialized(folder);
  expect(fs.readFileSync(shared, 'utf8')).toMatch(/^fund=false\n.*\nyes=false\n$/);
  expect(fs.statSync(shared).mode & 0o777).toBe(mode);
});

test.each([{}, { list: 'first\n' }])('a file written after %j was read is left alone', (files) => {
  const folder = scratch(files);
  const edit = addLines(folder, 'list', [['ours', /ours/]]);
  writeFiles(folder, { list: 'later\n' });
  expect(() => applyEdits(folder, [edit])).toThrow('something else wrote it meanwhile');
  expect(contentsOf(folder)).toEqual({ list: 'later\n' });
});

test.each(['Pulumi.yaml', 'Pulumi.yml', 'Pulumi.json'])(
  "another program's %s is neither hidden nor given stack settings",
  (file) => {
    const folder = project({ [file]: '{"name": "mine"}' });
    const { warnings } = initialized(folder);
    expect(fs.readdirSync(folder).filter((name) => name.startsWith('Pulumi.'))).toEqual([file]);
    expect(warnings).toEqual([expect.stringContaining(`${file} is another program's`)]);
  },
);

test('it names what Git would leave out, until that is committed', () => {
  const { top, git } = repository(project(), { '.gitignore': '*.tgz\n.npmrc\n*.log\n' });
  writeFiles(top, { 'vendor/keelson.tgz': '' });
  expect(initialized(top).warnings).toEqual([
    expect.stringContaining('will need: .npmrc, vendor/keelson.tgz;'),
  ]);
  git('add', '--force', '.npmrc', 'vendor');
  expect(initialized(top).warnings).toEqual([]);
});

test.each<[string, Record<string, string>, Partial<InitOptions>?]>([
  ['--name: "../up"', {}, { name: '../up' }],
  ['--context: ""', {}, { context: '' }],
  ['package.json is not a JSON object', { 'package.json': '{' }],
  ['devDependencies is an empty list', { 'package.json': '{"devDependencies": []}' }],
  [
    'devDependencies is given twice',
    { 'package.json': '{"devDependencies": {"a": "1"}, "devDependencies": {}}' },
  ],
  ['is named "keelson"', { 'package.json': '{"name": "keelson"}' }],
  ['npm would look up in its registry', { 'package.json': depending('^0.1.0') }],
  ['npm would look up in its registry', { 'package.json': depending('npm:keelson@1') }],
  ['.gitignore is UTF-16', { '.gitignore': 'a\0\n\0' }],
  ['.npmrc is UTF-16', { '.npmrc': 'a\0\n\0' }],
  ['package.json is UTF-16', { 'package.json': '{\0}\0' }],
  ['.github is not a folder', { '.github': '' }],
  ['stacks is not a folder', { stacks: '' }],
  ['cdk8s.yaml is not a file', { 'cdk8s.yaml/inside': '' }],
])('it refuses with "%s", and writes nothing', (message, files, options = {}) => {
  const folder = project(files);
  const before = contentsOf(folder);
  expect(() => initialized(folder, options)).toThrow(message);
  expect(contentsOf(folder)).toEqual(before);
});

test("a repository's stacks folder is refused, and any other of that name is not", () => {
  const folder = project();
  initialized(folder);
  const before = contentsOf(folder);
  expect(() => initialized(path.join(folder, 'stacks'))).toThrow(`of ${folder}; run this there`);
  expect(contentsOf(folder)).toEqual(before);

  const other = scratch({ 'stacks/package.json': depending('file:vendor/keelson.tgz') });
  expect(initialized(path.join(other, 'stacks')).actions['stacks/dev.ts']).toBe('created');
});

test('it does not write through a link that leads nowhere', () => {
  const [folder, elsewhere] = [project(), scratch()];
  fs.symlinkSync(path.join(elsewhere, 'file'), path.join(folder, 'cdk8s.yaml'));
  expect(() => initialized(folder)).toThrow('cdk8s.yaml is not a file');
  expect(contentsOf(elsewhere)).toEqual({});
});

test('it warns of what will not work on GitHub', () => {
  const { top } = repository(scratch(), { 'package.json': depending('npm:@example/keelson@1') });
  expect(initialized(top).warnings).toEqual([]);
  writeFiles(top, { 'my databases/package.json': depending('file:../../keelson.tgz') });
  const { warnings, next } = initialized(path.join(top, 'my databases'));
  expect(warnings).toEqual([
    expect.stringContaining('a workflow will not have'),
    expect.stringContaining('at the top of a repository'),
  ]);
  expect(next[0]).toBe(`cd '${top}/my databases'`);
});
