import { blocks } from '../../review/change';
import { compare } from '../../review/compare';
import { parametersOf } from '../../review/rules/parameters';
import { catalogueOf } from '../../upstream/postgres/parameter-catalogue';
import { edited, saying, side, withoutFacts } from './sides';

const BASE = side();

/** Past the checks of synth, as a live Cluster or a committed tree may be. */
const having = (parameters: object, spec: object = {}) =>
  edited(BASE, 'Cluster', (cluster) => {
    Object.assign(cluster.spec, spec);
    cluster.spec.postgresql.parameters = parameters;
  });

/** The ranks that the rules for parameters give. Whatever they leave is reported by its path. */
const ranks = (before: object, after: object, spec?: object) =>
  compare(having(before, spec), having(after, spec)).map(({ risk, message }) =>
    message.includes('spec.postgresql') ? 'left' : risk,
  );

test.each<[object, ...string[]]>([
  [{ log_min_duration_statement: '500ms', log_checkpoints: 'off', track_io_timing: 'on' }, 'safe'],
  [{ random_page_cost: '1.1', effective_cache_size: '12GB', jit: 'off' }, 'safe'],
  [{ work_mem: '64MB', maintenance_work_mem: '1GB', max_wal_size: '4GB' }, 'safe'],
  [{ autovacuum_vacuum_scale_factor: '0.05', autovacuum_naptime: '20s' }, 'safe'],
  [{ statement_timeout: '30s', idle_in_transaction_session_timeout: '10min' }, 'safe'],
  [{ SHARED_BUFFERS: '131072kB', max_connections: '0x64', wal_log_hints: 'yes' }, 'safe'],
  [{ work_mem: '8GB' }, 'left'],
  [{ work_mem: 'lots' }, 'left'],
  [{ log_diconnections: 'on' }, 'left'],
  [{ max_wal_size: '15GB' }, 'left'],
  [{ autovacuum_naptime: '1d' }, 'disruption'],
  [{ enable_indexscan: 'off' }, 'left'],
  [{ search_path: 'app' }, 'left'],
  [{ 'app.log_level': 'debug' }, 'left'],
  [{ Track_Commit_Timestamp: 'on' }, 'restart'],
  [{ 'pg_stat_statements.max': '5000' }, 'restart'],
  [{ 'cron.database_name': 'app' }, 'restart'],
  [{ max_connections: '50' }, 'disruption', 'restart'],
  [{ max_wal_senders: '5' }, 'redundancy', 'restart'],
  [{ statement_timeout: '30' }, 'disruption'],
  [{ autovacuum: 'off' }, 'disruption'],
  [{ default_transaction_read_only: 'on' }, 'disruption'],
  [{ max_slot_wal_keep_size: '1GB' }, 'redundancy'],
  [{ password_encryption: 'md5' }, 'exposure'],
  [{ ssl_min_protocol_version: 'tlsv1.2' }, 'exposure'],
  [{ fsync: 'off', work_mem: '8MB' }, 'data-loss', 'safe'],
])('setting %j is %s', (parameters, ...expected) => {
  expect(ranks({}, parameters)).toEqual(expected);
});

test('whether a parameter restarts depends on the major', () => {
  const workers = { autovacuum_max_workers: '5' };
  expect(ranks({}, workers)).toEqual(['restart']);
  expect(ranks({}, workers, { imageName: 'example.org/postgresql:18.4' })).toEqual(['safe']);
});

test('a parameter that the next major lacks may go with the upgrade', () => {
  const old = having({ old_snapshot_threshold: '1h' }, { imageName: 'example.org/pg:16.9' });
  expect(compare(old, BASE)).toContainEqual(
    expect.objectContaining({ risk: 'safe', message: saying('17 no longer has old_snapshot') }),
  );
});

test('no parameter that is read at the start can change without a restart', () => {
  const all = [...catalogueOf(17).values()].filter(
    ({ name, context }) => context === 'postmaster' && name !== 'archive_mode',
  );
  const [restart] = compare(
    BASE,
    having(Object.fromEntries(all.map(({ name }) => [name, '77']))),
  ).filter(({ risk }) => risk === 'restart');
  expect(restart?.fields).toHaveLength(all.length);
});

test('a message has the values of known parameters, and of no other', () => {
  const head = having({ max_connections: '200', 'cron.host': 'hunter2', lock_timeout: '90000' });
  expect(compare(BASE, head).map(({ message }) => message)).toEqual([
    saying('for the change to max_connections (100 to 200) and cron.host.'),
    'PostgreSQL reloads lock_timeout (0 to 90s) without a restart.',
  ]);
});

test('the consent lets fsync be turned off, and later changes do not ask again', () => {
  const consent = 'turn off fsync of database shop/orders';
  const off = (more = {}) =>
    side({ parameters: { fsync: false, ...more } }, { acceptLoss: [consent] });
  expect(compare(BASE, off())).toMatchObject([{ risk: 'data-loss', consent, accepted: true }]);
  expect(compare(withoutFacts(off()), off({ jit: false }))).toMatchObject([{ risk: 'safe' }]);
});

test("a replica's copies may run without fsync", () => {
  const replicas = {
    copy: {
      namespace: 'reports',
      intent: 'verify',
      source: { database: 'orders' },
      parameters: { fsync: false },
    },
  };
  expect(compare(BASE, side({}, { replicas })).filter((change) => blocks(change))).toEqual([]);
});

test('what the operator fills in on a live Cluster is no change', () => {
  const live = having({
    archive_mode: 'always',
    archive_timeout: '5min',
    max_worker_processes: '32',
  });
  expect(compare(withoutFacts(live), BASE).map(({ risk }) => risk)).toEqual(['safe']);
});

test('other rules see one spelling of a name and its value', () => {
  const [cluster] = having({ MAX_Logical_Replication_Workers: '0x0' }).objects.filter(
    ({ kind }) => kind === 'Cluster',
  );
  expect(parametersOf(cluster).get('max_logical_replication_workers')).toBe('0');
});
