import type { Login } from '../../../../constructs/postgres/database-identity';
import { KINDS } from '../../../../core/manifest';
import { LABELS } from '../../../../core/names';
import type { LiveCluster } from '../../../kubernetes/api';
import { Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import { plannedObjects } from '../../../session/plan';
import { primaryOf } from '../../cluster/pods';
import { failedCheck, LOGIN_SECONDS, tryManagedLogin, wrongData } from '../../cluster/verify';
import { followsSource } from '../manifests';
import type { Run, Step } from '../run';
import { notJustBefore } from './before';

export async function runChecks(run: Run, cluster: LiveCluster): Promise<void> {
  const { plan } = run.restore;
  const checks = [...plan.checks, ...run.recovery.checks];
  const fault = await failedCheck(run.session, primaryOf(cluster), checks, plan.database);
  if (!fault) return;
  const look = `look with "keelson psql ${plan.environment} ${plan.name} --cluster ${cluster.metadata.name}"`;
  throw new Failure('VerifyFailed', `${fault}; ${look}, then correct the check or the target`);
}

/** Ready proves nothing about rows, so this asks the data. */
export async function verifyRecovery(run: Run, cluster: LiveCluster): Promise<void> {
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
    wrongData(state, record) ??
    (lacksMarker ? 'the marker commit is not in it' : await notJustBefore(run, primary, state));
  if (fault)
    throw new Failure(
      'VerifyFailed',
      `${cluster.metadata.name} is healthy, but ${fault}; check the archive`,
    );
}

export async function verifyData(run: Run, cluster: LiveCluster): Promise<void> {
  await verifyRecovery(run, cluster);
  await runChecks(run, cluster);
}

function testLogin(run: Run, login: Login, service: string, direct: boolean): Promise<void> {
  const { session, restore } = run;
  return run.until({ seconds: LOGIN_SECONDS, interval: 0.5 }, async () =>
    tryManagedLogin(session, await run.newCluster(), restore.plan, login, { service, direct }),
  );
}

export async function verifyLogins(run: Run, logins: readonly Login[]): Promise<void> {
  for (const login of logins) await testLogin(run, login, run.database.name, true);
}

export const verify: Step = {
  name: 'verify',
  says: 'verifying the data, your checks and the passwords',
  async act(run) {
    await verifyData(run, await run.newCluster());
    await verifyLogins(run, run.restore.plan.logins);
  },
};

/** Clients are waiting, so the user's checks, which may be slow, ran just before the fence. */
export const verifyPromoted: Step = {
  name: 'verify-promoted',
  says: 'verifying the data and the passwords',
  when: followsSource,
  async act(run) {
    await verifyRecovery(run, await run.newCluster());
    await verifyLogins(run, run.restore.plan.logins);
  },
};

export const testLogins: Step = {
  name: 'prove',
  says: 'testing logins through the Services',
  async act(run) {
    const { plan } = run.restore;
    const poolers = plannedObjects(plan, KINDS.service).filter(
      ({ spec }) => LABELS.pooler in (spec as { selector: object }).selector,
    );
    for (const service of [plan.name, ...poolers.map(({ metadata }) => metadata.name)]) {
      await testLogin(run, plan.owner, service, false);
    }
  },
};
