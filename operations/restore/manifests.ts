import { recoveryTarget } from '../../charts/history';
import { ORIGIN } from '../../constructs/cluster-bootstrap';
import { archivePlugin, type ClusterManifest } from '../../constructs/cluster-manifest';
import type { Fields, Manifest } from '../../constructs/manifest';
import { merge } from '../../constructs/merge';
import {
  ANNOTATIONS,
  BARMAN_PLUGIN,
  fitName,
  LABELS,
  MAX_CLUSTER_NAME,
  shortHash,
} from '../../constructs/names';
import type { Live } from '../cluster/api';
import { OPERATIONS_MANAGER } from '../cluster/kubernetes-api';
import { plannedCluster } from '../plan';
import type { Session } from '../session';
import type { JournalledRun } from './journalled-run';
import type { Run } from './run';

export function marked<T extends Manifest>(object: T, id: string): T {
  return merge(object, { metadata: { annotations: { [ANNOTATIONS.restore]: id } } });
}

/** A switch to `latest` follows the live archive as a standby, so that it can lose nothing. */
export function followsSource({ record, restore }: Run): boolean {
  const { change } = restore;
  return (
    record.mode === 'switch' &&
    change.mode === 'switch' &&
    change.to === 'latest' &&
    record.seal !== undefined
  );
}

/**
 * The rendered Cluster, with the mark, out of service, and pinned to the backup that was checked.
 */
function recovering(run: Run): ClusterManifest {
  const { id, to, source } = run.recovery;
  const { point } = run.record;
  // `latest` must follow a failover that happens meanwhile; any other target stays as checked.
  const targetTLI = to === 'latest' ? undefined : point?.timeline.toString();
  return merge(marked(plannedCluster(run.restore.plan), id), {
    metadata: { annotations: { [ANNOTATIONS.hibernation]: null } },
    spec: {
      inheritedMetadata: { labels: { [LABELS.serving]: 'false' } },
      bootstrap: {
        recovery: { recoveryTarget: { ...recoveryTarget(to), backupID: point?.backup, targetTLI } },
      },
      externalClusters: [{ name: ORIGIN, plugin: archivePlugin(source) }],
    },
  });
}

/**
 * Promotion changes `archive_mode`, which needs a restart. Left to its usual settings, the operator
 * answers that with a switchover and then a failover, while clients are cut off.
 */
const FOR_PROMOTION = {
  primaryUpdateStrategy: 'unsupervised',
  primaryUpdateMethod: 'restart',
  failoverDelay: 300,
};

export function candidateManifest(run: Run): ClusterManifest {
  if (!followsSource(run)) return recovering(run);
  return merge(recovering(run), {
    spec: { ...FOR_PROMOTION, replica: { enabled: true, source: ORIGIN } },
  });
}

/** The patch that gives a promoted Cluster the settings of the file. */
export function afterPromotion(run: Run): Fields {
  const planned: Fields = { ...plannedCluster(run.restore.plan).spec };
  return {
    spec: Object.fromEntries(Object.keys(FOR_PROMOTION).map((key) => [key, planned[key] ?? null])),
  };
}

export function scratchName({
  database,
  record,
}: Pick<JournalledRun, 'database' | 'record'>): string {
  return fitName(`${database.name}-scratch-${shortHash(record.id)}`, MAX_CLUSTER_NAME);
}

/** One instance that archives nothing and that nothing protects. */
export function scratchManifest(run: Run): ClusterManifest {
  const cluster = recovering(run);
  const { id } = run.record;
  const annotations = { [ANNOTATIONS.generation]: id, [ANNOTATIONS.restore]: id };
  const plugins = cluster.spec.plugins?.filter(({ name }) => name !== BARMAN_PLUGIN);
  const spec = merge(
    { ...cluster.spec, plugins },
    {
      instances: 1,
      enablePDB: false,
      primaryUpdateStrategy: 'unsupervised',
      minSyncReplicas: null,
      maxSyncReplicas: null,
      postgresql: { synchronous: null },
      // Extra Services from an override have fixed names, which the real Cluster holds.
      managed: { services: null },
    },
  );
  return {
    ...cluster,
    metadata: { ...cluster.metadata, name: scratchName(run), annotations },
    spec,
  };
}

interface ManagedMeta {
  readonly managedFields?: readonly { readonly manager: string }[];
}

/**
 * Creating an object makes us the owner of all its fields, and a field that the file later drops
 * would then stay for ever. This keeps only the mark, and leaves the rest to whoever applies it.
 */
export async function handOver({ api }: Session, object: Live): Promise<void> {
  const { managedFields = [] } = object.metadata as ManagedMeta;
  const ours = {
    manager: OPERATIONS_MANAGER,
    operation: 'Update',
    apiVersion: object.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${ANNOTATIONS.restore}`]: {} } } },
  };
  const others = managedFields.filter(({ manager }) => manager !== OPERATIONS_MANAGER);
  await api.patch(object, { metadata: { managedFields: [...others, ours] } });
}

/** Creates the rendered objects that are missing. Those that exist stay as their owner has them. */
export async function createMissing(
  { session, record }: JournalledRun,
  objects: readonly Manifest[],
): Promise<void> {
  for (const object of objects) {
    const live =
      (await session.api.get(object)) ?? (await session.api.create(marked(object, record.id)));
    if (live.metadata.annotations?.[ANNOTATIONS.restore] === record.id)
      await handOver(session, live);
  }
}
