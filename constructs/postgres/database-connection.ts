import type { SecretKey } from '../../core/manifest';
import { POSTGRES_PORT } from '../../core/names';
import { literal } from '../../upstream/kubernetes/pod-spec';
import { URI_PASSWORD_KEY } from '../base/generated-secret';
import type { Login } from './database-identity';

/** Text that stays as it is, a key of a Secret, or text in which the kubelet expands `$(NAME)`. */
export type VariableValue = string | SecretKey | { readonly expand: string };
export type Variables = Readonly<Record<string, VariableValue>>;

export type DatabaseConnection =
  | {
      readonly kind: 'service';
      readonly host: string;
      readonly database: string;
      /** Its Secret must be in the application's namespace. */
      readonly login: Login;
      /** Verifies the server against `ca.crt` of this Secret. @default encrypted, not verified */
      readonly caSecret?: string;
    }
  | { readonly kind: 'dsn'; readonly dsn: string | SecretKey; readonly password?: SecretKey };

export const CA_FOLDER = '/etc/keelson/postgres';
const CA_FILE = `${CA_FOLDER}/ca.crt`;

type ServiceConnection = Extract<DatabaseConnection, { kind: 'service' }>;

function uri({ host, database, login, caSecret }: ServiceConnection, password = ''): string {
  const user = encodeURIComponent(login.username);
  const query = caSecret ? `?sslmode=verify-full&sslrootcert=${CA_FILE}` : '';
  const path = encodeURIComponent(database);
  return `postgresql://${user}${password}@${host}:${POSTGRES_PORT}/${path}${query}`;
}

/** The connection as a DSN in the named variable, with the password beside it in `PGPASSWORD`. */
export function dsnVariables(connection: DatabaseConnection, name: string): Variables {
  if (connection.kind === 'dsn') {
    const { dsn, password } = connection;
    return { [name]: dsn, ...(password && { PGPASSWORD: password }) };
  }
  return {
    [name]: uri(connection),
    PGPASSWORD: { secret: connection.login.secret, key: 'password' },
  };
}

/** libpq's variables, and `DATABASE_URL` with the password in it wherever we can encode that. */
export function connectionVariables(connection: DatabaseConnection): Variables {
  const basic = dsnVariables(connection, 'DATABASE_URL');
  if (connection.kind === 'dsn') return basic;
  const { host, database, login, caSecret } = connection;
  return {
    PGHOST: host,
    PGPORT: String(POSTGRES_PORT),
    PGDATABASE: database,
    PGUSER: login.username,
    ...(caSecret && { PGSSLMODE: 'verify-full', PGSSLROOTCERT: CA_FILE }),
    // The kubelet expands only variables that come earlier.
    ...(login.ours && { DATABASE_URL_PASSWORD: { secret: login.secret, key: URI_PASSWORD_KEY } }),
    ...basic,
    ...(login.ours && { DATABASE_URL: { expand: uri(connection, ':$(DATABASE_URL_PASSWORD)') } }),
  };
}

export function plainText(value: string | { readonly expand: string }): string {
  return typeof value === 'string' ? literal(value) : value.expand;
}
