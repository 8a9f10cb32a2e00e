// pg_hba.conf, as PostgreSQL 13 to 18 read it when built with SSL, GSSAPI, LDAP and PAM.
import { suggest } from '../../core/problem';
import {
  type Field,
  isFile,
  type Line,
  patternFault,
  readLines,
  showToken,
  type Token,
} from './auth-file';
import { type Options, parseOptions } from './hba-options';
import { addressBits } from './ip-address';

const TYPES = ['local', 'host', 'hostssl', 'hostnossl', 'hostgssenc', 'hostnogssenc'] as const;
const METHODS = 'scram-sha-256 md5 password cert trust reject ldap gss radius pam ident peer oauth';
const FORM = 'write the type, database, user, address and method, as in "hostssl app app all cert"';

export interface Address extends Token {
  /** Ones and zeros. A keyword or a host name has none. */
  readonly network?: { readonly bits: string; readonly mask: string };
}

export interface HbaRule {
  readonly type: (typeof TYPES)[number];
  readonly databases: Field;
  readonly users: Field;
  /** A `local` line has none. */
  readonly address?: Address;
  readonly method: string;
  readonly options: Options;
}

const methodsOf = (major: number): string[] =>
  METHODS.split(' ').filter((method) => method !== 'oauth' || major >= 18);

/** Takes the address, and its mask if that is a field of its own, from the front of `rest`. */
function takeAddress(rest: Field[]): Address | string {
  const [token, second] = rest.shift() ?? [];
  if (!token) return `has no address and no method; ${FORM}`;
  if (second) return 'has a list of addresses; write one line for each';
  const [, host = '', length] = /^([^/]*)(?:\/(.*))?$/s.exec(token.text) ?? [];
  const bits = addressBits(host);
  if (!bits) {
    if (length === undefined) return token;
    return `${showToken(token)} has a mask, but no IP address; write it like "10.0.0.0/8"`;
  }
  if (length !== undefined) {
    const ones = /^\s*[+-]?\d+$/.test(length) ? Number(length) : -1;
    if (ones < 0 || ones > bits.length) {
      return `${showToken(token)} has a wrong mask; use /0 to /${bits.length}`;
    }
    return { ...token, network: { bits, mask: '1'.repeat(ones).padEnd(bits.length, '0') } };
  }
  const [given, more] = rest.shift() ?? [];
  const mask = given && !more ? addressBits(given.text) : undefined;
  if (!given || mask?.length !== bits.length) {
    const fix = `for one host, write "${host}/${bits.length}"`;
    return `the address ${showToken(token)} has no mask${mask ? ' of its IP version' : ''}; ${fix}`;
  }
  return { ...token, text: `${host} ${given.text}`, network: { bits, mask } };
}

function methodFault(token: Token, type: string, major: number): string | undefined {
  const { text: method } = token;
  const known = methodsOf(major);
  if (method === 'oauth' && major < 18) return '"oauth" needs PostgreSQL 18; use another method';
  if (!known.includes(method)) {
    const isAddress = method === 'all' || /^[\da-f.:]*[\d:](\/\d+)?$/i.test(method);
    const fix = !isAddress
      ? suggest(method, known)
      : `a "${type}" line has ${type === 'local' ? 'no' : 'one'} address, so remove it`;
    return `${showToken(token)} is not a method that this PostgreSQL has; ${fix}`;
  }
  if (method === 'cert' && type !== 'hostssl') return '"cert" needs TLS; start with "hostssl"';
  if (method === 'peer' && type !== 'local') return '"peer" needs "local"; use another method';
  if (method === 'gss' && type === 'local') return '"gss" needs a network; start with "host"';
  return undefined;
}

function parseRule(fields: readonly Field[], major: number): HbaRule | string | undefined {
  const [first, databases, users, ...rest] = fields;
  if (!first || [first, ...rest].flat().some(isFile)) return undefined;
  const type = TYPES.find((known) => known === first[0].text);
  if (!type)
    return `${showToken(first[0])} is no connection type; ${suggest(first[0].text, TYPES)}`;
  if (first.length > 1) return 'has a list of connection types; write one line for each';
  if (!databases || !users) return `has no ${databases ? 'user' : 'database'}; ${FORM}`;
  const pattern = major >= 16 && patternFault([...databases, ...users], major);
  if (pattern) return pattern;

  const address = type === 'local' ? undefined : takeAddress(rest);
  if (typeof address === 'string') return address;
  const [[token, second] = [], ...given] = rest;
  const known = methodsOf(major);
  if (address && known.includes(address.text) && !known.includes(token?.text ?? '')) {
    return `has no address before "${address.text}"; add one, such as "10.0.0.0/8" or "all"`;
  }
  if (!token) return 'has no method; end it with one, such as "scram-sha-256"';
  const fault = methodFault(token, type, major);
  if (fault) return fault;
  if (second) return 'has a list of methods; give one';

  const method = type === 'local' && token.text === 'ident' ? 'peer' : token.text;
  const texts = given.flat().map(({ text }) => text);
  const options = parseOptions(texts, { type, method, major });
  if (typeof options === 'string') return options;
  return { type, databases, users, address, method, options };
}

/** Each item is one line of the file, or several. */
export function parseHba(items: readonly string[], major: number): Line<HbaRule>[] {
  return readLines(items, major, (fields) => parseRule(fields, major));
}
