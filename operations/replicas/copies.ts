// The Clusters of a replica. They are not in the tree, so a refresh is no drift to Flux or Argo CD.
import { recoveryTarget } from '../../charts/plans/history';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { copyTablespace } from '../../constructs/replicas/replica';
import { merge, unlessEmpty } from '../../core/merge';
import { ANNOTATIONS, LABELS, shortHash } from '../../core/names';
import type { ClusterManifest, ClusterSpec } from '../../upstream/cnpg/cluster-manifest';
import type { Live, LiveCluster } from '../kubernetes/api';
import { primaryOf } from '../postgres/cluster/pods';
import { startingFrom } from '../postgres/backup/snapshots/volumes';
import type { Address } from '../session/analytics';
import { plannedCluster } from '../session/plan';
import { type Attempt, type Copy, copyFormat, ownedByReplica, parseAnnotation } from './state';

export function settingsOf(plan: ReplicaPlan): string {
  const { persistentSchemas, readOnly, database } = plan;
  const { spec } = plannedCluster(plan);
  return shortHash(JSON.stringify([spec, persistentSchemas, readOnly, database]));
}

export function checksPhysically({ physicalChecks, ephemeral }: ReplicaPlan): boolean {
  return physicalChecks ?? ephemeral;
}

/** With new objectives a drill runs again, since the alert goes by what that drill concludes. */
export function checksOf({ checks, database, objectives, physicalChecks }: ReplicaPlan): string {
  const further = [objectives, physicalChecks].filter((given) => given !== undefined);
  return shortHash(JSON.stringify([checks, database, ...further]));
}

type Volumes = Pick<Attempt, 'size' | 'tablespaces' | 'snapshot'>;

/** Adds the tablespaces that only the backup names, each with the whole backup's size. */
function tablespacesFor(
  spec: ClusterSpec,
  { tablespaces = [], size }: Volumes,
): unknown[] | undefined {
  const planned = spec.tablespaces ?? [];
  const missing = tablespaces.filter((name) => !planned.some((item) => item.name === name));
  const storageClass = spec.storage?.storageClass;
  return unlessEmpty([
    ...planned,
    ...missing.map((name) => copyTablespace({ name, size }, storageClass)),
  ]);
}

export const inGibibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 30) || 1}Gi`;

/** A copy keeps its WAL on the data volume, unless it is made from a snapshot that does not. */
export function withVolumes(cluster: ClusterManifest, volumes: Volumes): ClusterManifest {
  const { spec } = cluster;
  const wal = volumes.snapshot?.volumes.find(({ of }) => of === 'walStorage');
  const storageClass = spec.storage?.storageClass;
  return merge(cluster, {
    spec: {
      storage: { size: volumes.size },
      walStorage:
        wal && !spec.walStorage ? { size: inGibibytes(wal.bytes), storageClass } : undefined,
      tablespaces: tablespacesFor(spec, volumes),
    },
  });
}

export function candidateManifest(
  plan: ReplicaPlan,
  attempt: Attempt,
  account: Live,
): ClusterManifest {
  const { backup, walEnd, lsn, point } = attempt;
  const until = lsn && { ...recoveryTarget({ lsn }), targetTLI: String(point.timeline) };
  const cluster = merge(withVolumes(plannedCluster(plan), attempt), {
    metadata: ownedByReplica({ plan, account }, attempt.cluster),
    spec: {
      inheritedMetadata: { labels: { [LABELS.serving]: 'false' } },
      // Reading a page may set its hint bits, which would write the whole database to the WAL.
      ...(plan.ephemeral && { postgresql: { parameters: { full_page_writes: 'off' } } }),
      bootstrap: {
        recovery: {
          recoveryTarget:
            walEnd || until ? { backupID: backup, ...until } : recoveryTarget({ backup }),
        },
      },
    },
  });
  return startingFrom(cluster, attempt.snapshot);
}

export function addressOf(cluster: LiveCluster): Address {
  const { name, namespace } = cluster.metadata;
  return { pod: primaryOf(cluster), host: `${name}-rw.${namespace}.svc` };
}

/** Present once a Cluster has been put into service, and so may hold its users' tables. */
export function copyOn(cluster: LiveCluster): Copy | undefined {
  return parseAnnotation(cluster, ANNOTATIONS.copy, copyFormat);
}
