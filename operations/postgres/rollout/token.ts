import { openJournal } from '../../journal/journal';
import { retrying } from '../../runtime/wait';
import type { Session } from '../../session/session';
import { clustersOf, isServing } from '../cluster/serving';
import { instancesOf, uidOf } from './instances';
import type { RolloutPlan } from './plan';
import { type Rollouts, rolloutsIn } from './record';

export function dueToken({ wanted }: RolloutPlan, { settled }: Rollouts): string | undefined {
  return wanted?.token === settled ? undefined : wanted?.token;
}

export function tokenIsDue(session: Session, plan: RolloutPlan): Promise<boolean> {
  return retrying(session, async () => {
    const { journal } = await openJournal(session.api, plan);
    return dueToken(plan, rolloutsIn(journal, plan)) !== undefined;
  });
}

/**
 * Runs before the Cluster is applied, so that what the same change creates, restores or restarts
 * anyway is known to be newer than the token.
 */
export function noteToken(session: Session, plan: RolloutPlan): Promise<void> {
  return retrying(session, async () => {
    const { journal, write } = await openJournal(session.api, plan);
    const rollouts = rolloutsIn(journal, plan);
    const token = dueToken(plan, rollouts);
    if (rollouts.noted?.token === token) return;
    // A token that was taken back starts afresh if it returns.
    if (token === undefined)
      return write({ ...journal, rollouts: { ...rollouts, noted: undefined } });
    const cluster = (await clustersOf(session, plan)).find(isServing);
    const pods = cluster ? await instancesOf(session, cluster) : [];
    const before = { cluster: cluster?.metadata.uid, pods: pods.map(uidOf) };
    await write({ ...journal, rollouts: { ...rollouts, noted: { token, before } } });
  });
}
