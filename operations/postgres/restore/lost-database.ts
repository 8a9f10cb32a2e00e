import { archivesOf, currentEntry, restoresOf } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { isIrreplaceable } from '../../../constructs/base/generated-secret';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { entriesToAdd, newId } from '../../journal/requests';
import { Failure } from '../../session/failure';
import type { Listing } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { archiveEnd } from '../archive/continuity';
import { describeEnd } from './recovery-point';

export function ownStoreName(plan: DatabasePlan): string {
  return writtenArchive(plannedCluster(plan))?.objectStore ?? plan.name;
}

/** Those beside its archives that it does not name. An adopted folder may hold other databases. */
export function strayArchives(plan: DatabasePlan, neighbours: readonly string[]): string[] {
  const shared = plan.history[0].generation.adopted !== undefined;
  const known = archivesOf(plan.history);
  return neighbours.filter(
    (name) => !known.includes(name) && (!shared || name.startsWith(`${plan.name}-`)),
  );
}

export function listHistory(
  { archives }: Session,
  plan: DatabasePlan,
  names = archivesOf(plan.history),
): Promise<Listing[]> {
  return archives.list(
    plan,
    names.map((serverName) => ({ objectStore: ownStoreName(plan), serverName })),
  );
}

/** A restore that was never committed leaves an archive that the file knows nothing of. */
export function unknownArchives(plan: DatabasePlan, { neighbours }: Listing): string {
  const unknown = strayArchives(plan, neighbours);
  if (unknown.length === 0) return '';
  return (
    ` The store also holds ${unknown.join(', ')}, which the file does not know: if one is from a ` +
    'restore that was never committed, the newest data is there, and its entry must come first.'
  );
}

function withoutBackup({ incomplete = [] }: Listing): string {
  const newest = incomplete.at(-1);
  return newest
    ? `Its backup ${newest} lacks some of its files; put them back, and run this again`
    : 'It holds no finished backup, so nothing can be restored: delete that folder, or rename the database';
}

/** The refusal to start, or to replay a restore, over an archive that was in use. */
export async function lostDatabase(
  session: Session,
  plan: DatabasePlan,
): Promise<Failure | undefined> {
  if (!writtenArchive(plannedCluster(plan))) return undefined;
  const listings = await listHistory(session, plan);
  const used =
    listings.findLast(({ backups, incomplete = [] }) => backups.length + incomplete.length > 0) ??
    listings.findLast(({ empty }) => !empty);
  if (!used) return undefined;

  const { generation } = currentEntry(plan.history);
  const change = restoresOf(plan.history).at(-1);
  const danger = change
    ? `replaying restore "${change.id}" would bring back old data`
    : 'starting it would give an empty database';
  const taken = plan.history.map((item) => item.change?.id);
  const entry = {
    id: newId('recover', session.clock.now(), taken),
    mode: 'in-place',
    to: 'latest',
    from: used.serverName === generation.archive ? undefined : used.serverName,
    acceptArchiveEnd: archiveEnd(used)?.last,
  };
  const major = used.backups.at(-1)?.major;
  const first = major === plan.major ? '' : `set "postgres" to ${major} and `;
  const remedy =
    used.backups.length > 0
      ? `To bring it back as far as that, ${first}${entriesToAdd(plan, [entry])}`
      : withoutBackup(used);
  const unkept = plan.secrets.some((request) => isIrreplaceable(request) && !request.recoveryKey)
    ? ' Without a recoveryKey, any generated password or CA that was lost with it is now a new ' +
      'one, which clients outside the cluster must be given.'
    : '';
  return new Failure(
    'ArchiveExists',
    `${plan.namespace}/${plan.name} has no Cluster, but ${describeEnd(used)}, ` +
      `so ${danger}.${unknownArchives(plan, used)}${unkept} ${remedy}`,
    used.backups.length > 0,
  );
}
