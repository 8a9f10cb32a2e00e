import { type Edit, type Kind, orders } from './kind';

const given = (parameters: object, more: object = {}) => orders({ parameters, ...more });

/** From the defaults. `more` is on both sides. */
const set = (parameters: object, more: object = {}): Edit => ({
  before: orders(more),
  after: given(parameters, more),
});

const change = (before: object, after: object, more: object = {}): Edit => ({
  before: given(before, more),
  after: given(after, more),
});

const kept = (parameters: object, more: object = {}) => change(parameters, parameters, more);
const saying = (says: RegExp, edit: Edit) => ({ ...edit, says });
const warning = (says: RegExp, edit: Edit) => ({ ...edit, says, expect: 'warns' as const });

const on = (postgres: string) => ({ postgres, image: `example.org/postgresql:${postgres}-trixie` });
const upgraded = (postgres: string) => {
  const upgradeTo = parseInt(postgres);
  return { ...on(postgres), restores: [{ id: `pg${upgradeTo}`, upgradeTo }] };
};
const memory = (amount: string, more: object = {}) => ({
  resources: { requests: { memory: amount }, limits: { memory: amount, ...more } },
});
const HUGE_PAGES = {
  overrides: { Cluster: { spec: { resources: { limits: { 'hugepages-2Mi': '512Mi' } } } } },
};
const SLOT_LIMIT = { max_slot_wal_keep_size: '512MB' };
const NEW_DATABASE = { namespace: 'shop', postgres: '17.10', storage: '5Gi', backup: false };

export const PARAMETERS: Record<string, Kind> = {
  'fsync off': {
    says: /fsync (goes from on to|is) off: .* corrupt/,
    alike: [
      set({ FSync: 'of' }),
      set({ fsync: 0 }),
      {
        after: orders({
          overrides: { Cluster: { spec: { postgresql: { parameters: { fsync: 'no' } } } } },
        }),
      },
      { after: { databases: { billing: { ...NEW_DATABASE, parameters: { fsync: false } } } } },
      { after: given({ fsync: false }, { restores: [{ id: 'undo', to: 'latest' }] }) },
    ],
    valid: [
      set({ fsync: true }),
      change({ fsync: false }, {}),
      change({ fsync: false }, { fsync: 'off' }),
    ],
  },
  'full_page_writes off': {
    says: /full_page_writes goes from on to off: .* pg_rewind/,
    alike: [
      set({ FULL_PAGE_WRITES: false }),
      saying(/wiped/, set({ zero_damaged_pages: true })),
      saying(/corrupt pages/, set({ ignore_checksum_failure: 'yes' })),
      saying(/skips the WAL/, set({ ignore_invalid_pages: 1 })),
    ],
    valid: [set({ full_page_writes: 'true', zero_damaged_pages: false, wal_compression: 'lz4' })],
  },
  'archive_timeout 0': {
    says: /archive_timeout goes from 5min to \w+: commits .*unarchived/,
    alike: [
      set({ archive_timeout: '0min' }),
      set({ archive_timeout: '400ms' }),
      set({ archive_timeout: '1d' }),
    ],
    valid: [
      set({ archive_timeout: 300 }),
      set({ archive_timeout: '1min' }),
      change({ archive_timeout: 0 }, {}),
      set({ archive_timeout: 0 }, { backup: false }),
    ],
  },
  'misspelt parameter': {
    says: /did you mean "log_disconnections"/,
    alike: [
      saying(/did you mean "work_mem"/, set({ workmem: '8MB' })),
      saying(/give your own a prefix/, set({ tenant: 'a' })),
      saying(/is fixed by the build/, set({ wal_segment_size: '64MB' })),
      saying(/is not a parameter name/, set({ 'a.b.c': 1 })),
      warning(/did you mean "pg_stat_statements.track"/, set({ 'pg_stat_statements.trak': 'all' })),
    ],
    valid: [set({ Log_Disconnections: 'on', sort_mem: '8MB' }), kept({ 'app.tenant': 'a' })],
  },
  'parameter removed in this major': {
    says: /was removed in PostgreSQL 16/,
    alike: [
      saying(
        /removed in PostgreSQL 16.*use "debug_parallel_query"/,
        set({ force_parallel_mode: 'on' }),
      ),
      saying(/removed in PostgreSQL 13.*use "wal_keep_size"/, set({ wal_keep_segments: 32 })),
      saying(/came with PostgreSQL 18, and this is 17/, set({ io_method: 'worker' })),
      saying(/came with PostgreSQL 17.11/, set({ output_plugin_libraries: 'wal2json' })),
    ],
    valid: [
      kept({ vacuum_defer_cleanup_age: 1000 }, { postgres: '15.18' }),
      kept({ output_plugin_libraries: 'wal2json' }, { postgres: 17 }),
      kept({ of_a_later_major: 1 }, { postgres: 19 }),
    ],
  },
  'major upgrade keeps a parameter that the new major removed': {
    says: /was removed in PostgreSQL 17/,
    alike: [{ after: given({ db_user_namespace: false }, upgraded('18.4')) }],
    valid: [
      kept({ old_snapshot_threshold: '1h' }, on('16.9')),
      kept({ ssl_ecdh_curve: 'secp384r1' }, upgraded('18.4')),
    ],
  },
  'parameter with a value outside its list': {
    says: /is not allowed; use one of "all", "ddl", "mod", "none"/,
    alike: [
      set({ log_statement: true }),
      saying(/use true or false/, set({ jit: 'o' })),
      saying(/"ISO, DMY"/, set({ DateStyle: 'ISO, SQL' })),
      saying(/did you mean "europe\/paris"/, set({ TimeZone: 'Europe/Pariss' })),
      saying(/use one of "all", "none", "top"/, set({ 'pg_stat_statements.track': 'every' })),
      saying(/use true or false/, set({ wal_compression: 'lz4' }, { postgres: '14.23' })),
    ],
    valid: [
      set({
        log_statement: 'DDL',
        log_min_messages: 'debug',
        wal_compression: true,
        huge_pages: false,
      }),
      set({ wal_compression: 'zstd', log_timezone: 'america/new_york' }, { postgres: '15.18' }),
      set({ log_connections: 'receipt, authorization' }, { postgres: '18.4' }),
    ],
  },
  'parameter with a word for a number': {
    says: /is not a number/,
    alike: [
      set({ random_page_cost: '1,1' }),
      set({ max_connections: '200MB' }),
      set({ max_connections: 'many' }, { postgres: 19 }),
      saying(/out of range; use 0 to 1$/, set({ checkpoint_completion_target: 90 })),
      saying(/a bare number counts in kB\); use 64kB to/, set({ work_mem: 16 })),
      saying(/multiple of 128kB/, set({ notify_buffers: 20 })),
    ],
    valid: [
      set({ max_connections: '0xC8', random_page_cost: '11e-1', default_statistics_target: 200.4 }),
    ],
  },
  'parameter with a unit that PostgreSQL lacks': {
    says: /\(us, ms, s, min, h, d\); write "30s"/,
    alike: [
      set({ statement_timeout: '30S' }),
      saying(/write "5min"/, set({ checkpoint_timeout: '5m' })),
      saying(/write it like "256MB"/, set({ work_mem: '5s' })),
      saying(/not a size to CloudNativePG; write "2GB"/, set({ max_wal_size: '0x800' })),
    ],
    valid: [set({ lock_timeout: '30 s', statement_timeout: '1.5min', work_mem: '8388608B' })],
  },
  'wal_level logical to replica': {
    says: /wal_level goes from logical to replica: .* logical slot/,
    alike: [
      change({ wal_level: 'logical' }, { wal_level: 'replica' }),
      saying(/does not start if it has more/, set({ max_replication_slots: 4 })),
    ],
    valid: [change({ wal_level: 'replica' }, {}), set({ wal_level: 'logical' })],
  },
  'max_connections lowered by removing it': {
    says: /goes from \d+ to \d+: .*lower/,
    alike: [
      set({ max_worker_processes: 8 }),
      set({ max_connections: 50 }, { instances: 1 }),
      change({ max_locks_per_transaction: 128 }, { max_locks_per_transaction: 64 }),
      change({ max_prepared_transactions: 10 }, {}),
    ],
    valid: [change({ max_connections: 100 }, {}), change({ max_connections: 50 }, {})],
  },
  'memory limit cut to shared_buffers': {
    says: /memory limit of \w+.* killed/,
    alike: [
      { after: orders(memory('128Mi')) },
      set({ shared_buffers: '900MB' }, memory('1Gi')),
      set({ work_mem: '1GB' }, memory('2Gi')),
      set({ maintenance_work_mem: '2GB' }, memory('2Gi')),
    ],
    valid: [
      set(
        { shared_buffers: '1GB', work_mem: '64MB', maintenance_work_mem: '512MB' },
        memory('2Gi'),
      ),
    ],
  },
  'max_wal_senders below the number of replicas': {
    says: /is too few for \d replicas/,
    alike: [
      set({ max_replication_slots: 1 }),
      { after: given({ max_wal_senders: 3 }, { instances: 5 }) },
      warning(/leaves none spare/, {
        before: given({ max_wal_senders: 3 }),
        after: given({ max_wal_senders: 3 }, { instances: 4 }),
      }),
    ],
    valid: [set({ max_wal_senders: 20 }), kept({ max_wal_senders: 2 })],
  },
  'max_connections no higher than the reserved ones': {
    says: /would not start/,
    alike: [
      set({ superuser_reserved_connections: 100 }),
      set({ max_connections: 10, reserved_connections: 7 }),
      set({ ssl_max_protocol_version: 'TLSv1.2' }),
      set({ min_wal_size: '16MB' }),
      saying(/processes that PostgreSQL allows/, set({ max_connections: 262143 })),
      saying(/together/, set({ log_statement_stats: true, log_parser_stats: true })),
      saying(/stops all archiving/, set({ archive_library: 'basic_archive' })),
    ],
    valid: [
      set({ reserved_connections: 96 }),
      kept({ max_connections: 3, superuser_reserved_connections: 2 }),
    ],
  },
  'huge_pages on without huge pages': {
    says: /keeps PostgreSQL from starting/,
    alike: [
      set({ huge_pages: true }),
      set({ huge_pages: 'on', shared_buffers: '512MB' }, HUGE_PAGES),
      set({ huge_pages: 'on', shared_memory_type: 'sysv' }, HUGE_PAGES),
    ],
    valid: [set({ huge_pages: 'try' }), set({ huge_pages: 'on' }, HUGE_PAGES)],
  },
  'synchronous_commit off under synchronous replication': {
    says: /synchronous_commit .* can lose some/,
    alike: [
      set({ synchronous_commit: 'local' }),
      set({ synchronous_commit: 'remote_write' }),
      set({ synchronous_commit: false }, { instances: 1 }),
      {
        before: given({ synchronous_commit: 'local' }, { synchronous: false }),
        after: given({ synchronous_commit: 'local' }),
      },
    ],
    valid: [
      set({ synchronous_commit: 'remote_apply' }),
      set({ synchronous_commit: 'local' }, { synchronous: false }),
      change({ synchronous_commit: 'off' }, {}),
    ],
  },
  'major upgrade to 17.5 with max_slot_wal_keep_size': {
    says: /pg_upgrade of 17\.\d does not run with a max_slot_wal_keep_size of 512MB/,
    // Neither version has a default image any more.
    before: given(SLOT_LIMIT, on('16.9')),
    after: given(SLOT_LIMIT, upgraded('17.5')),
    alike: [{ before: given(SLOT_LIMIT, on('15.13')), after: given(SLOT_LIMIT, upgraded('17.0')) }],
    valid: [{ before: given(SLOT_LIMIT, on('17.4')), after: given(SLOT_LIMIT, on('17.5')) }],
  },
  'wal_keep_size above the WAL volume': {
    says: /would fill the (WAL )?volume of \d+Gi/,
    alike: [
      set({ wal_keep_size: 20480 }),
      set({ max_wal_size: '1TB' }),
      warning(
        /limits nothing/,
        change({ max_slot_wal_keep_size: '1GB' }, { max_slot_wal_keep_size: '30GB' }),
      ),
    ],
    valid: [set({ wal_keep_size: '1GB', max_wal_size: '2GB' }, { walStorage: '4Gi' })],
  },
};
