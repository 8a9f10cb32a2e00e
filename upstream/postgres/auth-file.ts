// What pg_hba.conf and pg_ident.conf share: lines, fields, quotes and other files.
import { show } from '../../core/problem';
import { regexFault } from './regex';

export interface Token {
  readonly text: string;
  /** It starts with a quote, so it is no keyword, group or file. */
  readonly quoted: boolean;
}

/** The tokens between two blanks. Commas make several. */
export type Field = readonly [Token, ...Token[]];

export interface Line<Entry> {
  /** The item of the list in which it starts. */
  readonly index: number;
  /** It names a file, without which PostgreSQL loads no line at all. */
  readonly needsFile: boolean;
  /** Why PostgreSQL would not load it, and the fix. */
  readonly fault?: string;
  /** Absent if there is a fault, or if only another file tells what the line means. */
  readonly entry?: Entry;
}

/** Of a token, before PostgreSQL 16. */
const MOST_BYTES = 10_238;
const INCLUDES = ['include', 'include_dir', 'include_if_exists'];

export const isFile = ({ text, quoted }: Token): boolean => !quoted && /^@./s.test(text);

/** An option in the wrong place may hold a password. */
export const showToken = ({ text }: Token): string => show(text.replace(/=.*/s, '=***'));

/** Since PostgreSQL 14, a backslash at the end joins the next line, even within a comment. */
function joinLines(items: readonly string[], major: number): { index: number; text: string }[] {
  const lines: { index: number; text: string }[] = [];
  let continues = false;
  items.forEach((item, index) => {
    for (const part of item.split(/\r?\n/)) {
      const line = (continues && lines.pop()) || { index, text: '' };
      continues = major >= 14 && part.endsWith('\\');
      lines.push({ ...line, text: line.text + (continues ? part.slice(0, -1) : part) });
    }
  });
  return lines;
}

function splitFields(line: string): Field[] {
  const fields: [Token, ...Token[]][] = [];
  let inList = false;
  // A quote that is never closed runs to the end of the line.
  for (const [, raw, comma] of line.matchAll(/#.*|((?:"[^"]*"?|[^ \t\r,#"]+)+)(,?)/gs)) {
    if (raw === undefined) break;
    const text = raw.replace(/"((?:[^"]+|"")*)"?/g, (_, inner: string) =>
      inner.replaceAll('""', '"'),
    );
    const token = { text, quoted: raw.startsWith('"') };
    if (inList) fields.at(-1)?.push(token);
    else fields.push([token]);
    inList = comma === ',';
  }
  return fields;
}

/** The first fault of the tokens that are regular expressions, which a slash marks. */
export function patternFault(tokens: readonly Token[], major: number): string | undefined {
  for (const token of tokens) {
    const fault = token.text.startsWith('/') && regexFault(token.text.slice(1), major);
    if (!fault) continue;
    const cut = !token.quoted && /\{\d+$/.test(token.text);
    const fix = cut ? 'put it in double quotes, since a comma ends it' : 'correct it';
    return `the regular expression ${showToken(token)} has ${fault}; ${fix}`;
  }
  return undefined;
}

/** Leaves out comments and empty lines. `parse` returns an entry, or else a fault as text. */
export function readLines<Entry extends object>(
  items: readonly string[],
  major: number,
  parse: (fields: readonly Field[]) => Entry | string | undefined,
): Line<Entry>[] {
  return joinLines(items, major).flatMap(({ index, text }): Line<Entry>[] => {
    const fields = splitFields(text);
    const tokens = fields.flat();
    const [first] = tokens;
    if (!first) return [];
    const line = { index, needsFile: tokens.some(isFile) };
    if (major < 16 && tokens.some((token) => Buffer.byteLength(token.text) > MOST_BYTES)) {
      return [{ ...line, fault: `has a word of more than ${MOST_BYTES} bytes; shorten it` }];
    }
    if (fields.length === 2 && INCLUDES.includes(first.text)) {
      if (major >= 16) return [{ index, needsFile: first.text !== 'include_if_exists' }];
      const fault = `"${first.text}" needs PostgreSQL 16, not ${major}; list the file's lines here`;
      return [{ ...line, fault }];
    }
    const result = parse(fields);
    return [typeof result === 'string' ? { ...line, fault: result } : { ...line, entry: result }];
  });
}
