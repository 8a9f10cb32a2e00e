// test/upstream/hba.test.ts compares the parser with a real server. These are the messages.
import {
  expectPair,
  orders,
  overriding,
  pair,
  problemsOf,
  warningsOf,
} from '../../support/refusals';

const NO_START = 'pgHba[0]: PostgreSQL would not start: ';
const on = (postgres: string, ...pgHba: string[]) => orders({ postgres, pgHba });
const line = (text: string) => on('17.10', text);
const method = (text: string) => line(`hostssl all all all ${text}`);
const RADIUS = 'radius radiusservers="a,b" radiussecrets=';

test.each([
  pair(
    '"hots" is no connection type; did you',
    (type) => line(`${type} a a a md5`),
    'hots',
    'host',
  ),
  pair('"cert" needs TLS', (type) => line(`${type} all all all cert`), 'host', 'hostssl'),
  pair('has a list of addresses', (to) => line(`host a a ${to} md5`), 'a,b', 'a'),
  pair('"peer" needs "local"', method, 'peer', 'pam pamservice=postgresql'),
  pair('"sspi" is not a method', method, 'sspi', 'gss include_realm=0 krb_realm=A'),
  pair('"map" is an option of "cert"', method, 'md5 map=a', 'cert map=a'),
  pair('"clientcert" has a wrong value', method, 'cert clientcert=verify-ca', 'cert'),
  pair('option 1 after "cert" has an unknown name; did you', method, 'cert mpa=a', 'cert map=a'),
  pair('option 2 after "cert" is not name=value', method, 'cert map=a,b', 'cert map="a,b"'),
  pair('"ldap" cannot find the user', method, 'ldap ldapserver=a', 'ldap ldapurl=ldap://a/dc=b'),
  pair('"radiussecrets" has 3 items', method, `${RADIUS}"a,b,c"`, `${RADIUS}a`),
  pair(
    'the regular expression "/a{1" has a count that is not like {2} or {2,5}; put it in double',
    (name) => line(`host all ${name} all md5`),
    '/a{1,3}',
    '"/(?i)^[[:alpha:]]{1,3}\\y"',
  ),
  pair('"include" needs PostgreSQL 16', (v) => on(v, 'include a.conf'), '15.14', '16.10'),
  pair('"clientcert" has a', (v) => on(v, 'hostssl a a a md5 clientcert=1'), '14.19', '13.22'),
])('%s', (message, bad, good) => expectPair([NO_START + message, bad, good]));

test('a backslash continues a line since PostgreSQL 14', () => {
  const lines = ['host all all all \\', 'md5'];
  expect(problemsOf(on('14.19', ...lines))).toEqual([]);
  expect(problemsOf(on('13.22', ...lines))).toHaveLength(2);
});

const oauth = (postgres: string, parameters = {}) =>
  orders({ postgres, parameters, pgHba: ['hostssl all all all oauth issuer=a scope=b'] });
const WITH_VALIDATOR = oauth('18.1', { oauth_validator_libraries: 'validator' });

test.each([
  [`${NO_START}"oauth" needs PostgreSQL 18`, oauth('17.10'), WITH_VALIDATOR] as const,
  [`${NO_START}"oauth" needs a validator`, oauth('18.1'), WITH_VALIDATOR] as const,
  pair(
    'pgIdent[0]: the operator could not log in after a restart: the regular expression',
    (name) => orders({ pgIdent: [`staff ${name} \\1`] }),
    '/^(.*@example\\.org$',
    '/^(.*)@example\\.org$',
  ),
  pair(
    'ldap: PostgreSQL would not start: has both a search attribute and a search filter',
    (more) => orders({ ldap: { server: 'a', bindSearchAuth: { searchFilter: '(a=b)', ...more } } }),
    { searchAttribute: 'uid' },
    {},
  ),
  pair(
    'overrides.Cluster.spec.postgresql.pg_hba[1]: PostgreSQL would not start: has no method',
    (last) => overriding('Cluster', { postgresql: { pg_hba: ['# a', `host a a a md5\n${last}`] } }),
    'host a a a',
    'host a a a md5',
  ),
  pair(
    'adopted.spec.postgresql.pg_hba[0]: PostgreSQL would not start: has no user',
    (text) => orders({ adopted: { cluster: 'old', spec: { postgresql: { pg_hba: [text] } } } }),
    'host all',
    'host all all all md5',
  ),
])('%s', (...both) => expectPair(both));

test.each([
  pair('pgHba[0]: "10.0.0.*" is no IP', (to) => line(`host a a ${to} md5`), '10.0.0.*', 'db1'),
  pair('pgHba[0]: "/^a" is read as a name', (v) => on(v, 'host /^a a a md5'), '15.14', '16.10'),
  pair('pgHba[0]: reads a file', line, 'include a.conf', 'include_if_exists a.conf'),
  pair('pgHba[0]: reads a file', (user) => line(`host all ${user} all md5`), '@staff', '"@staff"'),
])('a warning: %s', (...both) => expectPair(both, warningsOf));

test.each([
  'host all all all ldap ldapbindpasswd=a hunter2',
  'host all all all ldap ldapbindpasswd=a,hunter2=b',
  'host all all all ldap ldapbasedn=a ldapbindpasswd=${hunter2:b}',
  'host all all all ldap ldapurl=ldap://a:hunter2@b/',
  'host all all all radius radiusservers=a radiussecrets="hunter2 b"',
  'host all all all md5 radiussecrets=hunter2',
  'host all all all radiussecrets=hunter2',
  'host all all radiussecrets=hunter2/b',
  'radiussecrets=hunter2',
])('no message quotes the secret in: %s', (text) => {
  expect(problemsOf(line(text))).toEqual([expect.not.stringContaining('hunter2')]);
});
