import { createHash } from 'node:crypto';
import type { Worklist } from '../schema/worklist';

/** Counts what leaves, not what is left: a list of other entries destroys as much as none. */
export function isMassRemoval(leaving: number, before: number): boolean {
  return leaving > 0 && (leaving === before || (leaving > 1 && leaving * 4 > before));
}

/** Stands for these very things on this occasion. It starts with their number, for a reviewer. */
export function consentTo(things: readonly string[], occasion: string): string {
  const hash = createHash('sha256').update([occasion, ...[...things].sort()].join('\n'));
  return `${things.length}-${hash.digest('hex').slice(0, 12)}`;
}

/** The line keeps the earlier consents, since one may still be in use. */
export function askForConsent({ allowRemovals }: Worklist, consent: string): string {
  const all = [...allowRemovals, consent].map((text) => `"${text}"`).join(', ');
  return `if that is meant, set this under "worklist":\n    "allowRemovals": [${all}],`;
}
