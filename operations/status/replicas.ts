import type { DeclaredReplica } from '../../charts/plans/declared-replica';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS, replicaNames } from '../../core/names';
import type { Condition } from '../../upstream/kubernetes/conditions';
import type { Cluster, ConfigMap } from '../../upstream/kubernetes/objects';
import { named } from '../kubernetes/select';
import { parseState } from '../replicas/state';
import { needsAttention, summarise } from '../replicas/summary';
import { OURS, type StatusInput } from './input';
import { clusterCertificates, instanceFacts } from './instances';
import { type Facts, together, unhealthy, unknown, unlessDamaged, unread } from './row';

const UNDEPLOYED = unhealthy('it is not deployed; apply the file');

export function replicaFacts(input: StatusInput, plan: ReplicaPlan): Facts {
  const { inventory, now } = input;
  const accounts = inventory.within(OURS.replicaAccounts, plan.namespace);
  const states = inventory.within<ConfigMap>(OURS.replicaStates, plan.namespace);
  const clusters = inventory
    .within<Cluster>(KINDS.cluster, plan.namespace)
    ?.filter(({ metadata }) => metadata.labels?.[LABELS.replica] === plan.name)
    .filter(({ metadata }) => !metadata.deletionTimestamp);
  if (!accounts || !states || !clusters) return unread('its state');
  if (!named(accounts, plan.name)) return UNDEPLOYED;
  return unlessDamaged(() => {
    const state = parseState(named(states, replicaNames.state(plan.name)));
    const summary = summarise({ plan, state, clusters, now });
    const { note, unsentReports, verifiedAt } = summary;
    const { candidate } = state;
    const copy = named(clusters, summary.cluster);
    const servesNothing = !plan.ephemeral && !copy && !candidate;
    return together(
      { resting: summary.state, cluster: summary.cluster, lastDrill: verifiedAt },
      candidate && { restore: { id: candidate.cluster, state: 'running', step: candidate.step } },
      // A drill's copy is on its way out.
      copy &&
        !plan.ephemeral &&
        together(instanceFacts(input, copy), clusterCertificates(input, copy)),
      needsAttention(summary) || servesNothing
        ? unhealthy([summary.state, note].filter(Boolean).join(': '))
        : { notes: note && !candidate ? [note] : [] },
      !!unsentReports && { notes: [`reports still to be delivered: ${unsentReports}`] },
    );
  });
}

interface PgroObject extends Manifest {
  readonly status?: {
    readonly phase?: string;
    readonly lastRestoreCompletedAt?: string;
    readonly consecutiveRestoreFailures?: number;
    readonly conditions?: readonly Condition[];
  };
}

export function pgroFacts({ inventory }: StatusInput, replica: DeclaredReplica): Facts {
  const all = inventory.within<PgroObject>(KINDS.physicalReplica, replica.namespace);
  if (!all) return unread(`its ${KINDS.physicalReplica.kind}`);
  const live = named(all, replica.name);
  if (!live) return UNDEPLOYED;
  const { phase, lastRestoreCompletedAt: lastDrill, conditions = [] } = live.status ?? {};
  const failures = live.status?.consecutiveRestoreFailures ?? 0;
  const obstacle = conditions.find(
    ({ type, status }) => status === (type === 'RestoreCreationBlocked' ? 'True' : 'False'),
  );
  const why = obstacle ? ` (${obstacle.message ?? obstacle.reason})` : '';
  const standing = (): Facts => {
    if (phase === 'Failed' || failures > 0) return unhealthy(`pgro's last restore failed${why}`);
    if (phase === 'Ready') return { resting: 'serving' };
    if (phase === 'Restoring') return { resting: 'restoring' };
    if (phase !== 'Pending') return unknown(`pgro reports ${phase ?? 'no phase'}`);
    // This is where a drill rests between its runs.
    if (replica.ephemeral && lastDrill) return { resting: 'verified' };
    const waits = `pgro has no copy of it yet${why}`;
    return replica.ephemeral ? { resting: 'waiting', notes: [waits] } : unhealthy(waits);
  };
  return { lastDrill, ...standing() };
}
