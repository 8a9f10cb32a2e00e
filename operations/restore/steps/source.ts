// What a recovery reads: who writes that archive, where it ends, and which backup to start from.
import { writtenArchive } from '../../../constructs/cluster-manifest';
import { KINDS } from '../../../constructs/kinds';
import { archiveEnd } from '../../archive/continuity';
import { type Listing, type StoredBackup } from '../../archive/listing';
import { ref } from '../../cluster/api';
import type { LiveCluster, PodObject } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { isFenced, isHibernated, isReady, primaryOf } from '../../health';
import { clustersOf, isServing } from '../../serving';
import { listHistory, unknownArchives } from '../lost-database';
import { chooseBackup, covers, describeEnd } from '../recovery-point';
import { asSource, entryOf } from '../restore';
import type { Run } from '../run';

/** Dead is what Kubernetes says. A query that fails is only unknown. */
export async function isAlive({ session }: Run, cluster: LiveCluster): Promise<boolean> {
  const { name, namespace } = primaryOf(cluster);
  if (!name || isHibernated(cluster) || isFenced(cluster) || cluster.spec.replica?.enabled)
    return false;
  const pod = await session.api.get<PodObject>(ref(KINDS.pod, name, namespace));
  return pod !== undefined && isReady(pod);
}

interface Source {
  /** The archive is, or was until a disaster, the one in service: its end may not be the true end. */
  readonly current: boolean;
  /** The running Cluster that writes it. */
  readonly writer?: LiveCluster;
}

export async function findSource(run: Run): Promise<Source> {
  const { plan, previous, change } = run.restore;
  const { serverName } = run.recovery.source;
  const owner = change.mode === 'copy' ? plan.copiedFrom : plan;
  const serving = owner && (await clustersOf(run.session, owner)).find(isServing);
  const writes = serving !== undefined && writtenArchive(serving)?.serverName === serverName;
  if (writes && (await isAlive(run, serving))) return { current: true, writer: serving };
  return { current: writes || serverName === previous?.archive };
}

export function requireConsent(run: Run, listing: Listing, why: string): void {
  const { acceptArchiveEnd } = run.recovery;
  const end = archiveEnd(listing)?.last;
  if (acceptArchiveEnd === true || (end !== undefined && acceptArchiveEnd === end)) return;
  const others = run.record.mode === 'copy' ? '' : unknownArchives(run.restore.plan, listing);
  throw new Failure(
    'ArchiveEndUnconfirmed',
    `${why}, so its archive cannot be sealed: ${describeEnd(listing)}, and any later commit is not in it.${others} ` +
      `To accept that, add acceptArchiveEnd: '${end}' to the entry, or pass --accept-archive-end ${end}`,
  );
}

/** As `chooseBackup`, but for a time that lies in another archive it says which. */
export async function backupFor(
  run: Run,
  listing: Listing,
  closed: boolean,
): Promise<StoredBackup> {
  const { session, restore, recovery } = run;
  const { to } = recovery;
  try {
    return chooseBackup(listing, {
      to,
      closed,
      major: restore.plan.major,
      now: session.clock.now(),
    });
  } catch (error) {
    const mayBeElsewhere =
      error instanceof Failure && error.reason === 'TargetUnreachable' && recovery.mode !== 'copy';
    if (!mayBeElsewhere || to === 'latest' || !('time' in to)) throw error;
    const other = (await listHistory(session, restore.plan)).findLast(
      (item) => item.serverName !== listing.serverName && covers(item, to.time),
    );
    if (!other) throw error;
    const entry = asSource({ ...entryOf(restore), from: other.serverName });
    const hint = `That time lies in archive ${other.serverName}: pass --from ${other.serverName}, or write the entry as`;
    throw new Failure(error.reason, `${error.detail}. ${hint}\n  ${entry},`);
  }
}
