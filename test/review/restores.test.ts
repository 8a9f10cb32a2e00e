import type { Side } from '../../charts/environment/side';
import { compare } from '../../review/compare';
import { ORDERS } from '../charts/units/support';
import { edited, etcdSide, review, risks, saying, side, withoutFacts } from './sides';

const TIME = '2026-12-24T18:04:00Z';
const SWITCH = { id: 'undo', to: { time: TIME } };
const IN_PLACE = { ...SWITCH, mode: 'in-place' };
const BACK = { id: 'back', backTo: 'orders' };
const DEPENDENTS = { poolers: { main: {} }, databases: { reports: {} } };
const history = (restores: object[], more = {}) => side({ ...DEPENDENTS, restores, ...more });
const restore = (words: RegExp) => ({ risk: 'restore', message: expect.stringMatching(words) });
const REWRITTEN = [{ risk: 'refused', message: saying('is rewritten') }];
const same = (one: Side) => one;

describe.each([
  ['on both sides', same, same],
  ['only for the head', withoutFacts, same],
  ['on neither side', withoutFacts, withoutFacts],
])('with facts %s', (_, asBase, asHead) => {
  const between = (base: Side, head: Side) => review(asBase(base), asHead(head));

  test('a switch is one restore, with its target and what it replaces', () => {
    expect(between(history([]), history([SWITCH]))).toMatchObject([
      restore(/2026-12-24.18:04.*new Cluster orders-undo. It replaces orders, which is kept/),
    ]);
  });

  test('a restore in place says that the data is replaced', () => {
    expect(between(history([]), history([IN_PLACE]))).toMatchObject([
      restore(/data of orders is replaced/),
    ]);
  });

  test('going back says what stays behind', () => {
    expect(between(history([SWITCH]), history([SWITCH, BACK]))).toMatchObject([
      restore(/back to the Cluster orders.*behind in orders-undo/),
    ]);
  });

  test('a copy is a restore, and a later restore of its source leaves it alone', () => {
    const more = { databases: { staging: { ...ORDERS, copyOf: { database: 'orders' } } } };
    expect(between(side(), side({}, more))).toMatchObject([
      restore(/shop\/staging is made as a copy/),
    ]);
    expect(between(side({}, more), side({ restores: [SWITCH] }, more))).toMatchObject([
      { risk: 'restore', object: 'Cluster shop/orders-undo' },
    ]);
  });

  test('etcd is restored in place', () => {
    const head = etcdSide({
      restores: [{ id: 'undo', to: { snapshot: 'coord-20261224-020000' } }],
    });
    expect(between(etcdSide(), head)).toMatchObject([
      restore(/coord-20261224-020000.*is replaced/),
    ]);
    expect(between(head, etcdSide())).toMatchObject(REWRITTEN);
  });

  test('an entry cannot be taken out', () => {
    expect(between(history([IN_PLACE]), history([]))).toMatchObject(REWRITTEN);
  });

  test('a major upgrade with its entry is downtime, and no restore', () => {
    const head = history([IN_PLACE, { id: 'pg18', upgradeTo: 18 }], { postgres: '18.4' });
    expect(between(history([IN_PLACE]), head)).toMatchObject([
      { risk: 'downtime', message: saying('new archive orders-pg18') },
    ]);
  });
});

test('an entry keeps its request, while its checks and timeout may change', () => {
  expect(review(history([SWITCH]), history([{ ...SWITCH, to: 'latest' }]))).toMatchObject(
    REWRITTEN,
  );
  expect(review(history([SWITCH]), history([]))).toMatchObject(REWRITTEN);
  expect(review(withoutFacts(history([SWITCH])), history([]))).toMatchObject(REWRITTEN);
  expect(compare(history([SWITCH]), history([{ ...SWITCH, timeoutMinutes: 5 }]))).toEqual([]);
  const checked = history([{ ...SWITCH, checks: ['select true'] }]);
  expect(compare(history([SWITCH]), checked)).toMatchObject([{ risk: 'safe' }]);
  expect(compare(checked, history([SWITCH]))).toMatchObject([{ risk: 'durability' }]);
});

test('a database that exists cannot become a copy, but a copy can be made again', () => {
  const staging = (copyOf?: object) => side({}, { databases: { staging: { ...ORDERS, copyOf } } });
  const copy = staging({ database: 'orders' });
  expect(review(staging(), copy)).toMatchObject(REWRITTEN);
  expect(review(copy, staging({ database: 'orders', id: 'again' }))).toMatchObject([
    restore(/only once the present one has been deleted/),
  ]);
});

test('a restore may bring new volumes, but hides no loss and no other major', () => {
  const base = side({ backup: { store: 'main', retention: '30d' } });
  const restored = (more: object) => side({ restores: [SWITCH], ...more });
  expect(risks(base, restored({ storage: { size: '10Gi', storageClass: 'fast' } }))).toEqual([
    'restore',
  ]);
  expect(risks(base, restored({ backup: { store: 'main', retention: '7d' } }))).toEqual([
    'data-loss',
    'restore',
  ]);
  expect(risks(base, restored({ postgres: '18.4' }))).toEqual(['refused', 'restore']);
});

test('a Cluster that is renamed without a restore starts empty', () => {
  const head = edited(side(), 'Cluster', ({ metadata }) => (metadata.name = 'other'));
  expect(review(side(), head)).toMatchObject([
    { risk: 'data-loss', message: saying('start empty') },
  ]);
});

describe('a superseded Cluster', () => {
  const [kept, retired] = [history([SWITCH]), history([SWITCH], { retire: ['orders'] })];
  const RETIRED = [{ risk: 'data-loss', object: 'Cluster shop/orders', accepted: true }];
  const old = edited(history([]), 'Cluster', ({ metadata }) => {
    metadata.annotations['keelson.dev/superseded-by'] = 'undo';
  }).objects.filter(({ kind }) => kind === 'Cluster');
  const live = { name: 'prod', objects: [...old, ...kept.objects] };

  test('is a loss with consent when it is retired', () => {
    expect(review(kept, retired)).toMatchObject(RETIRED);
    expect(review(live, retired)).toMatchObject(RETIRED);
    expect(review(withoutFacts(kept), retired)).toEqual([]);
  });

  test('is not taken for the database when it is found live', () => {
    expect(compare(live, kept)).toEqual([]);
    expect(risks(live, history([SWITCH, BACK]))).toEqual(['restore']);
  });
});

test('withdrawing the last upgrade can be consented to, and changing it cannot', () => {
  const upgraded = (id: string) => history([{ id, upgradeTo: 18 }], { postgres: '18.4' });
  const consents = (head: Side) =>
    compare(upgraded('pg18'), head).flatMap(({ consent }) => consent ?? []);
  expect(consents(history([]))).toEqual(['withdraw upgrade pg18 of database shop/orders']);
  expect(consents(upgraded('other'))).toEqual([]);
});
