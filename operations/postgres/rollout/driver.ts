// Starts, resumes and aborts rollouts, for the command and for the Pulumi step.
import { randomUUID } from 'node:crypto';
import { UserError } from '../../../core/problem';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import { isHibernated } from '../../../upstream/cnpg/state';
import { concurrent } from '../../journal/history-check';
import { activeRecord, type Journal, openJournal, type OpenJournal } from '../../journal/journal';
import { newId } from '../../journal/requests';
import { drive } from '../../journal/step-runner';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { servingCluster } from '../cluster/serving';
import { downtimeOf } from './instances';
import type { RolloutPlan } from './plan';
import { ROLLOUT } from './protocol';
import {
  type RolloutRecord,
  type Rollouts,
  rolloutsIn,
  unfinishedReplacement,
  unfinishedRollout,
  withRollout,
} from './record';
import { REPLACEMENT, stopReplacing } from './replace';
import { Overtaken, type RolloutRequest, RolloutRun } from './run';
import { dueToken } from './token';
import { describeReplacement, dueReplacement, type Scope } from './volume-change';

/** Settling a token that the file has taken back would make the file's own due again. */
function toTakeOver({ wanted }: RolloutPlan, rollouts: Rollouts): RolloutRecord | undefined {
  const record = unfinishedRollout(rollouts);
  return record && record.token !== wanted?.token ? { ...record, token: undefined } : record;
}

/** The unfinished one, or else one for the token that is due, or else a new one. */
function recordFor(
  plan: RolloutPlan,
  journal: Journal,
  request: RolloutRequest,
  now: Date,
): RolloutRecord {
  const restore = activeRecord(journal);
  if (restore) throw concurrent(plan, restore);
  const rollouts = rolloutsIn(journal, plan);
  const { promote, restart = true, volumes } = request;
  const turn = { state: 'running', runner: randomUUID(), outcome: undefined } as const;
  const unfinished = toTakeOver(plan, rollouts);
  if (unfinished?.volumes && promote !== undefined) {
    throw new UserError(
      `rollout "${unfinished.id}" of ${plan.name} is unfinished, and replaces its volumes; go on ` +
        'without --promote, or end it with --abort. Nothing was changed',
    );
  }
  if (unfinished?.volumes) {
    // Read with the lock: the process that is ousted may have begun to delete an instance.
    const { retiring } = unfinished.volumes;
    return { ...unfinished, ...turn, volumes: { ...(volumes ?? unfinished.volumes), retiring } };
  }
  if (unfinished && promote !== undefined && restart !== unfinished.restart) {
    const [is, flag] = restart ? ['a switchover alone', 'with'] : ['a restart', 'without'];
    throw new UserError(
      `rollout "${unfinished.id}" of ${plan.name} is unfinished, and is ${is}; ` +
        `go on ${flag} --no-restart, or end it with --abort. Nothing was changed`,
    );
  }
  const renamed = promote === undefined ? {} : { promote, promoted: undefined };
  if (unfinished) return { ...unfinished, ...turn, ...renamed };
  const token = restart && !volumes ? dueToken(plan, rollouts) : undefined;
  const { noted, last } = rollouts;
  return {
    id: newId('rollout', now, [last?.id]),
    token,
    promote,
    restart: restart && !volumes,
    volumes,
    step: 'inspect',
    startedAt: now.toISOString(),
    before: noted?.token === token ? noted?.before : undefined,
    ...turn,
  };
}

/** Takes the lock, or takes over from the process that had it. */
async function claim(
  session: Session,
  plan: RolloutPlan,
  request: RolloutRequest,
  { journal, write }: OpenJournal,
): Promise<RolloutRun> {
  const record = recordFor(plan, journal, request, session.clock.now());
  await write(withRollout(journal, plan, record));
  return new RolloutRun(session, plan, record, request);
}

async function complete(run: RolloutRun): Promise<RolloutRecord> {
  try {
    return await drive(run, run.record.volumes ? REPLACEMENT : ROLLOUT);
  } catch (error) {
    if (!(error instanceof Overtaken)) throw error;
    await run.end('finished', error.message);
    const { promote } = run.request;
    if (promote === undefined) return run.record;
    throw new UserError(
      `rollout "${run.record.id}" has ended without promoting ${promote}: ${error.message}. ` +
        'Run the command again for a new one',
    );
  }
}

/** Why the rollout that this request leads to is downtime, if it is. Only reads. */
export function expectedDowntime(
  session: Session,
  plan: RolloutPlan,
  request: RolloutRequest,
): Promise<string | undefined> {
  return retrying(session, async () => {
    const { journal } = await openJournal(session.api, plan);
    const { restart } = recordFor(plan, journal, request, session.clock.now());
    const cluster = await servingCluster(session, plan);
    return restart && !isHibernated(cluster) ? downtimeOf(cluster) : undefined;
  });
}

export async function runRollout(
  session: Session,
  plan: RolloutPlan,
  request: RolloutRequest = {},
): Promise<RolloutRecord> {
  const run = await retrying(session, async () =>
    claim(session, plan, request, await openJournal(session.api, plan)),
  );
  return complete(run);
}

/** Gives the instances the file's volumes, after any rollout that is unfinished. Nothing if they have them. */
export async function replaceVolumes(
  session: Session,
  plan: RolloutPlan,
  planned: ClusterManifest,
  scope: Scope,
  request: RolloutRequest = {},
  ask?: () => Promise<void>,
): Promise<RolloutRecord | undefined> {
  for (;;) {
    const volumes = await retrying(session, () => dueReplacement(session, plan, planned, scope));
    if (!volumes) return undefined;
    session.progress(describeReplacement(volumes));
    await ask?.();
    const record = await runRollout(session, plan, { ...request, volumes, acceptDowntime: true });
    // An earlier one may have been of a Cluster that a restore has replaced since.
    if (record.volumes && record.before?.cluster === (await servingUid(session, plan)))
      return record;
  }
}

async function servingUid(session: Session, plan: RolloutPlan): Promise<string> {
  return (await retrying(session, () => servingCluster(session, plan))).metadata.uid;
}

/** Runs the file's token if it is due, after any rollout that is unfinished. */
export async function rollOutToken(session: Session, plan: RolloutPlan): Promise<void> {
  // The token was reviewed as the downtime that it is.
  const request = { acceptDowntime: true };
  for (;;) {
    const run = await retrying(session, async () => {
      const opened = await openJournal(session.api, plan);
      const due = dueToken(plan, rolloutsIn(opened.journal, plan)) !== undefined;
      return due ? claim(session, plan, request, opened) : undefined;
    });
    if (!run) return;
    const { id, outcome, token } = await complete(run);
    session.progress(`rollout "${id}" finished: ${outcome}`);
    if (token === plan.wanted?.token) return;
  }
}

async function abortReplacement(
  session: Session,
  plan: RolloutPlan,
): Promise<RolloutRecord | undefined> {
  const run = await retrying(session, async () => {
    const opened = await openJournal(session.api, plan);
    return unfinishedReplacement(opened.journal, plan) && claim(session, plan, {}, opened);
  });
  if (!run) return undefined;
  await retrying(session, () => stopReplacing(run)).catch((error: unknown) => {
    if (!(error instanceof Overtaken)) throw error;
  });
  await run.end('aborted', 'the instances that remain keep the volumes that they have');
  return run.record;
}

/** A restart has nothing to undo: what was begun, the operator completes by itself. */
export async function abortRollout(session: Session, plan: RolloutPlan): Promise<RolloutRecord> {
  const replacement = await abortReplacement(session, plan);
  if (replacement) return replacement;
  const runner = randomUUID();
  return retrying(session, async () => {
    const { journal, write } = await openJournal(session.api, plan);
    const rollouts = rolloutsIn(journal, plan);
    // An earlier attempt was written, and only its answer was lost.
    if (rollouts.last?.runner === runner) return rollouts.last;
    const unfinished = toTakeOver(plan, rollouts);
    if (!unfinished) throw new Failure('NothingToDo', `no rollout of ${plan.name} is under way`);
    const token = unfinished.token === undefined ? '' : ', and its token counts as done';
    const record: RolloutRecord = {
      ...unfinished,
      runner,
      state: 'aborted',
      endedAt: session.clock.now().toISOString(),
      outcome: `the instances stay as they are${token}`,
    };
    await write(withRollout(journal, plan, record));
    return record;
  });
}
