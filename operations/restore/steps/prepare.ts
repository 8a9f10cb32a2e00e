// A Cluster out of service is quiet. These steps make it fit to serve without letting it act.
import { list } from '../../../charts/problem';
import { NO_SUBSCRIPTIONS } from '../../../constructs/quiet';
import { ApiError } from '../../cluster/api';
import type { LiveCluster } from '../../cluster/live-objects';
import { primaryOf, primaryRuns, unhealthy } from '../../health';
import { plannedCluster } from '../../plan';
import type { SubscriptionRef } from '../../postgres/catalogs';
import { shellWord } from '../../shell-word';
import { Pending } from '../../wait';
import { applyLogins, storeLogins } from '../logins';
import { consumersSlots, lossesOf, requireAccepted, runningOld } from '../losses';
import { asPlanned, followsSource, keepsEveryCommit } from '../manifests';
import type { Run, Step } from '../run';

const RESTART_IN_PLACE = 'Primary instance is being restarted in-place';

export const carryOver: Step = {
  name: 'carry-over',
  says: 'asking the old Cluster for what its backups lack',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    // A recovery or a pause may have taken hours since the first look.
    requireAccepted(run, await lossesOf(run, keepsEveryCommit(run)));
    const old = await runningOld(run);
    if (old && !keepsEveryCommit(run)) await storeLogins(run, old);
  },
};

/** Disables the subscriptions, and only then gives them back their workers. */
export async function disableSubscriptions(run: Run): Promise<void> {
  const { catalogs } = run.session;
  const primary = primaryOf(await run.newCluster());
  const enabled = (await catalogs.subscriptions(primary)).filter((item) => item.enabled);
  if (enabled.length > 0) {
    const isOther = ({ database, name }: SubscriptionRef): boolean =>
      !enabled.some((item) => item.database === database && item.name === name);
    const earlier = run.record.subscriptions?.filter(isOther) ?? [];
    const added = enabled.map(({ database, name }) => ({ database, name }));
    await run.save({ subscriptions: [...earlier, ...added] });
    await catalogs.setEnabled(primary, enabled, false);
  }
  await run.session.api.patch(await run.newCluster(), asPlanned(run, [NO_SUBSCRIPTIONS]));
}

/** As `kubectl cnpg restart` does. Unasked, the operator would restart every replica first. */
async function requestRestart(run: Run, cluster: LiveCluster): Promise<void> {
  const status = { phase: RESTART_IN_PLACE, phaseReason: `Restore ${run.record.id}` };
  await run.patch(cluster, { status }, 'status').catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
  });
}

/** Returns once the primary runs with the parameters that only a restart applies. */
export function restartPrimary(run: Run): Promise<void> {
  const { session } = run;
  const planned = Object.entries(plannedCluster(run.database).spec.postgresql?.parameters ?? {});
  const staysQuiet = planned.some(
    ([key, value]) => key.toLowerCase() === NO_SUBSCRIPTIONS && value === '0',
  );
  return run.until({ seconds: 300, interval: 0.3 }, async () => {
    const cluster = await run.newCluster();
    const { archiveMode, subscriptionWorkers, pendingRestart } = await session.postgres.state(
      primaryOf(cluster),
    );
    const applied = archiveMode !== 'always' && (staysQuiet || subscriptionWorkers > 0);
    if (applied && (await primaryRuns(session, cluster))) return undefined;
    if (!applied && pendingRestart && cluster.status?.phase !== RESTART_IN_PLACE)
      await requestRestart(run, cluster);
    return new Pending(`waiting for ${primaryOf(cluster).name} to restart`, 'ClusterUnhealthy');
  });
}

async function detachCopy(run: Run, cluster: LiveCluster): Promise<void> {
  const { catalogs } = run.session;
  await catalogs.detach(primaryOf(cluster));
  if (run.recovery.keepCredentials) return;
  const withSecret = (cluster.spec.managed?.roles ?? []).filter((role) => role.passwordSecret);
  await catalogs.removeCredentials(primaryOf(cluster), [
    ...run.restore.plan.logins.map(({ username }) => username),
    ...withSecret.map(({ name }) => name),
  ]);
}

/** A consumer that has moved on would resume from a stale slot, and skip changes unawares. */
async function dropStaleSlots(run: Run, cluster: LiveCluster): Promise<void> {
  const old = await runningOld(run);
  const names = old ? (await consumersSlots(run.session, old)).map(({ name }) => name) : [];
  if (names.length > 0) await run.session.catalogs.dropSlots(primaryOf(cluster), names);
}

/** psql takes a name with an equals sign for a connection string. */
const asDbname = (name: string): string =>
  /^\w+$/.test(name) ? name : `dbname='${name.replace(/['\\]/g, '\\$&')}'`;

/** Its publisher has moved on, so enabling it as it is would skip the rows in between. */
async function howToReload(run: Run, cluster: LiveCluster): Promise<string[]> {
  const { catalogs } = run.session;
  const { environment, name } = run.database;
  const notices = [];
  for (const subscription of await catalogs.subscriptions(primaryOf(cluster))) {
    const statements = await catalogs.reloadSql(primaryOf(cluster), subscription);
    const words = [
      ...['--superuser', '--', '-v', 'ON_ERROR_STOP=1', '-d', asDbname(subscription.database)],
      ...statements.flatMap((sql) => ['-c', sql]),
    ];
    notices.push(
      `Subscription ${subscription.database}.${subscription.name} is disabled, since it would ` +
        'skip the rows that its publisher has already sent. To empty its tables and load them ' +
        `anew, run:\n  keelson psql ${environment} ${name} ${words.map(shellWord).join(' ')}`,
    );
  }
  return notices;
}

export const prepare: Step = {
  name: 'prepare',
  says: 'settling its subscriptions and logins, and restarting it',
  when: (run) => !followsSource(run),
  async act(run) {
    const { mode } = run.record;
    const cluster = await run.newCluster();
    if (mode === 'copy') await detachCopy(run, cluster);
    if (mode === 'back') await dropStaleSlots(run, cluster);
    if (mode !== 'copy' && !keepsEveryCommit(run)) {
      const roles = await applyLogins(run, cluster);
      const logins = `These roles log in as they did just before the restore, or not at all if they were gone by then: ${list(roles)}.`;
      await run.note([...(roles.length > 0 ? [logins] : []), ...(await howToReload(run, cluster))]);
    }
    await disableSubscriptions(run);
    await restartPrimary(run);
    // In place, clients are waiting, and the replicas can restart while they are served.
    if (mode !== 'in-place')
      await run.until(run.patience, async () => unhealthy(run.session, await run.newCluster()));
  },
};
