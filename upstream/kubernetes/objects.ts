// Live objects, typed by Kubernetes' own schema and by the operators' CRDs.
import type * as admission from 'kubernetes-types/admissionregistration/v1';
import type * as apps from 'kubernetes-types/apps/v1';
import type * as batch from 'kubernetes-types/batch/v1';
import type * as core from 'kubernetes-types/core/v1';
import type * as meta from 'kubernetes-types/meta/v1';
import type * as storage from 'kubernetes-types/storage/v1';
import type { Immutable, ObjectOf } from '../../core/manifest';
import type * as crds from '../generated/crds';

export type Claim = ObjectOf<core.PersistentVolumeClaim, 'spec'>;
export type ConfigMap = ObjectOf<core.ConfigMap>;
export type CronJob = ObjectOf<batch.CronJob, 'spec'>;
export type Deployment = ObjectOf<
  apps.Deployment & { spec: { template: { spec: PodSpec } } },
  'spec'
>;
export type Event = ObjectOf<core.Event>;
export type Job = ObjectOf<batch.Job>;
export type Node = ObjectOf<core.Node>;
export type Pod = ObjectOf<core.Pod, 'spec'>;
export type Secret = ObjectOf<core.Secret>;
export type Service = ObjectOf<core.Service, 'spec'>;
export type StorageClass = ObjectOf<storage.StorageClass>;
export type Volume = ObjectOf<
  core.PersistentVolume & { spec: { persistentVolumeReclaimPolicy: string } },
  'spec'
>;
export type WebhookConfiguration = ObjectOf<admission.ValidatingWebhookConfiguration>;

export type Affinity = Immutable<core.Affinity>;
export type ContainerStatus = Immutable<core.ContainerStatus>;
export type NodeTerms = Immutable<core.NodeSelector>;
export type PodSpec = Immutable<core.PodSpec>;
export type Selector = Immutable<meta.LabelSelector>;
export type Webhook = Immutable<admission.ValidatingWebhook>;

type Custom<Spec, Status = never> = ObjectOf<{ spec: Spec; status?: Status }>;

export type Backup = Custom<crds.BackupSpec, crds.BackupStatus>;
export type Certificate = Custom<crds.CertificateSpec, crds.CertificateStatus>;
export type Cluster = Custom<crds.ClusterSpec, crds.ClusterStatus>;
export type Database = Custom<crds.DatabaseSpec, crds.DatabaseStatus>;
export type EtcdCluster = Custom<
  crds.EtcdClusterSpec & { replicas: number },
  crds.EtcdClusterStatus
>;
export type EtcdSnapshot = Custom<unknown, crds.EtcdSnapshotStatus>;
export type ObjectStore = Custom<crds.ObjectStoreSpec, crds.ObjectStoreStatus>;
export type ScheduledBackup = Custom<crds.ScheduledBackupSpec>;

// These two CRDs come with the cluster, not with an operator that Keelson installs.
export type VolumeSnapshot = Custom<unknown, { readyToUse?: boolean; restoreSize?: string }>;
export type VolumeSnapshotClass = ObjectOf<{ driver: string; deletionPolicy: string }>;
