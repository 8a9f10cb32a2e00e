import { archivesOf } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { readableTime } from '../../../core/time';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { openJournal, type RestoreRecord } from '../../journal/journal';
import { retrying } from '../../runtime/wait';
import type { Listing } from '../../session/listing';
import type { Session } from '../../session/session';
import { archiveEnd, isAncestor, reachOf } from '../archive/continuity';
import { type UsablePoint, usablePoints } from '../backup/restore-points';
import { clustersOf, isServing } from '../cluster/serving';
import { listHistory, strayArchives } from '../restore/lost-database';

export interface RecoverableWindow {
  readonly from: string;
  /** When its last segment was uploaded, where the store says. */
  readonly until?: string;
  readonly lastWal: string;
  /** The missing segment that ends it early. */
  readonly hole?: string;
}

export interface ArchiveReport {
  readonly name: string;
  /** `kept` is the archive of a hibernated Cluster, and `unknown` one that no history names. */
  readonly state: 'in service' | 'kept' | 'superseded' | 'unknown';
  readonly windows: readonly RecoverableWindow[];
  readonly backups: readonly {
    readonly id: string;
    readonly major: number;
    readonly endedAt: string;
    /** Its files and its WAL are listed. Only a drill reads them. */
    readonly restorable: boolean;
  }[];
  /** The ids of backups that lack a file. */
  readonly incomplete: readonly string[];
  readonly points: readonly UsablePoint[];
  readonly lastWal?: string;
}

/** One for each unbroken stretch of WAL that starts with a backup. */
function windowsOf(listing: Listing): RecoverableWindow[] {
  const windows = new Map<string, RecoverableWindow>();
  for (const backup of listing.backups.filter((item) => isAncestor(listing, item))) {
    const { consistent, last, lastUploaded, broken, next } = reachOf(listing, backup);
    if (!consistent || !last || windows.has(last)) continue;
    const until = lastUploaded && readableTime(lastUploaded);
    windows.set(last, {
      from: readableTime(backup.endTime),
      until,
      lastWal: last,
      hole: broken ? next : undefined,
    });
  }
  return [...windows.values()];
}

interface BackupsReport {
  readonly archives: readonly ArchiveReport[];
  readonly restores: readonly RestoreRecord[];
}

/** Every archive of the history, and any other that lies in the database's folder. */
export function reportArchives(session: Session, plan: DatabasePlan): Promise<BackupsReport> {
  return retrying(session, async () => {
    const { restores } = (await openJournal(session.api, plan)).journal;
    const clusters = await clustersOf(session, plan);
    const named = await listHistory(session, plan);
    const known = archivesOf(plan.history);
    const others = strayArchives(plan, named[0]?.neighbours ?? []);
    const listings = [...named, ...(await listHistory(session, plan, others))];

    const stateOf = (name: string): ArchiveReport['state'] => {
      const writer = clusters.find((cluster) => writtenArchive(cluster)?.serverName === name);
      if (writer) return isServing(writer) ? 'in service' : 'kept';
      return known.includes(name) || restores.some(({ archive }) => archive === name)
        ? 'superseded'
        : 'unknown';
    };
    const archives = listings.map((listing) => ({
      name: listing.serverName,
      state: stateOf(listing.serverName),
      windows: windowsOf(listing),
      backups: listing.backups.map((backup) => ({
        id: backup.id,
        major: backup.major,
        endedAt: readableTime(backup.endTime),
        restorable: reachOf(listing, backup).consistent,
      })),
      incomplete: listing.incomplete ?? [],
      points: usablePoints(listing),
      lastWal: archiveEnd(listing)?.last,
    }));
    return { archives, restores };
  });
}
