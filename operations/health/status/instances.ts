// What a Cluster, of a database or of a replica, says of its instances and certificates.
import { KINDS } from '../../../core/kinds';
import { LABELS } from '../../../core/names';
import { HEALTHY } from '../../../upstream/cnpg/health-rules';
import {
  type ClusterObject,
  type LiveCluster,
  type PodObject,
  podTrouble,
} from '../../kubernetes/live-objects';
import { cannotHibernate, isFenced, isReady } from '../../postgres/cluster/health';
import { type DatabaseRef, isServing } from '../../postgres/cluster/serving';
import { type Look, OURS } from './input';
import { certificateFacts, type Facts, together, unhealthy, unread } from './row';

interface CertificateStatus {
  readonly certificates?: { readonly expirations?: Readonly<Record<string, string>> };
}

/** The operator prints them as Go does: `2027-03-25 14:21:07 +0000 UTC`. */
function parseExpiry(text: string): Date | undefined {
  const date = new Date(text.replace(/^(\S+) (\S+) ([-+]\d\d)(\d\d).*/, '$1T$2$3:$4'));
  return Number.isNaN(date.getTime()) ? undefined : date;
}

export function clusterCertificates({ now }: Look, cluster: LiveCluster): Facts {
  const { expirations = {} } = (cluster.status as CertificateStatus)?.certificates ?? {};
  return certificateFacts(
    Object.entries(expirations).map(([name, text]) => [name, parseExpiry(text)]),
    now,
  );
}

/** The pods are counted too, since a Cluster's status stands still while its operator is down. */
export function instanceFacts({ inventory }: Look, cluster: LiveCluster): Facts {
  const { metadata, spec, status = {} } = cluster;
  const { phase = 'not yet seen by the operator', readyInstances = 0, currentPrimary } = status;
  const pods = inventory
    .within<PodObject>(OURS.instances, metadata.namespace ?? '')
    ?.filter((pod) => pod.metadata.labels?.[LABELS.cluster] === metadata.name);
  const ready = Math.min(readyInstances, pods?.filter(isReady).length ?? Infinity);
  const isSettled =
    phase === HEALTHY && ready >= spec.instances && currentPrimary === status.targetPrimary;
  const evidence = [
    `${ready} of ${spec.instances} instances are ready`,
    phase !== HEALTHY && [phase, status.phaseReason].filter(Boolean).join(': '),
    pods?.map(podTrouble).find(Boolean),
  ];
  return together(
    { instances: { ready, wanted: spec.instances }, primary: currentPrimary },
    !pods && unread('its pods'),
    !!metadata.deletionTimestamp && unhealthy(`Cluster ${metadata.name} is being deleted`),
    isFenced(cluster) && unhealthy('its primary is fenced'),
    !isSettled && unhealthy(evidence.filter(Boolean).join('; ')),
  );
}

/** One that is out of service harms no client, so it is only a note. */
export function hibernationFacts({ inventory, rendering }: Look, database: DatabaseRef): Facts {
  const awake = (inventory.within<ClusterObject>(KINDS.cluster, database.namespace) ?? [])
    .filter(({ metadata }) => metadata.labels?.[LABELS.database] === database.name)
    .filter(cannotHibernate);
  return together(
    ...awake.map((cluster) => {
      const why =
        `Cluster ${cluster.metadata.name} has not hibernated, since it is not healthy; ` +
        `see "keelson doctor ${rendering.environment.name}"`;
      return isServing(cluster) ? unhealthy(why) : { notes: [`the old ${why}`] };
    }),
  );
}
