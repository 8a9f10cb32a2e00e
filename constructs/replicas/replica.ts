import { Construct } from 'constructs';
import {
  apiGroup,
  type Fields,
  KINDS,
  type Labels,
  type Manifest,
  type Namespaced,
} from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import {
  ANALYTICS_USER,
  ANNOTATIONS,
  fitName,
  hostNames,
  LABELS,
  MAX_REPLICA_NAME,
  READER_USER,
  replicaNames,
  stableNames,
} from '../../core/names';
import { RULES, shortName } from '../../core/value-rules';
import type { Archive } from '../../upstream/cnpg/cluster-manifest';
import { checkProps, required, type Shape } from '../base/check-props';
import { ANNOTATION_RULES, NAME_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret, type SecretRecipe } from '../base/generated-secret';
import { grant, only, READ, rule } from '../base/rbac';
import { ORIGIN, origin } from '../postgres/cluster-bootstrap';
import { INSTANCE_RULES } from '../postgres/cluster-rules';
import { INSTANCES, servingSpec } from '../postgres/database-identity';
import { instanceFields } from '../postgres/postgres-cluster';
import type { InstanceSettings } from '../postgres/postgres-cluster-props';
import { quietLibraries, quietParameters } from '../postgres/quiet';
import { ACCESS_RULES, ObjectStore, secretsOf, type StoreAccess } from '../stores/object-store';

/** A tablespace of the source, which gets a volume of its own in each copy. */
export interface Tablespace {
  readonly name: string;
  /** @default none is set */
  readonly size?: string;
  /** @default false */
  readonly temporary?: boolean;
}

/** As wide as the CRD, since a source's overrides may hold whatever that allows. */
export const TABLESPACE_RULES: Shape<Tablespace> = {
  name: required(RULES.text),
  size: RULES.text,
  temporary: RULES.flag,
};

/** The operator's default owner would be the stand-in that `RECOVERY` names. */
export function copyTablespace(
  { name, size, temporary }: Tablespace,
  storageClass?: string,
): Fields {
  return { name, temporary, owner: { name: 'postgres' }, storage: { size, storageClass } };
}

/** The archive that a replica reads, and the Cluster that each copy runs in. */
export interface ReplicaProps
  extends
    Namespaced,
    Pick<
      InstanceSettings,
      | 'image'
      | 'imagePull'
      | 'postgresUser'
      | 'storage'
      | 'resources'
      | 'placement'
      | 'parameters'
      | 'preloadLibraries'
      | 'podLabels'
    > {
  /** The archive to read: the folder `serverName` below `destinationPath`. */
  readonly source: {
    readonly destinationPath: string;
    readonly serverName: string;
    readonly access: StoreAccess;
  };
  /** @default true */
  readonly readOnly?: boolean;
  /** @default nobody connects, so there is no Service */
  readonly service?: {
    /** @default none */
    readonly annotations?: Labels;
  };
  /** Noted on the account, so that a review knows what its removal loses. @default none */
  readonly persistentSchemas?: readonly string[];
  /** Those of the source. A recovery needs a volume for each. @default none */
  readonly tablespaces?: readonly Tablespace[];
  /** How cloud identities are bound to the account. @default none */
  readonly accountAnnotations?: Labels;
  /** @default 'cluster.local' */
  readonly clusterDomain?: string;
}

/** Restored roles still have production's passwords. The operator's own rules come before ours. */
export const NO_OTHER_LOGIN = 'host all all all reject';
const PG_HBA = [`hostssl all ${ANALYTICS_USER},${READER_USER} all scram-sha-256`, NO_OTHER_LOGIN];

// A copy has no standby to fail over to, and an evicted restore starts again from nothing.
const NO_EVICTION = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

// By default the operator creates an empty `app`, which would hide that a backup has no database.
const RECOVERY = { source: ORIGIN, database: 'postgres', owner: 'keelson_recovery' };

const PROP_RULES: Shape<ReplicaProps> = {
  ...NAME_RULES,
  ...INSTANCE_RULES,
  name: required(shortName(MAX_REPLICA_NAME)),
  source: required({
    destinationPath: required(RULES.destinationPath),
    serverName: required(RULES.serverName),
    access: required(ACCESS_RULES),
  }),
  readOnly: RULES.flag,
  service: { annotations: ANNOTATION_RULES },
  persistentSchemas: [RULES.identifier],
  tablespaces: [TABLESPACE_RULES],
  accountAnnotations: ANNOTATION_RULES,
  clusterDomain: RULES.objectName,
};

/** What outlives each copy of a replica. Its account owns the copies, which go when it does. */
export class Replica extends Construct {
  readonly labels: Labels;
  readonly source: Archive;
  /** The Cluster from which each copy is made. It is never applied as it is. */
  readonly template: Manifest;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: ReplicaProps,
  ) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, service } = props;
    this.labels = { [LABELS.replica]: name };
    this.source = {
      objectStore: stableNames.sourceStore(name),
      serverName: props.source.serverName,
    };
    const metadata = { name, namespace, labels: this.labels };
    const schemas = unlessEmpty(props.persistentSchemas);
    const annotations = {
      ...props.accountAnnotations,
      ...(schemas && { [ANNOTATIONS.persistentSchemas]: JSON.stringify(schemas) }),
    };
    emit(this, KINDS.serviceAccount, { ...metadata, annotations });
    this.addSource();
    if (service) {
      const spec = servingSpec({ ...this.labels, ...INSTANCES.primary });
      emit(this, KINDS.service, { ...metadata, annotations: service.annotations }, { spec });
    }
    this.addSecret(replicaNames.secret(name), { kind: 'password', username: ANALYTICS_USER });
    const commonName = fitName(`${name}.${namespace}`, 64);
    this.addSecret(stableNames.caSecret(name), { kind: 'ca', commonName });
    this.template = { ...KINDS.cluster, metadata, spec: this.copySpec() };
  }

  private addSecret(name: string, recipe: SecretRecipe): void {
    const { namespace } = this.props;
    new GeneratedSecret(this, name, { name, namespace, labels: this.labels, recipe });
  }

  /** The plugin makes a Role for each Cluster, but whoever binds one must hold all its rights. */
  private addSource(): void {
    const { name, namespace, source } = this.props;
    const { labels } = this;
    const store = this.source.objectStore;
    new ObjectStore(this, 'Source', { ...source, name: store, namespace, labels });
    const group = apiGroup(KINDS.objectStore);
    grant(this, { name: replicaNames.archiveRole(name), namespace, labels }, { name, namespace }, [
      ...only([store], rule(group, ['objectstores'], READ)),
      ...only([store], rule(group, ['objectstores/status'], ['update'])),
      ...only(secretsOf(source.access), rule('', ['secrets'], READ)),
    ]);
  }

  private copySpec(): Fields {
    const { props } = this;
    const { name, namespace, readOnly = true } = props;
    const parameters = { ...quietParameters(props.preloadLibraries), ...props.parameters };
    const preloadLibraries = quietLibraries(props.preloadLibraries);
    const ca = stableNames.caSecret(name);
    const user = {
      name: ANALYTICS_USER,
      login: true,
      passwordSecret: { name: replicaNames.secret(name) },
      inRoles: ['pg_read_all_data', ...(readOnly ? [] : ['pg_write_all_data'])],
    };
    return {
      ...instanceFields(name, {
        ...props,
        instances: 1,
        parameters,
        preloadLibraries,
        pgHba: PG_HBA,
      }),
      inheritedMetadata: {
        labels: { ...props.podLabels, ...this.labels },
        annotations: NO_EVICTION,
      },
      tablespaces: unlessEmpty(
        props.tablespaces?.map((item) => copyTablespace(item, props.storage.storageClass)),
      ),
      serviceAccountName: name,
      certificates: {
        clientCASecret: ca,
        serverCASecret: ca,
        serverAltDNSNames: hostNames(name, namespace, props.clusterDomain),
      },
      enableSuperuserAccess: false,
      managed: { roles: [user] },
      bootstrap: { recovery: RECOVERY },
      externalClusters: origin(undefined, this.source),
    };
  }
}
