import type { DatabasePlan } from '../../charts/plans/rendering';
import type { Claim } from '../../upstream/kubernetes/objects';
import type { LiveCluster } from '../kubernetes/api';
import { bytesOf, requestOf, volumesOf } from '../postgres/cluster/volume-sizes';
import { mayGrow } from '../postgres/disks/grow';
import { noteOn } from '../postgres/disks/growth-note';
import { unfinishedReplacement } from '../postgres/rollout/record';
import { plannedCluster } from '../session/plan';
import { journalOf, OURS, type StatusInput } from './input';
import { type Facts, together, unhealthy, unread } from './row';

/** What growth last wrote on the claims, so that no pod has to be asked. */
export function growthFacts(input: StatusInput, plan: DatabasePlan, cluster: LiveCluster): Facts {
  if (!mayGrow(plannedCluster(plan))) return {};
  const all = input.inventory.within<Claim>(OURS.claims, plan.namespace);
  if (!all) return unread('its claims');
  const facts = volumesOf(cluster, all).flatMap(({ claims, size, ceiling }) =>
    claims.map((claim) => {
      const { name } = claim.metadata;
      const { obstacle, grownAt, causes = [] } = noteOn(claim);
      if (obstacle && ceiling)
        return unhealthy(
          [...causes, `claim ${name} is filling, and cannot grow: ${obstacle}`].join('. '),
        );
      const request = requestOf(claim);
      if (!ceiling || !(bytesOf(request) > bytesOf(size))) return undefined;
      const when = grownAt ? ` at ${grownAt}` : '';
      const why = causes.map((cause) => `. At that time, ${cause}`).join('');
      return { notes: [`claim ${name} grew to ${request}${when}, of at most ${ceiling}${why}`] };
    }),
  );
  return together(...facts);
}

/** It leaves the Cluster with one instance more than the file has, and may hold GitOps. */
export function replacementFacts(input: StatusInput, plan: DatabasePlan): Facts {
  const journal = journalOf(input, plan);
  const record = journal && unfinishedReplacement(journal, plan);
  if (!record) return {};
  const { id, state, outcome } = record;
  const next = `resume it with "keelson rollout ${plan.environment} ${plan.name}", or end it by adding --abort`;
  return state === 'failed'
    ? unhealthy(`rollout "${id}" failed to replace its volumes (${outcome}); ${next}`)
    : { notes: [`rollout "${id}" is replacing its volumes; if nothing runs it, ${next}`] };
}
