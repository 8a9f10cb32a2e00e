// A report as HTML and Markdown both show it. Each of them escapes every string in here.
import type { DatabaseEvidence } from '../../operations/evidence/format';

/** Each has a sign of its own, so that no meaning rests on colour. */
export const SIGNS = { good: '✓', partial: '△', bad: '✕', unknown: '?' } as const;

export type Tone = keyof typeof SIGNS;

export type Inline =
  | string
  | { readonly code: string }
  | { readonly time: string; readonly exact?: boolean }
  | { readonly tone: Tone; readonly text: string }
  | { readonly link: string; readonly text: string };

/** Its parts are joined by spaces. */
export type Line = readonly Inline[];
export type Cell = readonly Line[];

export interface Table {
  readonly head: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  /** On a screen, a long table waits behind these words. */
  readonly foldedAs?: string;
}

export type Block =
  | { readonly heading: string }
  | { readonly paragraph: Line }
  | { readonly list: readonly Line[] }
  | Table
  | { readonly plots: DatabaseEvidence };

export interface Section {
  readonly title: string;
  readonly blocks: readonly Block[];
}

type Maybe<T> = T | false | '' | undefined;

/** Without those that do not apply. */
export function given<T>(...items: Maybe<T>[]): T[] {
  return items.filter((item): item is T => Boolean(item));
}

export const lines = given<Line>;

/** To the minute, or to the second if it is exact. */
export function shownTime({ time, exact }: Extract<Inline, { time: string }>): string {
  return new Date(time)
    .toISOString()
    .slice(0, exact ? 19 : 16)
    .replace('T', ' ');
}

/** As GitHub makes it from a heading. */
export function anchorOf(title: string): string {
  return title
    .toLowerCase()
    .replaceAll(' ', '-')
    .replace(/[^a-z0-9-]/g, '');
}
