// Everything here is a public contract: a changed name or selector replaces a user's object.
import { createHash } from 'node:crypto';

export const LABELS = {
  /** On everything that belongs to a database, across its generations. */
  database: 'keelson.dev/database',
  /** `true` on the pods of the one generation that the stable Services lead to. */
  serving: 'keelson.dev/serving',
  pooler: 'keelson.dev/pooler',
  /** On a Secret that we made, and may therefore renew or keep in step. */
  generated: 'keelson.dev/generated',
  /** On a connection's Secret: the environment that keeps it. */
  connection: 'keelson.dev/connection-v1',
  journal: 'keelson.dev/journal',
  /** On everything that belongs to an etcd cluster, its journal and our own pods included. */
  etcd: 'keelson.dev/etcd',
  /** On everything that belongs to a replica, its copies included. */
  replica: 'keelson.dev/replica',
  /** On the ConfigMaps that tell of the last drill: the database or etcd cluster. */
  drillsOf: 'keelson.dev/drills-of-v1',
  /** On a deletion guard: the namespace of what it guards. */
  guards: 'keelson.dev/guards',
  /** On a pod of our own that runs to its end: what it does. */
  task: 'keelson.dev/task',
  /** On a volume that a restore in place has kept: that restore. */
  retainedBy: 'keelson.dev/retained-by',
  cluster: 'cnpg.io/cluster',
  instance: 'cnpg.io/instanceName',
  instanceRole: 'cnpg.io/instanceRole',
  podRole: 'cnpg.io/podRole',
} as const;

export const WORKLIST_LABELS = {
  /** The environment whose worklist owns the namespace. */
  owner: 'keelson.dev/worklist',
  replica: 'keelson.dev/worklist-replica',
  server: 'keelson.dev/worklist-server',
} as const;

export const ANNOTATIONS = {
  /** Rendered: the restore that this Cluster must have come from. */
  generation: 'keelson.dev/generation',
  /** Rendered: this Cluster existed before the file, so nothing may create it. */
  adopted: 'keelson.dev/adopted',
  /** Rendered: the environment that admission names when it refuses this Cluster or EtcdCluster. */
  renderedFor: 'keelson.dev/rendered-for-v1',
  /** The mark. Never rendered: only the restore that created the Cluster writes it. */
  restore: 'keelson.dev/restore',
  /** Never rendered: the restore that took this Cluster out of service. */
  supersededBy: 'keelson.dev/superseded-by',
  /** Nothing that reconciles the object may delete or replace it. */
  protected: 'keelson.dev/protected',
  /** Never rendered: `<uid>/<generation>`, which lets that one object past the deletion guard. */
  deletable: 'keelson.dev/deletable-v1',
  /** On a journal: a restore has taken, or is taking, the first generation's place. */
  restored: 'keelson.dev/restored',
  /** Never rendered: what a replica's Cluster holds, once it has been put into service. */
  copy: 'keelson.dev/copy',
  /** Pulumi's bridge writes it, so that an object that leaves the file is still known to be ours. */
  deployedBy: 'keelson.dev/environment',
  /** The environment whose Pulumi stack may take the object over. The bridge or the user writes it. */
  appliedBy: 'keelson.dev/applied-by-v1',
  /** On a volume that was released: the claim whose data is still on it. */
  heldData: 'keelson.dev/held-data-v1',
  /** Never rendered: the archive that a Cluster may move to as its major changes. */
  nextArchive: 'keelson.dev/next-archive',
  /** On a replica's account: a JSON list. */
  persistentSchemas: 'keelson.dev/persistent-schemas',
  /** Never rendered: the process that aborted a restore of this Cluster. */
  aborted: 'keelson.dev/aborted',
  /** Never rendered: an EtcdCluster's own UID, which lets it go on from an earlier one's snapshots. */
  accepted: 'keelson.dev/accepted-v1',
  /** Never rendered: the command read the store before it created this EtcdCluster. */
  checked: 'keelson.dev/checked-v1',
  /** The user's, on an ApplicationSet: Argo CD is set to preserve a restore's hold everywhere. */
  preservesHold: 'keelson.dev/preserves-hold-v1',
  /** Rendered: the ceilings of a Cluster's volumes, as in `storage=1Ti,walStorage=100Gi`. */
  growTo: 'keelson.dev/grow-to-v1',
  /** On a claim: when it last grew, and what keeps it from growing now. */
  growth: 'keelson.dev/growth-v1',
  /** On a claim: another one, which is being made again at a larger size. */
  remaking: 'keelson.dev/remaking-v1',
  hibernation: 'cnpg.io/hibernation',
  fenced: 'cnpg.io/fencedInstances',
} as const;

/** What Kubernetes allows. */
export const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

export const BARMAN_PLUGIN = 'barman-cloud.cloudnative-pg.io';
export const POSTGRES_PORT = 5432;
export const MAX_CLUSTER_NAME = 50;
/** A snapshot adds 21 characters and its Job 9 more, and a Job's name is a label value. */
export const MAX_ETCD_NAME = 33;

/** Each copy adds 9 characters. */
export const MAX_REPLICA_NAME = MAX_CLUSTER_NAME - 9;
export const ANALYTICS_USER = 'analytics';
/** Reads the persistent schemas from the old copy, for the new one. */
export const READER_USER = 'keelson_carrier';

export function shortHash(data: Buffer | string): string {
  return createHash('sha256').update(data).digest('hex').slice(0, 8);
}

/** Shortens a name that is too long, keeping it distinct. */
export function fitName(name: string, limit = 63): string {
  if (name.length <= limit) return name;
  return `${name.slice(0, limit - 9).replace(/-+$/, '')}-${shortHash(name)}`;
}

/** A PostgreSQL identifier as part of an object name; different identifiers stay different. */
export function slug(identifier: string): string {
  if (/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(identifier)) return identifier;
  const words = identifier.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [...words, shortHash(identifier)].join('-');
}

/** Names that outlive every generation of a database. */
export const stableNames = {
  readService: (database: string): string => `${database}-read`,
  poolerService: (database: string, pooler: string): string =>
    fitName(`${database}-pooler-${pooler}`),
  extraService: (database: string, service: string): string => fitName(`${database}-${service}`),
  ownerSecret: (database: string): string => `${database}-owner`,
  superuserSecret: (database: string): string => `${database}-superuser`,
  roleSecret: (database: string, role: string): string => fitName(`${database}-role-${slug(role)}`),
  adminKeySecret: (database: string): string => `${database}-admin-key`,
  caSecret: (database: string): string => `${database}-ca`,
  serverTlsSecret: (database: string): string => `${database}-tls`,
  sourceStore: (database: string): string => `${database}-source`,
  etcdJournal: (etcd: string): string => `${etcd}-etcd-restores`,
  etcdService: (etcd: string): string => `${etcd}-voters`,
  etcdSchedule: (etcd: string): string => `${etcd}-etcd-snapshots`,
  etcdDrills: (etcd: string): string => `${etcd}-etcd-drills`,
  etcdRootSecret: (etcd: string): string => `${etcd}-etcd-root`,
  etcdTlsSecret: (etcd: string, use: string): string => `${etcd}-etcd-${use}-tls`,
  connections: (database: string): string => `${database}-connections`,
  /** The CronJob that grows its volumes, with its account and role. */
  disks: (database: string): string => fitName(`${database}-disks`, 52),
  journal: (database: string): string => `${database}-restores`,
  /** The replica that a database's `drill` stands for. */
  drill: (database: string): string => fitName(`${database}-drill`, MAX_REPLICA_NAME),
  lastDrill: (owner: string): string => `${owner}-last-drill`,
  /** Exists while the last drill has missed an objective. */
  objectiveMissed: (owner: string): string => `${owner}-objective-missed`,
} as const;

/** What CloudNativePG generates for a Cluster that names none, and deletes with it. */
export const operatorNames = {
  ownerSecret: (cluster: string): string => `${cluster}-app`,
  superuserSecret: (cluster: string): string => `${cluster}-superuser`,
  caSecret: (cluster: string): string => `${cluster}-ca`,
} as const;

/** Names of the objects that cannot be repointed, and so belong to one Cluster. */
export const generationNames = {
  pooler: (cluster: string, pooler: string): string => fitName(`${cluster}-pgbouncer-${pooler}`),
  // CloudNativePG appends a 15-character time stamp, and uses the result as a label value.
  schedule: (cluster: string, schedule: string): string => fitName(`${cluster}-${schedule}`, 48),
  database: (cluster: string, database: string): string => fitName(`${cluster}-${slug(database)}`),
  /** A Publication or a Subscription. */
  inDatabase: (cluster: string, database: string, name: string): string =>
    fitName(`${cluster}-${slug(database)}-${slug(name)}`),
  archiveBinding: (cluster: string): string => `${cluster}-keelson-archive`,
} as const;

/** A replica's Service and account bear its own name. */
export const replicaNames = {
  secret: (replica: string): string => `${replica}-creds`,
  archiveRole: (replica: string): string => `${replica}-replica-archive`,
  syncRole: (replica: string): string => `${replica}-replica-sync`,
  /** Rendered, for the CronJob. */
  plan: (replica: string): string => `${replica}-replica-plan`,
  state: (replica: string): string => `${replica}-replica-state`,
  /** Made anew for each report, so that its age, which kube-state-metrics exports, is the report's. */
  lastReport: (replica: string, outcome: 'success' | 'failure'): string =>
    `${replica}-last-${outcome}`,
} as const;

export const REPLICA_PLAN_KEY = 'plan.json';

/** Every way to spell a Service's host name from inside the cluster. */
export function hostNames(service: string, namespace: string, domain = 'cluster.local'): string[] {
  const qualified = `${service}.${namespace}`;
  return [service, qualified, `${qualified}.svc`, `${qualified}.svc.${domain}`];
}

/** Its value is the replica. Not `keelson.dev/replica`, which the copies' own claims have. */
export const DUMP_LABEL = 'keelson.dev/dump-of';
/** Never rendered: what the claim holds, once the dump is whole. */
export const DUMP_ANNOTATION = 'keelson.dev/dump';
