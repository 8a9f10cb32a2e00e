import { recoveryTarget } from '../../../../charts/plans/history';
import { archiveBinding } from '../../../../constructs/postgres/postgres-cluster';
import { LABELS } from '../../../../core/names';
import { type ClusterManifest, writtenArchive } from '../../../../upstream/cnpg/cluster-manifest';
import type { Cluster } from '../../../../upstream/kubernetes/objects';
import type { LiveCluster } from '../../../kubernetes/api';
import { provideCluster, removeCluster } from '../../../restore-common/lifecycle';
import { createMissing, markOf, scratchName } from '../../../restore-common/marked-objects';
import { handOver } from '../../../runtime/ownership';
import { Pending } from '../../../runtime/wait';
import { Failure, type Reason } from '../../../session/failure';
import { plannedCluster } from '../../../session/plan';
import { isServing } from '../../cluster/serving';
import { watchRecovery } from '../diagnose';
import { candidateManifest, scratchManifest } from '../manifests';
import { hasStalled, type Run, type Step } from '../run';
import { giveUpSnapshot, NOT_THE_SNAPSHOT } from '../snapshot-start';
import { requireUnbrokenWal } from './check-wal';
import { removeDependents } from './dependents';

/** Only one that this restore made, and that never served. */
export function isDisposable({ record }: Run, live: LiveCluster): boolean {
  return markOf(live) === record.id && live.metadata.uid !== record.old?.uid && !isServing(live);
}

/** How often a recovery starts afresh because a download failed. */
const RETRIES = 2;
const NO_BACKUP_FITS: readonly Reason[] = [
  'TargetUnreachable',
  'MissingWal',
  'WrongMajorVersion',
  'DamagedBackup',
];

/** Flushing the WAL makes a commit, and a time or an LSN that passed the check lies before it. */
function passesTarget({ record, recovery: { to } }: Run): boolean {
  return (
    record.seal !== undefined && to !== 'latest' && ('time' in to || 'lsn' in to || 'before' in to)
  );
}

/** Creates the Cluster unless it is there with our mark, and waits until it is ready. */
async function recoverOnce(run: Run, manifest: ClusterManifest): Promise<LiveCluster | Failure> {
  const progressOf = watchRecovery(run.session, run.record, passesTarget(run));
  return run.until({ ...run.patience, interval: 0.5 }, async () => {
    const live = await provideCluster(run, manifest);
    if (live instanceof Pending) return live;
    const outcome = await progressOf(live);
    if (outcome instanceof Failure) await run.save({ failedUid: live.metadata.uid });
    return outcome ?? live;
  });
}

function mustStartAfresh({ record: { failedUid, failedSnapshots, point } }: Run): boolean {
  return failedUid !== undefined || (failedSnapshots ?? []).includes(point?.snapshot?.name ?? '');
}

/** Removes the Cluster whose recovery failed, and decides anew where the next one starts. */
async function startAfresh(run: Run, manifest: ClusterManifest): Promise<void> {
  const { failedUid, lastSegment, seal } = run.record;
  const { name } = manifest.metadata;
  const hasFailed = (live: LiveCluster): boolean =>
    live.metadata.uid === failedUid && isDisposable(run, live);
  // Asked now, since its Job has gone on trying and may have succeeded.
  const failed = await run.cluster(name);
  if (failed && hasFailed(failed) && failed.status?.currentPrimary)
    await run.save({ failedRan: true });
  await removeCluster(run, name, hasFailed);
  if (await run.cluster(name)) return;
  // One that ran has archived WAL, and the plugin recovers only over an empty archive.
  const written = writtenArchive(manifest);
  await run.confirmLock();
  if (written && run.record.failedRan)
    await run.session.archives.discard(run.restore.plan, written);
  await requireUnbrokenWal(run, lastSegment ?? seal?.segment);
  await run.save({ failedUid: undefined, failedRan: undefined });
}

function noSoundBackup({ database, record, recovery }: Run, { detail }: Failure): Failure {
  const another =
    recovery.to === 'latest' && record.seal && !record.fenced
      ? `, or take a new one with "keelson backup ${database.environment} ${database.name}"`
      : '';
  return new Failure(
    'DamagedBackup',
    `backup ${record.point?.backup}: ${detail}, and no other backup leads to the target. ` +
      `Put a sound copy of its files in the store${another}`,
  );
}

/** Passes over the backup that could not be unpacked, if another leads to the target. */
async function tryOtherBackup(run: Run, failure: Failure): Promise<void> {
  const { damagedBackups = [], point, lastSegment, seal } = run.record;
  await run.save({ damagedBackups: [...damagedBackups, point?.backup ?? ''] });
  try {
    await requireUnbrokenWal(run, lastSegment ?? seal?.segment);
  } catch (error) {
    if (!(error instanceof Failure) || !NO_BACKUP_FITS.includes(error.reason)) throw error;
    // Whoever resumes may have put any of them right.
    await run.save({ damagedBackups: undefined });
    throw noSoundBackup(run, failure);
  }
  const next = run.record.point?.backup;
  run.session.progress(`backup ${point?.backup}: ${failure.detail}; trying backup ${next}`);
}

/** Resolves once the Cluster is ready, and has replayed all that the journal demands. */
async function recoverInto(
  run: Run,
  manifestOf: (run: Run) => ClusterManifest,
): Promise<LiveCluster> {
  const giveUp = async (why: string): Promise<boolean> =>
    giveUpSnapshot(run, await run.cluster(manifestOf(run).metadata.name), why);
  // That step would not verify a rehearsal that it made again.
  const isRefused = run.recovery.snapshots === false && run.record.step !== 'check-rehearsal';
  if (isRefused && run.record.point?.snapshot) await giveUp('as asked');
  for (let retries = 0; ;) {
    if (mustStartAfresh(run)) await startAfresh(run, manifestOf(run));
    const outcome = await recoverOnce(run, manifestOf(run)).catch((error: unknown) => {
      // A claim that cannot be made from its snapshot only ever waits.
      if (hasStalled(run, error) && run.record.point?.snapshot) return error;
      throw error;
    });
    if (!(outcome instanceof Failure)) return outcome;
    if (run.record.point?.snapshot && !NOT_THE_SNAPSHOT.includes(outcome.reason))
      await giveUp(outcome.detail);
    else if (outcome.reason === 'DamagedBackup') await tryOtherBackup(run, outcome);
    else if (outcome.reason === 'ArchiveUnreadable' && retries++ < RETRIES)
      run.session.progress(`recovering again: ${outcome.detail}`);
    else throw outcome;
  }
}

function scratchBinding(run: Run): ReturnType<typeof archiveBinding> {
  const { name, namespace } = run.database;
  return archiveBinding(
    { name: scratchName(run), namespace, labels: { [LABELS.database]: name } },
    plannedCluster(run.database).spec.serviceAccountName ?? name,
  );
}

/** Without waiting for it. */
export async function startScratch(run: Run): Promise<void> {
  await createMissing(run, [scratchBinding(run)]);
  if (!mustStartAfresh(run)) await provideCluster(run, scratchManifest(run));
}

export async function recoverScratch(run: Run): Promise<LiveCluster> {
  await createMissing(run, [scratchBinding(run)]);
  return recoverInto(run, scratchManifest);
}

export async function removeScratch(run: Run): Promise<void> {
  await removeCluster(run, scratchName(run), (live) => isDisposable(run, live));
  const binding = await run.session.api.get(scratchBinding(run));
  if (binding) await run.session.api.delete(binding);
}

/** The file's Cluster names the backup of a restore point, which the operator refuses beside a snapshot. */
async function withoutSnapshot(run: Run, live: LiveCluster): Promise<LiveCluster> {
  const { backupID } = recoveryTarget(run.recovery.to) ?? {};
  if (!backupID || !live.spec.bootstrap?.recovery?.volumeSnapshots) return live;
  const recovery = { volumeSnapshots: null, recoveryTarget: { backupID } };
  return run.session.api.patch<Cluster>(live, { spec: { bootstrap: { recovery } } });
}

export const recover: Step = {
  name: 'recover',
  says: 'recovering a new Cluster from the backup and the WAL',
  async act(run) {
    const { cluster } = run.restore.generation;
    // A tree that was merged early may have made a Pooler, which would serve unverified data.
    await removeDependents(run, cluster);
    const live = await withoutSnapshot(run, await recoverInto(run, candidateManifest));
    await handOver(run.session, live);
    await run.save({ clusterUid: live.metadata.uid });
  },
};
