import type { Manifest } from '../../core/manifest';
import { fieldsAt } from '../../core/path';
import { postgresBytes } from '../../core/quantity';
import { words } from '../edit';

export const PARAMETERS = 'spec.postgresql.parameters';

/** Those whose context is `postmaster` in `postgres --describe-config` of PostgreSQL 17. */
const READ_AT_START = `
  archive_mode autovacuum_freeze_max_age autovacuum_max_workers
  autovacuum_multixact_freeze_max_age bonjour bonjour_name cluster_name commit_timestamp_buffers
  data_directory data_sync_retry dynamic_shared_memory_type event_source external_pid_file hba_file
  hot_standby huge_page_size huge_pages ident_file jit_provider listen_addresses logging_collector
  max_connections max_files_per_process max_locks_per_transaction max_logical_replication_workers
  max_notify_queue_pages max_pred_locks_per_transaction max_prepared_transactions
  max_replication_slots max_wal_senders max_worker_processes min_dynamic_shared_memory
  multixact_member_buffers multixact_offset_buffers notify_buffers port recovery_target
  recovery_target_action recovery_target_inclusive recovery_target_lsn recovery_target_name
  recovery_target_time recovery_target_timeline recovery_target_xid reserved_connections
  serializable_buffers shared_buffers shared_memory_type shared_preload_libraries
  subtransaction_buffers superuser_reserved_connections track_activity_query_size
  track_commit_timestamp transaction_buffers unix_socket_directories unix_socket_group
  unix_socket_permissions wal_buffers wal_decode_buffer_size wal_level wal_log_hints`;

const OF_OTHER_MAJORS_AND_EXTENSIONS = `
  autovacuum_worker_slots ignore_invalid_pages io_max_combine_limit io_max_concurrency io_method
  max_active_replication_origins old_snapshot_threshold
  cron.database_name cron.host cron.log_run cron.log_statement cron.max_running_jobs cron.timezone
  cron.use_background_workers pg_prewarm.autoprewarm pg_stat_statements.max
  timescaledb.max_background_workers`;

const NEED_RESTART = new Set(words(READ_AT_START + OF_OTHER_MAJORS_AND_EXTENSIONS));

/** The operator preloads each of these for as long as one of its parameters is set. */
const MANAGED_LIBRARIES = ['auto_explain', 'pg_failover_slots', 'pg_stat_statements', 'pgaudit'];

/** What is in force when a parameter is not given: the operator's value, or else PostgreSQL's. */
const DEFAULTS: Readonly<Record<string, string>> = {
  archive_mode: 'on',
  dynamic_shared_memory_type: 'posix',
  logging_collector: 'on',
  max_connections: '100',
  max_replication_slots: '32',
  max_worker_processes: '32',
  shared_buffers: '128MB',
  shared_memory_type: 'mmap',
  shared_preload_libraries: '',
  wal_level: 'logical',
  wal_log_hints: 'on',
};

export function parametersOf(cluster: Manifest | undefined): Map<string, string> {
  const given = Object.entries({ ...DEFAULTS, ...fieldsAt(cluster, PARAMETERS) });
  return new Map(given.map(([name, value]) => [name, String(value)]));
}

export function changedParameters(before?: Manifest, after?: Manifest): string[] {
  const [was, is] = [parametersOf(before), parametersOf(after)];
  return [...new Set([...was.keys(), ...is.keys()])].filter(
    (name) => was.get(name) !== is.get(name),
  );
}

export function parametersThatRestart(
  before: Manifest | undefined,
  after: Manifest | undefined,
  major = 0,
): string[] {
  const [was, is] = [parametersOf(before), parametersOf(after)];
  const toggled = MANAGED_LIBRARIES.filter((library) => {
    const [old, next] = [was, is].map((side) =>
      [...side.keys()].some((name) => name.startsWith(`${library}.`)),
    );
    return old !== next;
  });
  return changedParameters(before, after).filter((name) => {
    if (toggled.some((library) => name.startsWith(`${library}.`))) return true;
    if (name === 'autovacuum_max_workers' && major >= 18) return false;
    // No size without a unit is compared, since each parameter has a unit of its own.
    const bytes = postgresBytes(was.get(name), 0);
    const respelt = bytes !== undefined && bytes === postgresBytes(is.get(name), 0);
    return NEED_RESTART.has(name.toLowerCase()) && !respelt;
  });
}
