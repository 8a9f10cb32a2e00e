// The revision that a restored cluster starts at. No client may ever have seen a higher one.
import { openJournal } from '../journal/journal';
import type { SnapshotRecord } from '../session/snapshot-store';
import { ownSnapshots } from './lost-cluster';
import type { LiveEtcd } from './member-pods';
import type { EtcdRun } from './run';

/** For the writes that follow our last look. It is what etcd's own manual adds. */
export const REVISION_MARGIN = 1_000_000_000;
/** More than etcd commits on any hardware. */
const REVISIONS_PER_SECOND = 100_000;

/** A cluster that is lost cannot be asked, so it is taken to have written at full speed. */
export async function unreachedRevision(
  { session, plan }: EtcdRun,
  source: Pick<SnapshotRecord, 'revision'> & { readonly takenAt?: string },
  old?: LiveEtcd,
): Promise<number> {
  const snapshots = await ownSnapshots(session, plan);
  const { restores } = (await openJournal(session.api, plan)).journal;
  const highest = [...snapshots, ...restores].reduce(
    (most, { revision = 0 }) => Math.max(most, revision),
    source.revision,
  );
  const seenAt = snapshots.at(-1)?.takenAt ?? old?.metadata.creationTimestamp ?? source.takenAt;
  const unseenMilliseconds = seenAt ? session.clock.now().getTime() - Date.parse(seenAt) : 0;
  const unseenSeconds = Math.max(0, Math.ceil(unseenMilliseconds / 1000));
  return highest + unseenSeconds * REVISIONS_PER_SECOND + REVISION_MARGIN;
}
