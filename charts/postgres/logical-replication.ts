import type { RemoteServer } from '../../constructs/postgres/cluster-bootstrap';
import {
  Publication,
  publisherName,
  Subscription,
} from '../../constructs/postgres/logical-replication';
import {
  dependentMetadata,
  type PostgresCluster,
} from '../../constructs/postgres/postgres-cluster';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { fitName, LABELS } from '../../core/names';
import { valueAt } from '../../core/path';
import { isHostOf } from '../network/traffic';
import { currentEntry, type History } from '../plans/history';
import type { Database } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';

export function publishersOf({ subscriptions }: Database): Record<string, RemoteServer> {
  return Object.fromEntries(
    Object.entries(subscriptions).map(([name, { from }]) => [publisherName(name), from]),
  );
}

export function addLogicalReplication(
  cluster: PostgresCluster,
  settings: Database,
  own: string,
): void {
  Object.entries(settings.publications).forEach(([name, { database = own, ...rest }], index) => {
    new Publication(cluster, `Publication${index}`, { ...rest, cluster, name, database });
  });
  for (const [name, { database = own, ...rest }] of Object.entries(settings.subscriptions))
    new Subscription(cluster, `Subscription-${name}`, { ...rest, cluster, name, database });
}

function publishersInFile(environment: Environment, name: string): string[] {
  const database = entryOf(environment.databases, name);
  return Object.values(database.subscriptions).flatMap(({ from }) =>
    Object.keys(environment.databases).filter((other) =>
      isHostOf(environment, other, from.host, database),
    ),
  );
}

/**
 * PostgreSQL only warns when it subscribes to a publication that does not exist yet, and then copies
 * no table. So publishers come first, except those that themselves need this database.
 */
export function publishersToAwait(environment: Environment, name: string): string[] {
  return publishersInFile(environment, name).filter((publisher) => {
    const needed = new Set([publisher]);
    for (const one of needed) {
      const source = entryOf(environment.databases, one).copyOf?.database;
      for (const next of [...publishersInFile(environment, one), ...(source ? [source] : [])])
        needed.add(next);
    }
    return !needed.has(name);
  });
}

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
