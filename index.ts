export * from './charts/define-environment';
export type { EtcdPlan } from './charts/etcd-plan';
export { gitopsTree } from './charts/gitops-tree';
export { EnvironmentError, type Problem } from './charts/problem';
export { render } from './charts/render';
export type { DatabasePlan, Rendering, Unit } from './charts/rendering';
export { type Intent, INTENTS } from './charts/replicas/intents';
export type { ReplicaPlan, SyncPlan } from './charts/replicas/plan';
export type { Environment } from './charts/schema/environment';
export type { TemplateContext } from './charts/template';
export { Alerts, type AlertsProps } from './constructs/alerts';
export { Application, type ApplicationProps } from './constructs/application';
export { BarmanCloudPlugin, type BarmanCloudPluginProps } from './constructs/barman-cloud-plugin';
export { CertManager, type CertManagerProps } from './constructs/cert-manager';
export {
  CloudNativePgOperator,
  type CloudNativePgOperatorProps,
} from './constructs/cloudnative-pg-operator';
export { ALERT_POD_LABELS, databaseAlerts } from './constructs/database-alerts';
export type { DatabaseConnection } from './constructs/database-connection';
export { DatabaseIdentity, type DatabaseIdentityProps } from './constructs/database-identity';
export { DeletionGuard, type DeletionGuardProps } from './constructs/deletion-guard';
export { EtcdCluster, type EtcdClusterProps } from './constructs/etcd-cluster';
export type { SnapshotFolder, SnapshotJob } from './constructs/etcd-manifest';
export { EtcdOperator, type EtcdOperatorProps } from './constructs/etcd-operator';
export {
  EtcdSnapshotSchedule,
  type EtcdSnapshotScheduleProps,
} from './constructs/etcd-snapshot-schedule';
export { type SecretRequest, secretsIn } from './constructs/generated-secret';
export { GenerationPolicy, type GenerationPolicyProps } from './constructs/generation-policy';
export { InClusterStore, type InClusterStoreProps } from './constructs/in-cluster-store';
export { LogicalDatabase, type LogicalDatabaseProps } from './constructs/logical-database';
export type { Manifest } from './constructs/manifest';
export { NetworkPolicy, type NetworkPolicyProps } from './constructs/network-policy';
export { ObjectStore, type ObjectStoreProps } from './constructs/object-store';
export { PgroOperator, type PgroOperatorProps } from './constructs/pgro-operator';
export {
  PostgresPhysicalReplica,
  type PostgresPhysicalReplicaProps,
} from './constructs/pgro-replica';
export { PodMonitor, type PodMonitorProps } from './constructs/pod-monitor';
export { Pooler, type PoolerProps } from './constructs/pooler';
export { PostgresCluster } from './constructs/postgres-cluster';
export type { PostgresClusterProps } from './constructs/postgres-cluster-props';
export { Replica, type ReplicaProps } from './constructs/replica';
export { ScheduledBackup, type ScheduledBackupProps } from './constructs/scheduled-backup';
export {
  type StaticVolume,
  StaticVolumes,
  type StaticVolumesProps,
} from './constructs/static-volumes';
export { TerdutServer, type TerdutServerProps } from './constructs/terdut-server';
export { type BundleReference, bundlesIn, patchBundle } from './constructs/upstream-bundle';
