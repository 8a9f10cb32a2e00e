// The kinds that name a Cluster: Pooler, Database and ScheduledBackup.
import { parseSchedule, SCHEDULE_FORMS } from '../../../core/cron';
import { KINDS } from '../../../core/manifest';
import { BARMAN_PLUGIN } from '../../../core/names';
import { list, show, suggest } from '../../../core/problem';
import type { Fault } from '../../checks/locate';
import { checkEach, repeated, type Rule, warnWhen, when } from '../../checks/rendered';
import * as views from '../../checks/views';
import { localeFaults } from './bootstrap';

const PGBOUNCER_PARAMETERS = `application_name_add_host auth_type auth_user autodb_idle_timeout
  cancel_wait_timeout client_idle_timeout client_login_timeout client_tls13_ciphers
  client_tls_ciphers client_tls_sslmode default_pool_size disable_pqexec dns_max_ttl
  dns_nxdomain_ttl idle_transaction_timeout ignore_startup_parameters listen_backlog
  log_connections log_disconnections log_pooler_errors log_stats max_client_conn max_db_connections
  max_packet_size max_prepared_statements max_user_connections min_pool_size pkt_buf query_timeout
  query_wait_timeout reserve_pool_size reserve_pool_timeout sbuf_loopcnt server_check_delay
  server_check_query server_connect_timeout server_fast_close server_idle_timeout server_lifetime
  server_login_retry server_reset_query server_reset_query_always server_round_robin
  server_tls13_ciphers server_tls_ciphers server_tls_protocols server_tls_sslmode stats_period
  suspend_timeout tcp_defer_accept tcp_keepalive tcp_keepcnt tcp_keepidle tcp_keepintvl
  tcp_socket_buffer tcp_user_timeout track_extra_parameters verbose`.split(/\s+/);

const poolerParameters: Rule<views.Pooler> = ({ spec }) =>
  Object.keys(spec.pgbouncer.parameters ?? {})
    .filter((name) => !PGBOUNCER_PARAMETERS.includes(name))
    .map((name) => {
      const fix = name === 'pool_mode' ? 'use "poolMode"' : suggest(name, PGBOUNCER_PARAMETERS);
      const message = `is not a PgBouncer parameter that CloudNativePG allows; ${fix}`;
      return { at: ['spec', 'pgbouncer', 'parameters', name], message };
    });

const pooler: Rule<views.Pooler> = ({ metadata, spec: { pgbouncer, cluster, monitoring } }) => [
  ...when(metadata.name === cluster.name, 'metadata.name', "is its Cluster's name; use another"),
  ...when(
    !pgbouncer.authQuery !== !(pgbouncer.authQuerySecret ?? pgbouncer.serverTLSSecret),
    'spec.pgbouncer',
    'needs both authQuery and its serverTLSSecret, or neither; give the other',
  ),
  ...when(
    pgbouncer.image && pgbouncer.imageCatalogRef,
    'spec.pgbouncer',
    'has both image and imageCatalogRef; remove one of them',
  ),
  ...when(
    monitoring?.enablePodMonitor && monitoring.tls?.enabled && !pgbouncer.clientTLSSecret,
    'spec.monitoring',
    'TLS with a generated PodMonitor needs a certificate; give "pgbouncer.clientTLSSecret"',
  ),
];

function namedTwice(at: string[], items: readonly { name: string }[] = []): Fault[] {
  const twice = repeated(items.map(({ name }) => name));
  return when(twice.length, at, `has ${list(twice)} twice; remove one`);
}

const database: Rule<views.Database> = ({ spec }) => [
  ...when(
    /^(postgres|template[01])$/.test(spec.name),
    'spec.name',
    `${show(spec.name)} belongs to PostgreSQL, so CloudNativePG does not manage it; ` +
      'use another name',
  ),
  ...localeFaults(spec, 'spec'),
  ...(['extensions', 'schemas', 'fdws', 'servers'] as const).flatMap((key) =>
    namedTwice(['spec', key], spec[key]),
  ),
  ...(['fdws', 'servers'] as const).flatMap((key) =>
    (spec[key] ?? []).flatMap(({ name, options, usage }) => [
      ...namedTwice(['spec', key, name, 'options'], options),
      ...namedTwice(['spec', key, name, 'usage'], usage),
    ]),
  ),
  ...(spec.servers ?? []).flatMap(({ name, fdw, ensure }) =>
    when(
      ensure !== 'absent' && !spec.fdws?.some((wrapper) => wrapper.name === fdw),
      ['spec', 'servers', name],
      `needs the wrapper ${show(fdw)}; declare it in "fdws"`,
    ),
  ),
];

const dropsData: Rule<views.Database> = ({ spec }, { plan }) => [
  // Each generation has its own Database objects, and a restore removes those of the last one.
  ...when(
    plan && spec.databaseReclaimPolicy === 'delete',
    'spec.databaseReclaimPolicy',
    `"delete" would drop ${show(spec.name)} when a restore replaces this object; remove it`,
  ),
  ...warnWhen(spec.ensure === 'absent', 'spec.ensure', `drops ${show(spec.name)} with its data`),
];

const schedule: Rule<views.ScheduledBackup> = ({ spec: { schedule: given } }) => {
  const at = 'spec.schedule';
  if (/^@every (\d+(\.\d+)?[hms])+$/.test(given)) return [];
  const meant = parseSchedule(given);
  if (!meant) return when(true, at, `${show(given)} would never run; ${SCHEDULE_FORMS}`);
  if (!/^@[a-z]+$/.test(given) && meant !== given.toLowerCase().trim().split(/\s+/).join(' ')) {
    const fix = `CloudNativePG reads six fields, seconds first, with Sunday as 0; write "${meant}"`;
    return when(true, at, `${show(given)} is passed on as it is, and ${fix}`);
  }
  return warnWhen(
    !/^\d+ (?!\* )/.test(meant),
    at,
    `${show(given)} starts a backup every minute or more often; check the order of its fields`,
  );
};

const method: Rule<views.ScheduledBackup> = ({ spec }, { plan, rendering }) => {
  const ours =
    plan ??
    rendering.databases.find(({ history }) =>
      history.some(({ generation }) => generation.cluster === spec.cluster.name),
    );
  // Volume snapshots can go beside the plugin's backups, but restores read only the latter.
  if (!ours || (!plan && spec.method === 'volumeSnapshot')) return [];
  return when(
    spec.method !== 'plugin' || spec.pluginConfiguration?.name !== BARMAN_PLUGIN,
    spec.method === 'plugin' ? 'spec.pluginConfiguration' : 'spec.method',
    'would make no backup that can be restored; ' +
      `use method "plugin" with the name "${BARMAN_PLUGIN}"`,
  );
};

export const checkPoolers = checkEach(KINDS.pooler, views.pooler, [poolerParameters, pooler]);
export const checkDatabases = checkEach(KINDS.database, views.database, [database, dropsData]);
export const checkSchedules = checkEach(KINDS.scheduledBackup, views.scheduledBackup, [
  schedule,
  method,
]);
