import { compare } from '../../review/compare';
import { diffFields } from '../../review/field-diff';
import { holding, side } from './sides';

const named = (...names: string[]) => ({ list: names.map((name) => ({ name, size: 1 })) });

test('list items are matched by name', () => {
  const after = { list: [{ name: 'new' }, { name: 'a', size: 1 }, { name: 'b', size: 2 }] };
  expect(diffFields(named('a', 'b'), after)).toEqual([
    { path: 'list[name=b].size', before: 1, after: 2 },
    { path: 'list[name=new]', after: { name: 'new' } },
  ]);
});

test('a new order is a change, and so is a repeated name', () => {
  expect(diffFields(named('a', 'b'), named('b', 'a'))).toEqual([
    { path: 'list[order]', before: ['a', 'b'], after: ['b', 'a'] },
  ]);
  expect(diffFields(named('a'), named('a', 'a'))).toMatchObject([{ path: 'list' }]);
});

test('text stays whole, and a key with dots is quoted', () => {
  expect(diffFields({ data: { 'a.sql': 'one\ntwo' } }, { data: { 'a.sql': 'one\n2' } })).toEqual([
    { path: 'data["a.sql"]', before: 'one\ntwo', after: 'one\n2' },
  ]);
});

test('a key is a key, whatever it is called', () => {
  expect(diffFields({}, { constructor: 'x' })).toEqual([{ path: 'constructor', after: 'x' }]);
});

const secret = (fields: object) => ({ kind: 'Secret', ...fields });
const noted = (key: string, text: string) => ({
  metadata: { name: 'one', annotations: { [key]: text } },
});

test.each<[string, (value: string) => object]>([
  ['data', (value) => secret({ data: { anything: value } })],
  ['stringData', (value) => secret({ stringData: { anything: value } })],
  ["a Secret's annotation", (value) => secret(noted('note', value))],
  ['a Secret in a list', (value) => ({ items: [secret({ data: { anything: value } })] })],
  ['a Secret in text', (value) => ({ data: { file: `kind: Secret\ndata:\n  a: ${value}` } })],
  [
    'the last applied object',
    (value) => noted('kubectl.kubernetes.io/last-applied-configuration', value),
  ],
  ['a variable', (value) => ({ env: [{ name: 'STRIPE', value }] })],
  ['a password field', (value) => ({ spec: { bindPassword: value } })],
  ['a URI', (value) => ({ data: { url: `see postgres://me:a@${value}@db/app` } })],
  ['a query', (value) => ({ data: { url: `https://example.org/hook?sig=${value}` } })],
  ['a connection string', (value) => ({ data: { dsn: `host=db password='a ${value}'` } })],
  ['a file', (value) => ({ data: { file: `{\n "api_key": "${value}"\n}` } })],
  ['SQL', (value) => ({ sql: [`ALTER ROLE me PASSWORD '${value}'`] })],
  ['arguments', (value) => ({ args: ['--password', value, `--token=${value}`] })],
  ['a private key', (value) => ({ data: { pem: `-----BEGIN PRIVATE KEY-----\n${value}` } })],
])('a secret in %s is hidden, and its change is reported', (_, fieldsWith) => {
  const [one, other] = ['hunter2', 'hunter3'].map((value) =>
    holding({ apiVersion: 'v1', kind: 'Thing', metadata: { name: 'one' }, ...fieldsWith(value) }),
  );
  for (const changes of [compare(one, other), compare(undefined, one), compare(one, undefined)]) {
    expect(changes[0]?.fields).not.toHaveLength(0);
    expect(JSON.stringify(changes)).not.toContain('hunter');
  }
});

test('images, references and harmless variables are shown', () => {
  const after = {
    image: 'example.org:5000/api@sha256:abc',
    command: 'api:1@sha256:abc',
    env: [{ name: 'LOG_LEVEL', value: 'debug' }],
    password: { name: 'login', key: 'password' },
    serverCASecret: 'ca',
  };
  expect(
    Object.fromEntries(diffFields(undefined, after).map((field) => [field.path, field.after])),
  ).toEqual(after);
});

test('a requested Secret is reported by its name', () => {
  expect(compare(side(), side({ superuser: true }))).toContainEqual(
    expect.objectContaining({
      object: 'Secret shop/orders-superuser',
      action: 'add',
      risk: 'safe',
    }),
  );
});
