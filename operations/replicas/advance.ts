// Runs the actions that `decide` returns, one at a time, until the replica needs none.
import { randomUUID } from 'node:crypto';
import type { ReplicaPlan, SyncSettings } from '../../charts/plans/replica-plan';
import { type Fields, KINDS } from '../../core/manifest';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { isInstance } from '../../health/postgres';
import {
  ApiError,
  isConflict,
  isGone,
  isPassing,
  type Live,
  type LiveCluster,
  ref,
} from '../kubernetes/api';
import { podsOf, primaryOf } from '../postgres/cluster/pods';
import { describeStart } from '../postgres/backup/snapshots/choose';
import { listSnapshots } from '../postgres/backup/snapshots/list';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { Failure } from '../session/failure';
import { listOne } from '../session/listing';
import type { Session } from '../session/session';
import { type Choice, choose, NoSuchBackup } from './choose';
import { type Action, decide, wantedHash } from './decide';
import type { Demands } from './demands';
import { type Context, observe } from './observe';
import { type Older, owesOlder } from './older';
import { adopted, withheld } from './outcomes';
import { publish, send } from './reports';
import type { Slots } from './slots';
import { type Attempt, readState, type ReplicaState, writeState } from './state';
import { fail, STEPS, withCurrentTime } from './steps';
import { type ReplicaSummary, summarise } from './summary';
import { removeDump, takeDump } from './take-dump';

const RELABEL_SECONDS = 60;
const NOTHING_OWED = { failures: 0, retryAt: undefined, failedOlder: undefined };

/** `overtaken`: another process changed the state first, so it must be read again. */
type Outcome = 'queued' | 'overtaken' | undefined;

/** Retries with its own time limit, since the work that it records may have taken hours. */
function save(context: Context, state: ReplicaState): Promise<Outcome> {
  const { session, stored } = context;
  return retrying(session, () =>
    writeState(session.api, context, stored, state).then(
      () => undefined,
      (error: unknown) => {
        if (isConflict(error) || (stored && isGone(error))) return 'overtaken' as const;
        throw error;
      },
    ),
  );
}

/**
 * An attempt is stored before its Cluster is created. So if the state has not changed since the
 * Clusters were listed, it names every listed Cluster that is still wanted.
 */
async function requireUnchangedState({ session, plan, stored }: Context): Promise<void> {
  const now = await readState(session.api, plan);
  if (now?.metadata.resourceVersion !== stored?.metadata.resourceVersion)
    throw new ApiError(409, 'another process has advanced the replica');
}

async function change(context: Context, cluster: LiveCluster, fields: Fields): Promise<void> {
  await requireUnchangedState(context);
  const { resourceVersion } = cluster.metadata;
  const metadata = { ...(fields.metadata as Fields), resourceVersion };
  await context.session.api.patch(cluster, { ...fields, metadata }).catch((error: unknown) => {
    throw isGone(error) ? new ApiError(409, `${cluster.metadata.name} has been removed`) : error;
  });
}

async function route(context: Context, cluster: LiveCluster, serving: boolean): Promise<void> {
  const labels = { [LABELS.serving]: String(serving) };
  await change(context, cluster, { spec: { inheritedMetadata: { labels } } });
  if (serving) return;
  await waitUntil(context.session, { seconds: RELABEL_SECONDS, interval: 0.3 }, async () => {
    const pods = (await podsOf(context.session, cluster)).filter(isInstance);
    const routed = pods.some(({ metadata }) => metadata.labels?.[LABELS.serving] === 'true');
    return routed ? new Pending(`taking ${cluster.metadata.name} out of service`) : undefined;
  });
}

async function step(context: Context, attempt: Attempt): Promise<ReplicaState> {
  const { description, act } = STEPS[attempt.step];
  context.session.progress(description);
  return act(context, attempt).catch((error: unknown) => {
    if (!(error instanceof UserError) || isConflict(error)) throw error;
    return fail(context, attempt, error);
  });
}

async function readStore(context: Context): Promise<Choice> {
  const { session, plan } = context;
  try {
    const listing = await listOne(session.archives, plan, plan.source);
    const snapshots = plan.hasSnapshots && (await listSnapshots(session, plan.namespace));
    return choose(withCurrentTime(context), listing, snapshots);
  } catch (error) {
    if (error instanceof NoSuchBackup) throw error;
    if (error instanceof Failure) return { failure: error, backup: plan.backup };
    // Such as a quota that refuses the pod. It needs a report and a backoff like any other failure.
    if (isPassing(error) || isConflict(error) || !(error instanceof UserError)) throw error;
    return { failure: new Failure('ArchiveUnreadable', error.message), backup: plan.backup };
  }
}

async function checkStore(context: Context, slots: Slots): Promise<Outcome> {
  const { session, plan, state } = context;
  if (!(await slots.isFree(plan))) return 'queued';
  const choice = await readStore(context);
  const runId = randomUUID();
  if ('failure' in choice)
    return save(context, fail(context, { runId, ...choice }, choice.failure));
  // The time is taken after the read, or a slow store would be due again at once.
  const looked = { at: session.clock.now().toISOString(), question: wantedHash(context) };
  if (!('attempt' in choice)) {
    const settled = !choice.waits && {
      ...NOTHING_OWED,
      sinceOlder: owesOlder(context) ? 0 : state.sinceOlder,
    };
    return save(context, { ...state, ...settled, looked: { ...looked, waits: choice.waits } });
  }
  const candidate = { ...choice.attempt, runId };
  const begun = { ...state, looked, candidate, lastNumber: candidate.number };
  const outcome = await slots.take(plan, () => save(context, begun));
  if (!outcome) session.progress(`restoring ${describeStart(candidate)} as ${candidate.cluster}`);
  return outcome;
}

async function act(context: Context, action: Action, slots: Slots): Promise<Outcome> {
  const { session, state } = context;
  switch (action.do) {
    case 'withhold':
      return save(context, withheld(withCurrentTime(context), action.reason, randomUUID()));
    case 'fence': {
      const annotations = { [ANNOTATIONS.fenced]: action.fenced ? '["*"]' : null };
      await change(context, action.cluster, { metadata: { annotations } });
      session.progress(`${action.fenced ? 'fenced' : 'unfenced'} ${action.cluster.metadata.name}`);
      return undefined;
    }
    case 'release':
      return save(context, { ...state, withheld: undefined, failures: 0, retryAt: undefined });
    case 'adopt':
      session.progress(`${action.copy.cluster} is the newest copy that exists, so it serves`);
      return save(context, adopted(context, action.copy));
    case 'annotate': {
      const annotations = { [ANNOTATIONS.copy]: JSON.stringify(action.copy) };
      await change(context, action.cluster, { metadata: { annotations } });
      return undefined;
    }
    case 'route':
      await route(context, action.cluster, action.serving);
      return undefined;
    case 'thaw':
      await session.analytics.thaw(primaryOf(action.cluster), action.copy.access, action.by);
      return save(context, { ...state, frozenBy: undefined });
    case 'remove':
      await requireUnchangedState(context);
      await session.api.delete(action.cluster, { unchanged: true });
      session.progress(`removed ${action.cluster.metadata.name}`);
      return undefined;
    case 'dump':
      return save(context, await takeDump(context, action.cluster, action.copy));
    case 'remove dump':
      await removeDump(session, action.claim);
      return undefined;
    case 'publish':
      await requireUnchangedState(context);
      return save(context, await publish(context, action.kept));
    case 'send':
      return save(context, await send(context, action.kept, action.to));
    case 'step':
      return save(context, await step(context, action.attempt));
    case 'read store':
      return checkStore(context, slots);
  }
}

export class Undeployed extends UserError {}

async function serviceAccountOf({ api }: Session, plan: ReplicaPlan): Promise<Live> {
  const { namespace, borrowedAccount, name: own } = plan;
  const name = borrowedAccount ?? own;
  const account = await api.get(ref(KINDS.serviceAccount, name, namespace));
  if (account && (borrowedAccount || account.metadata.labels?.[LABELS.replica] === name))
    return account;
  throw new Undeployed(`${namespace}/${name} is not deployed; run "pulumi up", or apply the tree`);
}

/** Finishes at most one attempt, so that it returns even if the next is due by then. */
export async function advance(
  session: Session,
  plan: ReplicaPlan,
  settings: SyncSettings,
  { slots, demands }: { slots: Slots; demands: Demands },
  now = false,
  older?: Older,
): Promise<ReplicaSummary> {
  const account = await retrying(session, () => serviceAccountOf(session, plan));
  let attempted = false;
  let forced = now;
  let wantsDump = now;
  for (;;) {
    const result = await retrying(session, async () => {
      const seen = await observe(session, plan, demands);
      const action = decide({ ...seen, forced, wantsDump }, settings);
      if (!action || (action.do === 'read store' && attempted)) return summarise(seen);
      attempted ||= action.do === 'step';
      const asked = { forced, older: forced ? older : undefined };
      const outcome = await act({ ...seen, ...asked, session, settings, account }, action, slots);
      wantsDump &&= action.do !== 'dump' && action.do !== 'step';
      forced &&= action.do !== 'read store' || outcome === 'overtaken';
      return outcome === 'queued' ? summarise(seen, true) : undefined;
    });
    if (result) return result;
  }
}
