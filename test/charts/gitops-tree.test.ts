import fc from 'fast-check';
import { render, type Rendering } from 'keelson';
import { parse, parseAllDocuments } from 'yaml';
import { gitopsTree } from '../../charts/environment/gitops-tree';
import { FACTS_FILE, sideOf } from '../../charts/environment/side';
import { SMALL } from '../support/small-environment';

const rendering = render(SMALL);
const tree = gitopsTree(rendering);

function reversed(value: any): any {
  if (typeof value !== 'object' || Array.isArray(value)) return value;
  const entries = Object.entries(value).reverse();
  return Object.fromEntries(entries.map(([key, item]) => [key, reversed(item)]));
}

test('each unit is a folder that holds exactly its objects, listed in order', () => {
  const names = rendering.units.map(({ name }) => name);
  expect(parse(tree.get('kustomization.yaml')!).resources).toEqual(names);
  expect(names.slice(-2)).toEqual(['database-orders', 'app-api']);
  for (const { name, objects } of rendering.units) {
    const documents = parseAllDocuments(tree.get(`${name}/objects.yaml`) ?? '');
    expect(documents.map((document) => document.toJS())).toEqual(objects);
  }
});

test('what the objects do not say is kept beside them', () => {
  const facts = JSON.parse(tree.get(FACTS_FILE)!);
  expect(facts).toEqual(sideOf(rendering).facts);
  expect(facts.bundles).not.toEqual([]);
});

test('the bytes depend neither on the run nor on the order of keys in the file', () => {
  const { orders } = SMALL.databases;
  const billing = { ...orders, parameters: { work_mem: '8MB', max_connections: 50 } };
  const input = { ...SMALL, databases: { orders, billing } };
  expect([...gitopsTree(render(reversed(input)))]).toEqual([...gitopsTree(render(input))]);
});

test("upstream's files are referenced by URL, or copied unchanged from a mirror", () => {
  const file = 'cloudnative-pg/kustomization.yaml';
  expect(parse(tree.get(file)!).resources).toEqual([expect.stringMatching(/^https:.*v1\.30\.2/)]);
  const mirrored = gitopsTree(rendering, ({ mirrorPath }) => `# ${mirrorPath}\r\n`);
  expect(parse(mirrored.get(file)!).resources).toEqual(['upstream/cnpg-1.30.2.yaml']);
  expect(mirrored.get('cloudnative-pg/upstream/cnpg-1.30.2.yaml')).toBe(
    '# cloudnative-pg/1.30.2/cnpg-1.30.2.yaml\r\n',
  );
});

const TRAPS = [
  ...'on Off y N yes ~ null TRUE = << 0o14 014 08 0x1F 0b1 1e3 1E+3 1.e3 .5 +1 1_000 1:30'.split(
    ' ',
  ),
  ...'.inf .NaN 17.10 2026-12-24 2026-1-2 2026-12-24T18:04:00Z --- ... *a &a !a #a'.split(' '),
  ...['', ' a ', 'a: b', 'a #b', 'a\n', '\n a', 'a\r\nb', '\t', '\u0085', '\u2028', '\ufeff', `'"`],
];

function expectSurvives(text: string): void {
  const data = { [text]: text };
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data };
  const patches = [{ target: { kind: 'ConfigMap', name: 'a' }, merge: { data } }];
  const unit = { name: 'unit', objects: [object], secrets: [], bundles: [{ url: 'u', patches }] };
  const files = gitopsTree({ ...rendering, units: [unit] } as unknown as Rendering);
  for (const version of ['1.1', '1.2'] as const) {
    const read = (yaml: string) => parse(yaml, { version, mapAsMap: true });
    const patch = read(files.get('unit/kustomization.yaml')!).get('patches')[0].get('patch');
    for (const yaml of [files.get('unit/objects.yaml')!, patch]) {
      expect([...read(yaml).get('data')]).toEqual([[text, text]]);
    }
  }
}

test.each(TRAPS)('%j stays text for YAML 1.1 and 1.2 readers', (text) => expectSurvives(text));

test('so does any other text', () => {
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(...'0189_.:+-eEoxb'), maxLength: 5 }),
    fc.string({ unit: fc.constantFrom(...TRAPS), maxLength: 3 }),
    fc.string({ unit: 'binary', maxLength: 5 }),
  );
  const survives = fc.property(text, (value) => expectSurvives(value));
  fc.assert(survives, { seed: 1, numRuns: 400 });
});
