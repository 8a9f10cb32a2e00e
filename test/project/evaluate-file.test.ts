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
  'circle.ts': "import { early } from './prod';\nexport const one = early();",
};

function evaluate(source: string) {
  const folder = scratch();
  writeFiles(folder, { ...SIBLINGS, 'prod.ts': source });
  return evaluateFile(path.join(folder, 'prod.ts'), false);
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
  ["import { defineEnv } from 'keelson';\ndefineEnv();", 'defineEnv) is not a function'],
])('refuses %s', async (source, message) => {
  await expect(evaluate(source)).rejects.toThrow(message);
});
