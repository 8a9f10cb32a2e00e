export * from './charts/environment/define-environment';
export type { EtcdPlan } from './charts/plans/etcd-plan';
export type { Problem } from './core/problem';
export * from './charts/environment/postgres-database';
export type { Route } from './charts/postgres/connections';
export { render } from './charts/environment/render';
export type { DatabasePlan, Rendering, Unit } from './charts/plans/rendering';
export type { ReplicaPlan, SyncPlan } from './charts/plans/replica-plan';
export type { Environment } from './charts/schema/environment';
export type { TemplateContext } from './charts/schema/template';
export { Alerts, type AlertsProps } from './constructs/monitoring/alerts';
export { Application, type ApplicationProps } from './constructs/apps/application';
export {
  BarmanCloudPlugin,
  type BarmanCloudPluginProps,
} from './constructs/operators/barman-cloud-plugin';
export { CertManager, type CertManagerProps } from './constructs/operators/cert-manager';
export {
  CloudNativePgOperator,
  type CloudNativePgOperatorProps,
} from './constructs/operators/cloudnative-pg-operator';
export type { DatabaseConnection } from './constructs/postgres/database-connection';
export { DatabaseIdentity } from './constructs/postgres/database-identity';
export type { DatabaseIdentityProps } from './constructs/postgres/identity-props';
export { DeletionGuard, type DeletionGuardProps } from './constructs/policies/deletion-guard';
export { EtcdCluster } from './constructs/etcd/etcd-cluster';
export type { EtcdClusterProps } from './constructs/etcd/etcd-props';
export type { SnapshotFolder, SnapshotJob } from './upstream/etcd/etcd-manifest';
export type { EtcdSnapshotScheduleProps } from './constructs/etcd/etcd-props';
export { EtcdOperator, type EtcdOperatorProps } from './constructs/operators/etcd-operator';
export * from './constructs/etcd/etcd-snapshot-schedule';
export { type SecretRequest, secretsIn } from './constructs/base/generated-secret';
export * from './constructs/policies/generation-policy';
export { InClusterStore, type InClusterStoreProps } from './constructs/stores/in-cluster-store';
export * from './constructs/postgres/logical-database';
export type { Manifest } from './core/manifest';
export { NetworkPolicy, type NetworkPolicyProps } from './constructs/base/network-policy';
export { ObjectStore, type ObjectStoreProps } from './constructs/stores/object-store';
export { PgroOperator, type PgroOperatorProps } from './constructs/operators/pgro-operator';
export {
  PostgresPhysicalReplica,
  type PostgresPhysicalReplicaProps,
} from './constructs/replicas/pgro-replica';
export { PodMonitor, type PodMonitorProps } from './constructs/monitoring/pod-monitor';
export { Pooler, type PoolerProps } from './constructs/postgres/pooler';
export { PostgresCluster } from './constructs/postgres/postgres-cluster';
export type * from './constructs/postgres/postgres-cluster-props';
export { Replica, type ReplicaProps } from './constructs/replicas/replica';
export { ScheduledBackup, type ScheduledBackupProps } from './constructs/postgres/scheduled-backup';
export {
  ScheduledSnapshot,
  type ScheduledSnapshotProps,
} from './constructs/postgres/volume-snapshots';
export * from './constructs/stores/static-volumes';
export { TerdutServer, type TerdutServerProps } from './constructs/apps/terdut-server';
export { type BundleReference, bundlesIn, patchBundle } from './constructs/base/upstream-bundle';

// The types that props refer to, so that a program can name them.
export type { ApplicationProbe } from './constructs/apps/application';
export type { TerdutSettings } from './constructs/apps/terdut-server';
export type { AgentSchedule } from './constructs/base/agent-cron-job';
export type { Peer, Traffic } from './constructs/base/network-policy';
export type { StoreIdentity } from './constructs/base/store-identity';
export type {
  BundlePatch,
  KeptBundleProps,
  PatchTarget,
  UpstreamBundle,
} from './constructs/base/upstream-bundle';
export type {
  EtcdOptions,
  EtcdPlacement,
  EtcdStorage,
  RootPassword,
} from './constructs/etcd/etcd-props';
export type { EtcdTls } from './constructs/etcd/etcd-tls';
export type { Alert, AlertName } from './constructs/monitoring/alerts';
export type { CertManagerPart } from './constructs/operators/cert-manager';
export type { TailscaleSidecar } from './constructs/operators/pgro-operator';
export type { Guarded } from './constructs/policies/deletion-guard';
export type {
  Bootstrap,
  InitdbOptions,
  LogicalImport,
  RemoteServer,
} from './constructs/postgres/cluster-bootstrap';
export type { VariableValue, Variables } from './constructs/postgres/database-connection';
export type { Login } from './constructs/postgres/database-identity';
export type {
  AdoptedIdentity,
  ExtraService,
  PasswordSource,
  ServerTls,
} from './constructs/postgres/identity-props';
export type { ClusterReference } from './constructs/postgres/postgres-cluster-props';
export type { BackupTarget } from './constructs/postgres/scheduled-backup';
export type { Synchronous } from './constructs/postgres/synchronous';
export type { PhysicalSource, SnapshotFilter } from './constructs/replicas/pgro-replica';
export type { Tablespace } from './constructs/replicas/replica';
export type { InClusterStoreAddress } from './constructs/stores/in-cluster-store';
export type {
  AzureCredential,
  DataCompression,
  StoreAccess,
  Transfer,
} from './constructs/stores/object-store';
export type {
  Fields,
  Labels,
  Namespaced,
  ObjectMeta,
  ObjectType,
  SecretKey,
} from './core/manifest';
export type { Archive, RecoveryTarget } from './upstream/cnpg/cluster-manifest';
export type * from './upstream/kubernetes/pod-settings';
