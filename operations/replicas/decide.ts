// What a replica needs next, from its state, what exists and the time alone.
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { runsAfter } from '../../core/cron';
import { shortHash } from '../../core/names';
import { list } from '../../core/problem';
import type { Live } from '../kubernetes/api';
import type { LiveCluster } from '../kubernetes/live-objects';
import { isServing } from '../postgres/cluster/serving';
import type { Access } from '../session/analytics';
import { checksOf, copyOn, settingsOf } from './copies';
import { newestDump, spareDump } from './dumps';
import type { Attempt, Copy, KeptReport, ReplicaState } from './state';

export interface Situation {
  readonly plan: ReplicaPlan;
  readonly state: ReplicaState;
  /** The replica's own, without those that are being deleted. */
  readonly clusters: readonly LiveCluster[];
  /** The claims that hold, or are to hold, dumps of its persistent schemas. */
  readonly dumps?: readonly Live[];
  /** By the source's Backup objects, which cost less to read than its store. */
  readonly newestBackup?: string;
  readonly now: Date;
  /** Someone wants the store read now, whatever the schedule, the lifetime and the backoff say. */
  readonly hurried?: boolean;
  /** Likewise for a dump. */
  readonly wantsDump?: boolean;
}

export type Action =
  | { readonly do: 'adopt'; readonly copy: Copy }
  | { readonly do: 'mark'; readonly cluster: LiveCluster; readonly copy: Copy }
  | { readonly do: 'route'; readonly cluster: LiveCluster; readonly serving: boolean }
  | { readonly do: 'thaw'; readonly cluster: LiveCluster; readonly copy: Copy; readonly by: number }
  | { readonly do: 'remove'; readonly cluster: LiveCluster }
  | { readonly do: 'dump'; readonly cluster: LiveCluster; readonly copy: Copy }
  | { readonly do: 'remove dump'; readonly claim: Live }
  | { readonly do: 'publish'; readonly kept: KeptReport }
  | { readonly do: 'send'; readonly kept: KeptReport; readonly to: string }
  | { readonly do: 'step'; readonly attempt: Attempt }
  | { readonly do: 'look' };

/** Between readings of a store that lacks the wanted backup. */
const WAITING_SECONDS = 60;
/** With the active copy and a candidate, that makes three volumes. */
const MOST_IN_GRACE = 1;
const DUMP_RETRY_SECONDS = 600;

export function clusterNamed({ clusters }: Situation, name?: string): LiveCluster | undefined {
  return clusters.find(({ metadata }) => metadata.name === name);
}

/** The copy in service, unless someone has deleted it. */
export function activeCopy(situation: Situation): Copy | undefined {
  const { active } = situation.state;
  return clusterNamed(situation, active?.cluster) && active;
}

/** Where the users' tables are: in the copy in service, or else in the dump. */
export function persisted(situation: Situation): Pick<Access, 'database' | 'schemas'> | undefined {
  return activeCopy(situation)?.access ?? newestDump(situation);
}

/** Also those that are no longer persistent, until they are given up. */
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

/** What was last verified has not been through the checks as they are now. */
export function isUnchecked(situation: Situation): boolean {
  const { plan, state } = situation;
  const passed = plan.ephemeral ? state.provedWith : activeCopy(situation)?.checks;
  if (passed !== undefined) return passed !== checksOf(plan);
  return plan.ephemeral && state.verifiedAt !== undefined && plan.checks.length > 0;
}

/** Whether restoring this would bring nothing new. */
export function isHeld(situation: Situation, backup: string, walEnd?: string): boolean {
  const { plan, state, hurried } = situation;
  const archive = plan.source.serverName;
  if (isUnchecked(situation)) return false;
  if (plan.ephemeral) return !hurried && state.proved.includes(`${archive}/${backup}`);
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

/** Changes whenever the store is worth reading again. */
export function questionOf({ plan, newestBackup }: Situation): string {
  const wanted = [plan.source.serverName, plan.backup ?? newestBackup, plan.ephemeral];
  return shortHash(JSON.stringify([...wanted, settingsOf(plan)]));
}

function after(time: string | undefined, seconds = 0): number {
  return time === undefined ? 0 : Date.parse(time) + seconds * 1000;
}

function triggeredAt(situation: Situation, holds: boolean): number {
  const { plan, state } = situation;
  const { looked } = state;
  if (looked?.question !== questionOf(situation)) return 0;
  if (looked.waits) return after(looked.at, WAITING_SECONDS);
  if (!holds) return 0;
  // Only another backup would be news, and the question tells of that.
  if (plan.backup) return Infinity;
  return runsAfter(plan.schedule, new Date(looked.at), 1)[0]?.getTime() ?? Infinity;
}

/** When to read the store next, in milliseconds. The backoff gates every trigger. */
export function nextLookAt(situation: Situation): number {
  const { plan, state } = situation;
  if (plan.waits || wouldLose(situation)) return Infinity;
  if (situation.hurried) return 0;
  const active = activeCopy(situation);
  const since = plan.ephemeral ? state.verifiedAt : active?.since;
  // The lifetime spares users newer data, not a change that someone has asked for.
  const unchecked = isUnchecked(situation);
  const isOutdated = unchecked || (active && active.settings !== settingsOf(plan));
  return Math.max(
    triggeredAt(situation, since !== undefined && !unchecked),
    isOutdated ? 0 : after(since, plan.minimumLifetime),
    after(state.retryAt),
    after(state.previous.at(-1 - MOST_IN_GRACE)?.removeAt),
  );
}

/** A copy that was in service and that the state has forgotten, or the heir of a deleted one. */
function adoption(situation: Situation): Action | undefined {
  const copies = situation.clusters.flatMap((cluster) => copyOn(cluster) ?? []);
  const copy = copies.sort((one, other) => one.number - other.number).at(-1);
  // The dump of a later copy has rows that this one lacks.
  const known = activeCopy(situation)?.number ?? (newestDump(situation)?.copy ?? -Infinity) - 1;
  return copy && copy.number > known ? { do: 'adopt', copy } : undefined;
}

/** The active copy is marked before it can be written to, and serves before any other stops. */
function service(situation: Situation): Action | undefined {
  const { active: copy, candidate, frozenBy } = situation.state;
  const active = clusterNamed(situation, copy?.cluster);
  if (active && copy && !copyOn(active)) return { do: 'mark', cluster: active, copy };
  const arriving = candidate?.step === 'switch' && clusterNamed(situation, candidate.cluster);
  const wanted = [active, arriving].filter((cluster) => !!cluster);
  const unrouted = wanted.find((cluster) => !isServing(cluster));
  if (unrouted) return { do: 'route', cluster: unrouted, serving: true };
  const stale = situation.clusters.find((item) => isServing(item) && !wanted.includes(item));
  if (stale) return { do: 'route', cluster: stale, serving: false };
  if (frozenBy === undefined || !copy || !active?.status?.readyInstances) return undefined;
  return { do: 'thaw', cluster: active, copy, by: frozenBy };
}

/** Whatever the state does not name goes, so no kind of leftover can be overlooked. */
function removal(situation: Situation): Action | undefined {
  const { plan, state, clusters, now } = situation;
  const keepsActive = !plan.ephemeral || plan.waits || wouldLose(situation);
  // While the active copy is down, its predecessor may hold the only tables that can be read.
  const active = clusterNamed(situation, state.active?.cluster);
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
  const claim = spareDump(situation);
  return claim && { do: 'remove dump', claim };
}

/** While each candidate recovers, and on the schedule, which need not bring a refresh. */
function dumping(situation: Situation): Action | undefined {
  const { plan, state, now, wantsDump } = situation;
  const { active: copy, candidate, dumped } = state;
  const cluster = clusterNamed(situation, copy?.cluster);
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
function delivery({ state, now }: Situation, { reportTo }: SyncSettings): Action | undefined {
  const unpublished = state.reports.find(({ published }) => !published);
  if (unpublished) return { do: 'publish', kept: unpublished };
  for (const to of Object.keys(reportTo)) {
    const kept = state.reports.find(({ unsent }) => to in unsent);
    if (kept && after(kept.unsent[to]?.retryAt) <= now.getTime()) return { do: 'send', kept, to };
  }
  return undefined;
}

/** Nothing when the replica is at rest. */
export function decide(situation: Situation, settings: SyncSettings): Action | undefined {
  const { candidate } = situation.state;
  const upkeep =
    adoption(situation) ??
    service(situation) ??
    removal(situation) ??
    delivery(situation, settings);
  if (upkeep) return upkeep;
  if (candidate) return dumping(situation) ?? { do: 'step', attempt: candidate };
  return nextLookAt(situation) <= situation.now.getTime() ? { do: 'look' } : dumping(situation);
}
