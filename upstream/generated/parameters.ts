// Written by `npm run parameters` from the pg_settings of real servers. Do not edit.
// PostgreSQL 13.23, 14.23, 15.18, 16.14, 17.10, 18.6.

export const MAJORS = [13, 14, 15, 16, 17, 18];

/** name|majors|context|type|unit|least|most|default|listed values|spelling:meaning of others */
export const PARAMETER_TABLE = `
allow_alter_system|17,18|sighup|bool||||on||
allow_in_place_tablespaces|13,14,15,16,17,18|superuser|bool||||off||
allow_system_table_mods|13,14,15,16,17,18|superuser|bool||||off||
application_name|13,14,15,16,17,18|user|string||||||
archive_cleanup_command|13,14,15,16,17,18|sighup|string||||||
archive_command|13,14,15,16,17,18|sighup|string||||||
archive_library|15,16,17,18|sighup|string||||||
archive_mode|13,14,15,16,17,18|postmaster|enum||||off|always,off,on|0:off,1:on,false:off,no:off,true:on,yes:on
archive_timeout|13,14,15,16,17,18|sighup|integer|s|0|1073741823|0||
array_nulls|13,14,15,16,17,18|user|bool||||on||
auth_delay.milliseconds|13,14,15,16,17,18|sighup|integer|ms|0|2147483|0||
authentication_timeout|13,14,15,16,17,18|sighup|integer|s|1|600|60||
auto_explain.log_analyze|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_buffers|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_format|13,14,15,16,17,18|superuser|enum||||text|json,text,xml,yaml|
auto_explain.log_level|13,14,15,16,17,18|superuser|enum||||log|debug1,debug2,debug3,debug4,debug5,info,log,notice,warning|debug:debug2
auto_explain.log_min_duration|13,14,15,16,17,18|superuser|integer|ms|-1|2147483647|-1||
auto_explain.log_nested_statements|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_parameter_max_length|16,17,18|superuser|integer|B|-1|2147483647|-1||
auto_explain.log_settings|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_timing|13,14,15,16,17,18|superuser|bool||||on||
auto_explain.log_triggers|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_verbose|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.log_wal|13,14,15,16,17,18|superuser|bool||||off||
auto_explain.sample_rate|13,14,15,16,17,18|superuser|real||0|1|1||
autovacuum_analyze_scale_factor|13,14,15,16,17,18|sighup|real||0|100|0.1||
autovacuum_analyze_threshold|13,14,15,16,17,18|sighup|integer||0|2147483647|50||
autovacuum_freeze_max_age|13,14,15,16,17,18|postmaster|integer||100000|2000000000|200000000||
autovacuum_max_workers|13,14,15,16,17|postmaster|integer||1|262143|3||
autovacuum_max_workers|18|sighup|integer||1|262143|3||
autovacuum_multixact_freeze_max_age|13,14,15,16,17,18|postmaster|integer||10000|2000000000|400000000||
autovacuum_naptime|13,14,15,16,17,18|sighup|integer|s|1|2147483|60||
autovacuum_vacuum_cost_delay|13,14,15,16,17,18|sighup|real|ms|-1|100|2||
autovacuum_vacuum_cost_limit|13,14,15,16,17,18|sighup|integer||-1|10000|-1||
autovacuum_vacuum_insert_scale_factor|13,14,15,16,17,18|sighup|real||0|100|0.2||
autovacuum_vacuum_insert_threshold|13,14,15,16,17,18|sighup|integer||-1|2147483647|1000||
autovacuum_vacuum_max_threshold|18|sighup|integer||-1|2147483647|100000000||
autovacuum_vacuum_scale_factor|13,14,15,16,17,18|sighup|real||0|100|0.2||
autovacuum_vacuum_threshold|13,14,15,16,17,18|sighup|integer||0|2147483647|50||
autovacuum_work_mem|13,14,15,16,17,18|sighup|integer|kB|-1|2147483647|-1||
autovacuum_worker_slots|18|postmaster|integer||1|262143|16||
autovacuum|13,14,15,16,17,18|sighup|bool||||on||
backend_flush_after|13,14,15,16,17,18|user|integer|8kB|0|256|0||
backslash_quote|13,14,15,16,17,18|user|enum||||safe_encoding|off,on,safe_encoding|0:off,1:on,false:off,no:off,true:on,yes:on
backtrace_functions|13,14,15,16,17,18|superuser|string||||||
bgwriter_delay|13,14,15,16,17,18|sighup|integer|ms|10|10000|200||
bgwriter_flush_after|13,14,15,16,17,18|sighup|integer|8kB|0|256|64||
bgwriter_lru_maxpages|13,14,15,16,17,18|sighup|integer||0|1073741823|100||
bgwriter_lru_multiplier|13,14,15,16,17,18|sighup|real||0|10|2||
block_size|13,14,15,16,17,18|internal|integer||8192|8192|?||
bonjour_name|13,14,15,16,17,18|postmaster|string||||||
bonjour|13,14,15,16,17,18|postmaster|bool||||off||
bytea_output|13,14,15,16,17,18|user|enum||||hex|escape,hex|
check_function_bodies|13,14,15,16,17,18|user|bool||||on||
checkpoint_completion_target|13|sighup|real||0|1|0.5||
checkpoint_completion_target|14,15,16,17,18|sighup|real||0|1|0.9||
checkpoint_flush_after|13,14,15,16,17,18|sighup|integer|8kB|0|256|32||
checkpoint_timeout|13,14,15,16,17,18|sighup|integer|s|30|86400|300||
checkpoint_warning|13,14,15,16,17,18|sighup|integer|s|0|2147483647|30||
client_connection_check_interval|14,15,16,17,18|user|integer|ms|0|2147483647|0||
client_encoding|13,14,15,16,17,18|user|string||||SQL_ASCII||
client_min_messages|13,14,15,16,17,18|user|enum||||notice|debug1,debug2,debug3,debug4,debug5,error,log,notice,warning|debug:debug2,info:info
cluster_name|13,14,15,16,17,18|postmaster|string||||||
commit_delay|13,14,15,16,17,18|superuser|integer||0|100000|0||
commit_siblings|13,14,15,16,17,18|user|integer||0|1000|5||
commit_timestamp_buffers|17,18|postmaster|integer|8kB|0|131072|0||
compute_query_id|14,15,16,17,18|superuser|enum||||auto|auto,off,on,regress|0:off,1:on,false:off,no:off,true:on,yes:on
config_file|13,14,15,16,17,18|postmaster|string||||?||
constraint_exclusion|13,14,15,16,17,18|user|enum||||partition|off,on,partition|0:off,1:on,false:off,no:off,true:on,yes:on
cpu_index_tuple_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|0.005||
cpu_operator_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|0.0025||
cpu_tuple_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|0.01||
createrole_self_grant|16,17,18|user|string||||||
cursor_tuple_fraction|13,14,15,16,17,18|user|real||0|1|0.1||
data_checksums|13,14,15,16,17,18|internal|bool||||?||
data_directory_mode|13,14,15,16,17,18|internal|integer||0|511|?||
data_directory|13,14,15,16,17,18|postmaster|string||||?||
data_sync_retry|13,14,15,16,17,18|postmaster|bool||||off||
datestyle|13,14,15,16,17,18|user|string||||?||
db_user_namespace|13,14,15,16|sighup|bool||||off||
deadlock_timeout|13,14,15,16,17,18|superuser|integer|ms|1|2147483647|1000||
debug_assertions|13,14,15,16,17,18|internal|bool||||?||
debug_discard_caches|14,15,16,17,18|superuser|integer||0|0|0||
debug_io_direct|16,17,18|postmaster|string||||||
debug_logical_replication_streaming|16,17,18|user|enum||||buffered|buffered,immediate|
debug_parallel_query|16,17,18|user|enum||||off|off,on,regress|0:off,1:on,false:off,no:off,true:on,yes:on
debug_pretty_print|13,14,15,16,17,18|user|bool||||on||
debug_print_parse|13,14,15,16,17,18|user|bool||||off||
debug_print_plan|13,14,15,16,17,18|user|bool||||off||
debug_print_rewritten|13,14,15,16,17,18|user|bool||||off||
default_statistics_target|13,14,15,16,17,18|user|integer||1|10000|100||
default_table_access_method|13,14,15,16,17,18|user|string||||heap||
default_tablespace|13,14,15,16,17,18|user|string||||||
default_text_search_config|13,14,15,16,17,18|user|string||||?||
default_toast_compression|14,15,16,17,18|user|enum||||pglz|lz4,pglz|
default_transaction_deferrable|13,14,15,16,17,18|user|bool||||off||
default_transaction_isolation|13,14,15,16,17,18|user|enum||||read committed|read committed,read uncommitted,repeatable read,serializable|
default_transaction_read_only|13,14,15,16,17,18|user|bool||||off||
default_with_oids|13,14,15,16,17,18|user|bool||||off||
dynamic_library_path|13,14,15,16,17,18|superuser|string||||$libdir||
dynamic_shared_memory_type|13,14,15,16,17,18|postmaster|enum||||posix|mmap,posix,sysv|
effective_cache_size|13,14,15,16,17,18|user|integer|8kB|1|2147483647|524288||
effective_io_concurrency|13,14,15,16,17|user|integer||0|1000|1||
effective_io_concurrency|18|user|integer||0|1000|16||
enable_async_append|14,15,16,17,18|user|bool||||on||
enable_bitmapscan|13,14,15,16,17,18|user|bool||||on||
enable_distinct_reordering|18|user|bool||||on||
enable_gathermerge|13,14,15,16,17,18|user|bool||||on||
enable_group_by_reordering|17,18|user|bool||||on||
enable_hashagg|13,14,15,16,17,18|user|bool||||on||
enable_hashjoin|13,14,15,16,17,18|user|bool||||on||
enable_incremental_sort|13,14,15,16,17,18|user|bool||||on||
enable_indexonlyscan|13,14,15,16,17,18|user|bool||||on||
enable_indexscan|13,14,15,16,17,18|user|bool||||on||
enable_material|13,14,15,16,17,18|user|bool||||on||
enable_memoize|14,15,16,17,18|user|bool||||on||
enable_mergejoin|13,14,15,16,17,18|user|bool||||on||
enable_nestloop|13,14,15,16,17,18|user|bool||||on||
enable_parallel_append|13,14,15,16,17,18|user|bool||||on||
enable_parallel_hash|13,14,15,16,17,18|user|bool||||on||
enable_partition_pruning|13,14,15,16,17,18|user|bool||||on||
enable_partitionwise_aggregate|13,14,15,16,17,18|user|bool||||off||
enable_partitionwise_join|13,14,15,16,17,18|user|bool||||off||
enable_presorted_aggregate|16,17,18|user|bool||||on||
enable_self_join_elimination|18|user|bool||||on||
enable_seqscan|13,14,15,16,17,18|user|bool||||on||
enable_sort|13,14,15,16,17,18|user|bool||||on||
enable_tidscan|13,14,15,16,17,18|user|bool||||on||
escape_string_warning|13,14,15,16,17,18|user|bool||||on||
event_source|13,14,15,16,17,18|postmaster|string||||PostgreSQL||
event_triggers|17,18|superuser|bool||||on||
exit_on_error|13,14,15,16,17,18|user|bool||||off||
extension_control_path|18|superuser|string||||$system||
external_pid_file|13,14,15,16,17,18|postmaster|string||||?||
extra_float_digits|13,14,15,16,17,18|user|integer||-15|3|1||
file_copy_method|18|user|enum||||copy|clone,copy|
file_extend_method|16,17,18|sighup|enum||||posix_fallocate|posix_fallocate,write_zeros|
force_parallel_mode|13,14,15|user|enum||||off|off,on,regress|0:off,1:on,false:off,no:off,true:on,yes:on
from_collapse_limit|13,14,15,16,17,18|user|integer||1|2147483647|8||
fsync|13,14,15,16,17,18|sighup|bool||||on||
full_page_writes|13,14,15,16,17,18|sighup|bool||||on||
geqo_effort|13,14,15,16,17,18|user|integer||1|10|5||
geqo_generations|13,14,15,16,17,18|user|integer||0|2147483647|0||
geqo_pool_size|13,14,15,16,17,18|user|integer||0|2147483647|0||
geqo_seed|13,14,15,16,17,18|user|real||0|1|0||
geqo_selection_bias|13,14,15,16,17,18|user|real||1.5|2|2||
geqo_threshold|13,14,15,16,17,18|user|integer||2|2147483647|12||
geqo|13,14,15,16,17,18|user|bool||||on||
gin_fuzzy_search_limit|13,14,15,16,17,18|user|integer||0|2147483647|0||
gin_pending_list_limit|13,14,15,16,17,18|user|integer|kB|64|2147483647|4096||
gss_accept_delegation|16,17,18|sighup|bool||||off||
hash_mem_multiplier|13,14|user|real||1|1000|1||
hash_mem_multiplier|15,16,17,18|user|real||1|1000|2||
hba_file|13,14,15,16,17,18|postmaster|string||||?||
hot_standby_feedback|13,14,15,16,17,18|sighup|bool||||off||
hot_standby|13,14,15,16,17,18|postmaster|bool||||on||
huge_page_size|14,15,16,17,18|postmaster|integer|kB|0|2147483647|0||
huge_pages_status|17,18|internal|enum||||?|off,on,unknown|
huge_pages|13,14,15,16,17,18|postmaster|enum||||try|off,on,try|0:off,1:on,false:off,no:off,true:on,yes:on
icu_validation_level|16,17,18|user|enum||||warning|debug1,debug2,debug3,debug4,debug5,disabled,error,log,notice,warning|debug:debug2,info:info
ident_file|13,14,15,16,17,18|postmaster|string||||?||
idle_in_transaction_session_timeout|13,14,15,16,17,18|user|integer|ms|0|2147483647|0||
idle_replication_slot_timeout|18|sighup|integer|s|0|2147483647|0||
idle_session_timeout|14,15,16,17,18|user|integer|ms|0|2147483647|0||
ignore_checksum_failure|13,14,15,16,17,18|superuser|bool||||off||
ignore_invalid_pages|13,14,15,16,17,18|postmaster|bool||||off||
ignore_system_indexes|13,14,15,16,17,18|backend|bool||||off||
in_hot_standby|14,15,16,17,18|internal|bool||||?||
integer_datetimes|13,14,15,16,17,18|internal|bool||||?||
intervalstyle|13,14,15,16,17,18|user|enum||||postgres|iso_8601,postgres,postgres_verbose,sql_standard|
io_combine_limit|17|user|integer|8kB|1|32|16||
io_combine_limit|18|user|integer|8kB|1|128|16||
io_max_combine_limit|18|postmaster|integer|8kB|1|128|16||
io_max_concurrency|18|postmaster|integer||-1|1024|-1||
io_method|18|postmaster|enum||||worker|io_uring,sync,worker|
io_workers|18|sighup|integer||1|32|3||
is_superuser|13,14,15,16,17,18|internal|bool||||off||
isn.weak|18|user|bool||||off||
jit_above_cost|13,14,15,16,17,18|user|real||-1|1.79769e+308|100000||
jit_debugging_support|13,14,15,16,17,18|superuser-backend|bool||||off||
jit_dump_bitcode|13,14,15,16,17,18|superuser|bool||||off||
jit_expressions|13,14,15,16,17,18|user|bool||||on||
jit_inline_above_cost|13,14,15,16,17,18|user|real||-1|1.79769e+308|500000||
jit_optimize_above_cost|13,14,15,16,17,18|user|real||-1|1.79769e+308|500000||
jit_profiling_support|13,14,15,16,17,18|superuser-backend|bool||||off||
jit_provider|13,14,15,16,17,18|postmaster|string||||llvmjit||
jit_tuple_deforming|13,14,15,16,17,18|user|bool||||on||
jit|13,14,15,16,17,18|user|bool||||on||
join_collapse_limit|13,14,15,16,17,18|user|integer||1|2147483647|8||
krb_caseins_users|13,14,15,16,17,18|sighup|bool||||off||
krb_server_keyfile|13,14,15,16,17,18|sighup|string||||?||
lc_collate|13,14,15|internal|string||||?||
lc_ctype|13,14,15|internal|string||||?||
lc_messages|13,14,15,16,17,18|superuser|string||||?||
lc_monetary|13,14,15,16,17,18|user|string||||?||
lc_numeric|13,14,15,16,17,18|user|string||||?||
lc_time|13,14,15,16,17,18|user|string||||?||
listen_addresses|13,14,15,16,17,18|postmaster|string||||localhost||
lo_compat_privileges|13,14,15,16,17,18|superuser|bool||||off||
local_preload_libraries|13,14,15,16,17,18|user|string||||||
lock_timeout|13,14,15,16,17,18|user|integer|ms|0|2147483647|0||
log_autovacuum_min_duration|13,14|sighup|integer|ms|-1|2147483647|-1||
log_autovacuum_min_duration|15,16,17,18|sighup|integer|ms|-1|2147483647|600000||
log_checkpoints|13,14|sighup|bool||||off||
log_checkpoints|15,16,17,18|sighup|bool||||on||
log_connections|13,14,15,16,17|superuser-backend|bool||||off||
log_connections|18|superuser-backend|string||||||
log_destination|13,14,15,16,17,18|sighup|string||||stderr||
log_directory|13,14,15,16,17,18|sighup|string||||log||
log_disconnections|13,14,15,16,17,18|superuser-backend|bool||||off||
log_duration|13,14,15,16,17,18|superuser|bool||||off||
log_error_verbosity|13,14,15,16,17,18|superuser|enum||||default|default,terse,verbose|
log_executor_stats|13,14,15,16,17,18|superuser|bool||||off||
log_file_mode|13,14,15,16,17,18|sighup|integer||0|511|384||
log_filename|13,14,15,16,17,18|sighup|string||||postgresql-%Y-%m-%d_%H%M%S.log||
log_hostname|13,14,15,16,17,18|sighup|bool||||off||
log_line_prefix|13,14,15,16,17,18|sighup|string||||%m [%p] ||
log_lock_failures|18|superuser|bool||||off||
log_lock_waits|13,14,15,16,17,18|superuser|bool||||off||
log_min_duration_sample|13,14,15,16,17,18|superuser|integer|ms|-1|2147483647|-1||
log_min_duration_statement|13,14,15,16,17,18|superuser|integer|ms|-1|2147483647|-1||
log_min_error_statement|13,14,15,16,17,18|superuser|enum||||error|debug1,debug2,debug3,debug4,debug5,error,fatal,info,log,notice,panic,warning|debug:debug2
log_min_messages|13,14,15,16,17,18|superuser|enum||||warning|debug1,debug2,debug3,debug4,debug5,error,fatal,info,log,notice,panic,warning|debug:debug2
log_parameter_max_length_on_error|13,14,15,16,17,18|user|integer|B|-1|1073741823|0||
log_parameter_max_length|13,14,15,16,17,18|superuser|integer|B|-1|1073741823|-1||
log_parser_stats|13,14,15,16,17,18|superuser|bool||||off||
log_planner_stats|13,14,15,16,17,18|superuser|bool||||off||
log_recovery_conflict_waits|14,15,16,17,18|sighup|bool||||off||
log_replication_commands|13,14,15,16,17,18|superuser|bool||||off||
log_rotation_age|13,14,15,16,17,18|sighup|integer|min|0|35791394|1440||
log_rotation_size|13,14,15,16,17|sighup|integer|kB|0|2097151|10240||
log_rotation_size|18|sighup|integer|kB|0|2147483647|10240||
log_startup_progress_interval|15,16,17,18|sighup|integer|ms|0|2147483647|10000||
log_statement_sample_rate|13,14,15,16,17,18|superuser|real||0|1|1||
log_statement_stats|13,14,15,16,17,18|superuser|bool||||off||
log_statement|13,14,15,16,17,18|superuser|enum||||none|all,ddl,mod,none|
log_temp_files|13,14,15,16,17,18|superuser|integer|kB|-1|2147483647|-1||
log_timezone|13,14,15,16,17,18|sighup|string||||?||
log_transaction_sample_rate|13,14,15,16,17,18|superuser|real||0|1|0||
log_truncate_on_rotation|13,14,15,16,17,18|sighup|bool||||off||
logging_collector|13,14,15,16,17,18|postmaster|bool||||off||
logical_decoding_work_mem|13,14,15,16,17,18|user|integer|kB|64|2147483647|65536||
maintenance_io_concurrency|13,14,15,16,17|user|integer||0|1000|10||
maintenance_io_concurrency|18|user|integer||0|1000|16||
maintenance_work_mem|13,14,15,16|user|integer|kB|1024|2147483647|65536||
maintenance_work_mem|17,18|user|integer|kB|64|2147483647|65536||
max_active_replication_origins|18|postmaster|integer||0|262143|10||
max_connections|13,14,15,16,17,18|postmaster|integer||1|262143|100||
max_files_per_process|13,14,15,16,17,18|postmaster|integer||64|2147483647|1000||
max_function_args|13,14,15,16,17,18|internal|integer||100|100|?||
max_identifier_length|13,14,15,16,17,18|internal|integer||63|63|?||
max_index_keys|13,14,15,16,17,18|internal|integer||32|32|?||
max_locks_per_transaction|13,14,15,16,17,18|postmaster|integer||10|2147483647|64||
max_logical_replication_workers|13,14,15,16,17,18|postmaster|integer||0|262143|4||
max_notify_queue_pages|17,18|postmaster|integer||64|2147483647|1048576||
max_parallel_apply_workers_per_subscription|16,17,18|sighup|integer||0|1024|2||
max_parallel_maintenance_workers|13,14,15,16,17,18|user|integer||0|1024|2||
max_parallel_workers_per_gather|13,14,15,16,17,18|user|integer||0|1024|2||
max_parallel_workers|13,14,15,16,17,18|user|integer||0|1024|8||
max_pred_locks_per_page|13,14,15,16,17,18|sighup|integer||0|2147483647|2||
max_pred_locks_per_relation|13,14,15,16,17,18|sighup|integer||-2147483648|2147483647|-2||
max_pred_locks_per_transaction|13,14,15,16,17,18|postmaster|integer||10|2147483647|64||
max_prepared_transactions|13,14,15,16,17,18|postmaster|integer||0|262143|0||
max_replication_slots|13,14,15,16,17,18|postmaster|integer||0|262143|10||
max_slot_wal_keep_size|13,14,15,16,17,18|sighup|integer|MB|-1|2147483647|-1||
max_stack_depth|13,14,15,16,17,18|superuser|integer|kB|100|2147483647|2048||
max_standby_archive_delay|13,14,15,16,17,18|sighup|integer|ms|-1|2147483647|30000||
max_standby_streaming_delay|13,14,15,16,17,18|sighup|integer|ms|-1|2147483647|30000||
max_sync_workers_per_subscription|13,14,15,16,17,18|sighup|integer||0|262143|2||
max_wal_senders|13,14,15,16,17,18|postmaster|integer||0|262143|10||
max_wal_size|13,14,15,16,17,18|sighup|integer|MB|2|2147483647|1024||
max_worker_processes|13,14,15,16,17,18|postmaster|integer||0|262143|8||
md5_password_warnings|18|user|bool||||on||
min_dynamic_shared_memory|14,15,16,17,18|postmaster|integer|MB|0|2147483647|0||
min_parallel_index_scan_size|13,14,15,16,17,18|user|integer|8kB|0|715827882|64||
min_parallel_table_scan_size|13,14,15,16,17,18|user|integer|8kB|0|715827882|1024||
min_wal_size|13,14,15,16,17,18|sighup|integer|MB|2|2147483647|80||
multixact_member_buffers|17,18|postmaster|integer|8kB|16|131072|32||
multixact_offset_buffers|17,18|postmaster|integer|8kB|16|131072|16||
notify_buffers|17,18|postmaster|integer|8kB|16|131072|16||
num_os_semaphores|18|internal|integer||0|2147483647|?||
oauth_validator_libraries|18|sighup|string||||||
old_snapshot_threshold|13,14,15,16|postmaster|integer|min|-1|86400|-1||
operator_precedence_warning|13|user|bool||||off||
output_plugin_libraries|18|superuser|string||||pgoutput, test_decoding||
parallel_leader_participation|13,14,15,16,17,18|user|bool||||on||
parallel_setup_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|1000||
parallel_tuple_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|0.1||
password_encryption|13|user|enum||||md5|md5,scram-sha-256|1:md5,on:md5,true:md5,yes:md5
password_encryption|14,15,16,17,18|user|enum||||scram-sha-256|md5,scram-sha-256|
passwordcheck.min_password_length|18|superuser|integer|B|0|2147483647|8||
pg_prewarm.autoprewarm_interval|13,14,15,16,17,18|sighup|integer|s|0|2147483|300||
pg_prewarm.autoprewarm|13,14,15,16,17,18|postmaster|bool||||on||
pg_stat_statements.max|13,14,15,16,17,18|postmaster|integer||100|1073741823|5000||
pg_stat_statements.save|13,14,15,16,17,18|sighup|bool||||on||
pg_stat_statements.track_planning|13,14,15,16,17,18|superuser|bool||||off||
pg_stat_statements.track_utility|13,14,15,16,17,18|superuser|bool||||on||
pg_stat_statements.track|13,14,15,16,17,18|superuser|enum||||top|all,none,top|
pg_trgm.similarity_threshold|13,14,15,16,17,18|user|real||0|1|0.3||
pg_trgm.strict_word_similarity_threshold|13,14,15,16,17,18|user|real||0|1|0.5||
pg_trgm.word_similarity_threshold|13,14,15,16,17,18|user|real||0|1|0.6||
plan_cache_mode|13,14,15,16,17,18|user|enum||||auto|auto,force_custom_plan,force_generic_plan|
plpgsql.check_asserts|13,14,15,16,17,18|user|bool||||on||
plpgsql.extra_errors|13,14,15,16,17,18|user|string||||none||
plpgsql.extra_warnings|13,14,15,16,17,18|user|string||||none||
plpgsql.print_strict_params|13,14,15,16,17,18|user|bool||||off||
plpgsql.variable_conflict|13,14,15,16,17,18|superuser|enum||||error|error,use_column,use_variable|
port|13,14,15,16,17,18|postmaster|integer||1|65535|5432||
post_auth_delay|13,14,15,16,17,18|backend|integer|s|0|2147|0||
postgres_fdw.application_name|15,16,17,18|user|string||||?||
pre_auth_delay|13,14,15,16,17,18|sighup|integer|s|0|60|0||
primary_conninfo|13,14,15,16,17,18|sighup|string||||||
primary_slot_name|13,14,15,16,17,18|sighup|string||||||
promote_trigger_file|13,14,15|sighup|string||||||
quote_all_identifiers|13,14,15,16,17,18|user|bool||||off||
random_page_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|4||
recovery_end_command|13,14,15,16,17,18|sighup|string||||||
recovery_init_sync_method|14,15,16,17,18|sighup|enum||||fsync|fsync,syncfs|
recovery_min_apply_delay|13,14,15,16,17,18|sighup|integer|ms|0|2147483647|0||
recovery_prefetch|15,16,17,18|sighup|enum||||try|off,on,try|0:off,1:on,false:off,no:off,true:on,yes:on
recovery_target_action|13,14,15,16,17,18|postmaster|enum||||pause|pause,promote,shutdown|
recovery_target_inclusive|13,14,15,16,17,18|postmaster|bool||||on||
recovery_target_lsn|13,14,15,16,17,18|postmaster|string||||||
recovery_target_name|13,14,15,16,17,18|postmaster|string||||||
recovery_target_timeline|13,14,15,16,17,18|postmaster|string||||latest||
recovery_target_time|13,14,15,16,17,18|postmaster|string||||||
recovery_target_xid|13,14,15,16,17,18|postmaster|string||||||
recovery_target|13,14,15,16,17,18|postmaster|string||||||
recursive_worktable_factor|15,16,17,18|user|real||0.001|1e+06|10||
remove_temp_files_after_crash|14,15,16,17,18|sighup|bool||||on||
reserved_connections|16,17,18|postmaster|integer||0|262143|0||
restart_after_crash|13,14,15,16,17,18|sighup|bool||||on||
restore_command|13|postmaster|string||||||
restore_command|14,15,16,17,18|sighup|string||||||
restrict_nonsystem_relation_kind|13,14,15,16,17,18|user|string||||||
role|13,14,15,16,17,18|user|string||||none||
row_security|13,14,15,16,17,18|user|bool||||on||
scram_iterations|16,17,18|user|integer||1|2147483647|4096||
search_path|13,14,15,16,17,18|user|string||||"$user", public||
seed|13,14,15,16,17,18|user|real||-1|1|0||
segment_size|13,14,15,16,17,18|internal|integer|8kB|131072|131072|?||
send_abort_for_crash|16,17,18|sighup|bool||||off||
send_abort_for_kill|16,17,18|sighup|bool||||off||
seq_page_cost|13,14,15,16,17,18|user|real||0|1.79769e+308|1||
serializable_buffers|17,18|postmaster|integer|8kB|16|131072|32||
server_encoding|13,14,15,16,17,18|internal|string||||?||
server_version_num|13|internal|integer||130023|130023|?||
server_version_num|14|internal|integer||140023|140023|?||
server_version_num|15|internal|integer||150018|150018|?||
server_version_num|16|internal|integer||160014|160014|?||
server_version_num|17|internal|integer||170010|170010|?||
server_version_num|18|internal|integer||180006|180006|?||
server_version|13,14,15,16,17,18|internal|string||||?||
session_authorization|13,14,15,16,17,18|user|string||||?||
session_preload_libraries|13,14,15,16,17,18|superuser|string||||||
session_replication_role|13,14,15,16,17,18|superuser|enum||||origin|local,origin,replica|
shared_buffers|13,14,15,16,17,18|postmaster|integer|8kB|16|1073741823|16384||
shared_memory_size_in_huge_pages|15,16,17,18|internal|integer||-1|2147483647|?||
shared_memory_size|15,16,17,18|internal|integer|MB|0|2147483647|?||
shared_memory_type|13,14,15,16,17,18|postmaster|enum||||mmap|mmap,sysv|
shared_preload_libraries|13,14,15,16,17,18|postmaster|string||||||
ssl_ca_file|13,14,15,16,17,18|sighup|string||||||
ssl_cert_file|13,14,15,16,17,18|sighup|string||||server.crt||
ssl_ciphers|13,14,15,16,17,18|sighup|string||||HIGH:MEDIUM:+3DES:!aNULL||
ssl_crl_dir|14,15,16,17,18|sighup|string||||||
ssl_crl_file|13,14,15,16,17,18|sighup|string||||||
ssl_dh_params_file|13,14,15,16,17,18|sighup|string||||||
ssl_ecdh_curve|13,14,15,16,17|sighup|string||||prime256v1||
ssl_groups|18|sighup|string||||X25519:prime256v1||
ssl_key_file|13,14,15,16,17,18|sighup|string||||server.key||
ssl_library|13,14,15,16,17,18|internal|string||||?||
ssl_max_protocol_version|13,14,15,16,17,18|sighup|enum|||||,TLSv1,TLSv1.1,TLSv1.2,TLSv1.3|
ssl_min_protocol_version|13,14,15,16,17,18|sighup|enum||||TLSv1.2|TLSv1,TLSv1.1,TLSv1.2,TLSv1.3|
ssl_passphrase_command_supports_reload|13,14,15,16,17,18|sighup|bool||||off||
ssl_passphrase_command|13,14,15,16,17,18|sighup|string||||||
ssl_prefer_server_ciphers|13,14,15,16,17,18|sighup|bool||||on||
ssl_renegotiation_limit|13,14,15,16,17,18|user|integer||0|0|0||
ssl_tls13_ciphers|18|sighup|string||||||
ssl|13,14,15,16,17,18|sighup|bool||||off||
standard_conforming_strings|13,14,15,16,17,18|user|bool||||on||
statement_timeout|13,14,15,16,17,18|user|integer|ms|0|2147483647|0||
stats_fetch_consistency|15,16,17,18|user|enum||||cache|cache,none,snapshot|
stats_temp_directory|13,14|sighup|string||||pg_stat_tmp||
subtransaction_buffers|17,18|postmaster|integer|8kB|0|131072|0||
summarize_wal|17,18|sighup|bool||||off||
superuser_reserved_connections|13,14,15,16,17,18|postmaster|integer||0|262143|3||
sync_replication_slots|17,18|sighup|bool||||off||
synchronize_seqscans|13,14,15,16,17,18|user|bool||||on||
synchronized_standby_slots|17,18|sighup|string||||||
synchronous_commit|13,14,15,16,17,18|user|enum||||on|local,off,on,remote_apply,remote_write|0:off,1:on,false:off,no:off,true:on,yes:on
synchronous_standby_names|13,14,15,16,17,18|sighup|string||||||
syslog_facility|13,14,15,16,17,18|sighup|enum||||local0|local0,local1,local2,local3,local4,local5,local6,local7|
syslog_ident|13,14,15,16,17,18|sighup|string||||postgres||
syslog_sequence_numbers|13,14,15,16,17,18|sighup|bool||||on||
syslog_split_messages|13,14,15,16,17,18|sighup|bool||||on||
tcp_keepalives_count|13,14,15,16,17,18|user|integer||0|2147483647|0||
tcp_keepalives_idle|13,14,15,16,17,18|user|integer|s|0|2147483647|0||
tcp_keepalives_interval|13,14,15,16,17,18|user|integer|s|0|2147483647|0||
tcp_user_timeout|13,14,15,16,17,18|user|integer|ms|0|2147483647|0||
temp_buffers|13,14,15,16,17,18|user|integer|8kB|100|1073741823|1024||
temp_file_limit|13,14,15,16,17,18|superuser|integer|kB|-1|2147483647|-1||
temp_tablespaces|13,14,15,16,17,18|user|string||||||
timezone_abbreviations|13,14,15,16,17,18|user|string||||?||
timezone|13,14,15,16,17,18|user|string||||?||
trace_connection_negotiation|17,18|postmaster|bool||||off||
trace_notify|13,14,15,16,17,18|user|bool||||off||
trace_recovery_messages|13,14,15,16|sighup|enum||||log|debug1,debug2,debug3,debug4,debug5,error,log,notice,warning|debug:debug2,info:info
trace_sort|13,14,15,16,17,18|user|bool||||off||
track_activities|13,14,15,16,17,18|superuser|bool||||on||
track_activity_query_size|13,14,15,16,17,18|postmaster|integer|B|100|1048576|1024||
track_commit_timestamp|13,14,15,16,17,18|postmaster|bool||||off||
track_cost_delay_timing|18|superuser|bool||||off||
track_counts|13,14,15,16,17,18|superuser|bool||||on||
track_functions|13,14,15,16,17,18|superuser|enum||||none|all,none,pl|
track_io_timing|13,14,15,16,17,18|superuser|bool||||off||
track_wal_io_timing|14,15,16,17,18|superuser|bool||||off||
transaction_buffers|17,18|postmaster|integer|8kB|0|131072|0||
transaction_deferrable|13,14,15,16,17,18|user|bool||||off||
transaction_isolation|13,14,15,16,17,18|user|enum||||read committed|read committed,read uncommitted,repeatable read,serializable|
transaction_read_only|13,14,15,16,17,18|user|bool||||off||
transaction_timeout|17,18|user|integer|ms|0|2147483647|0||
transform_null_equals|13,14,15,16,17,18|user|bool||||off||
unix_socket_directories|13,14,15,16,17,18|postmaster|string||||/tmp||
unix_socket_group|13,14,15,16,17,18|postmaster|string||||||
unix_socket_permissions|13,14,15,16,17,18|postmaster|integer||0|511|511||
update_process_title|13,14,15,16,17,18|superuser|bool||||on||
vacuum_buffer_usage_limit|16|user|integer|kB|0|16777216|256||
vacuum_buffer_usage_limit|17,18|user|integer|kB|0|16777216|2048||
vacuum_cleanup_index_scale_factor|13|user|real||0|1e+10|0.1||
vacuum_cost_delay|13,14,15,16,17,18|user|real|ms|0|100|0||
vacuum_cost_limit|13,14,15,16,17,18|user|integer||1|10000|200||
vacuum_cost_page_dirty|13,14,15,16,17,18|user|integer||0|10000|20||
vacuum_cost_page_hit|13,14,15,16,17,18|user|integer||0|10000|1||
vacuum_cost_page_miss|13|user|integer||0|10000|10||
vacuum_cost_page_miss|14,15,16,17,18|user|integer||0|10000|2||
vacuum_defer_cleanup_age|13,14,15|sighup|integer||0|1000000|0||
vacuum_failsafe_age|14,15,16,17,18|user|integer||0|2100000000|1600000000||
vacuum_freeze_min_age|13,14,15,16,17,18|user|integer||0|1000000000|50000000||
vacuum_freeze_table_age|13,14,15,16,17,18|user|integer||0|2000000000|150000000||
vacuum_max_eager_freeze_failure_rate|18|user|real||0|1|0.03||
vacuum_multixact_failsafe_age|14,15,16,17,18|user|integer||0|2100000000|1600000000||
vacuum_multixact_freeze_min_age|13,14,15,16,17,18|user|integer||0|1000000000|5000000||
vacuum_multixact_freeze_table_age|13,14,15,16,17,18|user|integer||0|2000000000|150000000||
vacuum_truncate|18|user|bool||||on||
wal_block_size|13,14,15,16,17,18|internal|integer||8192|8192|?||
wal_buffers|13,14,15,16,17,18|postmaster|integer|8kB|-1|262143|-1||
wal_compression|13,14|superuser|bool||||off||
wal_compression|15,16,17,18|superuser|enum||||off|lz4,off,on,pglz,zstd|0:off,1:pglz,false:off,no:off,on:pglz,true:pglz,yes:pglz
wal_consistency_checking|13,14,15,16,17,18|superuser|string||||||
wal_decode_buffer_size|15,16,17,18|postmaster|integer|B|65536|1073741823|524288||
wal_init_zero|13,14,15,16,17,18|superuser|bool||||on||
wal_keep_size|13,14,15,16,17,18|sighup|integer|MB|0|2147483647|0||
wal_level|13,14,15,16,17,18|postmaster|enum||||replica|logical,minimal,replica|archive:replica,hot_standby:replica
wal_log_hints|13,14,15,16,17,18|postmaster|bool||||off||
wal_receiver_create_temp_slot|13,14,15,16,17,18|sighup|bool||||off||
wal_receiver_status_interval|13,14,15,16,17,18|sighup|integer|s|0|2147483|10||
wal_receiver_timeout|13,14,15,16,17,18|sighup|integer|ms|0|2147483647|60000||
wal_recycle|13,14,15,16,17,18|superuser|bool||||on||
wal_retrieve_retry_interval|13,14,15,16,17,18|sighup|integer|ms|1|2147483647|5000||
wal_segment_size|13,14,15,16,17,18|internal|integer|B|1048576|1073741824|?||
wal_sender_timeout|13,14,15,16,17,18|user|integer|ms|0|2147483647|60000||
wal_skip_threshold|13,14,15,16,17,18|user|integer|kB|0|2147483647|2048||
wal_summary_keep_time|17,18|sighup|integer|min|0|35791394|14400||
wal_sync_method|13,14,15,16,17,18|sighup|enum||||fdatasync|fdatasync,fsync,open_datasync,open_sync|
wal_writer_delay|13,14,15,16,17,18|sighup|integer|ms|1|10000|200||
wal_writer_flush_after|13,14,15,16,17,18|sighup|integer|8kB|0|2147483647|128||
work_mem|13,14,15,16,17,18|user|integer|kB|64|2147483647|4096||
xmlbinary|13,14,15,16,17,18|user|enum||||base64|base64,hex|
xmloption|13,14,15,16,17,18|user|enum||||content|content,document|
zero_damaged_pages|13,14,15,16,17,18|superuser|bool||||off||
`;

export const TIME_ZONES = `
africa/abidjan africa/accra africa/addis_ababa africa/algiers africa/asmara africa/asmera
africa/bamako africa/bangui africa/banjul africa/bissau africa/blantyre africa/brazzaville
africa/bujumbura africa/cairo africa/casablanca africa/ceuta africa/conakry africa/dakar
africa/dar_es_salaam africa/djibouti africa/douala africa/el_aaiun africa/freetown africa/gaborone
africa/harare africa/johannesburg africa/juba africa/kampala africa/khartoum africa/kigali
africa/kinshasa africa/lagos africa/libreville africa/lome africa/luanda africa/lubumbashi
africa/lusaka africa/malabo africa/maputo africa/maseru africa/mbabane africa/mogadishu
africa/monrovia africa/nairobi africa/ndjamena africa/niamey africa/nouakchott africa/ouagadougou
africa/porto-novo africa/sao_tome africa/timbuktu africa/tripoli africa/tunis africa/windhoek
america/adak america/anchorage america/anguilla america/antigua america/araguaina
america/argentina/buenos_aires america/argentina/catamarca america/argentina/comodrivadavia
america/argentina/cordoba america/argentina/jujuy america/argentina/la_rioja
america/argentina/mendoza america/argentina/rio_gallegos america/argentina/salta
america/argentina/san_juan america/argentina/san_luis america/argentina/tucuman
america/argentina/ushuaia america/aruba america/asuncion america/atikokan america/atka
america/bahia america/bahia_banderas america/barbados america/belem america/belize
america/blanc-sablon america/boa_vista america/bogota america/boise america/buenos_aires
america/cambridge_bay america/campo_grande america/cancun america/caracas america/catamarca
america/cayenne america/cayman america/chicago america/chihuahua america/ciudad_juarez
america/coral_harbour america/cordoba america/costa_rica america/coyhaique america/creston
america/cuiaba america/curacao america/danmarkshavn america/dawson america/dawson_creek
america/denver america/detroit america/dominica america/edmonton america/eirunepe
america/el_salvador america/ensenada america/fort_nelson america/fort_wayne america/fortaleza
america/glace_bay america/godthab america/goose_bay america/grand_turk america/grenada
america/guadeloupe america/guatemala america/guayaquil america/guyana america/halifax
america/havana america/hermosillo america/indiana/indianapolis america/indiana/knox
america/indiana/marengo america/indiana/petersburg america/indiana/tell_city america/indiana/vevay
america/indiana/vincennes america/indiana/winamac america/indianapolis america/inuvik
america/iqaluit america/jamaica america/jujuy america/juneau america/kentucky/louisville
america/kentucky/monticello america/knox_in america/kralendijk america/la_paz america/lima
america/los_angeles america/louisville america/lower_princes america/maceio america/managua
america/manaus america/marigot america/martinique america/matamoros america/mazatlan
america/mendoza america/menominee america/merida america/metlakatla america/mexico_city
america/miquelon america/moncton america/monterrey america/montevideo america/montreal
america/montserrat america/nassau america/new_york america/nipigon america/nome america/noronha
america/north_dakota/beulah america/north_dakota/center america/north_dakota/new_salem america/nuuk
america/ojinaga america/panama america/pangnirtung america/paramaribo america/phoenix
america/port-au-prince america/port_of_spain america/porto_acre america/porto_velho
america/puerto_rico america/punta_arenas america/rainy_river america/rankin_inlet america/recife
america/regina america/resolute america/rio_branco america/rosario america/santa_isabel
america/santarem america/santiago america/santo_domingo america/sao_paulo america/scoresbysund
america/shiprock america/sitka america/st_barthelemy america/st_johns america/st_kitts
america/st_lucia america/st_thomas america/st_vincent america/swift_current america/tegucigalpa
america/thule america/thunder_bay america/tijuana america/toronto america/tortola america/vancouver
america/virgin america/whitehorse america/winnipeg america/yakutat america/yellowknife
antarctica/casey antarctica/davis antarctica/dumontdurville antarctica/macquarie antarctica/mawson
antarctica/mcmurdo antarctica/palmer antarctica/rothera antarctica/south_pole antarctica/syowa
antarctica/troll antarctica/vostok arctic/longyearbyen asia/aden asia/almaty asia/amman asia/anadyr
asia/aqtau asia/aqtobe asia/ashgabat asia/ashkhabad asia/atyrau asia/baghdad asia/bahrain asia/baku
asia/bangkok asia/barnaul asia/beirut asia/bishkek asia/brunei asia/calcutta asia/chita
asia/choibalsan asia/chongqing asia/chungking asia/colombo asia/dacca asia/damascus asia/dhaka
asia/dili asia/dubai asia/dushanbe asia/famagusta asia/gaza asia/harbin asia/hebron
asia/ho_chi_minh asia/hong_kong asia/hovd asia/irkutsk asia/istanbul asia/jakarta asia/jayapura
asia/jerusalem asia/kabul asia/kamchatka asia/karachi asia/kashgar asia/kathmandu asia/katmandu
asia/khandyga asia/kolkata asia/krasnoyarsk asia/kuala_lumpur asia/kuching asia/kuwait asia/macao
asia/macau asia/magadan asia/makassar asia/manila asia/muscat asia/nicosia asia/novokuznetsk
asia/novosibirsk asia/omsk asia/oral asia/phnom_penh asia/pontianak asia/pyongyang asia/qatar
asia/qostanay asia/qyzylorda asia/rangoon asia/riyadh asia/saigon asia/sakhalin asia/samarkand
asia/seoul asia/shanghai asia/singapore asia/srednekolymsk asia/taipei asia/tashkent asia/tbilisi
asia/tehran asia/tel_aviv asia/thimbu asia/thimphu asia/tokyo asia/tomsk asia/ujung_pandang
asia/ulaanbaatar asia/ulan_bator asia/urumqi asia/ust-nera asia/vientiane asia/vladivostok
asia/yakutsk asia/yangon asia/yekaterinburg asia/yerevan atlantic/azores atlantic/bermuda
atlantic/canary atlantic/cape_verde atlantic/faeroe atlantic/faroe atlantic/jan_mayen
atlantic/madeira atlantic/reykjavik atlantic/south_georgia atlantic/st_helena atlantic/stanley
australia/act australia/adelaide australia/brisbane australia/broken_hill australia/canberra
australia/currie australia/darwin australia/eucla australia/hobart australia/lhi australia/lindeman
australia/lord_howe australia/melbourne australia/north australia/nsw australia/perth
australia/queensland australia/south australia/sydney australia/tasmania australia/victoria
australia/west australia/yancowinna brazil/acre brazil/denoronha brazil/east brazil/west
build/etc/localtime canada/atlantic canada/central canada/eastern canada/mountain
canada/newfoundland canada/pacific canada/saskatchewan canada/yukon cet chile/continental
chile/easterisland cst6cdt cuba eet egypt eire est est5edt etc/gmt etc/gmt+0 etc/gmt+1 etc/gmt+10
etc/gmt+11 etc/gmt+12 etc/gmt+2 etc/gmt+3 etc/gmt+4 etc/gmt+5 etc/gmt+6 etc/gmt+7 etc/gmt+8
etc/gmt+9 etc/gmt-0 etc/gmt-1 etc/gmt-10 etc/gmt-11 etc/gmt-12 etc/gmt-13 etc/gmt-14 etc/gmt-2
etc/gmt-3 etc/gmt-4 etc/gmt-5 etc/gmt-6 etc/gmt-7 etc/gmt-8 etc/gmt-9 etc/gmt0 etc/greenwich
etc/uct etc/universal etc/utc etc/zulu europe/amsterdam europe/andorra europe/astrakhan
europe/athens europe/belfast europe/belgrade europe/berlin europe/bratislava europe/brussels
europe/bucharest europe/budapest europe/busingen europe/chisinau europe/copenhagen europe/dublin
europe/gibraltar europe/guernsey europe/helsinki europe/isle_of_man europe/istanbul europe/jersey
europe/kaliningrad europe/kiev europe/kirov europe/kyiv europe/lisbon europe/ljubljana
europe/london europe/luxembourg europe/madrid europe/malta europe/mariehamn europe/minsk
europe/monaco europe/moscow europe/nicosia europe/oslo europe/paris europe/podgorica europe/prague
europe/riga europe/rome europe/samara europe/san_marino europe/sarajevo europe/saratov
europe/simferopol europe/skopje europe/sofia europe/stockholm europe/tallinn europe/tirane
europe/tiraspol europe/ulyanovsk europe/uzhgorod europe/vaduz europe/vatican europe/vienna
europe/vilnius europe/volgograd europe/warsaw europe/zagreb europe/zaporozhye europe/zurich factory
gb gb-eire gmt gmt+0 gmt-0 gmt0 greenwich hongkong hst iceland indian/antananarivo indian/chagos
indian/christmas indian/cocos indian/comoro indian/kerguelen indian/mahe indian/maldives
indian/mauritius indian/mayotte indian/reunion iran israel jamaica japan kwajalein libya met
mexico/bajanorte mexico/bajasur mexico/general mst mst7mdt navajo nz nz-chat pacific/apia
pacific/auckland pacific/bougainville pacific/chatham pacific/chuuk pacific/easter pacific/efate
pacific/enderbury pacific/fakaofo pacific/fiji pacific/funafuti pacific/galapagos pacific/gambier
pacific/guadalcanal pacific/guam pacific/honolulu pacific/johnston pacific/kanton
pacific/kiritimati pacific/kosrae pacific/kwajalein pacific/majuro pacific/marquesas pacific/midway
pacific/nauru pacific/niue pacific/norfolk pacific/noumea pacific/pago_pago pacific/palau
pacific/pitcairn pacific/pohnpei pacific/ponape pacific/port_moresby pacific/rarotonga
pacific/saipan pacific/samoa pacific/tahiti pacific/tarawa pacific/tongatapu pacific/truk
pacific/wake pacific/wallis pacific/yap poland portugal prc pst8pdt roc rok singapore turkey uct
universal us/alaska us/aleutian us/arizona us/central us/east-indiana us/eastern us/hawaii
us/indiana-starke us/michigan us/mountain us/pacific us/samoa utc w-su wet zulu
`;
