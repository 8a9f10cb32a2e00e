import { ANNOTATIONS } from '../../../../core/names';
import { Failure } from '../../../session/failure';
import { isGeneration } from '../assess';
import { lossesOf, requireAccepted } from '../losses';
import { outOfService } from '../manifests';
import type { Run, Step } from '../run';
import { identifyOld } from './preflight';
import { verifyLogins } from './verify';

/** Makes sure that the Cluster to go back to is still there. */
export async function inspectKept(run: Run): Promise<string> {
  const { plan, generation } = run.restore;
  const kept = await run.cluster(generation.cluster);
  if (!kept || !isGeneration(kept, plan, generation) || kept.metadata.deletionTimestamp) {
    const instead = `restore its archive instead, with to: 'latest', from: '${generation.archive}'`;
    throw new Failure(
      'TargetUnreachable',
      `Cluster ${generation.cluster} no longer exists; ${instead}`,
    );
  }
  run.record = { ...run.record, old: await identifyOld(run), clusterUid: kept.metadata.uid };
  requireAccepted(run, await lossesOf(run, false));
  return `Cluster ${generation.cluster} is there`;
}

export const findKept: Step = {
  name: 'preflight',
  says: 'finding the hibernated Cluster',
  async act(run) {
    await inspectKept(run);
    await run.save({});
  },
};

export async function setAsleep(run: Run, asleep: boolean): Promise<void> {
  const annotations = {
    ...run.abortStamp,
    [ANNOTATIONS.hibernation]: asleep ? 'on' : null,
    [ANNOTATIONS.fenced]: asleep ? '["*"]' : null,
  };
  const cluster = await run.newCluster();
  await run.patch(cluster, { metadata: { annotations }, ...outOfService(cluster) });
}

export const wake: Step = {
  name: 'wake',
  says: 'waking the hibernated Cluster',
  async act(run) {
    await setAsleep(run, false);
    await run.untilHealthy();
    // Its spec is the one it went to sleep with, so roles added since then come with the
    // next apply.
    await verifyLogins(run, [run.restore.plan.owner]);
  },
};
