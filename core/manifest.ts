/** Any map of text to text, such as labels, annotations or parameters. */
export type Labels = Readonly<Record<string, string>>;
/** Any part of a Kubernetes object, as plain data. */
export type Fields = Readonly<Record<string, unknown>>;

/** What identifies an object of a known kind. */
export interface Namespaced {
  readonly name: string;
  readonly namespace: string;
}

/** The part of `metadata` that Keelson reads and writes. */
export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  /** Only on a live object that is being deleted. */
  readonly deletionTimestamp?: string;
}

/** What names a kind of Kubernetes object. */
export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

/** A whole Kubernetes object, as plain data. */
export interface Manifest extends ObjectType {
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

/** One value of a Secret in the namespace of whatever reads it. */
export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}

export type Immutable<T> = { readonly [Key in keyof T]: Immutable<T[Key]> };

/** An object with these fields of an API type, of which the API server always gives `Present`. */
export type ObjectOf<Type, Present extends keyof Type = never> = Manifest &
  Immutable<
    Omit<Type, 'apiVersion' | 'kind' | 'metadata' | Present> & Required<Pick<Type, Present>>
  >;

const type = (apiVersion: string, kind: string): ObjectType => ({ apiVersion, kind });
const RBAC = 'rbac.authorization.k8s.io/v1';
const CNPG = 'postgresql.cnpg.io/v1';
const ETCD = 'etcd-operator.cozystack.io/v1alpha2';
const SNAPSHOT = 'snapshot.storage.k8s.io/v1';
const ADMISSION = 'admissionregistration.k8s.io/v1';

export const KINDS = {
  admissionPolicy: type(ADMISSION, 'ValidatingAdmissionPolicy'),
  admissionPolicyBinding: type(ADMISSION, 'ValidatingAdmissionPolicyBinding'),
  backup: type(CNPG, 'Backup'),
  certificate: type('cert-manager.io/v1', 'Certificate'),
  claim: type('v1', 'PersistentVolumeClaim'),
  cluster: type(CNPG, 'Cluster'),
  clusterRole: type(RBAC, 'ClusterRole'),
  clusterRoleBinding: type(RBAC, 'ClusterRoleBinding'),
  configMap: type('v1', 'ConfigMap'),
  crd: type('apiextensions.k8s.io/v1', 'CustomResourceDefinition'),
  cronJob: type('batch/v1', 'CronJob'),
  csiDriver: type('storage.k8s.io/v1', 'CSIDriver'),
  daemonSet: type('apps/v1', 'DaemonSet'),
  database: type(CNPG, 'Database'),
  deployment: type('apps/v1', 'Deployment'),
  etcdCluster: type(ETCD, 'EtcdCluster'),
  etcdMember: type(ETCD, 'EtcdMember'),
  etcdSnapshot: type(ETCD, 'EtcdSnapshot'),
  event: type('v1', 'Event'),
  imageCatalog: type(CNPG, 'ImageCatalog'),
  issuer: type('cert-manager.io/v1', 'Issuer'),
  job: type('batch/v1', 'Job'),
  mutatingWebhooks: type(ADMISSION, 'MutatingWebhookConfiguration'),
  namespace: type('v1', 'Namespace'),
  networkPolicy: type('networking.k8s.io/v1', 'NetworkPolicy'),
  node: type('v1', 'Node'),
  objectStore: type('barmancloud.cnpg.io/v1', 'ObjectStore'),
  physicalReplica: type('pgro.bes.au/v1alpha1', 'PostgresPhysicalReplica'),
  pod: type('v1', 'Pod'),
  podMonitor: type('monitoring.coreos.com/v1', 'PodMonitor'),
  pooler: type(CNPG, 'Pooler'),
  prometheusRule: type('monitoring.coreos.com/v1', 'PrometheusRule'),
  publication: type(CNPG, 'Publication'),
  replicaSet: type('apps/v1', 'ReplicaSet'),
  role: type(RBAC, 'Role'),
  roleBinding: type(RBAC, 'RoleBinding'),
  scheduledBackup: type(CNPG, 'ScheduledBackup'),
  secret: type('v1', 'Secret'),
  service: type('v1', 'Service'),
  serviceAccount: type('v1', 'ServiceAccount'),
  statefulSet: type('apps/v1', 'StatefulSet'),
  storageClass: type('storage.k8s.io/v1', 'StorageClass'),
  subscription: type(CNPG, 'Subscription'),
  validatingWebhooks: type(ADMISSION, 'ValidatingWebhookConfiguration'),
  volume: type('v1', 'PersistentVolume'),
  volumeSnapshot: type(SNAPSHOT, 'VolumeSnapshot'),
  volumeSnapshotClass: type(SNAPSHOT, 'VolumeSnapshotClass'),
} as const;

export function apiGroup({ apiVersion }: ObjectType): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

export function isKind(object: ObjectType, wanted: ObjectType): boolean {
  return object.kind === wanted.kind && apiGroup(object) === apiGroup(wanted);
}

/** `namespace/name`, or the bare name of a cluster-wide object. */
export function qualifiedName({ metadata }: Pick<Manifest, 'metadata'>): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function describeObject(object: Manifest): string {
  return `${object.kind} ${qualifiedName(object)}`;
}
