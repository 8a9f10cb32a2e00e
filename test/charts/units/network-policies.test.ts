import type { Rendering } from 'keelson';
import { allows, type End, type Pod, policiesOn } from './policy-evaluator';
import { all, API, names, one, ORDERS, problemsOf, renderWith, S3, unit } from './support';

const pod = (namespace: string, labels = {}): Pod => ({ namespace, labels });
const named = (namespace: string, name: string, instance = name) =>
  pod(namespace, { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': instance });
const member = (namespace: string, database: string, labels = {}) =>
  pod(namespace, { 'keelson.dev/database': database, ...labels });
const ofCluster = (cluster: string, labels: object) =>
  member('shop', 'orders', { 'cnpg.io/cluster': cluster, ...labels });

const ENDS = {
  instance: ofCluster('orders', { 'cnpg.io/podRole': 'instance' }),
  restored: ofCluster('orders-undo', { 'cnpg.io/podRole': 'instance' }),
  job: ofCluster('orders-undo', { 'cnpg.io/jobRole': 'full-recovery' }),
  pooler: ofCluster('orders', { 'cnpg.io/podRole': 'pooler' }),
  reader: member('shop', 'orders', { 'keelson.dev/task': 'archive' }),
  neighbour: member('shop', 'billing'),
  namesake: member('other', 'orders'),
  copy: member('staging', 'copy'),
  foreignCluster: pod('other', { 'cnpg.io/cluster': 'theirs' }),
  operator: named('cnpg-system', 'cloudnative-pg'),
  plugin: pod('cnpg-system', { app: 'barman-cloud' }),
  certManager: named('cert-manager', 'cert-manager'),
  injector: named('cert-manager', 'cainjector', 'cert-manager'),
  certWebhook: named('cert-manager', 'webhook', 'cert-manager'),
  store: named('keelson-store', 'seaweedfs', 'main'),
  api: named('web', 'api'),
  terdut: named('shop', 'terdut-server', 'alerts'),
  reports: pod('reports', { role: 'reader' }),
  stranger: pod('reports'),
  prometheus: pod('monitoring'),
  dns: pod('kube-system'),
  apiServer: '192.0.2.1',
  internet: '203.0.113.9',
} satisfies Record<string, End>;

type Row = [from: keyof typeof ENDS, to: keyof typeof ENDS, port: number, protocol?: string];

const rendering = renderWith(
  { poolers: { rw: {} } },
  {
    monitoring: true,
    networkPolicies: {
      apiServer: { cidrs: ['192.0.2.0/28'] },
      databases: { orders: { clients: [{ namespace: 'reports', labels: { role: 'reader' } }] } },
      apps: { api: { egress: [{ port: 587 }], clients: [{ namespace: 'reports' }] } },
    },
    stores: { main: { kind: 'in-cluster' } },
    databases: {
      billing: { ...ORDERS, backup: false },
      copy: { ...ORDERS, namespace: 'staging', backup: false, copyOf: { database: 'orders' } },
    },
    apps: {
      api: { ...API, namespace: 'web', database: 'orders', pooler: 'rw' },
      alerts: {
        ...API,
        kind: 'terdut',
        database: 'orders',
        hostname: 'alerts.example.org',
        passwordLogin: true,
        ntfy: { url: 'https://ntfy.example.org:8443' },
      },
    },
  },
);
const policies = all(rendering, 'NetworkPolicy');
const passes = (...[from, to, port, protocol]: Row) =>
  allows(policies, ENDS[from], ENDS[to], port, protocol);

const MEMBERS = ['instance', 'restored', 'job', 'pooler', 'reader'] as const;
const OPERATORS = ['operator', 'plugin', 'certManager', 'injector', 'certWebhook'] as const;

test.each([...MEMBERS, ...OPERATORS, 'store', 'api', 'terdut'] as const)(
  'one policy binds the %s, so nothing below passes for want of one',
  (name) => expect(policiesOn(policies, ENDS[name])).toHaveLength(1),
);

test.each<Row>([
  ['apiServer', 'operator', 9443],
  ['apiServer', 'certWebhook', 10250],
  ['apiServer', 'instance', 8000],
  ['operator', 'instance', 8000],
  ['operator', 'restored', 5432],
  ['operator', 'foreignCluster', 8000],
  ['operator', 'plugin', 9090],
  ['restored', 'instance', 8000],
  ['instance', 'pooler', 5432],
  ...MEMBERS.flatMap((name): Row[] => [
    [name, 'instance', 5432],
    [name, 'store', 8333],
  ]),
  ...[...MEMBERS, ...OPERATORS].flatMap((name): Row[] => [
    [name, 'apiServer', 443],
    [name, 'apiServer', 6443],
    [name, 'dns', 53],
    [name, 'dns', 53, 'UDP'],
  ]),
  ['copy', 'store', 8333],
  ['api', 'pooler', 5432],
  ['api', 'restored', 5432],
  ['api', 'dns', 53, 'UDP'],
  ['api', 'internet', 587],
  ['terdut', 'instance', 5432],
  ['terdut', 'internet', 8443],
  ['internet', 'terdut', 8080],
  ['stranger', 'api', 8080],
  ['reports', 'instance', 5432],
  ['prometheus', 'instance', 9187],
  ['prometheus', 'pooler', 9127],
  ['prometheus', 'operator', 8080],
  ['prometheus', 'certManager', 9402],
])('%s reaches %s on %d', (...row) => expect(passes(...row)).toBe(true));

test.each<Row>([
  ['stranger', 'instance', 5432],
  ['neighbour', 'instance', 5432],
  ['namesake', 'instance', 5432],
  ['copy', 'instance', 5432],
  ['prometheus', 'instance', 5432],
  ['internet', 'instance', 8000],
  ['api', 'instance', 8000],
  ['api', 'neighbour', 5432],
  ['api', 'store', 8333],
  ['api', 'internet', 443],
  ['internet', 'api', 8080],
  ['neighbour', 'store', 8333],
  ['plugin', 'store', 8333],
  ['stranger', 'plugin', 9090],
  ['stranger', 'operator', 8080],
  ['instance', 'internet', 443],
  ['instance', 'internet', 5432],
])('%s does not reach %s on %d', (...row) => expect(passes(...row)).toBe(false));

const withPolicies = (orders = {}, more = {}) =>
  renderWith(orders, {
    networkPolicies: { apiServer: { cidrs: ['192.0.2.0/28'] } },
    ...more,
  });
const reaches = (from: Rendering, to: End, port: number) =>
  allows(all(from, 'NetworkPolicy'), ENDS.job, to, port);

test('there are none unless asked for, and none for operators that are not ours', () => {
  expect(all(renderWith(), 'NetworkPolicy')).toEqual([]);
  const external = { external: true };
  const more = { networkPolicies: true, operator: external, plugin: external };
  expect(names(all(renderWith({}, more), 'NetworkPolicy'))).toEqual(['database-orders']);
});

test('by default the API server may be anywhere, and the status port stays closed', () => {
  const open = all(renderWith({}, { networkPolicies: true }), 'NetworkPolicy');
  expect(allows(open, ENDS.instance, ENDS.internet, 6443)).toBe(true);
  for (const port of [5432, 8000, 9187]) {
    expect(allows(open, ENDS.prometheus, ENDS.instance, port)).toBe(false);
  }
});

test.each([
  [S3, 443],
  [{ ...S3, endpoint: 'http://minio.example.org' }, 80],
  [{ ...S3, endpoint: 'https://minio.example.org:9000/' }, 9000],
  [{ kind: 'azure', account: 'shop', container: 'backups', credentialsSecret: 'keys' }, 443],
])('the port of the store %j is open', (main, port) => {
  const rendered = withPolicies({}, { stores: { main } });
  const open = [80, 443, 9000].filter((tried) => reaches(rendered, ENDS.internet, tried));
  expect(open).toEqual([port]);
});

test('the metadata server is open only to a database that takes its identity from it', () => {
  const target = { kind: 'gke', context: 'prod', project: 'shop-prod', location: 'europe-west1' };
  const ranges = (main: object) =>
    one(
      renderWith({}, { networkPolicies: true, target, stores: { main } }),
      'NetworkPolicy',
      'database-orders',
    ).spec.egress.flatMap(({ to, ports }: any) =>
      to?.[0].ipBlock ? [`${to[0].ipBlock.cidr} ${ports[0].port}`] : [],
    );
  const gcs = { kind: 'gcs', bucket: 'backups' };
  expect(ranges(gcs)).toEqual(['169.254.169.254/32 80', '169.254.169.252/32 988']);
  expect(ranges({ ...gcs, credentialsSecret: 'key' })).toEqual([]);
  const s3 = { kind: 's3', bucket: 'backups' };
  expect(ranges({ ...s3, iamRole: true })).toEqual([
    '169.254.169.254/32 80',
    '169.254.170.23/32 80',
  ]);
  expect(ranges({ ...s3, iamRole: 'arn:aws:iam::1:role/pg' })).toEqual([]);
});

const password = { secret: 'old', key: 'password' };
const server = { host: 'old.example.org', port: 6432, user: 'copier', password };

test.each([
  { load: { kind: 'pg_basebackup', from: server } },
  { load: { kind: 'import', from: server, databases: ['app'] } },
  { standbyOf: { server } },
  { ldap: { server: 'ldap.example.org', port: 6432 } },
])('a remote server is open: %j', (orders) => {
  expect(reaches(withPolicies(orders), ENDS.internet, 6432)).toBe(true);
});

test('a database lets in another of ours that follows it', () => {
  const follows = (host: string) => {
    const standbyOf = { server: { host, user: 'copier', password } };
    const databases = { copy: { ...ORDERS, namespace: 'staging', standbyOf } };
    const rendered = all(withPolicies({}, { databases }), 'NetworkPolicy');
    return allows(rendered, ENDS.copy, ENDS.instance, 5432);
  };
  expect(['orders.shop.svc', 'orders-read.shop', 'orders'].map(follows)).toEqual([
    true,
    true,
    false,
  ]);
});

test.each([
  ['postgresql://app@db.example.org:6543/app', 6543],
  ['host=db.example.org port=6543', 6543],
  ['postgresql://db.example.org/app', 5432],
  ['postgresql://db.example.org:6543/app?application_name=api:20240101', 6543],
  [{ secret: 'dsn', key: 'url' }, 5432],
])('an application reaches the port of the DSN %j', (dsn, port) => {
  const rendered = withPolicies({}, { apps: { api: { ...API, namespace: 'web', dsn } } });
  expect(allows(all(rendered, 'NetworkPolicy'), ENDS.api, ENDS.internet, port)).toBe(true);
});

test("a database's policy, monitor and alerts are in its unit, and no restore changes them", () => {
  const watchers = (restores: object[]) =>
    unit(
      withPolicies({ restores, poolers: { rw: {} } }, { monitoring: true }),
      'database-orders',
    )!.objects.filter(({ kind }) => /NetworkPolicy|PodMonitor|PrometheusRule/.test(kind));
  expect(watchers([])).toHaveLength(3);
  expect(watchers([{ id: 'undo', to: 'latest' }])).toEqual(watchers([]));
});

test('clients of a database that does not exist are refused', () => {
  const networkPolicies = { databases: { order: { clients: [] } } };
  expect(problemsOf(() => renderWith({}, { networkPolicies }))).toContainEqual({
    path: 'networkPolicies.databases',
    message: expect.stringMatching(/"order" is not one of the databases.*orders/),
  });
});
