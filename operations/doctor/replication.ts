// Synchronous replication stops commits, or a failover, rather than lose a commit.
import { requiredReplicas } from '../../constructs/postgres/synchronous';
import { describeObject } from '../../core/manifest';
import { plural } from '../../core/problem';
import { isReady } from '../../health/common';
import { isInstance } from '../../health/postgres';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import { isFenced } from '../../upstream/cnpg/state';
import { named } from '../kubernetes/select';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';
import { about, type Workload } from './workload';

/** A change that makes commits need replicas which exist, and are broken. */
export function predictWaitingCommits(
  path: string,
  planned: ClusterManifest,
  inNamespace: NamespaceObjects,
): Finding | undefined {
  const live = named(inNamespace.clusters, planned.metadata.name);
  const needed = requiredReplicas(planned.spec);
  const ready = live?.status?.readyInstances ?? 0;
  if (!live || needed <= requiredReplicas(live.spec) || live.spec.instances <= needed)
    return undefined;
  if (ready === 0 || ready > needed) return undefined;
  return {
    code: 'CommitsWait',
    path,
    object: describeObject(planned),
    cause: `every commit would wait, since it would need ${plural(needed, 'replica')}`,
    evidence: [`${ready} of ${live.spec.instances} instances ready`],
    fix: `set ${path}.synchronous to false until the replicas are ready`,
  };
}

export function replicationFinding(workload: Workload): Finding | undefined {
  const { cluster } = workload;
  if (!cluster) return undefined;
  const { metadata, spec, status = {} } = cluster;
  if (!status.currentPrimary || isFenced(cluster) || spec.replica?.enabled) return undefined;
  const ready = workload.pods.filter((pod) => isInstance(pod) && isReady(pod));
  const primaryIsUp = named(ready, status.currentPrimary) !== undefined;
  const base = { ...about(workload), evidence: [workload.summary], mayPass: true };
  const needed = requiredReplicas(spec);
  if (primaryIsUp && ready.length <= needed) {
    const cause = `commits need ${plural(needed, 'replica')}, and ${ready.length - 1} are ready`;
    const fix =
      `bring a replica back; to commit on the primary alone meanwhile, set ` +
      `${workload.path}.synchronous to false and apply that`;
    return { code: 'CommitsWait', ...base, cause, fix };
  }
  const isHeld =
    spec.postgresql?.synchronous?.failoverQuorum && status.targetPrimary === status.currentPrimary;
  if (primaryIsUp || ready.length === 0 || !isHeld) return undefined;
  const patch = JSON.stringify({
    spec: { postgresql: { synchronous: { failoverQuorum: false } } },
  });
  return {
    code: 'NoFailover',
    ...base,
    cause:
      'the primary is down, and no replica is promoted until one is known to have every commit',
    fix:
      `bring back ${status.currentPrimary}, or the replicas that are down. If they are gone for ` +
      'good, this promotes the best replica and can lose acknowledged commits: ' +
      `kubectl -n ${metadata.namespace} patch cluster ${metadata.name} --type merge -p '${patch}'`,
  };
}
