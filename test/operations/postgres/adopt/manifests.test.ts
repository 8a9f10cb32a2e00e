import { dump } from 'js-yaml';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseManifests, readManifests } from '../../../../operations/postgres/adopt/manifests';
import { scratchFolders, writeFiles } from '../../../support/folders';
import { cluster } from './fixtures';

const temporaryFolder = scratchFolders();
const ORDERS = dump(cluster());
const parsed = (files: Record<string, string>) =>
  parseManifests(Object.entries(files).map(([name, text]) => ({ name, bytes: Buffer.from(text) })));

test('manifests are read from documents and Lists, without their Secrets', () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' } };
  const text = `${dump(secret)}---\n---\n${dump({ kind: 'List', items: [cluster(), secret] })}`;
  expect(parsed({ 'all.yaml': text })).toEqual({ objects: [cluster()], warnings: [] });
  expect(() => parsed({ 'all.yaml': 'a: hunter2\n b: [' })).toThrow(
    /^all.yaml cannot be read: line 2 is not valid YAML$/,
  );
});

test('the items of a ClusterList are Clusters', () => {
  const { apiVersion, kind, ...item } = cluster();
  const text = JSON.stringify({ apiVersion, kind: `${kind}List`, items: [item] });
  expect(parsed({ 'all.json': text }).objects).toEqual([cluster()]);
});

test.each([
  'replicaCount: 2',
  'apiVersion: v2\nname: chart',
  'apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster',
  '- op: remove\n  path: /spec',
  'just text',
  '{{- if .Values.on }}\nkind: Service\n{{- end }}',
  'a\0b',
])('the neighbour %j is skipped, and named', (text) => {
  expect(parsed({ 'db.yaml': ORDERS, 'other.yaml': text })).toEqual({
    objects: [cluster()],
    warnings: [expect.stringMatching(/skipped: other.yaml/)],
  });
});

test.each([
  [`${ORDERS} b: [`, /^bad.yaml cannot be read: line/],
  [ORDERS.replace('orders', '{{ .Release.Name }}'), /^bad.yaml .*"helm template"/],
  [ORDERS.replace('name: orders', ''), /^bad.yaml: the Cluster has no valid metadata.name;/],
  [ORDERS.replace('shop', 'no'), /metadata.namespace; put it in quotes/],
  [ORDERS.replace('shop', 'shop\n  labels: a'), /metadata.labels; use a map/],
  ['a: &a [*a]', /^bad.yaml cannot be read: its aliases/],
])('file %# is not skipped', (text, message) => {
  expect(() => parsed({ 'db.yaml': ORDERS, 'bad.yaml': text })).toThrow(message);
});

test.each([
  ['resources: [db.yaml]', []],
  ['namePrefix: a-\npatches: []', [expect.stringContaining('"namePrefix", "patches"')]],
])('a kustomization with %j is mentioned only if it changes objects', (text, warnings) => {
  expect(parsed({ 'db.yaml': ORDERS, 'kustomization.yaml': text }).warnings).toEqual(warnings);
});

test('a merge that Kustomize would read otherwise is mentioned', () => {
  const { objects, warnings } = parsed({ 'db.yaml': `${ORDERS}  <<: {instances: 3}` });
  expect(objects).toEqual([cluster({ instances: 3 })]);
  expect(warnings).toEqual([expect.stringContaining('replaces "instances" above it')]);
});

test('a folder is read at any depth, without what is hidden or installed', async () => {
  const top = temporaryFolder();
  writeFiles(top, { 'a.yaml/db.YML': ORDERS, '.git/a.yaml': ORDERS, 'node_modules/a.json': '1' });
  fs.symlinkSync('gone', path.join(top, 'link.yaml'));
  expect(await readManifests(top)).toEqual({ objects: [cluster()], warnings: [] });
});

test('the limit on size counts every file', async () => {
  const top = temporaryFolder();
  const comment = '#'.repeat(9 * 2 ** 20);
  writeFiles(top, { 'a.yaml': comment, 'b.yaml': comment });
  await expect(readManifests(top)).rejects.toThrow(/b.yaml takes .* limit of 16 MiB/);
});
