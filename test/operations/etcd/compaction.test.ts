import { plannedEtcd } from '../../../operations/plan';
import { COORD, emptyEtcdWorld, etcdUp } from '../../support/cluster/etcd/fixtures';
import { etcdFile, etcdRollout, etcdStep } from '../../support/cluster/etcd/entry-points';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { sessionOn } from '../../support/cluster/postgres/session';
import { refusalOf, run } from '../../support/cluster/postgres/fixtures';

const HOURLY = 'etcd --auto-compaction-mode=periodic --auto-compaction-retention=1h';

const commands = (world: EtcdWorld) =>
  world.votersOf(world.etcd()).map(({ spec }) => spec.containers[0].command.join(' '));
const claims = ({ api }: EtcdWorld) =>
  api.list('PersistentVolumeClaim').map(({ metadata }) => metadata.uid);

/** Its members were made with no options, and its spec has just been given the default. */
async function uncompacted(settings: object = {}) {
  const world = emptyEtcdWorld();
  const file = etcdFile(settings);
  const objects = file.plan.objects.map((object: any) =>
    object.kind === 'EtcdCluster'
      ? { ...object, spec: { ...object.spec, options: undefined } }
      : object,
  );
  await etcdUp(world, { ...file, plan: { ...file.plan, objects } });
  world.put('colour', 'kept');
  world.api.patch(world.etcd(), plannedEtcd(file.plan));
  return { world, file };
}

test.each([
  [undefined, 'periodic', '1h'],
  [{ quotaBackendBytes: 1000 }, 'periodic', '1h'],
  [{ autoCompactionMode: 'revision' }, 'revision', '100000'],
  [{ autoCompactionRetention: '5m' }, undefined, '5m'],
  [{ autoCompactionRetention: '0' }, undefined, '0'],
])('with the options %j it compacts by %s, keeping %s', (options, mode, retention) => {
  expect(plannedEtcd(etcdFile({ options }).plan).spec.options).toEqual({
    ...options,
    autoCompactionMode: mode,
    autoCompactionRetention: retention,
  });
});

test('pulumi up restarts three members on their own volumes, never two at once', async () => {
  const { world } = await uncompacted();
  const before = claims(world);
  expect(commands(world)).toEqual(['etcd', 'etcd', 'etcd']);
  const voting = new Set<number>();
  const session = sessionOn(world, async (_call, effect) => {
    voting.add(world.votersOf(world.etcd()).length);
    return effect();
  });
  await etcdStep(COORD, 'EtcdReady')(session);
  expect(commands(world)).toEqual([HOURLY, HOURLY, HOURLY]);
  expect(voting).toEqual(new Set([3, 2]));
  expect(claims(world)).toEqual(before);
  expect(await run(world, etcdRollout(COORD))).toEqual([]);
});

test('it leaves a single member running, and names the command that restarts it', async () => {
  const { world, file } = await uncompacted({ members: 1 });
  const session = sessionOn(world);
  await etcdStep(file, 'EtcdReady')(session);
  expect(commands(world)).toEqual(['etcd']);
  expect(session.lines.join('\n')).toContain('run "keelson rollout prod coord"');
  await run(world, etcdRollout(file));
  expect(commands(world)).toEqual([HOURLY]);
  expect(world.logOf(world.votersOf(world.etcd())[0])).toContain('colour=kept');
});

test('a single member with its data in memory is never restarted', async () => {
  const storage = { size: '1Gi', medium: 'Memory' };
  const { world, file } = await uncompacted({ members: 1, storage, backup: false });
  expect(await refusalOf(run(world, etcdRollout(file)))).toContain('deploy "members: 3"');
  expect(commands(world)).toEqual(['etcd']);
});
