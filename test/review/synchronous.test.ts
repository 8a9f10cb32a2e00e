import { compare } from '../../review/compare';
import { edited, review, risks, saying, side, withoutFacts } from './sides';

const PREFERRED = { number: 1, dataDurability: 'preferred' };

test.each([
  [
    2,
    'wait for 1 replica, and go on with fewer. Until a replica has caught up with those, losing the primary can lose them',
  ],
  [3, 'wait for 1 replica, and stop while it has fewer'],
])('%d asynchronous instances take the defaults without a restart', (instances, effect) => {
  const released = edited(side({ instances, synchronous: false }), 'Cluster', ({ spec }) => {
    delete spec.smartShutdownTimeout;
  });
  const synchronous = instances === 2 ? PREFERRED : undefined;
  expect(compare(released, side({ instances, synchronous }))).toMatchObject([
    { risk: 'safe', message: saying(effect) },
    { risk: 'safe', message: saying('gives open sessions 5 s') },
  ]);
});

test('opting out names what a failover can then lose', () => {
  expect(compare(side(), side({ synchronous: false }))).toMatchObject([
    { message: saying('a failover can lose') },
  ]);
});

test('commits that would wait for a clone are downtime, which the advice avoids', () => {
  const [one, between] = [side({ instances: 1 }), side({ synchronous: false })];
  expect(review(one, side())).toMatchObject([
    { risk: 'downtime', message: saying('need 1 replica and it has 0') },
  ]);
  expect([risks(one, between), risks(between, side())]).toEqual([[], []]);
  expect(risks(one, side({ instances: 2, synchronous: PREFERRED }))).toEqual([]);
  expect(risks(side({ instances: 2 }), side())).toEqual([]);
});

test('a major upgrade says when commits wait for the new replicas', () => {
  const upgrade = { postgres: '18.1', restores: [{ id: 'pg18', upgradeTo: 18 }] };
  const waits = (instances: number) =>
    review(side({ instances }), side({ instances, ...upgrade })).some(({ message }) =>
      message.includes('Commits wait until replicas are cloned'),
    );
  expect([waits(2), waits(3)]).toEqual([false, true]);
});

describe('two instances', () => {
  const two = (more: object = {}) => side({ instances: 2, ...more });

  test.each([
    ['is new', undefined],
    ['has not changed', two()],
    ['has not changed, as deployed', withoutFacts(two())],
    ['had one', side({ instances: 1 })],
    ['had three', side()],
    ['had three, as deployed', withoutFacts(side())],
    ['is promoted', two({ standbyOf: { server: { host: 'old.example.org', user: 'postgres' } } })],
    ['had commits wait', two({ synchronous: { number: 1 } })],
    ['had two asynchronous ones, as deployed', withoutFacts(two({ synchronous: false }))],
  ])('a database that %s is stopped until its file chooses', (_name, base) => {
    const losses = (head: any) =>
      review(base, head).filter(({ risk, consent }) => risk === 'data-loss' && !consent);
    expect(losses(two())).toMatchObject([
      {
        message: saying('a failover can then lose them'),
        advice: saying("dataDurability: 'preferred'"),
      },
    ]);
    expect(losses(two({ synchronous: true }))).toHaveLength(1);
    for (const synchronous of [PREFERRED, { number: 1, dataDurability: 'required' }, false])
      expect(losses(two({ synchronous }))).toEqual([]);
  });

  const undo = { restores: [{ id: 'undo', to: 'latest' }] };

  test('a restore is not stopped, but the next change is', () => {
    expect(risks(two(), two(undo))).toEqual(['restore']);
    expect(risks(two(undo), two(undo))).toEqual(['data-loss']);
    expect(risks(withoutFacts(two(undo)), two(undo))).toEqual(['data-loss']);
    const recovered = two({ restores: [{ id: 'back', mode: 'in-place', to: 'latest' }] });
    expect(risks({ name: 'prod', objects: [] }, recovered)).not.toContain('data-loss');
  });

  test('a restore that also lets commits go on alone is stopped', () => {
    expect(risks(side(), two(undo))).toContain('data-loss');
  });

  test("another database's restore is not stopped, and hides no new risk", () => {
    const withSales = (orders: object, sales: object) => {
      const usual = { namespace: 'shop', postgres: 17, storage: '1Gi', backup: { store: 'main' } };
      const databases = { orders: { ...usual, ...orders }, sales: { ...usual, ...sales } };
      return side({}, { databases });
    };
    const restored = withSales({ instances: 2 }, undo);
    expect(risks(withSales({ instances: 2 }, {}), restored)).toEqual(['restore']);
    expect(risks(withSales({ instances: 3 }, {}), restored)).toEqual([
      'data-loss',
      'restore',
      'durability',
      'redundancy',
      'warning',
    ]);
  });
});

test('an asynchronous Cluster, adopted now or earlier, is stopped until its file chooses', () => {
  const adopted = { cluster: 'orders', archive: { path: 'old', serverName: 'orders' } };
  const adoption = (more: object) => {
    const head = side({ adopted, ...more });
    const live = edited(withoutFacts(head), 'Cluster', ({ metadata }) => {
      delete metadata.annotations['keelson.dev/adopted'];
    });
    return review(live, head).filter(({ risk }) => risk === 'data-loss');
  };
  expect(adoption({})).toMatchObject([
    { message: saying('stays asynchronous'), advice: saying('to true') },
  ]);
  for (const chosen of [{ synchronous: true }, { synchronous: false }, { instances: 1 }])
    expect(adoption(chosen)).toEqual([]);
  expect(risks(withoutFacts(side({ adopted })), side({ adopted }))).toEqual(['data-loss']);
});
