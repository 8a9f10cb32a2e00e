// Journals store these names, so they never change.
import type { RestoreRecord } from './journal';

type SharedStepName =
  | ('provide' | 'preflight' | 'hold' | 'rehearse' | 'tidy')
  | ('retain' | 'purge' | 'recover' | 'verify' | 'rearm');

export type PostgresStepName =
  | SharedStepName
  | ('seal' | 'gate' | 'fence-dead' | 'wake' | 'load' | 'check-standby' | 'pause' | 'carry-over')
  | ('prepare' | 'prepare-standby' | 'catch-up' | 'fence' | 'prepare-fenced' | 'drain' | 'regate')
  | ('promote' | 'verify-promoted' | 'serve' | 'prove' | 'hibernate' | 'extract' | 'apply')
  | ('check-rehearsal' | 'check-pages' | 'check-serving' | 'clone');

export type EtcdStepName = SharedStepName | 'safety' | 'open';

export type RestoreStepName = PostgresStepName | EtcdStepName;

/**
 * Makes a protocol's `hasReached`: whether a restore has begun the named step, or is past it. A step
 * that this kind of restore lacks is never reached.
 */
export function hasReachedIn<Name extends string>(
  stepsOf: (record: RestoreRecord) => readonly { readonly name: Name }[],
): (record: RestoreRecord, name: Name) => boolean {
  return (record, name) => {
    const names: string[] = stepsOf(record).map((step) => step.name);
    return names.includes(name) && names.indexOf(record.step) >= names.indexOf(name);
  };
}
