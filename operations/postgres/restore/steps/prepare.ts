// A Cluster out of service is quiet. These steps make it fit to serve without letting it act.
import { NEED_RESTART, NO_SUBSCRIPTIONS } from '../../../../constructs/postgres/quiet';
import { list } from '../../../../core/problem';
import { shellWord } from '../../../../core/shell-word';
import { isFenced } from '../../../../upstream/cnpg/state';
import { ApiError, type LiveCluster } from '../../../kubernetes/api';
import { OutOfTime, Pending } from '../../../runtime/wait';
import type { SubscriptionRef } from '../../../session/catalogs';
import { plannedCluster } from '../../../session/plan';
import type { ServerState } from '../../../session/postgres';
import { primaryOf, primaryRuns } from '../../cluster/pods';
import { applyLogins, storeLogins } from '../logins';
import { consumersSlots, lossesOf, requireAccepted, runningOld } from '../losses';
import { asPlanned, followsSource, keepsEveryCommit } from '../manifests';
import type { Run, Step } from '../run';
import { writableOld } from './fence';

const RESTART_IN_PLACE = 'Primary instance is being restarted in-place';

/** It ran when the restore began, so it may only be restarting. */
async function awaitOld(run: Run): Promise<void> {
  const old = await run.oldCluster();
  if (!old || isFenced(old) || run.record.unsealed) return;
  if (keepsEveryCommit(run)) return void (await writableOld(run));
  await writableOld(run, 90).catch((error: unknown) => {
    if (!(error instanceof OutOfTime)) throw error;
    return run.note([
      `Cluster ${old.metadata.name} was not running, so roles that the file does not manage have ` +
        'the passwords of the restored data. Change or revoke those that you had since.',
    ]);
  });
}

/** A consumer that has moved on would resume from a stale slot, and skip changes unawares. */
async function dropStaleSlots(run: Run, old: LiveCluster): Promise<void> {
  const names = (await consumersSlots(run.session, old)).map(({ name }) => name);
  const woken = primaryOf(await run.newCluster());
  if (names.length > 0) await run.session.catalogs.dropSlots(woken, names);
}

export const carryOver: Step = {
  name: 'carry-over',
  says: 'reading from the old Cluster what its backups lack',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    await awaitOld(run);
    // A recovery or a pause may have taken hours since the first look.
    requireAccepted(run, await lossesOf(run, keepsEveryCommit(run)));
    const old = await runningOld(run);
    if (old && !keepsEveryCommit(run)) await storeLogins(run, old);
    if (old && run.record.mode === 'back') await dropStaleSlots(run, old);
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
  await run.session.api.patch(await run.newCluster(), asPlanned(run, NEED_RESTART));
}

/** As `kubectl cnpg restart` does. Unasked, the operator would restart every replica first. */
async function requestRestart(run: Run, cluster: LiveCluster): Promise<void> {
  const status = { phase: RESTART_IN_PLACE, phaseReason: `Restore ${run.record.id}` };
  await run.patch(cluster, { status }, 'status').catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
  });
}

/** Whether a server runs with the workers that its Cluster asks for. Only a restart changes them. */
export function hasRestarted(
  { spec }: LiveCluster,
  { subscriptionWorkers, pendingRestart }: Omit<ServerState, 'archiveMode'>,
): boolean {
  const isQuiet = Object.entries(spec.postgresql?.parameters ?? {}).some(
    ([key, value]) => key.toLowerCase() === NO_SUBSCRIPTIONS && value === '0',
  );
  return !pendingRestart && isQuiet === (subscriptionWorkers === 0);
}

/** Returns once the primary runs with the parameters that only a restart applies. */
export function restartPrimary(run: Run): Promise<void> {
  const { session } = run;
  return run.until({ seconds: 300, interval: 0.3 }, async () => {
    const cluster = await run.newCluster();
    const state = await session.postgres.state(primaryOf(cluster));
    const applied = state.archiveMode !== 'always' && hasRestarted(cluster, state);
    if (applied && (await primaryRuns(session, cluster))) return undefined;
    if (state.pendingRestart && cluster.status?.phase !== RESTART_IN_PLACE)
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

/** psql takes a name with an equals sign for a connection string. */
const asDbname = (name: string): string =>
  /^\w+$/.test(name) ? name : `dbname='${name.replace(/['\\]/g, '\\$&')}'`;

/** Their publishers have moved on, so enabling them as they are would skip the rows in between. */
async function howToReload(run: Run, cluster: LiveCluster): Promise<string[]> {
  const { catalogs } = run.session;
  const { environment, name } = run.database;
  const subscriptions = await catalogs.subscriptions(primaryOf(cluster));
  const notices = [];
  for (const database of new Set(subscriptions.map((item) => item.database))) {
    const statements = await catalogs.reloadSql(primaryOf(cluster), database);
    const words = [
      ...['--superuser', '--', '--set', 'ON_ERROR_STOP=1', '-d', asDbname(database)],
      ...statements.flatMap((sql) => ['-c', sql]),
    ];
    const command = `keelson psql ${environment} ${name} ${words.map(shellWord).join(' ')}`;
    const disabled = subscriptions
      .filter((item) => item.database === database)
      .map((item) => `Subscription ${database}.${item.name} is disabled.`);
    notices.push(
      `${disabled.join(' ')} If enabled, it would skip the rows that its publisher has already sent. ` +
        (statements.length > 0
          ? `To delete all rows of its tables, local ones too, and load them anew, run:\n  ${command}`
          : 'To load its tables anew, empty them first. Then drop it, and create it again.'),
    );
  }
  return notices;
}

export const prepare: Step = {
  name: 'prepare',
  says: 'setting up logins and subscriptions, and restarting the restored Cluster',
  async act(run) {
    const { mode } = run.record;
    const cluster = await run.newCluster();
    if (mode === 'copy') await detachCopy(run, cluster);
    if (mode !== 'copy' && !keepsEveryCommit(run)) {
      const roles = await applyLogins(run, cluster);
      const logins = `These roles log in as they did just before the restore, or not at all if they were gone by then: ${list(roles)}.`;
      await run.note([...(roles.length > 0 ? [logins] : []), ...(await howToReload(run, cluster))]);
    }
    await disableSubscriptions(run);
    await restartPrimary(run);
    // Once clients are waiting, the replicas can restart while they are served.
    const hasReplicas = cluster.spec.instances > 1;
    if (hasReplicas && mode !== 'in-place' && !run.record.fenced) await run.untilHealthy();
  },
};

/** The restart starts TimescaleDB's jobs, which must not run in both Clusters at once. */
function restartStartsJobs({ restore }: Run): boolean {
  const libraries = plannedCluster(restore.plan).spec.postgresql?.shared_preload_libraries;
  return libraries?.includes('timescaledb') ?? false;
}

export const prepareBeforeFence: Step = {
  ...prepare,
  when: (run) => !followsSource(run) && !restartStartsJobs(run),
};

export const prepareAfterFence: Step = {
  ...prepare,
  name: 'prepare-fenced',
  when: (run) => !followsSource(run) && restartStartsJobs(run),
};
