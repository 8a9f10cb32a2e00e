import { distance } from 'fastest-levenshtein';

/** Where in the environment file, then what was given, what is allowed and the fix. */
export interface Problem {
  readonly path: string;
  readonly message: string;
  /** Worth saying, but no reason to refuse the file. */
  readonly warning?: boolean;
}

/** An error whose message is all that the user needs, so it is shown without a stack trace. */
export class UserError extends Error {}

export function formatProblem({ path, message }: Problem): string {
  return path ? `${path}: ${message}` : message;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const MOST_SHOWN = 200;

export class EnvironmentError extends UserError {
  constructor(
    readonly problems: readonly Problem[],
    source = 'the environment',
  ) {
    const lines = problems.slice(0, MOST_SHOWN).map(formatProblem);
    if (problems.length > MOST_SHOWN) lines.push(`and ${problems.length - MOST_SHOWN} more`);
    super([`${source} has ${plural(problems.length, 'problem')}:`, ...lines].join('\n  '));
  }
}

/** A value as a message quotes it. Never the inside of a map or a list, which may hold secrets. */
export function show(value: unknown): string {
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (value instanceof Date) return 'a Date';
  if (typeof value === 'object' && value !== null) return 'a map';
  if (typeof value !== 'string') return String(value);
  const text = value
    .slice(0, 1000)
    .replace(/\/\/\S*@|^[^\s/:@]+:[^\s@]*@(?!sha\d)/, (start) =>
      start[0] === '/' ? '//***@' : '***@',
    )
    .replace(/(\/\/[^?\s]*\?|(?:passw(?:or)?d|secret|token|key)\s*=)[^]*/i, '$1***');
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}

export function list(values: readonly unknown[]): string {
  return values.map(show).join(', ');
}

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
