import { currentEra } from '../charts/plans/history';
import type { DatabasePlan } from '../charts/plans/rendering';
import { rendersCluster } from '../operations/gitops/git-source';
import { neededBy, substituted } from '../operations/gitops/substitution';
import { awaitingMerge, releaseMergedHolds } from '../operations/journal/hold';
import { isHistory, openJournal, type RestoreRecord } from '../operations/journal/journal';
import { entriesToAdd, requestsOf } from '../operations/journal/requests';
import { isServing } from '../operations/postgres/cluster/serving';
import { abortRestore } from '../operations/postgres/restore/abort';
import { assess, isOfDatabase } from '../operations/postgres/restore/assess';
import { converge, dueForRetirement } from '../operations/postgres/restore/converge';
import { describeLive, dryRun, observe, pauseNotice } from '../operations/postgres/restore/driver';
import { doubtsAboutTables } from '../operations/postgres/restore/table-request';
import { type Incident, planIncident } from '../operations/recovery/command-line-restore';
import {
  anyPlanOf,
  isEtcd,
  type Plan,
  plannedCluster,
  plannedEtcd,
} from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import type { LoadedEnvironment } from '../project/files/load-environment';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { etcdRestorer } from './etcd';
import { ANSWER_IS_NO, progress, report } from './output';
import { requestFrom, type RestoreOptions } from './restore-request';
import type { Foresight, Restorer } from './restorer';

const postgresRestorer: Restorer<DatabasePlan> = {
  request: async (_session, plan, options) => requestFrom(options, plan),
  async foresee(session, { plan, table }) {
    const observation = await observe(session, plan);
    const assessment = assess(plan, observation, table);
    const retiring = table
      ? []
      : dueForRetirement(plan, observation).map(({ metadata }) => metadata.name);
    if (assessment.need !== 'restore') return { retiring, adopting: assessment.need === 'adopt' };
    const { restore: due, resuming } = assessment;
    const doubts = resuming ? [] : await doubtsAboutTables(session, due);
    const words = [await describeLive(session, due), ...doubts].join('\n');
    return {
      retiring,
      due: { words, resuming, check: () => dryRun(session, due) },
    };
  },
  run: (session, { plan, table }, options) =>
    converge(session, plan, { table, proceed: options.continue }),
  abort: abortRestore,
  async isServed(session, plan) {
    const { clusters } = await observe(session, plan);
    return clusters.some(
      (cluster) =>
        isOfDatabase(cluster, plan) && isServing(cluster) && !cluster.metadata.deletionTimestamp,
    );
  },
};

/** Says what will happen and asks. Resolves to false after a dry run. */
async function announce(
  name: string,
  { due, retiring, adopting }: Foresight,
  options: RestoreOptions,
): Promise<boolean> {
  const lines = [
    ...(due ? [due.words] : []),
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
    if (due && !due.resuming) lines.push(`Checked: ${await due.check()}.`);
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

function nothingDue(plan: Plan): string {
  const change = isEtcd(plan) ? undefined : currentEra(plan.history).change;
  if (change?.mode === 'upgrade') {
    return (
      `No restore of ${plan.name} is due. "${change.id}" is an upgrade: ` +
      `if it has yet to run, "pulumi up" or "keelson backup ${plan.environment} ${plan.name}" lets it through.`
    );
  }
  const last = requestsOf(plan).at(-1);
  const again = last
    ? ` "${last.id}" has run; for the same target once more, pass a new --id.`
    : '';
  return `No restore of ${plan.name} is due.${again}`;
}

async function conclude(
  session: Session,
  filePlan: Plan,
  { plan, table }: Incident,
  record: RestoreRecord | undefined,
  options: RestoreOptions,
): Promise<void> {
  const { journal } = await openJournal(session.api, plan);
  const committed = requestsOf(filePlan).map(({ id }) => id);
  const uncommitted = journal.restores
    .filter((item) => isHistory(item) && !committed.includes(item.id))
    .map(({ entry }) => entry);
  const isMerged = options.merged
    ? async () => true
    : rendersCluster(
        options.gitopsRepo,
        isEtcd(plan) ? plannedEtcd(plan) : plannedCluster(plan),
        progress,
      );
  const paused = record?.state === 'paused';
  const mayRelease = !table && !paused && !options.abort && uncommitted.length === 0;
  const holds = mayRelease ? await releaseMergedHolds(session, plan, isMerged) : journal.holds;

  const outcome = record
    ? `Restore "${record.id}" ${record.state}: ${record.outcome}.`
    : holds.length < journal.holds.length
      ? `The restore of ${plan.name} is merged, and GitOps applies its tree again.`
      : nothingDue(plan);
  const commit =
    holds.length > 0
      ? `Before you run "keelson synth ${plan.environment}" and merge,`
      : '"pulumi up" refuses to run until this is committed:';
  report(options.format, { restore: record, uncommitted, holds }, [
    paused && !isEtcd(plan) ? pauseNotice(plan, record) : outcome,
    ...(record?.state === 'finished' ? (record.notices ?? []) : []),
    ...(uncommitted.length > 0 && !paused ? [`${commit} ${entriesToAdd(plan, uncommitted)}`] : []),
    ...(holds.length > 0 && !paused && record?.state !== 'aborted'
      ? [awaitingMerge(plan, holds)]
      : []),
  ]);
  if (paused || (!record && holds.length > 0)) process.exitCode = ANSWER_IS_NO;
}

async function restoreWith<P extends Plan>(
  restorer: Restorer<P>,
  written: LoadedEnvironment,
  { name }: P,
  options: RestoreOptions,
): Promise<void> {
  const session = await connect(written);
  const loaded = await substituted(session.api, written, neededBy(name));
  const filePlan = anyPlanOf(loaded.rendering, name) as P;
  const request = await restorer.request(session, filePlan, options);
  const { journal } = await openJournal(session.api, filePlan);
  const incident = planIncident(loaded.input, filePlan, journal, request, session.clock.now());

  if (
    !options.abort &&
    !(await announce(filePlan.name, await restorer.foresee(session, incident), options))
  )
    return;
  const record = await (options.abort
    ? restorer.abort(session, incident.plan)
    : restorer.run(session, incident, options));
  await conclude(session, filePlan, incident, record, options);
  // An aborted copy never served anyone.
  const mayBeDown = record?.state === 'aborted' && record.mode !== 'copy';
  if (mayBeDown && !(await restorer.isServed(session, filePlan))) process.exitCode = ANSWER_IS_NO;
}

export async function restore(env: string, name: string, options: RestoreOptions): Promise<void> {
  const loaded = await loadDatabases(env);
  const plan = anyPlanOf(loaded.rendering, name);
  if (isEtcd(plan)) return restoreWith(etcdRestorer, loaded, plan, options);
  // Faulty flags are reported even when the cluster cannot be reached.
  requestFrom(options, plan);
  return restoreWith(postgresRestorer, loaded, plan, options);
}
