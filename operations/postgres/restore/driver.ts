import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { openJournal, type OpenJournal, type RestoreRecord } from '../../journal/journal';
import { resumeCommand } from '../../journal/requests';
import { drive, newRecord, takeLock } from '../../journal/step-runner';
import { ApiError } from '../../kubernetes/api';
import type { RunOptions } from '../../restore-common/engine';
import { scratchName } from '../../restore-common/marked-objects';
import { retainedOn } from '../../restore-common/volumes';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { giveBack } from './abort';
import { assess, type Observation } from './assess';
import { describeRestore } from './describe';
import { describeCost } from './estimate';
import { describeLosses, lossesOf } from './losses';
import { hasOnlyLooked, hasReached, PROTOCOLS } from './protocols';
import { requestOf } from './requests';
import { entryOf, modeOf, type Restore } from './restore';
import { Run } from './run';
import { describeSnapshots } from './snapshot-start';
import { inspectKept } from './steps/back-to';
import { inspect } from './steps/preflight';

/** The journal is read first: a later write of it then proves that both readings still hold. */
export async function observe(
  { api }: Session,
  plan: DatabasePlan,
): Promise<Observation & OpenJournal> {
  const opened = await openJournal(api, plan);
  return {
    ...opened,
    clusters: await api.list<Cluster>(KINDS.cluster, { namespace: plan.namespace }),
  };
}

function recordOf(session: Session, restore: Restore): RestoreRecord {
  const { change, table, generation } = restore;
  return newRecord(session, {
    id: change.id,
    mode: modeOf(restore),
    request: requestOf(change, table),
    entry: entryOf(restore),
    table,
    archive: table ? undefined : generation.archive,
    source: change.mode === 'back' ? undefined : change.source,
  });
}

/** The checks that need no write, without taking the lock. Resolves to what they found. */
export function dryRun(session: Session, restore: Restore): Promise<string> {
  const run = new Run(session, restore, recordOf(session, restore));
  return retrying(session, () =>
    restore.change.mode === 'back' ? inspectKept(run) : inspect(run),
  );
}

/** What it will do, and what it cannot carry from the Cluster that runs now. */
export function describeLive(session: Session, restore: Restore): Promise<string> {
  const { change, previous } = restore;
  const run = new Run(session, restore, recordOf(session, restore));
  const everyCommit =
    change.mode !== 'back' &&
    change.to === 'latest' &&
    change.source.serverName === previous?.archive;
  return retrying(session, async () => {
    const old = previous && (await run.cluster(previous.cluster));
    run.record = { ...run.record, old: old?.metadata };
    const losses = await lossesOf(run, everyCommit).then(describeLosses, (error: unknown) => {
      // The account of a preview may only read. The restore itself asks again.
      if (!(error instanceof ApiError) || error.status !== 403) throw error;
      return ['  Not checked: slots, subscriptions and unlogged tables, which needs pods/exec'];
    });
    const cost = await describeCost(session, restore, old !== undefined);
    return [describeRestore(restore), ...(await describeSnapshots(run)), ...cost, ...losses].join(
      '\n',
    );
  });
}

/** Takes the lock, or takes over from the process that had it. Nothing when no restore is due. */
function claim(
  session: Session,
  plan: DatabasePlan,
  options: RunOptions,
): Promise<Run | undefined> {
  return retrying(session, async () => {
    const observation = await observe(session, plan);
    const assessment = assess(plan, observation, options.table);
    if (assessment.need !== 'restore') return undefined;
    const { restore, resuming } = assessment;
    const fresh = recordOf(session, restore);
    const entry = options.proceed ? merge(fresh.entry, { pause: null }) : fresh.entry;
    const decided = options.decided && { undo: { ...resuming?.undo, ...options.decided } };
    // A decision is about the rows that one run has shown.
    if (decided && resuming?.step !== 'pause')
      throw new Failure('TakenOver', 'another process has gone on with this undo, or ended it');
    const record = await takeLock(
      observation,
      { ...fresh, entry },
      resuming && { ...resuming, ...decided },
    );
    return new Run(session, restore, record, options.proceed);
  });
}

function summary({ record, restore }: Run): string {
  const { old, backup, mode, outcome = '' } = record;
  if (record.undo?.decision === 'nothing') return 'nothing was changed';
  if (record.table) return outcome;
  const parts = [
    `Cluster ${restore.generation.cluster} is in service`,
    backup ? `backup ${backup} is in archive ${record.archive}` : 'it is not backed up',
    old && mode !== 'in-place' && `Cluster ${old.name} is kept, out of service`,
    ...retainedOn(record),
  ];
  return parts.filter(Boolean).join('; ');
}

/** What clients see while the restore stands where the journal says. */
function situation(record: RestoreRecord): string {
  if (record.undo?.decision === 'apply' && record.step === 'tidy')
    return 'The transaction is taken back';
  if (hasReached(record, 'check-serving'))
    return 'Clients are on the restored data, whose pages are not checked yet';
  if (hasReached(record, 'prove'))
    return 'Clients are on the restored data, which may have no backup yet';
  if (hasReached(record, 'serve'))
    return 'The restored data is verified, and clients may not have moved yet';
  if (hasReached(record, 'purge') && record.old)
    return 'Clients are cut off; the old volumes are retained and the archive is whole';
  if (record.fenced) return 'Clients are cut off; the old Cluster is fenced and whole';
  return 'Clients and the old data are untouched';
}

function clients(run: Run): string {
  const { record } = run;
  if (hasReached(record, 'prove')) return 'clients use the restored data';
  if (record.step === 'apply') return 'writes to the same rows wait';
  if (record.step === 'serve') return 'clients move to the restored data';
  if (record.fenced || record.step === 'fence' || record.step === 'fence-dead')
    return 'clients are cut off';
  return record.old || record.table || hasOnlyLooked(run)
    ? 'clients are not affected'
    : 'no Cluster serves clients yet';
}

export function pauseNotice(plan: DatabasePlan, record: RestoreRecord): string {
  const where = `${plan.environment} ${plan.name}`;
  if (record.mode === 'undo')
    return `An undo waits for your decision. Run "${resumeCommand(plan, record)}", or add --abort to it.`;
  const rehearsed = record.old && record.entry.rehearse !== false;
  const cluster =
    record.mode === 'switch'
      ? plan.history.at(-1)?.generation.cluster
      : rehearsed && scratchName({ database: plan, record });
  return (
    `Restore "${record.id}" is paused. ${situation(record)}.\n` +
    (cluster
      ? `Look:   keelson psql ${where} --cluster ${cluster}\n`
      : 'It had no rehearsal, so there is no recovered data to look at.\n') +
    `Go on:  keelson restore ${where} --continue, or remove "pause" from the entry\n` +
    `Or not: keelson restore ${where} --abort`
  );
}

/**
 * Runs the restore that the plan's history ends with, from wherever the journal says it stands.
 * Resolves to its record, finished or paused, or to nothing when none is due.
 */
export async function runRestore(
  session: Session,
  plan: DatabasePlan,
  options: RunOptions = {},
): Promise<RestoreRecord | undefined> {
  const run = await claim(session, plan, options);
  return (
    run &&
    drive(run, {
      steps: PROTOCOLS[run.record.mode],
      hasOnlyLooked,
      situation,
      clients,
      summary,
      giveBack,
    })
  );
}
