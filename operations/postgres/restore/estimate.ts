// How long a restore and its physical checks will take, going by the last drill.
import { UserError } from '../../../core/problem';
import { duration } from '../../../core/time';
import { type DrillRecord, timesRecovery } from '../../records/format';
import { readLastDrill } from '../../records/last-drill';
import { readRecords } from '../../records/store';
import type { Session } from '../../session/session';
import type { Restore } from './restore';

function describeTime({ plan, change, table }: Restore, drill?: DrillRecord): string {
  const { restoreSeconds, endedAt = '' } = drill ?? {};
  if (restoreSeconds === undefined)
    return `unknown; "keelson drill ${plan.environment} ${plan.name}" measures a recovery`;
  const isTwice = change.mode === 'in-place' && change.rehearse && !table;
  const objective = plan.objectives?.recoveryTime;
  return [
    `about ${duration(restoreSeconds)} to recover one instance, as in the drill of ${endedAt.slice(0, 10)}`,
    isTwice && ', and as long again for the rehearsal',
    objective !== undefined && `; the objective is ${duration(objective)}`,
  ]
    .filter(Boolean)
    .join('');
}

function describeCheckTime(comeFirst: boolean, drill?: DrillRecord): string {
  const seconds = drill?.checkSeconds;
  const cost = seconds === undefined ? 'one reading of all the data' : `about ${duration(seconds)}`;
  return comeFirst
    ? `every table and index, before clients move; they wait longer by ${cost}`
    : `every table and index, after clients move; --physical-checks before adds ${cost} to their wait`;
}

const STORED_DAYS = 90;

/** The store is asked only after a loss, since that takes a pod. */
async function lastTimed(
  session: Session,
  { plan, change }: Restore,
  hasCluster: boolean,
): Promise<DrillRecord | undefined> {
  const isCopy = change.mode === 'copy';
  const known = await readLastDrill(session.api, (isCopy && plan.copiedFrom) || plan);
  if (known || hasCluster || isCopy) return known?.timed;
  const since = new Date(session.clock.now().getTime() - STORED_DAYS * 86_400_000);
  const { records } = await readRecords(session, plan, since);
  return records.filter((record) => record.kind === 'drill').findLast(timesRecovery);
}

/** Lines for the plan. Going back recovers nothing. */
export async function describeCost(
  session: Session,
  restore: Restore,
  hasCluster: boolean,
): Promise<string[]> {
  const { change, table } = restore;
  if (change.mode === 'back') return [];
  // An estimate must not hold up a restore.
  const drill = await lastTimed(session, restore, hasCluster).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    return undefined;
  });
  const comeFirst = change.physicalChecks === 'before';
  return [
    `  Takes:    ${describeTime(restore, drill)}`,
    ...(table ? [] : [`  Checks:   ${describeCheckTime(comeFirst, drill)}`]),
  ];
}
