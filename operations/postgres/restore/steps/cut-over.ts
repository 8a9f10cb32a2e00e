// Putting the new Cluster into service, and the old one to rest.
import { ANNOTATIONS } from '../../../../core/names';
import { hasHibernated, isHibernated } from '../../../../upstream/cnpg/state';
import { ApiError, type LiveCluster } from '../../../kubernetes/api';
import { createDependents } from '../../../restore-common/marked-objects';
import { handOver } from '../../../runtime/ownership';
import { Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import { ARCHIVING_SECONDS } from '../../backup/backup';
import { primaryOf, primaryRuns } from '../../cluster/pods';
import { isServing } from '../../cluster/serving';
import { forgetLogins } from '../logins';
import { followsSource, inService, keepsEveryCommit, outOfService } from '../manifests';
import type { Run, Step } from '../run';
import { removeDependents } from './dependents';
import { requireNoNewCommits, watchArchiver } from './fence';
import { setServing } from './serving-label';

async function enableSubscriptions(run: Run, cluster: LiveCluster): Promise<void> {
  const { subscriptions, aborting } = run.record;
  if (!subscriptions || !keepsEveryCommit(run)) return;
  // An abort has to end, or a Cluster that has died could never be restored again.
  if (aborting && !(await primaryRuns(run.session, cluster))) {
    const names = subscriptions.map(({ database, name }) => `${database}.${name}`);
    return run.note([`Once it runs, enable these subscriptions again: ${names.join(', ')}.`]);
  }
  await run.session.catalogs.setEnabled(primaryOf(cluster), subscriptions, true);
  await run.save({ subscriptions: undefined });
}

export const serve: Step = {
  name: 'serve',
  says: 'pointing the Services, poolers and schedules at the restored Cluster',
  async act(run) {
    const { session, restore } = run;
    const { previous, generation } = restore;
    if (!isServing(await run.newCluster())) await requireNoNewCommits(run);
    await setServing(run, await run.newCluster(), true, { [ANNOTATIONS.supersededBy]: null });
    if (previous && previous.cluster !== generation.cluster)
      await removeDependents(run, previous.cluster);
    await createDependents(run);
    // Only now that there is no way back may it take rows from a publisher, or run jobs.
    const cluster = await run.newCluster();
    await enableSubscriptions(run, cluster);
    await handOver(session, await session.api.patch(cluster, inService(run, cluster)));
    await forgetLogins(run);
  },
};

export async function requestHibernation(run: Run): Promise<void> {
  const old = await run.oldCluster();
  if (!old) return;
  // Quiet too, since someone may wake it by hand to read what was discarded.
  const metadata = { annotations: { [ANNOTATIONS.hibernation]: 'on' } };
  await run.session.api.patch(old, { metadata, ...outOfService(old) });
}

/** The standby had the last commits by streaming, and the old archive should end with them too. */
async function finishOldArchive(run: Run): Promise<void> {
  const old = await run.oldCluster();
  if (!old || isHibernated(old) || !followsSource(run)) return;
  const archiver = watchArchiver(old);
  try {
    await run.until({ seconds: ARCHIVING_SECONDS }, async () =>
      archiver(await run.session.postgres.disk(primaryOf(old))),
    );
  } catch (error) {
    const isLate = error instanceof Failure && error.reason === 'MissingWal';
    if (!isLate && !(error instanceof ApiError)) throw error;
    await run.note([
      `The archive of ${old.metadata.name} may lack its last WAL (${error.message}). ` +
        'The Cluster in service has every commit, but a restore to the moments just before ' +
        'this switch may not be possible.',
    ]);
  }
}

export const hibernate: Step = {
  name: 'hibernate',
  says: 'hibernating the old Cluster',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    await finishOldArchive(run);
    await requestHibernation(run);
    await run
      .until({ seconds: 90 }, async () => {
        const old = await run.oldCluster();
        const asleep = !old || hasHibernated(old);
        return asleep ? undefined : new Pending('waiting for its pods to stop');
      })
      .catch((error: unknown) => {
        // Only a healthy Cluster hibernates. It is fenced and out of service either way.
        if (!(error instanceof Failure) || error.reason !== 'TimedOut') throw error;
        run.session.progress('it has not hibernated yet, and stays fenced');
      });
  },
};
