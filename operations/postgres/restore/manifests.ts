import { recoveryTarget } from '../../../charts/plans/history';
import { ORIGIN, origin, type RemoteServer } from '../../../constructs/postgres/cluster-bootstrap';
import { quietLibraries, quietParameters } from '../../../constructs/postgres/quiet';
import type { Fields } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS } from '../../../core/names';
import { archivePlugin, type ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import type { LiveCluster } from '../../kubernetes/api';
import { asScratch, marked } from '../../restore-common/marked-objects';
import { plannedCluster } from '../../session/plan';
import { startingFrom } from '../backup/snapshots/volumes';
import { withRoom } from './capacity';
import type { Run } from './run';

/** Whether the new Cluster takes over at the very commit where the old one stops. */
export function keepsEveryCommit({ record, restore: { change } }: Run): boolean {
  const replaces = record.mode === 'switch' || record.mode === 'in-place';
  return replaces && change.mode !== 'back' && change.to === 'latest' && record.seal !== undefined;
}

/** A switch to `latest` follows the old Cluster as a standby, so that it can lose nothing. */
export function followsSource(run: Run): boolean {
  return run.record.mode === 'switch' && keepsEveryCommit(run);
}

/** The patch that gives a Cluster so many instances, and the file's durability if they allow it. */
export function withInstances(
  run: Run,
  instances: number,
): { readonly spec: Fields & { readonly postgresql: Fields } } {
  const { spec } = plannedCluster(run.restore.plan);
  const { minSyncReplicas, maxSyncReplicas = 0, postgresql } = spec;
  const standbys = Math.max(postgresql?.synchronous?.number ?? 0, maxSyncReplicas);
  const ifAllowed = <T>(value: T): T | null =>
    ((instances > standbys || instances === spec.instances) && value) || null;
  return {
    spec: {
      instances,
      minSyncReplicas: ifAllowed(minSyncReplicas),
      maxSyncReplicas: ifAllowed(maxSyncReplicas),
      postgresql: { synchronous: ifAllowed(postgresql?.synchronous) },
    },
  };
}

/**
 * One instance of the rendered Cluster, with the mark, out of service, and pinned to the backup or
 * snapshot that was checked.
 */
function recovering(run: Run): ClusterManifest {
  const { id, to, source } = run.recovery;
  const { point } = run.record;
  // `latest` must follow a failover that happens meanwhile; any other target stays as checked.
  const targetTLI = to === 'latest' ? undefined : point?.timeline.toString();
  const pinned = { recoveryTarget: { ...recoveryTarget(to), backupID: point?.backup, targetTLI } };
  const planned = withRoom(run, plannedCluster(run.restore.plan));
  const alone = merge(planned, withInstances(run, 1));
  const cluster = merge(marked(merge(alone, outOfService(planned)), id), {
    metadata: { annotations: { [ANNOTATIONS.hibernation]: null } },
    spec: {
      inheritedMetadata: { labels: { [LABELS.serving]: 'false' } },
      bootstrap: { recovery: pinned },
      externalClusters: [{ name: ORIGIN, plugin: archivePlugin(source) }],
    },
  });
  return startingFrom(cluster, point?.snapshot);
}

/**
 * A Cluster restarts once before it serves. Left to its usual settings, the operator would answer
 * that with a switchover and then a failover.
 */
const FOR_RESTART = {
  primaryUpdateStrategy: 'unsupervised',
  primaryUpdateMethod: 'restart',
  failoverDelay: 300,
};

/** The patch that keeps a Cluster from acting on the outside world while it is out of service. */
export function outOfService({ spec }: ClusterManifest): Fields {
  const parameters = quietParameters(spec.postgresql?.shared_preload_libraries);
  return { spec: { ...FOR_RESTART, postgresql: { parameters } } };
}

/** The patch that gives these parameters the file's values. */
export function asPlanned(
  run: Run,
  names: readonly string[],
): { readonly spec: { readonly postgresql: Fields } } {
  const planned = plannedCluster(run.restore.plan).spec.postgresql?.parameters;
  const parameters = Object.fromEntries(names.map((name) => [name, planned?.[name] ?? null]));
  return { spec: { postgresql: { parameters } } };
}

/** Keeps the old primary from removing catalog rows that a slot on the standby needs. */
const FEEDBACK = 'hot_standby_feedback';

/** A patch replaces the whole list, in which an override may have named a publisher. */
function withOrigin(run: Run, { spec }: ClusterManifest, server?: RemoteServer): object[] {
  return (spec.externalClusters ?? []).flatMap<object>((entry) =>
    entry.name === ORIGIN ? origin(server, run.recovery.source) : entry,
  );
}

/** The patch that ends `outOfService`, and what a standby had beyond that. */
export function inService(run: Run, live: ClusterManifest): Fields {
  const { spec } = plannedCluster(run.restore.plan);
  const planned: Fields = { ...spec };
  const quiet = Object.keys(quietParameters(live.spec.postgresql?.shared_preload_libraries));
  const all = withInstances(run, spec.instances).spec;
  return {
    spec: {
      ...all,
      ...Object.fromEntries(Object.keys(FOR_RESTART).map((key) => [key, planned[key] ?? null])),
      postgresql: {
        ...all.postgresql,
        ...asPlanned(run, [...quiet, FEEDBACK]).spec.postgresql,
        enableAlterSystem: spec.postgresql?.enableAlterSystem ?? null,
      },
      ...(followsSource(run) && { externalClusters: withOrigin(run, live) }),
    },
  };
}

export function candidateManifest(run: Run): ClusterManifest {
  if (!followsSource(run)) return recovering(run);
  const replica = { enabled: true, source: ORIGIN };
  return merge(recovering(run), { spec: { replica, postgresql: { enableAlterSystem: true } } });
}

/** The patch by which a standby also streams, as the old Cluster's own replicas do. */
export function streamingFrom(run: Run, old: LiveCluster, standby: ClusterManifest): Fields {
  const { metadata, status } = old;
  const { replicationTLSSecret: secret, serverCASecret } = status?.certificates ?? {};
  if (!secret || !serverCASecret) return {};
  const server = {
    host: `${metadata.name}-rw`,
    user: 'streaming_replica',
    sslMode: 'verify-ca',
    sslCert: { secret, key: 'tls.crt' },
    sslKey: { secret, key: 'tls.key' },
    sslRootCert: { secret: serverCASecret, key: 'ca.crt' },
  };
  const postgresql = { parameters: { [FEEDBACK]: 'on' } };
  return { spec: { externalClusters: withOrigin(run, standby, server), postgresql } };
}

/** One instance that archives nothing and that nothing protects. */
export function scratchManifest(run: Run): ClusterManifest {
  const cluster = recovering(run);
  const plugins = cluster.spec.plugins?.filter(({ name }) => name !== BARMAN_PLUGIN);
  const libraries = cluster.spec.postgresql?.shared_preload_libraries;
  const spec = merge(
    { ...cluster.spec, plugins },
    {
      enablePDB: false,
      // Only rows are read from it, so its deletion need not wait for a last checkpoint.
      ...(run.record.table && { stopDelay: 2, smartShutdownTimeout: 0 }),
      postgresql: {
        // It would remove the rows of the transaction that is to be undone.
        parameters: run.record.mode === 'undo' ? { autovacuum: 'off' } : {},
        shared_preload_libraries: libraries && quietLibraries(libraries),
      },
      // Extra Services from an override have fixed names, which the real Cluster holds.
      managed: { services: null },
    },
  );
  return asScratch(run, cluster, spec);
}
