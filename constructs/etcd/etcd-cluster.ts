import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { ANNOTATIONS, LABELS, stableNames } from '../../core/names';
import { ETCD_CLIENT_PORT, ETCD_LABELS, snapshotLocation } from '../../upstream/etcd/etcd-manifest';
import {
  HOSTNAME_LABEL,
  overZones,
  pullSecrets,
  selectorAsAffinity,
} from '../../upstream/kubernetes/pod-spec';
import { checkProps } from '../base/check-props';
import { emit } from '../base/emit';
import { GeneratedSecret, type SecretRecipe } from '../base/generated-secret';
import {
  ETCD_CLUSTER_RULES,
  type EtcdClusterProps,
  type EtcdOptions,
  type EtcdPlacement,
  type RootPassword,
} from './etcd-props';
import { addEtcdTls } from './etcd-tls';

const OPERATOR_DEADLINE_SECONDS = 600;

/** etcd itself keeps every revision, until it reaches its quota and refuses writes. */
function withCompaction(options: EtcdOptions = {}): EtcdOptions {
  if (options.autoCompactionRetention !== undefined) return options;
  const { autoCompactionMode = 'periodic' } = options;
  const autoCompactionRetention = autoCompactionMode === 'periodic' ? '1h' : '100000';
  return { ...options, autoCompactionMode, autoCompactionRetention };
}

function placementFields(name: string, placement: EtcdPlacement = {}): Fields {
  const { spread = 'preferred', zones } = placement;
  // The second label leaves out the operator's snapshot pods, which have only the first.
  const matchLabels = { [ETCD_LABELS.cluster]: name, 'app.kubernetes.io/name': 'etcd' };
  const podAffinityTerm = { topologyKey: HOSTNAME_LABEL, labelSelector: { matchLabels } };
  const apart = {
    none: undefined,
    required: { requiredDuringSchedulingIgnoredDuringExecution: [podAffinityTerm] },
    preferred: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }],
    },
  };
  return {
    affinity: unlessEmpty({
      nodeAffinity: selectorAsAffinity(placement),
      podAntiAffinity: apart[spread],
    }),
    topologySpreadConstraints: zones ? overZones(matchLabels, spread === 'required') : undefined,
  };
}

export function rootSecretName(etcd: string, password: RootPassword = 'generated'): string {
  const given = password !== 'generated' && 'secret' in password;
  return given ? password.secret : stableNames.etcdRootSecret(etcd);
}

function rootRecipe(password: RootPassword = 'generated'): SecretRecipe {
  if (password === 'generated') return { kind: 'password', username: 'root' };
  if ('config' in password)
    return { kind: 'password', username: 'root', configKey: password.config };
  const keys = ['password'];
  return 'secret' in password
    ? { kind: 'external', keys }
    : { kind: 'copy', from: password.copyOf, keys };
}

/** An etcd cluster, with a Service that leads only to members that can answer. */
export class EtcdCluster extends Construct {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  /** What clients connect to. */
  readonly endpoint: string;
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: EtcdClusterProps) {
    checkProps(scope, id, props, ETCD_CLUSTER_RULES);
    super(scope, id);
    const { name, namespace, storage, restoredFrom: restore } = props;
    const labels = { [LABELS.etcd]: name };
    const service = stableNames.etcdService(name);
    this.name = name;
    this.namespace = namespace;
    this.labels = labels;
    this.endpoint = `${props.tls ? 'https' : 'http'}://${service}.${namespace}.svc:${ETCD_CLIENT_PORT}`;

    // The operator's own client Service also selects learners and snapshot pods.
    const selector = { [ETCD_LABELS.cluster]: name, [ETCD_LABELS.role]: 'voter' };
    const ports = [{ name: 'client', port: ETCD_CLIENT_PORT, targetPort: ETCD_CLIENT_PORT }];
    emit(this, KINDS.service, { name: service, namespace, labels }, { spec: { selector, ports } });

    const spec = {
      version: props.version,
      replicas: props.members ?? 3,
      storage: {
        size: storage.size,
        medium: storage.medium,
        storageClassName: storage.storageClass,
      },
      resources: props.resources ?? { requests: { cpu: '100m', memory: '256Mi' } },
      ...placementFields(name, props.placement),
      options: withCompaction(props.options),
      tls: props.tls && addEtcdTls(this, props, props.tls),
      auth: props.auth && this.addAuth(props.auth.rootPassword),
      additionalMetadata: {
        labels: { ...props.podLabels, ...labels },
        annotations: unlessEmpty(props.podAnnotations),
      },
      imagePullSecrets: pullSecrets(props.imagePull),
      // It is never removed: the CRD forbids removing it.
      bootstrap: restore && {
        restore: { source: snapshotLocation(restore.source, restore.snapshot) },
      },
      // Past this deadline the operator gives up for good, however well the restore is going.
      progressDeadlineSeconds:
        restore && Math.max(OPERATOR_DEADLINE_SECONDS, restore.timeoutMinutes * 60),
    };
    const annotations = restore && { [ANNOTATIONS.generation]: restore.id };
    const metadata = { name, namespace, labels, annotations };
    this.resource = emit(this, KINDS.etcdCluster, metadata, { spec });
  }

  private addAuth(password?: RootPassword): Fields {
    const { namespace, labels } = this;
    const name = rootSecretName(this.name, password);
    new GeneratedSecret(this, 'Root', { name, namespace, labels, recipe: rootRecipe(password) });
    return { enabled: true, rootCredentialsSecretRef: { name } };
  }
}
