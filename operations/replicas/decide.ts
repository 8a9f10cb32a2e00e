// Decides a replica's next action from its state, its live objects and the time. Pure.
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { runsAfter } from '../../core/cron';
import { shortHash } from '../../core/names';
import { list } from '../../core/problem';
import { isFenced } from '../../upstream/cnpg/state';
import type { Live, LiveCluster } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { isServing } from '../postgres/cluster/serving';
import type { Access } from '../session/analytics';
import { checksOf, copyOn, settingsOf } from './copies';
import { newestDump, obsoleteDump } from './dumps';
import { type Older, owesOlder } from './older';
import { type Attempt, type Copy, type KeptReport, type ReplicaState, TO_STORE } from './state';

/** What a replica's worklist entry asked for at one time. */
export interface Demand {
  readonly at: string;
  /** Why it must not be served. */
  readonly unmet?: string;
}

export interface Situation {
  readonly plan: ReplicaPlan;
  readonly state: ReplicaState;
  /** The replica's own, without those that are being deleted. */
  readonly clusters: readonly LiveCluster[];
  /** The claims that hold, or are to hold, dumps of its persistent schemas. */
  readonly dumps?: readonly Live[];
  /** According to the source's Backup objects, which are cheaper to read than its store. */
  readonly newestBackup?: string;
  /** The same for a drill, of the volume snapshots. */
  readonly newestSnapshot?: string;
  readonly now: Date;
  /** Absent if it is not known. */
  readonly demand?: Demand;
  /** `--now`: read the store whatever the schedule, the minimum lifetime and the backoff say. */
  readonly forced?: boolean;
  /** Goes with `forced`. */
  readonly older?: Older;
  /** `--now`: dump the persistent schemas whatever the schedule says. */
  readonly wantsDump?: boolean;
}

export type Action =
  | { readonly do: 'withhold'; readonly reason: string }
  | { readonly do: 'fence'; readonly cluster: LiveCluster; readonly fenced: boolean }
  | { readonly do: 'release' }
  | { readonly do: 'adopt'; readonly copy: Copy }
  | { readonly do: 'annotate'; readonly cluster: LiveCluster; readonly copy: Copy }
  | { readonly do: 'route'; readonly cluster: LiveCluster; readonly serving: boolean }
  | { readonly do: 'thaw'; readonly cluster: LiveCluster; readonly copy: Copy; readonly by: number }
  | { readonly do: 'remove'; readonly cluster: LiveCluster }
  | { readonly do: 'dump'; readonly cluster: LiveCluster; readonly copy: Copy }
  | { readonly do: 'remove dump'; readonly claim: Live }
  | { readonly do: 'publish'; readonly kept: KeptReport }
  | { readonly do: 'send'; readonly kept: KeptReport; readonly to: string }
  | { readonly do: 'step'; readonly attempt: Attempt }
  | { readonly do: 'read store' };

/** Between readings of a store that lacks the wanted backup. */
const WAITING_SECONDS = 60;
/** Replaced copies in their grace period. With the active copy and a candidate: three volumes. */
const MOST_IN_GRACE = 1;
const DUMP_RETRY_SECONDS = 600;

export function activeCluster({ clusters, state }: Situation): LiveCluster | undefined {
  return named(clusters, state.active?.cluster);
}

/** The copy in service, unless someone has deleted it. */
export function activeCopy(situation: Situation): Copy | undefined {
  return activeCluster(situation) && situation.state.active;
}

/** Where the users' tables are: in the copy in service, or else in the dump. */
export function persisted(situation: Situation): Pick<Access, 'database' | 'schemas'> | undefined {
  return activeCopy(situation)?.access ?? newestDump(situation);
}

/** Includes schemas that are no longer persistent, until `discardSchemas` names them. */
export function dumpedSchemas(situation: Situation): string[] {
  const schemas = activeCopy(situation)?.access.schemas ?? [];
  return schemas.filter((schema) => !situation.plan.discardSchemas.includes(schema));
}

/** Why a refresh would leave the users' tables behind. */
export function wouldLose(situation: Situation): string | undefined {
  const { persistentSchemas, discardSchemas } = situation.plan;
  const lost = persisted(situation)?.schemas.filter(
    (schema) => !persistentSchemas.includes(schema) && !discardSchemas.includes(schema),
  );
  if (!lost?.length) return undefined;
  return (
    `a refresh would lose the schema ${list(lost)}, which is no longer persistent; ` +
    'make it persistent again, or name it in "discardSchemas"'
  );
}

/** Whether the checks have changed since the last verification. */
export function isUnchecked(situation: Situation): boolean {
  const { plan, state } = situation;
  const passed = plan.ephemeral ? state.provedWith : activeCopy(situation)?.checks;
  if (passed !== undefined) return passed !== checksOf(plan);
  return plan.ephemeral && state.verifiedAt !== undefined && plan.checks.length > 0;
}

/** Whether this backup is already verified (for a drill) or in service. */
export function isAlreadyRestored(situation: Situation, backup: string, walEnd?: string): boolean {
  const { plan, state, forced } = situation;
  const archive = plan.source.serverName;
  if (isUnchecked(situation)) return false;
  if (plan.ephemeral) return !forced && state.proved.includes(`${archive}/${backup}`);
  const active = activeCopy(situation);
  return (
    active?.archive === archive &&
    active.backup === backup &&
    active.walEnd === walEnd &&
    active.settings === settingsOf(plan)
  );
}

/** The room that a new copy needs for the persistent schemas. */
export function schemaBytesOf(situation: Situation): number {
  return Math.max(activeCopy(situation)?.schemaBytes ?? 0, newestDump(situation)?.bytes ?? 0);
}

/** A hash of what should be restored. When it changes, the store is read again. */
export function wantedHash({ plan, newestBackup, newestSnapshot }: Situation): string {
  const wanted = [plan.source.serverName, plan.backup ?? newestBackup, plan.ephemeral];
  return shortHash(JSON.stringify([...wanted, settingsOf(plan)].concat(newestSnapshot ?? [])));
}

function after(time: string | undefined, seconds = 0): number {
  return time === undefined ? 0 : Date.parse(time) + seconds * 1000;
}

function triggeredAt(situation: Situation, isVerified: boolean): number {
  const { plan, state } = situation;
  const { looked } = state;
  if (looked?.question !== wantedHash(situation)) return 0;
  if (looked.waits) return after(looked.at, WAITING_SECONDS);
  if (!isVerified) return 0;
  // With a fixed backup, only a change of `wantedHash` makes another read useful.
  if (plan.backup) return Infinity;
  return runsAfter(plan.schedule, new Date(looked.at), 1)[0]?.getTime() ?? Infinity;
}

/** When to read the store next, in epoch milliseconds. The backoff delays every trigger. */
export function nextStoreReadAt(situation: Situation): number {
  const { plan, state } = situation;
  if (plan.waits || plan.withheld || state.withheld || wouldLose(situation)) return Infinity;
  if (situation.forced) return 0;
  const active = activeCopy(situation);
  const since = plan.ephemeral ? state.verifiedAt : active?.since;
  // The minimum lifetime delays newer data, but not a change of settings or checks.
  const unchecked = isUnchecked(situation);
  const isOutdated = unchecked || (active && active.settings !== settingsOf(plan));
  return Math.max(
    triggeredAt(situation, since !== undefined && !unchecked),
    isOutdated || owesOlder(situation) ? 0 : after(since, plan.minimumLifetime),
    after(state.retryAt),
    after(state.previous.at(-1 - MOST_IN_GRACE)?.removeAt),
  );
}

/**
 * A fence ends open connections and closes the Cluster's own Services too. The serving label
 * stays, since the deletion guard goes by it.
 */
function withholding({ state: { withheld }, clusters, demand }: Situation): Action | undefined {
  if (!withheld) return demand?.unmet ? { do: 'withhold', reason: demand.unmet } : undefined;
  // Another process may have seen a later list than this one has.
  const isOver = demand !== undefined && !demand.unmet && demand.at >= withheld.at;
  const cluster = clusters.find((item) => isFenced(item) === isOver);
  if (cluster) return { do: 'fence', cluster, fenced: !isOver };
  return isOver ? { do: 'release' } : undefined;
}

/** Finds the copy to put back in service after the state or the active Cluster was deleted. */
function adoption(situation: Situation): Action | undefined {
  const copies = situation.clusters.flatMap((cluster) => copyOn(cluster) ?? []);
  const copy = copies.sort((one, other) => one.number - other.number).at(-1);
  // The dump of a later copy has rows that this one lacks.
  const known = activeCopy(situation)?.number ?? (newestDump(situation)?.copy ?? -Infinity) - 1;
  return copy && copy.number > known ? { do: 'adopt', copy } : undefined;
}

/** The active copy is annotated before it takes writes, and serves before any other stops. */
function routing(situation: Situation): Action | undefined {
  const { active: copy, candidate, frozenBy } = situation.state;
  const active = activeCluster(situation);
  if (active && copy && !copyOn(active)) return { do: 'annotate', cluster: active, copy };
  const arriving = candidate?.step === 'switch' && named(situation.clusters, candidate.cluster);
  const wanted = [active, arriving].filter((cluster) => !!cluster);
  const unrouted = wanted.find((cluster) => !isServing(cluster));
  if (unrouted) return { do: 'route', cluster: unrouted, serving: true };
  const stale = situation.clusters.find((item) => isServing(item) && !wanted.includes(item));
  if (stale) return { do: 'route', cluster: stale, serving: false };
  if (frozenBy === undefined || !copy || !active?.status?.readyInstances) return undefined;
  return { do: 'thaw', cluster: active, copy, by: frozenBy };
}

/** Removes every Cluster that the state does not name, so that no leftover is overlooked. */
function removal(situation: Situation): Action | undefined {
  const { plan, state, clusters, now } = situation;
  const keepsActive = !plan.ephemeral || plan.waits || wouldLose(situation);
  // While the active copy is down, its predecessor may hold the only tables that can be read.
  const active = activeCluster(situation);
  const isDown = keepsActive && active && !active.status?.readyInstances;
  const previous = state.previous.filter(
    ({ removeAt }) => isDown || after(removeAt) > now.getTime(),
  );
  const kept = [
    keepsActive && state.active?.cluster,
    state.candidate?.cluster,
    ...previous.map(({ cluster }) => cluster),
  ];
  const cluster = clusters.find(({ metadata }) => !kept.includes(metadata.name));
  if (cluster) return { do: 'remove', cluster };
  const claim = obsoleteDump(situation);
  return claim && { do: 'remove dump', claim };
}

/** A dump is due while each candidate recovers, and on the schedule even without a refresh. */
function dumping(situation: Situation): Action | undefined {
  const { plan, state, now, wantsDump } = situation;
  const { active: copy, candidate, dumped } = state;
  const cluster = activeCluster(situation);
  if (!copy || !cluster?.status?.readyInstances || dumpedSchemas(situation).length === 0)
    return undefined;
  const [scheduled] = runsAfter(plan.schedule, new Date(dumped?.at ?? copy.since), 1);
  const retry = dumped?.error ? after(dumped.at, DUMP_RETRY_SECONDS) : Infinity;
  const isDue = candidate
    ? candidate.step === 'recover' && dumped?.attempt !== candidate.number
    : wantsDump || Math.min(scheduled?.getTime() ?? Infinity, retry) <= now.getTime();
  return isDue ? { do: 'dump', cluster, copy } : undefined;
}

/** Each endpoint gets the reports in order, so an old failure never follows a newer success. */
function delivery({ plan, state, now }: Situation, { reportTo }: SyncSettings): Action | undefined {
  const unpublished = state.reports.find(({ published }) => !published);
  if (unpublished) return { do: 'publish', kept: unpublished };
  for (const to of [...Object.keys(reportTo), ...(plan.owner ? [TO_STORE] : [])]) {
    const kept = state.reports.find(({ unsent }) => to in unsent);
    if (kept && after(kept.unsent[to]?.retryAt) <= now.getTime()) return { do: 'send', kept, to };
  }
  return undefined;
}

/** Undefined when there is nothing to do. */
export function decide(situation: Situation, settings: SyncSettings): Action | undefined {
  const { candidate, withheld } = situation.state;
  const maintenance =
    withholding(situation) ??
    adoption(situation) ??
    (withheld ? undefined : routing(situation)) ??
    removal(situation) ??
    delivery(situation, settings);
  if (maintenance || withheld) return maintenance;
  if (candidate) return dumping(situation) ?? { do: 'step', attempt: candidate };
  return nextStoreReadAt(situation) <= situation.now.getTime()
    ? { do: 'read store' }
    : dumping(situation);
}
