import { activeRecord } from '../journal/journal';
import { resumeCommand } from '../journal/requests';
import { describeHold } from '../journal/suspend-gitops';
import { isEtcd, type Plan } from '../session/plan';
import { replacementFacts } from './disks';
import { journalOf, type StatusInput } from './input';
import { type Facts, together, unhealthy, unlessDamaged, unread } from './row';

/** The restore that holds the lock, and what restores have left suspended. */
export function restoreFacts(input: StatusInput, plan: Plan): Facts {
  return unlessDamaged(() => {
    const journal = journalOf(input, plan);
    if (!journal) return unread('its journal of restores');
    const holds = journal.holds.map(describeHold);
    const notes = journal.holds.map((hold) => {
      const until = hold.restore.startsWith('rollout-') ? 'rollout ends' : 'restore is merged';
      return `${describeHold(hold)} stays suspended until its ${until}`;
    });
    const active = activeRecord(journal);
    if (!active) return together({ holds, notes }, !isEtcd(plan) && replacementFacts(input, plan));
    const { id, state, step, outcome = 'no reason given' } = active;
    const next = `resume it with "${resumeCommand(plan, active)}", or end it by adding --abort`;
    return together(
      { holds, notes, restore: { id, state, step } },
      state === 'failed'
        ? unhealthy(`restore "${id}" failed at step ${step} (${outcome}); ${next}`)
        : { notes: [`restore "${id}", begun at ${active.startedAt}, is ${state} at step ${step}`] },
    );
  });
}
