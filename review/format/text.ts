import { type Change, type Risk, RISKS } from '../change';
import { printable } from './escape';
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

// `styleText` of node:util decides for itself whether to colour, and differently in each release.
const STYLES = { bold: 1, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 };
type Style = keyof typeof STYLES;
type Line = readonly [text: string, style?: Style];

const RISK_STYLES: Readonly<Record<Risk, Style>> = {
  'data-loss': 'red',
  refused: 'red',
  restore: 'magenta',
  downtime: 'yellow',
  disruption: 'yellow',
  durability: 'yellow',
  redundancy: 'yellow',
  exposure: 'yellow',
  restart: 'yellow',
  warning: 'yellow',
  'not-assessed': 'cyan',
  safe: 'green',
};
const DIFF_STYLES: Readonly<Record<string, Style>> = { '-': 'red', '+': 'green', '@': 'cyan' };

function title({ object, environments }: Finding | ObjectDiff): string {
  return `  ${object} in ${environments.join(', ')}`;
}

function findingLines(finding: Finding): Line[] {
  const { risk, message, advice, consent, accepted, blocking } = finding;
  const state = accepted ? ' (accepted)' : blocking ? ' (blocks)' : '';
  if (risk === 'safe' && !advice) return [[`${title(finding)}${state}: ${message}`]];
  const paragraphs = [
    message,
    advice && `Advice: ${advice}`,
    consent && !accepted && `To consent, add to the environment file: ${consentLine(consent)}`,
  ];
  return [
    [`${title(finding)}${state}`, 'bold'],
    ...paragraphs.flatMap((text) => (text ? text.split('\n') : [])).map((l): Line => [`    ${l}`]),
  ];
}

function diffLines(diff: ObjectDiff): Line[] {
  return [
    [title(diff), 'bold'],
    ...diff.lines.map((line): Line => [`    ${line}`, DIFF_STYLES[line.charAt(0)]]),
  ];
}

function section(heading: Line, lines: readonly Line[]): Line[] {
  return lines.length > 0 ? [[''], heading, ...lines] : [];
}

export function formatText(
  changes: readonly Change[],
  { colour = false, failOn }: ReportOptions & { readonly colour?: boolean } = {},
): string {
  if (changes.length === 0) return NO_CHANGES;
  const { blocked, verdict, totals } = summaryOf(changes, failOn);
  const findings = findingsOf(changes, failOn);
  const lines: Line[] = [
    [`${verdict}. ${totals}`, blocked ? 'red' : 'bold'],
    ...RISKS.flatMap((risk) =>
      section(
        [RISK_TITLES[risk], RISK_STYLES[risk]],
        findings.filter((finding) => finding.risk === risk).flatMap(findingLines),
      ),
    ),
    ...section(['Fields', 'cyan'], diffsOf(changes).flatMap(diffLines)),
  ];
  return lines
    .map(([text, style]) =>
      colour && style ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text),
    )
    .join('\n');
}
