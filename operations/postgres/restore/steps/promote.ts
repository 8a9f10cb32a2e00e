// The standby of a switch to `latest` takes over from the fenced Cluster. Clients wait meanwhile.
import type { PodRef } from '../../../kubernetes/api';
import { OutOfTime, Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import { primaryOf } from '../../cluster/pods';
import { followsSource } from '../manifests';
import type { Run, Step } from '../run';
import { requireNoNewCommits } from './fence';
import { NO_OVERRIDES, override, WITH_ARCHIVE, withoutArchive } from './overrides';
import { disableSubscriptions, restartPrimary } from './prepare';
import { hasReplayedAll, replayAll, subscribes } from './standby';

/** Takes from the archive whatever streaming has not brought. */
async function replayLast(run: Run, standby: PodRef): Promise<void> {
  try {
    await run.until({ seconds: 2, interval: 0.1 }, async () =>
      hasReplayedAll(run, await run.session.postgres.state(standby))
        ? undefined
        : new Pending('waiting for the last WAL'),
    );
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    await override(run, WITH_ARCHIVE);
    await replayAll(run);
  }
}

/** Once promoted, it would take a publisher's rows while the restore can still be aborted. */
async function requireQuiet(run: Run, standby: PodRef): Promise<void> {
  const { subscriptionWorkers } = await run.session.postgres.state(standby);
  if (subscriptionWorkers > 0 && (await subscribes(run, standby))) {
    const fault = `${standby.name} would follow a subscription before it serves`;
    throw new Failure('VerifyFailed', `${fault}; the next run prepares it for that`);
  }
}

async function requireSlots(run: Run, primary: PodRef): Promise<void> {
  const { slots: names = [], failoverSlots = [] } = run.record;
  const { catalogs } = run.session;
  const slots = names.length > 0 ? await catalogs.slots(primary) : [];
  for (const name of names) {
    const slot = slots.find((item) => item.name === name && !item.invalid);
    if (!slot)
      throw new Failure('VerifyFailed', `the new Cluster has lost its copy of slot ${name}`);
    if (slot.database && failoverSlots.includes(name))
      await catalogs.setFailover(primary, { database: slot.database, name });
  }
}

export const promote: Step = {
  name: 'promote',
  says: 'replaying the last commits and promoting the new Cluster',
  when: followsSource,
  async act(run) {
    const { api, postgres } = run.session;
    await requireNoNewCommits(run);
    const standby = await run.newCluster();
    const primary = primaryOf(standby);
    await replayLast(run, primary);
    if (standby.spec.replica?.enabled) {
      await requireQuiet(run, primary);
      await override(run, withoutArchive(run));
      await api.patch(standby, { spec: { replica: { enabled: false } } });
    }
    const promoted = await run.until({ seconds: 300, interval: 0.2 }, async () => {
      const state = await postgres.state(primary);
      return state.inRecovery
        ? new Pending('waiting for the promotion', 'ClusterUnhealthy')
        : state;
    });
    // Before any backup can begin, since a recovery from it would obey them.
    await override(run, NO_OVERRIDES);
    if (promoted.subscriptionWorkers === 0) await disableSubscriptions(run);
    await restartPrimary(run);
    await requireSlots(run, primary);
  },
};
