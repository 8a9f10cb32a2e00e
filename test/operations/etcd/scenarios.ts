// The restores that every sweep runs, and what must be true of the data once one has ended.
import { isGuarded } from '../../support/cluster/admission';
import {
  etcdAbort,
  etcdCommand,
  etcdFile,
  etcdJournal,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import {
  afterTotalLoss,
  COORD,
  coordCluster,
  loseQuorum,
  snapshotFile,
} from '../../support/cluster/etcd/fixtures';
import { logIn, revisionOf, writesIn } from '../../support/cluster/etcd/store';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { broken, type Engine, type RestoreScenario } from '../../support/sweeps/engine';

export interface Scenario extends RestoreScenario {
  readonly name: string;
  readonly good: string;
  readonly goodLog: string;
}

export async function inPlace(change = (k8s: FakeCluster) => k8s): Promise<Scenario> {
  const { k8s, good, goodLog } = await coordCluster('flux');
  const entry = { id: 'undo', to: { snapshot: good } };
  return {
    start: change(k8s),
    name: 'coord',
    good,
    goodLog,
    viaCommand: etcdCommand(COORD, { entry }),
    viaPulumi: etcdStep(etcdFile({ restores: [entry] })),
    abort: etcdAbort(COORD),
  };
}

async function copy(): Promise<Scenario> {
  const { k8s: start, good, goodLog } = await coordCluster();
  const file = etcdFile({}, { copyOf: { etcd: 'coord', to: { snapshot: good } } });
  const entryPoints = {
    viaCommand: etcdCommand(file),
    viaPulumi: etcdStep(file),
    abort: etcdAbort(file),
  };
  return { start, name: 'twin', good, goodLog, ...entryPoints };
}

export const recordIn = (k8s: FakeCluster, name?: string) => etcdJournal(k8s, name).restores.at(-1);

const allGuarded = ({ api }: FakeCluster): boolean =>
  api.list('EtcdCluster').every((live) => live.metadata.deletionTimestamp || isGuarded(live));

/** The first cluster is there with all that it acknowledged, or its volumes and a snapshot are. */
export function brokenForOldData({ start }: Scenario, k8s: FakeCluster): string[] {
  const old = start.etcd.cluster();
  if (!old) return [];
  const { uid } = old.metadata;
  const kept = start.etcd
    .votersOf(old)
    .every((pod) => k8s.etcd.logOf(pod) === k8s.etcd.promised[uid]);
  const purge = k8s.recorder.events.find((item) => item.uid === uid);
  const safety = logIn(snapshotFile(k8s, recordIn(k8s)?.safety)?.bytes ?? '');
  const hadQuorum = start.etcd.votersOf(old).length > 1;
  return broken({
    'the old disks hold every acknowledged write': kept,
    'volumes were retained before the purge': !purge || purge.retained,
    'GitOps was held at the purge, and still is':
      !purge || (purge.gitopsHeld && k8s.gitops.isHeld()),
    'the safety snapshot has the spoilt keys': !purge || !hadQuorum || safety.includes('stray'),
  });
}

function brokenForNewData(scenario: Scenario, k8s: FakeCluster): string[] {
  const { start, name, goodLog } = scenario;
  const cluster = k8s.etcd.cluster(name);
  const logs = cluster ? k8s.etcd.votersOf(cluster).map((pod) => k8s.etcd.logOf(pod)) : [];
  const promised = k8s.etcd.promised[cluster?.metadata.uid] ?? logs[0];
  const seen = revisionOf(
    writesIn(k8s.etcd.promised[start.etcd.cluster(name)?.metadata.uid] ?? goodLog),
  );
  const reached = k8s.etcd.firstReached[cluster?.metadata.uid] ?? 'open';
  return broken({
    'three members vote': logs.length === 3,
    'each has the snapshot, and nothing from after it': logs.every(
      (log) => log.startsWith(goodLog) && !/bad|stray/.test(log),
    ),
    'its revision is beyond any that a client saw': logs.every(
      (log) => revisionOf(writesIn(log)) > seen + 1_000_000,
    ),
    'clients reach it': k8s.etcd.behind(`${name}-voters`).length === 3,
    'none did before it was verified': ['open', 'rearm'].includes(reached),
    'each has what the new cluster acknowledged': logs.every((log) => log === promised),
    'only the old cluster was purged, once':
      k8s.recorder.events.length === (name === 'coord' && start.etcd.cluster() ? 1 : 0),
  });
}

const hasScratch = ({ api }: FakeCluster): boolean =>
  api.list('EtcdCluster').some(({ metadata }) => metadata.name.includes('scratch'));

export function brokenByFinish(scenario: Scenario, k8s: FakeCluster): string[] {
  const record = recordIn(k8s, scenario.name);
  return [
    ...brokenForOldData(scenario, k8s),
    ...brokenForNewData(scenario, k8s),
    ...broken({
      'it is finished': record?.state === 'finished',
      'the restored data has a snapshot': snapshotFile(k8s, record?.backup)?.bytes.startsWith(
        scenario.goodLog,
      ),
      'the scratch cluster is gone': !hasScratch(k8s),
      'what is left is guarded': allGuarded(k8s),
    }),
  ];
}

/** What the abort says must be so, also once the operator and GitOps have had their time. */
function brokenByAbort(scenario: Scenario, k8s: FakeCluster): string[] {
  k8s.wait(8);
  const { state, outcome = '' } = recordIn(k8s, scenario.name) ?? {};
  const always = [
    ...brokenForOldData(scenario, k8s),
    ...broken({
      'the scratch cluster is gone': !hasScratch(k8s),
      'what is left is guarded': allGuarded(k8s),
      'no Service stays closed': !JSON.stringify(
        k8s.api.list('Service').map(({ spec }) => spec),
      ).includes('closed'),
    }),
  ];
  if (state === 'finished') return [...always, ...brokenForNewData(scenario, k8s)];
  const uid = k8s.etcd.cluster(scenario.name)?.metadata.uid;
  const rules = outcome.startsWith('NO cluster')
    ? { 'no cluster has started': uid === undefined }
    : {
        'the cluster is as it was':
          uid === scenario.start.etcd.cluster(scenario.name)?.metadata.uid,
        'GitOps runs again': !k8s.gitops.isHeld(),
        'no volume in use stays retained': k8s.api
          .list('PersistentVolumeClaim')
          .map(({ spec }) => k8s.api.get('PersistentVolume', spec.volumeName))
          .every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Delete'),
      };
  return [...always, ...broken({ 'it is aborted': state === 'aborted', ...rules })];
}

export const ENGINE: Engine<Scenario> = {
  scenarios: {
    'in place': () => inPlace(),
    'in place without quorum': () => inPlace((k8s) => (loseQuorum(k8s), k8s)),
    'in place with the cluster gone': () => inPlace(afterTotalLoss),
    'a copy': copy,
  },
  stateOf: ({ name }, k8s) => recordIn(k8s, name)?.state,
  brokenByFinish,
  brokenByAbort,
  kills: {
    of: ({ viaCommand }) => viaCommand,
    resume: ({ viaPulumi, viaCommand }, _kill, position) => (position % 2 ? viaPulumi : viaCommand),
    moreThan: 80,
  },
  aborts: { everyNthRead: 4, moreThan: 30 },
  races: {
    seeds: { twoRuns: 2, abort: 6, apiErrors: 4 },
    criticalWrites: /^(create|delete) EtcdCluster \w+$/,
  },
};
