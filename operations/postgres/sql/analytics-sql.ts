import { ANALYTICS_USER } from '../../../core/names';
import { ApiError, type ClusterApi, type CommandResult, type PodRef } from '../../kubernetes/api';
import { POSTGRES_CONTAINER } from '../../session/postgres';
import { block, PSQL, runSql, sqlName, sqlText } from './psql';

export const USER = sqlName(ANALYTICS_USER);
export const USER_ID = `${sqlText(USER)}::regrole`;

const asOptions = (settings: string[]): string => settings.map((item) => `-c ${item}`).join(' ');

/** Given on connecting, these outrank whatever the source had set for a role or a database. */
export const SESSION_OPTIONS = asOptions([
  'statement_timeout=0',
  'lock_timeout=0',
  'idle_in_transaction_session_timeout=0',
  'idle_session_timeout=0',
  'default_transaction_read_only=off',
  'default_transaction_isolation=read\\ committed',
  'standard_conforming_strings=on',
  'search_path=pg_catalog,pg_temp',
  'role=none',
  'client_min_messages=error',
  // A statement whose client was killed must not keep its locks.
  'client_connection_check_interval=500',
]);

/** Keeps the source's event triggers from firing, and statements with passwords out of the log. */
const SUPERUSER_OPTIONS = asOptions([
  'session_replication_role=replica',
  'log_statement=none',
  'log_min_duration_statement=-1',
  'log_min_duration_sample=-1',
  'log_transaction_sample_rate=0',
  'log_min_error_statement=panic',
]);

/** Unknown before PostgreSQL 17, where asking for it on connecting would be refused. */
export const NO_TRANSACTION_LIMIT = block(`BEGIN
  PERFORM set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout';
END`);

/** Opens a transaction and locks the role comments, which all databases share. */
export const LOCK_ROLE_COMMENTS = 'BEGIN; LOCK pg_shdescription IN SHARE ROW EXCLUSIVE MODE;';

/** Ends a psql script without an error, and rolls back its open transaction. */
export function quitIf(variable: string): string {
  return `\\if :${variable}\n\\quit\n\\endif`;
}

/** Sets a variable for the programs that a psql script starts. */
export function setVariable(name: string, value: string): string {
  const quoted = value.replaceAll('\\', '\\\\').replaceAll("'", "''").replaceAll('\n', '\\n');
  return `\\setenv ${name} '${quoted}'`;
}

/** Runs a psql script as the superuser. It comes through standard input, so may hold secrets. */
export async function runScript(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  script: string,
  wrapper: readonly string[] = [],
): Promise<CommandResult> {
  const command = [
    'env',
    `PGDATABASE=${database}`,
    `PGOPTIONS=${SESSION_OPTIONS} ${SUPERUSER_OPTIONS}`,
    'PGCLIENTENCODING=UTF8',
    ...wrapper,
    ...PSQL,
    // Otherwise an error quotes its statement.
    '--set=VERBOSITY=terse',
    '--file=-',
  ];
  const input = `${NO_TRANSACTION_LIMIT}\n${script}\n`;
  const result = await api.exec(pod, POSTGRES_CONTAINER, command, input);
  if (!result.succeeded && result.errors.includes('connection to server was lost')) {
    throw new ApiError(0, `PostgreSQL in ${pod.name} ended the session`);
  }
  // Throws a retryable error if the script failed because the server is down.
  if (!result.succeeded) await runSql(api, pod, database, 'SELECT');
  return result;
}

const TIME_LIMIT = `timeout --kill-after=5 "$0" "$@"; code=$?
if [ $code = 124 ]; then printf '\\ntimed-out true\\n'; fi
exit $code`;

/** A prefix for a command. The minimum is there because `timeout 0` means no limit. */
export function timeLimit(seconds: number): string[] {
  return ['sh', '-c', TIME_LIMIT, String(Math.max(seconds, 0.001))];
}

export const timedOut = ({ output }: CommandResult): boolean => /^timed-out true$/m.test(output);

interface ShellScript {
  readonly script: string;
  readonly args: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  readonly login: Readonly<Record<'host' | 'user' | 'password' | 'database', string>>;
  readonly seconds: number;
}

/** Runs PostgreSQL's clients against another pod. The password comes through standard input. */
export function runShell(
  api: ClusterApi,
  pod: PodRef,
  { script, args, variables, login, seconds }: ShellScript,
): Promise<CommandResult> {
  const all = {
    ...variables,
    PGHOST: login.host,
    PGUSER: login.user,
    PGDATABASE: login.database,
    PGOPTIONS: SESSION_OPTIONS,
    PGCLIENTENCODING: 'UTF8',
    PGSSLMODE: 'require',
    PGCONNECT_TIMEOUT: '10',
  };
  const command = [
    ...['env', ...Object.entries(all).map((pair) => pair.join('=')), ...timeLimit(seconds)],
    ...['sh', '-c', `PGPASSWORD=$(cat); export PGPASSWORD\n${script}`, 'sh', ...args],
  ];
  return api.exec(pod, POSTGRES_CONTAINER, command, login.password);
}

/**
 * Every grant that allows a write, as the `privilege`, `object` and `grantee` of a GRANT statement,
 * with the object's `schema`. A grant is `usable` if it applies to the analytics user.
 */
export const WRITE_GRANTS = `
  SELECT privilege_type || columns AS privilege, kind, kind || ' ' || name AS object, schema,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee,
    is_grantable AS grantable, grantee = 0 OR pg_has_role(${USER_ID}, grantee, 'MEMBER') AS usable,
    grantee = owner AS owned
  FROM (
    SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass::text, '',
      relnamespace, relowner,
      coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
    FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relpersistence <> 't'
      AND oid <> 'pg_settings'::regclass
    UNION ALL
    SELECT 'TABLE', c.oid::regclass::text, format(' (%I)', attname), relnamespace, relowner, attacl
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE attacl IS NOT NULL AND NOT attisdropped AND relpersistence <> 't'
    UNION ALL
    SELECT 'SCHEMA', quote_ident(nspname), '', oid, nspowner,
      coalesce(nspacl, acldefault('n', nspowner))
    FROM pg_namespace
    UNION ALL
    SELECT 'DATABASE', quote_ident(datname), '', 0, datdba, datacl
    FROM pg_database WHERE datname = current_database()
    UNION ALL
    SELECT 'ROUTINE', oid::regprocedure::text, '', 0, proowner,
      coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc WHERE prosecdef OR pronamespace = 'pg_catalog'::regnamespace
      AND proname ~ '^(lo_(creat|from_bytea|put|truncate|unlink|import|export)|lowrite)'
  ) objects (kind, name, columns, schema, owner, acl), aclexplode(acl)
  WHERE privilege_type NOT IN ('SELECT', 'CONNECT', 'TEMPORARY')
    AND (kind, privilege_type) <> ('SCHEMA', 'USAGE')`;
