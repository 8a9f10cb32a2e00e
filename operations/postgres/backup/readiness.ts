import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS, type ObjectType } from '../../../core/manifest';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { cannotHibernate, hasHibernated, isHibernated } from '../../../upstream/cnpg/state';
import type { Cluster, Database, Deployment } from '../../../upstream/kubernetes/objects';
import { type LiveCluster, ref } from '../../kubernetes/api';
import { Pending, waitUntil } from '../../runtime/wait';
import { plannedCluster, plannedObjects } from '../../session/plan';
import type { Session } from '../../session/session';
import { notInEffect } from '../cluster/in-effect';
import { watchProgress } from '../cluster/progress';
import { unhealthyOrUpgrading } from '../cluster/upgrade-job';
import { ensureBackup } from './backup';

const HEALTH_SECONDS = 1200;

/**
 * The operator refreshes each subscription that a restore has brought along. PostgreSQL refuses that
 * for one with two_phase, and for one that a restore to the past has disabled until it is reloaded.
 */
const EXISTS_ALREADY = /not allowed (for disabled subscriptions|when two_phase is enabled)/;

/** Nothing once the operator has run the SQL of each object of these kinds. */
async function notApplied(
  { api }: Session,
  plan: DatabasePlan,
  types: readonly ObjectType[],
): Promise<Pending | undefined> {
  // A standby cannot create them; they arrive from its source.
  if (plannedCluster(plan).spec.replica?.enabled) return undefined;
  for (const planned of types.flatMap((type) => plannedObjects(plan, type))) {
    const live = await api.get<Database>(planned);
    const { applied, message, observedGeneration } = live?.status ?? {};
    const isApplied = applied && observedGeneration === live?.metadata.generation;
    if (isApplied || EXISTS_ALREADY.test(message ?? '')) continue;
    return new Pending(
      `waiting for ${planned.kind} ${planned.metadata.name}${message ? `: ${message}` : ''}`,
    );
  }
  return undefined;
}

/** Nothing once the further databases are applied and every pooler has a ready pod. */
export async function dependentsPending(
  session: Session,
  plan: DatabasePlan,
): Promise<Pending | undefined> {
  const { api } = session;
  const unapplied = await notApplied(session, plan, [KINDS.database]);
  if (unapplied) return unapplied;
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
  const work = watchProgress(session);
  const cluster = await waitUntil(session, { seconds: HEALTH_SECONDS }, async () => {
    const live = await session.api.get<Cluster>(planned);
    if (!live) return new Pending(`waiting for Cluster ${planned.metadata.name} to exist`);
    if (isHibernated(live)) return notHibernated(live) ?? live;
    const unwell = await unhealthyOrUpgrading(session, plan, live);
    if (unwell) return work(live, unwell);
    return (await notInEffect(session, plan, live)) ?? live;
  });
  if (isHibernated(cluster)) return session.progress('hibernated');
  await waitUntil(session, { seconds: 300 }, () => dependentsPending(session, plan));
  const backup = writtenArchive(cluster) && (await ensureBackup(session, plan, cluster));
  // Last, so that a missing table or publisher keeps no database from its first backup.
  await waitUntil(session, { seconds: 300 }, () =>
    notApplied(session, plan, [KINDS.publication, KINDS.subscription]),
  );
  session.progress(
    backup
      ? `healthy; its WAL reaches the store, and the files of backup ${backup.id} are there`
      : 'healthy, and not backed up',
  );
}
