/** By the major that brought them, or the oldest that Keelson runs. */
const SINCE = {
  13: `pg_execute_server_program pg_monitor pg_read_all_settings pg_read_all_stats
    pg_read_server_files pg_signal_backend pg_stat_scan_tables pg_write_server_files`,
  14: 'pg_read_all_data pg_write_all_data',
  15: 'pg_checkpoint',
  16: 'pg_create_subscription pg_use_reserved_connections',
  17: 'pg_maintain',
  18: 'pg_signal_autovacuum_worker',
};

/** Those that can be granted, which `pg_database_owner` cannot. Unknown for a later major. */
export function predefinedRoles(major: number): string[] | undefined {
  if (!(major in SINCE)) return undefined;
  return Object.entries(SINCE).flatMap(([since, roles]) =>
    Number(since) <= major ? roles.split(/\s+/) : [],
  );
}
