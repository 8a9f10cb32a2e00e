import { Construct } from 'constructs';
import { type Fields, isKind, KINDS, type Manifest, type Namespaced } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { ANNOTATIONS } from '../../core/names';
import { ETCD_DEAD_ENDS, ETCD_HEALTHY } from '../../health/etcd';
import { DEAD_ENDS, HEALTHY } from '../../health/postgres';
import { emit } from '../base/emit';

export const KUSTOMIZATION = {
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
};

export interface FluxKustomizationProps extends Namespaced {
  readonly source: { readonly kind: string; readonly name: string; readonly namespace?: string };
  /** From the root of the source. */
  readonly path: string;
  readonly interval: string;
  readonly retryInterval: string;
  readonly timeout: string;
  /** Leaves all that it applied when it is itself deleted. */
  readonly orphans: boolean;
  /** What must be healthy for it to be ready. */
  readonly awaits: 'everything' | readonly Manifest[];
  /** @default none */
  readonly dependsOn?: readonly string[];
  /** @default nothing is substituted */
  readonly postBuild?: Fields;
}

const condition = (type: string, test: string): string =>
  `has(status.conditions) && status.conditions.exists(c, c.type == '${type}' && ${test})`;
const oneOf = (texts: readonly string[]): string => `['${texts.join("', '")}']`;

const HIBERNATES =
  `has(metadata.annotations) && '${ANNOTATIONS.hibernation}' in metadata.annotations && ` +
  `metadata.annotations['${ANNOTATIONS.hibernation}'] == 'on'`;

// A hibernated Cluster stays in the healthy phase with no instance, and that phase ignores archiving.
const CLUSTER_SERVES =
  `has(status.phase) && status.phase == '${HEALTHY}' && ` +
  'has(status.readyInstances) && status.readyInstances == spec.instances && ' +
  'status.currentPrimary == status.targetPrimary && ' +
  `!(${condition('ContinuousArchiving', "c.status == 'False'")})`;

// CEL cannot ask whether `status` itself exists. Until it does, Flux counts the object as unknown,
// and goes on waiting.
const HEALTH = [
  {
    ...KINDS.cluster,
    failed: `has(status.phase) && status.phase in ${oneOf(DEAD_ENDS)}`,
    current:
      `(${HIBERNATES}) ? (${condition(ANNOTATIONS.hibernation, "c.status == 'True'")}) : ` +
      `(${CLUSTER_SERVES})`,
  },
  {
    ...KINDS.etcdCluster,
    failed: condition('Available', `c.reason in ${oneOf(ETCD_DEAD_ENDS)}`),
    // `Available` alone comes with the first member.
    current:
      `spec.replicas == 0 || (${condition('Available', `c.reason == '${ETCD_HEALTHY}'`)} && ` +
      'has(status.readyMembers) && status.readyMembers == spec.replicas)',
  },
];

function healthFields(awaits: FluxKustomizationProps['awaits']): Fields {
  if (awaits === 'everything') return { wait: true };
  const healthChecks = awaits.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
    apiVersion,
    kind,
    name,
    namespace,
  }));
  const known = HEALTH.filter((type) => awaits.some((object) => isKind(object, type)));
  return { healthChecks: unlessEmpty(healthChecks), healthCheckExprs: unlessEmpty(known) };
}

/** It never states `suspend`, so whatever applies it leaves a restore's hold alone. */
export class FluxKustomization extends Construct {
  constructor(scope: Construct, id: string, props: FluxKustomizationProps) {
    super(scope, id);
    const { name, namespace, interval, retryInterval, timeout, postBuild } = props;
    const spec = {
      sourceRef: props.source,
      path: `./${props.path}`,
      interval,
      retryInterval,
      timeout,
      dependsOn: props.dependsOn?.map((other) => ({ name: other })),
      prune: true,
      force: false,
      deletionPolicy: props.orphans ? 'Orphan' : 'MirrorPrune',
      postBuild,
      ...healthFields(props.awaits),
    };
    emit(this, KUSTOMIZATION, { name, namespace }, { spec });
  }
}
