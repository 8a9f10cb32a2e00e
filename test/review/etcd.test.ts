import { compare } from '../../review/compare';
import { etcdSide, saying } from './sides';

test('compaction that is turned on restarts the members, and replaces none', () => {
  const never = etcdSide({ overrides: { EtcdCluster: { spec: { options: null } } } });
  expect(compare(never, etcdSide())).toMatchObject([
    { risk: 'restart', message: saying('once they have restarted') },
  ]);
});
