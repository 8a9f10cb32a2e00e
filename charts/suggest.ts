import { distance } from 'fastest-levenshtein';
import { list } from './problem';

/** What to say after a word that is not one of the known ones. */
export function suggest(given: string, known: readonly string[]): string {
  if (known.length === 0) return 'there is none to choose from, so declare it first';
  const typed = given.toLowerCase();
  const [nearest] = known
    .map((word) => ({ word, edits: distance(typed, word.toLowerCase()) }))
    .filter(({ word, edits }) => edits <= Math.max(2, word.length / 3))
    .sort((one, other) => one.edits - other.edits);
  if (nearest) return `did you mean "${nearest.word}"?`;
  return `use one of ${list(known.slice(0, 50))}${known.length > 50 ? ', …' : ''}`;
}
