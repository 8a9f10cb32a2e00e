// A target of the form `{ before }`: the commit that it names, and the proof that recovery left it out.
import { parseLsn } from '../../../../upstream/postgres/wal';
import type { RestoreRecord } from '../../../journal/journal';
import type { PodRef } from '../../../kubernetes/api';
import type { Listing } from '../../../session/listing';
import type { ServerState } from '../../../session/postgres';
import { replayedTo } from '../../cluster/verify';
import type { Run } from '../run';

export function commitLsn({ recovery: { to } }: Run): string | undefined {
  return to !== 'latest' && 'before' in to ? to.before : undefined;
}

/** An LSN at which nothing commits would recover without complaint, to a point that nobody meant. */
export async function findCommit(run: Run, listing: Listing): Promise<RestoreRecord['commit']> {
  const lsn = commitLsn(run);
  const source = { plan: run.restore.plan, archive: run.recovery.source, listing };
  return lsn === undefined ? undefined : run.session.wal.commit(source, lsn);
}

export function describeCommit({ xid, committedAt }: NonNullable<RestoreRecord['commit']>): string {
  return `that is transaction ${xid}, which committed at ${committedAt}`;
}

/** What shows that the server does not hold the data as it was just before the commit. */
export async function notJustBefore(
  run: Run,
  pod: PodRef,
  state: ServerState,
): Promise<string | undefined> {
  const { postgres } = run.session;
  const [lsn, { commit }] = [commitLsn(run), run.record];
  if (lsn === undefined) return undefined;
  if (!commit) return 'the journal does not say which transaction that is';
  if (replayedTo(state, run.record) > parseLsn(lsn)) return `its replay went past ${lsn}`;
  // Recovery leaves it prepared, where it would keep its locks and could still be committed.
  if (commit.isPrepared) await postgres.rollBackPrepared(pod, commit.xid);
  if (await postgres.hasCommitted(pod, commit.xid)) return `transaction ${commit.xid} is in it`;
  const { previousXid } = commit;
  return previousXid === undefined || (await postgres.hasCommitted(pod, previousXid))
    ? undefined
    : `it lacks transaction ${previousXid}, which committed just before`;
}
