import * as fs from 'node:fs';
import * as path from 'node:path';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';
import { KEELSON, ROOT, run, succeeding } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const synth = (cwd: string, ...args: string[]) =>
  run(process.execPath, [KEELSON, 'synth', ...args], { cwd });
const json = (changes: object = {}) => JSON.stringify({ ...SMALL, ...changes });
const { orders } = SMALL.databases;

test('cdk8s synth and keelson synth write the same bytes', async () => {
  const [ours, theirs] = [scratch(), scratch()];
  const { stdout } = await succeeding(synth(ROOT, '--out', ours));
  // Left on, its update check would ask the npm registry.
  const cdk8s = ['node_modules/cdk8s-cli/bin/cdk8s', 'synth', '--no-check-upgrade'];
  await succeeding(run(process.execPath, [...cdk8s, '--output', theirs]));
  expect(contentsOf(ours)['k3d/database-orders/objects.yaml']).toContain('kind: Cluster');
  expect(contentsOf(theirs)).toEqual(contentsOf(ours));
  expect(stdout).toContain(`Wrote ${ours}/k3d`);
  expect(stdout).toContain('pulumi up -s k3d');
});

test('an environment that left stacks/ leaves the tree, but only when all are rendered', async () => {
  const project = scratch({
    'stacks/a.json': json({ name: 'a', target: { kind: 'kubernetes', context: 'a' } }),
    'stacks/b.json': json(),
  });
  const folders = () => fs.readdirSync(path.join(project, 'manifests'));
  await succeeding(synth(project));
  fs.rmSync(path.join(project, 'stacks/b.json'));
  await succeeding(synth(project, 'a'));
  expect(folders()).toEqual(['a', 'test']);
  const { stdout } = await succeeding(synth(project, '--format', 'json'));
  expect(folders()).toEqual(['a']);
  expect(JSON.parse(stdout)).toMatchObject({
    environments: [{ name: 'a', folder: 'manifests/a' }],
    removed: expect.arrayContaining([path.join(project, 'manifests/test/kustomization.yaml')]),
  });
});

test('every problem of every file is reported at once, and nothing is written', async () => {
  const project = scratch({ 'manifests/README.md': 'mine' });
  writeFiles(project, {
    'stacks/good.json': json(),
    'stacks/twin.json': json(),
    'stacks/wrong.json': json({
      databases: { orders: { ...orders, storage: '20GB', instnces: 3 } },
    }),
    'stacks/syntax.ts': 'export default {',
    'stacks/throws.js': 'throw new Error("not today")',
    'stacks/unmirrored.json': json({ name: 'other', mirror: 'nowhere' }),
  });
  const before = contentsOf(project);
  const { code, stdout, stderr } = await synth(project);
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(/databases\.orders\.storage: "20GB".*"20Gi"/);
  expect(stderr).toMatch(/databases\.orders\.instnces: .*"instances"/);
  expect(stderr).toContain('good and twin are both named "test"');
  expect(stderr).toContain('stacks/syntax.ts cannot be read');
  expect(stderr).toContain('stacks/throws.js cannot be read: not today');
  expect(stderr).toMatch(/mirror: .*cnpg-1\.30\.2\.yaml is missing/);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(contentsOf(project)).toEqual(before);
});

test.each([
  [['prdo'], /no environment "prdo".*"prod"/],
  [['--out', 'file'], /^cannot write to file: /],
  [['mirrored.json'], /holds no Deployment named cnpg-controller-manager/],
])('synth %j fails in one plain line', async (args, message) => {
  const project = scratch({
    'stacks/prod.json': json(),
    file: 'mine',
    'mirrored.json': json({ mirror: 'mirror' }),
    'mirror/cloudnative-pg/1.30.2/cnpg-1.30.2.yaml': 'kind: Namespace\nmetadata: { name: a }',
  });
  const before = contentsOf(project);
  const { code, stderr } = await synth(project, ...args);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(contentsOf(project)).toEqual(before);
});

test.each([[[]], [['prod']]])('in the wrong folder, synth %j says so', async (names) => {
  const [wrong, empty] = [scratch(), scratch({ 'stacks/notes.txt': '' })];
  expect((await synth(wrong, ...names)).stderr).toContain(`${wrong} has no such folder`);
  expect((await synth(empty, ...names)).stderr).toContain('in stacks/; add one');
});
