// What a change to one of PgBouncer's parameters does to its clients.
import type { Fields } from '../../core/manifest';
import { words } from '../../core/words';
import { parameterNamed, valueOf } from '../../upstream/cnpg/pgbouncer';
import { inWords, type Verdict } from '../edit';

/** Undefined if the effect is not known. */
export type Judgement = Verdict | 'harmless' | undefined;

interface Setting {
  readonly name: string;
  readonly was: string | number;
  readonly is: string | number;
  /** The pool mode after the change is `session`. */
  readonly bySession: boolean;
}

/** They tune logs, the network and idle server connections. No client's work depends on them. */
const HARMLESS = words(`
  application_name_add_host autodb_idle_timeout dns_max_ttl dns_nxdomain_ttl listen_backlog
  log_connections log_disconnections log_pooler_errors log_stats min_pool_size pkt_buf
  reserve_pool_size reserve_pool_timeout sbuf_loopcnt server_check_delay server_fast_close
  server_idle_timeout server_lifetime server_login_retry server_round_robin stats_period
  suspend_timeout tcp_defer_accept tcp_keepalive tcp_keepcnt tcp_keepidle tcp_keepintvl
  tcp_socket_buffer verbose`);

const WAIT = 'clients beyond that wait for a server connection, and fail after query_wait_timeout';

/** What happens at each limit. Zero means none. */
const LIMITS: Readonly<Record<string, string>> = {
  cancel_wait_timeout: 'a request to cancel a query is dropped after that many seconds',
  client_idle_timeout: 'a client that is idle for that many seconds is disconnected',
  client_login_timeout: 'a login that takes more seconds fails',
  default_pool_size: WAIT,
  idle_transaction_timeout: 'a transaction that is idle for that many seconds is rolled back',
  max_client_conn: 'clients beyond that are turned away',
  max_db_connections: WAIT,
  max_packet_size: 'a query or a row of more bytes breaks the connection',
  max_user_connections: WAIT,
  query_timeout: 'a query that runs for more seconds is cancelled',
  query_wait_timeout: 'a client that waits more seconds for a server connection is disconnected',
  server_connect_timeout: 'a connection to PostgreSQL that takes more seconds fails',
  tcp_user_timeout: 'a connection that stalls for more milliseconds is closed',
};

const SSL_MODES = parameterNamed('client_tls_sslmode')?.values ?? [];
const strictness = (mode: string | number): number => SSL_MODES.indexOf(String(mode));

const disruption = (message: string): Verdict => ({ risk: 'disruption', message });
const exposure = (message: string): Verdict => ({ risk: 'exposure', message });

function limitVerdict({ name, was, is, bySession }: Setting): Judgement {
  const [old, next] = [Number(was) || Infinity, Number(is) || Infinity];
  // Transactions share a pool and queue briefly, whereas a session keeps its connection.
  const isShared = LIMITS[name] === WAIT && !bySession;
  if (next >= old || (isShared && old < Infinity && next >= old / 2)) return 'harmless';
  const from = old < Infinity ? `falls from ${was} to` : 'is limited to';
  return disruption(`PgBouncer's ${name} ${from} ${is}: ${LIMITS[name]}.`);
}

function authTypeVerdict({ was, is }: Setting): Judgement {
  if (is === 'trust') return exposure('PgBouncer lets clients in without asking for a password.');
  if (is === 'plain') return exposure('Clients send their passwords to PgBouncer in clear text.');
  if (was === 'cert') return exposure('PgBouncer no longer asks for a client certificate.');
  if (was === 'trust') return disruption('Clients without a password can no longer log in.');
  return ['cert', 'ldap', 'pam'].includes(String(is))
    ? disruption(
        `PgBouncer checks logins by ${is}, so a role's password no longer lets clients in.`,
      )
    : undefined;
}

function clientTlsVerdict({ was, is }: Setting): Judgement {
  // For clients, PgBouncer treats "allow" as "prefer", and "verify-ca" as "verify-full".
  const [old = 0, next = 0] = [was, is].map((mode) => [0, 1, 1, 2, 3, 3][strictness(mode)]);
  if (next === old || (old === 0 && next === 1)) return 'harmless';
  if (next > old) {
    return disruption(
      `PgBouncer turns away clients without ${next > 2 ? 'a certificate' : 'TLS'}.`,
    );
  }
  return exposure(
    next === 0
      ? 'PgBouncer offers no TLS: all traffic is in clear text, and clients that require TLS fail.'
      : `PgBouncer lets in clients without ${next > 1 ? 'a certificate' : 'TLS'}.`,
  );
}

function serverTlsVerdict({ was, is }: Setting): Judgement {
  if (strictness(is) > strictness(was)) return undefined;
  return exposure(
    strictness(is) < strictness('prefer')
      ? 'PgBouncer talks to PostgreSQL without TLS, so it cannot use its own certificate either.'
      : "PgBouncer checks less of PostgreSQL's certificate, so another server can pose as it.",
  );
}

function ignoredVerdict({ was, is }: Setting): Judgement {
  const namesIn = (text: string | number): string[] => `${text}`.match(/[^\s,]+/g) ?? [];
  // The operator adds these two by itself.
  const kept = [...namesIn(is), 'extra_float_digits', 'options'];
  const lost = namesIn(was).filter((name) => !kept.includes(name));
  return lost.length === 0
    ? 'harmless'
    : disruption(`PgBouncer turns away clients that send ${inWords(lost)} as they connect.`);
}

const SPECIAL: Readonly<Record<string, (setting: Setting) => Judgement>> = {
  auth_type: authTypeVerdict,
  client_tls_sslmode: clientTlsVerdict,
  server_tls_sslmode: serverTlsVerdict,
  ignore_startup_parameters: ignoredVerdict,
  disable_pqexec: ({ is }) =>
    is === 0
      ? 'harmless'
      : disruption("From its next start, PgBouncer refuses simple queries, such as psql's."),
  max_prepared_statements: ({ is, bySession }) =>
    is !== 0 || bySession
      ? 'harmless'
      : disruption(
          'PgBouncer no longer tracks prepared statements, so clients that use them fail.',
        ),
  server_reset_query: ({ is, bySession }) =>
    is === '' && bySession
      ? exposure("A client's settings and temporary tables pass to the connection's next client.")
      : undefined,
};

export function parameterVerdict(
  name: string,
  [before, after]: readonly [Fields, Fields],
  bySession: boolean,
): Judgement {
  const known = parameterNamed(name);
  const setting = { name, was: valueOf(before, name), is: valueOf(after, name), bySession };
  if (!known || Number.isNaN(setting.is)) return undefined;
  if (setting.was === setting.is) return 'harmless';
  const verdict = HARMLESS.includes(name)
    ? 'harmless'
    : (name in LIMITS ? limitVerdict : SPECIAL[name])?.(setting);
  if (!known.needsRestart || typeof verdict === 'object') return verdict;
  return {
    risk: 'restart',
    message: `PgBouncer reads ${name} only when it starts, and the operator does not restart it.`,
    advice: "To apply it, delete the Pooler's pods one by one. Each breaks its open connections.",
  };
}
