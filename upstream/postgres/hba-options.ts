// The options of each method in pg_hba.conf. Any text here may be a password, so none is quoted.
import { list, nearest } from '../../core/problem';

export type Options = ReadonlyMap<string, string>;

interface Context {
  readonly type: string;
  readonly method: string;
  readonly major: number;
}

const SIMPLE_BIND = ['ldapprefix', 'ldapsuffix'];
const SEARCH = 'ldapbasedn ldapbinddn ldapbindpasswd ldapsearchattribute ldapsearchfilter'.split(
  ' ',
);
const RADIUS_LISTS = ['radiusservers', 'radiussecrets', 'radiusports', 'radiusidentifiers'];

const OPTIONS: Readonly<Record<string, readonly string[]>> = {
  cert: ['map'],
  ident: ['map'],
  peer: ['map'],
  gss: ['map', 'krb_realm', 'include_realm'],
  pam: ['pamservice', 'pam_use_hostname'],
  ldap: ['ldapurl', 'ldapserver', 'ldapport', 'ldapscheme', 'ldaptls', ...SIMPLE_BIND, ...SEARCH],
  radius: RADIUS_LISTS,
  oauth: ['map', 'issuer', 'scope', 'validator', 'delegate_ident_mapping'],
};
const OF_HOSTSSL = ['clientcert', 'clientname'];
const KNOWN = [...new Set([...Object.values(OPTIONS).flat(), ...OF_HOSTSSL])];

const LDAP_URL = /^(ldaps?):\/\/(\[[^\]/]*\]|(?!\[)[^:/?]*)(?::([+-]?\d+))?(?:\/(.*)|\?[^/]*)?$/is;
const LDAP_SCOPE = /^(base|one|onelevel|sub|subtree|subord|subordinate|children|)$/i;

/** The options that an `ldapurl` stands for, or undefined if it is malformed. */
function ldapUrlOptions(url: string): [string, string][] | undefined {
  const [, scheme, ldapserver, ldapport, search] =
    LDAP_URL.exec(url.replace(/^<(?:URL:)?(.*)>$|^URL:/is, '$1')) ?? [];
  const [ldapbasedn, attribute, scope = '', filter, extensions, more] = search?.split('?') ?? [];
  if (!scheme || !LDAP_SCOPE.test(scope) || extensions === '' || more !== undefined) {
    return undefined;
  }
  return Object.entries({
    ldapscheme: scheme.toLowerCase(),
    ldapserver,
    ldapport,
    ldapbasedn,
    ldapsearchattribute: attribute || undefined,
    ldapsearchfilter: filter || undefined,
  }).filter((option): option is [string, string] => option[1] !== undefined);
}

/** The items of a list as in postgresql.conf, or undefined if it is malformed. */
export function listItems(text: string): string[] | undefined {
  if (text.trim() === '') return [];
  const found = [...`${text},`.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*,/gy)];
  const read = found.reduce((length, [whole]) => length + whole.length, 0);
  return read > text.length ? found.map(([, quoted, bare]) => quoted ?? bare ?? '') : undefined;
}

function clientcertValues({ method, major }: Context): string[] {
  if (major >= 14) return method === 'cert' ? ['verify-full'] : ['verify-full', 'verify-ca'];
  return ['verify-full', 'verify-ca', '1', ...(method === 'cert' ? [] : ['no-verify', '0'])];
}

function valueFault(name: string, value: string, context: Context): string | undefined {
  const oneOf = (values: string[]): string | undefined =>
    values.includes(value) ? undefined : `"${name}" has a wrong value; use one of ${list(values)}`;
  const ports = (items: string[]): string | undefined =>
    items.every((item) => parseInt(item, 10)) ? undefined : `"${name}" is no port; use a number`;
  if (name === 'clientcert') return oneOf(clientcertValues(context));
  if (name === 'clientname') return oneOf(['CN', 'DN']);
  if (name === 'ldapport') return ports([value]);
  if (name === 'ldapurl' && !ldapUrlOptions(value)) {
    return '"ldapurl" is malformed; write it like ldapurl="ldaps://host:636/dc=example?uid?sub"';
  }
  if (!RADIUS_LISTS.includes(name)) return undefined;
  const items = listItems(value);
  if (!items) return `"${name}" is no list; separate its items by single commas, without blanks`;
  return name === 'radiusports' ? ports(items) : undefined;
}

function nameFault(name: string, { type, method, major }: Context): string | undefined {
  if (name === 'clientname' && major < 14) return '"clientname" needs PostgreSQL 14; remove it';
  if (OF_HOSTSSL.includes(name)) {
    return type === 'hostssl' ? undefined : `"${name}" needs TLS; start the line with "hostssl"`;
  }
  if (OPTIONS[method]?.includes(name)) return undefined;
  const methods = Object.keys(OPTIONS).filter((other) => OPTIONS[other]?.includes(name));
  return `"${name}" is an option of ${list(methods)}, not of "${method}"; remove it`;
}

function ldapFault(options: Options): string | undefined {
  const simple = SIMPLE_BIND.find((name) => options.has(name));
  const search = SEARCH.find((name) => options.has(name));
  if (simple && search) {
    return `"${simple}" binds directly, and "${search}" searches first; remove one of them`;
  }
  if (!simple && !options.has('ldapbasedn')) {
    return '"ldap" cannot find the user; give "ldapbasedn", "ldapprefix" or "ldapsuffix"';
  }
  return options.has('ldapsearchattribute') && options.has('ldapsearchfilter')
    ? 'has both a search attribute and a search filter; remove one of them'
    : undefined;
}

function radiusFault(options: Options): string | undefined {
  const count = (name: string): number => listItems(options.get(name) ?? '')?.length ?? 0;
  const missing = ['radiusservers', 'radiussecrets'].find((name) => count(name) === 0);
  if (missing) return `"radius" needs "${missing}"; give it`;
  const uneven = RADIUS_LISTS.find((name) => ![0, 1, count('radiusservers')].includes(count(name)));
  return uneven && `"${uneven}" has ${count(uneven)} items; give one, or one for each server`;
}

function oauthFault(options: Options): string | undefined {
  const missing = ['issuer', 'scope'].find((name) => !options.has(name));
  if (missing) return `"oauth" needs "${missing}"; give it`;
  return options.has('map') && options.get('delegate_ident_mapping') === '1'
    ? '"map" cannot go with "delegate_ident_mapping"; remove one of them'
    : undefined;
}

const TOGETHER: Readonly<Record<string, typeof ldapFault>> = {
  ldap: ldapFault,
  radius: radiusFault,
  oauth: oauthFault,
};

/** The options, or else their first fault as text. */
export function parseOptions(texts: readonly string[], context: Context): Options | string {
  const options = new Map<string, string>();
  for (const [at, text] of texts.entries()) {
    const [, name, value = ''] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
    const which = `option ${at + 1} after "${context.method}"`;
    if (name === undefined) {
      return `${which} is not name=value; put a value with blanks or commas in double quotes`;
    }
    if (!KNOWN.includes(name)) {
      const meant = nearest(name, KNOWN);
      const allowed = [...(OPTIONS[context.method] ?? []), ...OF_HOSTSSL];
      const fix = meant ? `did you mean "${meant}"?` : `use one of ${list(allowed)}`;
      return `${which} has an unknown name; ${fix}`;
    }
    const fault = nameFault(name, context) ?? valueFault(name, value, context);
    if (fault) return fault;
    options.set(name, value);
    if (name === 'ldapurl') for (const part of ldapUrlOptions(value) ?? []) options.set(...part);
  }
  return TOGETHER[context.method]?.(options) ?? options;
}
