import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS } from '../../core/manifest';
import { generationNames } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { emit } from '../base/emit';
import { REFERENCE_RULES } from './cluster-rules';
import { dependentMetadata } from './postgres-cluster';
import type { ClusterReference } from './postgres-cluster-props';

/** What `CREATE EXTENSION` is given. The image must hold its files. */
export interface Extension {
  readonly name: string;
  /** @default the extension's default */
  readonly version?: string;
  /** @default PostgreSQL chooses */
  readonly schema?: string;
}

/** What `CREATE DATABASE` is given, and what to create inside. `name` is the one in PostgreSQL. */
export interface LogicalDatabaseProps {
  readonly cluster: ClusterReference;
  readonly name: string;
  /** The name of a Database object that exists already. @default it is named after the Cluster and `name` */
  readonly existing?: string;
  readonly owner: string;
  /** @default none */
  readonly extensions?: readonly Extension[];
  /** @default none */
  readonly schemas?: readonly {
    readonly name: string;
    /** @default the superuser that creates it */
    readonly owner?: string;
  }[];
  /** @default 'template1' */
  readonly template?: string;
  /** @default the template's */
  readonly encoding?: string;
  /** @default the template's */
  readonly locale?: string;
  /** @default no limit */
  readonly connectionLimit?: number;
}

const PROP_RULES: Shape<LogicalDatabaseProps> = {
  cluster: required(REFERENCE_RULES),
  name: required(RULES.identifier),
  existing: RULES.objectName,
  owner: required(RULES.identifier),
  extensions: [{ name: required(RULES.identifier), version: RULES.line, schema: RULES.identifier }],
  schemas: [{ name: required(RULES.identifier), owner: RULES.identifier }],
  template: RULES.identifier,
  encoding: RULES.line,
  locale: RULES.line,
  connectionLimit: RULES.connectionLimit,
};

/** A database inside a Cluster. Removing it from the chart leaves its data. */
export class LogicalDatabase extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: LogicalDatabaseProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { cluster, existing, ...database } = props;
    const name = existing ?? generationNames.database(cluster.name, database.name);
    const spec = { ...database, cluster: { name: cluster.name }, databaseReclaimPolicy: 'retain' };
    const metadata = dependentMetadata(cluster, name);
    this.resource = emit(this, KINDS.database, metadata, { spec });
  }
}
