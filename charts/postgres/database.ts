import type { Construct } from 'constructs';
import { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { ObjectStore, type ObjectStoreProps } from '../../constructs/stores/object-store';
import { stableNames } from '../../core/names';
import { valueAt } from '../../core/path';
import { addDatabaseMonitoring } from '../monitoring/monitoring';
import { addDatabasePolicy } from '../network/network-policies';
import { currentEntry, historyOf, objectStoreOf, supersededClusters } from '../plans/history';
import type { DatabasePlan, Unit } from '../plans/rendering';
import { hasSnapshotsIn, snapshotPlan } from '../plans/snapshots';
import { sidecarImageOf, usesArchive } from '../platform/operators';
import { type Database, postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import {
  type ArchiveLocation,
  destinationPath,
  locationsOf,
  ownLocation,
  sourceLocation,
} from '../stores/archive-location';
import { storeAccess } from '../stores/store-access';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';
import { addGeneration } from './generation';
import { identityProps } from './identity';
import { publishersToAwait, splitBefore } from './logical-replication';
import { sizing } from './sizing';

// Only the API server knows for sure, so this guesses from the usual kinds and prefix.
const CLUSTER_WIDE =
  /^(Cluster[A-Z]\w*|Namespace|PersistentVolume|\w*(Storage|Priority|Snapshot)Class|CustomResourceDefinition)$/;

function addObjectStores(
  scope: Construct,
  environment: Environment,
  identity: DatabaseIdentity,
): void {
  const { namespace, labels } = identity;
  const add = (
    name: string,
    location?: ArchiveLocation,
    tuning?: Partial<ObjectStoreProps>,
  ): void => {
    if (!location) return;
    const access = storeAccess(scope, { name, namespace }, location);
    const props = { name, namespace, labels, access, destinationPath: destinationPath(location) };
    new ObjectStore(scope, `Store-${name}`, { ...tuning, ...props });
  };
  const database = entryOf(environment.databases, identity.name);
  add(objectStoreOf(identity.name, database), ownLocation(environment, identity.name), {
    ...(database.backup || {}),
    existing: database.adopted?.archive?.objectStore !== undefined,
  });
  // A promotion token, which only an override can set, names a position in a `.partial` segment.
  const partialWal = [database, environment]
    .flatMap(({ overrides = {} }) => Object.values(overrides))
    .some((fields) => valueAt(fields, ['spec', 'replica', 'promotionToken']));
  // It stays for good: without it the plugin stops reconciling the Cluster that once read it.
  add(stableNames.sourceStore(identity.name), sourceLocation(environment, identity.name), {
    partialWal,
  });
}

function dependencies(environment: Environment, name: string, database: Database): string[] {
  const source = database.copyOf?.database;
  return [
    UNIT_NAMES.namespaces,
    UNIT_NAMES.volumes,
    UNIT_NAMES.operator,
    UNIT_NAMES.admission,
    UNIT_NAMES.objects,
    UNIT_NAMES.before(name),
    ...(usesArchive(database) ? [UNIT_NAMES.plugin] : []),
    ...(database.tls?.kind === 'cert-manager' ? [UNIT_NAMES.certManager] : []),
    ...locationsOf(environment, name).map(({ storeName }) => UNIT_NAMES.store(storeName)),
    ...(source === undefined ? [] : [UNIT_NAMES.database(source)]),
    ...publishersToAwait(environment, name).map(UNIT_NAMES.database),
  ];
}

export function addDatabase(builder: UnitBuilder, name: string): DatabaseIdentity {
  const { environment } = builder;
  const database = entryOf(environment.databases, name);
  const path = `databases.${name}`;
  const { namespace, protect, overrides } = database;

  const history = historyOf(environment, name);
  const given = database.before.map((object) =>
    CLUSTER_WIDE.test(object.kind)
      ? object
      : { ...object, metadata: { namespace, ...object.metadata } },
  );
  const { before, dependents } = splitBefore(name, history, given);

  builder.add({
    name: UNIT_NAMES.before(name),
    path: `${path}.before`,
    dependsOn: [
      UNIT_NAMES.namespaces,
      UNIT_NAMES.operator,
      UNIT_NAMES.certManager,
      UNIT_NAMES.objects,
    ],
    objects: before,
  });

  const sized = sizing(database, (key, message) => builder.warn(`${path}.${key}`, message));
  const { generation } = currentEntry(history);
  const dependsOn = dependencies(environment, name, database);
  const unit = { name: UNIT_NAMES.database(name), path, dependsOn, protect, overrides };
  return builder.add({ ...unit, role: 'database', objects: dependents }, (chart) => {
    const props = identityProps(environment, name, sized.instances);
    const identity = new DatabaseIdentity(chart, 'Identity', props);
    addObjectStores(chart, environment, identity);
    addDatabasePolicy(chart, environment, name);
    addDatabaseMonitoring(chart, environment, name, sized.instances);
    addGeneration(chart, { environment, database, identity, generation, sizing: sized });
    return identity;
  });
}

function copiedFrom(
  { databases }: Environment,
  name: string,
  into: string,
): DatabasePlan['copiedFrom'] {
  const source = entryOf(databases, name);
  const { namespace } = source;
  return { name, namespace, ...(hasSnapshotsIn(into, source) && { hasSnapshots: true }) };
}

export function databasePlan(
  environment: Environment,
  identity: DatabaseIdentity,
  unit?: Unit,
): DatabasePlan {
  const { name, namespace, owner, superuser, roles } = identity;
  const database = entryOf(environment.databases, name);
  const history = historyOf(environment, name);
  const source = database.copyOf?.database;
  const canLogIn = [...roles.values()].filter(({ username }) => database.roles[username]?.login);
  return {
    environment: environment.name,
    name,
    namespace,
    major: postgresMajor(database),
    database: identity.database,
    owner,
    logins: [owner, ...(superuser ? [superuser] : []), ...canLogIn],
    serverCaSecret: identity.serverCaSecret,
    history,
    kept: supersededClusters(history).filter((cluster) => !database.retire.includes(cluster)),
    retire: database.retire,
    checks: database.checks,
    objectives: database.objectives,
    sidecarImage: sidecarImageOf(environment),
    backupBeforeChange: database.backup !== false && database.backup.beforeChange,
    volumeSnapshots: snapshotPlan(environment, database),
    objects: unit?.objects ?? [],
    secrets: unit?.secrets ?? [],
    copiedFrom: source === undefined ? undefined : copiedFrom(environment, source, namespace),
  };
}
