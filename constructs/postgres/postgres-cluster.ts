import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import {
  type Fields,
  KINDS,
  type Labels,
  type Manifest,
  type ObjectMeta,
} from '../../core/manifest';
import { merge, unlessEmpty } from '../../core/merge';
import { ANNOTATIONS, generationNames, LABELS } from '../../core/names';
import { archivePlugin } from '../../upstream/cnpg/cluster-manifest';
import {
  HOSTNAME_LABEL,
  nodeAffinity,
  overZones,
  pullPolicy,
  pullSecrets,
} from '../../upstream/kubernetes/pod-spec';
import { checkProps } from '../base/check-props';
import { emit, emitManifest } from '../base/emit';
import { binding } from '../base/rbac';
import { literalVariables } from '../base/workload';
import { adoptedSpec } from './adopted-cluster';
import { bootstrapFields, externalServer } from './cluster-bootstrap';
import { CLUSTER_RULES } from './cluster-rules';
import type {
  ClusterReference,
  InstancePlacement,
  InstanceSettings,
  PostgresClusterProps,
  Volume,
} from './postgres-cluster-props';
import { synchronousSection } from './synchronous';

/**
 * A restore in place recreates these objects, and the annotation has their owner apply them
 * again.
 */
export function dependentMetadata(cluster: ClusterReference, name: string): ObjectMeta {
  const { namespace, labels, restoreId } = cluster;
  const annotations: Labels = restoreId ? { [ANNOTATIONS.generation]: restoreId } : {};
  return { name, namespace, labels, annotations };
}

/** The plugin grants its Role only to the account named after the Cluster, and ours is shared. */
export function archiveBinding(cluster: ClusterReference, account: string): Manifest {
  const { name, namespace, labels } = cluster;
  const metadata = { name: generationNames.archiveBinding(name), namespace, labels };
  return binding(metadata, `${name}-barman-cloud`, { name: account, namespace });
}

function volume({ size, storageClass, selector }: Volume): Fields {
  return { size, storageClass, pvcTemplate: selector && { selector: { matchLabels: selector } } };
}

function scheduling(name: string, placement: InstancePlacement = {}): Fields {
  const { spread = 'preferred', zones } = placement;
  const pods = { [LABELS.cluster]: name, [LABELS.podRole]: 'instance' };
  return {
    affinity: {
      enablePodAntiAffinity: spread !== 'none',
      podAntiAffinityType: spread === 'required' ? 'required' : 'preferred',
      topologyKey: HOSTNAME_LABEL,
      nodeSelector: placement.nodeSelector,
      tolerations: placement.tolerations,
      nodeAffinity: nodeAffinity(placement),
    },
    topologySpreadConstraints: zones ? overZones(pods, spread === 'required') : undefined,
    priorityClassName: placement.priorityClassName,
  };
}

function server(props: InstanceSettings): Fields | undefined {
  const { synchronous, instances = 1, adopted, bootstrap } = props;
  const isStandby = bootstrap?.kind === 'standby' && !bootstrap.promoted;
  return unlessEmpty({
    parameters: unlessEmpty(props.parameters),
    shared_preload_libraries: unlessEmpty(props.preloadLibraries),
    pg_hba: unlessEmpty(props.pgHba),
    pg_ident: unlessEmpty(props.pgIdent),
    ldap: props.ldap,
    synchronous: synchronousSection(synchronous, instances, !adopted && !isStandby),
  });
}

function access({ identity, name = identity.name, roles = [] }: PostgresClusterProps): Fields {
  const managed = roles.map((role) => {
    const login =
      role.name === identity.owner.username ? identity.owner : identity.roles.get(role.name);
    return { ...role, passwordSecret: login && { name: login.secret } };
  });
  return {
    serviceAccountName: identity.account,
    certificates: identity.certificatesOf(name),
    enableSuperuserAccess: identity.superuser !== undefined,
    superuserSecret: identity.superuser && { name: identity.superuser.secret },
    managed: managed.length > 0 ? { roles: managed } : undefined,
  };
}

// Upstream probes every 10 s. These allow the same time to fail, and see success sooner.
// Never a `streaming` startup probe: a new replica's slot may be made only once it is ready.
const PROBES = {
  startup: { periodSeconds: 2 },
  readiness: { periodSeconds: 2, failureThreshold: 15 },
};

/** The fields of a Cluster that say what runs, and where: none of them names a login or a store. */
export function instanceFields(name: string, props: InstanceSettings): Fields {
  const { image, instances = 1 } = props;
  return {
    instances,
    ...(typeof image === 'string'
      ? { imageName: image }
      : { imageCatalogRef: { apiGroup: 'postgresql.cnpg.io', ...image } }),
    imagePullPolicy: pullPolicy(props.imagePull),
    imagePullSecrets: pullSecrets(props.imagePull),
    postgresUID: props.postgresUser,
    postgresGID: props.postgresUser,
    storage: volume(props.storage),
    walStorage: props.walStorage && volume(props.walStorage),
    resources: props.resources,
    ...scheduling(name, props.placement),
    // With no replica to promote, the budget would only block node drains.
    enablePDB: instances > 1,
    primaryUpdateStrategy: props.update?.strategy ?? 'unsupervised',
    primaryUpdateMethod: props.update?.method ?? (instances > 1 ? 'switchover' : 'restart'),
    probes: PROBES,
    postgresql: server(props),
  };
}

/** One generation of a database. Deleting it deletes its volumes. */
export class PostgresCluster extends Construct implements ClusterReference {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly restoreId?: string;
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PostgresClusterProps) {
    checkProps(scope, id, props, CLUSTER_RULES);
    super(scope, id);
    const { identity, archive, restoreId, adopted } = props;
    const bootstrap = props.bootstrap ?? { kind: 'initdb' };
    const name = props.name ?? identity.name;
    const { namespace, labels } = identity;
    this.name = name;
    this.namespace = namespace;
    this.labels = labels;
    this.restoreId = restoreId;
    const serving = restoreId ? {} : { [LABELS.serving]: 'true' };
    const queries = props.queryConfigMaps?.map((map) => ({ name: map, key: 'queries' }));

    const ours = {
      ...instanceFields(name, props),
      // A primary that stops refuses new sessions, and is not replaced, while it waits for the open
      // ones. A pool never closes its own, so upstream's 180 s are all downtime.
      smartShutdownTimeout: 5,
      inheritedMetadata: {
        labels: { ...props.podLabels, ...labels, ...serving },
        annotations: props.podAnnotations,
      },
      ...access(props),
      ...bootstrapFields(bootstrap, identity),
      plugins: archive && [{ ...archivePlugin(archive), isWALArchiver: true }],
      // Only its Backup says where a snapshot ends, so the two go together.
      backup: props.snapshotClass && {
        volumeSnapshot: { className: props.snapshotClass, snapshotOwnerReference: 'backup' },
      },
      env: unlessEmpty(literalVariables(props.env ?? {})),
      logLevel: props.logLevel,
      monitoring: queries && { customQueriesConfigMap: queries },
    };
    const publishers = Object.entries(props.publishers ?? {}).map(([key, server]) => ({
      name: key,
      ...externalServer(server),
    }));
    const spec = merge(adopted ? adoptedSpec(ours, props, adopted) : ours, {
      externalClusters: unlessEmpty(publishers),
    });
    const annotations = {
      ...(adopted && { [ANNOTATIONS.adopted]: 'true' }),
      ...dependentMetadata(this, name).annotations,
      ...(props.hibernate && { [ANNOTATIONS.hibernation]: 'on' }),
    };
    this.resource = emit(this, KINDS.cluster, { name, namespace, labels, annotations }, { spec });

    const readsArchive =
      bootstrap.kind === 'recovery' || (bootstrap.kind === 'standby' && bootstrap.archive);
    if (archive || readsArchive) emitManifest(this, archiveBinding(this, identity.account));
  }
}
