import type { Labels, SecretKey } from '../../core/manifest';
import { POSTGRES_PORT } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { literal } from '../../upstream/kubernetes/pod-spec';
import { byKind, either, mapOf, required } from '../base/check-props';
import { SECRET_KEY_RULES } from '../base/common-rules';
import { URI_PASSWORD_KEY } from '../base/generated-secret';
import type { Login } from './database-identity';

/** Text that stays as it is, a key of a Secret, or text in which the kubelet expands `$(NAME)`. */
export type VariableValue = string | SecretKey | { readonly expand: string };
/** A container's environment, by name. Its order is kept. */
export type Variables = Readonly<Record<string, VariableValue>>;

/** How an application reaches PostgreSQL: by a Service and a login, or by a ready DSN. */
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
  | {
      readonly kind: 'dsn';
      readonly dsn: string | SecretKey;
      /** Becomes `PGPASSWORD`. @default none */
      readonly password?: SecretKey;
    };

export const VARIABLE_RULES = mapOf(
  RULES.variableName,
  either('use text, { secret, key } or { expand }', RULES.string, SECRET_KEY_RULES, {
    expand: required(RULES.string),
  }),
);

export const CONNECTION_RULES = byKind<DatabaseConnection>({
  service: {
    host: required(RULES.line),
    database: required(RULES.identifier),
    login: required({
      username: required(RULES.identifier),
      secret: required(RULES.objectName),
      ours: required(RULES.flag),
    }),
    caSecret: RULES.objectName,
  },
  dsn: {
    dsn: required(either('use one line of text, or { secret, key }', RULES.line, SECRET_KEY_RULES)),
    password: SECRET_KEY_RULES,
  },
});

export const CA_FOLDER = '/etc/keelson/postgres';
const CA_FILE = `${CA_FOLDER}/ca.crt`;

export type ServiceConnection = Extract<DatabaseConnection, { kind: 'service' }>;

interface Address {
  readonly host: string;
  readonly database: string;
  readonly username: string;
  /** Where the client finds the CA. @default the server is not verified */
  readonly caFile?: string;
}

/** `password` is percent-encoded already. */
export function addressUri(
  { host, database, username, caFile }: Address,
  password?: string,
): string {
  const login = [encodeURIComponent(username), password ?? []].flat().join(':');
  const file = caFile?.split('/').map(encodeURIComponent).join('/');
  const query = file ? `?sslmode=verify-full&sslrootcert=${file}` : '';
  return `postgresql://${login}@${host}:${POSTGRES_PORT}/${encodeURIComponent(database)}${query}`;
}

export function addressVariables({ host, database, username, caFile }: Address): Labels {
  return {
    PGHOST: host,
    PGPORT: String(POSTGRES_PORT),
    PGDATABASE: database,
    PGUSER: username,
    ...(caFile && { PGSSLMODE: 'verify-full', PGSSLROOTCERT: caFile }),
  };
}

function addressOf({ host, database, login, caSecret }: ServiceConnection): Address {
  return { host, database, username: login.username, caFile: caSecret && CA_FILE };
}

/** The connection as a DSN in the named variable, with the password beside it in `PGPASSWORD`. */
export function dsnVariables(connection: DatabaseConnection, name: string): Variables {
  if (connection.kind === 'dsn') {
    const { dsn, password } = connection;
    return { [name]: dsn, ...(password && { PGPASSWORD: password }) };
  }
  return {
    [name]: addressUri(addressOf(connection)),
    PGPASSWORD: { secret: connection.login.secret, key: 'password' },
  };
}

/** libpq's variables, and `DATABASE_URL` with the password in it wherever we can encode that. */
export function connectionVariables(connection: DatabaseConnection): Variables {
  const basic = dsnVariables(connection, 'DATABASE_URL');
  if (connection.kind === 'dsn') return basic;
  const { login } = connection;
  const address = addressOf(connection);
  return {
    ...addressVariables(address),
    // The kubelet expands only variables that come earlier.
    ...(login.ours && { DATABASE_URL_PASSWORD: { secret: login.secret, key: URI_PASSWORD_KEY } }),
    ...basic,
    ...(login.ours && {
      DATABASE_URL: { expand: addressUri(address, '$(DATABASE_URL_PASSWORD)') },
    }),
  };
}

export function plainText(value: string | { readonly expand: string }): string {
  return typeof value === 'string' ? literal(value) : value.expand;
}
