import { engineOf } from '../operations/engines/engine-of';
import { rendersCluster } from '../operations/gitops/git-source';
import { neededBy, substituted } from '../operations/gitops/substitution';
import { isHistory, openJournal, type RestoreRecord } from '../operations/journal/journal';
import { entriesToAdd } from '../operations/journal/requests';
import { awaitingMerge, releaseMergedHolds } from '../operations/journal/suspend-gitops';
import {
  type CommandLineRestore,
  planCommandLineRestore,
} from '../operations/restore-common/command-line-restore';
import type { Engine, PendingWork } from '../operations/restore-common/engine';
import type { RestoreFlags } from '../operations/restore-common/flags';
import { describeChecks } from '../operations/session/checks';
import { anyPlanOf, type Plan } from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { ANSWER_IS_NO, type Format, progress, report } from './output';
import { timeFlag } from './time-flag';

export interface RestoreOptions extends RestoreFlags {
  readonly format: Format;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly abort?: boolean;
  readonly merged?: boolean;
  readonly gitopsRepo: string;
}

/** Says what will happen and asks. Resolves to false after a dry run. */
async function announce(
  name: string,
  { restore: due, retiring = [], adopting }: PendingWork,
  options: RestoreOptions,
): Promise<boolean> {
  const lines = [
    ...(due ? [due.description] : []),
    ...(due?.resuming
      ? [`It began at ${due.resuming.startedAt}, and goes on from step ${due.resuming.step}.`]
      : []),
    ...(adopting
      ? [
          'Its adoption is due. With --continue, in-tree backups move to the plugin, which restarts it.',
        ]
      : []),
    ...retiring.map((cluster) => `Retiring deletes Cluster ${cluster} and its volumes.`),
  ];
  if (options.dryRun) {
    if (due && !due.resuming) lines.push(`Checked: ${await due.dryRun()}.`);
    report(options.format, { due: lines.length > 0, plan: lines }, [
      ...lines,
      lines.length > 0 ? 'Nothing was changed.' : 'Nothing is due.',
    ]);
    return false;
  }
  lines.forEach(progress);
  if ((due && !due.resuming) || retiring.length > 0) await confirm(name, options.yes);
  return true;
}

function nothingDue(engine: Engine, plan: Plan): string {
  const upgrade = engine.lastUpgrade?.(plan);
  if (upgrade) {
    return (
      `No restore of ${plan.name} is due. "${upgrade}" is an upgrade: ` +
      `if it has yet to run, "pulumi up" or "keelson backup ${plan.environment} ${plan.name}" lets it through.`
    );
  }
  const last = engine.requestsOf(plan).at(-1);
  const again = last
    ? ` "${last.id}" has run; for the same target once more, pass a new --id.`
    : '';
  return `No restore of ${plan.name} is due.${again}`;
}

async function conclude(
  session: Session,
  engine: Engine,
  filePlan: Plan,
  { plan, table }: CommandLineRestore,
  record: RestoreRecord | undefined,
  options: RestoreOptions,
): Promise<void> {
  const { journal } = await openJournal(session.api, plan);
  const committed = engine.requestsOf(filePlan).map(({ id }) => id);
  const uncommitted = journal.restores
    .filter((item) => isHistory(item) && !committed.includes(item.id))
    .map(({ entry }) => entry);
  const isMerged = options.merged
    ? async () => true
    : rendersCluster(options.gitopsRepo, engine.plannedCluster(plan), progress);
  const paused = record?.state === 'paused';
  const mayRelease = !table && !paused && !options.abort && uncommitted.length === 0;
  const holds = mayRelease ? await releaseMergedHolds(session, plan, isMerged) : journal.holds;

  const outcome = record
    ? `Restore "${record.id}" ${record.state}: ${record.outcome}.`
    : holds.length < journal.holds.length
      ? `The restore of ${plan.name} is merged, and GitOps applies its tree again.`
      : nothingDue(engine, plan);
  const commit =
    holds.length > 0
      ? `Before you run "keelson synth ${plan.environment}" and merge,`
      : '"pulumi up" refuses to run until this is committed:';
  report(options.format, { restore: record, uncommitted, holds }, [
    (paused && engine.pauseNotice?.(plan, record)) || outcome,
    ...(record?.state === 'finished' ? (record.notices ?? []) : []),
    ...(uncommitted.length > 0 && !paused ? [`${commit} ${entriesToAdd(plan, uncommitted)}`] : []),
    ...(holds.length > 0 && !paused && record?.state !== 'aborted'
      ? [awaitingMerge(plan, holds)]
      : []),
  ]);
  const isDamaged =
    record?.state === 'finished' && describeChecks(record.physicalChecks ?? [], 'failed');
  if (paused || isDamaged || (!record && holds.length > 0)) process.exitCode = ANSWER_IS_NO;
}

export async function restore(env: string, name: string, given: RestoreOptions): Promise<void> {
  const { to } = given;
  const options =
    to === undefined || to === 'latest' ? given : { ...given, to: timeFlag('--to', to) };
  const written = await loadDatabases(env);
  const named = anyPlanOf(written.rendering, name);
  const engine = engineOf(named);
  engine.checkFlags(options, named);
  const session = await connect(written);
  const loaded = await substituted(session.api, written, neededBy(name));
  const filePlan = anyPlanOf(loaded.rendering, name);
  const request = await engine.requestFrom(session, filePlan, options);
  const { journal } = await openJournal(session.api, filePlan);
  const now = session.clock.now();
  const planned = planCommandLineRestore(engine, loaded.input, filePlan, journal, request, now);
  const { plan, table } = planned;

  if (!options.abort) {
    const pending = await engine.pendingWork(session, plan, table);
    if (!(await announce(name, pending, options))) return;
  }
  const record = await (options.abort
    ? engine.abort(session, plan)
    : engine.converge(session, plan, { table, proceed: options.continue }));
  await conclude(session, engine, filePlan, planned, record, options);
  // An aborted copy never served anyone.
  const mayBeDown = record?.state === 'aborted' && record.mode !== 'copy';
  if (mayBeDown && !(await engine.isServed(session, filePlan))) process.exitCode = ANSWER_IS_NO;
}
