// Each parameter by itself, as CloudNativePG and then PostgreSQL would judge it.
import { valueAt } from '../../../core/path';
import { show } from '../../../core/problem';
import { OPERATOR_PARAMETERS } from '../../../upstream/cnpg/defaults';
import { PARAMETERS_PATH, ServerParameters } from '../../../upstream/cnpg/parameters';
import { type ParameterFault, parameterFault } from '../../../upstream/postgres/parameter-faults';
import { isAdopted, overridePath, type Subject } from '../../checks/locate';
import type { Rule } from '../../checks/rendered';
import type { Cluster } from '../../checks/views';
import { RELATION_RULES } from './parameter-relations';
import { RESOURCE_RULES } from './parameter-resources';
import type { ParameterRule } from './parameter-rule';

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

function nameFault(key: string): string | undefined {
  if (!/^[A-Za-z_][\w$]*(\.[A-Za-z_][\w$]*)?$/.test(key)) {
    return 'is not a parameter name; use a name such as "work_mem" or "pgaudit.log"';
  }
  // PostgreSQL ignores case, so another spelling would slip past the operator and still count.
  const name = key.toLowerCase();
  if (!OPERATOR_OWNED.has(name)) return undefined;
  const [, setting] = INSTEAD.find(([pattern]) => pattern.test(name)) ?? [];
  return `is set by CloudNativePG alone; remove it${setting ? `, and use "${setting}"` : ''}`;
}

/** The operator reads a few values itself, and knows fewer spellings than PostgreSQL. */
function spellingFault(key: string, text: string, subject: Subject): ParameterFault | undefined {
  if (key === 'wal_level' && !/^(logical|replica|minimal)$/.test(text)) {
    return { message: `${show(text)} is not allowed; use one of "logical", "replica"` };
  }
  if (key !== 'shared_buffers' || !/^\d+$/.test(text)) return undefined;
  const readings = 'PostgreSQL counts 8kB pages and CloudNativePG megabytes';
  const fix = `write "${Number(text) * 8}kB" or "${text}MB"`;
  // CloudNativePG admits this, so a database that is running may well have it.
  return { message: `${text} has no unit, so ${readings}; ${fix}`, warning: isAdopted(subject) };
}

const SIZE_FOR_OPERATOR = /^(\+?\d+| *\+?(\d+ *B|(\d+(\.\d*)?|\.\d+) *[kMGT]B))$/;

/** For a line that PostgreSQL takes. */
function effectFault(key: string, text: string, all: ServerParameters): ParameterFault | undefined {
  const name = all.nameOf(key);
  if (/^(shared_buffers|m(in|ax)_wal_size)$/.test(key) && !SIZE_FOR_OPERATOR.test(text)) {
    return { message: `${show(text)} is not a size to CloudNativePG; write "${all.shown(name)}"` };
  }
  const warning = (message: string): ParameterFault => ({ message, warning: true });
  if (name === 'allow_alter_system') {
    return warning('is overwritten by CloudNativePG; override spec.postgresql.enableAlterSystem');
  }
  if (key !== name && Object.hasOwn(OPERATOR_PARAMETERS, name)) {
    return warning(`is overwritten by CloudNativePG's own ${name}; write it in lower case`);
  }
  const winner = all.given.get(name);
  if (!winner || winner.key === key || winner.text === text) return undefined;
  return warning(`is the same parameter as ${winner.key}, whose value counts; remove one of them`);
}

/** A replica takes some from its source, where a fault in them is reported already. */
function isInherited(subject: Subject, key: string): boolean {
  const { rendering, unit } = subject;
  return (
    unit.role === 'replica' &&
    valueAt(rendering.environment, [...unit.path.split('.'), 'parameters', key]) === undefined &&
    !overridePath(subject, [...PARAMETERS_PATH, key])
  );
}

const eachParameter: ParameterRule = (parameters, { spec }, subject) =>
  Object.entries(spec.postgresql?.parameters ?? {}).flatMap(([key, text]) => {
    const message = nameFault(key);
    const fault = message
      ? { message }
      : (spellingFault(key, text, subject) ??
        parameterFault(key, text, parameters.version) ??
        effectFault(key, text, parameters));
    return fault && !isInherited(subject, key) ? [{ ...fault, at: [...PARAMETERS_PATH, key] }] : [];
  });

const everyRule: Rule<Cluster> = (cluster, subject) => {
  const parameters = ServerParameters.of(cluster);
  const rules = [eachParameter, ...RELATION_RULES, ...RESOURCE_RULES];
  return rules.flatMap((rule) => rule(parameters, cluster, subject));
};

export const PARAMETER_RULES = [everyRule];
