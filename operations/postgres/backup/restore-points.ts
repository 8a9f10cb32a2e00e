// Named places in the WAL. The store has a note of each, so that no one has to search for it.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { show, UserError } from '../../../core/problem';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { parseLsn } from '../../../upstream/postgres/wal';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { type Listing, listOne, type RestorePoint } from '../../session/listing';
import type { Session } from '../../session/session';
import { isAncestor, reaches, reachOf } from '../archive/continuity';
import { primaryOf } from '../cluster/pods';
import { servingCluster } from '../cluster/serving';
import { flushAndList } from './backup';

export interface UsablePoint extends RestorePoint {
  /** The newest one that leads to it. */
  readonly backup: string;
}

/** Without those whose backups or WAL retention has deleted. */
export function usablePoints(listing: Listing): UsablePoint[] {
  return (listing.points ?? []).flatMap((point) => {
    const backup = listing.backups.findLast(
      (one) =>
        parseLsn(one.endLsn) < parseLsn(point.lsn) &&
        isAncestor(listing, one) &&
        reaches(reachOf(listing, one), point.segment),
    );
    return backup ? { ...point, backup: backup.id } : [];
  });
}

export function checkLabel(label: string): void {
  if (/^\w[-.\w]{0,62}$/.test(label)) return;
  throw new UserError(
    `${show(label)} cannot be a label; use up to 63 letters, digits, dashes, dots and underscores`,
  );
}

/** Resolves once a backup and its WAL in the store lead to the new point. */
export async function markRestorePoint(
  session: Session,
  plan: DatabasePlan,
  label: string,
): Promise<UsablePoint> {
  const cluster = await retrying(session, () => servingCluster(session, plan));
  const archive = writtenArchive(cluster);
  if (!archive)
    throw new Failure('BackupFailed', `${plan.name} archives nothing; give it a "backup"`);
  const { backups, points = [] } = await listOne(session.archives, plan, archive);
  const noBackup = new Failure(
    'BackupFailed',
    `no backup of ${plan.name} leads to this moment; run "keelson backup ${plan.environment} ${plan.name}", and mark it with a new label`,
  );
  const [oldest] = backups;
  if (!oldest) throw noBackup;
  // Recovery stops at the first point of a name.
  const namesake = points.find(
    ({ name, lsn }) => name === label && parseLsn(lsn) > parseLsn(oldest.endLsn),
  );
  if (namesake) {
    const fault = `${plan.name} has had a restore point ${show(label)} since ${namesake.time}`;
    throw new UserError(`${fault}; choose another label. Nothing was marked`);
  }
  const point = await session.postgres.createRestorePoint(primaryOf(cluster), label);
  await retrying(session, () => session.archives.mark(plan, archive, point));
  const { listing } = await flushAndList(session, plan, cluster);
  const usable = usablePoints(listing).find(({ lsn }) => lsn === point.lsn);
  if (!usable) throw noBackup;
  return usable;
}
