import { AliasError, yamlReader } from '../../project/files/read-yaml';

const read = (text: string): any => yamlReader()(text).documents[0];

const bomb = (levels: number, level = (alias) => `[${Array(9).fill(alias).join()}]`): string =>
  Array.from(
    { length: levels },
    (_, at) => `a${at}: &a${at} ${at ? level(`*a${at - 1}`) : '{b: c}'}\n`,
  ).join('');

// Each result is that of sigs.k8s.io/yaml, which kubectl uses.
test.each<[string, unknown]>([
  ...['y', 'Yes', 'ON', 'True', '!!bool yes'].map((text): [string, unknown] => [text, true]),
  ...['n', 'no', 'Off', 'FALSE'].map((text): [string, unknown] => [text, false]),
  ...['yEs', '1:30', '2026-01-02', '2026-01-02T03:04:05Z', '0x', '1.2.3', '_1', '<<', '='].map(
    (text): [string, unknown] => [text, text],
  ),
  ['"no"', 'no'],
  ['!!str 1', '1'],
  ['~', null],
  ['', null],
  ['0640', 416],
  ['0o17', 15],
  ['089', 89],
  ['-0x1F', -31],
  ['0b11', 3],
  ['1_000', 1000],
  ['1e3', 1000],
  ['+.5', 0.5],
  ['!Ref 12', '12'],
  ['!Sub [a, 1]', ['a', 1]],
  ['!!binary aGk=', 'hi'],
  ['{on: 1, b: 1, b: 2}', { true: 1, b: 2 }],
  ['[\n1,\n2\n]', [1, 2]],
])('%j is read as %j', (text, value) => {
  expect(read(`a: ${text}\n`)).toEqual({ a: value });
});

test('an integer that would be rounded keeps its digits', () => {
  expect(read('9007199254740993')).toBe('9007199254740993');
});

test.each([
  ['{<<: *x, a: 3}', { a: 3, 1: 1 }, []],
  ['{<<: *x, 1: 3}', { a: 1, 1: 3 }, []],
  ['{a: 3, <<: *x}', { a: 1, 1: 1 }, ['a']],
  ['{<<: [*x, *w]}', { a: 1, 1: 1, b: 2 }, []],
  ['{<<: *x, <<: *w}', { a: 2, 1: 1, b: 2 }, []],
  ['{!!merge <<: *w, a: 3}', { a: 3, b: 2 }, []],
  ['{"<<": *w}', { '<<': { a: 2, b: 2 } }, []],
])('the merge %s gives %j', (text, z, replacedKeys) => {
  expect(yamlReader()(`x: &x {a: 1, 1: 1}\nw: &w {a: 2, b: 2}\nz: ${text}`)).toMatchObject({
    documents: [expect.objectContaining({ z })],
    replacedKeys,
  });
});

test('JSON objects may follow one another', () => {
  expect(yamlReader()('{"a":1}\r\n{\n\t"b": "no"\n}\n').documents).toEqual([{ a: 1 }, { b: 'no' }]);
});

test.each([
  ['a: hunter2\n b: [', /^line 2 is not valid YAML$/],
  ['a: {{ .Values.a }}', /a map where a key belongs/],
  ['a:\n\tb: 1', /^line 2 .*a tab/],
  ['<<: 1', /merges something other than maps/],
  [`[${'a,'.repeat(2_000_000)}]`, /over 2000000 keys and values/],
  ['['.repeat(200), /nested over 100 deep/],
])('fault %# is named', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('a repeated key can be refused', () => {
  expect(() => yamlReader({ refusesRepeatedKeys: true })('a: 1\na: 2')).toThrow('line 2');
});

test.each([
  ['5 levels', bomb(5)],
  ['1,000 levels', bomb(1000)],
  ['a padded file', `pad: [${'x,'.repeat(20_000)}]\n${bomb(7)}`],
  ['merges', bomb(30, (alias) => `{x: {<<: ${alias}}, z: {<<: ${alias}}}`)],
  ['a chain', bomb(200, (alias) => `[${alias}]`)],
  ['a cycle', 'a: &a [*a, *a]'],
  ['a long text', `a: &a ${'x'.repeat(2 ** 16)}\nb: [${'*a,'.repeat(300)}]`],
])('aliases that expand through %s are refused', (_, text) => {
  expect(() => read(text)).toThrow(AliasError);
});

test('a thousand items may share their defaults, but files share the limit', () => {
  const defaults = Array.from({ length: 150 }, (_, at) => `k${at}: v`).join();
  const text = `d: &d {${defaults}}\nitems:\n${'- {<<: *d, name: a}\n'.repeat(1000)}`;
  const reader = yamlReader();
  expect(reader(text).documents[0]).toHaveProperty('items.999.k149', 'v');
  expect(() => reader(text)).toThrow('over 200000 values');
});
