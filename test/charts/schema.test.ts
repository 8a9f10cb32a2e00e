import { LIMITS } from '../../charts/environment/plain-data';
import { render } from '../../charts/environment/render';
import {
  APP,
  DATABASE,
  environment,
  expectPair,
  orders,
  pair,
  problemsOf,
  STORE,
} from '../support/refusals';

const setting = (key: string) => (value: unknown) => orders({ [key]: value });
const backup = (settings: object) => orders({ backup: { store: 'main', ...settings } });
const store = (settings: object) => environment({ stores: { main: { ...STORE, ...settings } } });
const app = (settings: object) => environment({ apps: { api: { ...APP, ...settings } } });
const restore = (entry: object) => orders({ restores: [{ id: 'undo', ...entry }] });
const tolerating = (toleration: object) => app({ placement: { tolerations: [toleration] } });
const many = (count: number, value: unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`n${index}x`, value]));

test.each(
  [
    pair(
      'storage: "20GB" is not in Kubernetes\' units (Mi, Gi, Ti); write "20Gi"',
      setting('storage'),
      '20GB',
      '20G',
    ),
    pair('storage: "20 Gi" is not in', setting('storage'), '20 Gi', ' 20Gi '),
    pair('storage: "500m" is not in', setting('storage'), '500m', '500M'),
    pair('storage: "20" has no unit', setting('storage'), '20', '1.5Ti'),
    pair(
      'storage: 20 is not allowed; use a size with its unit, such as "20Gi"',
      setting('storage'),
      20,
      { size: '20Gi' },
    ),
    pair(
      'storage.size: is missing',
      setting('storage'),
      { storageClass: 'a' },
      { size: '1Gi', storageClass: 'a' },
    ),
    pair('postgres: 17.1 is a number, so 17.10 and 17.1', setting('postgres'), 17.1, 17),
    pair('postgres: "12" is too old', setting('postgres'), '12', '13'),
    pair(
      'instances: "3" is not allowed; use a whole number from 1 to 100',
      setting('instances'),
      '3',
      3,
    ),
    pair('backup: is missing; use { store: "…" }, or false', setting('backup'), undefined, false),
    pair(
      'backup.store: "mian" is not one of the stores; did you mean "main"?',
      (name) => backup({ store: name }),
      'mian',
      'main',
    ),
    pair(
      'backup.store: "constructor" is not one of',
      (name) => backup({ store: name }),
      'constructor',
      'main',
    ),
    pair(
      'backup.schedule: "0 0 30 2 *" would never run',
      (schedule) => backup({ schedule }),
      '0 0 30 2 *',
      '@daily',
    ),
    pair(
      'backup.retention: 30 is not allowed; use days',
      (retention) => backup({ retention }),
      30,
      '30d',
    ),
    pair(
      'backup.retentionPolicy: is not a setting; did you mean "retention"?',
      (key) => backup({ [key]: '7d' }),
      'retentionPolicy',
      'retention',
    ),
    pair(
      'storge: is not a setting; did you mean "storage"?',
      (key) => orders({ storage: undefined, [key]: '1Gi' }),
      'storge',
      'storage',
    ),
    pair(
      'replicas: is not a setting; did you mean "instances"?',
      (key) => orders({ [key]: 3, synchronous: { number: 1 } }),
      'replicas',
      'instances',
    ),
    pair('image: 17 is not allowed; use an image name, { registry }', setting('image'), 17, {
      postgis: '3.6',
    }),
    pair(
      'image.postgres: is not a setting; did you mean "postgis"?',
      setting('image'),
      { postgres: '3.6' },
      { timescaledb: '2.20' },
    ),
    pair(
      'image.postgis: 3.6 is not allowed; use a version in quotes',
      (postgis) => orders({ image: { postgis } }),
      3.6,
      '3.6',
    ),
    pair(
      'tls.kind: "acme" is not allowed; use one of "own-ca"',
      (kind) => orders({ tls: { kind } }),
      'acme',
      'own-ca',
    ),
    pair(
      'roles.a.password: the value is not allowed; use false, or "generated"',
      (password) => orders({ roles: { a: { password } } }),
      'hunter2',
      false,
    ),
    pair(
      'ldap.sever: is not a setting; did you mean "server"?',
      setting('ldap'),
      { sever: 'a' },
      { server: 'a' },
    ),
    pair(
      'parameters.a: an empty list is not allowed; use text, a number or a boolean',
      (a) => orders({ parameters: { a } }),
      [],
      undefined,
    ),
    pair(
      'parameters["my.a"]: 100000000000000000000 is too large',
      (a) => orders({ parameters: { 'my.a': a } }),
      1e20,
      2 ** 40,
    ),
    pair(
      'resources.requests.memory: "2Gi" is above its limit of 2G',
      (memory) => orders({ resources: { requests: { memory }, limits: { memory: '2G' } } }),
      '2Gi',
      '2G',
    ),
    pair(
      'restores[0].to.time: "2026-12-24 18:04" has no time zone',
      (time) => restore({ to: { time } }),
      '2026-12-24 18:04',
      '2026-12-24 18:04 UTC',
    ),
    pair(
      'restores[0].to.time: a Date is not allowed; use a time in quotes',
      (time) => restore({ to: { time } }),
      new Date(0),
      new Date(0).toISOString(),
    ),
    pair(
      'restores[0].mode: "inplace" is not allowed; use one of "switch", "in-place"',
      (mode) => restore({ mode, to: 'latest' }),
      'inplace',
      'in-place',
    ),
    pair('restores[0].to: is missing; use "latest"', (to) => restore({ to }), undefined, 'latest'),
    pair(
      'stores.main.endpoint: "s3.example.org" is not an endpoint',
      (endpoint) => store({ endpoint }),
      's3.example.org',
      'https://s3.example.org/',
    ),
    pair(
      'stores.main.bucket: "s3://a" is not allowed',
      (bucket) => store({ bucket }),
      's3://a',
      'a.b-c',
    ),
    pair(
      'stores.main.kind: "minio" is not allowed; use one of "s3"',
      (kind) => store({ kind }),
      'minio',
      's3',
    ),
    pair(
      'apps.api.env.A: an empty list is not allowed; use text, a number or a boolean, or a map',
      (A) => app({ env: { A } }),
      [],
      1,
    ),
    pair(
      'apps.api.replicas: 2 is too many',
      (replicas) => app({ singleton: true, replicas }),
      2,
      1,
    ),
    pair(
      'apps.api.pooler: "ro" is not a pooler',
      (pooler) =>
        environment(
          { apps: { api: { ...APP, database: 'orders', pooler } } },
          { poolers: { rw: {} } },
        ),
      'ro',
      'rw',
    ),
    pair('apps.api.role: needs "database"', (role) => app({ role }), 'a', undefined),
    pair(
      'apps.api.placement.tolerations[0]: has a value',
      (operator) => tolerating({ key: 'a', value: 'b', operator }),
      'Exists',
      'Equal',
    ),
    pair(
      'apps.api.placement.tolerations[0]: has tolerationSeconds',
      (effect) => tolerating({ key: 'a', tolerationSeconds: 1, effect }),
      'NoSchedule',
      'NoExecute',
    ),
    pair(
      'databases.Users: the name "Users" is not allowed',
      (name) => environment({ databases: { [name]: DATABASE } }),
      'Users',
      'constructor',
    ),
    pair(
      'podLabels.constructor: the name "constructor" is not allowed',
      (key) => orders({ podLabels: { [key]: 'a' } }),
      'constructor',
      'toString',
    ),
    pair(
      'roles.__proto__: is a name that JavaScript reserves',
      (name) => orders({ roles: JSON.parse(`{"${name}": {}}`) }),
      '__proto__',
      'constructor',
    ),
    pair(
      'parameters: is a Map',
      setting('parameters'),
      new Map([['jit', 1]]),
      Object.assign(Object.create(null), { jit: 1 }),
    ),
    pair(
      'networkPolicies.prometheus.cidr: "x" is not allowed; use a range',
      (cidr) => environment({ networkPolicies: { prometheus: { cidr } } }),
      'x',
      '192.0.2.0/24',
    ),
    pair('replicas: an empty list', (replicas) => environment({ replicas }), [], {}),
    pair(
      'schema: is not a setting',
      (key) => environment({ [key]: './keelson.json' }),
      'schema',
      '$schema',
    ),
  ].map((row) => [row[0], row] as const),
)('%s', (_, row) => expectPair(row));

test('numbers, booleans and trailing slashes are read for what they mean', () => {
  const file = environment(
    { stores: { main: { ...STORE, endpoint: 'https://s3.example.org//' } } },
    { postgres: 17, parameters: { max_connections: 200, jit: false } },
  );
  expect(render(file).environment).toMatchObject({
    stores: { main: { endpoint: 'https://s3.example.org' } },
    databases: { orders: { postgres: '17', parameters: { max_connections: '200', jit: 'false' } } },
  });
});

test.each([
  orders({ ownerPassword: 'hunter2' }),
  orders({ ownerPassword: 2222222 }),
  orders({ superuser: 'hunter2' }),
  orders({ parameters: { primary_conninfo: 'password=hunter2' } }),
  orders({ standbyOf: { server: { host: 'a', user: 'a', password: 'hunter2' } } }),
  orders({ pgHba: ['host all all all ldap ldapbindpasswd=hunter2\n'] }),
  store({ endpoint: 'https://hunter2@s3.example.org' }),
  store({ endpoint: 'key:hunter2@s3.example.org' }),
  store({ endpoint: 'https://s3.example.org?sig=hunter2' }),
  store({ keys: { secretAccessKey: 'hunter2/+' } }),
  store({ keys: { accessKeyId: 'AKIA2222222222222222' } }),
  store({ secretAccessKey: 'hunter2' }),
  app({ dsn: 'postgres://a:hunter2@b/c' }),
  app({ dsn: 'host=a password=hunter2' }),
])('a secret typed into the file is refused and not repeated (%#)', (file) => {
  expect(problemsOf(file)).toHaveLength(1);
  expect(problemsOf(file)[0]).not.toMatch(/hunter2|2222222/);
});

describe('every problem at once', () => {
  const pathsOf = (file: unknown) =>
    problemsOf(file)
      .map((line) => line.split(': ')[0])
      .sort();
  const deeper = { parameters: { shared_buffers: '256Mi' } };
  const DEEPER = 'databases.orders.parameters.shared_buffers';
  const whole = (settings: object, top = {}) =>
    environment(
      {
        apps: { api: { ...APP, database: 'orders', role: 'reader', pooler: 'rw' } },
        databases: { staging: { ...DATABASE, copyOf: { database: 'orders', from: 'undo' } } },
        ...top,
      },
      {
        ...deeper,
        instances: 3,
        synchronous: { number: 2 },
        image: 'a.org/pg:17',
        roles: { reader: {} },
        poolers: { rw: {} },
        restores: [{ id: 'undo', to: 'latest' }],
        retire: ['orders'],
        overrides: { Pooler: {}, ScheduledBackup: {} },
        ...settings,
      },
    );

  test.each([
    ['namespace', { namespace: 'Shop' }],
    ['postgres', { postgres: 17.1 }],
    ['storage', { storage: '20GB' }],
    ['instances', { instances: '3' }],
    ['instnces', { instances: undefined, instnces: 3 }],
    ['backup', { backup: true }],
    ['backup.store', { backup: { store: 'nowhere' } }],
    ['backup.schedule', { backup: { store: 'main', schedule: 'daily' } }],
    ['roles.reader.login', { roles: { reader: { login: 'yes' } } }],
    ['poolers.rw.type', { poolers: { rw: { type: 'w' } } }],
    ['restores[0].to', { restores: [{ id: 'undo', to: 'now' }] }],
    ['parameters.a', { parameters: { ...deeper.parameters, a: null } }],
  ])('a fault in %s hides no other, and invents none', (path, settings) => {
    expect(pathsOf(whole(settings))).toEqual([DEEPER, `databases.orders.${path}`].sort());
  });

  test.each([
    ['name', { name: 'Prod' }],
    [
      'target.kind',
      { target: { kind: 'aks' }, stores: { main: { kind: 'gcs', bucket: 'backups' } } },
    ],
    ['stores.main.bucket', { stores: { main: { ...STORE, bucket: 'A' } } }],
    ['operator.external', { operator: { external: 'yes', namespace: 'pg' } }],
    ['apps.api.database', { apps: { api: { ...APP, database: 'users', role: 'a' } } }],
  ])('a fault in %s hides none in a database', (path, top) => {
    expect(pathsOf(whole({}, top))).toEqual([DEEPER, path].sort());
  });

  test('the object that was given is left as it was', () => {
    const file = whole({ storage: 20 });
    const before = JSON.stringify(file);
    problemsOf(file);
    expect(JSON.stringify(file)).toBe(before);
  });
});

describe('limits', () => {
  const cyclic = orders({});
  cyclic.databases.orders.copyOf = { database: cyclic.databases.orders };
  const nested = (depth: number, wrap: (inner: unknown) => unknown) =>
    Array.from({ length: depth }).reduce(wrap, 1);
  const object = (data: unknown) =>
    environment({ objects: [{ apiVersion: 'a/v1', kind: 'A', metadata: { name: 'a' }, data }] });

  test.each([
    ['databases.orders.copyOf.database: contains itself', cyclic],
    ['is nested over 64 deep', object(nested(100_000, (inner) => [inner]))],
    ['holds over 500000 values', object(nested(40, (inner) => [inner, inner]))],
    ['objects[0].data: is over 1 MiB', object('a'.repeat(LIMITS.textLength + 1))],
    [
      'has 1001 databases, over the limit of 1000',
      environment({ databases: many(1000, DATABASE) }),
    ],
    ['has 10002 objects, over the limit of 10000', orders({ databases: many(10_000, {}) })],
    ['has 1001 restores', orders({ restores: Array(1001).fill({}) })],
    ['is a Promise', Promise.resolve(orders({}))],
    ['holds no environment', undefined],
    ['holds no environment', [orders({})]],
  ])('%s', (message, file) => {
    expect(problemsOf(file)).toEqual([expect.stringContaining(message)]);
  });

  test('an object used twice is no cycle, and real nesting is accepted', () => {
    expect(problemsOf(environment({ databases: many(20, DATABASE) }))).toEqual([]);
    expect(problemsOf(object(nested(50, (inner) => [inner])))).toEqual([]);
  });
});
