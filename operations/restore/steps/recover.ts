import type { ClusterManifest } from '../../../constructs/cluster-manifest';
import { KINDS } from '../../../constructs/kinds';
import { LABELS } from '../../../constructs/names';
import { archiveBinding } from '../../../constructs/postgres-cluster';
import type { Live } from '../../cluster/api';
import type { ClusterObject, LiveCluster } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { unhealthy, UNRECOVERABLE } from '../../health';
import { isServing } from '../../serving';
import { Pending, retrying } from '../../wait';
import { foreignCluster, markOf } from '../assess';
import { classify, lastComplaint, recoveryLog } from '../diagnose';
import { activeRecord, openJournal } from '../journal';
import {
  candidateManifest,
  createMissing,
  handOver,
  scratchManifest,
  scratchName,
} from '../manifests';
import type { Run, Step } from '../run';
import { removeFollowers } from './followers';

const DRAIN_SECONDS = 600;
/** A recovery can also hang, so a running pod's log is read this often. */
const LOG_SECONDS = 60;
const SCRATCH_STEPS = ['rehearse', 'pause', 'load'];

function stillThere(object: Live): Pending {
  const { name, namespace, finalizers = [] } = object.metadata;
  const held = finalizers.length > 0 ? `, held by the finalizer ${finalizers.join(', ')}` : '';
  const advice = `see "kubectl -n ${namespace} describe ${object.kind.toLowerCase()} ${name}"`;
  return new Pending(`waiting for ${object.kind} ${name} to go${held}`, 'StuckFinalizer', advice);
}

/** Nothing once no Job, pod or claim is left that a new Cluster of this name could take for its own. */
export async function leftovers(
  { session, database }: Run,
  cluster: string,
): Promise<Pending | undefined> {
  const selection = { namespace: database.namespace, labels: { [LABELS.cluster]: cluster } };
  for (const type of [KINDS.job, KINDS.pod, KINDS.claim]) {
    const objects = await session.api.list(type, selection);
    const left = objects.find(({ metadata }) => metadata.labels?.[LABELS.podRole] !== 'pooler');
    if (left) return stillThere(left);
  }
  return undefined;
}

/** Deletes a Cluster for as long as `isDue` says so, and waits until all that it owned is gone. */
export function removeCluster(
  run: Run,
  name: string,
  isDue: (live: LiveCluster) => boolean,
  onceGone?: () => Promise<void>,
): Promise<void> {
  return run.until({ seconds: DRAIN_SECONDS }, async () => {
    const live = await run.cluster(name);
    if (!live) {
      await onceGone?.();
      return leftovers(run, name);
    }
    if (!isDue(live)) return undefined;
    if (live.metadata.deletionTimestamp) return stillThere(live);
    // The lock is confirmed after the reading, and the delete lands only on what was read: an
    // abort that comes in between changes the Cluster, and so stops it.
    await run.confirmLock();
    await run.session.api.delete(live, { unchanged: true });
    return new Pending(`deleting Cluster ${name}`);
  });
}

/** Only one that this restore made, and that never served. */
export function isDisposable({ record }: Run, live: LiveCluster): boolean {
  return markOf(live) === record.id && live.metadata.uid !== record.old?.uid && !isServing(live);
}

async function recovered(
  run: Run,
  live: LiveCluster,
  readRunning: boolean,
): Promise<Pending | undefined> {
  const { session, record } = run;
  const terminal = live.status?.phase === UNRECOVERABLE;
  const pending = terminal ? new Pending(UNRECOVERABLE) : await unhealthy(session, live);
  if (!pending) return undefined;
  const log = await recoveryLog(session, live, readRunning || terminal);
  // The archive was sealed and checked, so the first failure is final.
  const failure =
    classify(log, record.point?.hole) ??
    (terminal &&
      new Failure(
        'RecoveryFailed',
        `${live.metadata.name} gave up, and its log says "${lastComplaint(log)}"`,
      ));
  if (!failure)
    return new Pending(
      pending.status,
      'RecoveryFailed',
      log ? `its log says "${lastComplaint(log)}"` : pending.advice,
    );
  await run.save({ failedUid: live.metadata.uid });
  throw failure;
}

/** Whether the restore, in whoever's hands it is now, still has a use for a Cluster that we made. */
async function isWanted(run: Run, { metadata }: LiveCluster): Promise<boolean> {
  const { journal } = await openJournal(run.session.api, run.database);
  const record = journal.restores.find(({ id }) => id === run.record.id);
  if (!record) return false;
  const goesOn = record === activeRecord(journal) && !record.aborting;
  if (metadata.name === scratchName(run)) return goesOn && SCRATCH_STEPS.includes(record.step);
  return goesOn || (record.state !== 'aborted' && record.clusterUid === metadata.uid);
}

/** A create takes no precondition, so one that lands after an abort or a tidying is taken back. */
async function create(run: Run, manifest: ClusterManifest): Promise<LiveCluster> {
  const { session } = run;
  const live = await session.api.create<ClusterObject>(manifest);
  await retrying(session, async () => {
    if (!(await isWanted(run, live))) await session.api.delete(live);
  });
  return live;
}

/** Creates the Cluster unless it is there with our mark, and waits for every instance. */
async function recoverInto(run: Run, manifest: ClusterManifest): Promise<LiveCluster> {
  const { clock } = run.session;
  const { name } = manifest.metadata;
  const { failedUid } = run.record;
  if (failedUid) {
    await removeCluster(
      run,
      name,
      (live) => live.metadata.uid === failedUid && isDisposable(run, live),
    );
  }
  let logRead = clock.now().getTime();
  return run.until(run.patience, async () => {
    const found = await run.cluster(name);
    const blocked = found ? undefined : await leftovers(run, name);
    if (blocked) return blocked;
    const live = found ?? (await create(run, manifest));
    if (markOf(live) !== run.record.id)
      throw foreignCluster(live, 'find out whose it is, and remove it if it holds nothing');
    const readRunning = clock.now().getTime() - logRead > LOG_SECONDS * 1000;
    if (readRunning) logRead = clock.now().getTime();
    return (await recovered(run, live, readRunning)) ?? live;
  });
}

function scratchBinding(run: Run): ReturnType<typeof archiveBinding> {
  const { name, namespace } = run.database;
  return archiveBinding(
    { name: scratchName(run), namespace, labels: { [LABELS.database]: name } },
    name,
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
