// Under GitOps no preview compares the file with the Cluster, so the handover must.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import type { ObjectStore } from '../../../upstream/kubernetes/objects';
import { type ClusterApi, type LiveCluster, ref } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import { plannedCluster, plannedStore } from '../../session/plan';
import { destinationOf, requireAdoptable } from '../restore/adoption';

/** What applying the file would change of a Cluster's passwords, CA or archive. */
export async function adoptionObstacles(
  api: ClusterApi,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<string[]> {
  if (cluster.metadata.labels?.[LABELS.database] === plan.name) return [];
  try {
    requireAdoptable(plan, cluster);
  } catch (error) {
    if (error instanceof Failure) return [error.detail];
    throw error;
  }
  const [was, is] = [cluster, plannedCluster(plan)].map(writtenArchive);
  if (!was || !is) return [];
  const at = ref(KINDS.objectStore, was.objectStore, plan.namespace);
  const live = (await api.get<ObjectStore>(at))?.spec;
  if (!live) return [];
  const { configuration, retentionPolicy } = plannedStore(plan, is.objectStore).spec;
  const differing = (setting: string, file?: string, found = 'none'): string[] =>
    file === undefined || file === found
      ? []
      : [
          `databases.${plan.name}.${setting}: gives ${file}, but ObjectStore ${was.objectStore} ` +
            `has ${found}; make them agree, and change it after the adoption`,
        ];
  return [
    ...differing(
      'adopted.archive.path',
      destinationOf(configuration),
      destinationOf(live.configuration),
    ),
    ...differing('backup.retention', retentionPolicy, live.retentionPolicy),
  ];
}
