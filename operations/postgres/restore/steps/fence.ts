// Taking the old Cluster out of service without losing a commit.
import { NEVER_PRUNED } from '../../../../charts/units/protection';
import { ANNOTATIONS } from '../../../../core/names';
import { isReady } from '../../../../health/common';
import { isFenced } from '../../../../upstream/cnpg/state';
import { formatLsn, parseLsn, segmentAt, segmentName } from '../../../../upstream/postgres/wal';
import { confirmHolds } from '../../../journal/suspend-gitops';
import type { LiveCluster } from '../../../kubernetes/api';
import { named } from '../../../kubernetes/select';
import { Advancing, Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import type { DiskState } from '../../../session/postgres';
import { ARCHIVING_SECONDS } from '../../backup/backup';
import { podsOf, primaryOf, primaryRuns } from '../../cluster/pods';
import { followsSource } from '../manifests';
import type { Run, Step } from '../run';
import { setServing } from './serving-label';
import { findSource } from './source';

const QUICKLY = { seconds: 300, interval: 0.2 };

/** Whether commits made since the WAL was flushed are part of what this restore must keep in the archive. */
function needsTail(run: Run): boolean {
  return followsSource(run) || (run.record.mode === 'in-place' && run.record.seal !== undefined);
}

function vanished({ record }: Run): Failure {
  const fault = `Cluster ${record.old?.name} was deleted or replaced before its last commits were archived`;
  return new Failure(
    'ForeignCluster',
    `${fault}; abort, and start again from what the archive has`,
  );
}

async function oldOrVanished(run: Run): Promise<LiveCluster | undefined> {
  const old = await run.oldCluster();
  if (old || !needsTail(run)) return old;
  throw vanished(run);
}

/** The old Cluster, once its primary takes commits. */
export function writableOld(run: Run, seconds = 300): Promise<LiveCluster> {
  const { session } = run;
  return run.until({ seconds }, async () => {
    const old = await run.oldCluster();
    if (!old) throw vanished(run);
    const runs =
      old.status?.currentPrimary === old.status?.targetPrimary &&
      (await primaryRuns(session, old)) &&
      !(await session.postgres.state(primaryOf(old))).inRecovery;
    if (runs) return old;
    return new Pending(
      `waiting for the primary of ${old.metadata.name} to run`,
      'ClusterUnhealthy',
      'only it has the last commits. If it cannot run again, abort, and start again from what the archive has',
    );
  });
}

async function stillRunning(run: Run, old: LiveCluster): Promise<Pending | undefined> {
  const primary = primaryOf(old);
  const pod = named(await podsOf(run.session, old), primary.name);
  if (!pod || !isReady(pod)) return undefined;
  // A fenced pod stays ready for many seconds after its server has stopped.
  const { shutDown, running } = await run.session.postgres.disk(primary);
  return shutDown || !running ? undefined : new Pending(`waiting for ${primary.name} to stop`);
}

/** Hibernation lets open sessions commit for minutes; a fence cuts them at once. */
async function fenceOld(run: Run): Promise<void> {
  const before = await oldOrVanished(run);
  // A primary that starts fenced never runs its crash recovery, and so keeps its last commits back.
  if (before && needsTail(run) && !isFenced(before)) await writableOld(run);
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
  return new Failure('VerifyFailed', 'someone lifted the fence, so there may be new commits');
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
  const pod = named(await podsOf(run.session, old), primary.name);
  if (pod?.status?.phase !== 'Running') return;
  const disk = await run.session.postgres.disk(primary);
  if (!disk.shutDown || lastSegmentOf(disk) !== lastSegment) throw fenceLifted();
}

export const fenceDead: Step = {
  name: 'fence-dead',
  says: 'keeping the stopped old Cluster from starting again',
  when: ({ record, recovery }) =>
    Boolean(record.old && record.unsealed) && recovery.to === 'latest',
  async act(run) {
    if (!(await findSource(run)).writer) return fenceOld(run);
    await run.save({ fenced: false });
    throw new Failure(
      'ArchiveEndUnconfirmed',
      'the old Cluster is running again, so its last commits can be saved. Run the restore again',
    );
  },
};

export const fence: Step = {
  name: 'fence',
  says: 'stopping PostgreSQL in the old Cluster',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    await confirmHolds(run);
    await fenceOld(run);
  },
};

function stoppedEarly(old: LiveCluster, fault: string): Failure {
  return new Failure('MissingWal', `${primaryOf(old).name} was stopped from outside ${fault}`);
}

/** Makes the test of whether a fenced Cluster's archiver is done. It waits while that gains. */
export function watchArchiver(old: LiveCluster): (disk: DiskState) => Pending | undefined {
  let backlog = Infinity;
  return ({ unarchived, running }) => {
    if (unarchived === 0) return undefined;
    if (!running) throw stoppedEarly(old, 'before it had archived its last WAL');
    const gains = unarchived < backlog;
    backlog = unarchived;
    return new (gains ? Advancing : Pending)('waiting for the archiver', 'MissingWal');
  };
}

export const drain: Step = {
  name: 'drain',
  says: "waiting for the old Cluster's last WAL",
  when: needsTail,
  async act(run) {
    let archiver: ReturnType<typeof watchArchiver> | undefined;
    const disk = await run.until({ ...QUICKLY, seconds: ARCHIVING_SECONDS }, async () => {
      const old = await oldOrVanished(run);
      if (!old || !isFenced(old)) throw fenceLifted();
      const state = await run.session.postgres.disk(primaryOf(old));
      if (!state.shutDown && !state.running) throw stoppedEarly(old, 'before its clean shutdown');
      if (!state.shutDown) return new Pending('waiting for a clean shutdown', 'MissingWal');
      // A standby has to show that it has replayed all of it, by whichever way it came.
      if (followsSource(run)) return state;
      archiver ??= watchArchiver(old);
      return archiver(state) ?? state;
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
