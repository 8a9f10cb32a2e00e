// What a Cluster, of a database or of a replica, says of its instances and certificates.
import { KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { healthOf } from '../../health/postgres';
import { cannotHibernate } from '../../upstream/cnpg/state';
import type { Cluster, Pod } from '../../upstream/kubernetes/objects';
import type { LiveCluster } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { labelled } from '../kubernetes/select';
import { type DatabaseRef, isServing } from '../postgres/cluster/serving';
import { OURS, type StatusInput } from './input';
import { certificateFacts, type Facts, together, unhealthy, unread } from './row';

interface CertificateStatus {
  readonly certificates?: { readonly expirations?: Readonly<Record<string, string>> };
}

/** The operator prints them as Go does: `2027-03-25 14:21:07 +0000 UTC`. */
function parseExpiry(text: string): Date | undefined {
  const date = new Date(text.replace(/^(\S+) (\S+) ([-+]\d\d)(\d\d).*/, '$1T$2$3:$4'));
  return Number.isNaN(date.getTime()) ? undefined : date;
}

export function clusterCertificates({ now }: StatusInput, cluster: LiveCluster): Facts {
  const { expirations = {} } = (cluster.status as CertificateStatus)?.certificates ?? {};
  return certificateFacts(
    Object.entries(expirations).map(([name, text]) => [name, parseExpiry(text)]),
    now,
  );
}

export function instanceFacts({ inventory }: StatusInput, cluster: LiveCluster): Facts {
  const { metadata, spec, status } = cluster;
  const pods = inventory
    .within<Pod>(OURS.instances, metadata.namespace ?? '')
    ?.filter((pod) => pod.metadata.labels?.[LABELS.cluster] === metadata.name);
  const { state, ready, summary } = healthOf(cluster, pods);
  const trouble = pods?.map(podTrouble).find(Boolean);
  return together(
    { instances: { ready, wanted: spec.instances }, primary: status?.currentPrimary },
    !pods && unread('its pods'),
    state !== 'healthy' && unhealthy([summary, trouble].filter(Boolean).join('; ')),
  );
}

/** Clusters that cannot hibernate. One that serves no client is only a note. */
export function hibernationFacts(
  { inventory, rendering }: StatusInput,
  database: DatabaseRef,
): Facts {
  const clusters = inventory.within<Cluster>(KINDS.cluster, database.namespace);
  const awake = labelled(clusters, { [LABELS.database]: database.name }).filter(cannotHibernate);
  return together(
    ...awake.map((cluster) => {
      const why =
        `Cluster ${cluster.metadata.name} has not hibernated, since it is not healthy; ` +
        `see "keelson doctor ${rendering.environment.name}"`;
      return isServing(cluster) ? unhealthy(why) : { notes: [`the old ${why}`] };
    }),
  );
}
