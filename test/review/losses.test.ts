import { sideOf } from '../../charts/environment/side';
import { renderWithWorklist } from '../../charts/environment/worklist-rendering';
import { blocks } from '../../review/change';
import { compare } from '../../review/compare';
import { ORDERS, S3 } from '../charts/units/support';
import { entries, withWorklist } from '../support/worklists';
import {
  edited,
  etcdSide,
  holding,
  review,
  risks,
  saying,
  side,
  sideWith,
  withoutFacts,
} from './sides';

const OPEN = { protect: false };
const loss = (consent: string, words: string) => ({
  risk: 'data-loss',
  consent,
  message: saying(words),
});
const databases = (all: object, more = {}) =>
  sideWith({ stores: { main: S3 }, databases: all, ...more });

describe('a database', () => {
  const base = side({ ...OPEN, poolers: { main: {} }, databases: { reports: {} } });

  test('that is removed is one loss, which one consent covers', () => {
    const changes = compare(base, databases({}));
    expect(changes.filter((change) => blocks(change))).toMatchObject([
      {
        ...loss('remove database shop/orders', 'volumes are deleted'),
        object: 'Cluster shop/orders',
      },
    ]);
    expect(changes.find(({ object }) => object === 'ObjectStore shop/orders')?.message).toBe(
      'Is part of the removal of database shop/orders.',
    );
    const consenting = (consent: string) => review(base, databases({}, { acceptLoss: [consent] }));
    expect(consenting('remove database shop/orders')).toMatchObject([
      { risk: 'data-loss', accepted: true },
    ]);
    expect(consenting('remove database shop/order')[0]?.accepted).toBeUndefined();
  });

  test('is not covered by a consent that an earlier change left behind, but by a second one', () => {
    const line = 'remove database shop/orders';
    const leftover = side(OPEN, { acceptLoss: [line] });
    const removal = (...acceptLoss: string[]) => review(leftover, databases({}, { acceptLoss }));
    expect(removal(line).map((change) => blocks(change))).toEqual([true]);
    expect(removal(line)[0]?.advice).toContain('add the same line a second time');
    expect(removal(line, line)).toMatchObject([{ risk: 'data-loss', accepted: true }]);
  });

  test("is not covered by the base's consent", () => {
    const consented = side(OPEN, { acceptLoss: ['remove database shop/orders'] });
    expect(review(consented, databases({})).map((change) => blocks(change))).toEqual([true]);
  });

  test.each([
    ['renamed to shop/sales: it would start empty', { sales: ORDERS }],
    ['moved to other/orders: it would start empty', { orders: { ...ORDERS, namespace: 'other' } }],
  ])('is %s', (words, all) => {
    expect(review(base, databases(all))).toMatchObject([
      { ...loss('remove database shop/orders', words), advice: saying('copyOf') },
    ]);
  });

  test('is not said to be renamed when that would be a guess', () => {
    expect(review(base, databases({ one: ORDERS, two: ORDERS }))[0]?.message).toContain(
      'is removed',
    );
  });

  test('that is still protected is refused once, with its namespace and store', () => {
    expect(review(side(), databases({}, { namespaces: {} }))).toMatchObject([
      loss('remove database shop/orders', 'is removed'),
      loss('remove namespace shop', 'by other means'),
      { risk: 'refused', object: 'Cluster shop/orders', advice: saying('protect: false') },
    ]);
  });

  test('is said to lose its protection', () => {
    expect(review(side(), side(OPEN))).toMatchObject([
      { risk: 'durability', message: saying('database shop/orders is no longer protected') },
    ]);
  });

  test('goes with its namespace', () => {
    expect(review(side(), side({}, { namespaces: { shop: { external: true } } }))).toMatchObject([
      loss('remove namespace shop', 'with database shop/orders'),
      { risk: 'refused', object: 'Namespace shop' },
    ]);
  });

  test.each([
    ['operator', 'uninstall cloudnative-pg'],
    ['plugin', 'uninstall plugin-barman-cloud'],
  ])("goes with the %s's CRDs", (setting, consent) => {
    const head = side({}, { [setting]: { external: true } });
    expect(review(side(), head)).toMatchObject([loss(consent, 'database shop/orders')]);
    expect(review(head, side())).toMatchObject([
      { risk: 'not-assessed', message: saying('installed over the one that runs') },
    ]);
  });

  test('is left behind by a new context', () => {
    expect(
      review(side(), side({}, { target: { kind: 'kubernetes', context: 'next' } })),
    ).toMatchObject([loss('context prod to next', 'starts empty')]);
  });
});

describe('backups', () => {
  const keeping = (retention?: string) => side({ backup: { store: 'main', retention } });

  test('that are turned off are one loss, and refused while the store is protected', () => {
    expect(review(side(OPEN), side({ ...OPEN, backup: false }))).toMatchObject([
      loss('stop backups of database shop/orders', 'turned off'),
    ]);
    expect(risks(side(), side({ backup: false }))).toEqual(['data-loss', 'refused']);
  });

  test('stop with the last schedule', () => {
    const head = edited(side(), 'ScheduledBackup', ({ spec }) => (spec.suspend = true));
    expect(review(side(), head)).toMatchObject([
      loss('stop backups of database shop/orders', 'no schedule'),
    ]);
  });

  test.each([
    ['30d', '7d'],
    ['5w', '30d'],
    ['1m', '4w'],
    [undefined, '12m'],
  ])('kept for %s and then %s are cut', (from, to) => {
    expect(review(keeping(from), keeping(to))).toMatchObject([
      loss(`retention shop/orders ${to}`, 'is cut'),
    ]);
    expect(risks(keeping(to), keeping(from))).toEqual([]);
  });

  test('are not cut by another unit for the same time', () => {
    expect(risks(keeping('14d'), keeping('2w'))).toEqual([]);
  });

  test.each([
    [
      's3://other/prod/shop/orders',
      { stores: { main: { ...S3, bucket: 'other' } } },
      'stay behind',
    ],
    ['s3://backups/live/shop/orders', { name: 'live' }, 'environment is renamed'],
  ])('move to %s', (place, more, words) => {
    expect(review(side(), side({}, more))).toMatchObject([
      loss(`move backups of database shop/orders to ${place}`, words),
    ]);
  });
});

describe('inside a database', () => {
  const base = side({
    databases: { reports: { schemas: [{ name: 'old' }], extensions: ['citext'] } },
  });

  test.each<[string, (spec: any) => unknown]>([
    ['database reports', (spec) => (spec.ensure = 'absent')],
    ['schema old of reports', (spec) => (spec.schemas[0].ensure = 'absent')],
    ['extension citext of reports', (spec) => (spec.extensions[0].ensure = 'absent')],
  ])('an absent %s is dropped, once', (what, edit) => {
    const head = edited(base, 'Database', ({ spec }) => edit(spec));
    expect(review(base, head)).toMatchObject([loss(`drop ${what} in shop/orders`, 'is dropped')]);
    expect(compare(head, head)).toEqual([]);
  });

  test('a Database that is removed is dropped only if its policy says so', () => {
    const deleting = edited(
      base,
      'Database',
      ({ spec }) => (spec.databaseReclaimPolicy = 'delete'),
    );
    expect(review(deleting, side())).toMatchObject([
      loss('drop database reports in shop/orders', 'is dropped'),
    ]);
    expect(risks(base, side())).toEqual([]);
  });
});

describe('etcd', () => {
  const backup = (more: object) => etcdSide({ backup: { strategy: 'nightly', ...more } });

  test('is lost when it is removed', () => {
    expect(review(etcdSide(OPEN), etcdSide({}, { etcd: {} }))).toMatchObject([
      loss('remove etcd shop/coord', 'is removed'),
      { consent: saying('remove namespace') },
    ]);
  });

  test('loses backups that are turned off, cut or moved', () => {
    expect(review(etcdSide(), etcdSide({ backup: false }))).toMatchObject([
      loss('stop backups of etcd shop/coord', 'no more snapshots'),
    ]);
    expect(review(backup({ keep: 10 }), backup({ keep: 9 }))).toMatchObject([
      loss('retention etcd shop/coord 9', 'from 10 snapshots'),
    ]);
    expect(risks(backup({}), backup({ keep: 9 }))).toEqual(['data-loss']);
    expect(risks(backup({ keep: 9 }), backup({ keep: 10 }))).toEqual([]);
    expect(review(etcdSide(), backup({ strategy: 'other' }))).toMatchObject([
      { consent: saying('move backups of etcd shop/coord to s3://other/') },
    ]);
  });
});

test('an in-cluster store and a static volume are lost when they are removed', () => {
  const volumes = { disk: { size: '1Gi', node: 'one', source: { kind: 'local', path: '/data' } } };
  const base = sideWith({
    stores: { local: { kind: 'in-cluster', namespace: 'shop', ...OPEN } },
    staticVolumes: { manual: { volumes } },
  });
  const consents = review(base, sideWith({})).flatMap(({ consent }) => consent ?? []);
  expect(consents.sort()).toEqual(['remove store shop/local', 'remove volume disk']);
});

test('a CRD takes its objects with it', () => {
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'things.example.org' },
  };
  expect(review(holding(crd), holding())).toMatchObject([
    loss('remove crd things.example.org', 'every object'),
  ]);
});

describe.each([
  ['Keelson', { database: 'orders' }],
  ['pgro', { kopiaSecret: 'kopia' }],
])('a replica on %s', (engine, source) => {
  const replica = (persistentSchemas: string[], more = {}) => {
    const bi = {
      namespace: 'shop',
      intent: 'analytics-dev',
      source,
      persistentSchemas,
      ...OPEN,
      ...more,
    };
    return side(
      {},
      { replicas: { bi }, replicaOperator: { image: 'example.org/pgro:1', mayDropSchemas: 'all' } },
    );
  };
  const ofReplica = (...sides: Parameters<typeof review>) =>
    review(...sides).filter(({ object }) => !/^(Namespace|replicaOperator)/.test(object));

  test('is a loss to remove only if it has persistent schemas, which its objects tell', () => {
    expect(ofReplica(withoutFacts(replica(['dbt'])), side())).toMatchObject([
      loss('remove replica shop/bi', 'loses dbt'),
    ]);
    expect(ofReplica(replica([]), side())).toMatchObject([
      { risk: 'disruption', message: saying('clients are cut off') },
    ]);
  });

  test('loses a schema that leaves the list', () => {
    const answer =
      engine === 'pgro'
        ? { consent: 'drop schema old of replica shop/bi' }
        : { advice: saying('discardSchemas') };
    const changes = review(replica(['dbt', 'old']), replica(['dbt']));
    expect(changes).toMatchObject([
      { risk: 'data-loss', message: saying('schema old'), ...answer },
    ]);
    expect(changes[0]?.accepted).toBeUndefined();
    expect(risks(replica(['dbt']), replica(['dbt', 'new']))).toEqual([]);
  });

  if (engine === 'pgro') return;
  test('has consent in discardSchemas', () => {
    const head = replica(['dbt'], { discardSchemas: ['old'] });
    for (const base of [replica(['dbt', 'old']), replica(['dbt'])]) {
      expect(review(base, head)).toMatchObject([{ risk: 'data-loss', accepted: true }]);
    }
  });
});

test("a worklist's entry takes its namespace along without a consent of its own", () => {
  const listing = (...numbers: number[]) =>
    sideOf(
      renderWithWorklist(withWorklist({ protect: false }), undefined, {
        entries: entries(...numbers),
      }),
    );
  expect(review(listing(4, 5), listing(4))).toMatchObject([{ consent: saying('remove replica') }]);
});

test('backups that are turned off, on and off again with the line kept block the last change', () => {
  const kept = { acceptLoss: ['stop backups of database shop/orders'] };
  const [on, off] = [side({}, kept), side({ backup: false }, kept)];
  const stops = (base: typeof on) =>
    review(base, off).find(({ consent }) => consent === kept.acceptLoss[0])!;
  expect([stops(side()), stops(on)].map((change) => blocks(change))).toEqual([false, true]);
});

test('a consent that comes or goes is no change', () => {
  const consenting = side({}, { acceptLoss: ['retention shop/orders 7d'] });
  expect([compare(side(), consenting), compare(consenting, side())]).toEqual([[], []]);
});
