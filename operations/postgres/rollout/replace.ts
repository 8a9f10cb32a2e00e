// Gives a database new volumes: it adds an instance, and deletes an old one once the new one has
// replayed a commit of ours. The primary goes last, after a switchover.
import { randomUUID } from 'node:crypto';
import { listAt } from '../../../core/path';
import type { JournalledStep } from '../../journal/journalled-run';
import type { Protocol } from '../../journal/step-runner';
import { holdReconcilers, releaseRolloutHolds } from '../../journal/suspend-gitops';
import type { LiveCluster } from '../../kubernetes/api';
import { Advancing, Pending, retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { discardClone, unfinishedClaims } from '../cluster/clones';
import { claimsOf, instanceOf, VALIDATION, validateAgain } from '../cluster/volume-sizes';
import { requireFreeVolumes } from '../restore/capacity';
import { consumersSlots } from '../restore/losses';
import {
  addInstance,
  asksFor,
  awaitClone,
  removeInstance,
  setSnapshotsAside,
} from './extra-instance';
import { healthyInstances, type Instances, instancesOf, nameOf, uidOf } from './instances';
import { INSPECT_SECONDS } from './protocol';
import type { Replacement } from './record';
import type { RolloutRun } from './run';
import { confirmTakeover, switchOver, testService } from './switchover';
import { requireNoLoss, requireReplaceable, sharedVolumes } from './volume-change';

/** For the operator to notice a deletion, and for a slot to reach a standby. */
const NOTICE_SECONDS = 300;

function replacementIn({ record }: RolloutRun): Replacement {
  if (!record.volumes) throw new Error('this rollout replaces no volumes');
  return record.volumes;
}

/** The instances that have a claim which is to go. */
async function oldInstances(run: RolloutRun, cluster: LiveCluster): Promise<string[]> {
  const old = (await claimsOf(run.session, cluster)).filter(
    ({ metadata }) => replacementIn(run).old.includes(metadata.uid) && !metadata.deletionTimestamp,
  );
  return [...new Set(old.map(instanceOf))].sort();
}

async function requirePossible(run: RolloutRun, cluster: LiveCluster): Promise<void> {
  const volumes = replacementIn(run);
  await requireReplaceable(run.session, cluster, volumes);
  const storages = sharedVolumes(cluster, volumes.wanted).map(({ storage }) => storage);
  // A static volume is retained, so an old one cannot serve the next instance.
  const { length } = await oldInstances(run, cluster);
  await requireFreeVolumes(run.session, storages, length, 'the rollout');
}

const inspect: JournalledStep<RolloutRun> = {
  name: 'inspect',
  says: 'checking every instance, and that the data fits',
  async act(run) {
    const instances = await run.healthy({ seconds: INSPECT_SECONDS });
    const { cluster, pods, primary } = instances;
    await requirePossible(run, cluster);
    await testService(run, instances);
    const before = { cluster: cluster.metadata.uid, pods: pods.map(uidOf) };
    await run.save({ before, primary: primary.name });
  },
};

/** Until each of these standbys has replayed a commit that is made now, however far behind it is. */
async function awaitCommit(
  run: RolloutRun,
  { primary }: Instances,
  standbys: string[],
): Promise<void> {
  const { postgres } = run.session;
  const marker = `${run.record.id}-${randomUUID()}`;
  await run.confirmLock();
  await postgres.flushWal(primary, marker);
  for (const name of standbys) {
    const pod = { ...primary, name };
    let replayed: string | undefined;
    await run.until(run.patience, async () => {
      if (await postgres.hasMarker(pod, marker)) return undefined;
      const last = replayed;
      replayed = (await postgres.state(pod)).replayedLsn;
      return new (replayed === last ? Pending : Advancing)(`waiting for ${name} to catch up`);
    });
  }
}

/** PostgreSQL copies a failover slot to a new standby only some time after that has started. */
async function awaitSlots(
  run: RolloutRun,
  { cluster, primary }: Instances,
  name: string,
): Promise<void> {
  const { session } = run;
  await run.until({ seconds: NOTICE_SECONDS }, async () => {
    const there = (await session.catalogs.slots({ ...primary, name })).filter((it) => !it.invalid);
    const lacking = (await consumersSlots(session, cluster)).find(
      (slot) => slot.plugin && !there.some((it) => it.name === slot.name),
    );
    const advice = 'without it, its consumer would have to start over';
    return (
      lacking &&
      new Pending(`waiting for slot ${lacking.name} to reach ${name}`, 'LossUnconfirmed', advice)
    );
  });
}

/** Takes up wherever it was killed. If it had deleted nothing yet, the proof is made again. */
async function retire(run: RolloutRun, isProved: boolean): Promise<void> {
  const { session } = run;
  const volumes = replacementIn(run);
  const { name = '', pod: podUid, claims: uids = [] } = volumes.retiring ?? {};
  const cluster = await run.cluster();
  const own = (await claimsOf(session, cluster)).filter(({ metadata }) =>
    uids.includes(metadata.uid),
  );
  const pod = (await instancesOf(session, cluster)).find((it) => uidOf(it) === podUid);
  const left = own.filter(({ metadata }) => !metadata.deletionTimestamp);
  const hasBegun = left.length < uids.length;
  const leads = ({ status }: LiveCluster): boolean =>
    pod !== undefined && [status?.currentPrimary, status?.targetPrimary].includes(name);
  // A failover may choose it at any time, and its volumes go with its pod.
  const requireStandby = async (): Promise<LiveCluster> => {
    const now = await run.cluster();
    if (!leads(now)) return now;
    throw new Failure(
      'ClusterUnhealthy',
      `${name} became the primary while its volumes were being deleted, which its pod holds up; ` +
        'do not delete that pod, and promote another instance with "kubectl cnpg promote"',
    );
  };
  if (hasBegun || (isProved && !leads(cluster))) {
    await run.confirmLock();
    // While its pod runs, they only begin to go, and the operator adds no instance in its place.
    for (const claim of left) {
      await requireStandby();
      await session.api.delete(claim, { unchanged: true });
    }
    if ((await oldInstances(run, cluster)).length === 0) {
      await run.until({ seconds: NOTICE_SECONDS }, async () =>
        pod && listAt(await requireStandby(), 'status.instanceNames').includes(name)
          ? new Pending(`waiting for the operator to let go of ${name}`)
          : undefined,
      );
      // Only now, or the operator would choose which instance goes.
      await removeInstance(run, volumes);
    }
    await requireStandby();
    if (pod) await session.api.delete(pod);
    session.progress(`deleted ${name} and its old volumes`);
  }
  await run.save({ volumes: { ...volumes, retiring: undefined } });
}

async function beginRetiring(run: RolloutRun, seen: Instances, name: string): Promise<void> {
  const volumes = replacementIn(run);
  await setSnapshotsAside(run, seen.cluster, volumes);
  // Catching up may have taken long, and every other instance must be whole now.
  const now = await healthyInstances(run.session, run.plan, await run.cluster());
  if (now instanceof Pending || `${now.pods.map(uidOf)}` !== `${seen.pods.map(uidOf)}`) return;
  const pod = now.pods.find((it) => nameOf(it) === name);
  if (!pod || now.primary.name !== seen.primary.name) return;
  const own = (await claimsOf(run.session, now.cluster)).filter((it) => instanceOf(it) === name);
  const retiring = { name, pod: uidOf(pod), claims: own.map(({ metadata }) => metadata.uid) };
  await run.save({ volumes: { ...volumes, retiring } });
  await retire(run, true);
}

/** Goes by what is observed. Resolves to whether there was anything left to do. */
async function advance(run: RolloutRun): Promise<boolean> {
  if (replacementIn(run).retiring) await retire(run, false);
  const volumes = replacementIn(run);
  const cluster = await run.cluster();
  const left = await oldInstances(run, cluster);
  if (left.length === 0) return false;
  await holdReconcilers(run, [cluster]);
  if (cluster.metadata.annotations?.[VALIDATION]) await validateAgain(run.session, cluster);
  if (cluster.spec.instances !== volumes.instances + 1 || !asksFor(cluster, volumes)) {
    // The file may have changed since the rollout began.
    await requirePossible(run, cluster);
    await setSnapshotsAside(run, cluster, volumes);
    await addInstance(run, cluster, volumes);
    return true;
  }
  const unfinished = await unfinishedClaims(run.session, cluster);
  if (unfinished.some(({ metadata }) => volumes.old.includes(metadata.uid)))
    await discardClone(run, cluster);

  const instances = await awaitClone(
    run,
    volumes,
    left.filter((name) => !unfinished.map(instanceOf).includes(name)),
  );
  const { primary, replicas, pods } = instances;
  if (primary.name !== run.record.primary) await confirmTakeover(run, instances);
  // Someone has put the count back.
  if (pods.length <= volumes.instances) return true;
  const old = await oldInstances(run, instances.cluster);
  const standby = old.find((name) => name !== primary.name);
  const staying = replicas.map(({ name }) => name).filter((name) => name !== standby);
  await awaitCommit(run, instances, staying);
  if (standby) {
    await beginRetiring(run, instances, standby);
  } else if (old.length > 0 && staying[0]) {
    await requireNoLoss(run.session, instances.cluster);
    await awaitSlots(run, instances, staying[0]);
    await switchOver(run, instances, staying[0]);
  }
  return true;
}

const replace: JournalledStep<RolloutRun> = {
  name: 'replace',
  says: 'replacing one instance at a time',
  async act(run) {
    let more = true;
    while (more) more = await retrying(run.session, () => advance(run));
    await removeInstance(run, replacementIn(run));
    const instances = await run.healthy();
    if (instances.primary.name !== run.record.primary) await confirmTakeover(run, instances);
    await testService(run, instances);
    await releaseRolloutHolds(run);
  },
};

/** For an abort. An instance whose volumes have begun to go cannot be kept. */
export async function stopReplacing(run: RolloutRun): Promise<void> {
  if (replacementIn(run).retiring) await retire(run, false);
  if (run.record.before) await removeInstance(run, replacementIn(run));
  await releaseRolloutHolds(run);
}

export const REPLACEMENT: Protocol<RolloutRun> = {
  steps: [inspect, replace],
  hasOnlyLooked: ({ record }) => record.step === inspect.name,
  situation: () => 'No volume was deleted before its replacement had caught up',
  summary: (run) =>
    [
      `every instance has ${replacementIn(run).change}, and ${run.record.primary} is the primary`,
      ...(run.record.warnings ?? []).map((text) => `but ${text}`),
    ].join('; '),
};
