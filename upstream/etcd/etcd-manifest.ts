import type { Fields, Immutable, Manifest } from '../../core/manifest';
import type * as crds from '../generated/crds';
import type { ImagePull } from '../kubernetes/pod-settings';

export const ETCD_CLIENT_PORT = 2379;

/** The operator's own labels. */
export const ETCD_LABELS = {
  cluster: 'etcd-operator.cozystack.io/cluster',
  role: 'etcd-operator.cozystack.io/role',
} as const;

/** The folder of an S3 bucket that holds one cluster's snapshots. */
export interface SnapshotFolder {
  readonly endpoint: string;
  readonly bucket: string;
  /** With no slash at either end. */
  readonly prefix: string;
  /** @default none is passed on */
  readonly region?: string;
  readonly forcePathStyle: boolean;
  /** In the cluster's namespace, with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. */
  readonly credentialsSecret: string;
}

export function snapshotKey({ prefix }: SnapshotFolder, snapshot: string): string {
  return `${prefix}/${snapshot}.db`;
}

/** The operator reads `key` as a prefix when it saves, and as the exact object when it restores. */
export function snapshotLocation(folder: SnapshotFolder, snapshot?: string): Fields {
  const { endpoint, bucket, region, forcePathStyle, credentialsSecret } = folder;
  const key = snapshot === undefined ? folder.prefix : snapshotKey(folder, snapshot);
  const credentialsSecretRef = { name: credentialsSecret };
  return { s3: { endpoint, bucket, key, region, forcePathStyle, credentialsSecretRef } };
}

/** All that taking a snapshot needs. A CronJob passes it, as JSON, to `keelson agent snapshot`. */
export interface SnapshotJob {
  readonly version: 1;
  /** For the commands that a failure prints. @default a placeholder */
  readonly environment?: string;
  readonly name: string;
  readonly namespace: string;
  readonly folder: SnapshotFolder;
  /** How many of the newest to keep. @default all */
  readonly keep?: number;
  /** Snapshots that a restore or a copy names, which retention never removes. */
  readonly pinned: readonly string[];
}

/** All that a drill needs. A CronJob passes it, as JSON, to `keelson agent drill`. */
export interface DrillJob extends Pick<SnapshotJob, 'version' | 'name' | 'namespace' | 'folder'> {
  readonly environment: string;
  readonly commandImage: string;
  readonly etcdImage: string;
  readonly imagePull: ImagePull;
  /** The Secret with root's password. @default authentication is off */
  readonly rootSecret?: string;
  /** In seconds. */
  readonly objectives?: { readonly recoveryPoint?: number; readonly recoveryTime?: number };
}

/** The CRD has a default for `replicas`, and Keelson renders it. */
export type EtcdClusterSpec = Immutable<crds.EtcdClusterSpec & { replicas: number }>;

export interface EtcdClusterManifest extends Manifest {
  readonly spec: EtcdClusterSpec;
}
