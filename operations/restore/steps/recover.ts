import type { ClusterManifest } from '../../../constructs/cluster-manifest';
import { LABELS } from '../../../constructs/names';
import { archiveBinding } from '../../../constructs/postgres-cluster';
import type { LiveCluster } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { plannedCluster } from '../../plan';
import { isServing } from '../../serving';
import { foreignCluster, markOf } from '../assess';
import { watchRecovery } from '../diagnose';
import {
  candidateManifest,
  createMissing,
  handOver,
  scratchManifest,
  scratchName,
} from '../manifests';
import type { Run, Step } from '../run';
import { removeFollowers } from './followers';
import { createCluster, leftovers, removeCluster } from './lifecycle';

/** Only one that this restore made, and that never served. */
export function isDisposable({ record }: Run, live: LiveCluster): boolean {
  return markOf(live) === record.id && live.metadata.uid !== record.old?.uid && !isServing(live);
}

/** Creates the Cluster unless it is there with our mark, and waits for every instance. */
async function recoverInto(run: Run, manifest: ClusterManifest): Promise<LiveCluster> {
  const { name } = manifest.metadata;
  const { failedUid } = run.record;
  if (failedUid) {
    await removeCluster(
      run,
      name,
      (live) => live.metadata.uid === failedUid && isDisposable(run, live),
    );
  }
  const progressOf = watchRecovery(run.session, run.record.point?.hole);
  return run.until(run.patience, async () => {
    const found = await run.cluster(name);
    const blocked = found ? undefined : await leftovers(run, name);
    if (blocked) return blocked;
    const live = found ?? (await createCluster(run, manifest));
    if (markOf(live) !== run.record.id)
      throw foreignCluster(live, 'find out whose it is, and remove it if it holds nothing');
    const outcome = await progressOf(live);
    if (!(outcome instanceof Failure)) return outcome ?? live;
    await run.save({ failedUid: live.metadata.uid });
    throw outcome;
  });
}

function scratchBinding(run: Run): ReturnType<typeof archiveBinding> {
  const { name, namespace } = run.database;
  return archiveBinding(
    { name: scratchName(run), namespace, labels: { [LABELS.database]: name } },
    plannedCluster(run.database).spec.serviceAccountName ?? name,
  );
}

export async function recoverScratch(run: Run): Promise<LiveCluster> {
  await createMissing(run, [scratchBinding(run)]);
  return recoverInto(run, scratchManifest(run));
}

export async function removeScratch(run: Run): Promise<void> {
  await removeCluster(run, scratchName(run), (live) => isDisposable(run, live));
  const binding = await run.session.api.get(scratchBinding(run));
  if (binding) await run.session.api.delete(binding);
}

export const recover: Step = {
  name: 'recover',
  says: 'recovering the new Cluster',
  async act(run) {
    const { cluster } = run.restore.generation;
    // A tree that was merged early may have made a Pooler, which would serve unverified data.
    await removeFollowers(run, cluster);
    const live = await recoverInto(run, candidateManifest(run));
    await handOver(run.session, live);
    await run.save({ clusterUid: live.metadata.uid });
  },
};
