import { ApiError, isConflict, isPassing, type Live } from '../kubernetes/api';
import { quotesPodTrouble } from '../kubernetes/live-objects';
import { Failure, type Reason } from '../session/failure';
import type { Session } from '../session/session';

/** What an attempt returns when its goal is not reached yet. */
export class Pending {
  constructor(
    /** Shown as progress whenever it changes, and as the evidence if time runs out. */
    readonly status: string,
    /** The reason to give then. */
    readonly reason: Reason = 'TimedOut',
    readonly advice?: string,
    /** Something is in its way, so it may be more than slow. */
    readonly hindered = quotesPodTrouble(status),
  ) {}
}

/** It has moved since the last attempt, so the time allowed starts again. */
export class Advancing extends Pending {}

export class OutOfTime extends Failure {}

export interface Patience {
  readonly seconds: number;
  /** Between attempts. @default 1 */
  readonly interval?: number;
  /** The user's own limit, which progress does not extend. */
  readonly isLimit?: boolean;
}

/** For work whose length depends on the size of the data: how long nothing may move. */
export const UNTIL_STALLED: Patience = { seconds: 600 };

export function patienceOf(timeoutMinutes?: number, otherwise = UNTIL_STALLED): Patience {
  return timeoutMinutes ? { seconds: timeoutMinutes * 60, isLimit: true } : otherwise;
}

export interface Waiter extends Pick<Session, 'clock' | 'progress'> {
  /** Sees each `Pending`, and throws to end a wait that cannot succeed. */
  readonly oversee?: (pending: Pending) => Promise<void>;
}

/** How long the API may fail without a break before we give up on it. */
const API_PATIENCE_SECONDS = 90;
const LONGEST_INTERVAL = 30;

/**
 * Repeats an attempt until it returns something other than `Pending`, through passing API errors.
 * The attempt always comes before the deadline is tested, so a late success is still a success.
 */
export async function waitUntil<T>(
  { clock, progress, oversee }: Waiter,
  { seconds, interval = 1, isLimit }: Patience,
  attempt: () => Promise<T | Pending>,
): Promise<T> {
  const elapsed = (since: Date): number => (clock.now().getTime() - since.getTime()) / 1000;
  const began = clock.now();
  let started = began;
  let failingSince: Date | undefined;
  let shown: string | undefined;
  for (;;) {
    try {
      const outcome = await attempt();
      if (!(outcome instanceof Pending)) return outcome;
      failingSince = undefined;
      if (outcome instanceof Advancing && !isLimit) started = clock.now();
      if (elapsed(started) >= seconds) {
        const advice = outcome.advice ? `; ${outcome.advice}` : '';
        const after = `after ${seconds} s${started === began ? '' : ' without progress'}`;
        throw new OutOfTime(outcome.reason, `${after}, still ${outcome.status}${advice}`);
      }
      if (outcome.status !== shown) progress(outcome.status);
      shown = outcome.status;
      if (oversee) await oversee(outcome);
    } catch (error) {
      failingSince ??= clock.now();
      if (elapsed(failingSince) >= API_PATIENCE_SECONDS) throw error;
      if (isConflict(error)) {
        // Someone wrote in between. Every attempt starts by reading, so the next one sees it.
        await clock.sleep(0.1);
        continue;
      }
      if (!(error instanceof ApiError) || !isPassing(error)) throw error;
      if (error.message !== shown) progress(`trying again: ${error.message}`);
      shown = error.message;
    }
    // A wait of hours need not ask every second.
    await clock.sleep(Math.max(interval, Math.min(elapsed(began) / 200, LONGEST_INTERVAL)));
  }
}

/** Repeats something that is safe to repeat, through passing API errors. */
export function retrying<T>(waiter: Waiter, attempt: () => Promise<T>): Promise<T> {
  return waitUntil(waiter, { seconds: 0 }, attempt);
}

export function stillThere({
  kind,
  metadata: { name, namespace, finalizers = [] },
}: Live): Pending {
  const held = finalizers.length > 0 ? `, held by the finalizer ${finalizers.join(', ')}` : '';
  const kubectl = namespace ? `kubectl -n ${namespace}` : 'kubectl';
  const advice = `see "${kubectl} describe ${kind.toLowerCase()} ${name}"`;
  return new Pending(`waiting for ${kind} ${name} to go${held}`, 'StuckFinalizer', advice);
}

/** Goes by UID, since a GitOps controller may at once make another of the same name. */
export function waitUntilGone(session: Session, objects: readonly Live[]): Promise<void> {
  return waitUntil(session, { seconds: 180 }, async () => {
    for (const object of objects) {
      const live = await session.api.get(object);
      if (live?.metadata.uid === object.metadata.uid) return stillThere(live);
    }
    return undefined;
  });
}
