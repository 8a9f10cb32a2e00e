import { parseLsn } from '../../../../upstream/postgres/wal';
import { Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import { type Listing, listOne } from '../../../session/listing';
import { hasSegment, withinLastSegment, extentOf } from '../../archive/continuity';
import { ARCHIVING_SECONDS, pauseForArchiver, watchArchive } from '../../backup/backup';
import { primaryOf } from '../../cluster/pods';
import { backupBefore, describeStart, startOf } from '../../backup/snapshots/choose';
import { keepBackup } from '../kept-backup';
import { requireWal } from '../recovery-point';
import type { Run, Step } from '../run';
import { snapshotInstead, snapshotsFor } from '../snapshot-start';
import { describeCommit, findCommit } from './before';
import { backupFor, findSource, leftOutByUpgrade, requireConsent } from './source';

export const flushWal: Step = {
  name: 'seal',
  says: 'making the source archive its latest WAL, if it runs',
  async act(run) {
    const { current, writer } = await findSource(run);
    if (!writer) return run.save({ unsealed: current });
    // Unique to this attempt, so that an earlier attempt's marker proves nothing.
    const marker = `${run.database.name}/${run.record.id}/${run.record.runner}`;
    await run.save({ seal: await run.session.postgres.flushWal(primaryOf(writer), marker) });
  },
};

/** A hole may be a parallel upload that is a moment behind. */
const HOLE_SECONDS = 15;

function listSource({ session, restore, recovery }: Run): Promise<Listing> {
  return listOne(session.archives, restore.plan, recovery.source);
}

/** Waits for a segment, then demands unbroken WAL up to the target and journals where to start. */
export async function requireUnbrokenWal(
  run: Run,
  through: string | undefined,
  listed?: Listing,
): Promise<void> {
  const { recovery, record } = run;
  const provenFirst = record.mode !== 'in-place' || !record.old || recovery.rehearse;
  let first = listed;
  const snapshots = await snapshotsFor(run);
  const [reach, listing, backup, snapshot] = await run.until(
    { seconds: through ? HOLE_SECONDS : 0, interval: 3 },
    async () => {
      const listing = first ?? (await listSource(run));
      first = undefined;
      const backups = listing.backups.filter(({ id }) => !record.damagedBackups?.includes(id));
      const backup = await backupFor(run, { ...listing, backups }, !through);
      const { snapshot } = snapshotInstead(run, snapshots, listing, backup);
      const demand = { to: recovery.to, through, provenFirst };
      try {
        const reach = requireWal(listing, snapshot ?? backup, demand);
        return [reach, listing, backup, snapshot] as const;
      } catch (error) {
        if (!(error instanceof Failure) || error.reason !== 'MissingWal') throw error;
        return new Pending('waiting for a gap in the WAL to close', 'MissingWal', error.detail);
      }
    },
  );
  const { id, systemId } = backup;
  if (record.seal && record.seal.systemId !== systemId) {
    throw new Failure(
      'VerifyFailed',
      `backup ${id} is of another database system than the running one; check the store's path`,
    );
  }
  // An archive that has lost its last segment since the first check lowers no demand.
  const { replayTo = '0/0' } = record.step === 'gate' ? {} : record;
  const listedEnd = withinLastSegment(reach);
  const end = parseLsn(listedEnd) > parseLsn(replayTo) ? listedEnd : replayTo;
  const commit = record.step === 'gate' ? await findCommit(run, listing) : record.commit;
  if (commit && record.step === 'gate') run.session.progress(describeCommit(commit));
  await run.save({
    commit,
    point: {
      backup: id,
      snapshot: snapshot && startOf(snapshot, backup),
      systemId,
      timeline: reach.timeline,
      hole: reach.broken ? reach.next : undefined,
      extent: extentOf(listing, reach, recovery.to === 'latest'),
    },
    replayTo: recovery.to === 'latest' ? (record.lastSegment ? record.replayTo : end) : undefined,
  });
  if (snapshot?.id !== record.point?.snapshot?.name)
    run.session.progress(`starting from ${describeStart(run.record.point)} instead`);
  await keepBackup(run, (snapshot && backupBefore(listing, snapshot)?.id) ?? id);
}

/** The listing, once it has the segment. */
export async function waitForSegment(run: Run, segment: string): Promise<Listing> {
  const { writer } = await findSource(run);
  if (writer) await pauseForArchiver(run.session, writer, segment);
  const notYet = watchArchive(segment);
  return run.until({ seconds: ARCHIVING_SECONDS }, async () => {
    const listing = await listSource(run);
    return hasSegment(listing, segment) ? listing : notYet(listing, (await findSource(run)).writer);
  });
}

export const checkWal: Step = {
  name: 'gate',
  says: 'checking that no WAL is missing up to the target',
  async act(run) {
    const { recovery, record } = run;
    if (!record.seal) {
      // A copy may not write to its source's archive, so it cannot add what an upgrade left out.
      const lacking = recovery.mode === 'copy' && (await leftOutByUpgrade(run));
      if (lacking) throw new Failure('MissingWal', lacking);
      const listing = await listSource(run);
      if (record.unsealed) requireConsent(run, listing, 'the source is not running');
      return requireUnbrokenWal(run, undefined, listing);
    }
    const { segment } = record.seal;
    const listing = await waitForSegment(run, segment).catch((error: unknown) => {
      // With `latest`, a live source loses nothing, whatever was consented to.
      if (!(error instanceof Failure) || error.reason !== 'MissingWal' || recovery.to === 'latest')
        throw error;
      return error;
    });
    if (!(listing instanceof Failure)) return requireUnbrokenWal(run, segment, listing);
    const stale = await listSource(run);
    requireConsent(run, stale, `the source does not archive (${listing.detail})`);
    await run.save({ seal: undefined, unsealed: true });
    return requireUnbrokenWal(run, undefined, stale);
  },
};
