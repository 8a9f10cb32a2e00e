// Each of these installs every tool, and npm builds a Git dependency in a clone of its own.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { contentsOf, scratchFolders, writeFiles } from '../../support/folders';
import { asUser, copySources, installedKeelson, npmInstall, pack } from '../../support/installed';
import { succeeding } from '../../support/process';
import { repository } from '../../support/repository';
import { TYPED } from '../consumers';

const scratch = scratchFolders();

async function expectWorking(folder: string): Promise<void> {
  const npx = (...args: string[]) => succeeding(asUser(folder, ['npx', '--no', '--', ...args]));
  repository(folder, {});
  await npx('keelson', 'synth');
  await npx('cdk8s', 'synth', '--no-check-upgrade');
  await npx('tsc');
  const tree = contentsOf(path.join(folder, 'manifests'));
  expect(tree['dev/database-orders/objects.yaml']).toContain('kind: Cluster');
  expect(contentsOf(path.join(folder, 'cdk8s.out'))).toEqual(tree);
  expect((await npx('keelson', 'diff', 'main')).stdout).toMatch(/no change/i);
}

test('npx --package, into a package of ES modules', async () => {
  const tarball = await pack(copySources(scratch()));
  const folder = scratch({ 'package.json': '{ "type": "module" }' });
  await succeeding(asUser(folder, ['npx', '--yes', '--package', tarball, 'keelson', 'init']));
  fs.rmSync(tarball);
  await npmInstall(folder);
  await expectWorking(folder);

  writeFiles(folder, { 'typed.ts': TYPED });
  for (const resolution of ['bundler', 'node10']) {
    const flags = ['--noEmit', '--strict', '--esModuleInterop', '--target', 'es2023'];
    const tsc = ['npx', '--no', '--', 'tsc', ...flags, '--moduleResolution', resolution];
    expect(await asUser(folder, [...tsc, 'typed.ts'])).toMatchObject({ code: 0, output: '' });
  }
});

test('a Git URL, installed again as the workflows do', async () => {
  const { top } = repository(copySources(scratch()), {});
  const folder = scratch();
  await npmInstall(folder, `git+file://${top}`);
  await succeeding(installedKeelson(folder, ['init']));
  await npmInstall(folder);
  await succeeding(asUser(folder, ['bash', '.github/scripts/install.sh']));
  await expectWorking(folder);

  // As after --ignore-scripts.
  fs.rmSync(path.join(folder, 'node_modules/keelson/dist'), { recursive: true });
  expect(await installedKeelson(folder, ['synth'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('run "npm ci --no-ignore-scripts"'),
  });
});
