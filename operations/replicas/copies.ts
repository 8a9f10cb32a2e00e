// The Clusters of a replica. None is rendered, so no reconciler sees a refresh as drift.
import { recoveryTarget } from '../../charts/history';
import type { ReplicaPlan } from '../../charts/replicas/plan';
import type { ClusterManifest } from '../../constructs/cluster-manifest';
import { merge } from '../../constructs/merge';
import { ANNOTATIONS, LABELS, shortHash } from '../../constructs/names';
import type { Live } from '../cluster/api';
import type { LiveCluster } from '../cluster/live-objects';
import { parseStored } from '../files/stored-file';
import { plannedCluster } from '../plan';
import { type Attempt, type Copy, copyFormat, ownedByReplica } from './state';

export function settingsOf(plan: ReplicaPlan): string {
  const { persistentSchemas, readOnly, database } = plan;
  const { spec } = plannedCluster(plan);
  return shortHash(JSON.stringify([spec, persistentSchemas, readOnly, database]));
}

export function checksOf({ checks, database }: ReplicaPlan): string {
  return shortHash(JSON.stringify([checks, database]));
}

export function candidateManifest(
  plan: ReplicaPlan,
  attempt: Attempt,
  account: Live,
): ClusterManifest {
  const { backup, walEnd, size } = attempt;
  return merge(plannedCluster(plan), {
    metadata: ownedByReplica(account, attempt.cluster),
    spec: {
      inheritedMetadata: { labels: { [LABELS.serving]: 'false' } },
      storage: { size },
      bootstrap: {
        recovery: { recoveryTarget: walEnd ? { backupID: backup } : recoveryTarget({ backup }) },
      },
    },
  });
}

/** Present once a Cluster has been put into service, and so may hold its users' tables. */
export function copyOn({ metadata }: LiveCluster): Copy | undefined {
  const text = metadata.annotations?.[ANNOTATIONS.copy];
  const where = `the annotation ${ANNOTATIONS.copy} of ${metadata.namespace}/${metadata.name}`;
  return text === undefined ? undefined : parseStored(text, copyFormat, where);
}
