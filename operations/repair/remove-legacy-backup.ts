import { PLUGIN_LABELS } from '../../constructs/operators/barman-cloud-plugin';
import { describeObject, KINDS } from '../../core/manifest';
import { BARMAN_PLUGIN } from '../../core/names';
import { writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import { APP_NAME, PLUGIN_LABEL } from '../../upstream/cnpg/names';
import type { Cluster, Deployment } from '../../upstream/kubernetes/objects';
import { activeRecord, openJournal } from '../journal/journal';
import { type ClusterApi, ref } from '../kubernetes/api';
import { isOfDatabase } from '../postgres/restore/assess';
import { listOne } from '../session/listing';
import { plannedCluster, planOf } from '../session/plan';
import { Refusal, type Repair, unchanged } from './repair';

async function requirePlugin(api: ClusterApi, namespace: string): Promise<void> {
  const labels = { [PLUGIN_LABEL]: BARMAN_PLUGIN };
  const services = await api.list(KINDS.service, { namespace, labels });
  const isRunning = (await api.list<Deployment>(KINDS.deployment, { namespace })).some(
    ({ metadata, status }) =>
      // The second is the label of upstream's Helm chart.
      (metadata.labels?.app === PLUGIN_LABELS.app ||
        metadata.labels?.[APP_NAME] === 'plugin-barman-cloud') &&
      status?.readyReplicas,
  );
  if (services.length === 0 || !isRunning)
    throw new Refusal(`no Barman plugin runs in ${namespace} to take over; install it first`);
}

export const removeLegacyBackup: Repair = {
  takes: 'database',
  async propose({ api, archives }, rendering, name) {
    const { operator } = rendering.environment;
    const plan = planOf(rendering, name);
    const planned = plannedCluster(plan);
    const what = describeObject(planned);
    const cluster = await api.get<Cluster>(planned);
    if (!cluster?.spec.backup?.barmanObjectStore)
      throw new Refusal(`there is no ${what} with a backup.barmanObjectStore`);
    if (!isOfDatabase(cluster, plan))
      throw new Refusal(`${what} is not this database's yet; adopting it also moves its backups`);
    const active = activeRecord((await openJournal(api, plan)).journal);
    if (active) throw new Refusal(`restore "${active.id}" is under way; finish or abort it first`);
    const current = writtenArchive(cluster);
    const archive = current ?? writtenArchive(planned);
    if (!archive)
      throw new Refusal(
        `nothing would archive the WAL of ${name}; name a store under its "backup"`,
      );
    if (!(await api.get(ref(KINDS.objectStore, archive.objectStore, plan.namespace))))
      throw new Refusal(
        `ObjectStore ${plan.namespace}/${archive.objectStore} does not exist, so the plugin could not ` +
          'archive; apply it first',
      );
    await requirePlugin(api, operator.namespace);
    // Once the old section is gone, keys that do not work would leave nothing archiving.
    await listOne(archives, plan, archive);

    // In the same write: with no archiver at all, WAL is discarded and reported as archived.
    const plugins = [
      ...(cluster.spec.plugins ?? []).filter((plugin) => plugin.name !== BARMAN_PLUGIN),
      ...(planned.spec.plugins ?? []).filter((plugin) => plugin.name === BARMAN_PLUGIN),
    ];
    const where = `archive ${archive.serverName} of ObjectStore ${archive.objectStore}`;
    return {
      evidence: [`${what} has a legacy backup section, and the plugin is ready to write ${where}.`],
      steps: [
        `Remove backup.barmanObjectStore and backup.retentionPolicy from ${what}.`,
        ...(current ? [] : [`In the same write, make the plugin archive its WAL to ${where}.`]),
      ],
      warnings: [
        'The old backups stay in their store, and ScheduledBackups of the legacy method will fail.',
        ...(current ? [] : ["Instances that lack the plugin's sidecar restart, the primary too."]),
      ],
      next: `Run "keelson backup ${plan.environment} ${plan.name}", to prove that the new archive can be restored.`,
      targets: [cluster],
      async carryOut() {
        const backup = { barmanObjectStore: null, retentionPolicy: null };
        const spec = current ? { backup } : { backup, plugins };
        await api.patch(cluster, { metadata: unchanged(cluster), spec });
      },
    };
  },
};
