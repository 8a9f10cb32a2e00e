import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { BundleReference } from '../../constructs/base/upstream-bundle';
import type { Login } from '../../constructs/postgres/database-identity';
import type { Fields, Manifest } from '../../core/manifest';
import type { Problem } from '../../core/problem';
import type { Objectives } from '../schema/drill';
import type { Environment } from '../schema/environment';
import type { SqlCheck } from '../schema/restore';
import type { DeclaredReplica } from './declared-replica';
import type { EtcdPlan } from './etcd-plan';
import type { History } from './history';
import type { SyncPlan } from './replica-plan';
import type { SnapshotPlan } from './snapshots';

type UnitRole =
  'cert-manager' | 'operator' | 'plugin' | 'database' | 'etcd' | 'replica' | 'app' | 'support';

/** What is applied together: one cdk8s chart, and one folder of the GitOps tree. */
export interface Unit {
  readonly name: string;
  readonly role: UnitRole;
  /** The settings that it comes from, such as `databases.orders`. */
  readonly path: string;
  /** Earlier units that must work first. */
  readonly dependsOn: readonly string[];
  readonly bundles: readonly BundleReference[];
  readonly secrets: readonly SecretRequest[];
  /** In the order of their waves. */
  readonly objects: readonly Manifest[];
  /** Each override that was merged into one of them. */
  readonly overridden?: readonly { readonly object: string; readonly fields: Fields }[];
}

/** All that operations know of a database. Plain data, since it passes through Pulumi's state. */
export interface DatabasePlan {
  readonly environment: string;
  readonly name: string;
  readonly namespace: string;
  readonly major: number;
  /** The application's database. */
  readonly database: string;
  readonly owner: Login;
  /** Every managed password, the owner's first. */
  readonly logins: readonly Login[];
  readonly serverCaSecret: string;
  readonly history: History;
  /** Superseded Clusters that stay, hibernated, and those to be deleted. */
  readonly kept: readonly string[];
  readonly retire: readonly string[];
  readonly checks: readonly SqlCheck[];
  readonly objectives?: Objectives;
  readonly sidecarImage: string;
  readonly backupBeforeChange: boolean;
  readonly volumeSnapshots?: SnapshotPlan;
  /** Its unit's objects, the current generation among them. */
  readonly objects: readonly Manifest[];
  readonly secrets: readonly SecretRequest[];
  /** Where a copy's source lives, if it is one of ours. */
  readonly copiedFrom?: {
    readonly name: string;
    readonly namespace: string;
    /** The copy may start from one of its volume snapshots. */
    readonly hasSnapshots?: true;
  };
}

/** All that follows from an environment: its objects, and the plans for its operations. */
export interface Rendering {
  readonly environment: Environment;
  /** Each comes after all that it depends on. */
  readonly units: readonly Unit[];
  /** The folders with the objects of Flux or Argo CD, which only the tree holds. */
  readonly reconcilers: readonly Unit[];
  readonly databases: readonly DatabasePlan[];
  readonly etcd: readonly EtcdPlan[];
  /** Whether Keelson or pgro restores them. */
  readonly replicas: readonly DeclaredReplica[];
  readonly sync: SyncPlan;
  readonly warnings: readonly Problem[];
}
