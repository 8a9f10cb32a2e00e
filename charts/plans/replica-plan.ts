// All that operations know of replicas. Plain data: it passes through Pulumi's state and a CronJob.
import type { Manifest } from '../../core/manifest';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';
import type { Objectives } from '../schema/drill';
import type { Intent } from '../schema/intents';
import type { SqlCheck } from '../schema/restore';
import type { ReportIdentity } from './declared-replica';
import type { Expiry } from './snapshots';
import type { StoreOwner } from './store-owner';

/** A replica that Keelson itself restores and refreshes, on CloudNativePG. */
export interface ReplicaPlan extends Omit<Intent, 'resources' | 'serviceAnnotations'> {
  readonly version: 1;
  readonly kind: 'replica';
  /** A plan that an earlier release stored has none. */
  readonly environment?: string;
  readonly key: string;
  readonly name: string;
  readonly namespace: string;
  readonly intent: string;
  /** Six fields, seconds first, with no `H` left. */
  readonly schedule: string;
  readonly major: number;
  readonly source: Archive;
  /** The Cluster that writes the archive, if it is ours. Its Backup objects show when there is newer data. */
  readonly writer?: { readonly cluster: string; readonly namespace: string };
  /** A copy may start from one of the writer's volume snapshots. */
  readonly hasSnapshots?: true;
  /** Exactly this backup. Without it, the newest and all the WAL after it. */
  readonly backup?: string;
  readonly waits?: string;
  readonly withheld?: string;
  /** It may be served only while the worklist has its entry. */
  readonly needsEntry?: true;
  /** The application's. Without it, the largest. */
  readonly database?: string;
  /** Of the data, for a backup that does not record its size. */
  readonly sourceSize?: string;
  readonly checks: readonly SqlCheck[];
  readonly physicalChecks?: boolean;
  /** In seconds: how far back a drill goes. Without it, to the first backup. */
  readonly window?: number;
  readonly objectives?: Objectives;
  /** The database whose store takes a drill's records. A CronJob in another namespace gets none. */
  readonly owner?: StoreOwner;
  /** A drill on demand, of which nothing is deployed, runs as its database. */
  readonly borrowedAccount?: string;
  readonly discardSchemas: readonly string[];
  readonly timeoutMinutes?: number;
  /** `--timeout`, which does not grow with the backup. */
  readonly limitMinutes?: number;
  readonly carryMinutes: number;
  readonly reportAs: ReportIdentity;
  readonly sidecarImage: string;
  /** The ObjectStore, and the Cluster from which each copy is made. That one is never applied. */
  readonly objects: readonly Manifest[];
}

export interface Endpoint {
  readonly url: string;
  /** With any of `authorization`, `tls.crt`, `tls.key` and `ca.crt`. */
  readonly secret?: { readonly name: string; readonly namespace: string };
}

export interface SyncSettings {
  readonly maxInFlight: number;
  /** Where reports are posted, by a name under which each report remembers its delivery. */
  readonly reportTo: Readonly<Record<string, Endpoint>>;
  /** Where Keelson's own worklist is, if it has a URL. */
  readonly worklist?: Endpoint;
}

/** All that `keelson sync` knows of an environment. */
export interface SyncPlan extends SyncSettings {
  readonly replicas: readonly ReplicaPlan[];
}

/** The CronJob's argument. Each plan is in a ConfigMap beside its replica. */
export interface SyncJob extends SyncSettings {
  readonly version: 1;
  readonly replicas: readonly { readonly name: string; readonly namespace: string }[];
  /** Of the databases whose volume snapshots it expires. */
  readonly snapshots?: readonly Expiry[];
}
