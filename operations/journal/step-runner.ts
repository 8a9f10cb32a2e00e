import { randomUUID } from 'node:crypto';
import { UserError } from '../../core/problem';
import { isPassing } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import type { Plan } from '../session/plan';
import type { Session, StepView } from '../session/session';
import { concurrent } from './history-check';
import {
  activeRecord,
  openJournal,
  type OpenJournal,
  type RestoreRecord,
  withRecord,
} from './journal';
import { JournalledRun, type JournalledStep, type LockedRun } from './journalled-run';
import { asSource, type RequestsOf, resumeCommand } from './requests';
import type { RestoreStepName } from './step-names';
import { releaseOwnHolds } from './suspend-gitops';

export interface Protocol<Run extends LockedRun> {
  readonly steps: readonly JournalledStep<Run>[];
  /** Whether it can still be refused, or begun afresh, without a trace. */
  hasOnlyLooked(run: Run): boolean;
  /** What clients see while it stands where the journal says. */
  situation(record: Run['record']): string;
  /** The same in a few words, for the step that is about to act. */
  clients?(run: Run): string;
  summary(run: Run): string;
  /** After a failure, ends the outage that it began, if it can, and says what clients then see. */
  giveBack?(run: Run): Promise<string | undefined>;
}

/** The record of a restore that is about to begin. */
export function newRecord(
  { clock }: Session,
  asked: Pick<
    RestoreRecord,
    'id' | 'mode' | 'request' | 'entry' | 'table' | 'archive' | 'source' | 'snapshot'
  >,
): RestoreRecord {
  const step: RestoreStepName = 'provide';
  return {
    ...asked,
    state: 'running',
    step,
    runner: randomUUID(),
    startedAt: clock.now().toISOString(),
  };
}

/** Writes a new record, or takes over the one that is under way. Fails if the journal has moved. */
export async function takeLock(
  opened: OpenJournal,
  fresh: RestoreRecord,
  resuming?: RestoreRecord,
): Promise<RestoreRecord> {
  const { entry, runner } = fresh;
  const record: RestoreRecord = { ...fresh, ...resuming, entry, runner, state: 'running' };
  await opened.write(withRecord(opened.journal, record));
  return record;
}

async function fail<Run extends LockedRun>(
  run: Run,
  protocol: Protocol<Run>,
  error: unknown,
): Promise<never> {
  const { id, step } = run.record;
  const givenBack = await retrying(run.session, async () => protocol.giveBack?.(run)).catch(
    (second: Error) => run.session.progress(`clients are still cut off: ${second.message}`),
  );
  // With the API out of reach, the journal cannot be written.
  if (!(error instanceof UserError) || (isPassing(error) && !givenBack)) throw error;
  if (protocol.hasOnlyLooked(run)) {
    if (run instanceof JournalledRun) await releaseOwnHolds(run);
    await run.end('refused', error.message);
    error.message += `\n${run.noun} "${id}" was refused, and nothing was changed.`;
    throw error;
  }
  await run.save({ state: 'failed', outcome: error.message });
  const { environment, name } = run.database;
  const command =
    run instanceof JournalledRun
      ? resumeCommand(run.database, run.record)
      : `keelson rollout ${environment} ${name}`;
  const next =
    run instanceof JournalledRun && run.record.aborting
      ? `It cannot go on from here. End it with "${command} --abort", and start again with a new id.`
      : `Put the cause right and run "${command}", or end it with "${command} --abort".`;
  const situation = givenBack ?? protocol.situation(run.record);
  error.message += `\n${run.noun} "${id}" stopped at step ${step}. ${situation}.\n${next}`;
  throw error;
}

/** Numbers only the steps that run. Which of them do is not known until the checks have ended. */
function viewOf<Run extends LockedRun>(
  run: Run,
  protocol: Protocol<Run>,
  step: JournalledStep<Run>,
): StepView {
  const isKnown = !protocol.hasOnlyLooked(run) || protocol.steps.every(({ when }) => !when);
  const running = protocol.steps.filter(({ when }) => when?.(run) !== false);
  const number = running.indexOf(step) + 1;
  const count = isKnown ? `${number}/${running.length}` : number;
  const clients = protocol.clients ? ` (${protocol.clients(run)})` : '';
  return {
    title: `[${count}] ${step.name}: ${step.says}${clients}`,
    coming: isKnown ? running.slice(number).map(({ says }) => says) : [],
  };
}

async function runSteps<Run extends LockedRun>(run: Run, protocol: Protocol<Run>): Promise<void> {
  const { session } = run;
  const { steps } = protocol;
  // What was only looked at may have changed since, so it is looked at again.
  const start = protocol.hasOnlyLooked(run)
    ? 0
    : steps.findIndex(({ name }) => name === run.record.step);
  if (start < 0) {
    throw new UserError(`the journal is at step "${run.record.step}", which needs a newer Keelson`);
  }
  for (const step of steps.slice(start)) {
    if (step.when?.(run) === false) continue;
    await run.enter(step.name);
    const view = viewOf(run, protocol, step);
    const act = (): Promise<void> =>
      retrying(session, async () => {
        await run.confirmLock();
        await step.act(run);
      });
    if (!session.showStep) session.progress(view.title);
    await (session.showStep?.(view, act) ?? act());
    if (run.record.state === 'paused') return;
    // A step may send the run back to an earlier one.
    if (run.record.step !== step.name) return runSteps(run, protocol);
  }
  await run.end('finished', protocol.summary(run));
}

/** Runs the steps from wherever the journal says. Resolves to the record, finished or paused. */
export async function drive<Run extends LockedRun>(
  run: Run,
  protocol: Protocol<Run>,
): Promise<Run['record']> {
  try {
    await runSteps(run, protocol);
    return run.record;
  } catch (error) {
    if (error instanceof Failure && error.reason === 'TakenOver') throw error;
    return fail(run, protocol, error);
  }
}

/** Takes over the restore that is under way, and repeats `undo` until that has ended it. */
export async function abortWith<Run extends JournalledRun, P extends Plan>(
  session: Session,
  plan: P,
  requestsOf: RequestsOf<P>,
  runOf: (record: RestoreRecord) => Run | undefined,
  undo: (run: Run) => Promise<void>,
): Promise<RestoreRecord> {
  const taken = await retrying(session, async () => {
    const { journal, write } = await openJournal(session.api, plan);
    const active = activeRecord(journal);
    if (!active) throw new Failure('NothingToDo', `no restore of ${plan.name} is under way`);
    const last = requestsOf(plan, active.table).at(-1);
    if (last?.id !== active.id) throw concurrent(plan, active);
    if (last.request !== active.request) {
      const fault = `restore "${active.id}" began as ${asSource(active.entry)}, and the file now differs`;
      throw new Failure(
        'HistoryRewritten',
        `${fault}; put that back or remove the entry, then abort`,
      );
    }
    const record = { ...active, runner: randomUUID(), aborting: true };
    await write(withRecord(journal, record));
    return record;
  });
  const run = runOf(taken);
  if (!run) throw new Error('the record that was taken over is not of this plan');
  await retrying(session, () => undo(run));
  return run.record;
}
