import { plannedEtcd } from '../../../operations/session/plan';
import { etcdFile, etcdRollout, etcdStep } from '../../support/cluster/etcd/entry-points';
import { COORD, emptyEtcdCluster, etcdUp } from '../../support/cluster/etcd/fixtures';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { refusalOf, run, sessionOn } from '../../support/cluster/session';

const HOURLY = 'etcd --auto-compaction-mode=periodic --auto-compaction-retention=1h';

const commands = (k8s: FakeCluster) =>
  k8s.etcd.votersOf(k8s.etcd.cluster()).map(({ spec }) => spec.containers[0].command.join(' '));
const claims = ({ api }: FakeCluster) =>
  api.list('PersistentVolumeClaim').map(({ metadata }) => metadata.uid);

/** Its members were made with no options, and its spec has just been given the default. */
async function uncompacted(settings: object = {}) {
  const k8s = emptyEtcdCluster();
  const file = etcdFile(settings);
  const objects = file.plan.objects.map((object: any) =>
    object.kind === 'EtcdCluster'
      ? { ...object, spec: { ...object.spec, options: undefined } }
      : object,
  );
  await etcdUp(k8s, { ...file, plan: { ...file.plan, objects } });
  k8s.etcd.put('colour', 'kept');
  k8s.api.patch(k8s.etcd.cluster(), plannedEtcd(file.plan));
  return { k8s, file };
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
  const { k8s } = await uncompacted();
  const before = claims(k8s);
  expect(commands(k8s)).toEqual(['etcd', 'etcd', 'etcd']);
  const voting = new Set<number>();
  const session = sessionOn(k8s, async (_call, effect) => {
    voting.add(k8s.etcd.votersOf(k8s.etcd.cluster()).length);
    return effect();
  });
  await etcdStep(COORD, 'EtcdReady')(session);
  expect(commands(k8s)).toEqual([HOURLY, HOURLY, HOURLY]);
  expect(voting).toEqual(new Set([3, 2]));
  expect(claims(k8s)).toEqual(before);
  expect(await run(k8s, etcdRollout(COORD))).toEqual([]);
});

test('it leaves a single member running, and names the command that restarts it', async () => {
  const { k8s, file } = await uncompacted({ members: 1 });
  const session = sessionOn(k8s);
  await etcdStep(file, 'EtcdReady')(session);
  expect(commands(k8s)).toEqual(['etcd']);
  expect(session.lines.join('\n')).toContain('run "keelson rollout prod coord"');
  await run(k8s, etcdRollout(file));
  expect(commands(k8s)).toEqual([HOURLY]);
  expect(k8s.etcd.logOf(k8s.etcd.votersOf(k8s.etcd.cluster())[0])).toContain('colour=kept');
});

test('a single member with its data in memory is never restarted', async () => {
  const storage = { size: '1Gi', medium: 'Memory' };
  const { k8s, file } = await uncompacted({ members: 1, storage, backup: false });
  expect(await refusalOf(run(k8s, etcdRollout(file)))).toContain('deploy "members: 3"');
  expect(commands(k8s)).toEqual(['etcd']);
});
