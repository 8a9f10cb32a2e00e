import { followerMetadata } from '../../constructs/postgres/postgres-cluster';
import { isKind, KINDS } from '../../core/kinds';
import type { Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { fitName, LABELS } from '../../core/names';
import { valueAt } from '../../core/path';
import { currentEra, type History } from '../plans/history';

interface Sorted {
  readonly before: readonly Manifest[];
  readonly followers: readonly Manifest[];
}

/**
 * A Publication or a Subscription names its Cluster for good, so each generation needs its own.
 * Those of a restored Cluster wait until it serves, or it would subscribe while out of service.
 */
export function sortBefore(database: string, history: History, given: readonly Manifest[]): Sorted {
  const { cluster, recovery } = currentEra(history).generation;
  const clusterOf = (object: Manifest): unknown => valueAt(object, ['spec', 'cluster', 'name']);
  const follows = (object: Manifest): boolean =>
    [KINDS.publication, KINDS.subscription].some((type) => isKind(object, type)) &&
    history.some(({ generation }) => generation.cluster === clusterOf(object));
  const asFollower = (object: Manifest): Manifest => {
    const { name, namespace = '' } = object.metadata;
    const owner = {
      name: cluster,
      namespace,
      labels: { [LABELS.database]: database },
      restoreId: recovery?.id,
    };
    const renamed = clusterOf(object) === cluster ? name : fitName(`${cluster}-${name}`);
    return merge(object, {
      metadata: followerMetadata(owner, renamed),
      spec: { cluster: { name: cluster } },
    });
  };
  if (!recovery) {
    const before = given.map((object) => (follows(object) ? asFollower(object) : object));
    return { before, followers: [] };
  }
  return {
    before: given.filter((object) => !follows(object)),
    followers: given.filter(follows).map(asFollower),
  };
}
