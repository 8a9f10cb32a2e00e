import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { cannotHibernate, hasHibernated, isHibernated } from '../../../upstream/cnpg/state';
import type { Cluster, Database, Deployment } from '../../../upstream/kubernetes/objects';
import { type LiveCluster, ref } from '../../kubernetes/api';
import { Pending, waitUntil } from '../../runtime/wait';
import { plannedCluster, plannedObjects } from '../../session/plan';
import type { Session } from '../../session/session';
import { notInEffect } from '../cluster/in-effect';
import { unhealthyOrUpgrading } from '../cluster/upgrade-job';
import { ensureBackup } from './backup';

const HEALTH_SECONDS = 1200;
/** A first load from another server takes as long as that server is large. */
const LOAD_SECONDS = 24 * 3600;

/** Nothing once the further databases are applied and every pooler has a ready pod. */
export async function dependentsPending(
  { api }: Session,
  plan: DatabasePlan,
): Promise<Pending | undefined> {
  // A standby cannot create databases; they arrive from its source.
  const standby = plannedCluster(plan).spec.replica?.enabled;
  for (const planned of standby ? [] : plannedObjects(plan, KINDS.database)) {
    const live = await api.get<Database>(planned);
    const { applied, message, observedGeneration } = live?.status ?? {};
    if (!applied || observedGeneration !== live?.metadata.generation) {
      return new Pending(
        `waiting for Database ${planned.metadata.name}${message ? `: ${message}` : ''}`,
      );
    }
  }
  for (const { metadata } of plannedObjects(plan, KINDS.pooler)) {
    const live = await api.get<Deployment>(
      ref(KINDS.deployment, metadata.name, metadata.namespace),
    );
    if (!live?.status?.readyReplicas) return new Pending(`waiting for Pooler ${metadata.name}`);
  }
  return undefined;
}

function notHibernated(cluster: LiveCluster): Pending | undefined {
  if (hasHibernated(cluster)) return undefined;
  const first = cannotHibernate(cluster) ? 'to be healthy, and then ' : '';
  return new Pending(`waiting for ${cluster.metadata.name} ${first}to hibernate`);
}

/** Returns once the database is healthy, its WAL reaches the store and a backup can be restored. */
export async function waitUntilProtected(session: Session, plan: DatabasePlan): Promise<void> {
  const planned = plannedCluster(plan);
  const seconds = planned.spec.externalClusters ? LOAD_SECONDS : HEALTH_SECONDS;
  const cluster = await waitUntil(session, { seconds }, async () => {
    const live = await session.api.get<Cluster>(planned);
    if (!live) return new Pending(`waiting for Cluster ${planned.metadata.name} to exist`);
    if (isHibernated(live)) return notHibernated(live) ?? live;
    const unwell = await unhealthyOrUpgrading(session, plan, live);
    return unwell ?? (await notInEffect(session, plan, live)) ?? live;
  });
  if (isHibernated(cluster)) return session.progress('hibernated');
  await waitUntil(session, { seconds: 300 }, () => dependentsPending(session, plan));
  if (!writtenArchive(cluster)) return session.progress('healthy, and not backed up');
  const backup = await ensureBackup(session, plan, cluster);
  session.progress(
    `healthy; its WAL reaches the store, and the files of backup ${backup.id} are there`,
  );
}
