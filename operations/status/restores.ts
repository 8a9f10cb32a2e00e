import { stableNames } from '../../core/names';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { describeHold } from '../journal/hold';
import { activeRecord, parseJournal } from '../journal/journal';
import { named } from '../kubernetes/select';
import { isEtcd, type Plan } from '../session/plan';
import { OURS, type StatusInput } from './input';
import { type Facts, together, unhealthy, unlessDamaged, unread } from './row';

/** The restore that holds the lock, and what restores have left suspended. */
export function restoreFacts({ inventory }: StatusInput, plan: Plan): Facts {
  const [type, nameOf] = isEtcd(plan)
    ? [OURS.etcdJournals, stableNames.etcdJournal]
    : [OURS.journals, stableNames.journal];
  const journals = inventory.within<ConfigMap>(type, plan.namespace);
  if (!journals) return unread('its journal of restores');
  return unlessDamaged(() => {
    const journal = parseJournal(named(journals, nameOf(plan.name)));
    const holds = journal.holds.map(describeHold);
    const notes = holds.map((hold) => `${hold} stays suspended until its restore is merged`);
    const active = activeRecord(journal);
    if (!active) return { holds, notes };
    const { id, state, step, outcome = 'no reason given' } = active;
    const next = `resume it with "keelson restore ${plan.environment} ${plan.name}", or end it by adding --abort`;
    return together(
      { holds, notes, restore: { id, state, step } },
      state === 'failed'
        ? unhealthy(`restore "${id}" failed at step ${step} (${outcome}); ${next}`)
        : { notes: [`restore "${id}", begun at ${active.startedAt}, is ${state} at step ${step}`] },
    );
  });
}
