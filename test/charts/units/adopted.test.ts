import { render } from '../../../charts/environment/render';
import { expectPair, orders, pair, type Pair, warningsOf } from '../../support/refusals';

const ARCHIVE = { path: 'old/pg', serverName: 'legacy-v2', earlier: ['legacy-v1'] };
const IN_PLACE = { id: 'undo', mode: 'in-place', to: 'latest' };
const SWITCH = { id: 'undo', to: 'latest' };
const BEGAN = {
  bootstrap: { recovery: { backup: { name: 'then' }, database: 'app', owner: 'app' } },
  externalClusters: [{ name: 'elder', connectionParameters: { host: 'elder' } }],
  serviceAccountTemplate: { metadata: { annotations: { role: 'backups' } } },
};

const file = (adopted: object = {}, settings: object = {}) =>
  orders({ ...settings, adopted: { cluster: 'legacy', archive: ARCHIVE, ...adopted } });

function rendered(...given: Parameters<typeof file>) {
  const plan = render(file(...given)).databases[0]!;
  const all = (kind: string): any[] => plan.objects.filter((object) => object.kind === kind);
  const names = (kind: string) => all(kind).map(({ metadata }) => metadata.name);
  return { plan, all, names, spec: all('Cluster')[0].spec };
}

test('the adopted Cluster gets its labels, its archive and none of our defaults', () => {
  const { spec, names, all } = rendered();
  expect(names('Cluster')).toEqual(['legacy']);
  expect(spec).toEqual({
    instances: 1,
    imageName: expect.stringContaining(':17.10'),
    storage: { size: '20Gi' },
    bootstrap: { initdb: { database: 'app', owner: 'app' } },
    enableSuperuserAccess: false,
    certificates: { serverAltDNSNames: expect.arrayContaining(['orders.shop.svc']) },
    inheritedMetadata: {
      labels: { 'keelson.dev/database': 'orders', 'keelson.dev/serving': 'true' },
    },
    plugins: [
      expect.objectContaining({
        parameters: { barmanObjectName: 'orders', serverName: 'legacy-v2' },
      }),
    ],
  });
  expect(all('ObjectStore')[0].spec.configuration.destinationPath).toBe('s3://backups/old/pg');
});

test('what a setting asks for is rendered', () => {
  const resources = { requests: { memory: '1Gi' } };
  const settings = { resources, placement: { spread: 'required' }, update: { method: 'restart' } };
  expect(rendered({}, settings).spec).toMatchObject({
    resources,
    affinity: { podAntiAffinityType: 'required' },
    primaryUpdateMethod: 'restart',
  });
});

test('a restored Cluster keeps the overrides, account and Secrets, but not how the first began', () => {
  const settings = { superuser: true, overrides: { Cluster: { spec: { stopDelay: 60 } } } };
  expect(rendered({ spec: BEGAN }, settings).spec).toMatchObject({ ...BEGAN, stopDelay: 60 });

  const { spec, all } = rendered({ spec: BEGAN }, { ...settings, restores: [IN_PLACE] });
  expect(spec).toMatchObject({
    stopDelay: 60,
    serviceAccountName: 'legacy',
    superuserSecret: { name: 'legacy-superuser' },
    externalClusters: [{ plugin: { parameters: { serverName: 'legacy-v2' } } }],
    plugins: [{ parameters: { serverName: 'orders-undo' } }],
  });
  expect(spec.bootstrap).toEqual({
    recovery: { database: 'app', owner: 'app', secret: { name: 'legacy-app' }, source: 'origin' },
  });
  expect(spec.serviceAccountTemplate).toBeUndefined();
  expect(all('ServiceAccount')[0].metadata).toMatchObject({
    name: 'legacy',
    annotations: { role: 'backups' },
  });
});

test('the CA is named only by a Cluster that the operator would give another', () => {
  const caOf = (entry: object) =>
    rendered({ clientsMoved: true }, { restores: [entry] }).spec.certificates.serverCASecret;
  expect(caOf(IN_PLACE)).toBeUndefined();
  expect(caOf(SWITCH)).toBe('legacy-ca');
});

test('the objects that exist keep their names until a switch', () => {
  const adopted = {
    archive: { ...ARCHIVE, objectStore: 'bucket' },
    clientsMoved: true,
    schedule: 'nightly',
    poolers: { rw: 'bouncer' },
    databases: { audit: 'audit-db' },
  };
  const after = (...restores: object[]) => {
    const { names } = rendered(adopted, {
      poolers: { rw: {} },
      databases: { audit: {} },
      restores,
    });
    return ['ObjectStore', 'ScheduledBackup', 'Pooler', 'Database'].flatMap(names).join(' ');
  };
  expect(after()).toBe('bucket nightly bouncer audit-db');
  expect(after(IN_PLACE)).toBe(after());
  expect(after(SWITCH)).toBe(
    'bucket orders-undo-backup orders-undo-pgbouncer-rw orders-undo-audit',
  );
});

test('a restore can read an earlier archive', () => {
  const { spec } = rendered({}, { restores: [{ ...IN_PLACE, from: 'legacy-v1' }] });
  expect(spec.externalClusters[0].plugin.parameters.serverName).toBe('legacy-v1');
});

test('a size without a unit, which the operator has admitted, is only a warning', () => {
  expect(warningsOf(file({}, { parameters: { shared_buffers: '128' } }))).toEqual([
    expect.stringContaining('has no unit'),
  ]);
});

const PAIRS: Pair[] = [
  pair(
    'restores[0].mode: a switch renames the Cluster',
    (clientsMoved) => file({ clientsMoved }, { restores: [SWITCH] }),
    false,
    true,
  ),
  pair(
    'restores[0].id: would write to "orders-undo"',
    (name) => file({ archive: { ...ARCHIVE, earlier: [name] } }, { restores: [IN_PLACE] }),
    'orders-undo',
    'orders-old',
  ),
  pair(
    'adopted.archive.earlier: holds "legacy-v2"',
    (name) => file({ archive: { ...ARCHIVE, earlier: [name] } }),
    'legacy-v2',
    'legacy-v1',
  ),
  pair(
    'adopted.archive: needs its store',
    (archive) => file({ archive }, { backup: false }),
    ARCHIVE,
    undefined,
  ),
  pair('initdb: cannot go with "adopted"', (initdb) => file({}, { initdb }), {}, undefined),
  pair(
    'adopted.spec.plugins: must carry on',
    (spec) => file({ spec }),
    { plugins: [] },
    { description: 'old' },
  ),
  pair(
    'adopted.poolers.ro: is none of its poolers',
    (key) => file({ poolers: { [key]: 'bouncer' } }, { poolers: { rw: {} } }),
    'ro',
    'rw',
  ),
  pair(
    'adopted.poolers.rw: "orders-pooler-rw" is also the name of its stable Service',
    (rw) => file({ poolers: { rw } }, { poolers: { rw: {} } }),
    'orders-pooler-rw',
    'legacy-pooler-rw',
  ),
  pair(
    'owner: gives "clerk", but adopted.spec.bootstrap "app"',
    (owner) => file({ spec: BEGAN }, { owner }),
    'clerk',
    'app',
  ),
  pair(
    'restores: a standby follows its source',
    (enabled) =>
      file({ spec: { ...BEGAN, replica: { enabled, source: 'elder' } } }, { restores: [IN_PLACE] }),
    true,
    false,
  ),
  [
    'overrides.Cluster.spec.serviceAccountTemplate: applies only to the adopted Cluster',
    file({}, { overrides: { Cluster: { spec: { serviceAccountTemplate: { metadata: {} } } } } }),
    file({ spec: { serviceAccountTemplate: { metadata: {} } } }),
  ],
];

test.each(PAIRS)('%s', (...given) => expectPair(given));
