// The steps of one attempt. Any process may repeat a step. Each returns the next state.
import { ANALYTICS_USER, replicaNames, stableNames } from '../../core/names';
import type { UserError } from '../../core/problem';
import { condition } from '../../upstream/kubernetes/conditions';
import type { LiveCluster } from '../kubernetes/api';
import { primaryOf } from '../postgres/cluster/pods';
import { isKeptOut, LOGIN_SECONDS, secretValue, tryLogin } from '../postgres/cluster/verify';
import { watchRecovery } from '../postgres/restore/diagnose';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import type { Access, CopiedSchemas, Preparation } from '../session/analytics';
import { Failure } from '../session/failure';
import { checkWal } from './check-wal';
import { addressOf, candidateManifest, checksOf } from './copies';
import { activeCluster, activeCopy, persisted, wouldLose } from './decide';
import { closeDump, openDump } from './dump-pod';
import { newestDump } from './dumps';
import { type Context, copyNamed, patienceFor } from './observe';
import { drillPassed, switched, failed } from './outcomes';
import type { Attempt, Ended, ReplicaState } from './state';
import { verifyCopy } from './verify';

type Step = (context: Context, attempt: Attempt) => Promise<ReplicaState>;

function next({ state }: Context, attempt: Attempt, change: Partial<Attempt>): ReplicaState {
  return { ...state, candidate: { ...attempt, ...change } };
}

export function withCurrentTime(context: Context): Context {
  return { ...context, now: context.session.clock.now() };
}

export function fail(context: Context, attempt: Ended, { message }: UserError): ReplicaState {
  context.session.progress(`failed: ${message}`);
  return failed(withCurrentTime(context), attempt, message);
}

async function candidateOf({ session, plan }: Context, attempt: Attempt): Promise<LiveCluster> {
  const live = await retrying(session, () => copyNamed(session, plan, attempt.cluster));
  if (live) return live;
  throw new Failure('RecoveryFailed', `Cluster ${attempt.cluster} was deleted by someone else`);
}

function accessOf({ access }: Attempt): Access {
  if (!access) throw new Error('the candidate was not verified');
  return access;
}

const create: Step = async (context, attempt) => {
  const { session, plan, account } = context;
  const manifest = candidateManifest(plan, attempt, account);
  await retrying(
    session,
    async () => (await copyNamed(session, plan, attempt.cluster)) ?? session.api.create(manifest),
  );
  return next(context, attempt, { step: attempt.window ? 'check-wal' : 'recover' });
};

const recover: Step = async (context, attempt) => {
  const { session } = context;
  const progressOf = watchRecovery(session, attempt);
  const cluster = await waitUntil(session, patienceFor(context, attempt), async () => {
    const live = await candidateOf(context, attempt);
    const outcome = await progressOf(live);
    if (outcome instanceof Failure) throw outcome;
    return outcome ?? live;
  });
  // Taken from the condition, since no process may have been running when it became ready.
  const readyAt = condition(cluster, 'Ready')?.lastTransitionTime;
  const ended = readyAt ? Date.parse(readyAt) : session.clock.now().getTime();
  const started = Date.parse(cluster.metadata.creationTimestamp ?? attempt.startedAt);
  const restoreSeconds = Math.round((ended - started) / 1000);
  return next(context, attempt, { step: 'verify', restoreSeconds });
};

const verify: Step = async (context, unverified) => {
  const { plan } = context;
  const pod = primaryOf(await candidateOf(context, unverified));
  const { attempt, database, fault } = await verifyCopy(context, unverified, pod);
  if (fault) return fail(context, attempt, new Failure('VerifyFailed', fault));
  const checks = checksOf(plan);
  if (plan.ephemeral) return drillPassed(withCurrentTime(context), { ...attempt, checks });
  await logIn(context, attempt, database);
  const access = { database, schemas: plan.persistentSchemas, readOnly: plan.readOnly };
  return next(context, attempt, { step: 'carry', checks, access });
};

function logIn(context: Context, attempt: Attempt, database: string): Promise<void> {
  const { session, plan } = context;
  const login = {
    environment: plan.environment,
    service: plan.name,
    // Until the switch, the Service does not lead to it.
    direct: attempt.step !== 'switch',
    database,
    username: ANALYTICS_USER,
    secret: replicaNames.secret(plan.name),
    caSecret: stableNames.caSecret(plan.name),
  };
  return waitUntil(session, { seconds: LOGIN_SECONDS, interval: 0.3 }, async () => {
    const refused = await tryLogin(session, await candidateOf(context, attempt), login);
    // Until it is prepared, the source's own grants may keep the user out.
    return attempt.step === 'verify' && isKeptOut(refused) ? undefined : refused;
  });
}

/** The file may have changed since the attempt began. */
function requireNoLoss(context: Context, { schemas }: Access): void {
  const fault = wouldLose({ ...context, plan: { ...context.plan, persistentSchemas: schemas } });
  if (fault) throw new Failure('VerifyFailed', fault);
}

function prepare(
  context: Context,
  attempt: Attempt,
  origin: Pick<Preparation, 'from' | 'dump'> = {},
): Promise<CopiedSchemas> {
  const { session, plan } = context;
  const seconds = plan.carryMinutes * 60;
  return waitUntil(session, { seconds, interval: 2 }, async () => {
    const pod = primaryOf(await candidateOf(context, attempt));
    const password = await secretValue(session, plan, replicaNames.secret(plan.name), 'password');
    const preparation = { ...accessOf(attempt), ...origin, password, attempt: attempt.number };
    const result = await session.analytics.prepare(pod, { ...preparation, seconds });
    return result === 'busy'
      ? new Pending('waiting for another process to copy the schemas')
      : result;
  });
}

async function prepareFromDump(
  context: Context,
  attempt: Attempt,
  schemas: readonly string[],
): Promise<NonNullable<Attempt['carried']>> {
  const { session, plan } = context;
  const dump = newestDump(context);
  if (!dump || schemas.length === 0) return prepare(context, attempt);
  session.progress(`the copy in service is gone; loading the schemas from the dump of ${dump.at}`);
  const candidate = await candidateOf(context, attempt);
  try {
    const file = await openDump(session, plan, dump.claim, candidate);
    const { host } = addressOf(candidate);
    const loaded = await prepare(context, attempt, { dump: { ...file, schemas, host } });
    return { ...loaded, dumpedAt: dump.at };
  } finally {
    await closeDump(session, dump.claim).catch(() => undefined);
  }
}

const copySchemas: Step = async (context, attempt) => {
  const { session } = context;
  const access = accessOf(attempt);
  requireNoLoss(context, access);
  const schemas = persisted(context)?.schemas.filter((name) => access.schemas.includes(name)) ?? [];
  const copy = activeCopy(context);
  const old = activeCluster(context);
  const from = old && schemas.length > 0 ? addressOf(old) : undefined;
  async function freezeOld(how: 'freeze' | 'keepFrozen'): Promise<void> {
    if (!from || !copy) return;
    const call = (): Promise<boolean> =>
      session.analytics[how](from.pod, copy.access, attempt.number);
    if (await retrying(session, call)) return;
    const fault = `copying the schemas was interrupted, so ${copy.cluster} took writes again`;
    throw new Failure('TimedOut', `${fault}; nothing is lost, and the next attempt starts over`);
  }

  await freezeOld('freeze');
  const carried = await (from
    ? prepare(context, attempt, { from })
    : prepareFromDump(context, attempt, schemas));
  const { errors, leftBehind } = carried;
  for (const error of errors)
    session.progress(`could not be copied, but no rows are lost: ${error}`);
  if (leftBehind) session.progress(`the statements that failed are in the table ${leftBehind}`);
  await logIn(context, attempt, access.database);
  await freezeOld('keepFrozen');
  return next(context, attempt, { step: 'switch', carried });
};

/** Both copies are behind the Service by now, and both are frozen. */
const switchOver: Step = async (context, attempt) => {
  const access = accessOf(attempt);
  requireNoLoss(context, access);
  await logIn(context, attempt, access.database);
  return switched(withCurrentTime(context), attempt, access);
};

export const STEPS: Readonly<Record<Attempt['step'], { description: string; act: Step }>> = {
  create: { description: 'creating a candidate Cluster', act: create },
  'check-wal': { description: 'checking the WAL while it recovers', act: checkWal },
  recover: { description: 'recovering the backup', act: recover },
  verify: { description: 'verifying the data and running the checks', act: verify },
  carry: {
    description: "setting the user's privileges and copying any persistent schemas",
    act: copySchemas,
  },
  switch: { description: 'logging in through the stable Service', act: switchOver },
};
