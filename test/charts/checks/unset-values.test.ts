import { APP, DATABASE, environment, orders, problemsOf, STORE } from '../../support/refusals';

const store = (settings: object) => environment({ stores: { main: { ...STORE, ...settings } } });
const app = (settings: object) => environment({ apps: { api: { ...APP, ...settings } } });
const configMap = (name: string, data = {}) =>
  environment({
    objects: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'shop' }, data }],
  });

test.each([
  ['stores.main.path: "undefined/pg" has "undefined"', store({ path: 'undefined/pg' })],
  ['stores.main.path: "pg/null" has "null"', store({ path: 'pg/null' })],
  ['stores.main.path: "pg-NaN" has "NaN"', store({ path: 'pg-NaN' })],
  ['has "[object Object]"', store({ path: 'pg/[object Object]' })],
  ['stores.main.bucket', store({ bucket: 'undefined-backups' })],
  ['stores.main.bucket', store({ bucket: 'backups-NaN' })],
  ['stores.main.endpoint', store({ endpoint: 'https://s3.undefined.example.org' })],
  ['databases.orders.database', orders({ database: 'undefined_db' })],
  ['databases.orders.namespace', orders({ namespace: 'shop-undefined' })],
  ['databases.orders.roles.undefined', orders({ roles: { undefined: {} } })],
  ['databases.undefined-db', environment({ databases: { 'undefined-db': DATABASE } })],
  ['databases.env.owner', environment({ databases: { env: { ...DATABASE, owner: 'undefined' } } })],
  ['name: "undefined"', environment({ name: 'undefined' })],
  ['target.context', environment({ target: { kind: 'k3s', context: 'gke_undefined_eu' } })],
  ['apps.api.image', app({ image: 'undefined-docker.example.org/api:1' })],
  ['apps.api.env.URL: its text', app({ env: { URL: 'https://me:hunter2@undefined/v1' } })],
  ['apps.api.args[0]: its text', app({ args: ['--db=undefined:5432'] })],
  ['podAnnotations.role', orders({ podAnnotations: { role: 'arn:aws:iam::undefined:role/pg' } })],
  ['objects[0].metadata.name', configMap('undefined-settings')],
])('%s is the one problem (%#)', (start, file) => {
  const problems = problemsOf(file);
  expect(problems).toEqual([expect.stringContaining(start)]);
  expect(problems[0]).toContain("JavaScript's placeholder");
  expect(problems[0]).not.toContain('hunter2');
});

test.each([
  store({ path: 'nullable/annulled/nan/NaNoWriMo', bucket: 'dev-null-sink' }),
  store({ path: 'undefinedness' }),
  orders({ roles: { null: {} } }),
  orders({ database: 'not_null', roles: { reader: { comment: 'undefined' } } }),
  orders({ parameters: { transform_null_equals: 'on', 'app.fallback': 'undefined' } }),
  orders({ initdb: { sql: ["CREATE TYPE state AS ENUM ('undefined', 'NaN')"] } }),
  orders({ checks: ['SELECT a.null_count IS NOT null FROM a'] }),
  orders({ podAnnotations: { a: '{"b":null}', c: 'https://example.org/undefined-behaviour' } }),
  orders({ podAnnotations: { note: 'shows [object Object] if the order is undefined.' } }),
  orders({ podLabels: { tier: 'undefined' } }),
  app({ args: ['--log=/dev/null', '--empty=null'], env: { MISSING: 'NaN', SINK: '/dev/null' } }),
  configMap('settings', { name: 'undefined', 'a.js': 'if (a === undefined) b = null;' }),
])('honest text that has the word is accepted (%#)', (file) => {
  expect(problemsOf(file)).toEqual([]);
});

test('a name that is deployed so can be kept, and keeps no other', () => {
  const file = store({ path: 'undefined/pg' });
  expect(problemsOf({ ...file, keepNames: ['undefined/pg'] })).toEqual([]);
  expect(problemsOf({ ...file, keepNames: ['undefined'] })).toEqual([
    expect.stringContaining('list it in "keepNames"'),
  ]);
});
