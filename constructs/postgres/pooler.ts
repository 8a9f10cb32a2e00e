import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { generationNames, LABELS } from '../../core/names';
import { CHOICES, RULES, shortName } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { podFields, pullPolicy } from '../../upstream/kubernetes/pod-spec';
import { checkProps, required, type Shape } from '../base/check-props';
import { PARAMETER_RULES, POD_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { REFERENCE_RULES } from './cluster-rules';
import { dependentMetadata } from './postgres-cluster';
import type { ClusterReference } from './postgres-cluster-props';

export const PGBOUNCER_IMAGE = 'ghcr.io/cloudnative-pg/pgbouncer:1.26.1';

/** Which instances PgBouncer leads to, and how it pools. */
export interface PoolerProps extends Omit<WorkloadSettings, 'probes'> {
  readonly cluster: ClusterReference;
  /** One of the identity's `poolers`, whose stable Service then leads here. */
  readonly name: string;
  /** The name of a Pooler that exists already, which then gets none of our defaults. @default it is named after the Cluster and `name` */
  readonly existing?: string;
  /** @default 'rw' */
  readonly type?: 'rw' | 'ro' | 'r';
  /** @default 1 */
  readonly instances?: number;
  /** @default 'session' */
  readonly poolMode?: 'session' | 'transaction';
  /** Of PgBouncer. @default the operator's */
  readonly parameters?: Labels;
}

const PROP_RULES: Shape<PoolerProps> = {
  ...POD_RULES,
  cluster: required(REFERENCE_RULES),
  name: required(shortName(30)),
  existing: RULES.objectName,
  type: CHOICES.poolerType,
  instances: RULES.instances,
  poolMode: CHOICES.poolMode,
  parameters: PARAMETER_RULES,
};

/** PgBouncer in front of one Cluster. */
export class Pooler extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PoolerProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { cluster, existing, image, resources } = props;
    const container = existing
      ? { name: 'pgbouncer', image, resources }
      : {
          name: 'pgbouncer',
          image: image ?? PGBOUNCER_IMAGE,
          imagePullPolicy: pullPolicy(props.imagePull),
          resources: resources ?? { requests: { cpu: '50m', memory: '64Mi' } },
        };
    const spec = {
      cluster: { name: cluster.name },
      type: props.type ?? 'rw',
      instances: props.instances ?? 1,
      pgbouncer: {
        poolMode: props.poolMode ?? 'session',
        parameters: unlessEmpty(props.parameters),
      },
      template: {
        metadata: {
          labels: { ...cluster.labels, [LABELS.serving]: 'true', [LABELS.pooler]: props.name },
        },
        spec: { ...podFields(props), containers: [container] },
      },
    };
    const name = existing ?? generationNames.pooler(cluster.name, props.name);
    const metadata = dependentMetadata(cluster, name);
    this.resource = emit(this, KINDS.pooler, metadata, { spec });
  }
}
