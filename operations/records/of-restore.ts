import type { RestoreRecord } from '../journal/journal';
import type { StoredRecord } from './format';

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
    backup: restore.point?.backup ?? restore.snapshot,
    checks: restore.physicalChecks ?? [],
  };
}
