// SHOW CONFIG has the defaults, and says what a reload changes. The types are found by trying.
import { execFileSync } from 'node:child_process';
import { LAB, starts, withPgBouncer } from './program';

/** From CloudNativePG's webhook for Poolers. No CRD lists them. */
const ALLOWED = `application_name_add_host auth_type auth_user autodb_idle_timeout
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

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** PgBouncer does not list its choices. `ldap` came with 1.25. */
const CHOICES: Readonly<Record<string, readonly string[]>> = {
  auth_type: ['hba', 'scram-sha-256', 'md5', 'cert', 'ldap', 'pam', 'plain', 'trust', 'any'],
  client_tls_sslmode: SSL_MODES,
  server_tls_sslmode: SSL_MODES,
};

function show(folder: string, what: string): string[][] {
  const login = ['-h', folder, '-p', '6432', '-U', 'pgbouncer', 'pgbouncer'];
  const output = execFileSync(`${LAB}/postgres/bin/psql`, ['-XAt', '-c', `SHOW ${what}`, ...login]);
  return `${output}`.split('\n').map((row) => row.split('|'));
}

async function typeOf(name: string): Promise<string> {
  // Without TLS, PgBouncer does not look at ciphers and protocols, which are text.
  const takes = (value: string): Promise<boolean> =>
    starts({ server_tls_sslmode: 'disable', [name]: value });
  if (name in CHOICES) return 'choice';
  if (await takes('word')) return 'text';
  return (await takes('1.5')) ? 'seconds' : 'integer';
}

/** One that this PgBouncer is too old for is taken to be text. */
export async function catalogue(): Promise<{ version: string; parameters: object }> {
  const shown = await withPgBouncer({ auth_type: 'any' }, (folder) => ({
    version: show(folder, 'VERSION').flat().join(''),
    rows: show(folder, 'CONFIG'),
  }));
  if (!shown) throw new Error('PgBouncer does not start');
  const parameters: Record<string, object> = {};
  for (const name of ALLOWED) {
    // PgBouncer has no default for some, and shows the value that it starts with.
    const [, value, given, changeable] = shown.rows.find(([key]) => key === name) ?? [];
    parameters[name] = {
      type: changeable ? await typeOf(name) : 'text',
      default: given || value || '',
      ...(name in CHOICES && { values: CHOICES[name] }),
      ...(changeable === 'no' && { needsRestart: true }),
    };
  }
  return { version: shown.version, parameters };
}
