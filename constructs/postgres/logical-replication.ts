import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { generationNames, slug } from '../../core/names';
import { emit } from '../base/emit';
import { dependentMetadata } from './postgres-cluster';
import type { ClusterReference } from './postgres-cluster-props';

interface ReplicationProps {
  readonly cluster: ClusterReference;
  /** Its name in PostgreSQL, and the database that holds it. */
  readonly name: string;
  readonly database: string;
  readonly parameters?: Labels;
}

export interface PublicationProps extends ReplicationProps {
  readonly allTables?: boolean;
  readonly tables?: readonly Fields[];
  readonly schemas?: readonly string[];
}

export interface SubscriptionProps extends ReplicationProps {
  readonly publication: string;
}

export const PUBLISHER_PREFIX = 'publisher-';

/** The entry of a Cluster's `externalClusters` that a subscription connects by. */
export const publisherName = (subscription: string): string =>
  `${PUBLISHER_PREFIX}${slug(subscription)}`;

function emitFor(
  scope: Construct,
  kind: 'publication' | 'subscription',
  { cluster, name, database, parameters }: ReplicationProps,
  fields: Fields,
): void {
  const metadata = dependentMetadata(
    cluster,
    generationNames.inDatabase(cluster.name, database, name),
  );
  const spec = {
    cluster: { name: cluster.name },
    name,
    dbname: database,
    parameters: unlessEmpty(parameters),
    // A restore replaces the object, which must not drop what it stands for.
    [`${kind}ReclaimPolicy`]: 'retain',
    ...fields,
  };
  emit(scope, KINDS[kind], metadata, { spec });
}

export class Publication extends Construct {
  constructor(scope: Construct, id: string, props: PublicationProps) {
    super(scope, id);
    const { allTables, tables = [], schemas = [] } = props;
    const objects = [
      ...tables.map((table) => ({ table })),
      ...schemas.map((tablesInSchema) => ({ tablesInSchema })),
    ];
    emitFor(this, 'publication', props, { target: allTables ? { allTables } : { objects } });
  }
}

export class Subscription extends Construct {
  constructor(scope: Construct, id: string, props: SubscriptionProps) {
    super(scope, id);
    // For one that exists, as after a restore, the operator sends `SET (…)` with only the options
    // that can change, and an empty list is a syntax error. This one is PostgreSQL's default.
    const parameters = unlessEmpty(props.parameters) && {
      synchronous_commit: 'off',
      ...props.parameters,
    };
    emitFor(
      this,
      'subscription',
      { ...props, parameters },
      {
        publicationName: props.publication,
        externalClusterName: publisherName(props.name),
      },
    );
  }
}
