// What `keelson report --format json` prints. The other formats show the same.
import type { Objectives } from '../../charts/schema/drill';
import type { ArchiveReport } from '../postgres/manage-archives/report-archives';
import type { DrillRecord, StoredRecord } from '../records/format';
import type { SnapshotRecord } from '../session/snapshot-store';

/** Worst first. The last two and the first are the outcome of the last drill. */
export const FINDINGS = [
  'failed',
  'unread',
  'nothing-to-restore',
  'no-backups',
  'hole',
  'backup-lacks-files',
  'overdue',
  'objective-missed',
  'not-drilled',
  'incomplete',
  'passed',
] as const;

export type Finding = (typeof FINDINGS)[number];

export interface UnreadPart {
  readonly part: 'records' | 'record' | 'backups' | 'journal' | 'replica' | 'environment';
  /** Keelson's own words. A store's answer may quote a key or a signed URL. */
  readonly why: string;
}

/** How long a database may go without a drill. */
export interface Allowance {
  readonly seconds: number;
  readonly from: 'replica' | 'backup-schedule' | 'default';
  readonly replica?: string;
}

export interface Stretch {
  readonly from: string;
  /** Absent if it has not ended. */
  readonly until?: string;
}

export interface Hole extends Stretch {
  readonly archive: string;
  /** The first segment that is missing. */
  readonly wal: string;
}

export interface FailedDrill {
  readonly drill: DrillRecord;
  /** The first later drill with each of these outcomes. */
  readonly nextPassed?: Pick<DrillRecord, 'id' | 'endedAt' | 'backup'>;
  readonly nextIncomplete?: FailedDrill['nextPassed'];
}

export type StoredArchive = Omit<ArchiveReport, 'points'>;

/** What the store holds today: archives for PostgreSQL, and snapshots for etcd. */
export interface Holdings {
  readonly archives: readonly StoredArchive[];
  readonly snapshots: readonly Pick<SnapshotRecord, 'name' | 'takenAt' | 'revision' | 'keys'>[];
  /** Snapshots that are not verified, or no longer match their record. */
  readonly doubtful: readonly string[];
}

/** Lists are oldest first. `store` and `periodsWithoutDrill` are absent if they are unknown. */
export interface DatabaseEvidence {
  readonly kind: 'postgres' | 'etcd';
  readonly name: string;
  readonly namespace: string;
  /** Worst first, and never empty. */
  readonly findings: readonly Finding[];
  readonly unread: readonly UnreadPart[];
  /** Today's. */
  readonly objectives?: Objectives;
  /** Absent if it is not backed up. */
  readonly allowance?: Allowance;
  /** Its first backup or record, or the start of the period if that is later. */
  readonly from: string;
  readonly store?: Holdings & { readonly holes: readonly Hole[] };
  /** These two may be from before the period. Today's objectives are compared with the second. */
  readonly lastDrill?: DrillRecord;
  readonly lastTimedDrill?: DrillRecord;
  /** With `unread`, these three have only what could be read. */
  readonly drills: readonly DrillRecord[];
  readonly failures: readonly FailedDrill[];
  readonly restores: readonly Exclude<StoredRecord, DrillRecord>[];
  /** Longer than the allowance, with no drill that passed or was incomplete. */
  readonly periodsWithoutDrill?: readonly Stretch[];
}

export interface Period {
  readonly since: string;
  readonly until: string;
}

export interface Evidence extends Period {
  readonly version: 1;
  readonly environment: string;
  /** The release that made it. */
  readonly keelson: string;
  readonly unread: readonly UnreadPart[];
  /** Worst first, etcd clusters included. */
  readonly databases: readonly DatabaseEvidence[];
}
