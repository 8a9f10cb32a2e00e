import type { RequestListener } from 'node:http';
import { contentsOf, scratchFolders } from '../support/folders';
import { loopbackServers } from '../support/loopback';
import { KEELSON, run } from '../support/process';
import { SMALL } from '../support/small-environment';

const scratch = scratchFolders();
const serve = loopbackServers();

const { orders } = SMALL.databases;
const FILE = { ...SMALL, databases: { orders, cache: { ...orders, backup: false } } };

/** Against a cluster that is empty, and that refuses to run a pod. */
async function report(...args: string[]) {
  let requests = 0;
  const handle: RequestListener = ({ method, url }, response) => {
    requests++;
    const code = url === '/api' ? 200 : method === 'GET' ? 404 : 403;
    response.writeHead(code).end(JSON.stringify({ kind: 'Status', message: 'no pods for you' }));
  };
  const cluster = { server: await serve(handle), 'insecure-skip-tls-verify': true };
  const kubeconfig = {
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: {} }],
    contexts: [{ name: 'test-context', context: { cluster: 'c', user: 'u' } }],
  };
  const cwd = scratch({
    'stacks/a.json': JSON.stringify(FILE),
    'out/old.md': 'earlier',
    kubeconfig: JSON.stringify(kubeconfig),
  });
  const env = { KUBECONFIG: `${cwd}/kubeconfig` };
  const outcome = await run(process.execPath, [KEELSON, 'report', 'a', ...args], { cwd, env });
  return { ...outcome, requests, files: contentsOf(`${cwd}/out`) };
}

test('it prints Markdown, and exits 0 whatever that shows', async () => {
  const { code, stdout } = await report('cache');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^# Evidence .*Not backed up/s)]);
});

test('it writes the page, and exits 2, if a store could not be read', async () => {
  const { code, stdout, stderr, files } = await report('--out', 'out/new.html');
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(/orders: could not read the records in the store: .*no pods for you/);
  expect(files['new.html']).toMatch(/^<!doctype html>.*Could not be read.*Not backed up/s);
});

test('--format decides over the extension, and the period is 90 days', async () => {
  const { files } = await report('cache', '--format', 'json', '--out', 'out/old.md');
  const { version, since, until } = JSON.parse(files['old.md']!);
  expect([version, Math.round((Date.parse(until) - Date.parse(since)) / 86_400_000)]).toEqual([
    1, 90,
  ]);
});

test.each([
  ['--out out/new.pdf', /--out: "out\/new.pdf" does not end in .html, .md or .json/],
  ['--out none/new.html', /--out: "none\/new.html" cannot be written/],
  ['--out out --format html', /--out: "out" cannot be written/],
  ['--out out/old.md --since 2999-01-01T00:00Z', /--since: .* is not before now/],
  ['--out out/new.md order', /has no database "order"; did you mean "orders"/],
])('%s is refused before the cluster is asked', async (args, message) => {
  const { code, stderr, requests, files } = await report(...args.split(' '));
  expect([code, requests, files]).toEqual([1, 0, { 'old.md': 'earlier' }]);
  expect(stderr).toMatch(message);
});
