// Taking the old Cluster out of service without losing a commit, and putting the new one in.
import { NEVER_PRUNED } from '../../../charts/protection';
import type { Fields } from '../../../constructs/manifest';
import { ANNOTATIONS, LABELS } from '../../../constructs/names';
import { formatLsn, parseLsn, segmentAt, segmentName } from '../../archive/wal';
import { ARCHIVING_SECONDS } from '../../backup';
import { ApiError } from '../../cluster/api';
import { condition, type LiveCluster } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { isFenced, isInstance, isReady, podsOf, primaryOf, unhealthy } from '../../health';
import type { DiskState } from '../../postgres/postgres';
import { isServing } from '../../serving';
import { replayedTo } from '../../proofs';
import { Pending } from '../../wait';
import { afterPromotion, followsSource, handOver } from '../manifests';
import type { Run, Step } from '../run';
import { createFollowers, removeFollowers } from './followers';
import { findSource } from './source';

const QUICKLY = { seconds: 300, interval: 0.2 };

/** The pods get the label from us too, since the operator may be stuck on a broken Cluster. */
export async function setServing(
  run: Run,
  cluster: LiveCluster,
  serving: boolean,
  annotations: Fields,
): Promise<void> {
  const { session } = run;
  const labels = { [LABELS.serving]: String(serving) };
  await run.patch(cluster, { metadata: { annotations }, spec: { inheritedMetadata: { labels } } });
  for (const pod of (await podsOf(session, cluster)).filter(isInstance)) {
    await session.api.patch(pod, { metadata: { labels } }).catch((error: unknown) => {
      // It has just gone or been replaced, and its successor takes the label from the Cluster.
      if (!(error instanceof ApiError) || ![404, 422].includes(error.status)) throw error;
    });
  }
}

/** Whether commits made since the seal are part of what this restore must keep in the archive. */
function needsTail(run: Run): boolean {
  return followsSource(run) || (run.record.mode === 'in-place' && run.record.seal !== undefined);
}

async function oldOrVanished(run: Run): Promise<LiveCluster | undefined> {
  const old = await run.oldCluster();
  if (old || !needsTail(run)) return old;
  const fault = `Cluster ${run.record.old?.name} was deleted or replaced before its last commits were archived`;
  throw new Failure('ForeignCluster', `${fault}; abort, and start again from what the archive has`);
}

async function stillRunning(run: Run, old: LiveCluster): Promise<Pending | undefined> {
  const primary = primaryOf(old);
  const pod = (await podsOf(run.session, old)).find(
    ({ metadata }) => metadata.name === primary.name,
  );
  if (!pod || !isReady(pod)) return undefined;
  // A fenced pod stays ready for many seconds after its server has stopped.
  const { shutDown } = await run.session.postgres.disk(primary);
  return shutDown ? undefined : new Pending(`waiting for ${primary.name} to stop`);
}

/** Hibernation lets open sessions commit for minutes; a fence cuts them at once. */
async function fenceOld(run: Run): Promise<void> {
  await run.save({ fenced: true });
  const first = await oldOrVanished(run);
  if (!first) return;
  await setServing(run, first, false, {
    // It leaves the tree, and must not be pruned for that even where it is unprotected.
    ...NEVER_PRUNED,
    [ANNOTATIONS.fenced]: '["*"]',
    [ANNOTATIONS.supersededBy]: run.record.id,
  });
  await run.until(QUICKLY, async () => {
    const old = await oldOrVanished(run);
    return old && stillRunning(run, old);
  });
}

export function fenceLifted(): Failure {
  return new Failure(
    'VerifyFailed',
    'someone lifted the fence, so there may be new commits; abort, and start again',
  );
}

/** A clean shutdown closes its segment first, so its checkpoint starts one that has no commit. */
function lastSegmentOf({ checkpointLsn, segmentBytes, timeline }: DiskState): string {
  return segmentName(timeline, segmentAt(parseLsn(checkpointLsn), segmentBytes) - 1, segmentBytes);
}

/** Between two runs, someone may have lifted the fence to end the outage, and even put it back. */
export async function requireNoNewCommits(run: Run): Promise<void> {
  const { lastSegment } = run.record;
  const old = lastSegment ? await run.oldCluster() : undefined;
  if (!old || old.metadata.deletionTimestamp) return;
  if (!isFenced(old)) throw fenceLifted();
  const primary = primaryOf(old);
  const pod = (await podsOf(run.session, old)).find(
    ({ metadata }) => metadata.name === primary.name,
  );
  if (pod?.status?.phase !== 'Running') return;
  const disk = await run.session.postgres.disk(primary);
  if (!disk.shutDown || lastSegmentOf(disk) !== lastSegment) throw fenceLifted();
}

export const fenceDead: Step = {
  name: 'fence-dead',
  says: 'fencing the old Cluster, so that it cannot come back with commits that would be lost',
  when: ({ record, recovery }) =>
    Boolean(record.old && record.unsealed) && recovery.to === 'latest',
  async act(run) {
    if (!(await findSource(run)).writer) return fenceOld(run);
    await run.save({ fenced: false });
    throw new Failure(
      'ArchiveEndUnconfirmed',
      'the source runs again, so nothing need be lost; start the restore again',
    );
  },
};

export const fence: Step = {
  name: 'fence',
  says: 'fencing the old Cluster: clients are cut off from here',
  when: ({ record }) => record.old !== undefined,
  act: fenceOld,
};

export const drain: Step = {
  name: 'drain',
  says: 'waiting for its last WAL to be archived',
  when: needsTail,
  async act(run) {
    const disk = await run.until({ ...QUICKLY, seconds: ARCHIVING_SECONDS }, async () => {
      const old = await oldOrVanished(run);
      if (!old || !isFenced(old)) throw fenceLifted();
      const state = await run.session.postgres.disk(primaryOf(old));
      if (!state.shutDown) return new Pending('waiting for a clean shutdown', 'MissingWal');
      return state.unarchived === 0 ? state : new Pending('waiting for the archiver', 'MissingWal');
    });
    const { checkpointLsn, segmentBytes } = disk;
    const segment = segmentAt(parseLsn(checkpointLsn), segmentBytes);
    await run.save({
      lastSegment: lastSegmentOf(disk),
      replayTo:
        run.recovery.to === 'latest'
          ? formatLsn(BigInt(segment) * BigInt(segmentBytes))
          : undefined,
    });
  },
};

/** Waits until the standby has replayed as far as the journal demands. */
export function catchUp(run: Run): Promise<void> {
  const { replayTo = '0/0' } = run.record;
  return run.until({ ...run.patience, interval: 0.3 }, async () => {
    const state = await run.session.postgres.state(primaryOf(await run.newCluster()));
    if (replayedTo(state, run.record) >= parseLsn(replayTo)) return undefined;
    if (state.inRecovery)
      return new Pending(`waiting for replay to reach ${replayTo}`, 'MissingWal');
    throw new Failure(
      'VerifyFailed',
      `the new Cluster was promoted before ${replayTo}; abort, and start again`,
    );
  });
}

export const promote: Step = {
  name: 'promote',
  says: 'replaying the last commits and promoting the new Cluster',
  when: followsSource,
  async act(run) {
    const { session } = run;
    await requireNoNewCommits(run);
    await catchUp(run);
    await session.api.patch(await run.newCluster(), { spec: { replica: { enabled: false } } });
    // Promotion restarts the primary, and a client that got in first would hold that up for
    // minutes.
    await run.until({ ...run.patience, interval: 0.3 }, async () => {
      const cluster = await run.newCluster();
      const { inRecovery, archiveMode } = await session.postgres.state(primaryOf(cluster));
      return inRecovery || archiveMode !== 'on'
        ? new Pending('waiting for the promotion')
        : unhealthy(session, cluster);
    });
  },
};

export const serve: Step = {
  name: 'serve',
  says: 'moving the stable Services, poolers and schedules',
  async act(run) {
    const { previous, generation } = run.restore;
    if (!isServing(await run.newCluster())) await requireNoNewCommits(run);
    await setServing(run, await run.newCluster(), true, { [ANNOTATIONS.supersededBy]: null });
    if (followsSource(run)) {
      await handOver(
        run.session,
        await run.session.api.patch(await run.newCluster(), afterPromotion(run)),
      );
    }
    if (previous && previous.cluster !== generation.cluster)
      await removeFollowers(run, previous.cluster);
    await createFollowers(run);
  },
};

export async function requestHibernation(run: Run): Promise<void> {
  const old = await run.oldCluster();
  if (old)
    await run.session.api.patch(old, {
      metadata: { annotations: { [ANNOTATIONS.hibernation]: 'on' } },
    });
}

export const hibernate: Step = {
  name: 'hibernate',
  says: 'hibernating the old Cluster',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    await requestHibernation(run);
    await run
      .until({ seconds: 90 }, async () => {
        const old = await run.oldCluster();
        const asleep = !old || condition(old, ANNOTATIONS.hibernation)?.status === 'True';
        return asleep ? undefined : new Pending('waiting for its pods to stop');
      })
      .catch((error: unknown) => {
        // Only a healthy Cluster hibernates. It is fenced and out of service either way.
        if (!(error instanceof Failure) || error.reason !== 'TimedOut') throw error;
        run.session.progress('it has not hibernated yet, and stays fenced');
      });
  },
};
