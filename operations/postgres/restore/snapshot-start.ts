// A restore that starts from a volume snapshot, and what it does when that goes wrong.
import { expiryOf } from '../../../charts/plans/snapshots';
import { readableTime } from '../../../core/time';
import type { PostgresStepName } from '../../journal/step-names';
import type { LiveCluster } from '../../kubernetes/api';
import type { Reason } from '../../session/failure';
import type { Listing, StoredBackup } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import { chooseSnapshot, endsBefore, type SnapshotChoice } from '../backup/snapshots/choose';
import { listSnapshots, type Snapshots } from '../backup/snapshots/list';
import { withRoom } from './capacity';
import type { Run } from './run';

/** Snapshots share their blocks, so after two the next is likely to fail in the same way. */
const MOST_TRIED = 2;

/** Any other start would meet these too. */
export const NOT_THE_SNAPSHOT: readonly Reason[] = [
  'ArchiveExists',
  'ArchiveUnreadable',
  'BadCredentials',
  'NoCapacity',
  'TakenOver',
  'TargetUnreachable',
];

function hasSnapshots({ restore: { plan }, recovery }: Run): boolean {
  return Boolean(recovery.mode === 'copy' ? plan.copiedFrom?.hasSnapshots : plan.volumeSnapshots);
}

/** Those that this restore may start from. It asks nothing of a cluster that has none. */
export async function snapshotsFor(run: Run): Promise<Snapshots> {
  const { session, restore, record, recovery } = run;
  const { failedSnapshots = [] } = record;
  if (!hasSnapshots(run) || recovery.snapshots === false || failedSnapshots.length >= MOST_TRIED)
    return { ready: [] };
  const own = recovery.mode === 'copy' ? undefined : expiryOf(restore.plan).clusters;
  const { ready, classes } = await listSnapshots(session, restore.plan.namespace, own);
  return { ready: ready.filter(({ id }) => !failedSnapshots.includes(id)), classes };
}

export function snapshotInstead(
  run: Run,
  snapshots: Snapshots,
  listing: Listing,
  backup: StoredBackup,
): SnapshotChoice {
  const { spec } = withRoom(run, plannedCluster(run.restore.plan));
  return chooseSnapshot(listing, snapshots, { to: run.recovery.to, backup, specFor: () => spec });
}

/** A line for the plan, which does not read the store. */
export async function describeSnapshots(run: Run): Promise<string[]> {
  if (run.restore.change.mode === 'back' || !hasSnapshots(run)) return [];
  const { to, source, snapshots } = run.recovery;
  const own = (await snapshotsFor(run)).ready.filter((it) => it.archive === source.serverName);
  const isPoint = to !== 'latest' && 'name' in to;
  const newest = own.find((it) => endsBefore(it, to));
  const otherwise = 'if it fits and its WAL is whole; otherwise from a base backup';
  const why = snapshots === false ? 'as asked' : 'since no snapshot ended before the target';
  const start = newest
    ? `snapshot ${newest.id} of ${readableTime(newest.endTime)}, ${otherwise}`
    : isPoint && own.length > 0
      ? `the last snapshot before the point, ${otherwise}`
      : `a base backup, ${why}`;
  return [`  Starts:   from ${start}`];
}

/**
 * Journals that the Cluster is to be made again from something else, by the step `from`. Resolves
 * to false, and changes nothing, if it did not start from a snapshot.
 */
export async function giveUpSnapshot(
  run: Run,
  cluster: LiveCluster | undefined,
  why: string,
  from: PostgresStepName = run.record.step,
): Promise<boolean> {
  const { point, failedSnapshots = [], notices = [] } = run.record;
  if (!point?.snapshot) return false;
  const { name } = point.snapshot;
  run.session.progress(`giving up snapshot ${name}: ${why}`);
  await run.save({
    step: from,
    failedSnapshots: [...new Set([...failedSnapshots, name])],
    failedUid: cluster?.metadata.uid ?? run.record.failedUid,
    clusterUid: undefined,
    physicalChecks: undefined,
    standbySnapshot: undefined,
    notices: [...new Set([...notices, `Snapshot ${name} was tried and given up.`])],
  });
  return true;
}
