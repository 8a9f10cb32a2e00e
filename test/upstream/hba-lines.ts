// Lines of pg_hba.conf and pg_ident.conf, valid and broken. None names a file.
import fc from 'fast-check';

type Text = fc.Arbitrary<string>;

const of = (words: string): Text => fc.constantFrom(...words.trim().split(/\s+/));
const mostly = (usual: Text, odd: Text, weight = 9): Text =>
  fc.oneof({ arbitrary: usual, weight }, odd);
const joined = (...parts: Text[]): Text => fc.tuple(...parts).map((texts) => texts.join(''));
const several = (part: Text, maxLength: number, separator = '', minLength = 1): Text =>
  fc.array(part, { minLength, maxLength }).map((texts) => texts.join(separator));
const quoted = (text: Text): Text => text.map((inner) => `"${inner.replaceAll('"', '""')}"`);
const is = fc.constant<string>;

const bracket = joined(
  of('[ [ [^'),
  several(
    of(String.raw`a z 0 9 - - ] ^ [ \d \W \n \. \q \1 \y [:alpha:] [:word:] [:no:] [=a=]`),
    4,
  ),
  is(']'),
);
const piece = fc.oneof(
  of('a b . é - _ @ } ]'),
  of('a b (a) (a|b) (?:a) (?=a) (?<!b) () ^ $ | * + ? *? {2} {1,3} {2,}'),
  mostly(
    of(String.raw`\d \S \. \\ \A \y \1 \2 \12 \0 \x41 \u0041 \cA \b [a-z] [[:<:]] (?#a) { {a`),
    of(String.raw`( ) (?= (? (?<a> (?i) [ {3,1} {256} {1 {,2} \z \p \u41 \xg \8 \89 \c`),
    2,
  ),
  bracket,
);
const pattern = joined(is('/'), mostly(is(''), of('(?i) (?z) ***: ***= ***')), several(piece, 5));

const name = fc.oneof(
  { weight: 8, arbitrary: of('all all app replication sameuser samerole +staff "all" a@ é a-b') },
  { weight: 2, arbitrary: fc.constantFrom('"a b"', '"a,b"', '"a#b"', '"a""b"', '""', '"@a"') },
  {
    weight: 2,
    arbitrary: mostly(
      quoted(pattern),
      pattern.filter((text) => !text.includes(',')),
    ),
  },
  several(fc.constantFrom('a', '"', '""', ',', ' ', '#', "'", '\\'), 4),
);
const names = mostly(name, fc.oneof(several(name, 3, ','), several(name, 2, ', ')), 4);

const ipv4 = mostly(
  of('10.0.0.0 192.0.2.7 0.0.0.0 255.255.255.0'),
  several(of('0 10 255 256 010 08 0x1f 0x 65536 4294967296 *'), 5, '.'),
  3,
);
const ipv6 = mostly(
  of(':: ::1 2001:db8:: FFFF:ffff:: ::ffff:192.0.2.7 fe80::1%1 fe80::1%lo ::1%lo 1:2:3:4:5:6:7::'),
  several(fc.constantFrom('', '0', 'db8', '00001', 'g', '1.2.3.4', '1.2.3.04'), 9, ':', 2),
  3,
);
const ip = mostly(ipv4, ipv6, 2);
const address = fc.oneof(
  of('all all samehost samenet "all" localhost .example.org "" md5 a,b ${podselector:web}'),
  joined(ip, mostly(of('/0 /8 /24 /32'), of('/33 /128 /129 / /-1 /+8 /08 /8/8 /a /0x8'), 2)),
  mostly(joined(ip, is(' '), ip), fc.oneof(ip, of('localhost/8 all/0')), 2),
);

const anyOption = of(`clientcert=verify-full clientcert=verify-ca clientcert=1 clientcert=0
  clientcert=2 clientcert=no-verify clientcert= clientname=CN clientname=DN clientname=cn map=a
  map="a,b" map=a,b map map= =a MAP=a "map=a" include_realm=0 krb_realm=A compat_realm=1
  upn_username=1 pamservice=a ldapport=389 radiusports=1 scope=a`);
const ldapUrl = joined(
  mostly(of('ldap:// ldaps:// LDAP://'), of('ldapi:// http:// ldap:/ URL:ldap://')),
  mostly(of('localhost localhost:389 [::1]:636'), fc.constantFrom('', 'a:b', 'a:', '[::1', ':1')),
  mostly(of('/dc=a,dc=b /'), is('')),
  mostly(
    fc.constantFrom('', '?uid', '?uid?sub', '??one?(a=b)', '?a,b?BASE'),
    several(of('? ? ?uid ?sub ?(a=b)'), 6),
    3,
  ),
);
const ldapOption = fc.oneof(
  of(`ldapserver=localhost ldapport=389 ldapport=0 ldapport=a ldapport=1a ldaptls=1 ldaptls=on
    ldapscheme=ldaps ldapscheme=a ldapbinddn=a ldapbindpasswd=a ldapsearchattribute=uid
    ldapsearchfilter=(a=b)`),
  of('ldapbasedn="dc=a,dc=b" ldapbasedn=dc=a,dc=b ldapprefix=cn= ldapsuffix=@a ldapprefix=""'),
  joined(is('ldapurl='), quoted(ldapUrl)),
);
// PostgreSQL resolves the servers as it reads the line. So they are loopback addresses.
const radiusServers = fc.constantFrom(
  ...['127.0.0.1', '"127.0.0.1,127.0.0.2"', '"127.0.0.1, ::1"', '""', '"127.0.0.1,"'].map(
    (servers) => `radiusservers=${servers} `,
  ),
);
const radiusOption = joined(
  of('radiussecrets= radiussecrets= radiusports= radiusidentifiers='),
  fc.constantFrom('1', '1', 'a', '"1,2"', '"1,2,3"', '"1 2"', '"""1 2"",3"', '"1,,2"', '""', '0'),
);
const oauthOption = of('issuer=a scope=b issuer=a scope="" map=a delegate_ident_mapping=1');

// The lab's PostgreSQL is built without PAM.
const method = (hasLdap: boolean): Text =>
  fc.oneof(
    { weight: 5, arbitrary: of('scram-sha-256 md5 trust reject password cert "md5" ident gss') },
    of('peer sspi bsd scram MD5 md5,trust'),
    { weight: 2, arbitrary: joined(of('cert gss ident md5 peer'), is(' '), anyOption) },
    { weight: hasLdap ? 3 : 0, arbitrary: joined(is('ldap '), several(ldapOption, 3, ' ', 0)) },
    joined(is('radius '), mostly(radiusServers, is('')), several(radiusOption, 3, ' ')),
    joined(is('oauth '), several(oauthOption, 4, ' ')),
  );

const blank = mostly(is(' '), fc.constantFrom('\t', '  ', ' ,', ' \\\n', ', ', ''), 40);
const ending = mostly(
  is(''),
  fc.constantFrom(' # a "note"', '#a', ' ', ',', ' extra', ' # a\\\nb'),
);

/** An empty line follows, so that a backslash at the end joins nothing to it. */
const line = (...fields: Text[]): fc.Arbitrary<string[]> =>
  joined(mostly(is(''), fc.constantFrom(' ', '\t', '# '), 20), ...fields, ending).map((text) => [
    ...text.split('\n'),
    '',
  ]);
const field = (text: Text): Text => mostly(joined(blank, text), is(''), 40);

export function hbaLine(hasLdap: boolean): fc.Arbitrary<string[]> {
  const type = mostly(
    of('host hostssl hostssl hostssl hostnossl hostgssenc hostnogssenc "host"'),
    of('local HOST hosts host,local'),
  );
  const last = field(method(hasLdap));
  return fc.oneof(
    { weight: 6, arbitrary: line(type, field(names), field(names), field(address), last) },
    line(is('local'), field(names), field(names), last),
  );
}

export const identLine = line(
  mostly(is('staff'), names),
  field(fc.oneof(names, quoted(pattern))),
  field(mostly(names, is('\\1'))),
);
