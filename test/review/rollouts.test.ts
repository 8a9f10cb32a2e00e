import { factsFormat } from '../../charts/environment/side';
import { compare } from '../../review/compare';
import { mergePreview } from '../../review/pulumi-preview/review-preview';
import { risks, saying, side, withoutFacts } from './sides';

test.each([
  [{}, ['restart']],
  [{ instances: 1 }, ['downtime']],
  [{ synchronous: { number: 1 } }, ['restart']],
  [{ synchronous: { number: 2 } }, ['downtime']],
  [{ hibernate: true }, []],
])('a new token with %j is %j', (settings, expected) => {
  const head = side({ ...settings, rollout: 'two' });
  expect(risks(side({ ...settings, rollout: 'one' }), head)).toEqual(expected);
  expect(risks(side(settings), head)).toEqual(expected);
});

test('a committed tree remembers its token, and the change shows both', () => {
  const base = side({ rollout: 'one' });
  const stored = { ...base, facts: factsFormat.parse(base.facts) };
  expect(compare(stored, side({ rollout: { token: 'one' } }))).toEqual([]);
  expect(compare(stored, side({ rollout: { token: 'two', promote: 'orders-3' } }))).toMatchObject([
    {
      object: 'Cluster shop/orders',
      message: saying('switchover to orders-3'),
      fields: [
        { path: 'rollout.token', before: 'one', after: 'two' },
        { path: 'rollout.promote', after: 'orders-3' },
      ],
    },
  ]);
});

test.each([[{}], [{ rollout: { token: 'one', promote: 'orders-2' } }]])(
  'a change that brings no new token is safe: %j',
  (settings) => {
    expect(compare(side({ rollout: 'one' }), side(settings))).toMatchObject([{ risk: 'safe' }]);
  },
);

test('a token restarts nothing that is new or restored, and the live side has no say', () => {
  const head = side({ rollout: 'one' });
  expect(risks(undefined, head)).toEqual([]);
  expect(risks(withoutFacts(head), head)).toEqual([]);
  const restores = [{ id: 'undo', to: 'latest' }];
  expect(risks(side(), side({ rollout: 'one', restores }))).toEqual(['restore']);
});

test.each([
  ['same', 'restart'],
  ['other', 'safe'],
])("Pulumi's step with the %s input is %s", (input, risk) => {
  const urn = 'urn:pulumi:prod::keelson::pulumi-nodejs:dynamic/keelson:Rollout::database-orders';
  const [oldState, newState] = ['same', input].map((input) => ({ inputs: { input } }));
  const steps = [{ op: 'update', urn, oldState, newState }];
  expect(mergePreview([], { steps })).toMatchObject([{ risk }]);
});

test.each([
  [7, 'use a token in quotes'],
  ['', 'rollout'],
  [{ promote: 'orders-2' }, 'token'],
  [{ token: 'one', promot: 'orders-2' }, 'did you mean "promote"'],
])('the setting %j is refused', (rollout, message) => {
  expect(() => side({ rollout })).toThrow(message);
});
