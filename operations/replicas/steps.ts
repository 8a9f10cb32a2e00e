// The steps of one attempt. Each can be entered again, by any process, and says what comes next.
import type { SyncSettings } from '../../charts/plans/replica-plan';
import { ANALYTICS_USER, replicaNames, stableNames } from '../../core/names';
import type { Live } from '../kubernetes/api';
import { condition, type LiveCluster } from '../kubernetes/live-objects';
import { primaryOf } from '../postgres/cluster/health';
import {
  failedCheck,
  isKeptOut,
  LOGIN_SECONDS,
  secretValue,
  tryLogin,
  wrongData,
} from '../postgres/cluster/verify';
import { watchRecovery } from '../postgres/restore/diagnose';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import type { Access, Carried, Preparation } from '../session/analytics';
import { Failure } from '../session/failure';
import type { Session } from '../session/session';
import { addressOf, candidateManifest, checksOf } from './copies';
import { activeCopy, clusterNamed, persisted, type Situation, wouldLose } from './decide';
import { closeDump, openDump } from './dump-pod';
import { newestDump } from './dumps';
import { copyNamed } from './observe';
import { proved, switched } from './outcomes';
import type { Attempt, ReplicaState } from './state';

export interface Turn extends Situation {
  readonly session: Session;
  readonly settings: SyncSettings;
  readonly account: Live;
}

type Step = (turn: Turn, attempt: Attempt) => Promise<ReplicaState>;

const MOST_SIZES = 50;

function next({ state }: Turn, attempt: Attempt, learnt: Partial<Attempt>): ReplicaState {
  return { ...state, candidate: { ...attempt, ...learnt } };
}

function atPresent(turn: Turn): Turn {
  return { ...turn, now: turn.session.clock.now() };
}

async function candidateOf({ session, plan }: Turn, attempt: Attempt): Promise<LiveCluster> {
  const live = await retrying(session, () => copyNamed(session, plan, attempt.cluster));
  if (live) return live;
  throw new Failure('RecoveryFailed', `Cluster ${attempt.cluster} was deleted by someone else`);
}

function accessOf({ access }: Attempt): Access {
  if (!access) throw new Error('the candidate was not verified');
  return access;
}

const create: Step = async (turn, attempt) => {
  const { session, plan, account } = turn;
  const manifest = candidateManifest(plan, attempt, account);
  await retrying(
    session,
    async () => (await copyNamed(session, plan, attempt.cluster)) ?? session.api.create(manifest),
  );
  return next(turn, attempt, { step: 'recover' });
};

const recover: Step = async (turn, attempt) => {
  const { session } = turn;
  const seconds = Math.max(
    Math.round((Date.parse(attempt.deadline) - turn.now.getTime()) / 1000),
    0,
  );
  const progressOf = watchRecovery(session, attempt);
  const cluster = await waitUntil(session, { seconds }, async () => {
    const live = await candidateOf(turn, attempt);
    const outcome = await progressOf(live);
    if (outcome instanceof Failure) throw outcome;
    return outcome ?? live;
  });
  // Not the present, since nobody may have been watching when it became ready.
  const readyAt = condition(cluster, 'Ready')?.lastTransitionTime;
  const ended = readyAt ? Date.parse(readyAt) : session.clock.now().getTime();
  const started = Date.parse(cluster.metadata.creationTimestamp ?? attempt.startedAt);
  return next(turn, attempt, {
    step: 'verify',
    restoreSeconds: Math.round((ended - started) / 1000),
  });
};

/** The persistent schemas' own database comes first: "the largest" can change between backups. */
function applicationDatabase(turn: Turn, bySize: readonly string[]): string {
  const access = persisted(turn);
  const persistsIn = access?.schemas.some((name) => turn.plan.persistentSchemas.includes(name));
  const wanted = persistsIn ? access?.database : turn.plan.database;
  const found = bySize.find((name) => (wanted ? name === wanted : name !== 'postgres'));
  if (found) return found;
  const lacking = wanted ? `database ${wanted}` : 'application database';
  throw new Failure('VerifyFailed', `the restored server has no ${lacking}; check the source`);
}

const verify: Step = async (turn, attempt) => {
  const { session, plan, settings } = turn;
  const pod = primaryOf(await candidateOf(turn, attempt));
  const server = await waitUntil(session, { seconds: LOGIN_SECONDS }, async () => {
    const state = await session.postgres.state(pod);
    return state.inRecovery ? new Pending('waiting for recovery to end', 'VerifyFailed') : state;
  });
  const fault = wrongData(server, attempt);
  if (fault) throw new Failure('VerifyFailed', `the copy is healthy, but ${fault}`);

  const found = await retrying(session, () => session.analytics.databaseSizes(pod));
  const largest = Object.entries(found).sort(([, one], [, other]) => other - one);
  const database = applicationDatabase(
    turn,
    largest.map(([name]) => name),
  );
  const failure = await retrying(session, () => failedCheck(session, pod, plan.checks, database));
  if (failure) throw new Failure('VerifyFailed', failure);

  const sizes = Object.fromEntries(largest.slice(0, MOST_SIZES));
  const checks = checksOf(plan);
  if (plan.ephemeral) return proved(atPresent(turn), settings, { ...attempt, sizes, checks });
  await logIn(turn, attempt, database, true);
  const access = { database, schemas: plan.persistentSchemas, readOnly: plan.readOnly };
  return next(turn, attempt, { step: 'carry', sizes, checks, access });
};

function logIn(turn: Turn, attempt: Attempt, database: string, direct: boolean): Promise<void> {
  const { session, plan } = turn;
  const login = {
    environment: plan.environment,
    service: plan.name,
    direct,
    database,
    username: ANALYTICS_USER,
    secret: replicaNames.secret(plan.name),
    caSecret: stableNames.caSecret(plan.name),
  };
  return waitUntil(session, { seconds: LOGIN_SECONDS, interval: 0.3 }, async () => {
    const refused = await tryLogin(session, await candidateOf(turn, attempt), login);
    // Until it is prepared, the source's own grants may keep the user out.
    return attempt.step === 'verify' && isKeptOut(refused) ? undefined : refused;
  });
}

/** The file may have changed since the attempt began. */
function requireNoLoss(turn: Turn, { schemas }: Access): void {
  const fault = wouldLose({ ...turn, plan: { ...turn.plan, persistentSchemas: schemas } });
  if (fault) throw new Failure('VerifyFailed', fault);
}

function prepare(
  turn: Turn,
  attempt: Attempt,
  origin: Pick<Preparation, 'from' | 'dump'> = {},
): Promise<Carried> {
  const { session, plan } = turn;
  const seconds = plan.carryMinutes * 60;
  return waitUntil(session, { seconds, interval: 2 }, async () => {
    const pod = primaryOf(await candidateOf(turn, attempt));
    const password = await secretValue(session, plan, replicaNames.secret(plan.name), 'password');
    const preparation = { ...accessOf(attempt), ...origin, password, attempt: attempt.number };
    const result = await session.analytics.prepare(pod, { ...preparation, seconds });
    return result === 'busy' ? new Pending('waiting for another process to carry them') : result;
  });
}

async function prepareFromDump(
  turn: Turn,
  attempt: Attempt,
  schemas: readonly string[],
): Promise<Attempt['carried']> {
  const { session, plan } = turn;
  const dump = newestDump(turn);
  if (!dump || schemas.length === 0) return prepare(turn, attempt);
  session.progress(`the copy in service has gone, so they come from the dump of ${dump.at}`);
  const candidate = await candidateOf(turn, attempt);
  try {
    const file = await openDump(session, plan, dump.claim, candidate);
    const { host } = addressOf(candidate);
    return {
      ...(await prepare(turn, attempt, { dump: { ...file, schemas, host } })),
      dumpedAt: dump.at,
    };
  } finally {
    await closeDump(session, dump.claim).catch(() => undefined);
  }
}

const carry: Step = async (turn, attempt) => {
  const { session } = turn;
  const access = accessOf(attempt);
  requireNoLoss(turn, access);
  const schemas = persisted(turn)?.schemas.filter((name) => access.schemas.includes(name)) ?? [];
  const copy = activeCopy(turn);
  const old = clusterNamed(turn, copy?.cluster);
  const from = old && schemas.length > 0 ? addressOf(old) : undefined;
  async function hold(how: 'freeze' | 'keepFrozen'): Promise<void> {
    if (!from || !copy) return;
    const call = (): Promise<boolean> =>
      session.analytics[how](from.pod, copy.access, attempt.number);
    if (await retrying(session, call)) return;
    const fault = `the carry-over was interrupted, so ${copy.cluster} took writes again`;
    throw new Failure('TimedOut', `${fault}; nothing is lost, and the next attempt starts over`);
  }

  await hold('freeze');
  const carried = await (from
    ? prepare(turn, attempt, { from })
    : prepareFromDump(turn, attempt, schemas));
  const { errors = [], leftBehind } = carried ?? {};
  for (const error of errors) session.progress(`left behind, with no rows lost: ${error}`);
  if (leftBehind) session.progress(`the statements that failed are in the table ${leftBehind}`);
  await logIn(turn, attempt, access.database, true);
  await hold('keepFrozen');
  return next(turn, attempt, { step: 'switch', carried });
};

/** Both copies are behind the Service by now, and both are frozen. */
const switchOver: Step = async (turn, attempt) => {
  const access = accessOf(attempt);
  requireNoLoss(turn, access);
  await logIn(turn, attempt, access.database, false);
  return switched(atPresent(turn), turn.settings, attempt, access);
};

export const STEPS: Readonly<Record<Attempt['step'], { says: string; act: Step }>> = {
  create: { says: 'creating a candidate', act: create },
  recover: { says: 'recovering it', act: recover },
  verify: { says: 'verifying the data and the checks', act: verify },
  carry: { says: 'confining the user, and carrying any persistent schemas over', act: carry },
  switch: { says: 'logging in through the stable Service', act: switchOver },
};
