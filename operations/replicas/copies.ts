// The Clusters of a replica. They are not in the tree, so a refresh is no drift to Flux or Argo CD.
import { recoveryTarget } from '../../charts/plans/history';
import type { ReplicaPlan } from '../../charts/plans/replica-plan';
import { copyTablespace } from '../../constructs/replicas/replica';
import { merge, unlessEmpty } from '../../core/merge';
import { ANNOTATIONS, LABELS, shortHash } from '../../core/names';
import type { ClusterManifest, ClusterSpec } from '../../upstream/cnpg/cluster-manifest';
import type { Live, LiveCluster } from '../kubernetes/api';
import { primaryOf } from '../postgres/cluster/pods';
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

/** Adds the tablespaces that only the backup names, each with the whole backup's size. */
function tablespacesFor(
  plan: ReplicaPlan,
  { tablespaces = [], size }: Attempt,
): unknown[] | undefined {
  const spec: ClusterSpec & { tablespaces?: readonly { name: string }[] } =
    plannedCluster(plan).spec;
  const planned = spec.tablespaces ?? [];
  const missing = tablespaces.filter((name) => !planned.some((item) => item.name === name));
  const storageClass = spec.storage?.storageClass;
  return unlessEmpty([
    ...planned,
    ...missing.map((name) => copyTablespace({ name, size }, storageClass)),
  ]);
}

export function candidateManifest(
  plan: ReplicaPlan,
  attempt: Attempt,
  account: Live,
): ClusterManifest {
  const { backup, walEnd, lsn, size, point } = attempt;
  const until = lsn && { ...recoveryTarget({ lsn }), targetTLI: String(point.timeline) };
  return merge(plannedCluster(plan), {
    metadata: ownedByReplica({ plan, account }, attempt.cluster),
    spec: {
      inheritedMetadata: { labels: { [LABELS.serving]: 'false' } },
      storage: { size },
      // Reading a page may set its hint bits, which would write the whole database to the WAL.
      ...(plan.ephemeral && { postgresql: { parameters: { full_page_writes: 'off' } } }),
      tablespaces: tablespacesFor(plan, attempt),
      bootstrap: {
        recovery: {
          recoveryTarget:
            walEnd || until ? { backupID: backup, ...until } : recoveryTarget({ backup }),
        },
      },
    },
  });
}

export function addressOf(cluster: LiveCluster): Address {
  const { name, namespace } = cluster.metadata;
  return { pod: primaryOf(cluster), host: `${name}-rw.${namespace}.svc` };
}

/** Present once a Cluster has been put into service, and so may hold its users' tables. */
export function copyOn(cluster: LiveCluster): Copy | undefined {
  return parseAnnotation(cluster, ANNOTATIONS.copy, copyFormat);
}
