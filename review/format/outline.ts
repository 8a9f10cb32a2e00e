import { groupBy } from '../../core/group-by';
import { plural } from '../../core/problem';
import { blocks, type Change, type Risk, RISKS, worstFirst } from '../change';
import { fieldDiff } from './field-diff';

export interface ReportOptions {
  /** The risks that block. */
  readonly failOn?: readonly Risk[];
}

/** One consequence, reported once for all the environments that have it. */
export interface Finding extends Change {
  readonly environments: readonly string[];
  readonly blocking: boolean;
}

export interface ObjectDiff {
  readonly object: string;
  readonly environments: readonly string[];
  readonly lines: readonly string[];
}

export const NO_CHANGES = 'No changes.';

export const RISK_TITLES: Readonly<Record<Risk, string>> = {
  'data-loss': 'Data loss',
  refused: 'Refused',
  restore: 'Restore',
  downtime: 'Downtime',
  disruption: 'Disruption',
  durability: 'Weaker durability',
  redundancy: 'Less redundancy',
  exposure: 'Wider exposure',
  restart: 'Restart',
  warning: 'New warnings',
  'not-assessed': 'Not assessed',
  safe: 'Safe',
};

function alike<T>(items: readonly T[], traitsOf: (item: T) => unknown[]): [T, ...T[]][] {
  return [...groupBy(items, (item) => JSON.stringify(traitsOf(item))).values()];
}

function environmentsOf(items: readonly { environment: string }[]): string[] {
  return [...new Set(items.map(({ environment }) => environment))];
}

export function totalsOf(changes: readonly Change[]): Record<Risk, number> {
  const counts = RISKS.map((risk) => [risk, changes.filter((one) => one.risk === risk).length]);
  return Object.fromEntries(counts) as Record<Risk, number>;
}

/** These two sentences hold no user's text, and so need no escaping. */
export function summaryOf(
  changes: readonly Change[],
  failOn?: readonly Risk[],
): { blocked: boolean; verdict: string; totals: string } {
  const blocking = changes.filter((change) => blocks(change, failOn)).length;
  const counts = Object.entries(totalsOf(changes))
    .filter(([, count]) => count > 0)
    .map(([risk, count]) => {
      const accepted = changes.filter((change) => change.risk === risk && change.accepted).length;
      return `${count} ${risk}${accepted > 0 ? ` (${accepted} accepted)` : ''}`;
    });
  const environments = plural(environmentsOf(changes).length, 'environment');
  return {
    blocked: blocking > 0,
    verdict: blocking > 0 ? `Blocked by ${plural(blocking, 'change')}` : 'Nothing blocks',
    totals: `${plural(changes.length, 'change')} in ${environments}: ${counts.join(', ')}.`,
  };
}

/** The worst first, and within a risk those that nobody has accepted. */
export function findingsOf(changes: readonly Change[], failOn?: readonly Risk[]): Finding[] {
  const ordered = worstFirst(
    changes.toSorted((one, other) => Number(!!one.accepted) - Number(!!other.accepted)),
  );
  return alike(ordered, ({ risk, object, message, advice, consent, accepted }) => [
    ...[risk, object, message, advice, consent],
    !!accepted,
  ]).map((group) => ({
    ...group[0],
    environments: environmentsOf(group),
    blocking: blocks(group[0], failOn),
  }));
}

/** An object that comes or goes, and a CRD, have only their finding's line. */
export function diffsOf(changes: readonly Change[]): ObjectDiff[] {
  const edits = worstFirst(changes).filter(
    ({ action, object, fields }) =>
      action === 'change' && fields.length > 0 && !object.startsWith('CustomResourceDefinition '),
  );
  const diffs = alike(edits, ({ environment, object }) => [environment, object]).map((group) => ({
    environment: group[0].environment,
    object: group[0].object,
    lines: group.flatMap(({ fields }) => fields.flatMap(fieldDiff)),
  }));
  return alike(diffs, ({ object, lines }) => [object, lines]).map((group) => ({
    object: group[0].object,
    lines: group[0].lines,
    environments: environmentsOf(group),
  }));
}

/** What to paste into the environment file. */
export function consentLine(consent: string): string {
  return `acceptLoss: [${JSON.stringify(consent)}]`;
}
