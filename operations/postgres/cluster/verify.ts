// What is asked of restored data, and of its passwords, before anyone relies on it.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { SqlCheck } from '../../../charts/schema/restore';
import type { Login } from '../../../constructs/postgres/database-identity';
import { KINDS } from '../../../core/manifest';
import { show } from '../../../core/problem';
import type { Secret } from '../../../upstream/kubernetes/objects';
import {
  formatLsn,
  parseLsn,
  parseTimelineHistory,
  timelineOf,
} from '../../../upstream/postgres/wal';
import type { RestoreRecord } from '../../journal/journal';
import { type LiveCluster, type PodRef, ref } from '../../kubernetes/api';
import { secretValues } from '../../kubernetes/live-objects';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { LoginAttempt, ServerState } from '../../session/postgres';
import type { Session } from '../../session/session';
import { primaryOf } from './pods';

/** Roles and passwords are reconciled a little after the server starts. */
export const LOGIN_SECONDS = 120;

export type Expectation = Pick<RestoreRecord, 'point' | 'replayTo' | 'lastSegment'>;

/**
 * How far the source's last timeline was replayed: on a standby its position, and after a promotion
 * the point where it left that timeline. A server that never followed it has replayed none of it.
 */
export function replayedTo(
  { inRecovery, replayedLsn, history = '' }: ServerState,
  { lastSegment, point }: Expectation,
): bigint {
  if (inRecovery) return replayedLsn ? parseLsn(replayedLsn) : 0n;
  const source = lastSegment ? timelineOf(lastSegment) : point?.timeline;
  return parseTimelineHistory(history).find(({ timeline }) => timeline === source)?.lsn ?? 0n;
}

export function stoppedShort(state: ServerState, expected: Expectation): string | undefined {
  const reached = replayedTo(state, expected);
  if (!expected.replayTo || reached >= parseLsn(expected.replayTo)) return undefined;
  return `its replay stopped at ${formatLsn(reached)}, and the archive goes on to ${expected.replayTo} or later`;
}

/** What shows that a promoted server does not hold the data that was asked for. */
export function wrongData(state: ServerState, expected: Expectation): string | undefined {
  const { point } = expected;
  if (state.systemId !== point?.systemId) return 'it is another database system than the backup';
  if (!state.history) return 'it is on its first timeline, so it was never recovered';
  return stoppedShort(state, expected);
}

/** The first check that fails, and how. */
export async function failedCheck(
  { postgres }: Session,
  pod: PodRef,
  checks: readonly SqlCheck[],
  applicationDatabase: string,
): Promise<string | undefined> {
  for (const { sql, database = applicationDatabase } of checks) {
    const fault = await postgres.check(pod, { sql, database });
    if (fault) return `the check ${show(sql)} failed: ${fault}`;
  }
  return undefined;
}

export async function secretValue(
  { api }: Session,
  { namespace, environment = 'ENV' }: { readonly namespace: string; readonly environment?: string },
  name: string,
  key: string,
): Promise<string> {
  const live = await api.get<Secret>(ref(KINDS.secret, name, namespace));
  const value = live && secretValues(live)[key];
  if (value) return value;
  throw new Failure(
    'MissingSecret',
    `Secret ${name} has no ${key}; run "keelson secrets ${environment}"`,
  );
}

export interface ClientLogin extends Pick<
  LoginAttempt,
  'direct' | 'database' | 'username' | 'primary'
> {
  /** For the advice when a Secret is missing. */
  readonly environment?: string;
  readonly service: string;
  readonly secret: string;
  readonly caSecret: string;
}

/**
 * Logs in as a client would: by the stable name, verifying the certificate against our CA. Nothing
 * when this Cluster answered, and otherwise the refusal as the advice.
 */
export async function tryLogin(
  session: Session,
  cluster: LiveCluster,
  { environment, service, secret, caSecret, ...login }: ClientLogin,
): Promise<Pending | undefined> {
  const pod = primaryOf(cluster);
  const host = `${service}.${pod.namespace}.svc`;
  const password = await secretValue(session, { ...pod, environment }, secret, 'password');
  const ca = await secretValue(session, { ...pod, environment }, caSecret, 'ca.crt');
  const result = await session.postgres.login(pod, { ...login, host, password, ca });
  if ('cluster' in result && result.cluster === cluster.metadata.name) return undefined;
  const fault = 'refusal' in result ? result.refusal : `Cluster ${result.cluster} answered`;
  return new Pending(`waiting for ${login.username} to log in at ${host}`, 'VerifyFailed', fault);
}

/** A role may be kept out of a database, or off an address, and its password still be right. */
export function isKeptOut(refused?: Pending): boolean {
  return /permission denied for database|pg_hba\.conf rejects|too many connections for role/.test(
    refused?.advice ?? '',
  );
}

/** As `tryLogin`, for a role of the plan. One that is kept out passes, with a word to the user. */
export async function tryManagedLogin(
  session: Session,
  cluster: LiveCluster,
  { environment, name, database, serverCaSecret: caSecret }: DatabasePlan,
  { username, secret }: Login,
  route: Pick<ClientLogin, 'service' | 'direct'> = { service: name, direct: true },
): Promise<Pending | undefined> {
  const login = { environment, ...route, database, username, secret, caSecret };
  const refused = await tryLogin(session, cluster, login);
  if (!isKeptOut(refused)) return refused;
  session.progress(`${username} is kept out by its own settings, so this login is not tested`);
  return undefined;
}
