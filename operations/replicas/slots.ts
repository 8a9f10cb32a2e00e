import type { ReplicaPlan, SyncPlan } from '../../charts/plans/replica-plan';
import type { Session } from '../session/session';
import { copyNamed } from './observe';
import { parseState, readState } from './state';

/** Between storing an attempt and creating its Cluster. */
const CREATING_SECONDS = 120;

/** Limits concurrent restores. They are counted afresh each time, so no slot can leak. */
export class Slots {
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: Session,
    private readonly plan: SyncPlan,
  ) {}

  async isFree(asking: ReplicaPlan): Promise<boolean> {
    const others = this.plan.replicas.filter((replica) => replica !== asking);
    if (others.length < this.plan.maxInFlight) return true;
    let inFlight = 0;
    for (const replica of others) if (await this.isRestoring(replica)) inFlight++;
    return inFlight < this.plan.maxInFlight;
  }

  /** Checks for a free slot and calls `begin`, atomically within this process. */
  take<T>(asking: ReplicaPlan, begin: () => Promise<T>): Promise<T | 'queued'> {
    const taken = this.queue.then(async () => ((await this.isFree(asking)) ? begin() : 'queued'));
    this.queue = taken.catch(() => undefined);
    return taken;
  }

  private async isRestoring(replica: ReplicaPlan): Promise<boolean> {
    const stored = await readState(this.session.api, replica);
    let candidate;
    try {
      ({ candidate } = parseState(stored));
    } catch {
      // That replica reports its damaged state itself, and must not stop the others.
      return false;
    }
    const now = this.session.clock.now().getTime();
    if (!candidate || now > Date.parse(candidate.deadline ?? '')) return false;
    const isNew = now < Date.parse(candidate.startedAt) + CREATING_SECONDS * 1000;
    if (candidate.step === 'create' && isNew) return true;
    return (await copyNamed(this.session, replica, candidate.cluster)) !== undefined;
  }
}
