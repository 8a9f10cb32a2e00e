import { Construct } from 'constructs';
import { apiGroup, KINDS, type Labels } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { checkProps, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, WORKLOAD_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { grant, grantLeaderElection, OWN, READ, rule, WRITE } from '../base/rbac';
import { UpstreamBundle } from '../base/upstream-bundle';
import { baseContainer, basePod, emitSinglePod } from '../base/workload';

export const ETCD_OPERATOR_VERSION = '0.5.4';
export const ETCD_OPERATOR_NAMESPACE = 'etcd-operator-system';
export const ETCD_REPOSITORY = 'quay.io/coreos/etcd';

const NAME = 'etcd-operator';
const GROUP = apiGroup(KINDS.etcdCluster);
const RESOURCES = ['etcdclusters', 'etcdmembers', 'etcdsnapshots'];
const PORTS = { metrics: 8080, health: 8081 };

export function etcdOperatorImage(version: string): string {
  return `ghcr.io/cozystack/etcd-operator:v${version}`;
}

/** The operator's release and its Deployment. */
export interface EtcdOperatorProps extends WorkloadSettings {
  /** It must exist. @default 'etcd-operator-system' */
  readonly namespace?: string;
  /** @default '0.5.4' */
  readonly version?: string;
  /** Members run `<repository>:v<their version>`. @default 'quay.io/coreos/etcd' */
  readonly etcdRepository?: string;
  /** @default the operator finds it out */
  readonly clusterDomain?: string;
  /** @default none */
  readonly crdAnnotations?: Labels;
}

const PROP_RULES: Shape<EtcdOperatorProps> = {
  ...WORKLOAD_RULES,
  namespace: RULES.namespace,
  version: RULES.release,
  etcdRepository: RULES.image,
  clusterDomain: RULES.objectName,
  crdAnnotations: ANNOTATION_RULES,
};

/** The operator of `etcd-operator.cozystack.io`, for every namespace. */
export class EtcdOperator extends Construct {
  readonly namespace: string;

  constructor(scope: Construct, id: string, props: EtcdOperatorProps = {}) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    this.namespace = props.namespace ?? ETCD_OPERATOR_NAMESPACE;
    const version = props.version ?? ETCD_OPERATOR_VERSION;
    const annotations = props.crdAnnotations;
    const repository = 'https://raw.githubusercontent.com/cozystack/etcd-operator';
    for (const resource of RESOURCES) {
      const file = `${GROUP}_${resource}.yaml`;
      const target = { kind: KINDS.crd.kind, name: `${resource}.${GROUP}` };
      new UpstreamBundle(this, resource, {
        url: `${repository}/v${version}/charts/etcd-operator/crd-bases/${file}`,
        mirrorPath: `etcd-operator/v${version}/${file}`,
        patches: annotations ? [{ target, merge: { metadata: { annotations } } }] : [],
      });
    }
    this.addAccount();
    this.addDeployment(props, props.image ?? etcdOperatorImage(version));
  }

  private addAccount(): void {
    const account = { name: NAME, namespace: this.namespace };
    const parts = (part: string): string[] => RESOURCES.map((resource) => `${resource}/${part}`);
    emit(this, KINDS.serviceAccount, account);
    grant(this, { name: NAME }, account, [
      rule('', ['persistentvolumeclaims'], OWN),
      rule('', ['pods'], [...READ, 'create', 'patch', 'delete']),
      // A snapshot's size and checksum reach the operator through its pod's log.
      rule('', ['pods/log'], ['get']),
      rule('', ['secrets'], READ),
      rule('', ['services'], WRITE),
      rule('batch', ['jobs'], [...READ, 'create', 'delete']),
      rule('cert-manager.io', ['certificates'], WRITE),
      rule('policy', ['poddisruptionbudgets'], OWN),
      rule(GROUP, ['etcdclusters'], READ),
      rule(GROUP, ['etcdmembers', 'etcdsnapshots'], OWN),
      rule(GROUP, parts('status'), ['get', 'update', 'patch']),
      rule(GROUP, parts('finalizers'), ['update']),
    ]);
    grantLeaderElection(this, NAME, account);
  }

  private addDeployment(props: EtcdOperatorProps, image: string): void {
    const { startup, readiness, liveness } = props.probes ?? {};
    const get = (path: string): object => ({ httpGet: { path, port: 'health' } });
    const container = {
      ...baseContainer('manager', image, props.imagePull),
      command: ['/manager'],
      args: [
        '--leader-elect',
        `--health-probe-bind-address=:${PORTS.health}`,
        `--metrics-bind-address=:${PORTS.metrics}`,
        ...(props.clusterDomain ? [`--cluster-domain=${props.clusterDomain}`] : []),
      ],
      env: [
        // Its snapshot and restore agents run from this image.
        { name: 'OPERATOR_IMAGE', value: image },
        { name: 'ETCD_IMAGE_REPOSITORY', value: props.etcdRepository ?? ETCD_REPOSITORY },
      ],
      ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
      startupProbe: startup && { ...get('/healthz'), ...startup },
      readinessProbe: { ...get('/readyz'), periodSeconds: 2, failureThreshold: 10, ...readiness },
      livenessProbe: { ...get('/healthz'), periodSeconds: 20, timeoutSeconds: 5, ...liveness },
      // No limit: it caches the cluster's pods and Secrets, so its size follows the cluster's.
      resources: props.resources ?? { requests: { cpu: '50m', memory: '256Mi' } },
    };
    const pod = { ...basePod(props, 65532, NAME), containers: [container] };
    const labels = { 'app.kubernetes.io/name': NAME };
    emitSinglePod(this, { name: NAME, namespace: this.namespace, labels }, pod);
  }
}
