// The physical checks, as a drill and a restore both run them.
import type { PodRef } from '../../kubernetes/api';
import { Advancing, Pending } from '../../runtime/wait';
import { type Check, check } from '../../session/checks';
import type { PhysicalRequest } from '../../session/physical';
import type { Session } from '../../session/session';

export const PHYSICAL_CHECKS = ['amcheck', 'checksums', 'collations'] as const;
export const FIRST_WITH_AMCHECK = 14;

export function notChecked(why: string): Check[] {
  return PHYSICAL_CHECKS.map((name) => check(name, 'not-possible', why));
}

/** Makes the attempt for a wait. amcheck must be installed by then. */
export function watchChecks(
  { physical }: Session,
  pod: PodRef,
  request: PhysicalRequest,
): () => Promise<Check[] | Pending> {
  let worked = 0;
  return async () => {
    const result = await physical.run(pod, request);
    if (typeof result !== 'number') return result;
    const Waiting = result === worked ? Pending : Advancing;
    worked = result;
    return new Waiting('reading every table and index', 'TimedOut');
  };
}
