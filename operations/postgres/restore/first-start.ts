// Tells a new database from one that was lost.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { ANNOTATIONS, LABELS, stableNames } from '../../../core/names';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { type Live, ref } from '../../kubernetes/api';
import { markOf } from '../../restore-common/marked-objects';
import { retrying } from '../../runtime/wait';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { isServing } from '../cluster/serving';
import { assess, type Assessment, isOfDatabase } from './assess';
import { observe } from './driver';
import { lostDatabase } from './lost-database';

export async function needOfAbsent(
  session: Session,
  plan: DatabasePlan,
): Promise<Assessment['need']> {
  const observation = await retrying(session, () => observe(session, plan));
  const { need } = assess(plan, observation);
  // Before a switch, the Cluster in service has another name.
  const exists = observation.clusters.some(
    (cluster) => isOfDatabase(cluster, plan) && isServing(cluster),
  );
  return exists ? 'nothing' : need;
}

export async function requireNotRestoredYet(session: Session, plan: DatabasePlan): Promise<void> {
  const own = writtenArchive(plannedCluster(plan));
  const [listing] = own ? await session.archives.list(plan, [own]) : [];
  const lost = listing?.backups.length ? await lostDatabase(session, plan) : undefined;
  if (lost) throw lost;
}

/** One that waits for its CA, and so has never run. */
export async function uncheckedCluster(
  { api }: Session,
  plan: DatabasePlan,
): Promise<Live | undefined> {
  const { name, namespace } = plan;
  if (await api.get(ref(KINDS.secret, stableNames.caSecret(name), namespace))) return undefined;
  const cluster = await api.get<Cluster>(plannedCluster(plan));
  if (!cluster || !isOfDatabase(cluster, plan) || cluster.status?.currentPrimary) return undefined;
  if (markOf(cluster) || cluster.metadata.annotations?.[ANNOTATIONS.adopted]) return undefined;
  const labels = { [LABELS.cluster]: cluster.metadata.name };
  return (await api.list(KINDS.claim, { namespace, labels })).length > 0 ? undefined : cluster;
}
