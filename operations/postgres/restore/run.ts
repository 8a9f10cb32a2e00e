import type { Recovery } from '../../../charts/plans/history';
import { KINDS } from '../../../core/kinds';
import { LABELS } from '../../../core/names';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import type { RestoreRecord } from '../../journal/journal';
import { JournalledRun, type JournalledStep } from '../../journal/journalled-run';
import type { PostgresStepName } from '../../journal/step-names';
import type { LiveCluster } from '../../kubernetes/live-objects';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { releaseBackup } from './kept-backup';
import type { Restore } from './restore';

export type Step = JournalledStep<Run>;

/** A restore of a PostgreSQL database. */
export class Run extends JournalledRun<Cluster, PostgresStepName> {
  readonly clusterType = KINDS.cluster;
  readonly clusterLabel = LABELS.cluster;

  constructor(
    session: Session,
    readonly restore: Restore,
    record: RestoreRecord,
    /** Goes on past a pause. */
    readonly proceed = false,
  ) {
    super(session, restore.plan, record, restore.change.timeoutMinutes);
  }

  /** With the source that the journal fixed when the restore began. */
  get recovery(): Recovery {
    const { change } = this.restore;
    if (change.mode === 'back') throw new Error('going back recovers nothing');
    return { ...change, source: this.record.source ?? change.source };
  }

  override async end(state: 'finished' | 'refused' | 'aborted', outcome: string): Promise<void> {
    await releaseBackup(this);
    return super.end(state, outcome);
  }

  /** Adds to what the user is told at the end. */
  async note(notices: readonly string[]): Promise<void> {
    if (notices.length > 0)
      await this.save({ notices: [...new Set([...(this.record.notices ?? []), ...notices])] });
  }

  /** The Cluster that this restore verifies and serves. */
  async newCluster(): Promise<LiveCluster> {
    const { cluster: name } = this.restore.generation;
    const live = await this.cluster(name);
    if (live && live.metadata.uid === this.record.clusterUid && !live.metadata.deletionTimestamp)
      return live;
    throw new Failure(
      'ForeignCluster',
      `Cluster ${name} was deleted or replaced by someone else; abort this restore`,
    );
  }
}
