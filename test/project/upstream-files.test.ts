import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { UserError } from '../../core/problem';
import { bundleObjects } from '../../project/files/upstream-files';
import { scratchFolders, writeFiles } from '../support/folders';

const scratch = scratchFolders();
const TEXT = '# A comment\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n---\n';
const HASH = createHash('sha256').update(TEXT).digest('hex');
const OBJECT = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };

let answers: (number | string)[];
let requests: number;
const server = http.createServer((_, response) => {
  const answer = answers[requests++] ?? answers.at(-1)!;
  if (answer === 302) response.setHeader('location', '/moved.yaml');
  response.writeHead(typeof answer === 'number' ? answer : 200).end(String(answer));
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close().closeAllConnections());

function serving(...given: typeof answers) {
  [answers, requests] = [given, 0];
  const folder = scratch();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.yaml`;
  const source = {
    lockFile: path.join(folder, 'upstream.lock'),
    cache: path.join(folder, 'cache'),
  };
  const locked = () => JSON.parse(fs.readFileSync(source.lockFile, 'utf8')).sha256;
  return { source, locked, bundle: { url, mirrorPath: 'a/1/a.yaml', patches: [] } };
}

test('a file is downloaded once, and its hash is recorded', async () => {
  const { source, bundle, locked } = serving(TEXT);
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
  expect([requests, locked()]).toEqual([1, { [bundle.url]: HASH }]);
});

test('files read at once are all recorded', async () => {
  const { source, bundle, locked } = serving(TEXT);
  const urls = [`${bundle.url}?1`, `${bundle.url}?2`];
  await Promise.all(urls.map((url) => bundleObjects(source, { ...bundle, url })));
  expect(Object.keys(locked())).toEqual(urls);
});

test('a damaged cache is replaced', async () => {
  const { source, bundle } = serving(TEXT);
  await bundleObjects(source, bundle);
  writeFiles(source.cache, { [`${HASH}.yaml`]: TEXT.replace('name: a', 'name: b') });
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
  await bundleObjects(source, bundle);
  expect(requests).toBe(2);
});

test('a cache that cannot be written costs only a download', async () => {
  const { source, bundle } = serving(TEXT);
  fs.writeFileSync(source.cache, 'a file, not a folder');
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
});

test('a file that differs from the lock is refused, from the network or a mirror', async () => {
  const changed = `${TEXT}# changed\n`;
  const { source, bundle, locked } = serving(TEXT, changed);
  await bundleObjects(source, bundle);
  fs.rmSync(source.cache, { recursive: true });
  for (const mirror of [undefined, scratch({ [bundle.mirrorPath]: changed })]) {
    await expect(bundleObjects({ ...source, mirror }, bundle)).rejects.toThrow(`has ${HASH};`);
  }
  expect(locked()).toEqual({ [bundle.url]: HASH });
});

test('a mirror replaces the network, even when it lacks the file', async () => {
  const { source, bundle } = serving(TEXT);
  const mirror = scratch();
  await expect(bundleObjects({ ...source, mirror }, bundle)).rejects.toThrow(`save ${bundle.url}`);
  writeFiles(mirror, { [bundle.mirrorPath]: TEXT });
  expect(await bundleObjects({ ...source, mirror }, bundle)).toEqual([OBJECT]);
  expect(requests).toBe(0);
});

test('a redirect is followed', async () => {
  const { source, bundle } = serving(302, TEXT);
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
});

test('a temporary error is tried again', async () => {
  const { source, bundle } = serving(503, 429, TEXT);
  expect(await bundleObjects(source, bundle)).toEqual([OBJECT]);
});

test.each([
  [404, 'HTTP 404', 1],
  [503, 'HTTP 503', 3],
  ['<html>Please log in</html>', 'holds no Kubernetes objects', 1],
  ['', 'holds no Kubernetes objects', 1],
])('the answer %j is explained, and never recorded', async (answer, message, attempts) => {
  const { source, bundle } = serving(answer);
  const error = await bundleObjects(source, bundle).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(message);
  expect([requests, fs.existsSync(source.lockFile)]).toEqual([attempts, false]);
});
