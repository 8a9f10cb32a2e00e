import fc from 'fast-check';
import { Comparison } from '../../review/comparison';
import { compare } from '../../review/compare';
import { reviewAuthentication } from '../../review/rules/authentication';
import { holding, review, saying, side } from './sides';

const cluster = (postgresql: object, { major = 17, ...spec }: any = {}) =>
  holding({
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Cluster',
    metadata: { name: 'orders', namespace: 'shop' },
    spec: { imageName: `postgresql:${major}.1`, postgresql, ...spec },
  });
const hba = (pg_hba: string[], more?: object) => cluster({ pg_hba }, more);

/** Only what this rule says. */
function findings(...sides: ConstructorParameters<typeof Comparison>) {
  const comparison = new Comparison(...sides);
  reviewAuthentication(comparison);
  return comparison.edits.flatMap((edit) => edit.findings);
}
const ranks = (...sides: Parameters<typeof findings>) => findings(...sides).map(({ risk }) => risk);

const SCRAM = 'scram-sha-256';
const REJECT = 'host all all all reject';
const CERT = 'hostssl all all all cert';

test.each<[string[], string[], string[]]>([
  [[], ['# a note'], ['safe']],
  [[], [`hostssl replication copier all ${SCRAM}`], ['safe']],
  // The operator's own lines come first.
  [[], ['local all all trust', 'hostssl all cnpg_pooler_pgbouncer all reject'], ['safe']],
  [[REJECT], [REJECT, 'host all all all trust'], ['safe']],
  [['host a,b all 10.0.0.0/8 reject'], ['host b, a all 10.1.0.0 255.0.0.0 reject'], ['safe']],
  [
    ['host a all all trust', 'host b all all reject'],
    ['host b all all reject', 'host a all all trust'],
    ['safe'],
  ],
  [[], ['host replication all all trust'], ['exposure']],
  [['host all all all ident'], ['host all all all trust'], ['exposure']],
  [[], ['hostgssenc all all all trust'], ['exposure']],
  [[], [`host all all 0.0.0.0/0 ${SCRAM}`, 'host all all all trust'], ['exposure']],
  [[`hostssl all all all ${SCRAM}`, REJECT], [`host all all all ${SCRAM}`, REJECT], ['exposure']],
  [['host a a 10.0.0.0/24 md5', REJECT], ['host a a 10.0.0.0/8 md5', REJECT], ['exposure']],
  [
    ['hostssl a a a md5 clientcert=verify-full'],
    ['hostssl a a a md5 clientcert=verify-ca'],
    ['exposure'],
  ],
  // Alice may be in the group.
  [
    ['host all +a all reject', 'host all alice all md5'],
    ['host all alice all md5', 'host all +a all reject'],
    ['exposure'],
  ],
  [['host a a 10.0.0.0/8 md5', REJECT], ['host a a 10.0.0.0/24 md5', REJECT], ['disruption']],
  [[`host replication copier all ${SCRAM}`], [], ['disruption']],
  [['host all all all trust'], [], ['disruption']],
  [[], ['hostnossl all all all reject'], ['disruption']],
  [[], ['host all all all ldap ldapprefix=a'], ['disruption', 'exposure']],
  [[CERT], [`${CERT} map=staff`], ['not-assessed']],
  [['host all all all md5'], [], ['not-assessed']],
  [[], ['include more.conf'], []],
])('from %j to %j is %j', (before, after, expected) => {
  expect(ranks(hba(before), hba(after))).toEqual(expected);
});

test('SCRAM cuts clients off where passwords are stored as MD5', () => {
  const sides = [[], [`host all all all ${SCRAM}`]].map((lines) => hba(lines, { major: 13 }));
  expect(ranks(sides[0], sides[1])).toEqual(['disruption']);
  expect(ranks(sides[1], sides[0])).toEqual(['exposure']);
});

test('a role that comes with its line has no clients to cut off', () => {
  const [lines, roles] = [
    ['hostssl all alice all cert'],
    { managed: { roles: [{ name: 'alice' }] } },
  ];
  expect(ranks(hba([]), hba(lines, roles))).toEqual(['safe']);
  expect(ranks(hba([], roles), hba(lines, roles))).toEqual(['disruption']);
});

test.each([
  [['host all all all trust'], ['exposure']],
  [['host all all 0.0.0.0/0 reject'], ['disruption']],
  [[CERT, REJECT], ['disruption']],
  [[`hostssl app app 10.0.0.0/8 ${SCRAM}`, REJECT], []],
  [['hostnossl all all all reject'], []],
])('a new database with %j is %j', (lines, expected) => {
  expect(ranks(holding(), hba(lines))).toEqual(expected);
});

const replicas = (...pg_hba: string[]) => {
  const overrides = pg_hba.length > 0 ? { Cluster: { spec: { postgresql: { pg_hba } } } } : {};
  const source = { database: 'orders' };
  return { replicas: { copy: { namespace: 'shop', intent: 'analytics-dev', source, overrides } } };
};

test("a replica's closing line is no finding, but a line that trusts is", () => {
  const base = side({}, replicas());
  expect(findings(side(), base)).toEqual([]);
  expect(review(base, side({}, replicas('host all all all trust', REJECT)))).toContainEqual(
    expect.objectContaining({ risk: 'warning', message: saying('without a password') }),
  );
});

test('a restore does not hide a line that comes with it', () => {
  const restores = [{ id: 'undo', mode: 'switch', to: 'latest' }];
  const head = side({ restores, pgHba: ['host all all all trust'] });
  expect(review(side(), head).map(({ risk }) => risk)).toEqual(['restore', 'exposure']);
});

const LDAP = { server: 'a', tls: true, bindAsAuth: { prefix: 'cn=' } };

test.each([
  [undefined, LDAP, ['disruption', 'exposure']],
  [LDAP, undefined, ['disruption']],
  [LDAP, { ...LDAP, tls: false }, ['exposure']],
  [LDAP, { ...LDAP, server: 'b' }, ['not-assessed']],
  [undefined, { server: 'a' }, ['safe']],
])('ldap from %j to %j is %j', (before, after, expected) => {
  expect(ranks(cluster({ ldap: before }), cluster({ ldap: after }))).toEqual(expected);
});

test.each([
  [['staff alice app', 'staff bob postgres'], 'exposure', 'bob can now log in as postgres'],
  [[], 'disruption', 'alice can no longer log in as app'],
  [['staff alice app', 'cnpg_streaming_replica a b'], 'exposure', 'a can now log in as b'],
  [['# a note', 'staff "alice" app', 'unused bob app'], 'safe', 'No map'],
])('pg_ident that becomes %j is %s', (after, risk, text) => {
  const mapped = (pg_ident: string[]) => cluster({ pg_hba: [`${CERT} map=staff`], pg_ident });
  expect(findings(mapped(['staff alice app']), mapped(after))).toMatchObject([
    { risk, message: saying(text) },
  ]);
});

test.each(['ldap ldapbasedn=a ldapbindpasswd', 'radius radiusservers=a radiussecrets'])(
  'the report hides the secret of %s',
  (option) => {
    const sides = [1, 2].map((n) => hba([`host all all all ${option}=hunter${n}`]));
    const report = JSON.stringify(compare(sides[0], sides[1]));
    expect(report).toContain('other options');
    expect(report).not.toContain('hunter');
  },
);

test('a change is safe exactly if trying every login shows no difference', () => {
  // Each word of a field, with the logins that it matches.
  const fields: Record<string, string>[] = [
    { host: 'tp', hostssl: 't', hostnossl: 'p' },
    { all: 'abc', a: 'a', 'a,b': 'ab' },
    { all: 'abc', a: 'a', b: 'b' },
    { all: '1234', '0.0.0.0/0': '123', '10.0.0.0/8': '12', '10.1.0.0/16': '1', '::/0': '4' },
  ];
  const logins = fields
    .map((field) => [...Object.values(field)[0]!])
    .reduce((all, next) => all.flatMap((start) => next.map((letter) => start + letter)));
  const word = (words: string[]) => fc.constantFrom(...words);
  const line = fc.tuple(...fields.map(Object.keys).map(word), word(['trust', SCRAM]));
  const outcome = (lines: string[][]) =>
    logins.map(
      (login) =>
        lines.find((words) =>
          fields.every((field, at) => field[words[at]!]!.includes(login[at]!)),
        )?.[4] ?? SCRAM,
    );
  const file = (lines: string[][], note: string) =>
    hba([note, 'host none none ::/0 md5', ...lines.map((words) => words.join(' '))]);
  const versions = fc
    .array(line, { minLength: 1, maxLength: 5 })
    .chain((lines) => fc.tuple(fc.shuffledSubarray(lines), fc.shuffledSubarray(lines)));
  fc.assert(
    fc.property(versions, ([before, after]) => {
      const isSafe = ranks(file(before, '# old'), file(after, '# new')).join() === 'safe';
      expect(isSafe).toBe(outcome(before).join() === outcome(after).join());
    }),
    { seed: 1, numRuns: 200 },
  );
});
