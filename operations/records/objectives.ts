import { duration } from '../../core/time';
import type { DrillRecord } from './format';

/** Each objective that the drill's figures exceed, in words. */
export function missedObjectives(
  { restoreSeconds = 0, recoveryPointSeconds = 0, archive }: DrillRecord,
  { recoveryTime = Infinity, recoveryPoint = Infinity }: DrillRecord['objectives'] = {},
): string[] {
  const age = duration(recoveryPointSeconds);
  const lag = archive
    ? `a commit waited ${age} to be archived`
    : `the newest snapshot was ${age} old`;
  return [
    restoreSeconds > recoveryTime &&
      `the restore took ${duration(restoreSeconds)}, and objectives.recoveryTime is ${duration(recoveryTime)}`,
    recoveryPointSeconds > recoveryPoint &&
      `${lag}, and objectives.recoveryPoint is ${duration(recoveryPoint)}`,
  ].filter((missed) => missed !== false);
}
