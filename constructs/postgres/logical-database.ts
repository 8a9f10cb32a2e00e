import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS } from '../../core/manifest';
import { generationNames } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { checkProps } from '../base/check-props';
import { emit } from '../base/emit';
import { type ClusterReference, dependentMetadata } from './postgres-cluster';

export interface Extension {
  readonly name: string;
  readonly version?: string;
  readonly schema?: string;
}

export interface LogicalDatabaseProps {
  readonly cluster: ClusterReference;
  readonly name: string;
  /** The name of a Database object that exists already. */
  readonly existing?: string;
  readonly owner: string;
  readonly extensions?: readonly Extension[];
  readonly schemas?: readonly { readonly name: string; readonly owner?: string }[];
  readonly template?: string;
  readonly encoding?: string;
  readonly locale?: string;
  readonly connectionLimit?: number;
}

/** A database inside a Cluster. Removing it from the chart leaves its data. */
export class LogicalDatabase extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: LogicalDatabaseProps) {
    super(scope, id);
    checkProps(this, props, { connectionLimit: RULES.connectionLimit });
    const { cluster, existing, ...database } = props;
    const name = existing ?? generationNames.database(cluster.name, database.name);
    const spec = { ...database, cluster: { name: cluster.name }, databaseReclaimPolicy: 'retain' };
    const metadata = dependentMetadata(cluster, name);
    this.resource = emit(this, KINDS.database, metadata, { spec });
  }
}
