import { isHibernated } from '../../../upstream/cnpg/state';
import { activeRecord, type Journal, openJournal, type OpenJournal } from '../../journal/journal';
import { LockedRun } from '../../journal/journalled-run';
import type { LiveCluster } from '../../kubernetes/api';
import { patienceOf } from '../../runtime/wait';
import type { Patience } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { servingCluster } from '../cluster/serving';
import { healthyInstances, type Instances } from './instances';
import type { RolloutPlan } from './plan';
import { type Replacement, type RolloutRecord, rolloutsIn, withRollout } from './record';

/** An instance may take three minutes to stop, and then has WAL to catch up on. */
const RESTART: Patience = { seconds: 1200 };

export interface RolloutRequest {
  readonly promote?: string;
  /** Without, it is a switchover alone. @default true */
  readonly restart?: boolean;
  readonly acceptDowntime?: boolean;
  /** For each restart and switchover. */
  readonly timeoutMinutes?: number;
  readonly volumes?: Replacement;
}

/** The pods that it was to replace are gone for another reason, so it is over. */
export class Overtaken extends Error {}

export class RolloutRun extends LockedRun<RolloutRecord> {
  readonly noun = 'Rollout';

  constructor(
    session: Session,
    readonly plan: RolloutPlan,
    record: RolloutRecord,
    readonly request: RolloutRequest,
  ) {
    super(session, plan, record, patienceOf(request.timeoutMinutes, RESTART));
  }

  /** The instance that is to end as the primary, if one was named. */
  get named(): string | undefined {
    const { promote, token } = this.record;
    return promote ?? (token === undefined ? undefined : this.plan.wanted?.promote);
  }

  /** A restore never waits for a rollout: its beginning takes the lock away. */
  async confirmLock(): Promise<OpenJournal> {
    const opened = await openJournal(this.session.api, this.plan);
    const { id, runner } = this.record;
    const restore = activeRecord(opened.journal);
    if (restore) {
      throw new Failure(
        'TakenOver',
        `restore "${restore.id}" has begun, so rollout "${id}" has stopped; once that has ended, ` +
          `run "keelson rollout ${this.plan.environment} ${this.plan.name}"`,
      );
    }
    if (rolloutsIn(opened.journal, this.plan).last?.runner === runner) return opened;
    throw new Failure('TakenOver', `another process took over rollout "${id}", or ended it`);
  }

  protected recordedIn(journal: Journal, record: RolloutRecord): Journal {
    return withRollout(journal, this.plan, record);
  }

  /** The Cluster in service, for as long as it is the one that the rollout began with. */
  async cluster(): Promise<LiveCluster> {
    const cluster = await servingCluster(this.session, this.plan);
    const { before, token, volumes } = this.record;
    const { name, uid } = cluster.metadata;
    if (before && before.cluster !== uid)
      throw new Overtaken(`Cluster ${name} is newer than the rollout, so it needs no restart`);
    if (isHibernated(cluster) && !volumes && (before || token !== undefined))
      throw new Overtaken(`Cluster ${name} is hibernated, and gets new pods when it wakes`);
    return cluster;
  }

  /** Every action starts from this, so none is taken while an instance is unhealthy. */
  healthy(patience: Patience = this.patience): Promise<Instances> {
    return this.until(patience, async () =>
      healthyInstances(this.session, this.plan, await this.cluster()),
    );
  }
}
