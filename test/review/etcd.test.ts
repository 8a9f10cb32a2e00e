import { compare } from '../../review/compare';
import { etcdSide, saying } from './sides';

test('compaction that is turned on restarts the members, and replaces none', () => {
  const never = etcdSide({ overrides: { EtcdCluster: { spec: { options: null } } } });
  expect(compare(never, etcdSide())).toMatchObject([
    { risk: 'restart', message: saying('once they have restarted') },
  ]);
});

describe('drills', () => {
  const drilled = (settings: object = {}) => etcdSide({ drill: true, ...settings });
  const unsafe = (...sides: Parameters<typeof compare>) =>
    compare(...sides).filter(({ risk }) => risk !== 'safe');

  test('turning them on is safe, and turning them off costs durability', () => {
    expect(unsafe(etcdSide(), drilled())).toEqual([]);
    expect(compare(etcdSide(), drilled())).toContainEqual(
      expect.objectContaining({ message: saying('is restored in a pod every day') }),
    );
    expect(unsafe(drilled(), etcdSide())).toMatchObject([
      { risk: 'durability', message: saying('no longer drilled') },
    ]);
  });

  test.each([
    { backup: { strategy: 'nightly', schedule: '@hourly' } },
    { backup: { strategy: 'other' } },
    { backup: false, drill: false },
    { version: '3.6.18' },
  ])('they add no finding to the change %j', (change) => {
    expect(unsafe(drilled(), drilled(change))).toEqual(unsafe(etcdSide(), etcdSide(change)));
  });
});
