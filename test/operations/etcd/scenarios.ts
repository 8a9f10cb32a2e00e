// The restores that every sweep runs, and what must be true of the data once one has ended.
import { isGuarded } from '../../support/cluster/postgres/controllers';
import {
  afterTotalLoss,
  COORD,
  coordWorld,
  loseQuorum,
  snapshotFile,
} from '../../support/cluster/etcd/fixtures';
import {
  etcdAbort,
  etcdCommand,
  etcdFile,
  etcdJournal,
  etcdStep,
} from '../../support/cluster/etcd/entry-points';
import { logIn, revisionOf, writesIn } from '../../support/cluster/etcd/store';
import type { EtcdWorld } from '../../support/cluster/etcd/etcd';
import { isHeld } from '../../support/cluster/gitops';
import type { Process } from '../../support/cluster/faults';

export interface Scenario {
  readonly start: EtcdWorld;
  readonly name: string;
  readonly good: string;
  readonly goodLog: string;
  readonly viaCommand: Process;
  readonly viaPulumi: Process;
  readonly abort: Process;
}

export async function inPlace(change = (world: EtcdWorld) => world): Promise<Scenario> {
  const { world, good, goodLog } = await coordWorld('flux');
  const entry = { id: 'undo', to: { snapshot: good } };
  return {
    start: change(world),
    name: 'coord',
    good,
    goodLog,
    viaCommand: etcdCommand(COORD, { entry }),
    viaPulumi: etcdStep(etcdFile({ restores: [entry] })),
    abort: etcdAbort(COORD),
  };
}

async function copy(): Promise<Scenario> {
  const { world: start, good, goodLog } = await coordWorld();
  const file = etcdFile({}, { copyOf: { etcd: 'coord', to: { snapshot: good } } });
  const doors = {
    viaCommand: etcdCommand(file),
    viaPulumi: etcdStep(file),
    abort: etcdAbort(file),
  };
  return { start, name: 'twin', good, goodLog, ...doors };
}

export const EVERY_SCENARIO: [string, () => Promise<Scenario>][] = [
  ['in place', () => inPlace()],
  ['in place without quorum', () => inPlace((world) => (loseQuorum(world), world))],
  ['in place with the cluster gone', () => inPlace(afterTotalLoss)],
  ['a copy', copy],
];

export const recordIn = (world: EtcdWorld, name?: string) =>
  etcdJournal(world, name).restores.at(-1);

const broken = (rules: Record<string, unknown>): string[] =>
  Object.keys(rules).filter((rule) => !rules[rule]);

const allGuarded = ({ api }: EtcdWorld): boolean =>
  api.list('EtcdCluster').every((live) => live.metadata.deletionTimestamp || isGuarded(live));

/** The first cluster is there with all that it acknowledged, or its volumes and a snapshot are. */
export function brokenForOldData({ start }: Scenario, world: EtcdWorld): string[] {
  const old = start.etcd();
  if (!old) return [];
  const { uid } = old.metadata;
  const kept = start.votersOf(old).every((pod) => world.logOf(pod) === world.promised[uid]);
  const purge = world.purges.find((item) => item.uid === uid);
  const safety = logIn(snapshotFile(world, recordIn(world)?.safety)?.bytes ?? '');
  const hadQuorum = start.votersOf(old).length > 1;
  return broken({
    'the old disks hold every acknowledged write': kept,
    'volumes were retained before the purge': !purge || purge.retained,
    'GitOps was held at the purge, and still is': !purge || (purge.gitopsHeld && isHeld(world)),
    'the safety snapshot has the spoilt keys': !purge || !hadQuorum || safety.includes('stray'),
  });
}

function brokenForNewData(scenario: Scenario, world: EtcdWorld): string[] {
  const { start, name, goodLog } = scenario;
  const cluster = world.etcd(name);
  const logs = cluster ? world.votersOf(cluster).map((pod) => world.logOf(pod)) : [];
  const promised = world.promised[cluster?.metadata.uid] ?? logs[0];
  const seen = revisionOf(writesIn(world.promised[start.etcd(name)?.metadata.uid] ?? goodLog));
  const reached = world.firstReached[cluster?.metadata.uid] ?? 'open';
  return broken({
    'three members vote': logs.length === 3,
    'each has the snapshot, and nothing from after it': logs.every(
      (log) => log.startsWith(goodLog) && !/bad|stray/.test(log),
    ),
    'its revision is beyond any that a client saw': logs.every(
      (log) => revisionOf(writesIn(log)) > seen + 1_000_000,
    ),
    'clients reach it': world.behind(`${name}-voters`).length === 3,
    'none did before it was verified': ['open', 'rearm'].includes(reached),
    'each has what the new cluster acknowledged': logs.every((log) => log === promised),
    'only the old cluster was purged, once':
      world.purges.length === (name === 'coord' && start.etcd() ? 1 : 0),
  });
}

const hasScratch = ({ api }: EtcdWorld): boolean =>
  api.list('EtcdCluster').some(({ metadata }) => metadata.name.includes('scratch'));

export function brokenByFinish(scenario: Scenario, world: EtcdWorld): string[] {
  const record = recordIn(world, scenario.name);
  return [
    ...brokenForOldData(scenario, world),
    ...brokenForNewData(scenario, world),
    ...broken({
      'it is finished': record?.state === 'finished',
      'the restored data has a snapshot': snapshotFile(world, record?.backup)?.bytes.startsWith(
        scenario.goodLog,
      ),
      'the scratch cluster is gone': !hasScratch(world),
      'what is left is guarded': allGuarded(world),
    }),
  ];
}

/** What the abort says must be so, also once the operator and GitOps have had their time. */
export function brokenByAbort(scenario: Scenario, world: EtcdWorld): string[] {
  world.wait(8);
  const { state, outcome = '' } = recordIn(world, scenario.name) ?? {};
  const faults = [
    ...brokenForOldData(scenario, world),
    ...broken({
      'the scratch cluster is gone': !hasScratch(world),
      'what is left is guarded': allGuarded(world),
      'no Service stays closed': !JSON.stringify(
        world.api.list('Service').map(({ spec }) => spec),
      ).includes('closed'),
    }),
  ];
  if (state === 'finished') return [...faults, ...brokenForNewData(scenario, world)];
  const uid = world.etcd(scenario.name)?.metadata.uid;
  const rules = outcome.startsWith('NO cluster')
    ? { 'no cluster has started': uid === undefined }
    : {
        'the cluster is as it was': uid === scenario.start.etcd(scenario.name)?.metadata.uid,
        'GitOps runs again': !isHeld(world),
        'no volume in use stays retained': world.api
          .list('PersistentVolumeClaim')
          .map(({ spec }) => world.api.get('PersistentVolume', spec.volumeName))
          .every(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Delete'),
      };
  return [...faults, ...broken({ 'it is aborted': state === 'aborted', ...rules })];
}
