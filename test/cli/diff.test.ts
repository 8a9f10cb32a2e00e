import * as fs from 'node:fs';
import * as path from 'node:path';
import { contentsOf, scratchFolders, writeFiles } from '../support/folders';
import { KEELSON, run } from '../support/process';
import { environment, repository, WITH_USERS } from '../support/repository';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const diff = (cwd: string, args: string[], options: { env?: object; input?: string } = {}) =>
  run(process.execPath, [KEELSON, 'diff', ...args], {
    ...options,
    cwd,
    env: { FORCE_COLOR: undefined, ...options.env },
  });

const elsewhere = (name: string) =>
  environment({ name, target: { kind: 'kubernetes', context: name } });

test('a ref is compared with the working tree, from anywhere, and nothing is touched', async () => {
  const { top, git, commit } = repository(scratch(), {
    '.gitattributes': 'infra export-ignore',
    '.gitignore': 'node_modules',
    'node_modules/sizes/index.js': 'exports.storage = "20Gi";',
    'infra/stacks/shared/base.ts': `export const base = ${environment({ name: 'prod' })};`,
    'infra/stacks/prod.ts': `
      import { defineEnvironment } from 'keelson';
      import { storage } from 'sizes';
      import { base } from './shared/base';
      base.databases.orders.storage = storage;
      export default defineEnvironment(base);`,
    'infra/stacks/same.json': elsewhere('same'),
  });
  commit({
    'infra/stacks/shared/base.ts': `export const base = ${environment({ name: 'prod', ...WITH_USERS })};`,
  });
  git('checkout', 'HEAD~', '--', '.');
  writeFiles(top, { 'infra/stacks/untracked.json': elsewhere('new') });
  const [before, temporary] = [contentsOf(top), scratch()];

  const env = { TMPDIR: temporary, FORCE_COLOR: '1' };
  const outcome = await diff(path.join(top, 'infra/stacks'), ['main', '--format', 'json'], { env });
  const { changes, notes } = JSON.parse(outcome.stdout);
  expect([outcome.code, outcome.stderr, notes]).toEqual([2, '', []]);
  expect(changes).toContainEqual(
    expect.objectContaining({
      risk: 'data-loss',
      environment: 'prod',
      object: 'Cluster shop/users',
    }),
  );
  expect(new Set(changes.map((change: any) => change.environment))).toEqual(
    new Set(['prod', 'new']),
  );
  expect(contentsOf(top)).toEqual(before);
  expect(fs.readdirSync(temporary).filter((name) => name.startsWith('keelson'))).toEqual([]);
});

describe('with two files', () => {
  const backup = { store: 'main', retention: '1d' };
  const databases = { orders: { ...SMALL.databases.orders, backup } };
  const project = scratch({
    'old.json': environment(),
    'new.json': environment({ databases }),
    'agreed.json': environment({ databases, acceptLoss: ['retention shop/orders 1d'] }),
  });

  test.each([
    [['new.json', '--fail-on', 'restart'], 2],
    [['new.json', '--fail-on', 'refused,restart'], 0],
    [['new.json', '--fail-on', 'never'], 0],
    [['agreed.json'], 0],
  ])('a cut in retention with %j exits %i', async (args, expected) => {
    const { code, stdout } = await diff(project, ['old.json', ...args]);
    expect([code, stdout]).toEqual([expected, expect.stringContaining('shop/orders')]);
    expect(stdout).not.toContain('\x1b');
  });

  test('a preview joins the report, which is coloured on request', async () => {
    const urn = 'urn:pulumi:test::keelson::gcp:storage/bucket:Bucket::archives';
    const type = 'gcp:storage/bucket:Bucket';
    const input = JSON.stringify({ steps: [{ op: 'delete', urn, oldState: { urn, type } }] });
    const args = ['new.json', 'new.json', '--pulumi-preview', '-'];
    const { code, stdout } = await diff(project, args, { input, env: { FORCE_COLOR: '1' } });
    expect([code, stdout]).toEqual([2, expect.stringContaining('archives')]);
    expect(stdout).toContain('\x1b[');
  });

  test.each([
    [['--fail-on', 'dataloss'], /^--fail-on: "dataloss" is no risk; did you mean "data-loss"\?\n$/],
    [['--pulumi-preview', '-'], /^--pulumi-preview: standard input cannot be read: it is not JSON/],
  ])('%j is one plain error', async (args, message) => {
    const outcome = await diff(project, ['old.json', 'new.json', ...args], { input: 'hunter2' });
    expect(outcome).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(outcome.stderr).not.toContain('hunter2');
  });
});

test('a report far larger than a pipe arrives whole', async () => {
  const config = (note: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'big', namespace: 'shop' },
    data: { note },
  });
  const project = scratch({
    'old.json': environment({ ...WITH_USERS, objects: [config('a')] }),
    'new.json': environment({ objects: [config('b'.repeat(500_000))] }),
  });
  const { code, stdout } = await diff(project, ['old.json', 'new.json', '--format', 'json']);
  expect([code, JSON.parse(stdout).blocked]).toEqual([2, true]);
  expect(stdout.length).toBeGreaterThan(500_000);
});

test('a removal from a base that cannot be rendered stops, and the comment says why', async () => {
  const { top } = repository(scratch(), {
    'stacks/test.json': environment({ databases: { users: { storage: '```' } } }),
  });
  writeFiles(top, { 'stacks/test.json': environment() });
  const { code, stdout, stderr } = await diff(top, ['HEAD', '--format', 'markdown']);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^warning: HEAD: stacks\/test.json/)]);
  expect(stdout).toMatch(/databases\.users[^]*may be incomplete[^]*````text[^]*shown as new/);
});
