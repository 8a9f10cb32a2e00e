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
