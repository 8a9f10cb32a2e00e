import { Comparison } from '../../review/comparison';
import { reviewPoolers } from '../../review/rules/poolers';
import { holding, risks, saying, side } from './sides';

const pooler = ({ type, ...pgbouncer }: any) =>
  holding({
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Pooler',
    metadata: { name: 'pool', namespace: 'shop' },
    spec: { type, pgbouncer },
  });

/** Only what this rule says. */
function findings(before: object | undefined, after: object) {
  const comparison = new Comparison(before ? pooler(before) : holding(), pooler(after));
  reviewPoolers(comparison);
  return comparison.edits.flatMap((edit) => edit.findings);
}

const set = (name: string, value: string, poolMode = 'session') => [
  { poolMode },
  { poolMode, parameters: { [name]: value } },
];
const unset = (name: string, value: string) => set(name, value).reverse();

test.each<[object[], string, string]>([
  [[{}, { paused: true }], 'disruption', 'every query through it waits'],
  [[{ paused: true }, {}], 'safe', 'not paused'],
  [[{}, { poolMode: 'transaction' }], 'disruption', 'advisory locks'],
  [[{ poolMode: 'transaction' }, {}], 'disruption', 'keeps a server connection'],
  [[{}, { poolMode: 'session' }], 'safe', 'stays as it is'],
  [[{}, { type: 'ro' }], 'disruption', 'clients that write'],
  [[{}, { pg_hba: ['host all all 0.0.0.0/0 trust'] }], 'exposure', 'need no password'],
  [set('max_client_conn', '1000'), 'safe', 'reloads max_client_conn'],
  [unset('max_client_conn', '1000'), 'disruption', 'falls from 1000 to 100'],
  [set('default_pool_size', '10', 'transaction'), 'safe', 'reloads'],
  [set('default_pool_size', '2', 'transaction'), 'disruption', 'wait for a server connection'],
  [set('default_pool_size', '10'), 'disruption', 'wait for a server connection'],
  [set('query_timeout', '30'), 'disruption', 'is limited to 30'],
  [set('query_wait_timeout', '0'), 'safe', 'reloads'],
  [set('max_prepared_statements', '0', 'transaction'), 'disruption', 'prepared statements'],
  [set('ignore_startup_parameters', 'search_path'), 'safe', 'reloads'],
  [unset('ignore_startup_parameters', 'search_path,options'), 'disruption', 'send search_path as'],
  [set('auth_type', 'trust'), 'exposure', 'without asking for a password'],
  [set('client_tls_sslmode', 'require'), 'disruption', 'without TLS'],
  [unset('client_tls_sslmode', 'require'), 'exposure', 'without TLS'],
  [set('server_tls_sslmode', 'require'), 'exposure', 'another server can pose as it'],
  [set('server_reset_query', ''), 'exposure', 'next client'],
  [set('listen_backlog', '4096'), 'restart', 'only when it starts'],
  [set('listen_backlog', '0x80'), 'safe', 'reloads'],
])('%j is %s', ([before, after], risk, text) => {
  expect(findings(before, after!)).toMatchObject([{ risk, message: saying(text) }]);
});

test('a parameter whose effect is not known is left to later rules', () => {
  expect(findings({}, { parameters: { auth_user: 'lookup' } })).toEqual([]);
});

test('a new Pooler can expose the data, but cuts nobody off', () => {
  const parameters = { auth_type: 'trust', query_timeout: '30', listen_backlog: '4096' };
  expect(findings(undefined, { poolMode: 'transaction', parameters })).toMatchObject([
    { risk: 'exposure' },
  ]);
});

test('a Pooler that follows a switch is compared with the one that it replaces', () => {
  const poolers = (poolMode: string) => ({ rw: { poolMode, parameters: { auth_type: 'plain' } } });
  const restores = [{ id: 'undo', mode: 'switch', to: 'latest' }];
  const base = side({ poolers: poolers('session') });
  expect(risks(base, side({ poolers: poolers('session'), restores }))).toEqual(['restore']);
  expect(risks(base, side({ poolers: poolers('transaction'), restores }))).toEqual([
    'restore',
    'disruption',
  ]);
});
