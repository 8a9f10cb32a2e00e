import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { Labels } from '../../core/manifest';
import type { SnapshotFolder } from '../../upstream/etcd/etcd-manifest';
import type { FileSelection } from './store-files';

/** What the bytes of a snapshot say. */
export interface SnapshotFacts {
  readonly bytes: number;
  /** `sha256:<hex>` of the whole object. */
  readonly checksum: string;
  /** The revision that it was taken at, and the keys that exist there. */
  readonly revision: number;
  readonly keys: number;
}

/** Stored as `<name>.json` beside `<name>.db` once that is verified, so it outlives the cluster. */
export interface SnapshotRecord extends SnapshotFacts {
  readonly version: 1;
  readonly name: string;
  /** The exact object. */
  readonly uri: string;
  readonly etcdVersion: string;
  /** Whether authentication was on. */
  readonly auth: boolean;
  /** It holds no write from after this. */
  readonly takenAt: string;
  /** The restore that had made the cluster, which shows after a total loss that it has run. */
  readonly generation?: string;
  /** Of the EtcdCluster. Earlier releases did not record it. */
  readonly clusterUid?: string;
  /** A safety snapshot of a cluster that may lack the data of the snapshots before it. */
  readonly startedAnew?: true;
}

export interface SnapshotListing {
  /** Those whose object is there with the recorded size, oldest first. */
  readonly records: readonly SnapshotRecord[];
  /** Names with an object but no sound record, or a record but no object of its size. */
  readonly doubtful: readonly string[];
}

export type Examination =
  | {
      readonly facts: SnapshotFacts;
      /** What `etcdutl` counts from. It is below `revision` if compaction removed the newest. */
      readonly lastChange: number;
      readonly record?: SnapshotRecord;
    }
  /** It is missing, truncated, or fails etcd's own checksum. */
  | { readonly fault: string };

/** One folder of snapshots. A store that cannot be read throws; it never looks empty. */
export interface SnapshotStore {
  /** Creates the bucket if it is missing, which the operator's upload does not. */
  ensureBucket(): Promise<void>;
  list(): Promise<SnapshotListing>;
  /** Downloads the whole object. */
  examine(name: string): Promise<Examination>;
  record(record: SnapshotRecord): Promise<void>;
  /** Each object with its record. */
  remove(names: readonly string[]): Promise<void>;
  /** Writes small files into the folder, then returns those of `read` that exist, by name. */
  files(read: FileSelection, write: Labels): Promise<Labels>;
}

export type SnapshotStores = (plan: EtcdPlan, folder: SnapshotFolder) => SnapshotStore;
