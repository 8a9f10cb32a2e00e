import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { RULES, shortName } from '../../core/value-rules';
import type { WorkloadSettings } from '../../upstream/kubernetes/pod-settings';
import { checkProps, required, type Shape } from '../base/check-props';
import { NAME_RULES, POD_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret, S3_KEYS } from '../base/generated-secret';
import { IDENTITIES_FILE, identitiesSecretOf, type StoreIdentity } from '../base/store-identity';
import { baseContainer, basePod, emitSinglePod, s3KeyVariables } from '../base/workload';

// Versions 4.12 to 4.20 can use a whole core while idle (seaweedfs/seaweedfs#9045).
export const SEAWEEDFS_IMAGE = 'docker.io/chrislusf/seaweedfs:4.09';
export const IN_CLUSTER_STORE_PORT = 8333;

/** The store's volume, its buckets and who may open them. */
export interface InClusterStoreProps extends Namespaced, Omit<WorkloadSettings, 'probes'> {
  /** @default '10Gi' */
  readonly storage?: string;
  /** @default the cluster's default class */
  readonly storageClass?: string;
  /** Keys that open only some folders. @default there are only the store's own, which open all */
  readonly identities?: readonly StoreIdentity[];
  /** Made at the start, which those identities could not do. @default none */
  readonly buckets?: readonly string[];
}

/** What a client needs to reach an in-cluster store. */
export interface InClusterStoreAddress {
  readonly endpoint: string;
  readonly keysSecret: string;
  /** What the keys of its identities are made from. */
  readonly identitiesSecret: string;
  readonly podLabels: Labels;
}

export function inClusterStoreAddress(name: string, namespace: string): InClusterStoreAddress {
  return {
    endpoint: `http://${name}.${namespace}.svc:${IN_CLUSTER_STORE_PORT}`,
    keysSecret: `${name}-keys`,
    identitiesSecret: identitiesSecretOf(name),
    podLabels: { 'app.kubernetes.io/name': 'seaweedfs', 'app.kubernetes.io/instance': name },
  };
}

const SERVER_ARGUMENTS = [
  'server',
  '-dir=/data',
  // Only S3 asks for keys, so the other servers stay on loopback.
  '-ip=127.0.0.1',
  '-ip.bind=127.0.0.1',
  '-s3',
  '-s3.ip.bind=0.0.0.0',
  `-s3.port=${IN_CLUSTER_STORE_PORT}`,
  '-s3.port.iceberg=0',
  // Small files and many slots, so that a small disk never runs out of slots before space.
  '-master.volumeSizeLimitMB=256',
  '-volume.max=4096',
];

const NO_IDENTITIES = 'keelson.dev/no-identities';

/** The later source wins. Until the Secret is made, the server starts with only its own keys. */
function identitiesVolume(secret: string): Fields {
  const fieldRef = { apiVersion: 'v1', fieldPath: `metadata.annotations['${NO_IDENTITIES}']` };
  const sources = [
    { downwardAPI: { items: [{ path: IDENTITIES_FILE, fieldRef }] } },
    { secret: { name: secret, optional: true } },
  ];
  return { name: 'identities', projected: { sources } };
}

/** Each folder below the filer's `/buckets` is a bucket, so copying empty ones there makes them. */
function makingBuckets(folders: readonly string[]): Fields {
  const command = ['/usr/bin/weed', 'filer.copy', ...folders, 'http://127.0.0.1:8888/buckets/'];
  return { exec: { command }, periodSeconds: 3, timeoutSeconds: 30, failureThreshold: 200 };
}

const PROP_RULES: Shape<InClusterStoreProps> = {
  ...NAME_RULES,
  ...POD_RULES,
  name: required(shortName(63)),
  storage: RULES.size,
  storageClass: RULES.objectName,
  identities: [{ name: required(RULES.line), actions: required([RULES.line]) }],
  buckets: [RULES.bucket],
};

/** An S3 server on one volume. It dies with its cluster: for development, not for disasters. */
export class InClusterStore extends Construct {
  readonly address: InClusterStoreAddress;

  constructor(scope: Construct, id: string, props: InClusterStoreProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, identities = [], buckets = [] } = props;
    this.address = inClusterStoreAddress(name, namespace);
    const { keysSecret, identitiesSecret, podLabels: labels } = this.address;
    const metadata = { name, namespace, labels };
    new GeneratedSecret(this, 'Keys', { name: keysSecret, namespace, recipe: { kind: 's3-keys' } });
    const limited = identities.length > 0;
    if (limited) {
      const from = { namespace, name: keysSecret };
      const recipe = { kind: 'copy', from, keys: Object.values(S3_KEYS), identities } as const;
      new GeneratedSecret(this, 'Identities', { name: identitiesSecret, namespace, recipe });
    }
    const bucketFolders = buckets.map((bucket) => `/buckets/${bucket}`);

    emit(this, KINDS.claim, metadata, {
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: props.storageClass,
        resources: { requests: { storage: props.storage ?? '10Gi' } },
      },
    });
    const ports = [{ name: 's3', port: IN_CLUSTER_STORE_PORT, targetPort: 's3' }];
    emit(this, KINDS.service, metadata, { spec: { selector: labels, ports } });

    const container = {
      ...baseContainer('seaweedfs', props.image ?? SEAWEEDFS_IMAGE, props.imagePull),
      command: ['/usr/bin/weed'],
      args: [
        ...SERVER_ARGUMENTS,
        ...(limited ? [`-s3.config=/identities/${IDENTITIES_FILE}`] : []),
      ],
      env: s3KeyVariables(keysSecret),
      ports: [{ name: 's3', containerPort: IN_CLUSTER_STORE_PORT }],
      startupProbe: buckets.length > 0 ? makingBuckets(bucketFolders) : undefined,
      readinessProbe: { tcpSocket: { port: 's3' }, periodSeconds: 2, failureThreshold: 10 },
      resources: props.resources ?? { requests: { cpu: '50m', memory: '256Mi' } },
      volumeMounts: [
        { name: 'data', mountPath: '/data' },
        { name: 'tmp', mountPath: '/tmp' },
        ...(limited ? [{ name: 'identities', mountPath: '/identities', readOnly: true }] : []),
        ...bucketFolders.map((mountPath) => ({ name: 'empty', mountPath })),
      ],
    };
    const pod = {
      ...basePod(props, 1000),
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      containers: [container],
      volumes: [
        { name: 'data', persistentVolumeClaim: { claimName: name } },
        { name: 'tmp', emptyDir: {} },
        ...(limited ? [identitiesVolume(identitiesSecret)] : []),
        ...(buckets.length > 0 ? [{ name: 'empty', emptyDir: {} }] : []),
      ],
    };
    emitSinglePod(this, metadata, pod, limited ? { [NO_IDENTITIES]: '{}' } : undefined);
  }
}
