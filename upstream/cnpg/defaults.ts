// What the API server and the operator fill in. Comparisons leave it out.
import type { Fields, Labels } from '../../core/manifest';
import { normalize } from '../../core/normalize';
import { fieldsAt, valueAt } from '../../core/path';

export const OPERATOR_PARAMETERS: Labels = {
  archive_timeout: '5min',
  dynamic_shared_memory_type: 'posix',
  full_page_writes: 'on',
  logging_collector: 'on',
  log_destination: 'csvlog',
  log_directory: '/controller/log',
  log_filename: 'postgres',
  log_rotation_age: '0',
  log_rotation_size: '0',
  log_truncate_on_rotation: 'false',
  max_parallel_workers: '32',
  max_replication_slots: '32',
  max_worker_processes: '32',
  shared_memory_type: 'mmap',
  shared_preload_libraries: '',
  ssl_max_protocol_version: 'TLSv1.3',
  ssl_min_protocol_version: 'TLSv1.3',
  wal_keep_size: '512MB',
  wal_level: 'logical',
  wal_log_hints: 'on',
  wal_receiver_timeout: '5s',
  wal_sender_timeout: '5s',
};

const VOLUME = { resizeInUseVolumes: true };
const PLUGIN = { enabled: true, isWALArchiver: false };
const PRESENT = { ensure: 'present' };
const RESOURCES = { requests: {}, limits: {} };

const CLUSTER = {
  affinity: { enablePodAntiAffinity: true, podAntiAffinityType: 'preferred', topologyKey: '' },
  backup: {},
  bootstrap: { initdb: { encoding: 'UTF8', localeCollate: 'C', localeCType: 'C' } },
  certificates: {},
  enablePDB: true,
  enableSuperuserAccess: false,
  externalClusters: { plugin: PLUGIN },
  failoverDelay: 0,
  inheritedMetadata: { labels: {}, annotations: {} },
  instances: 1,
  logLevel: 'info',
  managed: {
    roles: {
      ...PRESENT,
      connectionLimit: -1,
      inherit: true,
      login: false,
      superuser: false,
      createdb: false,
      createrole: false,
      replication: false,
      bypassrls: false,
    },
  },
  maxSyncReplicas: 0,
  minSyncReplicas: 0,
  monitoring: { disableDefaultQueries: false, enablePodMonitor: false, tls: { enabled: false } },
  plugins: PLUGIN,
  postgresGID: 26,
  postgresUID: 26,
  postgresql: {
    parameters: OPERATOR_PARAMETERS,
    syncReplicaElectionConstraint: { enabled: false },
    synchronous: { dataDurability: 'required', failoverQuorum: false },
  },
  primaryUpdateMethod: 'restart',
  primaryUpdateStrategy: 'unsupervised',
  probes: {
    liveness: { isolationCheck: { enabled: true, connectionTimeout: 1000, requestTimeout: 1000 } },
  },
  replicationSlots: {
    highAvailability: { enabled: true, slotPrefix: '_cnpg_' },
    synchronizeReplicas: { enabled: true },
    updateInterval: 30,
  },
  resources: RESOURCES,
  smartShutdownTimeout: 180,
  startDelay: 3600,
  stopDelay: 1800,
  storage: VOLUME,
  switchoverDelay: 3600,
  tablespaces: { storage: VOLUME, temporary: false },
  walStorage: VOLUME,
};

/** The entry of a list stands for each of its items. */
const DEFAULTS: Readonly<Record<string, Fields>> = {
  Cluster: CLUSTER,
  Database: { ...PRESENT, databaseReclaimPolicy: 'retain', extensions: PRESENT, schemas: PRESENT },
  ObjectStore: {
    configuration: { wal: {}, data: {}, s3Credentials: { inheritFromIAMRole: false } },
    instanceSidecarConfiguration: {
      logLevel: 'info',
      retentionPolicyIntervalSeconds: 1800,
      resources: RESOURCES,
    },
  },
  Pooler: {
    instances: 1,
    type: 'rw',
    monitoring: { enablePodMonitor: false },
    pgbouncer: { paused: false, poolMode: 'session', parameters: {} },
    template: { metadata: { labels: {} }, spec: { containers: { resources: RESOURCES } } },
  },
  ScheduledBackup: { suspend: false },
};

/** The operator adds its own queries, and sets `archive_mode` by the Cluster's role. */
const ignored = (key: string | number, value: unknown): boolean =>
  typeof key === 'number'
    ? valueAt(value, 'name') === 'cnpg-default-monitoring'
    : key === 'archive_mode';

export function withoutDefaults(kind: string, spec: unknown): Fields {
  return fieldsAt(normalize(spec, { defaults: DEFAULTS[kind], ignored }), []);
}
