// What the operators and the API server do with a change to an object that stays.
import { merge } from '../../core/merge';
import { compare } from '../../review/compare';
import { API, ORDERS } from '../charts/units/support';
import { edited, etcdSide, holding, review, risks, saying, side, sideWith } from './sides';

const BASE = side();
const patched = (patch: any, base = BASE, kind = 'Cluster') =>
  edited(base, kind, (object) => Object.assign(object, merge(object, patch)));
const spec = (fields: object, base = BASE) => patched({ spec: fields }, base);
const parameters = (values: object) => ({ postgresql: { parameters: values } });
const image = (tag: string) => ({ imageName: `example.org:5000/postgresql:${tag}` });
const tablespace = (size: string) => ({ tablespaces: [{ name: 'cold', storage: { size } }] });
const slots = (slotPrefix: string, enabled = true) => ({
  replicationSlots: { highAvailability: { enabled, slotPrefix } },
});
const catalog = (major: number) => ({
  imageName: null,
  imageCatalogRef: { kind: 'ImageCatalog', name: 'images', major },
});
const WAL = { walStorage: { size: '2Gi' } };
const NO_ARCHIVE = { plugins: null };

test.each<[string, string, object, object]>([
  ['restart', 'data volume shrinks from 20Gi to 20G', {}, { storage: { size: '20G' } }],
  ['restart', 'WAL volume shrinks from 2Gi to 900Mi', WAL, { walStorage: { size: '900Mi' } }],
  ['restart', 'cold shrinks from 10Gi to 9Gi', tablespace('10Gi'), tablespace('9Gi')],
  ['refused', 'WAL volume cannot be removed', WAL, {}],
  ['refused', 'cold cannot be removed', tablespace('1Gi'), {}],
  ['refused', 'postgresUID cannot change', {}, { postgresUID: 1000 }],
  ['refused', 'postgresGID cannot change', {}, { postgresGID: 1000 }],
  ['refused', 'serviceAccountName cannot change', {}, { serviceAccountName: 'other' }],
  ['refused', 'slotPrefix cannot change', slots('_a_'), slots('_b_')],
  ['refused', 'from PostgreSQL 17 to 16', {}, image('16.4@sha256:18')],
  ['refused', 'from PostgreSQL 18 to 17', catalog(18), catalog(17)],
  ['refused', 'cannot become minimal', {}, parameters({ wal_level: 'minimal' })],
  [
    'refused',
    'cannot change together',
    {},
    { ...image('17.11'), ...parameters({ work_mem: '8MB' }) },
  ],
  ['refused', 'only when a Cluster is made', {}, { bootstrap: { initdb: { encoding: 'LATIN1' } } }],
  ['restart', 'moves to the storage class fast', {}, { storage: { storageClass: 'fast' } }],
  [
    'refused',
    'while it is a standby',
    { replica: { enabled: true } },
    { replica: { enabled: true }, storage: { size: '10Gi' } },
  ],
  [
    'refused',
    'upgrade to PostgreSQL 15',
    { ...NO_ARCHIVE, ...image('14.9') },
    { ...NO_ARCHIVE, ...image('15.9') },
  ],
  ['refused', 'from trixie to bookworm', NO_ARCHIVE, { ...NO_ARCHIVE, ...image('18.4-bookworm') }],
  [
    'refused',
    'has no base backup',
    {},
    { plugins: [{ name: 'barman-cloud.cloudnative-pg.io', parameters: { serverName: 'new' } }] },
  ],
  ['downtime', 'pg_upgrade', { ...NO_ARCHIVE, ...catalog(17) }, { ...NO_ARCHIVE, ...catalog(18) }],
  ['downtime', 'becomes a standby', {}, { replica: { enabled: true } }],
  ['restart', 'A switchover comes last', {}, image('17.11')],
  [
    'restart',
    'primary restarts last',
    { primaryUpdateMethod: 'restart' },
    { ...image('17.11'), ...parameters({ work_mem: '8MB' }), primaryUpdateMethod: 'restart' },
  ],
  [
    'restart',
    'waits until you',
    { primaryUpdateStrategy: 'supervised' },
    { ...image('17.11'), primaryUpdateStrategy: 'supervised' },
  ],
  ['restart', 'its CPU or memory', {}, { resources: { limits: { memory: '9Gi' } } }],
  ['restart', 'env', {}, { env: [{ name: 'TZ', value: 'UTC' }] }],
  [
    'restart',
    'env',
    { env: [{ name: 'MODE', value: 'a' }] },
    { env: [{ name: 'MODE', value: 'b' }] },
  ],
  ['restart', 'probes', {}, { probes: { startup: { periodSeconds: 9 } } }],
  ['restart', 'its choice of nodes', {}, { affinity: { nodeSelector: { disk: 'ssd' } } }],
  ['restart', 'logLevel', {}, { logLevel: 'debug' }],
  [
    'restart',
    'its preloaded libraries',
    {},
    { postgresql: { shared_preload_libraries: ['pg_cron'] } },
  ],
  ['restart', 'max_connections', {}, parameters({ max_connections: '300' })],
  ['restart', 'pgaudit.log', {}, parameters({ 'pgaudit.log': 'ddl' })],
  ['restart', 'its volumes', {}, WAL],
  ['restart', 'its sidecars. The primary restarts', NO_ARCHIVE, {}],
  ['safe', 'reloads', parameters({ 'pgaudit.log': 'ddl' }), parameters({ 'pgaudit.log': 'all' })],
  ['safe', 'reloads', {}, parameters({ work_mem: '8MB' })],
  [
    'safe',
    'reloads',
    parameters({ shared_buffers: '1GB' }),
    parameters({ shared_buffers: '1024MB' }),
  ],
  ['safe', 'if its storage class allows expansion', {}, { storage: { size: '100Gi' } }],
  ['safe', 'the same size', {}, { storage: { size: '20480Mi' } }],
  ['safe', 'same meaning', { postgresUID: 26 }, {}],
  [
    'safe',
    'same meaning',
    { resources: { limits: { cpu: '1' } } },
    { resources: { limits: { cpu: '1000m' } } },
  ],
  ['not-assessed', 'slotPrefix', slots('_a_', false), slots('_b_', false)],
  ['safe', 'made later', {}, { priorityClassName: 'high' }],
  ['safe', 'instances', {}, { instances: 5 }],
  [
    'disruption',
    'gets the password in mine',
    {},
    { bootstrap: { initdb: { secret: { name: 'mine' } } } },
  ],
  ['data-loss', 'is promoted', { replica: { enabled: true } }, { replica: { enabled: false } }],
])('a Cluster: %s, "%s"', (risk, words, before, after) => {
  expect(compare(spec(before), spec(after))[0]).toMatchObject({ risk, message: saying(words) });
});

test('a major upgrade that keeps its archive is also refused', () => {
  expect(review(BASE, side({ postgres: '18.4' }))).toMatchObject([
    { risk: 'refused', advice: saying('upgradeTo: 18') },
    { risk: 'downtime', message: saying('from PostgreSQL 17 to 18') },
  ]);
});

test('a restart is downtime for one instance, and nothing for a hibernated database', () => {
  const upgrade = (orders: object) => risks(side(orders), side({ ...orders, postgres: '17.11' }));
  expect(upgrade({ instances: 1 })).toEqual(['downtime']);
  expect(upgrade({ hibernate: true })).toEqual([]);
});

test.each([
  ['kubectl.kubernetes.io/restartedAt', 'token', 'restart'],
  ['cnpg.io/fencedInstances', '["*"]', 'downtime'],
])('setting %s to %s means %s, and taking it off does not', (key, value, risk) => {
  const annotated = patched({ metadata: { annotations: { [key]: value } } });
  expect(risks(BASE, annotated)).toEqual([risk]);
  expect(risks(annotated, BASE)).toEqual([]);
});

test('hibernation is downtime, and waking is safe', () => {
  expect(risks(BASE, side({ hibernate: true }))).toEqual(['downtime']);
  expect(risks(side({ hibernate: true }), BASE)).toEqual([]);
});

test("a store's sidecar and a catalog's image restart the database, and compression does not", () => {
  const backup = (more: object) => side({ backup: { store: 'main', ...more } });
  expect(review(BASE, backup({ sidecarResources: { requests: { cpu: '1' } } }))).toMatchObject([
    { risk: 'restart', object: 'ObjectStore shop/orders', message: saying('database shop/orders') },
  ]);
  expect(risks(BASE, backup({ wal: { compression: 'zstd' } }))).toEqual([]);
  const timescale = (timescaledb: string) => side({ image: { timescaledb } });
  expect(risks(timescale('2.21.0'), timescale('2.22.0'))).toEqual(['restart']);
});

describe('an upgrade names the databases that it rolls', () => {
  const databases = {
    plain: { ...ORDERS, instances: 3, backup: false },
    single: { ...ORDERS, instances: 1 },
    asleep: { ...ORDERS, hibernate: true },
  };
  const fleet = (more = {}) => side({}, { databases, ...more });
  const SINGLE = 'shop/single (one instance, so it is down meanwhile).';

  test('of the operator', () => {
    expect(review(fleet(), fleet({ operator: { version: '1.30.3' } }))).toMatchObject([
      { risk: 'restart', message: saying(`of shop/orders, shop/plain and ${SINGLE}`) },
    ]);
    const tuned = compare(fleet(), fleet({ operator: { resources: { requests: { cpu: '1' } } } }));
    expect(tuned).toMatchObject([
      { risk: 'restart', object: 'Bundle cloudnative-pg', message: saying('go on running') },
    ]);
  });

  test('of the plugin', () => {
    const plugin = { certificates: 'self-signed', version: '0.15.1' };
    expect(review(fleet(), fleet({ plugin }))).toMatchObject([
      { risk: 'restart', message: saying(`of shop/orders and ${SINGLE}`) },
    ]);
  });
});

test('an operator that leaves is not assessed, since others may need it, and its parts follow', () => {
  const changes = compare(BASE, side({ backup: false })).filter(({ object }) =>
    /barman/.test(object),
  );
  expect(changes.filter(({ risk }) => risk !== 'safe')).toMatchObject([
    { risk: 'not-assessed', object: 'Bundle plugin-barman-cloud', message: saying('nothing else') },
  ]);
});

test('a new image restarts an application or an operator, and takes a singleton down', () => {
  const app = (more: object) =>
    side({}, { apps: { api: { ...API, database: 'orders', ...more } } });
  const next = { image: 'example.org/api:2' };
  expect(risks(app({}), app(next))).toEqual(['restart']);
  expect(risks(app({ singleton: true }), app({ singleton: true, ...next }))).toEqual(['downtime']);
  expect(risks(app({}), app({ replicas: 0 }))).toEqual(['downtime']);
  const noSurge = { spec: { strategy: { rollingUpdate: { maxSurge: 0 } } } };
  expect(risks(app({}), patched(noSurge, app(next), 'Deployment'))).toEqual([
    'downtime',
    'redundancy',
  ]);
  const store = (more: object) =>
    sideWith({ stores: { local: { kind: 'in-cluster', namespace: 'shop', ...more } } });
  expect(review(store({}), store(next))).toMatchObject([
    { risk: 'downtime', message: saying('WAL wait') },
  ]);
  expect(risks(store({}), store({ storage: '1Gi' }))).toEqual(['refused']);
  expect(risks(etcdSide(), etcdSide({}, { etcdOperator: next }))).toEqual(['restart']);
});

test.each<[string, object]>([
  ['refused', { storage: { size: '1Gi' } }],
  ['refused', { storage: { storageClassName: 'fast' } }],
  ['refused', { storage: { medium: 'Memory' } }],
  ['refused', { tls: { peer: { secretRef: { name: 'peer' } } } }],
  ['refused', { auth: { enabled: true } }],
  ['refused', { bootstrap: { restore: {} } }],
  ['refused', { version: '3.5.30' }],
  ['downtime', { replicas: 0 }],
  ['safe', { replicas: 5, version: '3.6.18', storage: { size: '10Gi' } }],
])('an EtcdCluster: %s for %j', (risk, fields) => {
  const base = etcdSide();
  expect(compare(base, patched({ spec: fields }, base, 'EtcdCluster'))[0]?.risk).toBe(risk);
});

test.each([
  ['apps/v1', 'Deployment', 'spec.selector'],
  ['v1', 'PersistentVolumeClaim', 'spec.storageClassName'],
  ['v1', 'PersistentVolume', 'spec.local.path'],
  ['storage.k8s.io/v1', 'StorageClass', 'reclaimPolicy'],
  ['rbac.authorization.k8s.io/v1', 'RoleBinding', 'roleRef.name'],
  ['postgresql.cnpg.io/v1', 'Pooler', 'spec.cluster.name'],
  ['postgresql.cnpg.io/v1', 'ScheduledBackup', 'spec.cluster.name'],
  ['postgresql.cnpg.io/v1', 'Database', 'spec.cluster.name'],
  ['postgresql.cnpg.io/v1', 'Database', 'spec.name'],
  ['postgresql.cnpg.io/v1', 'Database', 'spec.encoding'],
])('in %s, a %s keeps its %s', (apiVersion, kind, path) => {
  const having = (at: string, value: unknown) => {
    const fields: any = at.split('.').reduceRight((inner, key) => ({ [key]: inner }), value);
    return holding({ apiVersion, kind, metadata: { name: 'one' }, ...fields });
  };
  expect(review(having(path, 'a'), having(path, 'b'))).toMatchObject([
    { risk: 'refused', fields: [{ path }] },
  ]);
  expect(risks(having('spec.selectorNote', 'a'), having('spec.selectorNote', 'b'))).toEqual([
    'not-assessed',
  ]);
});

test("etcd's volumes are not said to grow, since its operator resizes none", () => {
  expect(compare(etcdSide(), etcdSide({ storage: '4Gi' }))).toMatchObject([
    { risk: 'safe', message: saying('Only members that are made later') },
  ]);
});
