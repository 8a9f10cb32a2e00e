import { merge } from '../../core/merge';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import { guardAgain } from '../kubernetes/guarded-delete';
import { provideCluster, removeCluster } from '../restore-common/lifecycle';
import { marked } from '../restore-common/marked-objects';
import { Pending } from '../runtime/wait';
import { Failure } from '../session/failure';
import { plannedEtcd } from '../session/plan';
import { awaitsFirstMember, startFirstMember } from './first-member';
import { etcdUnhealthy, type LiveEtcd, memberPods } from './member-pods';
import type { EtcdRun } from './run';

export function restoredManifest(run: EtcdRun): EtcdClusterManifest {
  // The operator's own ten minutes would park a slow restore for good.
  return merge(marked(plannedEtcd(run.plan), run.change.id), {
    spec: { progressDeadlineSeconds: run.patience.seconds },
  });
}

/** The first member votes, and so takes writes, before the operator has seen a cluster ID. */
async function isDisposable(run: EtcdRun, live: LiveEtcd): Promise<boolean> {
  if (live.metadata.name !== run.plan.name) return true;
  if (live.status?.clusterID) return false;
  const pods = await memberPods(run.session.api, live);
  return pods.every(({ status }) => status?.phase === 'Pending');
}

async function recovered(
  run: EtcdRun,
  live: LiveEtcd,
  replicas: number,
): Promise<Pending | undefined> {
  try {
    return await (awaitsFirstMember(live)
      ? startFirstMember(run, live, replicas)
      : etcdUnhealthy(run.session.api, live));
  } catch (error) {
    // One that has run may have taken writes through the operator's Services, so a rerun never deletes it.
    if (error instanceof Failure && (await isDisposable(run, live)))
      await run.save({ failedUid: live.metadata.uid });
    throw error;
  }
}

/**
 * The operator sends the root password only once its status says that authentication is on. It
 * cannot learn that from restored data when etcd takes its client certificate for an unknown user.
 */
async function announceAuthentication({ session, record }: EtcdRun, live: LiveEtcd): Promise<void> {
  if (!record.expected?.auth || live.status?.authEnabled) return;
  await session.api.patch(live, { status: { authEnabled: true } }, 'status');
}

/** Creates the cluster unless it is there with our mark, and waits for every member. */
export async function recoverEtcd(run: EtcdRun, manifest: EtcdClusterManifest): Promise<LiveEtcd> {
  const { name } = manifest.metadata;
  const { failedUid } = run.record;
  const failed = failedUid ? await run.cluster(name) : undefined;
  if (failed && failed.metadata.uid === failedUid && (await isDisposable(run, failed))) {
    const isUnchanged = ({ metadata, status }: LiveEtcd): boolean =>
      metadata.uid === failedUid && (name !== run.plan.name || !status?.clusterID);
    await removeCluster(run, name, isUnchanged);
  }
  return run.until(run.patience, async () => {
    const live = await provideCluster(run, merge(manifest, { spec: { replicas: 0 } }));
    if (live instanceof Pending) return live;
    // One that was given up may have come to life before its delete was sent.
    await guardAgain(run.session.api, live);
    await announceAuthentication(run, live);
    return (await recovered(run, live, manifest.spec.replicas)) ?? live;
  });
}
