// The old primary's sidecar goes on applying retention while a restore runs, or is paused.
import type { Recovery } from '../../../charts/plans/history';
import { UserError } from '../../../core/problem';
import type { JournalledRun } from '../../journal/journalled-run';
import { isPassing } from '../../kubernetes/api';
import { retrying } from '../../runtime/wait';
import type { Restore } from './restore';

type Run = JournalledRun & { readonly restore: Restore; readonly recovery: Recovery };

/** Resolves to why the store refused. One that takes no writes must not stop a restore. */
async function tryToKeep(run: Run, backup: string | undefined): Promise<string | undefined> {
  const { session, restore, recovery } = run;
  await retrying(session, () => run.confirmLock());
  return retrying(session, () => session.archives.keep(restore.plan, recovery.source, backup)).then(
    () => undefined,
    (error: unknown) => {
      if (!(error instanceof UserError) || isPassing(error)) throw error;
      return error.message;
    },
  );
}

export async function keepBackup(run: Run, backup: string): Promise<void> {
  // With no old Cluster nothing applies retention, and a copy never writes to its source's archive.
  if (!run.record.old || run.record.mode === 'copy') return;
  // Clients are waiting by now.
  if (run.record.step === 'regate' && run.record.keptBackup === backup) return;
  // Journalled first, so that it is released even if this process dies now.
  await run.save({ keptBackup: backup });
  const fault = await tryToKeep(run, backup);
  if (fault) run.session.progress(`backup ${backup} is NOT safe from retention: ${fault}`);
}

export async function releaseBackup(run: Run): Promise<void> {
  const { keptBackup, source } = run.record;
  const fault = keptBackup && (await tryToKeep(run, undefined));
  if (!fault) return;
  run.session.progress(
    `retention may go on sparing backup ${keptBackup} and all later WAL (${fault}); ` +
      `delete ${source?.serverName}/base/${keptBackup}/annotations/ in the store`,
  );
}
