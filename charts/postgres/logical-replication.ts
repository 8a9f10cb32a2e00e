import { dependentMetadata } from '../../constructs/postgres/postgres-cluster';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { fitName, LABELS } from '../../core/names';
import { valueAt } from '../../core/path';
import { currentEntry, type History } from '../plans/history';

type Split = Record<'before' | 'dependents', readonly Manifest[]>;

/**
 * A Publication or a Subscription cannot be pointed at another Cluster, so each generation needs its own.
 * Those of a restored Cluster wait until it serves, or it would subscribe while out of service.
 */
export function splitBefore(database: string, history: History, given: readonly Manifest[]): Split {
  const { cluster, recovery } = currentEntry(history).generation;
  const clusterOf = (object: Manifest): unknown => valueAt(object, ['spec', 'cluster', 'name']);
  const isDependent = (object: Manifest): boolean =>
    [KINDS.publication, KINDS.subscription].some((type) => isKind(object, type)) &&
    history.some(({ generation }) => generation.cluster === clusterOf(object));
  const asDependent = (object: Manifest): Manifest => {
    const { name, namespace = '' } = object.metadata;
    const owner = {
      name: cluster,
      namespace,
      labels: { [LABELS.database]: database },
      restoreId: recovery?.id,
    };
    const renamed = clusterOf(object) === cluster ? name : fitName(`${cluster}-${name}`);
    return merge(object, {
      metadata: dependentMetadata(owner, renamed),
      spec: { cluster: { name: cluster } },
    });
  };
  if (!recovery) {
    const before = given.map((object) => (isDependent(object) ? asDependent(object) : object));
    return { before, dependents: [] };
  }
  return {
    before: given.filter((object) => !isDependent(object)),
    dependents: given.filter(isDependent).map(asDependent),
  };
}
