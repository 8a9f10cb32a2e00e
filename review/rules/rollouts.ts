import type { Rollout } from '../../charts/schema/rollout';
import { KINDS, type Manifest } from '../../core/manifest';
import { show } from '../../core/problem';
import { isHibernated, isStandby } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import type { Verdict } from '../edit';
import { hasOneInstance, rollout } from './restarts';
import { replicasOf, requiredReplicasOf } from './synchronous';

function verdictOn(cluster: Manifest, title: string, { token, promote }: Rollout): Verdict {
  const reason = `the rollout token ${show(token)}`;
  if (isHibernated(cluster) || hasOneInstance(cluster)) return rollout(cluster, reason);
  if (isStandby(cluster)) {
    const message = `The ${title} is a standby, and is down while its leader restarts for ${reason}.`;
    return { risk: 'downtime', message };
  }
  const start = `The instances of ${title} restart one by one for ${reason}.`;
  if (requiredReplicasOf(cluster) >= replicasOf(cluster)) {
    const message = `${start} Its commits need every replica, so they wait during each restart.`;
    return { risk: 'downtime', message, advice: 'Choose a quiet time, or add an instance first.' };
  }
  const successor = promote ?? 'a caught-up replica';
  return {
    risk: 'restart',
    message: `${start} A switchover to ${successor} breaks open connections.`,
  };
}

/** The token is in no object, so only sides with facts can tell. */
export function reviewRollouts(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    const title = ownerStoredIn(edit.object)?.title;
    if (!title) continue;
    const [was, is] = comparison.factsAbout(title);
    if (!was || !is) continue;
    // Not by `diffFields`, which takes any token for a secret.
    const fields = (['token', 'promote'] as const)
      .map((key) => ({
        path: `rollout.${key}`,
        before: was.rollout?.[key],
        after: is.rollout?.[key],
      }))
      .filter(({ before, after }) => before !== after);
    if (fields.length === 0) continue;
    const restored = edit.findings.some(({ risk }) => risk === 'restore');
    if (is.rollout && is.rollout.token !== was.rollout?.token && !restored) {
      edit.report(verdictOn(edit.object, title, is.rollout), fields);
    } else {
      const why = restored ? 'the restore makes new instances' : 'it sets no new token';
      const message = `The change to the rollout of ${title} restarts nothing: ${why}.`;
      edit.report({ risk: 'safe', message }, fields);
    }
  }
}
