import { UserError } from '../../core/problem';

export type Reason =
  | 'ArchiveEndUnconfirmed'
  | 'ArchiveExists'
  | 'ArchiveUnreadable'
  | 'BackupFailed'
  | 'BadCredentials'
  | 'BadSnapshot'
  | 'ClusterUnhealthy'
  | 'ConcurrentRestore'
  | 'DamagedBackup'
  | 'DamagedPage'
  | 'DamagedWal'
  | 'ForeignCluster'
  | 'HistoryRewritten'
  | 'ImmutableField'
  | 'LossUnconfirmed'
  | 'MissingSecret'
  | 'MissingWal'
  | 'NoCapacity'
  | 'NotSuspended'
  | 'NothingToDo'
  | 'RecoveryFailed'
  | 'SqlFailed'
  | 'Stuck'
  | 'StuckFinalizer'
  | 'TakenOver'
  | 'TargetUnreachable'
  | 'TimedOut'
  | 'VerifyFailed'
  | 'WrongMajorVersion';

/** Why an operation stopped: a reason that scripts can match, the evidence, and the next step. */
export class Failure extends UserError {
  constructor(
    readonly reason: Reason,
    readonly detail: string,
    /** The detail ends with an entry for the file's `restores`. */
    readonly hasEntry = false,
  ) {
    super(`${reason}: ${detail}`);
  }
}
