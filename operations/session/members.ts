import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';

export type MemberReading =
  | { readonly member: string; readonly keys: number; readonly hash: number }
  /** What etcd answered instead, such as that the revision is in the future or compacted. */
  | { readonly member: string; readonly fault: string };

export interface EtcdMembers {
  /** Asks each member itself for the number of keys at a revision, and for the hash up to it. */
  read(
    plan: EtcdPlan,
    cluster: EtcdClusterManifest,
    members: readonly string[],
    revision: number,
  ): Promise<MemberReading[]>;
}
