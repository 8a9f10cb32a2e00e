// How long a restore and its physical checks will take, going by the last drill.
import { duration } from '../../../core/time';
import type { DrillRecord } from '../../records/format';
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

function describeChecks(comeFirst: boolean, drill?: DrillRecord): string {
  const seconds = drill?.checkSeconds;
  const cost = seconds === undefined ? 'one reading of all the data' : `about ${duration(seconds)}`;
  return comeFirst
    ? `every table and index, before clients move; they wait longer by ${cost}`
    : `every table and index, after clients move; --physical-checks before adds ${cost} to their wait`;
}

/** Lines for the plan. Going back recovers nothing. */
export function describeCost(restore: Restore, drill?: DrillRecord): string[] {
  const { change, table } = restore;
  if (change.mode === 'back') return [];
  return [
    `  Takes:    ${describeTime(restore, drill)}`,
    ...(table ? [] : [`  Checks:   ${describeChecks(change.physicalChecks === 'before', drill)}`]),
  ];
}
