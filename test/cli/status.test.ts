import type { RequestListener } from 'node:http';
import { scratchFolders } from '../support/folders';
import { loopbackServers } from '../support/loopback';
import { KEELSON, run } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const serve = loopbackServers();

const answer =
  (code: number, message: (url: string) => string): RequestListener =>
  ({ url = '' }, response) =>
    void response.writeHead(code).end(JSON.stringify({ kind: 'Status', message: message(url) }));
const empty: RequestListener = (_request, response) => void response.end('{"items":[]}');
const plugin = (script: string) => ({ exec: { command: process.execPath, args: ['-e', script] } });

async function keelson(handle: RequestListener, { user = {}, file = {}, args = ['status'] } = {}) {
  const cluster = { server: await serve(handle), 'insecure-skip-tls-verify': true };
  const kubeconfig = {
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'test-context', context: { cluster: 'c', user: 'u' } }],
  };
  const cwd = scratch({
    'stacks/a.json': JSON.stringify({ ...SMALL, ...file }),
    'stacks/lists/list.json': '<html>',
    kubeconfig: JSON.stringify(kubeconfig),
  });
  const [command = '', ...rest] = args;
  const env = { KUBECONFIG: `${cwd}/kubeconfig` };
  return run(process.execPath, [KEELSON, command, 'a', ...rest], { cwd, env });
}

const forbidden: RequestListener = (request, response) =>
  (request.url === '/api' ? empty : answer(403, (url) => `cannot list ${url}`))(request, response);

test.each<[string, RequestListener, object, RegExp]>([
  [
    'a context that is not there',
    empty,
    { file: { target: { kind: 'kubernetes', context: 'other' } } },
    /"other" is not in the kubeconfig/,
  ],
  ['a server that hangs up', ({ socket }) => socket.destroy(), {}, /"test-context" cannot be/],
  ['an expired login', answer(401, () => 'Unauthorized'), {}, /"test-context".*log in again/],
  [
    'a credential plugin that fails',
    empty,
    { user: plugin('console.error("token expired\\nrun login"); process.exit(1)') },
    /"test-context": its credential plugin .* failed \(token expired run login\); log in again/,
  ],
  [
    'a credential plugin that prints a bare token',
    empty,
    { user: plugin('console.log("hunter2")') },
    /failed \(it gave no credential\)/,
  ],
  ['no permission at all', forbidden, {}, /"test-context": cannot list .*shop\/clusters/],
])('%s gets one line', async (_what, handle, options, line) => {
  const { code, stdout, stderr } = await keelson(handle, options);
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr.replace('keelson: compiling', '').trim().split('\n')).toEqual([
    expect.stringMatching(line),
  ]);
});

test('a broken worklist is said, and hides no database', async () => {
  const source = { kopiaSecret: 'kopia', namespace: 'keys' };
  const file = { worklist: { file: 'lists/list.json', source } };
  const { code, stdout } = await keelson(empty, { file, args: ['status', '--format', 'json'] });
  expect([code, JSON.parse(stdout)]).toMatchObject([
    2,
    { version: 1, ok: false, rows: [{ name: 'orders' }], unread: [{ kind: 'the worklist' }] },
  ]);
});

test('repair does not say that none applies when it could not look', async () => {
  const { code, stdout } = await keelson(forbidden, { args: ['repair'] });
  expect([code, stdout]).toEqual([1, expect.stringContaining('Could not read Cluster')]);
  expect(stdout).not.toContain('No repair applies');
});

test('an empty kubeconfig is called that', async () => {
  const cwd = scratch({ 'stacks/a.json': JSON.stringify(SMALL), kubeconfig: '' });
  const env = { KUBECONFIG: `${cwd}/kubeconfig` };
  const { stderr } = await run(process.execPath, [KEELSON, 'status', 'a'], { cwd, env });
  expect(stderr).toMatch(/^cannot read the kubeconfig: it is empty .* check KUBECONFIG\n$/);
});
