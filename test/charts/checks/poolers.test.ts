import { expectPair, orders, pair, problemsOf, warningsOf } from '../../support/refusals';

const AT = 'poolers.rw.parameters.';
const pooler = (settings: object, more = {}) => orders({ poolers: { rw: settings }, ...more });
const setting = (name: string) => (value: unknown) => pooler({ parameters: { [name]: value } });
const TWO_PODS = { instances: 2, parameters: { default_pool_size: 60 } };

test.each([
  pair(`${AT}pkt_buf: PgBouncer would not start with "4kB"`, setting('pkt_buf'), '4kB', '0x1000'),
  pair(`${AT}query_timeout: PgBouncer would not`, setting('query_timeout'), -1, '1e3'),
  pair(
    `${AT}server_tls_protocols: PgBouncer would not`,
    setting('server_tls_protocols'),
    'tlsv1.2 tlsv1.3',
    'TLSv1.2, TLSv1.3',
  ),
  pair(
    `${AT}max_client_con: is not a PgBouncer parameter that CloudNativePG allows; did you mean`,
    (name) => setting(name)(500),
    'max_client_con',
    'max_client_conn',
  ),
])('%s', (...both) => expectPair(both));

test.each([
  pair(`${AT}min_pool_size: 30 is never reached`, setting('min_pool_size'), 30, 20),
  pair(`${AT}max_client_conn: PgBouncer starts with 0`, setting('max_client_conn'), 0, 1),
  pair(`${AT}auth_type: "any" fails every login`, setting('auth_type'), 'any', 'scram-sha-256'),
  pair(
    `${AT}default_pool_size: lets 2 pods open 120 connections for one role`,
    (max_connections) => pooler(TWO_PODS, { parameters: { max_connections } }),
    110,
    200,
  ),
  pair(
    `${AT}default_pool_size: lets 2 pods`,
    (type) => pooler({ ...TWO_PODS, type }, { instances: 3 }),
    'rw',
    'ro',
  ),
  pair(
    `${AT}default_pool_size: lets 2 pods`,
    (more) => pooler({ ...TWO_PODS, parameters: { ...TWO_PODS.parameters, ...more } }),
    {},
    { max_db_connections: 40 },
  ),
])('a warning: %s', (...both) => expectPair(both, warningsOf));

test("a Pooler's pg_hba is not held to PostgreSQL's rules", () => {
  const pg_hba = ['host all all all cert', 'host all all 0.0.0.0/0 ldap ldapserver=a'];
  const overrides = { Pooler: { spec: { pgbouncer: { pg_hba } } } };
  expect(problemsOf(pooler({}, { overrides }))).toEqual([]);
});
