import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import type { LiveCluster } from '../../kubernetes/api';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';

export type DatabaseRef = Pick<DatabasePlan, 'name' | 'namespace'>;

/** Whether the stable Services lead to it. */
export function isServing({ spec }: LiveCluster): boolean {
  return spec.inheritedMetadata?.labels?.[LABELS.serving] === 'true';
}

/** Every Cluster of a database: in service, superseded, or being restored. */
export function clustersOf(
  { api }: Session,
  { name, namespace }: DatabaseRef,
): Promise<LiveCluster[]> {
  return api.list<Cluster>(KINDS.cluster, { namespace, labels: { [LABELS.database]: name } });
}

/** Asks the cluster rather than the file, which may be ahead of it or behind. */
export async function servingCluster(
  session: Session,
  database: DatabaseRef,
): Promise<LiveCluster> {
  const serving = (await clustersOf(session, database)).find(isServing);
  if (serving) return serving;
  const { name, namespace } = database;
  throw new Failure(
    'ClusterUnhealthy',
    `no Cluster serves ${namespace}/${name}; deploy it, or finish its restore`,
  );
}
