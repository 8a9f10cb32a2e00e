// Carries out what `decide` says, one action at a time, until a replica is at rest.
import { randomUUID } from 'node:crypto';
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { KINDS } from '../../core/kinds';
import type { Fields } from '../../core/manifest';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { ApiError, isConflict, isPassing, type Live, ref } from '../kubernetes/api';
import type { LiveCluster } from '../kubernetes/live-objects';
import { isInstance, podsOf, primaryOf } from '../postgres/cluster/health';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { Failure } from '../session/failure';
import { listOne } from '../session/listing';
import type { Session } from '../session/session';
import { type Choice, choose } from './choose';
import { type Action, decide, questionOf } from './decide';
import { type Observation, observe } from './observe';
import { adopted, failed } from './outcomes';
import { publish, send } from './reports';
import type { Slots } from './slots';
import { type Attempt, readState, type ReplicaState, writeState } from './state';
import { STEPS, type Turn } from './steps';
import { removeDump, takeDump } from './take-dump';

type ObservedTurn = Turn & Observation;

const RELABEL_SECONDS = 60;

/** `overtaken`: the state changed first, and the next observation shows how. */
type Outcome = 'queued' | 'overtaken' | undefined;

/** Has its own patience, since the work that it records may have taken hours. */
function save({ session, account, stored }: ObservedTurn, state: ReplicaState): Promise<Outcome> {
  return retrying(session, () =>
    writeState(session.api, account, stored, state).then(
      () => undefined,
      (error: unknown) => {
        if (isConflict(error) || (stored && isGone(error))) return 'overtaken' as const;
        throw error;
      },
    ),
  );
}

function isGone(error: unknown): boolean {
  return error instanceof ApiError && error.status === 404;
}

/**
 * An attempt is stored before its Cluster is made. So a state that is unchanged after the Clusters
 * were listed knows of every one of them that is wanted.
 */
async function confirm({ session, plan, stored }: ObservedTurn): Promise<void> {
  const now = await readState(session.api, plan);
  if (now?.metadata.resourceVersion !== stored?.metadata.resourceVersion)
    throw new ApiError(409, 'another process has advanced the replica');
}

async function change(turn: ObservedTurn, cluster: LiveCluster, fields: Fields): Promise<void> {
  await confirm(turn);
  const { resourceVersion } = cluster.metadata;
  const metadata = { ...(fields.metadata as Fields), resourceVersion };
  await turn.session.api.patch(cluster, { ...fields, metadata }).catch((error: unknown) => {
    throw isGone(error) ? new ApiError(409, `${cluster.metadata.name} has been removed`) : error;
  });
}

async function route(turn: ObservedTurn, cluster: LiveCluster, serving: boolean): Promise<void> {
  const labels = { [LABELS.serving]: String(serving) };
  await change(turn, cluster, { spec: { inheritedMetadata: { labels } } });
  if (serving) return;
  await waitUntil(turn.session, { seconds: RELABEL_SECONDS, interval: 0.3 }, async () => {
    const pods = (await podsOf(turn.session, cluster)).filter(isInstance);
    const routed = pods.some(({ metadata }) => metadata.labels?.[LABELS.serving] === 'true');
    return routed ? new Pending(`taking ${cluster.metadata.name} out of service`) : undefined;
  });
}

function fail(
  turn: Turn,
  attempt: Parameters<typeof failed>[2],
  { message }: UserError,
): ReplicaState {
  turn.session.progress(`failed: ${message}`);
  return failed({ ...turn, now: turn.session.clock.now() }, turn.settings, attempt, message);
}

async function step(turn: Turn, attempt: Attempt): Promise<ReplicaState> {
  const { says, act } = STEPS[attempt.step];
  turn.session.progress(says);
  return act(turn, attempt).catch((error: unknown) => {
    if (!(error instanceof UserError) || isConflict(error)) throw error;
    return fail(turn, attempt, error);
  });
}

async function readStore(turn: Turn): Promise<Choice> {
  const { session, plan } = turn;
  try {
    const listing = await listOne(session.archives, plan, plan.source);
    return choose({ ...turn, now: session.clock.now() }, listing);
  } catch (error) {
    if (error instanceof Failure) return { failure: error, backup: plan.backup };
    // Such as a quota that refuses the pod. It needs a report and a backoff like any other failure.
    if (isPassing(error) || isConflict(error) || !(error instanceof UserError)) throw error;
    return { failure: new Failure('ArchiveUnreadable', error.message), backup: plan.backup };
  }
}

async function look(turn: ObservedTurn, slots: Slots): Promise<Outcome> {
  const { session, plan, state } = turn;
  if (!(await slots.isFree(plan))) return 'queued';
  const choice = await readStore(turn);
  const runId = randomUUID();
  if ('failure' in choice)
    return save(turn, fail(turn, { runId, backup: choice.backup }, choice.failure));
  // Counted from the end of the reading, or a slow store would always be due again.
  const looked = { at: session.clock.now().toISOString(), question: questionOf(turn) };
  if (!('attempt' in choice)) {
    const cured = !choice.waits && { failures: 0, retryAt: undefined };
    return save(turn, { ...state, ...cured, looked: { ...looked, waits: choice.waits } });
  }
  const candidate = { ...choice.attempt, runId };
  const begun = { ...state, looked, candidate, lastNumber: candidate.number };
  const outcome = await slots.take(plan, () => save(turn, begun));
  if (!outcome) session.progress(`restoring backup ${candidate.backup} as ${candidate.cluster}`);
  return outcome;
}

async function act(turn: ObservedTurn, action: Action, slots: Slots): Promise<Outcome> {
  const { session, state } = turn;
  switch (action.do) {
    case 'adopt':
      session.progress(`${action.copy.cluster} is the newest copy that exists, so it serves`);
      return save(turn, adopted(turn, turn.settings, action.copy));
    case 'mark': {
      const annotations = { [ANNOTATIONS.copy]: JSON.stringify(action.copy) };
      await change(turn, action.cluster, { metadata: { annotations } });
      return undefined;
    }
    case 'route':
      await route(turn, action.cluster, action.serving);
      return undefined;
    case 'thaw':
      await session.analytics.thaw(primaryOf(action.cluster), action.copy.access, action.by);
      return save(turn, { ...state, frozenBy: undefined });
    case 'remove':
      await confirm(turn);
      await session.api.delete(action.cluster, { unchanged: true });
      session.progress(`removed ${action.cluster.metadata.name}`);
      return undefined;
    case 'dump':
      return save(turn, await takeDump(turn, action.cluster, action.copy));
    case 'remove dump':
      await removeDump(session, action.claim);
      return undefined;
    case 'publish':
      await confirm(turn);
      return save(turn, await publish(turn, action.kept));
    case 'send':
      return save(turn, await send(turn, action.kept, action.to));
    case 'step':
      return save(turn, await step(turn, action.attempt));
    case 'look':
      return look(turn, slots);
  }
}

export class Undeployed extends UserError {}

async function accountOf({ api }: Session, { name, namespace }: ReplicaPlan): Promise<Live> {
  const account = await api.get(ref(KINDS.serviceAccount, name, namespace));
  if (account?.metadata.labels?.[LABELS.replica] === name) return account;
  throw new Undeployed(`${namespace}/${name} is not deployed; run "pulumi up", or apply the tree`);
}

interface Rest extends Observation {
  /** A restore is due, and too many are in flight. */
  readonly queued: boolean;
}

/** Ends at most one attempt, so that a restore that outlasts its schedule still returns. */
export async function advance(
  session: Session,
  plan: ReplicaPlan,
  settings: SyncSettings,
  slots: Slots,
  now = false,
): Promise<Rest> {
  const account = await retrying(session, () => accountOf(session, plan));
  let attempted = false;
  let hurried = now;
  let wantsDump = now;
  for (;;) {
    const rest = await retrying(session, async () => {
      const seen = await observe(session, plan);
      const action = decide({ ...seen, hurried, wantsDump }, settings);
      if (!action || (action.do === 'look' && attempted)) return { ...seen, queued: false };
      attempted ||= action.do === 'step';
      const outcome = await act({ ...seen, hurried, session, settings, account }, action, slots);
      wantsDump &&= action.do !== 'dump' && action.do !== 'step';
      hurried &&= action.do !== 'look' || outcome === 'overtaken';
      return outcome === 'queued' ? { ...seen, queued: true } : undefined;
    });
    if (rest) return rest;
  }
}
