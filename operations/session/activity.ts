import type { PodRef } from '../kubernetes/api';

/** What a pod that fills or recovers a volume has done so far. */
export interface VolumeActivity {
  /** In its data directory and tablespaces, without WAL. */
  readonly bytes: number;
  /** The segment that it replays, or waits for. */
  readonly segment?: string;
  /** Changes with any other work, such as syncing files or building an index. */
  readonly other: string;
}

export interface BackupActivity {
  /** How much Barman has read, and how much there is. */
  readonly bytes: number;
  readonly totalBytes: number;
  /** WAL files that wait to be archived. A backup ends only once its own are. */
  readonly unarchived: number;
}

/** Neither the operator nor Barman reports progress. Each resolves to nothing if it cannot look. */
export interface Activity {
  ofVolume(pod: PodRef, container: string): Promise<VolumeActivity | undefined>;
  ofBackup(pod: PodRef): Promise<BackupActivity | undefined>;
}
