import { blocks } from '../../review/change';
import { review, side } from './sides';

const load = { kind: 'pg_basebackup', from: { host: 'old.example.org', user: 'copier' } };
const [quiet, running] = [side({ load }), side({ load: { ...load, quiet: false } })];
const blocking = (...sides: Parameters<typeof review>) =>
  review(...sides).filter((change) => blocks(change));

test('a clone that is in service is not made quiet unawares', () => {
  expect(blocking(running, quiet)).toMatchObject([
    { advice: expect.stringContaining('set "load.quiet" to false') },
  ]);
});

test("a clone's subscriptions start only with consent, since they skip rows", () => {
  expect(blocking(quiet, running)).toMatchObject([
    { consent: 'start subscriptions of database shop/orders' },
  ]);
  expect(blocking(quiet, quiet)).toEqual([]);
});

test('a subscription leaves the file only with consent, also in a switch', () => {
  const from = { host: 'old.example.org', user: 'feeder', database: 'app' };
  const subscriptions = { prices: { from, publication: 'prices' } };
  const restores = [{ id: 'undo', to: 'latest' }];
  const consent = 'stop publisher-prices of database shop/orders';
  for (const head of [side({}), side({ restores })])
    expect(blocking(side({ subscriptions }), head)).toMatchObject([{ consent }]);
  expect(blocking(side({ subscriptions }), side({ subscriptions, restores }))).toEqual([]);
  expect(blocking(side({}), side({ subscriptions }))).toEqual([]);
  const moved = { prices: { ...subscriptions.prices, from: { ...from, host: 'new.example.org' } } };
  expect(blocking(side({ subscriptions }), side({ subscriptions: moved }))).toMatchObject([
    { consent: consent.replace('stop', 'repoint') },
  ]);
});

test('a publication cannot change to all tables, which the operator would ignore', () => {
  const [some, every] = [{ tables: ['a'] }, { allTables: true }].map((feed) =>
    side({ publications: { feed } }),
  );
  expect(blocking(some, every)).toMatchObject([{ risk: 'refused' }]);
});
