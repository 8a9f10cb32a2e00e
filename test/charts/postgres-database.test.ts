import { App, Chart, Cron, Testing } from 'cdk8s';
import { CronJob, Deployment } from 'cdk8s-plus-28';
import { Application, environmentOf, PostgresDatabase, render, secretsIn } from 'keelson';
import { describeObject } from '../../core/manifest';
import { S3 } from './units/support';

const ORDERS = {
  name: 'orders',
  namespace: 'shop',
  postgres: '17.10',
  instances: 3,
  storage: '20Gi',
  backup: false,
} as const;
const environment: any = {
  name: 'prod',
  target: { kind: 'kubernetes', context: 'prod' },
  stores: { main: S3 },
  networkPolicies: { databases: { orders: {} } },
};
const BACKED = { ...ORDERS, backup: { store: 'main' }, environment };

let chart: Chart;
beforeEach(() => void (chart = Testing.chart()));
const find = (label: string) =>
  Testing.synth(chart).find((object) => describeObject(object) === label);

test('it holds what the same entry of a file renders, protection included, and no operator', () => {
  const orders = new PostgresDatabase(chart, 'Orders', BACKED);
  orders.addPooler('rw', { poolMode: 'transaction' });
  orders.addDatabase('reports');
  const { name, environment: shared, ...entry } = BACKED;
  const added = { poolers: { rw: { poolMode: 'transaction' } }, databases: { reports: {} } };
  const units = render({ ...shared, databases: { [name]: { ...entry, ...added } } }).units.filter(
    (unit) => ['admission', 'database-orders'].includes(unit.name),
  );
  expect(Testing.synth(chart)).toEqual(units.flatMap(({ objects }) => objects));
  expect(secretsIn(chart)).toEqual(units.flatMap(({ secrets }) => secrets));
  expect(find('Cluster shop/orders').metadata.annotations['keelson.dev/protected']).toBe('true');
  expect(orders.warnings).toMatchObject([{ path: 'environment.recoveryKey' }]);
});

test.each([
  [{ instances: -1 }, 'instances: -1 is not allowed; use a whole number from 1 to 100'],
  [{ name: 'Orders' }, /\n {2}name: .*lower-case/],
  [{ namespace: 'a b' }, /props:\n {2}namespace: "a b" [^\n]*$/],
  [{ instance: 3 }, 'did you mean "instances"'],
  [{ parameters: { archive_command: 'true' } }, /parameters.archive_command: /],
  [{ backup: { store: 'main' } }, /backup.store: "main"/],
  [{ environment: { ...environment, name: 'A' } }, /environment.name: "A"/],
  [
    { environment: { ...environment, stores: { main: { kind: 'in-cluster' } } } },
    'use an environment file',
  ],
  [{ copyOf: { database: 'other' } }, 'use "copyOf.archive"'],
])('the constructor refuses %j', (props, message) => {
  expect(() => new PostgresDatabase(chart, 'Orders', { ...ORDERS, ...props } as any)).toThrow(
    message,
  );
});

test('an addition that is refused changes nothing', () => {
  const orders = new PostgresDatabase(chart, 'Orders', { ...ORDERS, poolers: { rw: {} } });
  const before = Testing.synth(chart);
  expect(() => orders.addPooler('ro', { instances: 0 })).toThrow('poolers.ro.instances: 0');
  expect(() => orders.addPooler('rw')).toThrow('poolers.rw: exists already');
  expect(() => orders.connection({ pooler: 'ro' })).toThrow('"ro" is not a pooler of orders');
  expect(Testing.synth(chart)).toEqual(before);
});

test('connection() wires an Application', () => {
  const orders = new PostgresDatabase(chart, 'Orders', { ...ORDERS, roles: { reports: {} } });
  orders.addPooler('rw');
  const database = orders.connection({ role: 'reports', pooler: 'rw', verifyTls: true });
  new Application(chart, 'Api', {
    name: 'api',
    namespace: 'shop',
    image: 'a:1',
    port: 80,
    database,
  });
  expect(find('Deployment shop/api').spec.template.spec.containers[0].env).toEqual(
    expect.arrayContaining([
      { name: 'PGHOST', value: 'orders-pooler-rw.shop.svc' },
      { name: 'PGSSLMODE', value: 'verify-full' },
      {
        name: 'PGPASSWORD',
        valueFrom: { secretKeyRef: { name: 'orders-role-reports', key: 'password' } },
      },
    ]),
  );
});

test("connect() gives a workload of the user's its Secret, and lets its pods in", () => {
  const orders = new PostgresDatabase(chart, 'Orders', BACKED);
  const containers = [{ image: 'web:1' }];
  const metadata = { name: 'web', namespace: 'front' };
  orders.connect(
    new Deployment(chart, 'Web', { metadata, containers, initContainers: containers }),
  );
  const nightly = { name: 'nightly', namespace: 'front' };
  orders.connect(
    new CronJob(chart, 'Nightly', { metadata: nightly, containers, schedule: Cron.daily() }),
  );

  const { metadata: pod, spec } = find('Deployment front/web').spec.template;
  for (const { envFrom } of [...spec.containers, ...spec.initContainers])
    expect(envFrom).toEqual([{ secretRef: { name: 'web-orders-connection' } }]);
  expect(secretsIn(chart).filter(({ namespace }) => namespace === 'front')).toMatchObject([
    { name: 'web-orders-connection' },
    { name: 'nightly-orders-connection' },
  ]);
  const [, clients] = find('NetworkPolicy shop/database-orders').spec.ingress;
  expect(clients.from[0].podSelector).toEqual({ matchLabels: pod.labels });
  expect(() => orders.connect(new Deployment(chart, 'Lost', { containers }))).toThrow(
    'has no namespace',
  );
  expect(() => orders.connect(new Deployment(chart, 'Bare', { metadata }))).toThrow(
    'has no container',
  );
});

test('two in one chart share their policies, and the commands see both as one environment', () => {
  const orders = new PostgresDatabase(chart, 'Orders', BACKED);
  new PostgresDatabase(chart, 'Users', { ...BACKED, name: 'users' });
  orders.addPooler('rw');
  const whole = render(environmentOf(chart)).units.flatMap(({ objects }) => objects);
  const byName = (objects: any[]) =>
    objects.toSorted((a, b) => describeObject(a).localeCompare(describeObject(b)));
  expect(byName(Testing.synth(chart))).toEqual(byName(whole));
  expect(() => new PostgresDatabase(chart, 'Again', BACKED)).toThrow(
    'as test/Orders does; rename one',
  );
});

test('databases of two environments are not taken for one', () => {
  const app = new App();
  expect(() => environmentOf(app)).toThrow('the app holds no PostgresDatabase');
  for (const name of ['prod', 'staging'])
    new PostgresDatabase(new Chart(app, name), 'Orders', {
      ...BACKED,
      environment: { ...environment, name },
    });
  expect(() => environmentOf(app)).toThrow(
    'staging/Orders has another "environment" than prod/Orders',
  );
});
