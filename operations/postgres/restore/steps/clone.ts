// A Cluster is recovered as one instance. Clients wait only for the standbys that their commits need.
import { requiredReplicas } from '../../../../constructs/postgres/synchronous';
import { LABELS } from '../../../../core/names';
import { UserError } from '../../../../core/problem';
import { isConflict, isPassing } from '../../../kubernetes/api';
import { handOver } from '../../../runtime/ownership';
import { OutOfTime } from '../../../runtime/wait';
import { describeChecks } from '../../../session/checks';
import { Failure } from '../../../session/failure';
import { plannedCluster } from '../../../session/plan';
import { podsOf } from '../../cluster/pods';
import { discardSnapshot, snapshotManifest, snapshotPending } from '../../backup/snapshots/take';
import { discardClone, unfinishedClaims, wholeInstances } from '../../cluster/clones';
import { claimsOf } from '../../cluster/volume-sizes';
import { watchRecovery } from '../diagnose';
import { followsSource, withInstances } from '../manifests';
import { hasStalled, type Run, type Step } from '../run';
import { giveUpSnapshot } from '../snapshot-start';
import { checkCluster } from './check-pages';

/** While the old Cluster serves every commit, nobody gains by moving sooner. */
function instancesToServe(run: Run): number {
  const { spec } = plannedCluster(run.restore.plan);
  if (followsSource(run) || spec.maxSyncReplicas) return spec.instances;
  return Math.min(spec.instances, 1 + requiredReplicas(spec));
}

async function keepInstances(run: Run, instances: number): Promise<void> {
  const cluster = await run.newCluster();
  await handOver(run.session, await run.session.api.patch(cluster, withInstances(run, instances)));
  await discardClone(run, cluster);
}

/** Resolves to whether they run. They cannot if a page is damaged, which PostgreSQL refuses to clone. */
export async function awaitStandbys(run: Run, instances: number): Promise<boolean> {
  const { session } = run;
  const cluster = await run.newCluster();
  if (cluster.spec.instances < instances) await run.patch(cluster, withInstances(run, instances));
  const progressOf = watchRecovery(session, { point: run.record.point });
  const failure = await run
    .until(run.patience, async () => progressOf(await run.newCluster()))
    .catch((error: unknown) => {
      if (hasStalled(run, error)) return error;
      throw error;
    });
  if (!failure) return true;
  const live = await run.newCluster();
  if ((await unfinishedClaims(session, live)).length > 0)
    await keepInstances(run, (await wholeInstances(session, live)).size);
  if (failure.reason !== 'DamagedPage') throw failure;
  return false;
}

/** Only before clients have moved, when no standby has a commit that the primary lacks. */
async function discardStandbys(run: Run): Promise<void> {
  const { session } = run;
  await keepInstances(run, 1);
  const cluster = await run.newCluster();
  const { currentPrimary, targetPrimary } = cluster.status ?? {};
  const all = [...(await claimsOf(session, cluster)), ...(await podsOf(session, cluster))];
  await run.confirmLock();
  for (const object of all) {
    const instance = object.metadata.labels?.[LABELS.instance];
    if (currentPrimary && instance && instance !== currentPrimary && instance !== targetPrimary)
      await session.api.delete(object);
  }
}

/** Clients wait meanwhile, and no driver says how far a snapshot has got. */
const SNAPSHOT_SECONDS = 900;

/**
 * The snapshot of a volume that was made from one holds only what replay has changed. Any other is
 * a whole copy. A standby's standbys would need WAL that its own archive lacks.
 */
function isSnapshotFaster(run: Run): boolean {
  const { standbysAboveBytes = Infinity } = run.restore.plan.volumeSnapshots ?? {};
  const { point, standbySnapshot } = run.record;
  const isLarge = (point?.snapshot?.bytes ?? 0) > standbysAboveBytes;
  return isLarge && standbySnapshot !== false && !followsSource(run);
}

/**
 * The operator makes a standby from the newest snapshot of this very Cluster. Resolves to whether
 * they run. If not, the snapshot is gone, and the operator clones as usual.
 */
async function cloneFromSnapshot(run: Run, instances: number): Promise<boolean> {
  const { session } = run;
  const snapshot = snapshotManifest(await run.newCluster(), 'standbys');
  try {
    await run.save({ standbySnapshot: snapshot.metadata.name });
    await run.until({ seconds: SNAPSHOT_SECONDS }, () => snapshotPending(session, snapshot));
    if (await awaitStandbys(run, instances)) return true;
  } catch (error) {
    if (!(error instanceof UserError) || isPassing(error) || isConflict(error)) throw error;
    if (error instanceof OutOfTime && !hasStalled(run, error)) throw error;
    await run.confirmLock();
    session.progress(`cloning the standbys without a snapshot: ${error.message}`);
  }
  await discardSnapshot(session, snapshot);
  await discardStandbys(run);
  await run.save({ standbySnapshot: false });
  return false;
}

export const clone: Step = {
  name: 'clone',
  says: 'cloning the standbys that clients need',
  when: (run) => instancesToServe(run) > 1,
  async act(run) {
    const instances = instancesToServe(run);
    if (isSnapshotFaster(run) && (await cloneFromSnapshot(run, instances))) return;
    if (await awaitStandbys(run, instances)) return;
    const cluster = await run.newCluster();
    if (await giveUpSnapshot(run, cluster, 'a page is damaged', 'recover')) return;
    const physicalChecks = await checkCluster(run, cluster, 2);
    const damage = describeChecks(physicalChecks, 'failed') || 'a page does not match its checksum';
    throw new Failure(
      'DamagedPage',
      `${cluster.metadata.name} holds damaged data (${damage}), so PostgreSQL clones no standby ` +
        'from it. Restore from another backup, or put it into service as it is with ' +
        '"instances: 1" and no "synchronous" in the file',
    );
  },
};
