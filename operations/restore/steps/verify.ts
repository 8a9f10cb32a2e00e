import { show } from '../../../charts/problem';
import type { Login } from '../../../constructs/database-identity';
import { KINDS } from '../../../constructs/kinds';
import { LABELS } from '../../../constructs/names';
import { parseLsn, parseTimelineHistory, timelineOf } from '../../archive/wal';
import { ref } from '../../cluster/api';
import { type LiveCluster, type SecretObject, secretValues } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { primaryOf } from '../../health';
import { plannedObjects } from '../../plan';
import type { ServerState } from '../../postgres/postgres';
import { Pending } from '../../wait';
import type { RestoreRecord } from '../journal';
import type { Run, Step } from '../run';

/** Roles and passwords are reconciled a little after the server starts. */
const LOGIN_SECONDS = 120;

/**
 * A role may be kept out of this database, or off this address, and its password still be right.
 */
const KEPT_OUT =
  /permission denied for database|pg_hba\.conf rejects|too many connections for role/;

/**
 * How far the source's last timeline was replayed: on a standby its position, and after a promotion
 * the point where it left that timeline. A server that never followed it has replayed none of it.
 */
export function replayedTo(
  { inRecovery, replayedLsn, history = '' }: ServerState,
  { lastSegment, point }: RestoreRecord,
): bigint {
  if (inRecovery) return replayedLsn ? parseLsn(replayedLsn) : 0n;
  const source = lastSegment ? timelineOf(lastSegment) : point?.timeline;
  return parseTimelineHistory(history).find(({ timeline }) => timeline === source)?.lsn ?? 0n;
}

/** What shows that a promoted server does not hold the data that was asked for. */
function wrongData(state: ServerState, record: RestoreRecord): string | undefined {
  const { point, replayTo } = record;
  if (state.systemId !== point?.systemId) return 'it is another database system than the backup';
  if (!state.history) return 'it is on its first timeline, so it was never recovered';
  const short = replayTo && replayedTo(state, record) < parseLsn(replayTo);
  return short ? `its replay stopped before ${replayTo}, where the archive ends` : undefined;
}

export async function runChecks(run: Run, cluster: LiveCluster): Promise<void> {
  const { plan } = run.restore;
  for (const { sql, database = plan.database } of [...plan.checks, ...run.recovery.checks]) {
    const fault = await run.session.postgres.check(primaryOf(cluster), { sql, database });
    if (!fault) continue;
    const next = `look with "keelson psql --cluster ${cluster.metadata.name}", then correct the check or the target`;
    throw new Failure('VerifyFailed', `the check ${show(sql)} failed: ${fault}; ${next}`);
  }
}

/** Ready proves nothing about rows, so this asks the data. */
export async function verifyData(run: Run, cluster: LiveCluster): Promise<void> {
  const { session, record, recovery } = run;
  const primary = primaryOf(cluster);
  const state = await run.until({ seconds: LOGIN_SECONDS }, async () => {
    const now = await session.postgres.state(primary);
    return now.inRecovery ? new Pending('waiting for recovery to end', 'VerifyFailed') : now;
  });
  const lacksMarker =
    recovery.to === 'latest' &&
    record.seal &&
    !(await session.postgres.hasMarker(primary, record.seal.marker));
  const fault =
    wrongData(state, record) ?? (lacksMarker ? 'the marker commit is not in it' : undefined);
  if (fault)
    throw new Failure(
      'VerifyFailed',
      `${cluster.metadata.name} is healthy, but ${fault}; check the archive`,
    );
  await runChecks(run, cluster);
}

async function secret({ session, database }: Run, name: string, key: string): Promise<string> {
  const live = await session.api.get<SecretObject>(ref(KINDS.secret, name, database.namespace));
  const value = live && secretValues(live)[key];
  if (value) return value;
  throw new Failure('MissingSecret', `Secret ${name} has no ${key}; run "keelson secrets"`);
}

/** Logs in as a client would: by the stable name, verifying the certificate against our CA. */
async function proveLogin(run: Run, login: Login, service: string, direct: boolean): Promise<void> {
  const { plan, generation } = run.restore;
  const host = `${service}.${plan.namespace}.svc`;
  const { username } = login;
  await run.until({ seconds: LOGIN_SECONDS, interval: 0.5 }, async () => {
    const password = await secret(run, login.secret, 'password');
    const ca = await secret(run, plan.serverCaSecret, 'ca.crt');
    const attempt = { host, direct, database: plan.database, username, password, ca };
    const result = await run.session.postgres.login(primaryOf(await run.newCluster()), attempt);
    if ('cluster' in result && result.cluster === generation.cluster) return undefined;
    if ('refusal' in result && KEPT_OUT.test(result.refusal)) {
      return run.session.progress(
        `${username} is kept out by its own settings, so this login is not proven`,
      );
    }
    const fault = 'refusal' in result ? result.refusal : `Cluster ${result.cluster} answered`;
    return new Pending(`waiting for ${username} to log in at ${host}`, 'VerifyFailed', fault);
  });
}

export async function verifyLogins(run: Run, logins: readonly Login[]): Promise<void> {
  for (const login of logins) await proveLogin(run, login, run.database.name, true);
}

export const verify: Step = {
  name: 'verify',
  says: 'verifying the data, the checks and the passwords',
  async act(run) {
    await verifyData(run, await run.newCluster());
    await verifyLogins(run, run.restore.plan.logins);
  },
};

export const prove: Step = {
  name: 'prove',
  says: 'logging in through the stable Services',
  async act(run) {
    const { plan } = run.restore;
    const poolers = plannedObjects(plan, KINDS.service).filter(
      ({ spec }) => LABELS.pooler in (spec as { selector: object }).selector,
    );
    for (const service of [plan.name, ...poolers.map(({ metadata }) => metadata.name)]) {
      await proveLogin(run, plan.owner, service, false);
    }
  },
};
