import type { EtcdClusterManifest } from '../../constructs/etcd-manifest';
import { merge } from '../../constructs/merge';
import { ApiError } from '../cluster/api';
import { guardAgain, takeBack } from '../cluster/guarded-delete';
import { Failure } from '../failure';
import { plannedEtcd } from '../plan';
import { foreignCluster, markOf } from '../restore/assess';
import { lastComplaint } from '../restore/diagnose';
import { activeRecord, openJournal } from '../restore/journal';
import { marked } from '../restore/manifests';
import { createCluster, leftovers, removeCluster } from '../restore/steps/lifecycle';
import { Pending, waitUntil } from '../wait';
import { type EtcdObject, etcdUnhealthy, type LiveEtcd, memberPods } from './health';
import type { EtcdRun } from './run';

const RESTORE_CONTAINER = 'restore';
/** The first failure may be a store that is a moment away. */
const RESTORE_ATTEMPTS = 3;

export function restoredManifest(run: EtcdRun): EtcdClusterManifest {
  // The operator's own ten minutes would park a slow restore for good.
  return merge(marked(plannedEtcd(run.plan), run.change.id), {
    spec: { progressDeadlineSeconds: run.patience.seconds },
  });
}

/** What the first member's restore container says, once it has failed for good. */
async function restoreComplaint(
  { session: { api }, plan }: EtcdRun,
  live: LiveEtcd,
): Promise<string | undefined> {
  const failing = (await memberPods(api, live)).find(({ status }) =>
    status?.initContainerStatuses?.some(
      ({ name, restartCount = 0, state }) =>
        name === RESTORE_CONTAINER &&
        restartCount >= RESTORE_ATTEMPTS - 1 &&
        !state?.running &&
        state?.terminated?.exitCode !== 0,
    ),
  );
  if (!failing) return undefined;
  const pod = { name: failing.metadata.name, namespace: plan.namespace };
  return api.logs(pod, RESTORE_CONTAINER).then(lastComplaint, (error: unknown) => {
    if (error instanceof ApiError && error.status >= 400 && error.status < 500)
      return error.message;
    throw error;
  });
}

/** The first member votes, and so takes writes, before the operator has seen a cluster ID. */
async function isDisposable(run: EtcdRun, live: LiveEtcd): Promise<boolean> {
  if (live.metadata.name !== run.plan.name) return true;
  if (live.status?.clusterID) return false;
  const pods = await memberPods(run.session.api, live);
  return pods.every(({ status }) => status?.phase === 'Pending');
}

async function recovered(run: EtcdRun, live: LiveEtcd): Promise<Pending | undefined> {
  try {
    const pending = await etcdUnhealthy(run.session.api, live);
    const complaint = pending && (await restoreComplaint(run, live));
    if (!complaint) return pending;
    throw new Failure(
      'RecoveryFailed',
      `the first member of ${live.metadata.name} cannot restore, and its log says "${complaint}"`,
    );
  } catch (error) {
    // One that clients could reach may have taken writes, so a rerun never deletes it.
    if (error instanceof Failure && (await isDisposable(run, live)))
      await run.save({ failedUid: live.metadata.uid });
    throw error;
  }
}

/**
 * An abort lets a cluster stand if it sees one, so a late create is taken back only after its
 * verdict.
 */
async function create(run: EtcdRun, manifest: EtcdClusterManifest): Promise<LiveEtcd> {
  const { session, plan } = run;
  if (manifest.metadata.name !== plan.name) return createCluster(run, manifest);
  const live = await session.api.create<EtcdObject>(manifest);
  await waitUntil(session, { seconds: 60 }, async () => {
    const { journal } = await openJournal(session.api, plan);
    const record = journal.restores.find(({ id }) => id === run.record.id);
    if (record?.state === 'aborted') await takeBack(session.api, live);
    return activeRecord(journal)?.aborting
      ? new Pending('waiting for the abort to end', 'TakenOver')
      : undefined;
  });
  return live;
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
  const { failedUid, id } = run.record;
  const failed = failedUid ? await run.cluster(name) : undefined;
  if (failed && failed.metadata.uid === failedUid && (await isDisposable(run, failed))) {
    const isUnchanged = ({ metadata, status }: LiveEtcd): boolean =>
      metadata.uid === failedUid && (name !== run.plan.name || !status?.clusterID);
    await removeCluster(run, name, isUnchanged);
  }
  return run.until(run.patience, async () => {
    const found = await run.cluster(name);
    const blocked = found ? undefined : await leftovers(run, name);
    if (blocked) return blocked;
    const live = found ?? (await create(run, manifest));
    if (markOf(live) !== id)
      throw foreignCluster(live, 'find out whose it is, and remove it if it holds nothing');
    // One that was given up may have come to life before its delete was sent.
    await guardAgain(run.session.api, live);
    await announceAuthentication(run, live);
    return (await recovered(run, live)) ?? live;
  });
}
