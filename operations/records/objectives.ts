import { duration } from '../../core/time';
import type { DrillRecord } from './format';

/** Each objective that the drill's figures exceed, in words. */
export function missedObjectives(
  { restoreSeconds = 0, recoveryPointSeconds = 0 }: DrillRecord,
  { recoveryTime = Infinity, recoveryPoint = Infinity }: DrillRecord['objectives'] = {},
): string[] {
  return [
    restoreSeconds > recoveryTime &&
      `the restore took ${duration(restoreSeconds)}, and objectives.recoveryTime is ${duration(recoveryTime)}`,
    recoveryPointSeconds > recoveryPoint &&
      `a commit waited ${duration(recoveryPointSeconds)} to be archived, and objectives.recoveryPoint is ${duration(recoveryPoint)}`,
  ].filter((missed) => missed !== false);
}
