import { pendingChanges } from '../../../../operations/pending-changes/pending-changes';
import { abortRollout, replaceVolumes } from '../../../../operations/postgres/rollout/driver';
import {
  provideVolumes,
  volumesAreDue,
} from '../../../../operations/postgres/rollout/file-volumes';
import type { Scope } from '../../../../operations/postgres/rollout/volume-change';
import type { Session } from '../../../../operations/session/session';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { everyKill } from '../../../support/cluster/faults';
import { fileOf, type Volumes, withVolumes } from '../../../support/cluster/rollout/volumes';
import { run } from '../../../support/cluster/session';
import { broken } from '../../../support/sweeps/engine';
import { describeResumes } from '../../../support/sweeps/kills';
import { PLAN } from './support';

const FAST = { size: '20Gi', storageClass: 'fast' };
const SMALLER = { size: '10Gi', storageClass: 'slow' };

function command(instances: number, storage: object, scope: Scope = 'claims') {
  const { planned } = fileOf(instances, storage);
  return (session: Session) => replaceVolumes(session, PLAN, planned, scope, { timeoutMinutes: 2 });
}

function pulumiUp(instances: number, storage: object) {
  const { plan } = fileOf(instances, storage);
  return (session: Session) => provideVolumes(session, plan);
}

function unsettled(k8s: FakeCluster, instances: number): string[] {
  const { cluster, lost, claims, journal } = k8s.instances as Volumes;
  return [
    ...k8s.recorder.violations,
    ...broken({
      'no commit is lost': lost.length === 0,
      'it has its own count again': cluster.spec.instances === instances,
      'it has a claim for each instance': claims.length === instances,
      'no Job is left': k8s.api.list('Job').length === 0,
      'it is validated again': !cluster.metadata.annotations?.['cnpg.io/validation'],
      'the operator may grow claims again': cluster.spec.storage.resizeInUseVolumes !== false,
      'GitOps runs again': !k8s.gitops.isHeld() && journal.holds.length === 0,
    }),
  ];
}

function underFlux(instances: number) {
  const k8s = withVolumes(instances);
  k8s.gitops.manage('flux', [k8s.instances.cluster]);
  return k8s;
}

test('each standby is replaced before it goes, and the primary last, while GitOps waits', async () => {
  const k8s = underFlux(3);
  const record = await run(k8s, command(3, FAST));
  expect(k8s.recorder.summary).toEqual([
    ...['created orders-4', 'deleted orders-2', 'created orders-2', 'deleted orders-3'],
    ...['created orders-3', 'promote orders-2', 'deleted orders-1'],
  ]);
  expect(k8s.recorder.events.filter(({ gitopsHeld }) => gitopsHeld)).toHaveLength(3);
  expect(k8s.instances.disks).toEqual(Array(3).fill('20Gi fast'));
  expect(unsettled(k8s, 3)).toEqual([]);
  expect(record?.outcome).toContain('every instance has storage of 20Gi in class fast');
  expect(await run(k8s, command(3, FAST))).toBeUndefined();
});

const scenario = (size: number, storage: typeof FAST, byPulumi: boolean) => async () => ({
  start: byPulumi ? withVolumes(size) : underFlux(size),
  first: (byPulumi ? pulumiUp : command)(size, storage),
  next: (byPulumi ? command : pulumiUp)(size, storage),
  size,
  disk: `${storage.size} ${storage.storageClass}`,
});

describeResumes({
  scenarios: {
    'one instance shrinks by the command, resumed by Pulumi': scenario(1, SMALLER, false),
    'two move by Pulumi, resumed by the command': scenario(2, FAST, true),
  },
  brokenByFinish: ({ size, disk }, k8s) => [
    ...unsettled(k8s, size),
    ...broken({
      'every claim is new': (k8s.instances as Volumes).disks.every((it) => it === disk),
      'each is cloned once':
        k8s.recorder.events.filter((it) => it.what === 'created').length === size,
    }),
  ],
  kills: {
    of: ({ first }) => first,
    resume({ next }, { k8s, index }) {
      k8s.wait((index % 2) * 20);
      return next;
    },
    moreThan: 100,
  },
});

test('killed at any write, it can be aborted', async () => {
  const kills = (await everyKill(underFlux(2), command(2, SMALLER))).filter(
    ({ call, k8s }) => call.writes && k8s.instances.rollouts.last?.state === 'running',
  );
  for (const { k8s, where } of kills) {
    await run(k8s, (session) => abortRollout(session, PLAN));
    k8s.wait(30);
    expect([where, ...unsettled(k8s, 2)]).toEqual([where]);
  }
  expect(kills.length).toBeGreaterThan(30);
});

describe('before anything changes, it refuses', () => {
  test.each<[string, object, (it: Volumes) => unknown]>([
    [
      'holds 9Gi, which leaves too little of 10Gi; give it at least 12Gi',
      SMALLER,
      (it) => (it.gibibytes = 9),
    ],
    [
      'the rows of the unlogged table app.public.cache',
      FAST,
      (it) => (it.unlogged = ['app.public.cache']),
    ],
    ['the logical slot feed', FAST, (it) => (it.slots = [{ name: 'feed', plugin: 'pgoutput' }])],
    ['it is a standby', FAST, (it) => it.change({ spec: { replica: { enabled: true } } })],
  ])('%s', async (why, storage, arrange) => {
    const k8s = withVolumes(1);
    arrange(k8s.instances);
    const { generation } = k8s.instances.cluster.metadata;
    await expect(pendingChanges(k8s.session, [fileOf(1, storage).plan])).rejects.toThrow(why);
    expect(k8s.writes).toEqual([]);
    await expect(run(k8s, command(1, storage))).rejects.toThrow(why);
    expect(k8s.instances.cluster.metadata.generation).toBe(generation);
  });

  test('a class that has no volume to give', async () => {
    const k8s = withVolumes(1);
    await expect(run(k8s, command(1, { ...FAST, storageClass: 'absent' }))).rejects.toThrow(
      /needs 1 free volume of 20Gi in class absent[^]*nothing was changed/,
    );
  });
});

test('a preview says what will happen', async () => {
  const { notices, resizing } = await pendingChanges(withVolumes().session, [fileOf(3, FAST).plan]);
  expect(notices).toEqual([
    expect.stringContaining('replaced one at a time, to get storage of 20Gi'),
  ]);
  expect(resizing).toEqual(['orders']);
});

test('no old claim goes while its replacement lags', async () => {
  const k8s = withVolumes(2);
  k8s.faults.lagging = ['orders-3'];
  await expect(run(k8s, command(2, FAST))).rejects.toThrow('waiting for orders-3 to catch up');
  expect(k8s.recorder.summary).toEqual(['created orders-3']);
});

test('a clone that stalls is taken away, and the file can then go back', async () => {
  const k8s = withVolumes(1);
  k8s.faults.cloneHangs = true;
  await expect(run(k8s, command(1, FAST))).rejects.toThrow('stopped at step replace');
  expect(unsettled(k8s, 1)).toEqual([]);
  const back = { ...FAST, storageClass: 'slow' };
  await run(k8s, pulumiUp(1, back));
  expect(k8s.instances.disks).toEqual(['20Gi slow']);
  expect(await volumesAreDue(k8s.session, fileOf(1, back).plan)).toBe(false);
});

test('after a failed clone, the operator is not left to grow an old claim', async () => {
  const k8s = withVolumes(1);
  const larger = command(1, { ...FAST, size: '50Gi' });
  k8s.faults.cloneHangs = true;
  await expect(run(k8s, larger)).rejects.toThrow('stopped at step replace');
  expect(k8s.instances.cluster.spec.storage.resizeInUseVolumes).toBe(false);
  k8s.faults.cloneHangs = false;
  await run(k8s, larger);
  expect([k8s.instances.disks, unsettled(k8s, 1)]).toEqual([['50Gi fast'], []]);
});

test('an old standby that a failover chooses as its claim goes keeps its pod', async () => {
  const k8s = withVolumes(2);
  k8s.afterCall = ({ name }) => {
    if (name === 'delete PersistentVolumeClaim orders-2')
      k8s.instances.change({ status: { targetPrimary: 'orders-2' } });
  };
  await expect(run(k8s, command(2, FAST))).rejects.toThrow('orders-2 became the primary');
  expect(k8s.find('Pod', 'orders-2')).toBeDefined();
});

test.each([
  ['kubectl-edit', 'Update', true],
  ['kubectl', 'Apply', true],
  ['keelson', 'Apply', false],
  ['pulumi-kubernetes-1a2b3c4d', 'Apply', false],
])(
  'a size that %s has set by %s keeps "pulumi up" from shrinking it: %s',
  async (manager, operation, is) => {
    const k8s = withVolumes(1);
    const fieldsV1 = { 'f:spec': { 'f:storage': { 'f:size': {} } } };
    k8s.instances.change({ metadata: { managedFields: [{ manager, operation, fieldsV1 }] } });
    const outcome = await pendingChanges(k8s.session, [fileOf(1, SMALLER).plan]).catch(String);
    expect(String(outcome).includes(`${manager} has raised its storage to 20Gi`)).toBe(is);
  },
);

describe('a volume that has grown', () => {
  const GROWING = { size: '10Gi', growTo: '100Gi', storageClass: 'slow' };
  function grown(gibibytes: number) {
    const k8s = withVolumes(1);
    k8s.instances.gibibytes = gibibytes;
    k8s.instances.change({ spec: { storage: { size: '10Gi' } } });
    return k8s;
  }

  test('is no change, unless new volumes are asked for', async () => {
    const k8s = grown(4);
    expect(await volumesAreDue(k8s.session, fileOf(1, GROWING).plan)).toBe(false);
    expect(await run(k8s, command(1, GROWING))).toBeUndefined();
    await run(k8s, command(1, GROWING, 'sizes'));
    expect(k8s.instances.disks).toEqual(['10Gi slow']);
  });

  test('moves to a claim that grows while it is filled', async () => {
    const k8s = grown(12);
    await run(k8s, pulumiUp(1, { ...GROWING, storageClass: 'fast' }));
    expect(k8s.instances.disks).toEqual(['20Gi fast']);
    expect(k8s.instances.cluster.spec.storage.size).toBe('10Gi');
  });
});

test.each([
  ['another driver', 'fast', undefined],
  ['the same driver', 'slow', 17],
])('the operator clones from a snapshot only if it fits: %s', async (_, provisioner, major) => {
  const k8s = withVolumes(1).patch('StorageClass', 'fast', { provisioner });
  k8s.add('Backup', 'nightly', {
    spec: { cluster: { name: 'orders' }, method: 'volumeSnapshot' },
    status: { phase: 'completed', majorVersion: 17 },
  });
  await run(k8s, command(1, FAST));
  expect(k8s.find('Backup', 'nightly').status.majorVersion).toBe(major);
});
