import { createHash } from 'node:crypto';
import { list } from '../../core/problem';
import type { Environment } from '../schema/environment';
import { intentsOf } from '../schema/intents';
import type { Worklist } from '../schema/worklist';
import { WORKLIST_REPLICA } from './names';

/** Counts the removed entries: a list of all new entries deletes as much as an empty list. */
export function isMassRemoval(leaving: number, before: number): boolean {
  return leaving > 0 && (leaving === before || (leaving > 1 && leaving * 4 > before));
}

/** A drill holds no data, and canopy may drop any number of them once they are verified. */
export function leavesFreely(environment: Environment, intent = ''): boolean {
  return intentsOf(environment).get(intent)?.ephemeral ?? false;
}

/** A value that is valid only for this one removal. It starts with the count, for a reviewer. */
export function consentTo(things: readonly string[], occasion: string): string {
  const hash = createHash('sha256').update([occasion, ...[...things].sort()].join('\n'));
  return `${things.length}-${hash.digest('hex').slice(0, 12)}`;
}

/** The entry of `acceptLoss` that a review asks for too, so one line serves every way to apply. */
export function removalConsent(namespace: string): string {
  return `remove replica ${namespace}/${WORKLIST_REPLICA}`;
}

export function whyKept(
  environment: string,
  namespace: string,
  schemas: readonly string[],
  isStale = false,
): string {
  const consent = JSON.stringify(removalConsent(namespace));
  const stale = isStale
    ? `${consent} was in "acceptLoss" before its entry left, so take that out and run "keelson sync ${environment}". `
    : '';
  return (
    `${namespace} has left the worklist, and stays for its persistent schemas ${list(schemas)}. ` +
    `It is not served. ${stale}To delete it with them, apply "protect: false" under "worklist", and then this:\n` +
    `    "acceptLoss": [${consent}],`
  );
}

/** The line keeps the earlier consents, since one may still be in use. */
export function askForConsent({ allowRemovals }: Worklist, consent: string): string {
  const all = [...allowRemovals, consent].map((text) => `"${text}"`).join(', ');
  return `if that is meant, set this under "worklist":\n    "allowRemovals": [${all}],`;
}
