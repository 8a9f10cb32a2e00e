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
  /** @default 5432 */
  readonly port?: number;
  readonly user: string;
  /** @default 'postgres' */
  readonly database?: string;
  /** As libpq's, but not `allow`. @default 'verify-full' when `sslRootCert` is given, else 'require' */
  readonly sslMode?: string;
  /** @default none */
  readonly password?: SecretKey;
  /** @default none */
  readonly sslCert?: SecretKey;
  /** @default none */
  readonly sslKey?: SecretKey;
  /** @default none */
  readonly sslRootCert?: SecretKey;
}

/** They apply only when the Cluster is first created. */
export interface InitdbOptions {
  /** @default 'UTF8' */
  readonly encoding?: string;
  /** @default the operator's */
  readonly locale?: string;
  /** @default 'libc' */
  readonly localeProvider?: 'libc' | 'icu' | 'builtin';
  /** @default the operator's */
  readonly localeCollate?: string;
  /** @default the operator's */
  readonly localeCType?: string;
  /** Needs the provider `icu`. @default none */
  readonly icuLocale?: string;
  /** Needs the provider `builtin`. @default none */
  readonly builtinLocale?: string;
  /** @default true */
  readonly dataChecksums?: boolean;
  /** In megabytes. @default 16 */
  readonly walSegmentSize?: number;
  /** Run once by the superuser in the application's database. @default none */
  readonly sql?: readonly string[];
  /** The same, in `postgres`. @default none */
  readonly postgresSql?: readonly string[];
  /** The same, in `template1`. @default none */
  readonly templateSql?: readonly string[];
}

/** Fills a new Cluster from another server, with `pg_dump` and `pg_restore`. */
export interface LogicalImport {
  readonly from: RemoteServer;
  /** `microservice` loads one database into the application's; `monolith` keeps their names. */
  readonly type: 'microservice' | 'monolith';
  readonly databases: readonly string[];
  /** Only for `monolith`. @default none */
  readonly roles?: readonly string[];
  /** @default false */
  readonly schemaOnly?: boolean;
  /** Run after the import. @default none */
  readonly sql?: readonly string[];
  /** @default none */
  readonly pgDumpOptions?: readonly string[];
  /** @default none */
  readonly pgRestoreOptions?: readonly string[];
}

/** Where a new Cluster's first data comes from. */
export type Bootstrap =
  | {
      readonly kind: 'initdb';
      /** @default checksums, and otherwise the operator's */
      readonly options?: InitdbOptions;
      /** @default it starts empty */
      readonly import?: LogicalImport;
    }
  | { readonly kind: 'pg_basebackup'; readonly from: RemoteServer }
  | {
      readonly kind: 'recovery';
      readonly from: Archive;
      /** @default the end of the archive */
      readonly target?: RecoveryTarget;
    }
  /** Follows a database elsewhere, by streaming, through its archive, or both, until promoted. */
  | {
      readonly kind: 'standby';
      /** @default it only replays `archive` */
      readonly server?: RemoteServer;
      /** @default it only streams from `server` */
      readonly archive?: Archive;
      /** @default false */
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
