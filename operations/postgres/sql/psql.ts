import { ApiError, type ClusterApi, type CommandResult, type PodRef } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { POSTGRES_CONTAINER } from '../../session/postgres';

export const PSQL = [
  'psql',
  '--no-psqlrc',
  '--quiet',
  '--no-align',
  '--tuples-only',
  '--set=ON_ERROR_STOP=1',
];

export function sqlText(text: string): string {
  return `E'${text.replaceAll('\\', '\\\\').replaceAll("'", "''")}'`;
}

export function sqlName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function sqlNames(names: readonly string[]): string {
  return `ARRAY[${names.map(sqlText).join(', ')}]::name[]`;
}

export function block(code: string): string {
  return `DO ${sqlText(code)};`;
}

/** A condition on `pg_database`. A limit of -2 marks a database whose DROP was interrupted. */
export const CONNECTABLE = 'datallowconn AND datconnlimit <> -2';

/** The server is starting, stopping or changing role, so asking again may work. */
const UNAVAILABLE = /connection to server|server closed the connection|terminating connection/;
const PERMANENT = /FATAL: +database .* does not exist/;

/** Runs SQL as the superuser. Throws a retryable error if the server does not answer. */
export async function runSql(
  api: ClusterApi,
  pod: PodRef,
  database: string,
  ...sql: string[]
): Promise<CommandResult> {
  // As a variable, a name is never taken for a connection string; with --command, SQL is never
  // taken for a backslash command unless it starts with one.
  const commands = sql.map((statement) => `--command= ${statement}`);
  const psql = ['env', `PGDATABASE=${database}`, ...PSQL, ...commands];
  const result = await api.exec(pod, POSTGRES_CONTAINER, psql);
  if (!result.succeeded && UNAVAILABLE.test(result.errors) && !PERMANENT.test(result.errors)) {
    throw new ApiError(
      0,
      `PostgreSQL in ${pod.name} does not answer: ${result.errors.split('\n')[0]}`,
    );
  }
  return result;
}

export function outputOf(result: CommandResult, pod: PodRef): string {
  if (result.succeeded) return result.output;
  // Only a signal ends a command without a message, as when its pod is deleted.
  if (!result.errors) throw new ApiError(0, `a command in pod ${pod.name} was interrupted`);
  throw new Failure('SqlFailed', `in pod ${pod.name}: ${result.errors}`);
}
