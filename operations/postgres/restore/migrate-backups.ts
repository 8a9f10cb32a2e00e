// From CloudNativePG's in-tree backups to the plugin. An apply cannot do it: it removes only fields
// of its own, and the operator refuses the plugin beside the old section.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { waveOf } from '../../../charts/units/waves';
import { KINDS } from '../../../core/manifest';
import { BARMAN_PLUGIN } from '../../../core/names';
import { valueAt } from '../../../core/path';
import { isInstance } from '../../../health/postgres';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { SIDECAR } from '../../../upstream/cnpg/names';
import { isHibernated } from '../../../upstream/cnpg/state';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import type { LiveCluster } from '../../kubernetes/api';
import { createUnowned, handOver } from '../../runtime/ownership';
import { Pending, retrying, waitUntil } from '../../runtime/wait';
import { provideSecretsOf } from '../../secrets/kept';
import { Failure } from '../../session/failure';
import { listOne } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { podsOf, unhealthy } from '../cluster/pods';
import { describeMigration, migrates } from './adoption';

const RESTART_SECONDS = 3600;

/** They would fail from now on, whether or not the file holds them. */
async function moveSchedules(session: Session, { metadata }: LiveCluster): Promise<void> {
  const { api } = session;
  for (const schedule of await api.list(KINDS.scheduledBackup, { namespace: metadata.namespace })) {
    const method = valueAt(schedule, ['spec', 'method']) ?? 'barmanObjectStore';
    const isOwn = valueAt(schedule, ['spec', 'cluster', 'name']) === metadata.name;
    if (!isOwn || method !== 'barmanObjectStore') continue;
    const spec = { method: 'plugin', pluginConfiguration: { name: BARMAN_PLUGIN } };
    await api.patch(schedule, { spec });
    session.progress(`ScheduledBackup ${schedule.metadata.name} now uses the plugin`);
  }
}

async function withoutSidecar(session: Session, live: LiveCluster): Promise<Pending | undefined> {
  const old = (await podsOf(session, live)).filter(isInstance).find((pod) => {
    const containers = (valueAt(pod, ['spec', 'initContainers']) ?? []) as { name: string }[];
    return !containers.some(({ name }) => name === SIDECAR);
  });
  if (!old) return undefined;
  const advice = 'with update.strategy "supervised", restart it yourself; then run this again';
  const status = `waiting for ${old.metadata.name} to restart with the plugin`;
  return new Pending(status, 'ClusterUnhealthy', advice);
}

/**
 * Safe to repeat. The plugin's check for an empty archive stays on: the operator drops it once a
 * Cluster has archived, so it stops only one that never wrote to this archive.
 */
export async function migrateBackups(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<void> {
  const { api } = session;
  const planned = plannedCluster(plan);
  const archive = writtenArchive(planned);
  if (!archive) return;
  const restarts = migrates(plan, cluster);
  if (restarts) {
    // Under GitOps, admission has held back the whole unit.
    const settings = plan.objects.filter((item) => waveOf(item) === 'settings');
    await createUnowned(session, settings);
    await provideSecretsOf(session, plan);
    // Wrong credentials must show while the old way of archiving still works.
    await retrying(session, () => listOne(session.archives, plan, archive));
    session.progress(`${cluster.metadata.name}: ${describeMigration(cluster)}`);
    const backup = { barmanObjectStore: null, retentionPolicy: null };
    const spec = { backup, plugins: planned.spec.plugins };
    await retrying(session, async () => handOver(session, await api.patch(cluster, { spec })));
  } else if (!writtenArchive(cluster)) {
    return;
  }
  await retrying(session, () => moveSchedules(session, cluster));
  await waitUntil(session, { seconds: RESTART_SECONDS }, async () => {
    const live = await api.get<Cluster>(cluster);
    if (!live) throw new Failure('ClusterUnhealthy', `${cluster.metadata.name} has been deleted`);
    if (isHibernated(live)) return undefined;
    const old = await withoutSidecar(session, live);
    return old ?? (restarts ? unhealthy(session, live) : undefined);
  });
}
