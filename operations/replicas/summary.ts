import { ANNOTATIONS } from '../../core/names';
import {
  activeCluster,
  activeCopy,
  dumpedSchemas,
  isUnchecked,
  nextStoreReadAt,
  type Situation,
  wouldLose,
} from './decide';
import { newestDump } from './dumps';
import { owesOlder } from './older';
import type { Report } from './state';

export interface ReplicaSummary {
  readonly replica: string;
  readonly intent: string;
  readonly state:
    | 'serving'
    | 'verified'
    | 'incomplete'
    | 'restoring'
    | 'waiting'
    | 'queued'
    | 'held'
    | 'failed'
    | 'undeployed'
    | 'pgro'
    | 'unknown';
  /** The reason for the state, where that needs one. */
  readonly note?: string;
  readonly cluster?: string;
  readonly backup?: string;
  readonly verifiedAt?: string;
  /** Of the newest dump of its persistent schemas. */
  readonly dumpedAt?: string;
  /** When an attempt or a dump last failed. */
  readonly failedAt?: string;
  /** When the store is read next. Absent if nothing is scheduled. */
  readonly nextLookAt?: string;
  readonly lastReport?: Report;
  readonly unsentReports?: number;
}

export function needsAttention({ state }: ReplicaSummary): boolean {
  return ['failed', 'held', 'undeployed', 'unknown'].includes(state);
}

export const notServed = (reason: string): string => `not served: ${reason}`;

const environmentOf = ({ plan }: Situation): string => plan.environment ?? 'ENV';

/** No refresh can replace a copy whose persistent schemas cannot be read. */
function whileDown(situation: Situation): string | undefined {
  const cluster = activeCluster(situation);
  const isDown = cluster && !cluster.status?.readyInstances;
  if (!isDown || !situation.dumps || dumpedSchemas(situation).length === 0) return undefined;
  const { name, namespace, uid, generation } = cluster.metadata;
  const at = newestDump(situation)?.at;
  const loss = at
    ? `what was written to the persistent schemas after ${at}`
    : 'the persistent schemas, which have no dump yet';
  const target = `-n ${namespace} cluster.postgresql.cnpg.io/${name}`;
  return (
    `Cluster ${name} is not ready; "keelson doctor ${environmentOf(situation)}" may say why. If it cannot be repaired, this ` +
    `gives up ${loss}, and the next sync makes a new copy:\n` +
    `  kubectl annotate --overwrite ${target} ${ANNOTATIONS.deletable}=${uid}/${generation} && ` +
    `kubectl delete ${target}`
  );
}

function stateOf(
  situation: Situation,
  queued: boolean,
): Pick<ReplicaSummary, 'state' | 'note' | 'failedAt'> {
  const { plan, state } = situation;
  const loss = wouldLose(situation);
  const waits = plan.waits ?? state.looked?.waits;
  if (state.withheld) {
    const { at, reason } = state.withheld;
    return { state: 'failed', note: notServed(plan.withheld ?? reason), failedAt: at };
  }
  const sync = `run "keelson sync ${environmentOf(situation)}"`;
  if (plan.withheld) return { state: 'failed', note: `${plan.withheld}. To stop it, ${sync}` };
  if (loss) return { state: 'held', note: loss };
  const down = whileDown(situation);
  const last = state.reports.findLast(({ report }) => report.error !== undefined)?.report;
  if (down)
    return { state: 'failed', note: down, failedAt: state.reports.at(-1)?.report.observed_at };
  if (state.failures > 0)
    return { state: 'failed', note: last?.error, failedAt: last?.observed_at };
  if (state.failedOlder && owesOlder(situation))
    return { state: 'failed', note: state.failedOlder.error, failedAt: state.failedOlder.at };
  if (state.dumped?.error && dumpedSchemas(situation).length > 0)
    return { state: 'failed', note: state.dumped.error, failedAt: state.dumped.at };
  if (state.candidate) return { state: 'restoring', note: `at step ${state.candidate.step}` };
  if (queued) return { state: 'queued', note: 'too many restores are in flight' };
  if (waits) return { state: 'waiting', note: waits };
  const unchecked = isUnchecked(situation) && {
    note: `its checks have not been run as they are now; ${sync}`,
  };
  if (activeCopy(situation)) return { state: 'serving', ...unchecked };
  if (unchecked) return { state: 'waiting', ...unchecked };
  if (plan.ephemeral && state.unproved)
    return { state: 'incomplete', note: `it restores, but is not proved. ${state.unproved}` };
  if (plan.ephemeral && state.verifiedAt) return { state: 'verified' };
  return { state: 'waiting', note: `it has no copy; ${sync}` };
}

/** `queued`: a restore is due, and too many are in flight. */
export function summarise(situation: Situation, queued = false): ReplicaSummary {
  const { plan, state, now } = situation;
  const copy = activeCopy(situation);
  const next = Math.max(nextStoreReadAt(situation), now.getTime());
  return {
    replica: plan.key,
    intent: plan.intent,
    ...stateOf(situation, queued),
    cluster: copy?.cluster,
    backup: copy?.backup ?? state.proved.at(-1)?.split('/').at(-1),
    verifiedAt: isUnchecked(situation) ? undefined : state.verifiedAt,
    dumpedAt: newestDump(situation)?.at,
    nextLookAt: next === Infinity ? undefined : new Date(next).toISOString(),
    lastReport: state.reports.at(-1)?.report,
    unsentReports: state.reports.filter(({ unsent }) => Object.keys(unsent).length > 0).length,
  };
}
