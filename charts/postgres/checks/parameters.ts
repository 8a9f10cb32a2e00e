import { list, show } from '../../../core/problem';
import { PAGE_BYTES, postgresBytes, quantity } from '../../../core/quantity';
import { requestedMajor } from '../../../upstream/cnpg/cluster-manifest';
import type { Fault } from '../../checks/locate';
import { type Rule, warnWhen, when } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';

const MEGABYTE = 2 ** 20;

const OPERATOR_OWNED = new Set(
  `allow_system_table_mods archive_cleanup_command archive_command archive_mode bonjour
  bonjour_name cluster_name config_file data_directory data_sync_retry event_source
  external_pid_file hba_file hot_standby ident_file jit_provider listen_addresses log_destination
  log_directory log_file_mode log_filename log_rotation_age log_rotation_size
  log_truncate_on_rotation logging_collector pg_failover_slots.primary_dsn
  pg_failover_slots.standby_slot_names port primary_conninfo primary_slot_name promote_trigger_file
  recovery_end_command recovery_min_apply_delay recovery_target recovery_target_action
  recovery_target_inclusive recovery_target_lsn recovery_target_name recovery_target_time
  recovery_target_timeline recovery_target_xid restart_after_crash restore_command
  shared_preload_libraries ssl ssl_ca_file ssl_cert_file ssl_crl_file ssl_dh_params_file
  ssl_key_file ssl_passphrase_command ssl_passphrase_command_supports_reload
  ssl_prefer_server_ciphers stats_temp_directory synchronized_standby_slots
  synchronous_standby_names syslog_facility syslog_ident syslog_sequence_numbers
  syslog_split_messages temp_tablespaces unix_socket_directories unix_socket_group
  unix_socket_permissions`.split(/\s+/),
);

const INSTEAD: readonly (readonly [RegExp, string])[] = [
  [/^shared_preload_libraries$/, 'preloadLibraries'],
  [/^synchronous_standby_names$/, 'synchronous'],
  [/^archive_/, 'backup'],
  [/^(recovery_target|restore_command)/, 'restores'],
  [/^primary_/, 'standbyOf'],
  [/^ssl(_\w+_file)?$/, 'tls'],
  [/^hba_file$/, 'pgHba'],
];

const MEMORY =
  /^(\w*work_mem|(shared|temp|wal)_buffers|effective_cache_size|temp_file_limit|m(in|ax)_wal_size|(max_slot_)?wal_keep_size|max_stack_depth)$/;

const ON = /^(1|on|y|yes?|t|tr|true?)$/i;
const OFF = /^(0|off?|no?|f|fa|fal|false?)$/i;

const at = (name: string): string[] => ['spec', 'postgresql', 'parameters', name];
const parametersOf = ({ spec }: Cluster): Record<string, string> =>
  spec.postgresql?.parameters ?? {};

function nameFault(name: string): string | undefined {
  if (!/^[A-Za-z_][\w$]*(\.[A-Za-z_][\w$]*)?$/.test(name)) {
    return 'is not a parameter name; use a name such as "work_mem" or "pgaudit.log"';
  }
  // PostgreSQL ignores case, so another spelling would slip past the operator and still count.
  const lower = name.toLowerCase();
  if (!OPERATOR_OWNED.has(lower)) return undefined;
  const [, setting] = INSTEAD.find(([pattern]) => pattern.test(lower)) ?? [];
  return `is set by CloudNativePG alone; remove it${setting ? `, and use "${setting}"` : ''}`;
}

function memoryFault(name: string, value: string): string | undefined {
  if (name === 'shared_buffers' && /^\d+$/.test(value)) {
    const pages = `${(Number(value) * PAGE_BYTES) / 1024}kB`;
    const readings = 'PostgreSQL counts 8kB pages and CloudNativePG megabytes';
    return `${value} has no unit, so ${readings}; write "${pages}" or "${value}MB"`;
  }
  if (postgresBytes(value, 1) !== undefined) return undefined;
  if (value === '-1' && !/^(shared_buffers|m.._wal_size)$/.test(name)) return undefined;
  const [, amount, prefix = ''] = /^(\d+(?:\.\d+)?) *([kmgt])i?b?$/i.exec(value) ?? [];
  const meant = `${amount}${prefix.toUpperCase().replace('K', 'k')}B`;
  const fix = amount ? `write "${meant}"` : 'write it like "256MB"';
  return `${show(value)} is not in PostgreSQL's units (kB, MB, GB, TB); ${fix}`;
}

function valueFault(name: string, value: string): string | undefined {
  if (MEMORY.test(name)) return memoryFault(name, value);
  const boolean = /^(hot_standby_feedback|sync_replication_slots|wal_log_hints)$/.test(name);
  if (boolean && !ON.test(value) && !OFF.test(value)) {
    return `${show(value)} is not allowed; use true or false`;
  }
  const levels = ['logical', 'replica', 'minimal'];
  if (name === 'wal_level' && !levels.includes(value)) {
    return `${show(value)} is not allowed; use one of ${list(levels.slice(0, 2))}`;
  }
  return undefined;
}

const eachParameter: Rule<Cluster> = (cluster, { plan }) =>
  Object.entries(parametersOf(cluster)).flatMap(([name, value]) => {
    const fault = nameFault(name) ?? valueFault(name, value);
    // CloudNativePG admits this, so a database that is running may well have it.
    const admitted = name === 'shared_buffers' && /^\d+$/.test(value);
    const report = admitted && plan?.history[0].generation.adopted ? warnWhen : when;
    return report(fault, at(name), fault ?? '');
  });

const walLevel: Rule<Cluster> = (cluster) => {
  const { wal_level, max_wal_senders, wal_log_hints = 'on' } = parametersOf(cluster);
  const { instances, replica } = cluster.spec;
  const unarchived = cluster.metadata.annotations?.['cnpg.io/skipWalArchiving'] === 'enabled';
  const alone = unarchived && instances === 1 && !replica?.enabled && max_wal_senders === '0';
  return [
    ...when(
      wal_level === 'minimal' && !alone,
      at('wal_level'),
      '"minimal" allows neither archiving nor replicas; use "replica" or "logical"',
    ),
    ...when(
      instances > 1 && OFF.test(wal_log_hints),
      at('wal_log_hints'),
      `${show(wal_log_hints)} keeps a failed primary from rejoining ${instances} instances; ` +
        'remove it',
    ),
  ];
};

const walSizes: Rule<Cluster> = (cluster) => {
  const given = parametersOf(cluster);
  const { min_wal_size: least = '80MB', max_wal_size: most = '1GB' } = given;
  const bytes = (size?: string): number => postgresBytes(size, MEGABYTE) ?? NaN;
  const { size, pvcTemplate } = cluster.spec.walStorage ?? {};
  const volume = size ?? pvcTemplate?.resources?.requests?.storage;
  return [
    ...when(
      bytes(least) >= bytes(most),
      at(given.min_wal_size ? 'min_wal_size' : 'max_wal_size'),
      `min_wal_size ${least} is not below max_wal_size ${most}; lower the one or raise the other`,
    ),
    ...['min_wal_size', 'max_wal_size'].flatMap((name) =>
      when(
        bytes(given[name]) >= (quantity(volume) ?? NaN),
        at(name),
        `${show(given[name])} would fill the WAL volume of ${volume}; lower it, ` +
          'or raise "walStorage"',
      ),
    ),
  ];
};

const sharedBuffers: Rule<Cluster> = (cluster) => {
  const given = parametersOf(cluster).shared_buffers;
  const buffers = postgresBytes(given, NaN) ?? NaN;
  const { requests = {}, limits = {} } = cluster.spec.resources ?? {};
  const inHugePages = Object.entries({ ...requests, ...limits }).some(
    ([name, amount]) => name.startsWith('hugepages-') && buffers <= (quantity(amount) ?? 0),
  );
  // Kubernetes takes a limit alone as the request too.
  const memory = requests.memory ?? limits.memory;
  return when(
    buffers > (quantity(memory) || NaN) && !inHugePages,
    at('shared_buffers'),
    `${show(given)} is more than the memory of ${memory}; lower it, or raise "resources"`,
  );
};

const failoverSlots: Rule<Cluster> = (cluster) => {
  const parameters = parametersOf(cluster);
  const slots = cluster.spec.replicationSlots?.highAvailability;
  const needs = (name: string, what: string): Fault[] =>
    when(
      !ON.test(parameters[name] ?? ''),
      at(name),
      `is off, but ${what} needs it; set it to true`,
    );
  const field = 'spec.replicationSlots.highAvailability';
  if (Object.keys(parameters).some((name) => name.startsWith('pg_failover_slots.'))) {
    return [
      ...needs('hot_standby_feedback', 'pg_failover_slots'),
      ...when(slots?.enabled === false, field, 'is off, but pg_failover_slots needs it; remove it'),
    ];
  }
  if (!slots?.synchronizeLogicalDecoding) return [];
  return [
    ...when(
      requestedMajor(cluster) < 17,
      field,
      'needs PostgreSQL 17; upgrade, or use pg_failover_slots',
    ),
    ...needs('hot_standby_feedback', 'synchronizeLogicalDecoding'),
    ...needs('sync_replication_slots', 'synchronizeLogicalDecoding'),
  ];
};

export const PARAMETER_RULES = [eachParameter, walLevel, walSizes, sharedBuffers, failoverSlots];
