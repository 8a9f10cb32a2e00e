import { distance } from 'fastest-levenshtein';
import { list } from './problem';

/** The known word that was most likely meant. Case, dashes and underscores count for nothing. */
export function nearest(given: string, known: readonly string[]): string | undefined {
  const plain = (word: string): string =>
    word
      .slice(0, 300)
      .toLowerCase()
      .replace(/[-_\s]/g, '');
  const typed = plain(given);
  const [best] = known
    .map((word) => ({ word, edits: distance(typed, plain(word)) }))
    .filter(({ word, edits }) => edits <= Math.max(2, word.length / 3) && edits < typed.length)
    .sort((one, other) => one.edits - other.edits);
  return best?.word;
}

const MOST_LISTED = 60;

/** What to say after a word that is not one of the known ones. */
export function suggest(given: string, known: readonly string[]): string {
  if (known.length === 0) return 'there is none to choose from, so declare it first';
  const meant = nearest(given, known);
  if (meant !== undefined) return `did you mean "${meant}"?`;
  const more = known.length > MOST_LISTED ? ', …' : '';
  return `use ${known.length > 1 ? 'one of ' : ''}${list(known.slice(0, MOST_LISTED))}${more}`;
}
