import * as fs from 'node:fs';
import * as path from 'node:path';
import { evaluateFile } from '../../project/files/evaluate-file';
import { scratchFolders, writeFiles } from '../support/folders';

const scratch = scratchFolders();
const SIBLINGS = {
  'named.ts': 'export const one: number = 1;\nexport default 1;\nexport interface Shape {}',
  'awaiting.ts': 'export const one = await Promise.resolve(1);',
  'passing.ts': "export * from './named';\nexport { default } from './named';",
  'data.json': '{ "one": 1 }',
  'repeating.ts': 'export default {\n  a: 1,\n  a: 2 };',
  'twice.js': 'export default 1;\nexport default 2;',
  'unset.ts': 'export const nothing = undefined;\nexport let later;\nexport default undefined;',
  'no-default.ts': 'export const one = 1;',
  'forgetful.ts': 'const one = 1;',
  'only-default.ts': 'export default { one: 1 };',
  'types.ts': "export { Shape, one } from './named';\nexport { Environment } from 'keelson';",
  'types-too.ts': "import { Shape, one } from './named';\nlet a: Shape;\nexport { Shape, one };",
  'all.ts': "export * from './types';\nexport * as named from './named';",
  'common.cjs':
    'leaked = 1;\nmodule.exports = { one: leaked };\ndelete globalThis.leaked;\nreturn;',
  'assigned.cts': 'export = { one: 1 };',
  'plain.mjs':
    "import { defineEnvironment } from 'keelson';\nexport const one = defineEnvironment(1);",
  'nested.ts': "import { two } from './named';\nexport const one = two ?? 1;",
  'inner.mjs': "import * as all from './plain.mjs';\nexport const one = all.two;",
  'misspelt.ts': "export { onr } from './named';\nexport const one = 1;",
  'circle.ts': "import { early } from './prod';\nexport const one = early();",
};

async function evaluate(source: string, more: Record<string, string> = {}) {
  const folder = scratch();
  writeFiles(folder, { ...SIBLINGS, ...more, 'prod.ts': source });
  return (await evaluateFile(path.join(folder, 'prod.ts'), false)).input;
}

test.each([
  "import { one, type Shape } from './named';\nexport default one satisfies Shape;",
  "import one from './named.js';\nexport default one;",
  "import * as all from './named';\nimport one from './passing';\nexport default all.one * one;",
  "import { one } from './awaiting';\nexport default one;",
  "import { one } from './passing';\nexport default one;",
  "export * from './named';\nexport { default } from './passing';",
  "import data from './data.json' with { type: 'json' };\nexport default data.one;",
  "import { Unused } from './missing';\nexport default 1 as Unused;",
  'enum Size { Small, Large }\nexport default Size.Large;',
  'export default await Promise.resolve({ a: { a: 1 } }.a?.a);',
  'module.exports = 1;\nmodule.exports = { default: module.exports };',
  "export default Number(import.meta.url.endsWith('/prod.ts'));",
  "export default (await import('./awaiting')).one;",
  "const read = () => require('./named').one;\nexport default read();",
  'namespace Sizes { export const one = 1; }\nexport default Sizes.one;',
  "export default one;\nimport { one } from './named';",
  "import nothing, { nothing as too, later } from './unset';\nexport default nothing ?? too ?? later ?? 1;",
  "import { Shape, one } from './named';\nconst shape: Shape = one;\nexport default shape;",
  "import * as all from './named';\nconst shape: all.Shape = all.one;\nexport default shape;",
  "import * as all from './all';\nexport default { ...all }.one * all.named.one;",
  "import { one } from './types-too';\nexport default one;",
  "import * as all from './named';\nexport default 'two' in all ? all.two : all.one;",
  "import * as all from './named';\nconst key = 'two';\nexport default all[key] ?? 1;",
  "import * as all from './only-default';\nexport default all.default.two ?? 1;",
  "import * as all from './named';\nexport default ((all) => all.two)({ two: 1 });",
  "import data, { one } from './data.json';\nexport default data.two ?? one;",
  "import * as data from './data.json';\nexport default Object.keys(data).length;",
  "import whole, { one } from './common.cjs';\nexport default whole.one * one;",
  "import * as all from './common.cjs';\nexport default all.two ? all.two : all.one;",
  "import whole from './assigned.cjs';\nexport default whole.one;",
  "import whole = require('./common.cjs');\nexport default whole.one;",
  "import { one } from './plain.mjs';\nexport default one;",
  "const { two = 1 } = require('./data.json');\nexport default two;",
  'const require = () => 1;\nexport default require();',
  "export default Number(`\\x31${`${''}`}`) * String.raw`\\n`.length - 1;",
  'export default { get a() { return 1; }, set a(_) {} }.a;',
])('runs %s', async (source) => {
  expect(await evaluate(source)).toBe(1);
});

test('a file that throws runs once', async () => {
  const log = path.join(scratch(), 'runs');
  const source = `require('node:fs').appendFileSync(${JSON.stringify(log)}, 'ran');
    throw new Error('set REGION first');`;
  await expect(evaluate(source)).rejects.toThrow('set REGION first');
  expect(fs.readFileSync(log, 'utf8')).toBe('ran');
});

test('a function can be called through a circle of imports', async () => {
  const source = "import { one } from './circle';\nexport function early() { return 1; }";
  expect(await evaluate(`${source}\nexport default one;`)).toBe(1);
});

test.each([
  ["export { default } from './repeating';", '"a" is given twice, at lines 2 and 3'],
  ['export default [{ 1: 1, "1": 2 }];', '"1" is given twice'],
  ["export { default } from './twice.js';", 'twice.js:2:0'],
  ['const a = 1;\nconst a = 2;', 'prod.ts:2:6'],
  ["import { defineEnv } from 'keelson';\ndefineEnv();", '"keelson" has no export "defineEnv"'],
])('refuses %s', async (source, message) => {
  await expect(evaluate(source)).rejects.toThrow(message);
});

test.each([
  [
    "import { onr } from './named';\nexport default { a: onr };",
    'prod.ts, line 1: named.ts has no export "onr"; did you mean "one"?',
  ],
  ["import { tunings } from './named';\nexport default { ...tunings };", 'no export "tunings"'],
  ["import { two } from './named';\nexport default two.size;", 'no export "two"'],
  ["import { two } from './named';\nexport default false && two;", 'no export "two"'],
  ["import { Shape } from './named';\nexport default { a: Shape };", 'no export "Shape"'],
  ["import { toString } from './named';\nexport default toString;", 'no export "toString"'],
  [
    "import one from './no-default';\nexport default one;",
    'has no default export; name an export in braces, such as { one }',
  ],
  ["import { one } from './only-default';\nexport default one;", 'import its default export'],
  [
    "import * as all from './named';\n\nexport default all.two ?? 1;",
    'line 3: named.ts has no export "two"',
  ],
  ["import * as all from './named';\nexport default all['two'];", 'no export "two"'],
  ["import * as all from './named';\nconst { two } = all;\nexport default two;", 'no export "two"'],
  ["import { named } from './all';\nexport default named.two;", 'named.ts has no export "two"'],
  ["import { Shape } from './all';\nexport default [Shape];", 'named.ts has no export "Shape"'],
  ["export default (await import('./named')).two;", 'no export "two"'],
  ["import one from './forgetful';\nexport default one;", 'no default export; export it there'],
  ["export { default } from './no-default';", 'no-default.ts has no default export'],
  [
    "export { one as default } from './misspelt';",
    'misspelt.ts, line 1: named.ts has no export "onr"',
  ],
  ["export { one as default } from './nested';", 'nested.ts, line 1: named.ts has no export "two"'],
  ["export default require('./nested').one;", 'nested.ts, line 1: named.ts has no export "two"'],
  [
    "export { one as default } from './inner.mjs';",
    'inner.mjs, line 2: plain.mjs has no export "two"',
  ],
  ["import { two } from './data.json';\nexport default two;", 'data.json has no export "two"'],
  ["import { two } from './common.cjs';\nexport default two;", 'common.cjs has no export "two"'],
])('names what is not exported in %s', async (source, message) => {
  await expect(evaluate(source)).rejects.toThrow(message);
});

describe('a circle of imports through an index', () => {
  const source = "import { one } from './index';\nexport default one();";
  const circle = (last: string) => ({
    'index.ts': "export * from './first';\nexport * from './last';",
    'first.ts': "import { last } from './index';\nexport const one = () => last;",
    'last.ts': last,
  });

  test('is judged once it has closed', async () => {
    expect(await evaluate(source, circle('export const last = 1;'))).toBe(1);
    await expect(evaluate(source, circle('export const lost = 1;'))).rejects.toThrow(
      'no export "last"',
    );
  });

  test('does not hide the error that broke it', async () => {
    const last = "throw new Error('set REGION first');\nexport const last = 1;";
    await expect(evaluate(source, circle(last))).rejects.toThrow('set REGION first');
  });
});

describe('tsconfig.json', () => {
  const paths =
    '{ "compilerOptions": { "paths": { "@lib/*": ["./gone/*", "./lib/*"] } }, } // ours';
  const lib = {
    'lib/a.ts': "export { one } from '@lib/b.js';",
    'lib/b.ts': 'export const one = 1;',
  };
  const from = (name: string) => `import { one } from '${name}';\nexport default one;`;

  test.each([
    ['paths', '@lib/a', { 'tsconfig.json': paths }],
    ['extends', '@lib/a', { 'tsconfig.json': '{ "extends": "./base.json" }', 'base.json': paths }],
    ['baseUrl', 'lib/b', { 'tsconfig.json': '{ "compilerOptions": { "baseUrl": "." } }' }],
    ['a fault that does not matter', './lib/b', { 'tsconfig.json': '{ "extends": "gone" }' }],
  ])('with %s', async (_, name, files) => {
    expect(await evaluate(from(name), { ...lib, ...files })).toBe(1);
  });

  test.each([
    [paths, "Cannot find module '@lib/c'"],
    ['{ "extends": "gone" }', 'tsconfig.json cannot be read'],
  ])('%s does not lead to a module', async (config, message) => {
    await expect(evaluate(from('@lib/c'), { 'tsconfig.json': config })).rejects.toThrow(message);
  });
});

describe.each([
  ['text.ts', "export default 'für Köln';"],
  ['text.mjs', "export default 'für Köln';"],
  ['text.cjs', "module.exports = 'für Köln';"],
  ['text.json', '"für Köln"'],
])('the imported %s', (name, text) => {
  async function through(middle: string, bytes: Buffer) {
    const folder = scratch({
      'prod.ts': `export { default } from './${middle}';`,
      'middle.ts': `export { default } from './${name}';`,
      'middle.cjs': `const text = require('./${name}');\nmodule.exports = text.default ?? text;`,
    });
    fs.writeFileSync(path.join(folder, name), bytes);
    return (await evaluateFile(path.join(folder, 'prod.ts'), false)).input;
  }

  test.each(['middle.ts', 'middle.cjs'])('is refused in Latin-1, through %s', async (middle) => {
    await expect(through(middle, Buffer.from(text, 'latin1'))).rejects.toThrow(
      new RegExp(`^${name}: .* save it as UTF-8`),
    );
  });

  test.each(['utf8', 'utf16le'] as const)(
    'is read in %s with a byte-order mark',
    async (coding) => {
      expect(await through('middle.ts', Buffer.from(`\uFEFF${text}`, coding))).toBe('für Köln');
    },
  );
});

test('imported JSON is checked as an environment file is', async () => {
  const files = { 'data.json': '{ "a": 1, "a": 2 }' };
  await expect(evaluate("export { default } from './data.json';", files)).rejects.toThrow(
    'data.json: line 1, column 11: "a" is also at',
  );
});
