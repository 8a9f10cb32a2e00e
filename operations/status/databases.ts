import { currentEntry } from '../../charts/plans/history';
import type { DatabasePlan } from '../../charts/plans/rendering';
import { KINDS } from '../../core/manifest';
import { isHibernated } from '../../upstream/cnpg/state';
import type { Cluster } from '../../upstream/kubernetes/objects';
import type { LiveCluster } from '../kubernetes/api';
import { isServing } from '../postgres/cluster/serving';
import { isGeneration, isOfDatabase } from '../postgres/restore/assess';
import { plannedCluster } from '../session/plan';
import { growthFacts } from './disks';
import type { StatusInput } from './input';
import { clusterCertificates, hibernationFacts, instanceFacts } from './instances';
import { protectionFacts } from './protection';
import { restoreFacts } from './restores';
import { type Facts, together, unhealthy, unread } from './row';

function hibernation(plan: DatabasePlan, { spec }: LiveCluster): Facts {
  const isWanted = isHibernated(plannedCluster(plan));
  return together(
    { resting: 'hibernated', instances: { ready: 0, wanted: spec.instances } },
    !isWanted &&
      unhealthy('it is hibernated, but not by the file; apply the file, or set "hibernate"'),
  );
}

/** Of the Cluster that clients reach, which the file may be ahead of or behind. */
function servingFacts(input: StatusInput, plan: DatabasePlan): Facts {
  const clusters = input.inventory.within<Cluster>(KINDS.cluster, plan.namespace);
  if (!clusters) return { wal: 'unknown', ...unread('its Clusters') };
  const cluster = clusters.find((item) => isOfDatabase(item, plan) && isServing(item));
  if (!cluster) return unhealthy('no Cluster serves it; deploy it, or finish its restore');
  const { name } = cluster.metadata;
  return together(
    { cluster: name },
    isHibernated(cluster) ? hibernation(plan, cluster) : instanceFacts(input, cluster),
    protectionFacts(input, plan, cluster),
    growthFacts(input, plan, cluster),
    // The operator renews them when it wakes.
    !isHibernated(cluster) && clusterCertificates(input, cluster),
    !isGeneration(cluster, plan, currentEntry(plan.history).generation) && {
      notes: [
        `Cluster ${name} serves clients, but the file's "restores" lead to another generation`,
      ],
    },
  );
}

export function databaseFacts(input: StatusInput, plan: DatabasePlan): Facts {
  return together(
    servingFacts(input, plan),
    hibernationFacts(input, plan),
    restoreFacts(input, plan),
  );
}
