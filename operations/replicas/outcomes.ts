// How the state changes when an attempt ends, and the report that each ending yields.
import type { Access } from '../session/analytics';
import { describeChecks } from '../session/checks';
import { activeCopy, isUnchecked } from './decide';
import { drillRecord } from './drill-record';
import type { Context } from './observe';
import { olderAfterFailure, olderAfterPass } from './older';
import {
  type Attempt,
  type Copy,
  type Ended,
  type KeptReport,
  type ReplicaState,
  type Report,
  TO_STORE,
} from './state';
import { notServed } from './summary';

const KEPT_REPORTS = 10;
/** Bounds the ConfigMap while an endpoint is down. */
const KEPT_UNSENT_REPORTS = 100;
const KEPT_VERIFIED_BACKUPS = 20;
const LONGEST_ERROR = 1000;
const LONGEST_BACKOFF_SECONDS = 3600;

export function secondsAfter(moment: Date, seconds: number): string {
  return new Date(moment.getTime() + seconds * 1000).toISOString();
}

/** 2 minutes, doubling up to an hour. It never gives up. */
function backoffSeconds(failures: number): number {
  return Math.min(60 * 2 ** failures, LONGEST_BACKOFF_SECONDS);
}

function schemaDetails({ state }: Context, { access, carried }: Ended): object | undefined {
  if (!carried || !access?.schemas.length) return undefined;
  const { schemas, tables, errors, leftBehind, dumpedAt } = carried;
  // Someone deleted the old copy, or the schema in it.
  const missing = state.active?.access.schemas.filter(
    (schema) => access.schemas.includes(schema) && !schemas.includes(schema),
  );
  const result = errors.length === 0 && !missing?.length && !dumpedAt ? 'complete' : 'partial';
  return {
    result,
    schemas,
    tables,
    missing,
    errors,
    left_behind: leftBehind,
    from_dump_of: dumpedAt,
  };
}

function reportOf(context: Context, attempt: Ended, error?: string): Report {
  const { plan, now } = context;
  const { group, serverId, replicaId, type } = plan.reportAs;
  return {
    group,
    server_id: serverId,
    replica_id: replicaId,
    type,
    intent: plan.intent,
    run_id: attempt.runId,
    outcome: error === undefined ? 'success' : 'failure',
    replica_healthy: error === undefined,
    observed_at: now.toISOString(),
    snapshot_id: attempt.backup,
    error: error?.slice(0, LONGEST_ERROR),
    postgres_version: attempt.restoreSeconds === undefined ? undefined : String(plan.major),
    health_details: {
      replica: `${plan.namespace}/${plan.name}`,
      restore_duration_sec: attempt.restoreSeconds,
      volume_snapshot: attempt.snapshot?.name,
      sizes: attempt.sizes,
      checks: attempt.results,
      persistent_schemas: schemaDetails(context, attempt),
    },
  };
}

function withReport(context: Context, attempt: Ended, report: Report): KeptReport[] {
  const { plan, state, settings } = context;
  const record = plan.ephemeral ? drillRecord(context, attempt, report.error) : undefined;
  const names = [...Object.keys(settings.reportTo), ...(record && plan.writer ? [TO_STORE] : [])];
  const first = { tries: 0, retryAt: report.observed_at };
  const unsent = Object.fromEntries(names.map((name) => [name, first]));
  const added = { report, record, published: false, unsent };
  const all = [...state.reports, added].slice(-KEPT_UNSENT_REPORTS);
  return all.filter(
    (kept, at) => at >= all.length - KEPT_REPORTS || names.some((name) => name in kept.unsent),
  );
}

function snapshotAfter(
  { state }: Context,
  { snapshot }: Ended,
  hasPassed: boolean,
): ReplicaState['snapshot'] {
  return snapshot ? { name: snapshot.name, hasPassed } : state.snapshot;
}

/**
 * Drops the candidate from the state, which gets it deleted. The active copy takes writes again.
 */
export function failed(context: Context, attempt: Ended, error: string): ReplicaState {
  const { plan, state, now } = context;
  const failures = state.failures + 1;
  const mayBeFrozen = attempt.step === 'carry' || attempt.step === 'switch';
  const { startedAt } = attempt;
  const seconds = startedAt && Math.round((now.getTime() - Date.parse(startedAt)) / 1000);
  const report = reportOf(context, attempt, error);
  const details = { ...report.health_details, failed_after_sec: seconds };
  return {
    ...state,
    candidate: undefined,
    frozenBy: mayBeFrozen ? attempt.number : state.frozenBy,
    looked: undefined,
    // Otherwise an earlier success with this backup would stop the drill from running again.
    proved: state.proved.filter(
      (verified) => verified !== `${plan.source.serverName}/${attempt.backup}`,
    ),
    snapshot: snapshotAfter(context, attempt, false),
    ...olderAfterFailure(attempt, report),
    failures,
    retryAt: secondsAfter(now, backoffSeconds(failures)),
    reports: withReport(context, attempt, { ...report, health_details: details }),
  };
}

/** Reported as a failure, of the attempt that is under way if there is one. */
export function withheld(context: Context, reason: string, runId: string): ReplicaState {
  const state = failed(context, context.state.candidate ?? { runId }, notServed(reason));
  return { ...state, withheld: { at: context.now.toISOString(), reason } };
}

function passed(context: Context, attempt: Attempt): ReplicaState {
  const { state, now } = context;
  return {
    ...state,
    candidate: undefined,
    snapshot: snapshotAfter(context, attempt, true),
    verifiedAt: now.toISOString(),
    failures: 0,
    retryAt: undefined,
    reports: withReport(context, attempt, reportOf(context, attempt)),
  };
}

/** One write records the success and releases the Cluster, so a kill never repeats the drill. */
export function drillPassed(context: Context, attempt: Attempt): ReplicaState {
  const { verifiedAt } = context.state;
  const older = olderAfterPass(context.state, attempt);
  if (attempt.isOlder) {
    const { failures, retryAt, reports: earlier } = context.state;
    const newest = earlier.findLast(({ record }) => record?.target === 'latest')?.record;
    const stillFails = failures > 0 && newest?.outcome === 'failed';
    const state = passed(context, attempt);
    // It says nothing of the newest backup, so the alerts hear of it only if it ends a failure.
    const isSilent = stillFails || failures === 0;
    const reports = state.reports.map((kept) =>
      kept.report.run_id === attempt.runId ? { ...kept, published: isSilent } : kept,
    );
    return { ...state, ...(stillFails && { failures, retryAt }), verifiedAt, reports, ...older };
  }
  const verified = `${attempt.archive}/${attempt.backup}`;
  const earlier = isUnchecked(context) ? [] : context.state.proved;
  const others = earlier.filter((other) => other !== verified);
  const proved = [...others, verified].slice(-KEPT_VERIFIED_BACKUPS);
  return {
    ...passed(context, attempt),
    ...{ proved, provedWith: attempt.checks, ...older },
    unproved: describeChecks(attempt.results ?? [], 'not-possible'),
  };
}

/** The point of no return. Until here the candidate was frozen, so dropping it lost nothing. */
export function switched(context: Context, attempt: Attempt, access: Access): ReplicaState {
  const { plan, state, now } = context;
  const { number, cluster, archive, backup, walEnd, checks } = attempt;
  const since = now.toISOString();
  const active: Copy = {
    ...{ version: 1, number, cluster, archive, backup, walEnd, settings: attempt.settings },
    ...{ checks, access, since, schemaBytes: attempt.carried?.bytes ?? 0 },
  };
  const old = activeCopy(context);
  const previous = [
    ...state.previous.filter(({ removeAt }) => removeAt > since),
    ...(old ? [{ cluster: old.cluster, removeAt: secondsAfter(now, plan.grace) }] : []),
  ];
  return { ...passed(context, attempt), active, previous, frozenBy: number };
}

export function adopted(context: Context, copy: Copy): ReplicaState {
  const { candidate } = context.state;
  const state = candidate
    ? failed(context, candidate, `${copy.cluster} became the copy in service`)
    : context.state;
  const lastNumber = Math.max(context.now.getTime(), state.lastNumber, copy.number);
  const previous = state.previous.filter(({ cluster }) => cluster !== copy.cluster);
  return { ...state, active: copy, previous, lastNumber, frozenBy: lastNumber, looked: undefined };
}
