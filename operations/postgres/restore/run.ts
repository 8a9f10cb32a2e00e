import type { Recovery } from '../../../charts/plans/history';
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import type { RestoreRecord } from '../../journal/journal';
import { JournalledRun, type JournalledStep } from '../../journal/journalled-run';
import type { PostgresStepName } from '../../journal/step-names';
import type { LiveCluster } from '../../kubernetes/api';
import { OutOfTime } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { unhealthy } from '../cluster/pods';
import { watchProgress } from '../cluster/progress';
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

  /** The Cluster that this restore verifies and serves, unless it is gone. */
  async ownCluster(): Promise<LiveCluster | undefined> {
    const live = await this.cluster(this.restore.generation.cluster);
    if (!live || live.metadata.deletionTimestamp) return undefined;
    return live.metadata.uid === this.record.clusterUid ? live : undefined;
  }

  /** As `ownCluster`, for a step that cannot go on without it. */
  async newCluster(): Promise<LiveCluster> {
    const live = await this.ownCluster();
    if (live) return live;
    const { cluster: name } = this.restore.generation;
    throw new Failure(
      'ForeignCluster',
      `Cluster ${name} was deleted or replaced by someone else; abort this restore`,
    );
  }

  untilHealthy(): Promise<void> {
    const work = watchProgress(this.session);
    return this.until(this.patience, async () => {
      const cluster = await this.newCluster();
      const waiting = await unhealthy(this.session, cluster);
      return waiting && work(cluster, waiting);
    });
  }
}

/** At the user's own limit the work may be sound, so it is left to go on. */
export function hasStalled({ patience }: Run, error: unknown): error is OutOfTime {
  return error instanceof OutOfTime && !patience.isLimit;
}
