import fc from 'fast-check';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../core/problem';
import { loadEnvironment } from '../../project/files/load-environment';
import { readJson } from '../../project/files/read-json';
import { scratchFolder } from '../support/process';
import { orders } from '../support/refusals';

const FILE = orders({ podAnnotations: { note: 'grüß // /* */' } });
const JSON_TEXT = JSON.stringify(FILE, null, 2);
const MODULE = `import { defineEnvironment } from 'keelson';\nexport default defineEnvironment(${JSON_TEXT});\n`;
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

let root: string;
beforeEach(() => {
  root = scratchFolder();
  fs.mkdirSync(path.join(root, 'stacks'));
});
afterEach(() => fs.rmSync(root, { recursive: true }));

function load(name: string, content: string | Buffer, argument = 'prod') {
  fs.writeFileSync(path.join(root, 'stacks', name), content);
  return loadEnvironment(argument, root);
}

describe.each([
  ['prod.json', JSON_TEXT],
  ['prod.ts', MODULE],
])('%s', (name, text) => {
  test.each([
    ['plain', text],
    ['with a byte-order mark', `\uFEFF${text}`],
    ['with CRLF', text.replaceAll('\n', '\r\n')],
    ['in UTF-16', utf16(`\uFEFF${text}`)],
    ['in big-endian UTF-16', utf16(`\uFEFF${text}`).swap16()],

    ['with comments and a trailing comma', `// prod\n${text.replace(/\n}/, ', /* end */\n}')}`],
  ])('%s', async (_, content) => {
    expect((await load(name, content)).input).toEqual(FILE);
  });
});

test.each([
  ['prod.js', MODULE],
  ['prod.mjs', MODULE],
  ['prod.JSON', JSON_TEXT],
  ['prod.TS', `${MODULE}\ntype Unused = 1;`],
  ['prod.js', `module.exports = ${JSON_TEXT};`],
  ['prod.cjs', `module.exports = require('keelson').defineEnvironment(${JSON_TEXT});`],
  ['prod.mts', `export default await Promise.resolve(${JSON_TEXT} as object);`],
])('%s is read, and read again after an edit (%#)', async (name, text) => {
  expect((await load(name, text)).input).toEqual(FILE);
  expect((await load(name, text.replace('"prod"', '"next"'))).rendering.environment.name).toBe(
    'next',
  );
});

test.each(
  [
    ['prod.json', '', 'it is empty'],
    [
      'prod.json',
      '{\n  "a": 1,\n  "\\u0061": 2 }',
      'line 3, column 3: "a" is also at line 2, column 3',
    ],
    ['prod.json', '{\r\n"password": hunter2 }', 'line 2, column 13: expected a value'],
    ['prod.json', '{ “name”: 1 }', 'straight double quotes'],
    ['prod.json', '{ "a": 1 "b": 2 }', 'line 1, column 10: expected ","'],
    ['prod.json', '{ "a": "C:\\data" }', 'lone backslash'],
    ['prod.json', '{ "a": [1', 'but the file ends'],
    ['prod.json', '{} {}', 'expected the end of the file'],
    ['prod.json', '['.repeat(100_000), 'nested too deeply'],
    ['prod.json', '{ "__proto__": {} }', 'JavaScript reserves'],
    ['prod.json', Buffer.from(JSON_TEXT, 'latin1'), 'save it as UTF-8'],
    ['prod.json', utf16(JSON_TEXT), 'UTF-16 without a byte-order mark'],
    ['prod.ts', utf16(MODULE).swap16(), 'NUL bytes'],
    ['prod.json', '"\uFFFD"', 'U+FFFD'],
    ['prod.json', Buffer.alloc(16 * 2 ** 20 + 1, ' '), 'over the limit of 16 MiB'],
    ['prod.ts', 'export default {\n  a: 1,\n  "a": 2 };', '"a" is given twice, at lines 2 and 3'],
    ['prod.ts', 'export default { a: };', 'prod.ts:1:20'],
    ['prod.ts', "import './missing';", "Cannot find module './missing'"],
    ['prod.ts', "throw new Error('set REGION first');", 'set REGION first'],
    ['prod.ts', `export const prod = ${JSON_TEXT};`, 'export default'],
    ['prod.ts', '', 'export default'],
    ['prod.js', 'module.exports = null;', 'export default'],
  ].map(([name, content, message]) => [message, name, content] as [string, string, string]),
)('says %s', async (message, name, content) => {
  const error = await load(name, content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(path.join('stacks', name));
  expect(error.message).toContain(message);
  expect(error.message).not.toMatch(/hunter2|\n\s+at /);
});

test('a name that is misspelt, ambiguous or of another format is explained', async () => {
  await expect(load('prod.json', JSON_TEXT, 'prdo')).rejects.toThrow('did you mean "prod"?');
  await expect(load('prod.yaml', '', 'stacks/prod.yaml')).rejects.toThrow('not in a format');
  await expect(load('prod.ts', MODULE)).rejects.toThrow(
    'could be stacks/prod.json and stacks/prod.ts',
  );
});

test('JSON is read as JSON.parse reads it', () => {
  const property = fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
    expect(JSON.stringify(readJson(text))).toBe(JSON.stringify(JSON.parse(text)));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['escapes', 'x\n'.repeat(4_600_000)],
  ['no escapes', 'x'.repeat(2 ** 20 + 1)],
])('a huge text with %s is over the limit', async (_, note) => {
  await expect(
    load('prod.json', JSON.stringify(orders({ podAnnotations: { note } }))),
  ).rejects.toThrow('podAnnotations.note: is over 1 MiB of text');
});

describe('a template', () => {
  const withSettings = (settings: string) =>
    load(
      'prod.ts',
      `const [unset, none, file] = [process.env.KEELSON_UNSET, null, ${JSON_TEXT}];
      const unused = [\`\${unset}\`, \`\${none}\`];
      Object.assign(file.databases.orders, { ${settings} });
      export default file;`,
    );

  test.each([
    ['database: `${unset}db`', 'database: "undefineddb" has "undefined"'],
    ['database: `${none}`', 'database: "null" has "null"'],
    ['database: `${none}_db`', 'database: "null_db" has "null"'],
    ['roles: { [`${none}_reader`]: {} }', 'roles.null_reader: "null_reader" has "null"'],
    ['env: { HOST: `${unset}` }', 'env.HOST: its text has "undefined"'],
    ['env: { A: `hunter2 ${Number(unset)}` }', 'env.A: its text has "NaN"'],
    ['env: { A: `to ${Promise.resolve()}` }', 'env.A: its text has "[object Promise]"'],
    ['pgHba: [`host all ${unset} all md5`]', 'pgHba[0]: its text has "undefined"'],
  ])('is refused in %s', async (settings, message) => {
    const error = await withSettings(settings).catch((thrown) => thrown);
    expect(error.message).toContain(`1 problem:\n  databases.orders.${message}`);
    expect(error.message).not.toContain('hunter2');
  });

  test.each([
    "database: `${'null'}_island`",
    "database: `${unset ?? 'shop'}_db`",
    'env: { NOTE: `${0} is undefined here` }',
    'initdb: { sql: [`INSERT INTO t VALUES (${none})`] }',
  ])('is accepted in %s', async (settings) => {
    expect((await withSettings(settings)).rendering.databases).toHaveLength(1);
  });
});
