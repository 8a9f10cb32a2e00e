import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Manifest } from '../../core/manifest';
import type { SnapshotFolder, SnapshotJob } from '../../upstream/etcd/etcd-manifest';
import type { ImagePull } from '../../upstream/kubernetes/pod-settings';
import type { Objectives } from '../schema/drill';

/** An entry of `restores`, or `copyOf`. */
export interface EtcdChange {
  readonly id: string;
  readonly mode: 'in-place' | 'copy';
  readonly snapshot: string;
  readonly source: SnapshotFolder;
  readonly timeoutMinutes: number;
}

/** All that operations know of an etcd cluster. Plain data, as it passes through Pulumi's state. */
export interface EtcdPlan {
  readonly kind: 'etcd';
  readonly environment: string;
  readonly name: string;
  readonly namespace: string;
  /** Oldest first. The last one created the EtcdCluster that is rendered. */
  readonly history: readonly EtcdChange[];
  /** Absent when it is not backed up. */
  readonly snapshots?: SnapshotJob;
  readonly objectives?: Objectives;
  /** Admission keeps a tree from starting it. */
  readonly guardsStart?: boolean;
  /** Keelson's own image. Present whenever there are snapshots or a history. */
  readonly commandImage?: string;
  /** The members' image, for its `etcdctl`. */
  readonly etcdImage: string;
  readonly imagePull: ImagePull;
  /** Its unit's objects and Secrets. */
  readonly objects: readonly Manifest[];
  readonly secrets: readonly SecretRequest[];
}
