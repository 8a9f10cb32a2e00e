// A restore's record in the store, which outlives the journal.
import { UserError } from '../../core/problem';
import type { StoredRecord } from '../records/format';
import { storeRecord } from '../records/store';
import { isBackedUp, type Plan } from '../session/plan';
import type { Session } from '../session/session';
import type { RestoreRecord } from './journal';

/** Nothing for one that is under way, was refused, or only showed an undo's rows. */
export function recordOfRestore(restore: RestoreRecord): StoredRecord | undefined {
  const { id, mode, request, state, startedAt, endedAt, undo } = restore;
  if (!endedAt || (state !== 'finished' && state !== 'aborted')) return undefined;
  if (mode === 'undo' && (undo?.decision ?? 'nothing') === 'nothing') return undefined;
  return {
    version: 1,
    kind: undo?.decision === 'apply' ? 'undo' : 'restore',
    ...{ id, startedAt, endedAt, outcome: state, mode, request },
    archive: restore.source?.serverName,
    ...(restore.point?.snapshot
      ? { volumeSnapshot: restore.point.snapshot.name }
      : { backup: restore.point?.backup ?? restore.snapshot }),
    checks: restore.physicalChecks ?? [],
  };
}

/** A store that takes no writes must not stop a restore. */
export async function storeRestore(
  session: Session,
  plan: Plan,
  ended: RestoreRecord,
): Promise<void> {
  const record = recordOfRestore(ended);
  if (!record || !isBackedUp(plan)) return;
  await storeRecord(session, plan, record).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    session.progress(`only the journal has a record of this, and not the store: ${error.message}`);
  });
}
