// Docker, k3d and Pulumi are fakes that record their arguments, and the cluster only answers 200.
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { scratchFolders, writeFiles } from '../support/folders';
import { ROOT, run, succeeding } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const server = http.createServer((_, response) => response.end('{}'));
beforeAll(() => succeeding(run(process.execPath, ['scripts/ensure-built.js'])));
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close().closeAllConnections());

const FAKES = {
  docker: '',
  k3d: `case "$1 $2" in
    'version ') echo 'k3d version v5.8.3' ;;
    'cluster list') echo 'keelson-other 1/1'; [ ! -e "$HOME/cluster" ] || echo 'keelson 0/1' ;;
    'cluster create') : >"$HOME/cluster" ;;
  esac`,
  pulumi: `[ "$1" != up ] ||
    echo "$PWD $PULUMI_BACKEND_URL \${PULUMI_CONFIG_PASSPHRASE-$PULUMI_CONFIG_PASSPHRASE_FILE}" >"$HOME/up"`,
};

function machine(programs: Record<string, string> = FAKES) {
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const kubeconfig = {
    clusters: [{ name: 'fake', cluster }],
    contexts: ['k3d-keelson', 'mine'].map((name) => ({ name, context: { cluster: 'fake' } })),
  };
  const home = scratch({ kubeconfig: JSON.stringify(kubeconfig), calls: '' });
  for (const [name, body] of Object.entries(programs)) {
    writeFiles(home, {
      [`bin/${name}`]: `#!/bin/sh\necho "${name} $*" >>"$HOME/calls"\n${body}\n`,
    });
  }
  const env = {
    HOME: home,
    INIT_CWD: home,
    PATH: path.join(home, 'bin'),
    KUBECONFIG: path.join(home, 'kubeconfig'),
    PULUMI_BACKEND_URL: 'file:///elsewhere',
    PULUMI_CONFIG_PASSPHRASE: 'for other stacks',
  };
  const read = (file: string) => fs.readFileSync(path.join(home, file), 'utf8');
  const demo = (...args: string[]) => {
    writeFiles(home, { calls: '' });
    const script = path.join(ROOT, 'dist/scripts/demo.js');
    return run(process.execPath, [script, '--no-restore', ...args], { cwd: home, env });
  };
  return { home, read, demo };
}

test('it creates the cluster once, keeps its state, and forgets that with the cluster', async () => {
  const { home, read, demo } = machine();
  const state = '.keelson/demo/k3d-keelson';
  const folder = path.join(home, state);
  const { stdout } = await succeeding(demo());
  expect(read('calls').trim().split('\n').slice(-3)).toEqual([
    'k3d cluster create keelson --image rancher/k3s:v1.34.1-k3s1 --registry-create keelson-registry:127.0.0.1:5000 --kubeconfig-switch-context=false',
    'pulumi stack select k3d --create --secrets-provider passphrase --non-interactive',
    'pulumi up --stack k3d --yes --skip-preview --non-interactive',
  ]);
  expect(read('up')).toBe(`${folder} file://${folder} ${folder}/passphrase\n`);
  expect(fs.statSync(`${folder}/passphrase`).mode & 0o077).toBe(0);
  expect(stdout).toContain(`npx keelson psql ${state}/stacks/k3d.json orders`);
  const passphrase = read(`${state}/passphrase`);

  await succeeding(demo());
  expect(read('calls')).toContain('k3d cluster start keelson');
  expect(read('calls')).not.toContain('cluster create');
  expect(read(`${state}/passphrase`)).toBe(passphrase);

  fs.rmSync(path.join(home, 'cluster'));
  await succeeding(demo());
  expect(read(`${state}/passphrase`)).not.toBe(passphrase);
});

test("a given context needs no k3d, and replaces a given file's own", async () => {
  const { home, read, demo } = machine({ pulumi: FAKES.pulumi });
  const lock = '{"version":1,"sha256":{}}';
  writeFiles(home, {
    'envs/mine.json': JSON.stringify({ ...SMALL, mirror: '../mirror' }),
    'envs/upstream.lock': lock,
  });
  const { stdout } = await succeeding(demo('--context', 'mine', '--environment', 'envs/mine.json'));
  expect(JSON.parse(read('.keelson/demo/mine/stacks/test.json'))).toEqual({
    ...SMALL,
    target: { kind: 'kubernetes', context: 'mine' },
    mirror: path.join(home, 'mirror'),
  });
  expect(read('.keelson/demo/mine/stacks/upstream.lock')).toBe(lock);
  expect(stdout).not.toContain('k3d');
});

test.each([
  [
    'nothing installed',
    {},
    [],
    /pulumi does not run.*docker does not run.*k3d does not.*--context/s,
  ],
  ['Docker stopped', { ...FAKES, docker: '[ "$1" != info ]' }, [], /daemon does not answer; start/],
  ['an old k3d', { ...FAKES, k3d: 'echo k3d version v4.4.8' }, [], /k3d 4 is too old/],
  ['an unknown context', FAKES, ['--context', 'mien'], /"mien" is not in the kubeconfig/],
  ['no such file', FAKES, ['--environment', 'none.ts'], /no environment "none.ts"/],
])('with %s, it names the fix and makes nothing', async (_, programs, args, message) => {
  const { home, read, demo } = machine(programs);
  const { code, stderr } = await demo(...args);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(read('calls')).not.toContain('create');
  expect(fs.existsSync(path.join(home, '.keelson'))).toBe(false);
});

test('a failed deployment is not shown as a success', async () => {
  const { code, stdout, stderr } = await machine({ ...FAKES, pulumi: '[ "$1" != up ]' }).demo();
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(/"pulumi up .*" failed; .* run the demo again/);
});
