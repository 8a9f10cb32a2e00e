// Where a failover can lose commits and the file has not said that this is accepted.
import { isKind, KINDS, type Manifest } from '../../../core/manifest';
import { valueAt } from '../../../core/path';
import type { Problem } from '../../../core/problem';
import type { Rendering } from '../../plans/rendering';

const TWO_INSTANCES = {
  loss: 'with two instances, commits go on while the standby is down, and a failover can then lose them',
  fix:
    'run three instances, or set "synchronous" to { number: 1, dataDurability: \'preferred\' } to ' +
    "accept that, or to { number: 1, dataDurability: 'required' } to have commits wait",
};

/** An adopted Cluster gets none of our defaults. */
const ADOPTED = {
  loss: 'the adopted Cluster stays asynchronous, so a failover can lose commits',
  fix: 'set "synchronous" to true, or to false to accept that',
};

const sectionOf = (cluster?: Manifest): unknown => valueAt(cluster, 'spec.postgresql.synchronous');

/** What an undecided Cluster risks, and how its file can decide. */
export const durabilityChoice = (cluster?: Manifest): typeof ADOPTED =>
  sectionOf(cluster) ? TWO_INSTANCES : ADOPTED;

/** The Clusters, by their database's name. */
export function undecidedClusters({ environment, databases }: Rendering): Map<string, Manifest> {
  const undecided = new Map<string, Manifest>();
  for (const { name, objects } of databases) {
    const { synchronous, adopted } = environment.databases[name] ?? {};
    const cluster = objects.find((object) => isKind(object, KINDS.cluster));
    const spec = (path: string): unknown => valueAt(cluster, `spec.${path}`);
    if (!cluster || spec('instances') === 1 || spec('replica.enabled')) continue;
    const isUndecided = sectionOf(cluster)
      ? spec('instances') === 2 &&
        spec('postgresql.synchronous.dataDurability') === 'preferred' &&
        typeof synchronous !== 'object'
      : adopted && synchronous === undefined && !spec('maxSyncReplicas');
    if (isUndecided) undecided.set(name, cluster);
  }
  return undecided;
}

export function checkDurability(rendering: Rendering): Problem[] {
  return [...undecidedClusters(rendering)].map(([name, cluster]) => {
    const { loss, fix } = durabilityChoice(cluster);
    return { path: `databases.${name}.synchronous`, message: `${loss}; ${fix}`, warning: true };
  });
}
