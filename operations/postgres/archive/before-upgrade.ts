import type { DatabasePlan } from '../../../charts/plans/rendering';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { timelineOf } from '../../../upstream/postgres/wal';
import type { Listing, WalRun } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';

const position = (segment: string): string => segment.slice(8);

/**
 * A server that shuts down for a major upgrade already has the new archive's name, so its last
 * segments are uploaded there. pg_upgrade continues from their position, but on timeline 1, so they
 * would look like a newer timeline that replay cannot reach. No backup of that archive needs them.
 */
export function withoutWalOfOldMajor(listing: Listing): Listing {
  const [first] = listing.backups;
  if (!first) return listing;
  const newest = Math.max(
    listing.history?.timeline ?? 1,
    ...listing.backups.map(({ endWal }) => timelineOf(endWal)),
  );
  const isOld = ({ last }: WalRun): boolean =>
    timelineOf(last) > newest && position(last) < position(first.beginWal);
  return { ...listing, wal: listing.wal.filter((run) => !isOld(run)) };
}

/** If an upgrade ended this archive, gives it the last segments that went to the next one. */
export async function completeOldArchive(
  { archives }: Session,
  plan: DatabasePlan,
  serverName: string,
): Promise<void> {
  const { history } = plan;
  const written = writtenArchive(plannedCluster(plan));
  const next = history.find(
    ({ change }, index) =>
      change?.mode === 'upgrade' && history[index - 1]?.generation.archive === serverName,
  );
  if (written && next)
    await archives.complete(plan, { ...written, serverName }, next.generation.archive);
}
