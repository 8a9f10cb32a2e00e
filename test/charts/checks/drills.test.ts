import { render } from '../../../charts/environment/render';
import { starter } from '../../../project/init/starter';
import { environment, expectPair, orders, pair, warningsOf } from '../../support/refusals';

const IMAGE = { commandImage: 'example.org/keelson:1' };
const point = (recoveryPoint: string, more: object = {}) =>
  orders({ objectives: { recoveryPoint }, ...more });
const objectsOf = (input: unknown, kind: string): any[] =>
  render(input).units.flatMap(({ objects }) => objects.filter((object) => object.kind === kind));

test.each([
  pair('drill: has no backups', (backup) => orders({ drill: true, backup }), false, {
    store: 'main',
  }),
  pair(
    'drill: needs PostgreSQL 14',
    (postgres) => orders({ drill: true, postgres }),
    '13.22',
    '14.19',
  ),
  pair(
    'drill: takes the name "orders-drill"',
    (key) =>
      environment(
        {
          replicas: {
            [key]: { namespace: 'bi', intent: 'verify', source: { database: 'orders' } },
          },
        },
        { drill: true },
      ),
    'orders-drill',
    'drill',
  ),
  pair('objectives: cannot be met without backups', (backup) => point('5m', { backup }), false, {
    store: 'main',
  }),
  pair('objectives.recoveryPoint: 29 s cannot be met', point, '29s', '30s'),
  pair('objectives.recoveryPoint: 0 s cannot be met', point, '0', '1d'),
  ...['0', '5min', '1h'].map((bad) =>
    pair(
      'objectives.recoveryPoint: 5 min cannot be met, since archive_timeout',
      (given) => point('5m', { parameters: { ARCHIVE_TIMEOUT: given } }),
      bad,
      290,
    ),
  ),
  pair(
    'objectives.recoveryPoint: 1 min cannot be met',
    (given) =>
      point('1m', {
        overrides: {
          Cluster: { spec: { postgresql: { parameters: { archive_timeout: given } } } },
        },
      }),
    '2min',
    '30s',
  ),
  pair(
    'objectives.recoveryTime: 59 s is less',
    (recoveryTime) => orders({ objectives: { recoveryTime } }),
    '59s',
    '1m',
  ),
])('refuses: %s', (...given) => expectPair(given as any));

test.each([
  ['30s', '20s'],
  ['5m', '240s'],
  ['1h', undefined],
])('a recovery point of %s sets archive_timeout to %s', (given, timeout) => {
  expect(objectsOf(point(given), 'Cluster')[0].spec.postgresql?.parameters?.archive_timeout).toBe(
    timeout,
  );
});

test('a file is told if nothing would run its drill, or measure its objectives', () => {
  expect(warningsOf(orders({ drill: true }))).toEqual([
    expect.stringContaining('set "commandImage"'),
  ]);
  expect(warningsOf(point('5m'))).toEqual([expect.stringContaining('add drill: true')]);
  expect(
    warningsOf(environment(IMAGE, { drill: true, objectives: { recoveryPoint: '5m' } })),
  ).toEqual([]);
});

test('drill: false renders nothing', () => {
  expect(render(orders({ drill: false })).units).toEqual(render(orders({})).units);
});

test("a drill reads with the keys that only read, and has the database's checks, size and window", () => {
  const settings = {
    drill: { checks: ['SELECT 2 > 1'] },
    checks: ['SELECT true'],
    walStorage: '4Gi',
    backup: { store: 'main', retention: '2w' },
  };
  const [plan] = render(orders(settings)).sync.replicas;
  expect(plan).toMatchObject({
    namespace: 'shop',
    storage: '24Gi',
    window: 14 * 86_400,
    checks: [{ sql: 'SELECT true' }, { sql: 'SELECT 2 > 1' }],
  });
  expect(JSON.stringify(plan!.objects)).toContain('"reader"');
  expect(JSON.stringify(plan!.objects)).not.toContain('"keys"');
});

test('each namespace has its own CronJob, and no other account gets a right there but to list Backups', () => {
  const other = {
    namespace: 'crm',
    postgres: '17.10',
    storage: '1Gi',
    backup: { store: 'main' },
    drill: true,
  };
  const replicas = { far: { namespace: 'bi', intent: 'verify', source: { database: 'orders' } } };
  const input = environment(
    { ...IMAGE, sync: { schedule: '@hourly' }, replicas, databases: { other } },
    { drill: true },
  );
  expect(
    objectsOf(input, 'CronJob')
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
      .sort(),
  ).toEqual(['crm/keelson-drills', 'keelson-sync/keelson-sync', 'shop/keelson-drills']);
  const foreign = objectsOf(input, 'RoleBinding').filter(
    ({ metadata, subjects }) => metadata.namespace === 'shop' && subjects[0].namespace !== 'shop',
  );
  expect(foreign.map(({ metadata }) => metadata.name)).toEqual(['keelson-sync-backups']);
  const plans = objectsOf(input, 'ConfigMap').map(({ data }) => JSON.parse(data['plan.json']));
  expect(plans.filter(({ owner }) => owner).map(({ key }) => key)).toEqual([
    'orders-drill',
    'other-drill',
  ]);
});

test('the starter shows the line', () => {
  expect(starter({}).text).toMatch(/^ {6}backup: .*\n {6}\/\/ drill: true,/m);
});

test("an override of the shared CronJob is not asked of a drill's", () => {
  const replicas = { far: { namespace: 'bi', intent: 'verify', source: { database: 'orders' } } };
  const sync = {
    schedule: '@hourly',
    overrides: { 'CronJob/keelson-sync': { spec: { suspend: true } } },
  };
  const cronJobs = objectsOf(environment({ ...IMAGE, sync, replicas }, { drill: true }), 'CronJob');
  expect(cronJobs.filter(({ spec }) => spec.suspend).map(({ metadata }) => metadata.name)).toEqual([
    'keelson-sync',
  ]);
});
