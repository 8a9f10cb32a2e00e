// An import keeps the meaning of its source, or says what it could not keep.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { render } from '../../../../charts/environment/render';
import { BARMAN_PLUGIN } from '../../../../core/names';
import { withValueAt } from '../../../../core/path';
import { parseManifests } from '../../../../operations/postgres/adopt/manifests';
import { requireAdoptable } from '../../../../operations/postgres/restore/adoption';
import { bucket, cluster, following, imported, object, plugin, rendered } from './fixtures';

const source = (name: string): any =>
  parseManifests([
    { name, bytes: fs.readFileSync(path.join(__dirname, `manifests/${name}.yaml`)) },
  ]);

/** A file's objects, with values set at paths such as `[0].spec.instances`. */
const objectsOf = (name: string, edits = {}): any[] =>
  Object.entries(edits).reduce(
    (all, [at, value]) => withValueAt(all, at, value),
    source(name).objects,
  );

function outcome(objects: any[]) {
  const { environment, warnings } = imported(objects);
  const first = (kind: string) => rendered(environment, kind)[0];
  const said = warnings.join('\n');
  expect(said).not.toContain('will differ');
  return { environment, said, first, orders: environment.databases.orders };
}

describe('a schedule', () => {
  const scheduled = (schedule: string) =>
    outcome(objectsOf('every-schedule', { '[2].spec.schedule': schedule }));

  test.each([
    ['five-field-schedule', '0 0 3 * * *', 'runs daily at 03:00 UTC'],
    ['every-schedule', '0 0 */12 * * *', 'the same interval, but by the clock'],
  ])('in %s becomes %s', (name, schedule, warning) => {
    const { first, said } = outcome(objectsOf(name));
    expect(first('ScheduledBackup').spec.schedule).toBe(schedule);
    expect(said).toContain(warning);
  });

  test.each([
    ['0 3 * * *', '0 3 * * * *', 'runs every hour, at 03:00'],
    ['0 0 3 1 *', '0 0 3 1 * *', 'hour 3 (UTC), day 1'],
    ['@every 1h60m', '0 0 */2 * * *', 'the same interval'],
    ['@every 0.5h', '0 */30 * * * *', 'the same interval'],
    ['@every 168h', '0 0 0 * * 0', 'the same interval'],
    ['@every 7h', '@every 7h', 'the setting "0 0 */8 * * *" only says when'],
    ['@every 36h0ms', '@every 129600s', 'an override keeps it'],
  ])('of %j becomes %j', (given, schedule, warning) => {
    const { first, said } = scheduled(given);
    expect(first('ScheduledBackup').spec.schedule).toBe(schedule);
    expect(said).toContain(warning);
  });

  test.each([
    ['0 0 3 * * 1', '0 0 3 * * 1'],
    ['@daily', '0 0 0 * * *'],
  ])('of %j draws no warning', (given, schedule) => {
    const { first, said } = scheduled(given);
    expect(first('ScheduledBackup').spec.schedule).toBe(schedule);
    expect(said).not.toContain('ScheduledBackup');
  });
});

describe("the owner's Secret", () => {
  test.each([
    [{}, 'orders-app'],
    [{ '[0].spec.bootstrap.initdb.secret.name': 'first' }, 'first'],
    [{ '[0].spec.bootstrap': undefined, '[0].spec.managed.roles[0].name': 'app' }, 'orders-app'],
  ])('is that of its managed role, given %j', (edits, former) => {
    const objects = objectsOf('owner-in-managed-roles', edits);
    const { environment, first, said, orders } = outcome(objects);
    expect(orders.ownerPassword).toEqual({ secret: 'orders-login' });
    expect(first('Cluster').spec.bootstrap.initdb.secret).toEqual({ name: 'orders-login' });
    expect(said).toContain(`move any client that reads "${former}"`);
    // The operator fills in a bootstrap that is missing.
    const { bootstrap = { initdb: { database: 'app', owner: 'app' } } } = objects[0].spec;
    const live = withValueAt(objects[0], 'spec.bootstrap', bootstrap);
    expect(() => requireAdoptable(render(environment).databases[0]!, live)).not.toThrow();
  });

  test('draws no warning if both name it', () => {
    const edits = { '[0].spec.bootstrap.initdb.secret.name': 'orders-login' };
    expect(outcome(objectsOf('owner-in-managed-roles', edits)).said).not.toContain('two Secrets');
  });
});

test('a setting may depend on a field that only an override holds', () => {
  const objects = objectsOf('pod-selector-refs');
  expect(outcome(objects).first('Cluster').spec).toMatchObject(objects[0].spec);
  const synchronous = { method: 'first', number: 1, standbyNamesPre: ['elsewhere'] };
  expect(
    outcome([cluster({ postgresql: { synchronous } })]).first('Cluster').spec.postgresql,
  ).toMatchObject({ synchronous });
});

test.each([
  ['cnpg.io/skipEmptyWalArchiveCheck', undefined, false],
  ['pulumi.com/replaceUnready', 'true', false],
  ['cnpg.io/skipEmptyWalArchiveCheck', 'disabled', true],
])('the annotation %s (%s) is kept: %s', (key, value, kept) => {
  const edits = value && { '[0].metadata.annotations': { [key]: value } };
  const { first, said } = outcome(objectsOf('skip-empty-wal-archive-check', edits || {}));
  expect([key in first('Cluster').metadata.annotations, !said.includes(key)]).toEqual([kept, kept]);
});

test('a document that is no object is skipped, and named', () => {
  const { objects, warnings } = source('other-yaml');
  expect(outcome(objects).orders.instances).toBe(2);
  expect(warnings).toEqual([expect.stringContaining('skipped: other-yaml: document 2')]);
});

test('aliases that multiply are refused', () => {
  expect(() => source('alias-expansion')).toThrow(/^alias-expansion cannot be read: its aliases/);
});

describe('another plugin', () => {
  const SCHEDULE = /orders-nightly backs up with the plugin "pgbackrest.example.org".*elsewhere/;

  test.each([
    {},
    { '[0].spec.plugins[1]': { name: BARMAN_PLUGIN, parameters: { barmanObjectName: 'a' } } },
  ])('stays the only archiver, given %j', (edits) => {
    const objects = objectsOf('another-archiver', edits);
    const { first, said } = outcome(objects);
    expect(first('Cluster').spec.plugins).toMatchObject(objects[0].spec.plugins);
    expect(said).toMatch(/the plugin "pgbackrest.example.org".*cannot restore from/);
    expect(said).toMatch(SCHEDULE);
    expect(said).not.toMatch(/no archive|no store/);
  });

  test('that only takes backups leaves the archive to Keelson', () => {
    const name = 'pgbackrest.example.org';
    const edits = { '[0].spec.plugins[1]': { name }, '[2].spec.pluginConfiguration': { name } };
    const { orders, said } = outcome(objectsOf('every-schedule', edits));
    expect(orders.backup.store).toBe('backups');
    expect(said).toMatch(SCHEDULE);
    expect(said).not.toContain('cannot restore');
  });
});

test('a bare no is false', () => {
  const { orders, first } = outcome(objectsOf('yaml-1-1-booleans'));
  expect([orders.superuser, first('Cluster').spec.enableSuperuserAccess]).toEqual([
    undefined,
    false,
  ]);
});

test('parameters that YAML made booleans or numbers are spelt as their servers spell them', () => {
  const { orders } = outcome([
    cluster({ postgresql: { parameters: { huge_pages: false, max_connections: 50 } } }),
    following('Pooler', 'pool', { pgbouncer: { parameters: { log_stats: true } } }),
  ]);
  expect(orders.parameters).toEqual({ huge_pages: 'off', max_connections: '50' });
  expect(orders.poolers.pool.parameters).toEqual({ log_stats: '1' });
  expect(orders.overrides).toBeUndefined();
});

test('a field without a value is absent', () => {
  const empty = cluster({ certificates: { serverCASecret: null } }, 'orders', { labels: null });
  expect(imported([empty])).toEqual(imported([cluster()]));
});

test.each([
  [undefined, false],
  ['https://s3.cn-north-1.amazonaws.com.cn:443/', false],
  ['https://amazonaws.com.example.org', true],
  ['https://minio-1.eu-west-1.elb.amazonaws.com', true],
])('encryption at the endpoint %s draws a warning: %s', (endpoint, warns) => {
  const edits = endpoint ? { '[1].spec.configuration.endpointURL': endpoint } : {};
  expect(outcome(objectsOf('encryption-on-amazon-s3', edits)).said.includes('key service')).toBe(
    warns,
  );
});

test('a plugin that the source does not show is said to be assumed', () => {
  const objects = objectsOf('plugin-assumed-installed');
  const { said, environment } = outcome(objects);
  expect(said).toMatch(/takes to be installed.*certificates: 'self-signed'/);
  const { units } = render({ ...environment, plugin: { certificates: 'self-signed' } });
  expect(units.length).toBeGreaterThan(render(environment).units.length);
  const store = object('ObjectStore', 'other', { configuration: bucket() });
  expect(outcome([...objects, store]).said).not.toContain('to be installed');
  expect(outcome([cluster()]).said).not.toContain('to be installed');
});

test('a Backup object that it was recovered from is left out, and named', () => {
  const { first, said } = outcome(objectsOf('recovered-from-a-backup-object'));
  expect(first('Cluster').spec.bootstrap.recovery.backup).toBeUndefined();
  expect(said).toMatch(/bootstrap.recovery.backup is left out, since it is never read again/);
});

const store = object('ObjectStore', 'old', { configuration: bucket() });
const [archiver] = plugin('old').plugins;

test.each([
  ['turned off', [cluster({ plugins: [{ ...archiver, enabled: false }] })]],
  ['gets isWALArchiver', [cluster({ plugins: [{ ...archiver, isWALArchiver: false }] }), store]],
  [
    'spec.backup.retentionPolicy',
    [cluster({ ...plugin('old'), backup: { retentionPolicy: '7d' } }), store],
  ],
  [
    'gets method "plugin"',
    [cluster(plugin('old')), store, following('ScheduledBackup', 'a', { schedule: '@daily' })],
  ],
  [
    'takes volume snapshots',
    [cluster(), following('ScheduledBackup', 'a', { method: 'volumeSnapshot' })],
  ],
  [
    '"retain"',
    [
      cluster(),
      following('Database', 'a', { name: 'a', owner: 'app', databaseReclaimPolicy: 'delete' }),
    ],
  ],
  ['"walStorage" outside "spec"', [{ ...cluster(), walStorage: { size: '1Gi' } }]],
  ['${VARIABLE} in spec.description', [cluster({ description: '${TEAM}' })]],
  ['should own: ObjectStore shop/old', [cluster(), store]],
  ['should own: Pooler shop/a', [cluster(), object('Pooler', 'a', { cluster: { name: 'gone' } })]],
])('what changes or is left out is named: %s', (warning, objects) => {
  expect(outcome(objects).said).toContain(warning);
});

test('nothing is said of a Cluster that was not asked for', () => {
  const stock = cluster({ ...plugin('old'), description: '${TEAM}' }, 'stock');
  const pooler = object('Pooler', 'a', { cluster: { name: 'stock' } });
  expect(imported([cluster(), stock, store, pooler], { clusters: ['orders'] })).toEqual(
    imported([cluster()]),
  );
});

describe('a bootstrap that is long over', () => {
  test('may have read the archive that the Cluster writes', () => {
    const objects = objectsOf('recovered-from-its-own-archive');
    expect(outcome(objects).first('Cluster').spec.bootstrap).toEqual(objects[0].spec.bootstrap);
  });

  test('may be the initdb of a primary that became a standby', () => {
    const replica = { enabled: true, source: 'new' };
    const externalClusters = [{ name: 'new', connectionParameters: { host: 'new' } }];
    expect(outcome([cluster({ replica, externalClusters })]).first('Cluster').spec.replica).toEqual(
      replica,
    );
  });

  test('does not excuse a standby that follows its own archive', () => {
    const edits = { '[0].spec.replica': { enabled: true, source: 'before' } };
    expect(() => imported(objectsOf('recovered-from-its-own-archive', edits))).toThrow(
      'read and write one archive',
    );
  });
});

describe('a refusal', () => {
  const messageOf = (objects: any[], request = {}): string => {
    try {
      imported(objects, request);
    } catch (error) {
      return (error as Error).message;
    }
    throw new Error('it was imported');
  };
  const inTree = (configuration) => cluster({ backup: { barmanObjectStore: configuration } });
  const pooler = (name, parameters) => following('Pooler', name, { pgbouncer: { parameters } });
  const schedule = (name, given) => following('ScheduledBackup', name, { schedule: given });
  const database = (name, given) => following('Database', name, { name: given, owner: 'app' });

  test.each<[RegExp, any[], object?]>([
    [
      /^ObjectStore shop\/archive, spec.configuration.destinationPath and .*write its value out/,
      objectsOf('advice-that-import-cannot-take'),
    ],
    [
      /^Cluster shop\/orders, spec.backup.barmanObjectStore.destinationPath: a \$/,
      [inTree(bucket('s3://vault/${ENV}'))],
    ],
    [
      /orders, spec.backup.barmanObjectStore.endpointURL: /,
      [inTree({ ...bucket(), endpointURL: 'minio' })],
    ],
    [
      /barmanObjectStore: .*add --target gke/,
      [inTree({ destinationPath: 'gs://vault', googleCredentials: { gkeEnvironment: true } })],
    ],
    [
      /ObjectStore shop\/old, spec.retentionPolicy: /,
      [cluster(plugin('old')), withValueAt(store, 'spec.retentionPolicy', '1y')],
    ],
    [
      /orders, spec.postgresql.parameters.work_mem: /,
      [cluster({ postgresql: { parameters: { work_mem: '4 apples' } } })],
    ],
    [
      /orders, spec.postgresql.pg_hba\[0\]: /,
      objectsOf('pod-selector-refs', { '[0].spec.podSelectorRefs': [] }),
    ],
    [
      /spec.primaryUpdateStrategy: .* raise spec.instances/,
      [cluster({ primaryUpdateStrategy: 'supervised' })],
    ],
    [/orders, spec.enableSuperuserAccess: "no"/, [cluster({ enableSuperuserAccess: 'no' })]],
    [/orders, spec.storage: /, [cluster({ storage: { size: 5 } })]],
    [/orders, spec.instanses: /, [cluster({ instanses: 2 })]],
    [
      /roles.app.login: .*give the role login: true/,
      [cluster({ managed: { roles: [{ name: 'app' }] } })],
    ],
    [/orders, spec.env.DB_PASSWORD\n/, [cluster({ env: [{ name: 'DB_PASSWORD', value: 'a' }] })]],
    [
      /Pooler shop\/b, spec.pgbouncer.parameters.nonsense: /,
      [cluster(), pooler('a', {}), pooler('b', { nonsense: '1' })],
    ],
    [
      /ScheduledBackup shop\/b, spec.schedule: .*use six cron fields/,
      [inTree(bucket()), schedule('a', '@daily'), schedule('b', '@every day')],
    ],
    [
      /Database shop\/b, spec(.name)?: "postgres"/,
      [cluster(), database('a', 'a'), database('b', 'postgres')],
    ],
    [
      /Database shop\/b, spec.name: is also that of Database shop\/a/,
      [cluster(), database('a', 'a'), database('b', 'a')],
    ],
    [/--name: "Not A Name"/, [cluster()], { name: 'Not A Name' }],
  ])('names the source: %s', (message, objects, request = {}) => {
    const text = messageOf(objects, request);
    expect(text).toMatch(message);
    expect(text).not.toMatch(/databases\.|stores\.|overrides|gitops/);
  });

  test('offers a draft, which has the overrides and lists what is left to do', () => {
    const objects = [cluster({ primaryUpdateStrategy: 'supervised', stopDelay: 5 })];
    expect(messageOf(objects)).toContain('--draft');
    const { environment, problems } = imported(objects, { draft: true });
    expect(problems).toEqual([expect.stringMatching(/^databases.orders.update.strategy: /)]);
    const corrected = withValueAt(environment, 'databases.orders.instances', 2);
    expect(rendered(corrected, 'Cluster')[0].spec.stopDelay).toBe(5);
  });

  test.each([{ storage: { size: 5 } }, { env: [{ name: 'DB_PASSWORD', value: 'a' }] }])(
    'of %j holds for a draft too',
    (spec) => {
      expect(messageOf([cluster(spec)], { draft: true })).toMatch(
        /^nothing was written(?![^]*--draft)/,
      );
    },
  );
});
