// Settings that the operator fixes, and that a standby needs otherwise to be promoted in seconds.
import { ApiError, isPassing, type LiveCluster } from '../../../kubernetes/api';
import { Pending } from '../../../runtime/wait';
import type { Overrides } from '../../../session/postgres';
import { instancesOf } from '../../cluster/pods';
import type { Run } from '../run';

/** The operator gives a standby `always`, and so restarts every instance after a promotion. */
export const AS_PRIMARY: Overrides = { archive_mode: 'on' };
export const WITH_ARCHIVE: Overrides = { restore_command: null };
export const NO_OVERRIDES: Overrides = { archive_mode: null, ...WITH_ARCHIVE };

/** Each look into the archive takes a second or more, and a promotion makes a dozen in vain. */
export function withoutArchive({ restore }: Run): Overrides {
  // Before 14, only a restart changes it.
  return restore.plan.major < 14 ? WITH_ARCHIVE : { restore_command: 'exit 1' };
}

export function isOverridable({ spec }: LiveCluster): boolean {
  return spec.postgresql?.enableAlterSystem === true;
}

/** On every instance of the new Cluster, since any of them may give a backup or take over. */
export function override(run: Run, settings: Overrides): Promise<void> {
  const { session } = run;
  // Clients that are cut off get the old Cluster back, rather than wait for an instance.
  return run.until({ seconds: run.record.fenced ? 10 : 300 }, async () => {
    const cluster = await run.newCluster();
    if (!isOverridable(cluster)) return undefined;
    const waiting = (cause: string): Pending =>
      new Pending(`waiting for every instance to answer: ${cause}`, 'ClusterUnhealthy');
    const instances = await instancesOf(session, cluster);
    if (instances.length < cluster.spec.instances) return waiting('one has no pod');
    try {
      for (const pod of instances) await session.postgres.alterSystem(pod, settings);
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || !isPassing(error)) throw error;
      return waiting(error.message);
    }
  });
}
