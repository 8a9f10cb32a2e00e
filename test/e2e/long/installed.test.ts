// The lab has no network, so the dependencies come from npm's cache; `test:package:all` fills it.
// With KEELSON_E2E_RELEASED, a built clone of an earlier release, that clone deploys first, and the
// package takes over its state.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { asTypeScript } from '../../../core/typescript-source';
import { scratchFolders, writeFiles } from '../../support/folders';
import { copySources, installedKeelson, npmInstall, pack } from '../../support/installed';
import { run, succeeding } from '../../support/process';
import { KUBECONFIG } from '../support/cluster';
import { installOperators } from '../support/project';
import { Shop } from '../support/shop';

const NAME = 'installed';
const SETTINGS = `Pulumi.${NAME}.yaml`;
const NEXT_VERSION = '99.0.0';

const scratch = scratchFolders();
const shop = new Shop(NAME);
const backend = scratch();
let folder = scratch();

function pulumi(cwd: string, ...args: string[]) {
  const env = {
    KUBECONFIG,
    PULUMI_BACKEND_URL: `file://${backend}`,
    PULUMI_CONFIG_PASSPHRASE: 'test',
    PULUMI_STACK: NAME,
  };
  const options = { cwd, env, transcript: process.env.KEELSON_E2E_LOG };
  return succeeding(run('pulumi', [...args, '--non-interactive', '--color=never'], options));
}

function up(cwd: string, ...flags: string[]) {
  const environment = JSON.parse(JSON.stringify(shop.environment));
  writeFiles(cwd, { [`stacks/${NAME}.ts`]: asTypeScript(environment) });
  return pulumi(cwd, 'up', '--yes', '--skip-preview', ...flags);
}

/** Each object and step by its type and its id, which an alias keeps. */
async function resources(cwd: string): Promise<string[]> {
  const { deployment } = JSON.parse((await pulumi(cwd, 'stack', 'export')).stdout);
  return deployment.resources.map(({ type, id }) => `${type} ${id}`).sort();
}

async function install(version?: string): Promise<void> {
  await npmInstall(folder, '--offline', '--omit=dev', await pack(copySources(scratch(), version)));
}

/** Returns the folder that it ran in, which has links into the clone. */
async function deployFromClone(clone: string): Promise<string> {
  const cwd = scratch();
  for (const name of ['node_modules', 'dist', 'bin']) {
    fs.symlinkSync(path.resolve(clone, name), path.join(cwd, name));
  }
  for (const name of ['package.json', 'Pulumi.yaml', 'pulumi-program.js']) {
    fs.copyFileSync(path.join(clone, name), path.join(cwd, name));
  }
  fs.copyFileSync(path.join(clone, 'Pulumi.k3d.yaml'), path.join(cwd, SETTINGS));
  await pulumi(cwd, 'stack', 'init', NAME);
  await up(cwd);
  return cwd;
}

beforeAll(installOperators);
afterAll(() => shop.remove());

test('what init wrote deploys, and restores once it has been moved and upgraded', async () => {
  await install();
  await succeeding(installedKeelson(folder, ['init', '--name', NAME]));

  const released = process.env.KEELSON_E2E_RELEASED;
  let deployed: string[] = [];
  if (released) {
    const clone = await deployFromClone(released);
    deployed = await resources(clone);
    fs.copyFileSync(path.join(clone, SETTINGS), path.join(folder, SETTINGS));
  } else {
    await pulumi(folder, 'stack', 'init', NAME);
  }
  const { stdout } = await up(folder);
  expect(stdout).not.toMatch(/\d+ (deleted|replaced)/);
  expect(await resources(folder)).toEqual(expect.arrayContaining(deployed));
  expect((await pulumi(folder, 'stack', 'output', '--json')).stdout).toContain(
    `orders.${NAME}.svc`,
  );

  await shop.sql("CREATE TABLE notes (note text); INSERT INTO notes VALUES ('a'), ('b')");
  const time = await shop.now();
  await shop.sql("DELETE FROM notes; INSERT INTO notes VALUES ('mistake')");
  expect(await shop.rows()).toBe('mistake');

  const moved = path.join(scratch(), 'moved here');
  fs.renameSync(folder, moved);
  folder = moved;
  await install(NEXT_VERSION);
  const manifest = fs.readFileSync(path.join(folder, 'node_modules/keelson/package.json'), 'utf8');
  expect(JSON.parse(manifest).version).toBe(NEXT_VERSION);

  shop.append({ id: 'undo', to: { time } });
  await up(folder);
  expect(await shop.rows()).toBe('a,b');
  await up(folder, '--expect-no-changes');
});
