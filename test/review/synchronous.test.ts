import { compare } from '../../review/compare';
import { edited, review, risks, saying, side } from './sides';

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
  expect(compare(released, side({ instances }))).toMatchObject([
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
  expect(risks(one, side({ instances: 2 }))).toEqual([]);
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
