import * as fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { show, suggest, UserError } from '../core/problem';
import { decode } from '../project/files/decode';
import { reviewAcross } from '../review/across-environments';
import { blocks, type Change, type Risk, RISKS, worstFirst } from '../review/change';
import { compareBases, unseenRemoval } from '../review/compare-bases';
import { codeBlock, printable } from '../review/format/escape';
import { toJson } from '../review/format/json';
import { formatMarkdown, MARKDOWN_LIMIT } from '../review/format/markdown';
import { formatText } from '../review/format/text';
import { readPlan } from '../review/pulumi-preview/plan';
import { mergePreview } from '../review/pulumi-preview/review-preview';
import { type Pair, readPairs } from '../review/sources/read-pairs';
import { ANSWER_IS_NO, type Format, print, progress, standardOutput } from './output';

interface DiffOptions {
  readonly env?: string[];
  readonly tree?: string;
  readonly failOn: string;
  readonly pulumiPreview?: string[];
  readonly format: Format | 'markdown';
}

const NOTES_IN_MARKDOWN = 3000;

function failingRisks(given: string): Risk[] {
  const words = given.split(',').map((word) => word.trim());
  if (given === 'never' || given === 'none') return [];
  for (const word of words) {
    if (RISKS.some((risk) => risk === word) || (!word && words.some(Boolean))) continue;
    const known = words.length > 1 ? RISKS : [...RISKS, 'never'];
    throw new UserError(`--fail-on: ${show(word)} is no risk; ${suggest(word, known)}`);
  }
  const listed = RISKS.filter((risk) => words.includes(risk));
  return words.length > 1 ? listed : RISKS.slice(0, RISKS.indexOf(words[0] as Risk) + 1);
}

async function readPreview(file: string): Promise<unknown> {
  try {
    return JSON.parse(decode(file === '-' ? await buffer(process.stdin) : fs.readFileSync(file)));
  } catch (error) {
    // The parser's own message quotes the text, which may hold a secret.
    const fault = error instanceof SyntaxError ? 'it is not JSON' : (error as Error).message;
    throw new UserError(
      `--pulumi-preview: ${file === '-' ? 'standard input' : file} cannot be read: ${fault}; ` +
        'give the whole standard output of "pulumi preview --json", and nothing else',
    );
  }
}

/** A stack is named after its file, which need not be named after its environment. */
function environmentOf(preview: unknown, pairs: readonly Pair[]): string | undefined {
  const { stack } = readPlan(preview);
  const previewed = pairs.find((pair) => stack && pair.stack === stack);
  return (previewed ?? (pairs.length === 1 ? pairs[0] : undefined))?.name;
}

function wantsColour(): boolean {
  const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
  if (FORCE_COLOR) return !['0', 'false'].includes(FORCE_COLOR);
  return !NO_COLOR && TERM !== 'dumb' && standardOutput.isTTY === true;
}

/** Whoever reads the comment sees no standard error, so the notes are in it. */
function markdown(changes: readonly Change[], failOn: Risk[], notes: readonly string[]): string {
  if (notes.length === 0) return formatMarkdown(changes, { failOn });
  const all = notes.join('\n\n');
  const shown =
    all.length > NOTES_IN_MARKDOWN ? `${all.slice(0, NOTES_IN_MARKDOWN)}… (see the log)` : all;
  const block = codeBlock('text', shown.split('\n'));
  const warning = `\n\n**This comparison may be incomplete:**\n\n${block}`;
  const limit = MARKDOWN_LIMIT - warning.length;
  return formatMarkdown(changes, { failOn, limit }).trimEnd() + warning;
}

export async function diff(
  base: string,
  head: string | undefined,
  { env, tree, format, pulumiPreview = [], ...options }: DiffOptions,
): Promise<void> {
  const failOn = failingRisks(options.failOn);
  const previews = await Promise.all([...new Set(pulumiPreview)].map(readPreview));
  const { pairs, heads } = await readPairs({ base, head, env, tree }, process.cwd());
  const ours = pairs.flatMap((pair) => [
    ...pair.dropped.map((entry) => unseenRemoval(pair.name, entry)),
    ...compareBases(pair.bases, pair.head),
  ]);
  ours.push(...reviewAcross(pairs, heads));
  const changes = worstFirst(
    previews.reduce<Change[]>(
      (merged, preview) => mergePreview(merged, preview, environmentOf(preview, pairs)),
      ours,
    ),
  );
  const notes = pairs.flatMap((pair) => pair.notes);
  for (const note of notes) progress(`warning: ${note.split('\n').map(printable).join('\n')}`);
  const formats = {
    text: () => formatText(changes, { failOn, colour: wantsColour() }),
    markdown: () => markdown(changes, failOn, notes),
    json: () => JSON.stringify({ ...toJson(changes, { failOn }), notes }, null, 2),
  };
  print(formats[format]().trimEnd());
  // Not `process.exit`, which would cut off what a pipe has yet to take.
  if (changes.some((change) => blocks(change, failOn))) process.exitCode = ANSWER_IS_NO;
}
