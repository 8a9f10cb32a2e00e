// Where a live Cluster stands between two majors. No journal records an upgrade: the Cluster's
// archive shows that it was applied, and its status that it has finished.
import { currentEntry, type Upgrade } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { requestedMajor, writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { isHibernated } from '../../../upstream/cnpg/state';
import { notYetRun } from '../../journal/history-check';
import { entriesToAdd } from '../../journal/requests';
import type { LiveCluster } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { plannedCluster } from '../../session/plan';

export type UpgradeNeed =
  | { readonly step: 'begin'; readonly cluster: LiveCluster; readonly change: Upgrade }
  /** The file has withdrawn an upgrade that was applied and has not finished. */
  | { readonly step: 'undo'; readonly cluster: LiveCluster };

/** That of the data on its volumes, which is behind its image until pg_upgrade has succeeded. */
export function dataMajor(cluster: LiveCluster): number {
  return cluster.status?.pgDataImageInfo?.majorVersion ?? requestedMajor(cluster);
}

export function isUpgrading(cluster: LiveCluster): boolean {
  return dataMajor(cluster) < requestedMajor(cluster);
}

/** The refusal of a file that lacks the upgrade which gave this Cluster its archive. */
export function unknownUpgrade(plan: DatabasePlan, cluster: LiveCluster): Failure {
  const archive = writtenArchive(cluster)?.serverName ?? '';
  const entry = { id: archive.slice(plan.name.length + 1), upgradeTo: requestedMajor(cluster) };
  return new Failure(
    'HistoryRewritten',
    `${plan.name} writes archive ${archive} since an upgrade that the file lacks; ` +
      `with "postgres" at ${entry.upgradeTo}, and before any new entry, ` +
      entriesToAdd(plan, [entry]),
  );
}

function obstacle(plan: DatabasePlan, cluster: LiveCluster): string | undefined {
  const planned = plannedCluster(plan);
  if (dataMajor(cluster) >= plan.major)
    return `it already runs PostgreSQL ${dataMajor(cluster)}; remove the entry`;
  if (!writtenArchive(cluster) || !writtenArchive(planned))
    return 'it needs backups before and after; turn them on or off in a change of its own';
  if (isHibernated(planned)) return 'the file hibernates it; do that in a later change';
  return undefined;
}

/** For the Cluster that the file names. `at` is the last history entry with its present archive. */
export function upgradeNeed(
  plan: DatabasePlan,
  cluster: LiveCluster,
  at: number,
): UpgradeNeed | undefined {
  if (at < 0) {
    if (isUpgrading(cluster) && dataMajor(cluster) === plan.major) return { step: 'undo', cluster };
    throw unknownUpgrade(plan, cluster);
  }
  const { change } = currentEntry(plan.history);
  const first = plan.history[at + 1]?.change;
  if (first && change && first !== change) throw notYetRun(plan, first.id, change.id, first.mode);
  if (change?.mode !== 'upgrade') return undefined;
  // A Cluster that archives nothing fits every history entry, so only its major tells.
  const getsArchive = !writtenArchive(cluster) && writtenArchive(plannedCluster(plan));
  if (!first && !(getsArchive && dataMajor(cluster) < plan.major)) return undefined;
  const fault = obstacle(plan, cluster);
  if (!fault) return { step: 'begin', cluster, change };
  throw new Failure(
    'WrongMajorVersion',
    `upgrade "${change.id}" of ${plan.name} is refused: ${fault}`,
  );
}
