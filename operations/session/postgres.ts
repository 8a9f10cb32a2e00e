import type { SqlCheck } from '../../charts/schema/restore';
import type { Labels } from '../../core/manifest';
import type { PodRef } from '../kubernetes/api';
import type { RestorePoint } from './listing';
import type { Tables } from './tables';

export const POSTGRES_CONTAINER = 'postgres';

/** Where a marker went: once `segment` is in the store, so is every earlier commit. */
export interface FlushedWal {
  readonly marker: string;
  readonly segment: string;
  readonly systemId: string;
}

export interface ServerState {
  readonly inRecovery: boolean;
  /** It is a standby that gets its WAL from a server. */
  readonly streaming: boolean;
  readonly archiveMode: string;
  readonly subscriptionWorkers: number;
  /** It has read a changed parameter that only a restart applies. */
  readonly pendingRestart: boolean;
  readonly systemId: string;
  /** How far a standby has replayed. */
  readonly replayedLsn?: string;
  /** The history file of its timeline, whose last line says where recovery stopped. */
  readonly history?: string;
  /** The last WAL segment that this server has archived. */
  readonly lastArchived?: string;
}

/** What the files of a server say, whether or not it runs. */
export interface DiskState {
  /** It stopped cleanly as a primary, so no commit can follow its last checkpoint. */
  readonly shutDown: boolean;
  /** Its processes are there. After the last checkpoint they stay until the archiver is done. */
  readonly running: boolean;
  readonly checkpointLsn: string;
  readonly timeline: number;
  readonly segmentBytes: number;
  /** WAL files that wait to be archived. */
  readonly unarchived: number;
}

/** A replica, as the server that feeds it sees it. */
export interface Standby {
  readonly name: string;
  readonly streaming: boolean;
  /** The WAL that it has yet to replay. */
  readonly lagBytes: number;
}

/** Values for `postgresql.auto.conf`, which wins over the operator's files. `null` removes one. */
export type Overrides = Readonly<Record<string, string | null>>;

export interface LoginAttempt {
  /** The name that the server's certificate must bear. */
  readonly host: string;
  /** Connects to the pod itself instead of resolving `host`. */
  readonly direct: boolean;
  /** An answer from a standby counts as a refusal. */
  readonly primary?: boolean;
  readonly database: string;
  readonly username: string;
  readonly password: string;
  readonly ca: string;
}

/** SQL and files, reached through an instance's pod. */
export interface Postgres extends Tables {
  /** Commits a marker, and only then closes its WAL segment. */
  flushWal(pod: PodRef, marker: string): Promise<FlushedWal>;
  hasMarker(pod: PodRef, marker: string): Promise<boolean>;
  createRestorePoint(pod: PodRef, name: string): Promise<RestorePoint>;
  /** The xid is as the WAL has it, without an epoch. */
  hasCommitted(pod: PodRef, xid: number): Promise<boolean>;
  rollBackPrepared(pod: PodRef, xid: number): Promise<void>;
  checkpoint(pod: PodRef): Promise<void>;
  /** Sets a value only while the Cluster is a standby, so that a late call changes nothing. */
  alterSystem(pod: PodRef, settings: Overrides): Promise<void>;
  state(pod: PodRef): Promise<ServerState>;
  disk(pod: PodRef): Promise<DiskState>;
  standbys(pod: PodRef): Promise<Standby[]>;
  /** Those of these parameters that are not in effect, and any other that awaits a restart. */
  unapplied(pod: PodRef, parameters: Labels): Promise<UnappliedSetting[]>;
  /**
   * Whether a promoted server took over right after its predecessor's shutdown checkpoint, which no
   * commit can follow. Nothing when that WAL can no longer be read.
   */
  followsShutdown(pod: PodRef): Promise<boolean | undefined>;
  /** Runs read-only. Resolves to what went wrong, or to nothing when it returned one `true`. */
  check(pod: PodRef, check: Required<SqlCheck>): Promise<string | undefined>;
  /** Resolves to the name of the Cluster that answered, or to why none did. */
  login(pod: PodRef, attempt: LoginAttempt): Promise<{ cluster: string } | { refusal: string }>;
}

export interface UnappliedSetting {
  readonly name: string;
  readonly awaits: 'file' | 'reload' | 'restart' | 'correction';
}
