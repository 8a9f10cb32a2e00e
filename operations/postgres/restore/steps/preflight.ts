import { merge } from '../../../../core/merge';
import { ANNOTATIONS } from '../../../../core/names';
import { writtenArchive } from '../../../../upstream/cnpg/cluster-manifest';
import { timelineOf } from '../../../../upstream/postgres/wal';
import type { RestoreRecord } from '../../../journal/journal';
import { requireNotBeingDeleted } from '../../../restore-common/lifecycle';
import { foreignCluster, scratchName } from '../../../restore-common/marked-objects';
import { claimsOf, requireRetainable } from '../../../restore-common/volumes';
import { Failure } from '../../../session/failure';
import type { Listing } from '../../../session/listing';
import { plannedCluster } from '../../../session/plan';
import { describeStart, startOf } from '../../backup/snapshots/choose';
import { isGeneration } from '../assess';
import { chooseSizes, requireCapacity } from '../capacity';
import { freeIdentity, prolongCa } from '../keep-identity';
import { lossesOf, requireAccepted, requireQuietCopy } from '../losses';
import { lostDatabase } from '../lost-database';
import { candidateManifest } from '../manifests';
import { describeEnd } from '../recovery-point';
import type { Run, Step } from '../run';
import { snapshotInstead, snapshotsFor } from '../snapshot-start';
import { describeCommit, findCommit } from './before';
import { backupFor, findSource, requireConsent, requireOneArchiveForTime } from './source';
import { requireWritable } from './undo';

export function rehearses({ record, recovery }: Run): boolean {
  // With no old Cluster there is nothing to lose, and the recovery is its own rehearsal.
  return record.mode === 'in-place' && recovery.rehearse && record.old !== undefined;
}

/** Finds the Cluster to be replaced, and makes sure that nothing else has the new one's name. */
export async function identifyOld(run: Run): Promise<RestoreRecord['old']> {
  const { plan, previous, generation, change } = run.restore;
  const old = previous && (await run.cluster(previous.cluster));
  if (old && !isGeneration(old, plan, previous)) throw foreignCluster(old, 'find out whose it is');
  requireNotBeingDeleted(old);
  if (change.mode !== 'back' && old?.metadata.name !== generation.cluster) {
    const namesake = await run.cluster(generation.cluster);
    if (namesake) throw foreignCluster(namesake, 'choose another name or id');
    const [claim] = await claimsOf(run, generation.cluster);
    if (claim) {
      const fault = `claim ${claim.metadata.name} is left from an earlier ${generation.cluster}, and would be started instead of the backup`;
      throw new Failure(
        'ForeignCluster',
        `${fault}; it may hold newer data, so retain its volume before you delete it`,
      );
    }
  }
  return (
    old && {
      name: old.metadata.name,
      uid: old.metadata.uid,
      fenced: old.metadata.annotations?.[ANNOTATIONS.fenced],
    }
  );
}

async function listSourceAndRequireFreshArchive(run: Run): Promise<Listing> {
  const { session, restore, record, recovery } = run;
  const own = record.table ? undefined : writtenArchive(plannedCluster(restore.plan));
  const [source, fresh] = await session.archives.list(
    restore.plan,
    own ? [recovery.source, own] : [recovery.source],
  );
  if (source && fresh?.empty !== false) return source;
  // With a backup in it and no Cluster alive, this entry has run before and its Cluster was lost.
  const replay =
    !record.old && fresh?.backups.length ? await lostDatabase(session, restore.plan) : undefined;
  if (replay) throw replay;
  throw new Failure(
    'ArchiveExists',
    `archive ${own?.serverName} was used by an earlier attempt; give the entry a new id`,
  );
}

/** All that can be known without writing anything. Resolves to what it found, in words. */
export async function inspect(run: Run): Promise<string> {
  const { session } = run;
  run.record = { ...run.record, old: await identifyOld(run) };
  if (run.record.mode === 'undo') await requireWritable(run);
  const listing = await listSourceAndRequireFreshArchive(run);
  const backup = await backupFor(run, listing, false);
  await requireOneArchiveForTime(run);
  const spec = await chooseSizes(run, backup);
  const { snapshot, passedOver } = snapshotInstead(run, await snapshotsFor(run), listing, backup);
  const point = {
    backup: backup.id,
    snapshot: snapshot && startOf(snapshot, backup),
    timeline: timelineOf(backup.endWal),
    systemId: backup.systemId,
  };
  run.record = { ...run.record, point };
  const { current, writer } = await findSource(run);
  if (!writer) await backupFor(run, listing, true);
  if (current && !writer) requireConsent(run, listing, 'the source is not running');
  requireQuietCopy(run);
  requireAccepted(run, await lossesOf(run, writer !== undefined && run.recovery.to === 'latest'));
  if (run.record.mode === 'in-place' && run.record.old) await requireRetainable(run);

  const instances = run.record.table ? 1 : spec.instances + Number(rehearses(run));
  await requireCapacity(session, spec, instances, backup);
  // Under a spare name, since in place the real one is still taken.
  const spare = { metadata: { name: scratchName(run) } };
  await session.api.create(merge(candidateManifest(run), spare), { dryRun: true });
  // The restore itself looks for it once the newest WAL is archived.
  const commit = run.record.step === 'provide' && (await findCommit(run, listing));
  const start = `starting from ${describeStart(point)}`;
  return [commit && describeCommit(commit), passedOver, start, describeEnd(listing)]
    .filter(Boolean)
    .join('; ');
}

export const preflight: Step = {
  name: 'preflight',
  says: 'checking the request, the store and the cluster',
  async act(run) {
    run.session.progress(await inspect(run));
    if (!run.record.table) await freeIdentity(run.session, run.restore.plan);
    if (run.record.mode === 'switch') await prolongCa(run.session, run.restore.plan);
    await run.save({ seal: undefined, unsealed: undefined });
  },
};
