import type { DatabasePlan } from '../charts/rendering';
import { rendersCluster } from '../operations/gitops/git-source';
import { awaitingMerge, releaseMergedHolds } from '../operations/gitops/hold';
import { plannedCluster, planOf } from '../operations/plan';
import { abortRestore } from '../operations/restore/abort';
import { assess } from '../operations/restore/assess';
import { converge, dueForRetirement } from '../operations/restore/converge';
import { describeRestore } from '../operations/restore/describe';
import { dryRun, observe, pauseNotice } from '../operations/restore/driver';
import { type Incident, planIncident } from '../operations/restore/incident';
import { isHistory, openJournal, type RestoreRecord } from '../operations/restore/journal';
import { entriesToAdd } from '../operations/restore/restore';
import type { Session } from '../operations/session';
import { confirm } from './confirm';
import { connect, load } from './connect';
import { ANSWER_IS_NO, progress, report } from './output';
import { requestFrom, type RestoreOptions } from './restore-request';

/** Says what will happen and asks. Resolves to false after a dry run. */
async function announce(
  session: Session,
  { plan, table }: Incident,
  options: RestoreOptions,
): Promise<boolean> {
  const observation = await observe(session, plan);
  const assessment = assess(plan, observation, table);
  const due = assessment.need === 'restore' ? assessment : undefined;
  const retiring = table ? [] : dueForRetirement(plan, observation);
  const lines = [
    ...(due ? [describeRestore(due.restore)] : []),
    ...(due?.resuming
      ? [`It began at ${due.resuming.startedAt}, and goes on from step ${due.resuming.step}.`]
      : []),
    ...retiring.map(({ metadata }) => `Retiring deletes Cluster ${metadata.name} and its volumes.`),
  ];
  if (options.dryRun) {
    if (due && !due.resuming) lines.push(`Checked: ${await dryRun(session, due.restore)}.`);
    report(options.format, { due: lines.length > 0, plan: lines }, [
      ...lines,
      lines.length > 0 ? 'Nothing was changed.' : 'Nothing is due.',
    ]);
    return false;
  }
  lines.forEach(progress);
  if ((due && !due.resuming) || retiring.length > 0) await confirm(plan.name, options.yes);
  return true;
}

function nothingDue({ name, history }: DatabasePlan): string {
  const last = history.at(-1)?.change;
  const again = last
    ? ` "${last.id}" has run; for the same target once more, pass a new --id.`
    : '';
  return `No restore of ${name} is due.${again}`;
}

async function conclude(
  session: Session,
  filePlan: DatabasePlan,
  { plan, table }: Incident,
  record: RestoreRecord | undefined,
  options: RestoreOptions,
): Promise<void> {
  const { journal } = await openJournal(session.api, plan);
  const committed = filePlan.history.map(({ change }) => change?.id);
  const uncommitted = journal.restores
    .filter((item) => isHistory(item) && !committed.includes(item.id))
    .map(({ entry }) => entry);
  const isMerged = options.merged
    ? async () => true
    : rendersCluster(options.gitopsRepo, plannedCluster(plan));
  const paused = record?.state === 'paused';
  const mayRelease = !table && !paused && !options.abort && uncommitted.length === 0;
  const holds = mayRelease ? await releaseMergedHolds(session, plan, isMerged) : journal.holds;

  const outcome = record
    ? `Restore "${record.id}" ${record.state}: ${record.outcome}.`
    : nothingDue(plan);
  report(options.format, { restore: record, uncommitted, holds }, [
    paused ? pauseNotice(plan, record) : outcome,
    ...(uncommitted.length > 0 && !paused
      ? [
          `"pulumi up" refuses to run until this is committed: ${entriesToAdd(plan.name, uncommitted)}`,
        ]
      : []),
    ...(holds.length > 0 && !paused && record?.state !== 'aborted'
      ? [awaitingMerge(plan, holds)]
      : []),
  ]);
  if (paused || (!record && holds.length > 0)) process.exitCode = ANSWER_IS_NO;
}

export async function restore(env: string, name: string, options: RestoreOptions): Promise<void> {
  const loaded = await load(env);
  const filePlan = planOf(loaded.rendering, name);
  const request = requestFrom(options, filePlan);
  const session = await connect(loaded);
  const { journal } = await openJournal(session.api, filePlan);
  const incident = planIncident(loaded.input, filePlan, journal, request, session.clock.now());
  const { plan, table } = incident;

  if (!options.abort && !(await announce(session, incident, options))) return;
  const record = options.abort
    ? await abortRestore(session, plan)
    : await converge(session, plan, { table, proceed: options.continue });
  await conclude(session, filePlan, incident, record, options);
}
