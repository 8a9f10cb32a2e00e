// The changes to a parameter that are known to be harmless. One that is not here is not safe.
import { exhaustsMemory, TAKEN_AT_ONCE } from '../../charts/postgres/checks/parameter-resources';
import { textAt } from '../../core/path';
import { quantity } from '../../core/quantity';
import { archiveOf } from '../../upstream/cnpg/cluster-manifest';
import { MEGABYTE, MINUTE, SECOND } from '../../upstream/postgres/parameter-values';
import { audited, becomes, type Condition, type Transition } from './parameter-conditions';

const always: Condition = () => true;

/** Or else one of the values that have a meaning of their own, such as 0 for no limit. */
const within =
  (least: number, most: number, ...special: number[]): Condition =>
  (name, { is }) => {
    const amount = is.amount(name);
    return (amount >= least && amount <= most) || special.includes(amount);
  };

const firstQuantity = ({ after }: Transition, ...paths: string[]): number =>
  paths.flatMap((path) => quantity(textAt(after, `spec.${path}`)) ?? [])[0] ?? NaN;

/** Without a limit, only the request and a gigabyte beside the buffers are counted on. */
const fitsMemory: Condition = (name, transition) => {
  const { was, is } = transition;
  const limit = firstQuantity(transition, 'resources.limits.memory');
  const request = firstQuantity(transition, 'resources.requests.memory');
  const memory = limit || Math.max(request || 0, 1024 * MEGABYTE + is.amount('shared_buffers'));
  return is.amount(name) <= was.amount(name) || !exhaustsMemory(is, name, memory);
};

/** WAL may take half of its volume. */
const fitsVolume =
  (least: number): Condition =>
  (name, transition) => {
    const sizes = ['walStorage', 'storage'].flatMap((volume) => [
      `${volume}.size`,
      `${volume}.pvcTemplate.resources.requests.storage`,
    ]);
    const half = firstQuantity(transition, ...sizes) / 2;
    return within(least, Math.max(half, transition.was.amount(name)))(name, transition);
  };

const HOUR = 60 * MINUTE;

const HARMLESS: readonly (readonly [names: RegExp, when: Condition])[] = [
  // Logging and statistics.
  [/^log_(?!\w+_stats$)/, always],
  [/^(auto_explain|pg_stat_statements)\.|^pgaudit\.log_/, always],
  [/^pgaudit\.log$/, (name, { is }) => audited(is.text(name)).length > 0],
  [/^track_(functions|\w+_timing)$/, always],
  [/^(application_name|client_min_messages|compute_query_id|checkpoint_warning)$/, always],
  [/^(update_process_title|stats_fetch_consistency|md5_password_warnings)$/, always],

  // The planner.
  [/_cost$|^(effective_cache_size|cursor_tuple_fraction|constraint_exclusion)$/, always],
  [/^(jit|geqo\w*|plan_cache_mode|enable_partitionwise_\w+|min_parallel_\w+)$/, always],
  [/^enable_/, becomes('on')],
  [/^default_statistics_target$/, within(10, 10_000)],
  [/^(from|join)_collapse_limit$/, within(1, 20)],
  [/^(effective|maintenance)_io_concurrency$|^io_(workers|combine_limit)$/, always],
  [/^max_parallel_(workers\w*|maintenance_workers)$/, within(0, 64)],

  // Memory and disk.
  [new RegExp(`^(${[...TAKEN_AT_ONCE.keys()].join('|')})$`), fitsMemory],
  [/^hash_mem_multiplier$/, within(1, 8)],
  [/^temp_file_limit$/, within(1024 * MEGABYTE, Infinity, -1)],
  [/^max_wal_size$/, fitsVolume(256 * MEGABYTE)],
  [/^min_wal_size$/, fitsVolume(0)],
  [/^wal_keep_size$/, fitsVolume(128 * MEGABYTE)],
  [/^(wal_compression|default_toast_compression|bgwriter_\w+|\w+_flush_after)$/, always],
  [/^checkpoint_timeout$/, within(MINUTE, HOUR)],
  [/^checkpoint_completion_target$/, within(0.5, 1)],

  // Vacuum.
  [/^autovacuum_\w+_scale_factor$/, within(0, 0.5)],
  [/^autovacuum_(vacuum|vacuum_insert|analyze)_threshold$/, within(0, 1e6)],
  [/^autovacuum_vacuum_max_threshold$/, within(1e4, Infinity, -1)],
  [/^autovacuum_naptime$/, within(SECOND, 10 * MINUTE)],
  [/^autovacuum_max_workers$/, within(2, 16)],
  [/^(autovacuum_)?vacuum_cost_delay$/, within(0, 20, -1)],
  [/^(autovacuum_)?vacuum_cost_limit$/, within(100, 10_000, -1)],
  [/^vacuum_cost_page_/, within(0, 50)],

  // Timeouts.
  [
    /^(statement|transaction|idle_in_transaction_session)_timeout$/,
    within(2 * SECOND, Infinity, 0),
  ],
  [/^lock_timeout$/, within(100, Infinity, 0)],
  [/^idle_session_timeout$/, within(MINUTE, Infinity, 0)],
  [/^deadlock_timeout$/, within(100, MINUTE)],
  [/^(authentication|wal_sender|wal_receiver)_timeout$/, within(5 * SECOND, 10 * MINUTE)],
  [/^max_standby_\w+_delay$/, within(10 * SECOND, 15 * MINUTE)],
  [/^(tcp_keepalives_\w+|client_connection_check_interval)$/, always],
  [
    /^archive_timeout$/,
    (name, transition) =>
      !archiveOf(transition.after) || within(30 * SECOND, Infinity)(name, transition),
  ],

  // Towards more safety. What weakens one of these has been reported as a harm.
  [/^(fsync|full_page_writes|autovacuum|track_counts|track_activities)$/, becomes('on')],
  [/^(hot_standby_feedback|sync_replication_slots)$/, becomes('on')],
  [/^(zero_damaged_pages|ignore_checksum_failure|exit_on_error|log_\w+_stats)$/, becomes('off')],
  [/^password_encryption$/, becomes('scram-sha-256')],
  [/^synchronous_commit$/, (name, { was }) => was.value(name) !== 'remote_apply'],
];

/** For a change that is no harm and needs no restart. */
export function isTuning(name: string, transition: Transition): boolean {
  const { is } = transition;
  const isValid = is.definition(name)
    ? !is.given.has(name) || is.value(name) !== undefined
    : name.startsWith('pgaudit.');
  return isValid && HARMLESS.some(([names, when]) => names.test(name) && when(name, transition));
}
