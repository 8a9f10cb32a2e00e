// A `ts` block with an import is a module. Any other holds settings: those of the map that its
// first line names, as in `// In databases.orders:`, or else top-level ones.
import { Testing } from 'cdk8s';
import * as yaml from 'js-yaml';
import * as keelson from 'keelson';
import ts from 'typescript';
import { identities } from '../support/chart';
import { typeErrors } from '../support/compile';
import { SMALL } from '../support/small-environment';
import { BLOCKS, blocksIn } from './manual';

/** With all that the fragments refer to. */
const SURROUNDINGS = {
  ...SMALL,
  databases: {
    orders: {
      ...SMALL.databases.orders,
      roles: { reports: {} },
      databases: { alerts: {} },
      poolers: { rw: {} },
    },
  },
};

function evaluate(source: string): any {
  const exports = {};
  const code = ts.transpile(source, { module: ts.ModuleKind.CommonJS });
  const load = (name: string) => (name === 'keelson' ? keelson : jest.requireActual(name));
  new Function('require', 'exports', code)(load, exports);
  return exports;
}

/** The source of `map`, where the settings at `path` give way to those of the fragment. */
function placed(fragment: string, map: any, [key, ...below]: string[]): string {
  if (!map) throw new Error(`the surroundings have no place for ${fragment}`);
  const own = key ? `${key}: ${placed(fragment, map[key], below)}` : fragment;
  const replaced = key ? [key] : Object.keys(evaluate(`export default {${own}}`).default);
  const kept = Object.entries(map)
    .filter(([name]) => !replaced.includes(name))
    .map(([name, value]) => `${name}: ${JSON.stringify(value)},`);
  return `{\n${kept.join('\n')}\n${own}\n}`;
}

const isModule = (text: string) => /^import /m.test(text);

function moduleOf(text: string): string {
  if (isModule(text)) return text;
  const path = /^\/\/ In ([\w.]+):\n/.exec(text)?.[1]!.split('.') ?? [];
  return `import { defineEnvironment } from 'keelson';
    export default defineEnvironment(${placed(text, SURROUNDINGS, path)});`;
}

const examples = blocksIn('ts');
const environments = examples.filter(({ text }) => isModule(text) && /^export default/m.test(text));
const fragments = examples.filter(({ text }) => !isModule(text));

test('every block names a language that is checked here, or is plain output', () => {
  const known = ['ts', 'json', 'yaml', 'sh', 'console', 'diff', 'text'];
  expect(BLOCKS.filter(({ language }) => !known.includes(language))).toEqual([]);
});

test('every example compiles, and a mistaken one would not', () => {
  const { misspelt, misplaced, dangling, ...errors } = typeErrors({
    ...Object.fromEntries(examples.map(({ where, text }) => [where, moduleOf(text)])),
    misspelt: moduleOf('// In databases.orders:\ninstance: 3,'),
    misplaced: moduleOf('instances: 3,'),
    dangling: moduleOf("// In databases.orders:\nbackup: { store: 'other' },"),
  });
  expect(errors).toEqual(Object.fromEntries(examples.map(({ where }) => [where, []])));
  expect([misspelt, misplaced, dangling]).toEqual([
    [expect.stringContaining("'instance'")],
    [expect.stringContaining("'instances'")],
    [expect.stringContaining('"other"')],
  ]);
});

test('a fragment that names no known place is refused', () => {
  expect(() => moduleOf('// In databases.users:\ninstances: 3,')).toThrow('no place');
});

test.each(environments)('the environment at $where renders without a warning', ({ text }) => {
  const { databases, warnings } = keelson.render(evaluate(text).default);
  expect([databases.map(({ name }) => name), warnings]).toEqual([['orders'], []]);
});

test.each(fragments)('the settings at $where render', ({ text }) => {
  expect(() => keelson.render(evaluate(moduleOf(text)).default)).not.toThrow();
});

const [withDatabase, withParts] = examples.filter(({ page }) => page === 'docs/constructs.md');

test('the first chart connects its Deployment, and is an environment for the commands', () => {
  const { app, chart } = evaluate(withDatabase!.text);
  const web = Testing.synth(chart).find(({ kind }) => kind === 'Deployment');
  const [{ secretRef }] = web.spec.template.spec.containers[0].envFrom;
  const { units } = keelson.render(keelson.environmentOf(app));
  expect(units.flatMap(({ secrets }) => secrets)).toContainEqual(
    expect.objectContaining({ ...secretRef, namespace: 'shop' }),
  );
});

test('the second holds a backed-up database and its application, and asks for two Secrets', () => {
  const example = evaluate(withParts!.text);
  expect(identities(Testing.synth(example.chart))).toEqual(
    expect.arrayContaining([
      'Cluster shop/orders',
      'ScheduledBackup shop/orders-backup',
      'Deployment shop/api',
    ]),
  );
  expect(example.secrets).toMatchObject([{ name: 'orders-owner' }, { name: 'orders-ca' }]);
});

test('JSON and YAML blocks parse', () => {
  const unreadable = blocksIn('json', 'yaml').flatMap(({ where, language, text }) => {
    try {
      (language === 'json' ? JSON.parse : yaml.loadAll)(text);
      return [];
    } catch (error) {
      return `${where}: ${error}`;
    }
  });
  expect(unreadable).toEqual([]);
});
