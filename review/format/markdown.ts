import { plural } from '../../core/problem';
import { type Change, RISKS } from '../change';
import { codeBlock, codeSpan, prose } from './escape';
import {
  consentLine,
  diffsOf,
  type Finding,
  findingsOf,
  NO_CHANGES,
  type ObjectDiff,
  type ReportOptions,
  RISK_TITLES,
  summaryOf,
} from './outline';

/** GitHub takes 65,536 characters. The rest is for what a workflow puts around the report. */
export const MARKDOWN_LIMIT = 65_000;

/** Holds the totals, every heading and the longest notice. */
const SMALLEST_LIMIT = 1000;

/** What is shown: a text for each warning that is named, and the parts that are folded. */
interface Layout {
  readonly warnings: ReadonlyMap<Finding, string>;
  readonly safe: readonly string[];
  readonly diffs: readonly string[];
}

function title({ object, environments }: Finding | ObjectDiff): string {
  return `${codeSpan(object)} in ${environments.map(codeSpan).join(', ')}`;
}

function shortItem(finding: Finding): string {
  const state = finding.accepted ? ' **(accepted)**' : finding.blocking ? ' **(blocks)**' : '';
  return `- ${title(finding)}${state}\n`;
}

function fullItem(finding: Finding): string {
  const { message, advice, consent, accepted } = finding;
  const lines = [`${shortItem(finding).trimEnd()}: ${prose(message)}`];
  if (advice) lines.push(`  - Advice: ${prose(advice)}`);
  if (consent && !accepted) {
    lines.push(`  - To consent, add to the environment file: ${codeSpan(consentLine(consent))}`);
  }
  return `${lines.join('\n')}\n`;
}

function diffBlock(diff: ObjectDiff): string {
  return `#### ${title(diff)}\n\n${codeBlock('diff', diff.lines)}\n\n`;
}

function folded(summary: string, parts: readonly string[]): string[] {
  if (parts.length === 0) return [];
  return [`<details>\n<summary>${summary}</summary>\n\n${parts.join('').trimEnd()}\n\n</details>`];
}

/** In bytes, which no way of counting characters exceeds. */
function length(text: string): number {
  return Buffer.byteLength(text);
}

function sizeOf(parts: Iterable<string>): number {
  return [...parts].reduce((sum, part) => sum + length(part), 0);
}

/** In order, each item that still fits. One that is too large does not hide those after it. */
function fitting<T>(items: readonly T[], room: number, cost: (item: T) => number): T[] {
  return items.filter((item) => {
    const size = cost(item);
    if (size > room) return false;
    room -= size;
    return true;
  });
}

/** Gives up diffs first, then safe changes, then warnings' sentences, and last their names. */
function cut(whole: Layout, room: number): Layout {
  const afterWarnings = room - sizeOf(whole.warnings.values());
  if (afterWarnings >= 0) {
    const afterSafe = afterWarnings - sizeOf(whole.safe);
    return {
      warnings: whole.warnings,
      safe: fitting(whole.safe, afterWarnings, length),
      diffs: fitting(whole.diffs, afterSafe, length),
    };
  }
  const urgentFirst = [...whole.warnings.keys()].toSorted(
    (one, other) => Number(other.blocking) - Number(one.blocking),
  );
  const named = fitting(urgentFirst, room, (finding) => length(shortItem(finding)));
  const warnings = new Map(named.map((finding) => [finding, shortItem(finding)]));
  const sentences = (finding: Finding): number =>
    length(fullItem(finding)) - length(shortItem(finding));
  for (const finding of fitting(named, room - sizeOf(warnings.values()), sentences)) {
    warnings.set(finding, fullItem(finding));
  }
  return { warnings, safe: [], diffs: [] };
}

function cutNotice(whole: Layout, shown: Layout): string[] {
  const shortened = [...shown.warnings].filter(([one, text]) => text !== whole.warnings.get(one));
  const omissions: [count: number, noun: string, what: string][] = [
    [whole.diffs.length - shown.diffs.length, 'object', 'the fields of '],
    [whole.safe.length - shown.safe.length, 'safe change', ''],
    [shortened.length, 'warning', 'the explanation of '],
    [whole.warnings.size - shown.warnings.size, 'warning', 'the name of '],
  ];
  const left = omissions
    .filter(([count]) => count > 0)
    .map(([count, noun, what]) => `${what}${plural(count, noun)}`);
  if (left.length === 0) return [];
  return [
    `> Left out to fit a comment: ${left.join(', ')}. ` +
      'The totals count everything, and `keelson diff --format text` shows it.',
  ];
}

export function formatMarkdown(
  changes: readonly Change[],
  { limit = MARKDOWN_LIMIT, failOn }: ReportOptions & { readonly limit?: number } = {},
): string {
  if (!(limit >= SMALLEST_LIMIT)) {
    throw new RangeError(`limit: ${limit} cannot hold the totals; give ${SMALLEST_LIMIT} or more`);
  }
  if (changes.length === 0) return `## Keelson\n\n${NO_CHANGES}`;
  const { verdict, totals } = summaryOf(changes, failOn);
  const findings = findingsOf(changes, failOn);
  const warnings = findings.filter(({ risk }) => risk !== 'safe');
  const whole: Layout = {
    warnings: new Map(warnings.map((finding) => [finding, fullItem(finding)])),
    safe: findings.filter(({ risk }) => risk === 'safe').map(fullItem),
    diffs: diffsOf(changes).map(diffBlock),
  };

  const render = (shown: Layout): string =>
    [
      `## Keelson: ${verdict.toLowerCase()}`,
      totals,
      ...cutNotice(whole, shown),
      ...RISKS.flatMap((risk) => {
        const items = [...shown.warnings].flatMap(([one, text]) => (one.risk === risk ? text : []));
        return items.length > 0 ? [`### ${RISK_TITLES[risk]}`, items.join('').trimEnd()] : [];
      }),
      ...folded('Safe changes', shown.safe),
      ...folded('Fields', shown.diffs),
    ].join('\n\n');

  const uncut = render(whole);
  return length(uncut) <= limit ? uncut : render(cut(whole, limit - SMALLEST_LIMIT));
}
