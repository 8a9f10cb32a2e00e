// Shared by three entry points: Pulumi, `keelson sync` and the CronJob.
import type { ReplicaPlan, SyncPlan } from '../../charts/plans/replica-plan';
import { UserError } from '../../core/problem';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { advance, Undeployed } from './advance';
import { decide, type Situation } from './decide';
import { Demands } from './demands';
import { observe } from './observe';
import { Slots } from './slots';
import { needsAttention, type ReplicaSummary } from './summary';

/** Only reads. */
export async function syncIsDue(session: Session, plan: SyncPlan): Promise<boolean> {
  const demands = new Demands(session, plan.worklist);
  for (const replica of plan.replicas) {
    const seen = await retrying(session, () => observe(session, replica, demands));
    if (decide(seen, plan)) return true;
  }
  return false;
}

/** Lowest first: withholding, maintenance, attempts under way, then new ones, the longest unverified first. */
function priority(seen: Situation, plan: SyncPlan): number {
  const action = decide(seen, plan)?.do;
  if (action === 'read store')
    return Date.parse(seen.state.retryAt ?? seen.state.verifiedAt ?? '') || 0;
  if (action === 'withhold' || action === 'fence') return -3;
  return action === 'step' ? -1 : -2;
}

interface SyncRequest {
  readonly chosen?: readonly ReplicaPlan[];
  /** Reads the store at once. A drill runs again; a copy that is up to date stays. */
  readonly now?: boolean;
  readonly demands?: Demands;
}

/** Advances each replica as far as it can go. An error in one never stops another. */
export async function syncReplicas(
  session: Session,
  plan: SyncPlan,
  { chosen = plan.replicas, now, demands = new Demands(session, plan.worklist) }: SyncRequest = {},
): Promise<ReplicaSummary[]> {
  const ranks = new Map<ReplicaPlan, number>();
  // Whatever goes wrong here goes wrong again below, where it is reported.
  for (const item of chosen) {
    const rank = observe(session, item, demands).then((seen) => priority(seen, plan));
    ranks.set(item, await rank.catch(() => 0));
  }
  const queue = chosen.toSorted((one, other) => (ranks.get(one) ?? 0) - (ranks.get(other) ?? 0));

  const slots = new Slots(session, plan);
  const summaries = new Map<ReplicaPlan, ReplicaSummary>();
  async function work(): Promise<void> {
    for (let replica = queue.shift(); replica; replica = queue.shift()) {
      const { key, intent } = replica;
      const own = { ...session, progress: (line: string) => session.progress(`${key}: ${line}`) };
      try {
        summaries.set(replica, await advance(own, replica, plan, { slots, demands }, now));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        const state = error instanceof Undeployed ? 'undeployed' : 'unknown';
        summaries.set(replica, { replica: key, intent, state, note: error.message });
      }
    }
  }
  await Promise.all(Array.from({ length: plan.maxInFlight }, work));
  return chosen.flatMap((replica) => summaries.get(replica) ?? []);
}

/** For `pulumi up`. Throws for a failure in this run, and only logs one from an earlier run. */
export async function syncOrFail(session: Session, plan: SyncPlan): Promise<void> {
  const began = session.clock.now().toISOString();
  const faults: string[] = [];
  for (const summary of await syncReplicas(session, plan)) {
    const { replica, state, note, failedAt } = summary;
    const line = [replica, state, note].filter(Boolean).join(': ');
    const isOld = state === 'failed' && (failedAt ?? '') < began;
    if (needsAttention(summary) && !isOld) faults.push(line);
    else session.progress(line);
  }
  if (faults.length > 0) throw new UserError(faults.join('\n'));
}
