import {
  currentEntry,
  type Generation,
  type Recovery,
  type Return,
} from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Fields } from '../../../core/manifest';
import { readableTime } from '../../../core/time';
import type { RestoreRecord } from '../../journal/journal';
import type { TableRequest } from '../../journal/requests';

/** The last change of a plan's history, as something to run. */
export interface Restore {
  readonly plan: DatabasePlan;
  readonly change: Recovery | Return;
  /** What it puts into service, and what that replaces. */
  readonly generation: Generation;
  readonly previous?: Generation;
  /** With this, the change only says where to read rows from, and replaces nothing. */
  readonly table?: TableRequest;
}

export function lastRestore(plan: DatabasePlan, table?: TableRequest): Restore | undefined {
  const { change, generation } = currentEntry(plan.history);
  if (!change || change.mode === 'upgrade') return undefined;
  return { plan, change, generation, previous: plan.history.at(-2)?.generation, table };
}

export function modeOf({ change, table }: Restore): RestoreRecord['mode'] {
  if (!table) return change.mode;
  return 'undo' in table ? 'undo' : 'table';
}

/** The entry that gives this restore, as a user would write it. */
export function entryOf({ change }: Restore): Fields {
  const consent = change.acceptLoss && { acceptLoss: change.acceptLoss };
  if (change.mode === 'back') return { id: change.id, backTo: change.backTo, ...consent };
  const { id, mode, to, source, sourceIsNamed, checks, rehearse, pause, acceptArchiveEnd } = change;
  return {
    id,
    mode,
    to: typeof to === 'object' && 'time' in to ? { time: readableTime(to.time) } : to,
    ...(sourceIsNamed && { from: source.serverName }),
    ...(checks.length > 0 && { checks }),
    ...(change.physicalChecks && { physicalChecks: change.physicalChecks }),
    ...(change.snapshots === false && { snapshots: false }),
    ...(!rehearse && { rehearse }),
    ...(pause && { pause }),
    ...(acceptArchiveEnd && { acceptArchiveEnd }),
    ...consent,
  };
}
