// Each case of review.json is one member of a kind of fault. These render and compare one edit.
import { render } from 'keelson';
import { sideOf } from '../../../charts/environment/side';
import { isFields } from '../../../core/merge';
import { EnvironmentError } from '../../../core/problem';
import { blocks, type Change } from '../../../review/change';
import { compare } from '../../../review/compare';
import recorded from './review.json';

/** Merge patches on the base of review.json. */
export interface Edit {
  before?: object;
  after: object;
}

export interface Kind {
  /** What the refusal or the finding must say, for the recorded case and the others. */
  says: RegExp;
  /** Replaces the recorded case's `before`, where a default has changed since. */
  before?: object;
  /** Likewise for its `after`. */
  after?: object;
  /** Other members of the kind. */
  alike: (Edit & { says?: RegExp; expect?: 'refused' | 'blocks' | 'warns' })[];
  /** Edits that look like them, and draw nothing but `safe` and `restart`. */
  valid: Edit[];
}

export const orders = (settings: object) => ({ databases: { orders: settings } });

function patched(base: any, patch: unknown): any {
  if (!isFields(patch)) return patch;
  const kept = Object.entries({ ...(isFields(base) ? base : {}), ...patch });
  const entries = kept.filter(([key]) => patch[key] !== null);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, key in patch ? patched(base?.[key], value) : value]),
  );
}

export const environment = (patch: object = {}) => patched(recorded.base, patch);
const side = (patch?: object) => sideOf(render(environment(patch)));

export const changesOf = ({ before, after }: Edit): Change[] => compare(side(before), side(after));

function refusalOf({ after }: Edit): string {
  try {
    side(after);
    return 'synth accepts it';
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    return `refused: ${error.message}`;
  }
}

const sentences = (changes: Change[]) =>
  changes.map(({ message, advice = '' }) => `${message} ${advice}`).join('\n');

/** What the user is told at the rank that is expected. Anything else is a text that fails. */
export function told(edit: Edit, expected: string): string {
  if (expected === 'refused') return refusalOf(edit);
  const changes = changesOf(edit);
  const blocking = changes.filter((change) => blocks(change));
  if (blocking.length > 0) return `blocks: ${sentences(blocking)}`;
  const assessed = changes.filter(({ risk }) => risk !== 'safe' && risk !== 'not-assessed');
  return assessed.length > 0 ? `warns: ${sentences(assessed)}` : 'diff finds nothing';
}
