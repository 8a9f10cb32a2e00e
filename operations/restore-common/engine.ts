import type { Rendering } from '../../charts/plans/rendering';
import type { Manifest } from '../../core/manifest';
import type { RestoreRecord } from '../journal/journal';
import type { Request, TableRequest, UndoDecision } from '../journal/requests';
import type { Live } from '../kubernetes/api';
import { Failure } from '../session/failure';
import type { Plan } from '../session/plan';
import type { Session } from '../session/session';
import type { RestoreFlags, RestoreRequest } from './flags';

export interface RunOptions {
  readonly table?: TableRequest;
  /** Goes on past a pause. */
  readonly proceed?: boolean;
  /** For an undo that has shown its rows. */
  readonly decided?: UndoDecision;
}

/** What `converge` would do now. */
export interface PendingWork {
  readonly restore?: {
    readonly description: string;
    readonly resuming?: RestoreRecord;
    /** The checks that need no write and no lock. Resolves to what they found. */
    readonly dryRun: () => Promise<string>;
  };
  readonly adopting?: boolean;
  /** The Clusters that would be deleted. */
  readonly retiring?: readonly string[];
}

/** What PostgreSQL and etcd do differently. A "cluster" is a Cluster or an EtcdCluster. */
export interface Engine<P extends Plan = Plan> {
  plannedCluster(plan: P): Manifest;
  /** Whether a cluster is in service. */
  isServed(session: Session, plan: P): Promise<boolean>;

  /** Refuses faulty flags, without asking the cluster. */
  checkFlags(flags: RestoreFlags, plan: P): void;
  requestFrom(session: Session, plan: P, flags: RestoreFlags): Promise<RestoreRequest>;
  requestsOf(plan: P, table?: TableRequest): Request[];
  /** For an engine whose history also holds major upgrades. */
  lastUpgrade?(plan: P): string | undefined;
  requireNoUpgradeAfter?(plan: P, active?: RestoreRecord): void;

  pendingWork(session: Session, plan: P, table?: TableRequest): Promise<PendingWork>;
  /** Must come before the cluster is applied. Resolves to the restore that it ran, if any. */
  converge(session: Session, plan: P, options?: RunOptions): Promise<RestoreRecord | undefined>;
  /** For an engine whose restores can pause. */
  pauseNotice?(plan: P, record: RestoreRecord): string;
  /** Ends the restore that is under way, and says in its record what state that leaves. */
  abort(session: Session, plan: P): Promise<RestoreRecord>;

  /** What it needs, given that the planned cluster does not exist. */
  needOfAbsent(session: Session, plan: P): Promise<'start' | 'restore' | 'adopt' | 'nothing'>;
  /** Lets it start empty only when nothing shows that it ever held data. */
  requireFirstStart(session: Session, plan: P): Promise<void>;
  /** Asks the store whether the last restore has run, since the journal may be lost too. */
  requireNotRestoredYet(session: Session, plan: P): Promise<void>;
  /** A cluster that a tree got past admission, and that cannot have any data yet. */
  uncheckedCluster(session: Session, plan: P, rendering: Rendering): Promise<Live | undefined>;
  /** What such a cluster owns, and must be gone before the next one is created. */
  ownedObjects?(session: Session, plan: P): Promise<Live[]>;
  /** Refuses a cluster that admission keeps from starting, and that may have data. */
  requireNotHeld?(plan: P, live: Live): void;
}

export const WITHDRAW = 'Remove its entry from the file, if it is there';

/** For a cluster that is gone with its backups: repeating its last restore would hide that loss. */
export function requireNeverRestored(
  fault: string,
  last: Pick<RestoreRecord, 'id' | 'mode'> | undefined,
  fix: string,
): void {
  if (!last) return;
  const next = last.mode === 'copy' ? 'To copy again, give "copyOf" a new id' : fix;
  throw new Failure(
    'ArchiveExists',
    `${fault}. Keelson will not repeat restore "${last.id}". ${next}`,
  );
}
