import type { Construct } from 'constructs';
import { isValid } from '../../constructs/base/check-props';
import { emit, emitManifest } from '../../constructs/base/emit';
import { quietParameters } from '../../constructs/postgres/quiet';
import { Replica, type Tablespace, TABLESPACE_RULES } from '../../constructs/replicas/replica';
import { isKind, KINDS } from '../../core/manifest';
import { LABELS, replicaNames, stableNames } from '../../core/names';
import { listAt } from '../../core/path';
import { type StorageSpec, volumeSize } from '../../upstream/cnpg/cluster-manifest';
import { addReplicaPolicy } from '../network/network-policies';
import { type DeclaredReplica, serviceAnnotationsOf } from '../plans/declared-replica';
import { cloudIdentity } from '../postgres/identity';
import { addPostgresImage } from '../postgres/postgres-image';
import { destinationPath, replicaUser } from '../stores/archive-location';
import { defaultStorageClass } from '../stores/storage';
import { storeAccess } from '../stores/store-access';
import { imagePull } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';
import { draftPlan, type PlanDraft } from './draft-plan';
import { addReplicaAlerts } from './monitoring';
import { type ReplicaSource, sourceOf } from './source';
import { addSyncAccess, cronJobOf } from './sync';

/** Only overrides give a database any, so they are read from its rendered Cluster. */
function tablespacesOf({ units }: UnitBuilder, { source }: DeclaredReplica): Tablespace[] {
  const unit =
    'database' in source && units.find(({ name }) => name === UNIT_NAMES.database(source.database));
  const cluster = unit && unit.objects.find((object) => isKind(object, KINDS.cluster));
  // The database's own checks say what is wrong with a faulty list.
  const all = listAt(cluster, 'spec.tablespaces') as (Tablespace & { storage?: StorageSpec })[];
  return all
    .filter(Boolean)
    .map(({ name, temporary, storage }) => ({
      name,
      temporary,
      size: volumeSize(storage)?.toString(),
    }))
    .filter((item) => isValid(item, TABLESPACE_RULES));
}

function addObjects(
  scope: Construct,
  builder: UnitBuilder,
  replica: DeclaredReplica,
  source: ReplicaSource,
): void {
  const { environment } = builder;
  const { name, namespace } = replica;
  const { location, serverName } = source;
  const store = { name: stableNames.sourceStore(name), namespace };
  const access = storeAccess(scope, store, location);
  const chosenImage = addPostgresImage(scope, environment, name, { ...source, namespace });
  const { image, postgresUser, preloadLibraries } = chosenImage;
  const quiet = quietParameters(preloadLibraries);
  const inherited = Object.entries(source.parameters).filter(
    ([key]) => !Object.hasOwn(quiet, key.toLowerCase()),
  );
  const { template } = new Replica(scope, 'Replica', {
    ...cloudIdentity(environment, replicaUser(environment, replica)),
    name,
    namespace,
    source: { destinationPath: destinationPath(location), serverName, access },
    readOnly: replica.readOnly,
    persistentSchemas: replica.persistentSchemas,
    service:
      replica.ephemeral || replica.withheld
        ? undefined
        : { annotations: serviceAnnotationsOf(replica) },
    clusterDomain: environment.target.clusterDomain,
    image,
    imagePull: imagePull(environment),
    postgresUser,
    storage: {
      size: replica.storage,
      storageClass: replica.storageClass ?? defaultStorageClass(environment),
    },
    resources: replica.resources,
    placement: replica.placement,
    tablespaces: tablespacesOf(builder, replica),
    parameters: { ...Object.fromEntries(inherited), ...replica.parameters },
    preloadLibraries,
  });
  emitManifest(scope, template);
}

/** Adds nothing for one that pgro restores. One without an archive is left to the checks. */
export function addReplica(builder: UnitBuilder, replica: DeclaredReplica): PlanDraft[] {
  const { environment } = builder;
  const source = sourceOf(environment, replica);
  if (!source) return [];
  const { key, name, namespace, path, overrides } = replica;
  const dependsOn = [
    UNIT_NAMES.namespaces,
    UNIT_NAMES.volumes,
    UNIT_NAMES.operator,
    UNIT_NAMES.plugin,
    UNIT_NAMES.admission,
    UNIT_NAMES.objects,
    UNIT_NAMES.store(source.location.storeName),
    ...('database' in replica.source ? [UNIT_NAMES.database(replica.source.database)] : []),
  ];
  const unit = { name: UNIT_NAMES.replica(key), path, dependsOn, overrides };
  builder.add({ ...unit, role: 'replica', protect: replica.protect }, (chart) => {
    addObjects(chart, builder, replica, source);
    addReplicaPolicy(chart, environment, replica);
    addReplicaAlerts(chart, environment, replica, source);
    addSyncAccess(chart, environment, replica);
    if (cronJobOf(environment, replica) || environment.monitoring?.alerts) {
      const labels = { [LABELS.replica]: name };
      emit(chart, KINDS.configMap, { name: replicaNames.plan(name), namespace, labels });
    }
  });
  return [draftPlan(environment, replica, source)];
}
