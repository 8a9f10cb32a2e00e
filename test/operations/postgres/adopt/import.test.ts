import fc from 'fast-check';
import { asTypeScript } from '../../../../core/typescript-source';
import { typeErrors } from '../../../support/compile';
import { Dice } from '../../../support/random-parts';
import { bucket, cluster, following, IMAGE, imported, object, plugin, rendered } from './fixtures';

function randomSpec({ some, pick, int, text }: Dice) {
  return some({
    instances: int(2, 4),
    description: text(),
    stopDelay: int(1, 100),
    enablePDB: false,
    primaryUpdateMethod: 'switchover',
    serviceAccountTemplate: { metadata: { annotations: { note: text() } } },
    walStorage: { size: '4Gi', ...some({ storageClass: 'fast', resizeInUseVolumes: false }) },
    resources: { limits: { memory: '1Gi', ...some({ 'hugepages-2Mi': '64Mi' }) } },
    affinity: {
      topologyKey: 'rack',
      ...pick({}, { enablePodAntiAffinity: true, podAntiAffinityType: 'required' }),
      ...some({ nodeSelector: { disk: 'ssd' } }),
    },
    env: [
      { name: 'Z', value: text() },
      pick<object>(
        { name: 'A', value: text() },
        { name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } },
      ),
    ],
    inheritedMetadata: { annotations: { note: text() } },
    bootstrap: {
      initdb: {
        database: 'shop',
        owner: 'clerk',
        ...some({ postInitSQL: [text()], secret: { name: 'own' } }),
      },
    },
    postgresql: {
      parameters: { application_name: text() },
      ...some({ pg_hba: ['host all all all md5'], enableAlterSystem: true }),
    },
    managed: {
      roles: [
        {
          name: 'reader',
          ...some({
            login: true,
            comment: text(),
            validUntil: '2030-01-01T00:00:00Z',
            passwordSecret: { name: 'reader' },
          }),
        },
      ],
    },
  });
}

test('an import renders every field of its source, and adds none that a pod would notice', () => {
  const property = fc.property(fc.gen(), (draw) => {
    const source = cluster(randomSpec(new Dice(draw)));
    const { environment, restarts } = imported([source]);
    const [{ spec }] = rendered(environment, 'Cluster');
    const { inheritedMetadata, certificates, bootstrap, managed, enableSuperuserAccess, ...rest } =
      spec;
    const { inheritedMetadata: tags, bootstrap: start, managed: roles, ...wanted } = source.spec;
    expect(rest).toEqual(wanted);
    expect(inheritedMetadata.annotations).toEqual(tags?.annotations);
    expect(bootstrap).toEqual(start ?? { initdb: { database: 'app', owner: 'app' } });
    const defaults = { login: false, connectionLimit: -1, ensure: 'present', inherit: true };
    expect(managed?.roles).toEqual(roles?.roles.map((role) => ({ ...defaults, ...role })));
    expect([certificates.serverCASecret, enableSuperuserAccess]).toEqual([undefined, false]);
    expect(restarts).toEqual(['orders: nothing restarts']);
  });
  fc.assert(property, { seed: 9, numRuns: 40 });
});

test.each([
  [{}, false],
  [{ maxSyncReplicas: 1 }, false],
  [
    { postgresql: { synchronous: { method: 'first', number: 1, dataDurability: 'required' } } },
    { method: 'first', number: 1, failoverQuorum: false },
  ],
  [
    { postgresql: { synchronous: { method: 'any', number: 2, failoverQuorum: true } } },
    { method: 'any', number: 2, failoverQuorum: true },
  ],
])('an import of %j says how it replicates, for a restored Cluster too', (spec, synchronous) => {
  const { environment } = imported([cluster({ instances: 3, ...spec })]);
  const { orders } = environment.databases;
  expect(orders.synchronous).toEqual(synchronous);
  expect(orders.overrides?.Cluster.spec.postgresql).toBeUndefined();
});

test('what the operator and the API server fill in leaves no trace', () => {
  const live = cluster({
    enablePDB: true,
    logLevel: 'info',
    affinity: { podAntiAffinityType: 'preferred' },
    resources: {},
    bootstrap: { initdb: { database: 'app', owner: 'app', encoding: 'UTF8', localeCType: 'C' } },
    monitoring: { customQueriesConfigMap: [{ name: 'cnpg-default-monitoring', key: 'queries' }] },
    postgresql: { parameters: { archive_mode: 'on', log_destination: 'csvlog', work_mem: '8MB' } },
  });
  expect(imported([live]).environment.databases.orders).toEqual({
    namespace: 'shop',
    postgres: '17.4',
    image: IMAGE,
    storage: '5Gi',
    parameters: { work_mem: '8MB' },
    ownerPassword: { secret: 'orders-app' },
    backup: false,
    adopted: { cluster: 'orders' },
  });
});

test('an in-tree backup goes on in the same archive, through the plugin', () => {
  const backup = {
    retentionPolicy: '9d',
    barmanObjectStore: { ...bucket(), serverName: 'v2', tags: { a: 'b' } },
  };
  const { environment, restarts } = imported([
    cluster({ backup }),
    following('ScheduledBackup', 'nightly', { schedule: '0 5 1 * * *' }),
  ]);
  const [{ spec }] = rendered(environment, 'Cluster');
  expect(spec.backup).toBeUndefined();
  expect(spec.plugins[0].parameters.serverName).toBe('v2');
  expect(rendered(environment, 'ObjectStore')[0].spec).toMatchObject({
    retentionPolicy: '9d',
    configuration: { ...bucket('s3://vault/pg'), tags: { a: 'b' } },
  });
  expect(rendered(environment, 'ScheduledBackup')).toMatchObject([
    { metadata: { name: 'nightly' }, spec: { schedule: '0 5 1 * * *', method: 'plugin' } },
  ]);
  expect(restarts[0]).toContain('restarts once');
});

test.each([
  bucket('s3://vault/'),
  { destinationPath: 's3://vault/a', s3Credentials: { inheritFromIAMRole: true } },
  {
    destinationPath: 'gs://vault/a',
    googleCredentials: { applicationCredentials: { name: 'g', key: 'k' } },
  },
  {
    destinationPath: 'https://acct.blob.core.windows.net/vault/a',
    azureCredentials: { connectionString: { name: 'z', key: 'k' } },
  },
])('the ObjectStore for $destinationPath needs no override', (configuration) => {
  const { environment } = imported([
    cluster(plugin('old')),
    object('ObjectStore', 'old', { configuration }),
  ]);
  expect(environment.databases.orders.overrides).toBeUndefined();
  expect(rendered(environment, 'ObjectStore')).toMatchObject([
    { metadata: { name: 'old' }, spec: { configuration } },
  ]);
});

test('Clusters that share an ObjectStore share a store, and keep their archives', () => {
  const { environment } = imported([
    cluster(plugin('old')),
    cluster(plugin('old'), 'stock'),
    object('ObjectStore', 'old', { configuration: bucket() }),
  ]);
  expect(Object.keys(environment.stores)).toEqual(['vault']);
  expect(rendered(environment, 'Cluster').map(({ spec }) => spec.plugins[0].parameters)).toEqual([
    { barmanObjectName: 'orders', serverName: 'orders' },
    { barmanObjectName: 'stock', serverName: 'stock' },
  ]);
});

test('Poolers and Databases keep their names and their fields', () => {
  const dependents = [
    following('Pooler', 'orders-pooler-rw', {
      instances: 2,
      pgbouncer: { pg_hba: ['host all all all md5'] },
    }),
    following('Database', 'books', { name: 'Ledger', owner: 'app', isTemplate: true }),
  ];
  const { environment } = imported([cluster(), ...dependents]);
  for (const dependent of dependents)
    expect(rendered(environment, dependent.kind)).toMatchObject([dependent]);
});

test("a Pooler's template keeps the containers that its CRD requires", () => {
  const template = { spec: { containers: [], nodeSelector: { disk: 'ssd' } } };
  const { environment } = imported([cluster(), following('Pooler', 'pool', { template })]);
  expect(rendered(environment, 'Pooler')[0].spec.template.spec.containers).toEqual([
    { name: 'pgbouncer' },
  ]);
});

test('a Cluster that was recovered from a Backup object is imported', () => {
  const { environment } = imported([
    cluster({ bootstrap: { recovery: { backup: { name: 'b' }, database: 'shop' } } }),
  ]);
  expect(environment.databases.orders.database).toBe('shop');
});

test.each([
  [[cluster({ imageName: undefined })], {}, 'it names no image'],
  [[cluster(plugin('gone'))], {}, 'its ObjectStore "gone" is missing'],
  [[cluster({ backup: { barmanObjectStore: bucket('ftp://x/y') } })], {}, 'cannot be imported'],
  [[{ ...cluster(), kind: 'cluster' }], {}, 'of other kinds: cluster shop/orders'],
  [[cluster(), cluster()], {}, 'is given twice'],
  [[cluster({}, 'orders', { namespace: undefined })], {}, 'give one --namespace'],
  [[cluster()], { clusters: ['order'] }, 'there is no Cluster "order"'],
  [
    [cluster({}, 'orders', { labels: { 'keelson.dev/database': 'orders' } })],
    {},
    'already managed by Keelson',
  ],
])('refusal %#', (objects, request, message) => {
  expect(() => imported(objects, request)).toThrow(message);
});

type Refused = [string, object];
const variable = (name: string, value: string) => ({ env: [{ name, value }] });
const sql = (text: string) => ({ bootstrap: { initdb: { postInitSQL: [text] } } });

test.each([
  "create table logins (kind text CHECK (kind IN ('password','oauth')))",
  'update users SET password = NULL',
  "update users set name = 'a', password=old_password where token = $1",
  "update users set password = '' where kind = 'reset password' and name = 'a'",
  'alter role a password null',
])('SQL without a password is imported: %s', (text) => {
  expect(JSON.stringify(imported([cluster(sql(text))]).environment)).toContain(text);
});

test.each<Refused>([
  ['env.DB_PASSWORD', { env: [{ name: 'DB_PASSWORD', value: 'hunter2' }] }],
  ['env.SMTP_PASS', { env: [{ name: 'SMTP_PASS', value: 'hunter2' }] }],
  ['env.DSN', { env: [{ name: 'DSN', value: 'postgres://a:hunter2@db/app' }] }],
  ['env.AZURE_STORAGE_KEY', variable('AZURE_STORAGE_KEY', 'hunter2')],
  ...[
    'AccountName=a;AccountKey=hunter2==;EndpointSuffix=core.windows.net',
    'BlobEndpoint=https://a.example.org;SharedAccessSignature=sv=1&sig=hunter2',
    'host=db password = hunter2',
    "host=db password=' hunter2'",
    'host=db password=$(PW) sslpassword=hunter2',
    '{"password": "hunter2"}',
  ].map((text): Refused => ['env.CONNECTION_STRING', variable('CONNECTION_STRING', text)]),
  ...[
    'radius radiusservers=r radiussecrets="hunter2"',
    'ldap ldapbasedn=a ldapbindpasswd=hunter2',
  ].map((method): Refused => ['[0]', { postgresql: { pg_hba: [`host all all all ${method}`] } }]),
  ...[
    "create role a password 'hunter2'",
    "create role a password'hunter2'",
    'create role a password $x$hunter2$x$',
    "do $$ begin execute 'create role a password ''hunter2'''; end $$",
    "update users set password = 'hunter2'",
    "update users set password = crypt('hunter2', gen_salt('bf'))",
    "create subscription s connection 'host=db password=hunter2' publication p",
  ].map((text): Refused => ['postInitSQL[0]', sql(text)]),
])('a password in %s is refused, and never repeated', (path, spec) => {
  const attempt = () => imported([cluster(spec)]);
  expect(attempt).toThrow(path);
  expect(attempt).toThrow('valueFrom.secretKeyRef');
  expect(attempt).not.toThrow('hunter2');
});

test('a variable that takes its password from a Secret is imported', () => {
  const env = [
    { name: 'DB_PASSWORD', valueFrom: { secretKeyRef: { name: 'keys', key: 'password' } } },
    { name: 'FDW_PASSWORD', value: '$(DB_PASSWORD)' },
    { name: 'DSN', value: 'postgres://a:$(DB_PASSWORD)@db/app' },
    { name: 'LAST', value: 'host=db password=$(DB_PASSWORD)' },
    { name: 'FIRST', value: "password=$(DB_PASSWORD) sslpassword='$(DB_PASSWORD)' host=db" },
  ];
  expect(rendered(imported([cluster({ env })]).environment, 'Cluster')[0].spec.env).toEqual(env);
});

test('the TypeScript compiles, and its text stays text', () => {
  const texts = ['it\'s "${x}" `y`', 'a\\"b\\', 'line\nbreak\u2028*/'];
  const { environment } = imported([
    cluster({
      bootstrap: { initdb: { postInitSQL: texts } },
      backup: { barmanObjectStore: bucket() },
    }),
  ]);
  const source = asTypeScript(environment);
  const evaluate = new Function(
    'defineEnvironment',
    source.replace(/^[^]*?export default/, 'return'),
  );
  expect(evaluate((given) => given)).toEqual(environment);
  expect(typeErrors({ source })).toEqual({ source: [] });
}, 120_000);
