import { MAX_CLUSTER_NAME } from '../../core/names';
import { CHOICES, RULES, shortName } from '../../core/value-rules';
import {
  byKind,
  either,
  mapOf,
  notAllowed,
  required,
  type Shape,
  together,
} from '../base/check-props';
import {
  ANNOTATION_RULES,
  ANY_MAP,
  LABEL_RULES,
  NAME_RULES,
  PARAMETER_RULES,
  PLACEMENT_RULES,
  POD_RULES,
  SECRET_KEY_RULES,
  SPREAD_RULES,
  VOLUME_RULES,
} from '../base/common-rules';
import type { Bootstrap, InitdbOptions, LogicalImport, RemoteServer } from './cluster-bootstrap';
import { DatabaseIdentity } from './database-identity';
import type { ClusterReference, PostgresClusterProps, Role } from './postgres-cluster-props';

export const REFERENCE_RULES: Shape<ClusterReference> = {
  ...NAME_RULES,
  labels: LABEL_RULES,
  restoreId: RULES.line,
};

const ARCHIVE_RULES = {
  objectStore: required(RULES.objectName),
  serverName: required(RULES.serverName),
};

const SERVER_RULES: Shape<RemoteServer> = {
  host: required(RULES.line),
  port: RULES.port,
  user: required(RULES.identifier),
  database: RULES.identifier,
  sslMode: CHOICES.sslMode,
  password: SECRET_KEY_RULES,
  sslCert: SECRET_KEY_RULES,
  sslKey: SECRET_KEY_RULES,
  sslRootCert: SECRET_KEY_RULES,
};

const INITDB_RULES: Shape<InitdbOptions> = {
  encoding: RULES.line,
  locale: RULES.line,
  localeCollate: RULES.line,
  localeCType: RULES.line,
  icuLocale: RULES.line,
  builtinLocale: RULES.line,
  localeProvider: CHOICES.localeProvider,
  dataChecksums: RULES.flag,
  walSegmentSize: CHOICES.walSegmentSize,
  sql: [RULES.text],
  postgresSql: [RULES.text],
  templateSql: [RULES.text],
};

const IMPORT_RULES: Shape<LogicalImport> = {
  from: required(SERVER_RULES),
  type: required(CHOICES.importType),
  databases: required([RULES.identifier]),
  roles: [RULES.identifier],
  schemaOnly: RULES.flag,
  sql: [RULES.text],
  pgDumpOptions: [RULES.line],
  pgRestoreOptions: [RULES.line],
};

const BOOTSTRAP_RULES = together<Bootstrap>(
  byKind<Bootstrap>({
    initdb: { options: INITDB_RULES, import: IMPORT_RULES },
    pg_basebackup: { from: required(SERVER_RULES) },
    recovery: {
      from: required(ARCHIVE_RULES),
      target: {
        backupID: RULES.line,
        exclusive: RULES.flag,
        targetImmediate: RULES.flag,
        targetLSN: RULES.lsn,
        targetName: RULES.identifier,
        targetTLI: RULES.line,
        targetTime: RULES.line,
        targetXID: RULES.line,
      },
    },
    standby: { server: SERVER_RULES, archive: ARCHIVE_RULES, promoted: RULES.flag },
  }),
  (given) =>
    given.kind === 'standby' && !given.server && !given.archive
      ? ['follows nothing; give "server", "archive" or both']
      : [],
);

const ROLE_RULES: Shape<Role> = {
  name: required(RULES.identifier),
  login: RULES.flag,
  superuser: RULES.flag,
  createdb: RULES.flag,
  createrole: RULES.flag,
  replication: RULES.flag,
  bypassrls: RULES.flag,
  inherit: RULES.flag,
  inRoles: [RULES.identifier],
  connectionLimit: RULES.connectionLimit,
  comment: RULES.line,
  ensure: CHOICES.ensure,
};

const INSTANCE_VOLUME_RULES = { ...VOLUME_RULES, selector: LABEL_RULES };

/** What a replica's copies have in common with any Cluster. */
export const INSTANCE_RULES = {
  ...POD_RULES,
  image: required(
    either(
      'use an image such as "registry.example.org/postgresql:17", or { kind, name, major }',
      RULES.image,
      {
        kind: required(CHOICES.catalogKind),
        name: required(RULES.objectName),
        major: required(RULES.postgresMajor),
      },
    ),
  ),
  postgresUser: RULES.userId,
  storage: required(INSTANCE_VOLUME_RULES),
  placement: { ...PLACEMENT_RULES, ...SPREAD_RULES },
  parameters: PARAMETER_RULES,
  preloadLibraries: [RULES.line],
  podLabels: LABEL_RULES,
} as const;

export const CLUSTER_RULES: Shape<PostgresClusterProps> = {
  ...INSTANCE_RULES,
  identity: required((given, at) =>
    given instanceof DatabaseIdentity ? [] : notAllowed(at, given, 'use a DatabaseIdentity'),
  ),
  name: shortName(MAX_CLUSTER_NAME),
  instances: RULES.instances,
  walStorage: INSTANCE_VOLUME_RULES,
  pgHba: [RULES.line],
  pgIdent: [RULES.line],
  ldap: ANY_MAP,
  synchronous: either('use true, false or { number }', RULES.flag, {
    number: required(RULES.synchronousReplicas),
    method: CHOICES.synchronousMethod,
    dataDurability: CHOICES.dataDurability,
    failoverQuorum: RULES.flag,
  }),
  roles: [ROLE_RULES],
  update: { strategy: CHOICES.updateStrategy, method: CHOICES.updateMethod },
  hibernate: RULES.flag,
  bootstrap: BOOTSTRAP_RULES,
  publishers: mapOf<RemoteServer>(RULES.line, SERVER_RULES),
  archive: ARCHIVE_RULES,
  snapshotClass: RULES.objectName,
  restoreId: RULES.line,
  adopted: ANY_MAP,
  env: mapOf(RULES.variableName, RULES.string),
  podAnnotations: ANNOTATION_RULES,
  logLevel: CHOICES.logLevel,
  queryConfigMaps: [RULES.objectName],
};
