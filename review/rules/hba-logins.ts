// Which logins two versions of pg_hba.conf decide by different lines. The first match wins.
import type { Token } from '../../upstream/postgres/auth-file';
import type { Address, HbaRule } from '../../upstream/postgres/hba';

/** One item of a field. */
export interface Term {
  /**
   * A `prefix` holds each prefix whose key starts with its own. Two `name`s never meet. What a
   * `pattern` holds, such as a group, is unknown, so it may meet anything.
   */
  readonly kind: 'prefix' | 'name' | 'pattern';
  readonly key: string;
  /** As the line has it. Empty for `all`. */
  readonly text: string;
}

/** Transports, databases, users and addresses. */
type Fields = readonly (readonly Term[])[];

/** For each of the four fields, the terms that the login fits. */
export type Login = Fields;

export interface Shift {
  readonly was: HbaRule;
  readonly is: HbaRule;
  /** One that goes from one line to the other. */
  readonly login: Login;
}

const named = (key: string): Term => ({ kind: 'name', key, text: key });
const pattern = (text: string): Term => ({ kind: 'pattern', key: text, text });

const ALL: Term = { kind: 'prefix', key: '', text: '' };
/** Physical replication is no database, so `all` does not hold it. */
export const REPLICATION: Term = { kind: 'name', key: '\0', text: 'replication' };
const [IPV4, IPV6] = [
  { ...ALL, key: '4' },
  { ...ALL, key: '6' },
];

const TRANSPORTS = {
  local: ['local'],
  host: ['tls', 'plain', 'gss'],
  hostssl: ['tls'],
  hostnossl: ['plain', 'gss'],
  hostgssenc: ['gss'],
  hostnogssenc: ['tls', 'plain'],
};

function nameTerm({ text, quoted }: Token, patterns: RegExp, major: number): Term {
  if (!quoted && text === 'all') return ALL;
  const isPattern = (!quoted && patterns.test(text)) || (major >= 16 && text.startsWith('/'));
  return isPattern ? pattern(text) : named(text);
}

function addressTerms(address: Address | undefined): Term[] {
  if (!address || (address.text === 'all' && !address.quoted)) return [IPV4, IPV6];
  const { bits = '', mask = '' } = address.network ?? {};
  if (!/^1*0*$/.test(mask) || !bits) return [pattern(address.text)];
  const key = (bits.length === 32 ? '4' : '6') + bits.slice(0, mask.lastIndexOf('1') + 1);
  return [{ kind: 'prefix', key, text: address.text }];
}

function fieldsOf({ type, databases, users, address }: HbaRule, major: number): Fields {
  return [
    TRANSPORTS[type].map(named),
    databases.map((token) =>
      token.text === 'replication' && !token.quoted
        ? REPLICATION
        : nameTerm(token, /^(@.|same(user|role|group)$)/, major),
    ),
    users.map((token) => nameTerm(token, /^(\+|@.)/, major)),
    addressTerms(address),
  ];
}

function holds(outer: Term, inner: Term): boolean {
  if (outer === ALL) return inner !== REPLICATION;
  if (outer.kind !== inner.kind) return false;
  return outer.kind === 'prefix' ? inner.key.startsWith(outer.key) : outer.key === inner.key;
}

/** The terms that describe what both hold, or none if they cannot meet. */
function meet(one: Term, other: Term): Term[] {
  if (holds(one, other)) return [other];
  if (holds(other, one)) return [one];
  const both = [one, other];
  return both.some(({ kind }) => kind === 'pattern') && !both.includes(REPLICATION) ? both : [];
}

/** A login made of these choices that none of the lines is sure to match, and that is wanted. */
function findLogin(
  choices: readonly (readonly Term[][])[],
  lines: readonly Fields[],
  wanted: (login: Login) => boolean,
  chosen: Login = [],
): Login | undefined {
  const field = chosen.length;
  if (field === choices.length) return lines.length === 0 && wanted(chosen) ? chosen : undefined;
  for (const terms of choices[field] ?? []) {
    const matching = lines.filter((line) =>
      line[field]?.some((outer) => terms.some((inner) => holds(outer, inner))),
    );
    const found = findLogin(choices, matching, wanted, [...chosen, terms]);
    if (found) return found;
  }
  return undefined;
}

/** For each line, the index of the first of the others that matches the same logins. */
function twins(lines: readonly Fields[], others: readonly Fields[]): (number | undefined)[] {
  const first = new Map(others.map((line, at) => [JSON.stringify(line), at] as const).reverse());
  return lines.map((line) => first.get(JSON.stringify(line)));
}

export const transportOf = (login: Login): string | undefined => login[0]?.[0]?.key;
export const isIpv6 = ({ 3: address = [] }: Login): boolean =>
  address.some((term) => holds(IPV6, term));

/**
 * Each pair of an old and a new line that may both be the first to match one wanted login. It errs
 * towards listing a pair, so that none is missed.
 */
export function* shifts(
  before: readonly HbaRule[],
  after: readonly HbaRule[],
  major: number,
  wanted: (shift: Shift) => boolean,
): Generator<Shift> {
  const [old = [], next = []] = [before, after].map((rules) =>
    rules.map((rule) => fieldsOf(rule, major)),
  );
  // Most lines are in both files, and none can match after its twin. That rules most pairs out.
  const [inNext, inOld] = [twins(old, next), twins(next, old)];
  // Without a line for it, nobody is taken to use Kerberos' encryption.
  const usesGss = [...before, ...after].some(({ type }) => type === 'hostgssenc');
  for (const [j, is] of after.entries()) {
    for (const [i, was] of before.entries()) {
      if ((inNext[i] ?? j) < j || (inOld[j] ?? i) < i) continue;
      const choices = (old[i] ?? []).map((terms, field) =>
        terms
          .flatMap((one) => (next[j]?.[field] ?? []).map((other) => meet(one, other)))
          .filter((both) => both.length > 0),
      );
      if (choices.some((field) => field.length === 0)) continue;
      const login = findLogin(
        choices,
        [...old.slice(0, i), ...next.slice(0, j)],
        (login) => (usesGss || transportOf(login) !== 'gss') && wanted({ was, is, login }),
      );
      if (login) yield { was, is, login };
    }
  }
}

const OVER: Readonly<Record<string, string>> = {
  local: " on the pod's socket",
  plain: ' without TLS',
  gss: " with Kerberos' encryption",
};

/** Such as `logins of app to any database from 10.0.0.0/8`. */
export function describeLogins({ was, is, login }: Shift): string {
  const [, database, user, address] = login.map((terms) =>
    terms.flatMap(({ text }) => text || []).join(' and '),
  );
  const isAnyTransport = was.type === 'host' && is.type === 'host' && transportOf(login) === 'tls';
  const over = isAnyTransport ? '' : (OVER[transportOf(login) ?? ''] ?? ' over TLS');
  const to = login[1]?.includes(REPLICATION)
    ? 'for replication'
    : `to ${database || 'any database'}`;
  return `logins of ${user || 'any role'} ${to}${address && ` from ${address}`}${over}`;
}
