// The verdicts on two versions of a pg_hba.conf, be it PostgreSQL's or PgBouncer's.
import { type HbaRule, parseHba } from '../../upstream/postgres/hba';
import type { Risk } from '../change';
import type { Verdict } from '../edit';
import { describeLogins, isIpv6, type Login, type Shift, shifts } from './hba-logins';
import { effectsOf, UNWRITTEN } from './hba-methods';

export interface HbaChange {
  readonly before: readonly HbaRule[];
  readonly after: readonly HbaRule[];
  /** How many of the first lines are the operator's. */
  readonly fixed: number;
  readonly major: number;
  readonly storesMd5: boolean;
  /** Such as `database shop/orders`. */
  readonly title: string;
  /** Whether a client may rely on this login today. */
  readonly isInUse: (login: Login) => boolean;
}

/** Each line is compared with each, so a file with more names than this is not assessed. */
const MOST_NAMES = 500;
const MOST_SAID = 3;

const NO_MATCH = ['host all,replication all all reject', 'local all,replication all reject'];

const ADVICE: Partial<Record<Risk, string>> = {
  disruption:
    "The first line that matches decides, and yours come before the operator's default. " +
    'Check that every client matches a line that it can pass.',
  exposure:
    'Ask for "scram-sha-256" or "cert" on a "hostssl" line, and name only the roles and ' +
    'addresses that need it.',
};

/** Undefined if a line is wrong, if it depends on another file, or if there are too many. */
export function rulesOf(lines: readonly string[], major: number): HbaRule[] | undefined {
  const parsed = parseHba([...lines, '', ...NO_MATCH], major);
  const rules = parsed.flatMap(({ index, entry }) =>
    entry && index > lines.length ? { ...entry, options: UNWRITTEN } : (entry ?? []),
  );
  const names = rules.reduce((sum, rule) => sum + rule.databases.length + rule.users.length, 0);
  return rules.length < parsed.length || names > MOST_NAMES ? undefined : rules;
}

/** Where no line has an IPv6 address, no client is taken to have one. */
export function isLikely(login: Login, rules: readonly HbaRule[]): boolean {
  return !isIpv6(login) || rules.some(({ address }) => address?.network?.bits.length === 128);
}

/** One for each risk, and none if the change is harmless. */
export function hbaVerdicts(change: HbaChange): Verdict[] {
  const { before, after, fixed, major, storesMd5, title, isInUse } = change;
  const rules = [...before, ...after];
  return (['disruption', 'exposure', 'not-assessed'] as const).flatMap((risk) => {
    const says = (shift: Shift): string | undefined =>
      effectsOf(shift, storesMd5).find((effect) => effect.risk === risk)?.says;
    const counts = ({ login }: Shift): boolean =>
      risk !== 'disruption' || (isInUse(login) && isLikely(login, rules));
    const said = new Set<string>();
    for (const shift of shifts(before, after, major, (one) => counts(one) && Boolean(says(one)))) {
      const rest = after.indexOf(shift.is) > fixed ? ' that no earlier line matches' : '';
      if (said.add(`${describeLogins(shift)}${rest} ${says(shift)}`).size > MOST_SAID) break;
    }
    if (said.size === 0) return [];
    const more = said.size > MOST_SAID ? '; and so on' : '';
    const message = `In the ${title}, ${[...said].slice(0, MOST_SAID).join('; ')}${more}.`;
    return [{ risk, message, ...(ADVICE[risk] && { advice: ADVICE[risk] }) }];
  });
}
