import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { KINDS, type Labels } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { generationNames, LABELS } from '../../core/names';
import { RULES } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { podFields, pullPolicy } from '../../upstream/kubernetes/pod-spec';
import { checkProps, RESOURCE_RULES } from '../base/check-props';
import { emit } from '../base/emit';
import { type ClusterReference, dependentMetadata } from './postgres-cluster';

export const PGBOUNCER_IMAGE = 'ghcr.io/cloudnative-pg/pgbouncer:1.26.1';

export interface PoolerProps extends Omit<WorkloadSettings, 'probes'> {
  readonly cluster: ClusterReference;
  /** One of the identity's `poolers`, whose stable Service then leads here. */
  readonly name: string;
  /** The name of a Pooler that exists already, which then gets none of our defaults. */
  readonly existing?: string;
  /** @default 'rw' */
  readonly type?: 'rw' | 'ro' | 'r';
  /** @default 1 */
  readonly instances?: number;
  /** @default 'session' */
  readonly poolMode?: 'session' | 'transaction';
  readonly parameters?: Labels;
}

/** PgBouncer in front of one Cluster. */
export class Pooler extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PoolerProps) {
    super(scope, id);
    checkProps(this, props, { instances: RULES.instances, resources: RESOURCE_RULES });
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
