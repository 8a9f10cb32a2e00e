import type { Fields, SecretKey } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import {
  type Archive,
  archivePlugin,
  type RecoveryTarget,
} from '../../upstream/cnpg/cluster-manifest';
import { literal } from '../../upstream/kubernetes/pod-spec';
import { keySelector } from '../stores/object-store';
import type { DatabaseIdentity } from './database-identity';

/** A PostgreSQL server somewhere else. */
export interface RemoteServer {
  readonly host: string;
  readonly port?: number;
  readonly user: string;
  /** @default 'postgres' */
  readonly database?: string;
  /** @default 'verify-full' when `sslRootCert` is given, else 'require' */
  readonly sslMode?: string;
  readonly password?: SecretKey;
  readonly sslCert?: SecretKey;
  readonly sslKey?: SecretKey;
  readonly sslRootCert?: SecretKey;
}

export interface InitdbOptions {
  readonly encoding?: string;
  readonly locale?: string;
  readonly localeProvider?: 'libc' | 'icu' | 'builtin';
  readonly localeCollate?: string;
  readonly localeCType?: string;
  readonly icuLocale?: string;
  readonly builtinLocale?: string;
  /** @default true */
  readonly dataChecksums?: boolean;
  /** In megabytes. @default 16 */
  readonly walSegmentSize?: number;
  /** Run once by the superuser in the application's database. */
  readonly sql?: readonly string[];
  /** The same, in `postgres`. */
  readonly postgresSql?: readonly string[];
  /** The same, in `template1`. */
  readonly templateSql?: readonly string[];
}

export interface LogicalImport {
  readonly from: RemoteServer;
  /** `microservice` loads one database into the application's; `monolith` keeps their names. */
  readonly type: 'microservice' | 'monolith';
  readonly databases: readonly string[];
  readonly roles?: readonly string[];
  readonly schemaOnly?: boolean;
  readonly sql?: readonly string[];
  readonly pgDumpOptions?: readonly string[];
  readonly pgRestoreOptions?: readonly string[];
}

export type Bootstrap =
  | { readonly kind: 'initdb'; readonly options?: InitdbOptions; readonly import?: LogicalImport }
  | { readonly kind: 'pg_basebackup'; readonly from: RemoteServer }
  | { readonly kind: 'recovery'; readonly from: Archive; readonly target?: RecoveryTarget }
  /** Follows a database elsewhere, by streaming, through its archive, or both, until promoted. */
  | {
      readonly kind: 'standby';
      readonly server?: RemoteServer;
      readonly archive?: Archive;
      readonly promoted?: boolean;
    };

/** The entry of `externalClusters` that the data comes from. */
export const ORIGIN = 'origin';

export function externalServer(server: RemoteServer): Fields {
  return {
    connectionParameters: {
      host: server.host,
      port: server.port?.toString(),
      user: server.user,
      dbname: server.database ?? 'postgres',
      sslmode: server.sslMode ?? (server.sslRootCert ? 'verify-full' : 'require'),
    },
    password: keySelector(server.password),
    sslCert: keySelector(server.sslCert),
    sslKey: keySelector(server.sslKey),
    sslRootCert: keySelector(server.sslRootCert),
  };
}

export function origin(server?: RemoteServer, archive?: Archive): Fields[] {
  return [
    {
      name: ORIGIN,
      ...(server && externalServer(server)),
      plugin: archive && archivePlugin(archive),
    },
  ];
}

// The operator passes these statements as container arguments, where the kubelet would turn the
// `$$` of a function body into `$`.
function statements(sql?: readonly string[]): string[] | undefined {
  return unlessEmpty(sql?.map(literal));
}

function initdb({ sql, postgresSql, templateSql, ...options }: InitdbOptions = {}): Fields {
  return {
    ...options,
    dataChecksums: options.dataChecksums ?? true,
    postInitApplicationSQL: statements(sql),
    postInitSQL: statements(postgresSql),
    postInitTemplateSQL: statements(templateSql),
  };
}

function logicalImport(load: LogicalImport): Fields {
  return {
    source: { externalCluster: ORIGIN },
    type: load.type,
    databases: load.databases,
    roles: load.roles,
    schemaOnly: load.schemaOnly,
    postImportApplicationSQL: load.sql,
    pgDumpExtraOptions: load.pgDumpOptions,
    pgRestoreExtraOptions: load.pgRestoreOptions,
  };
}

/** The `bootstrap`, `externalClusters` and `replica` fields of a Cluster. */
export function bootstrapFields(bootstrap: Bootstrap, identity: DatabaseIdentity): Fields {
  // Always all three: a recovery's defaults are `app`, whatever the source had.
  const application = {
    database: identity.database,
    owner: identity.owner.username,
    secret: { name: identity.owner.secret },
  };
  const copied = { ...application, source: ORIGIN };
  switch (bootstrap.kind) {
    case 'initdb': {
      const load = bootstrap.import && logicalImport(bootstrap.import);
      return {
        bootstrap: { initdb: { ...application, ...initdb(bootstrap.options), import: load } },
        externalClusters: bootstrap.import && origin(bootstrap.import.from),
      };
    }
    case 'pg_basebackup':
      return { bootstrap: { pg_basebackup: copied }, externalClusters: origin(bootstrap.from) };
    case 'recovery':
      return {
        bootstrap: { recovery: { ...copied, recoveryTarget: bootstrap.target } },
        externalClusters: origin(undefined, bootstrap.from),
      };
    case 'standby':
      return {
        bootstrap: bootstrap.archive ? { recovery: copied } : { pg_basebackup: copied },
        externalClusters: origin(bootstrap.server, bootstrap.archive),
        replica: { enabled: !bootstrap.promoted, source: ORIGIN },
      };
  }
}
