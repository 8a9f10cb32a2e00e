import { isAmazonS3 } from '../../core/amazon';
import { KINDS } from '../../core/manifest';
import { textAt } from '../../core/path';
import { list, type Problem, show } from '../../core/problem';
import { quantity } from '../../core/quantity';
import { refuseIf, withoutRepeats } from '../checks/problems';
import { checkEach, type Rule, warnWhen, when } from '../checks/rendered';
import { type ObjectStore, objectStore } from '../checks/views';
import { isFromWorklist } from '../plans/declared-replica';
import type { Rendering } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import { kindOf, type Store } from '../schema/store';
import type { StoreCloudIdentity } from '../store-kinds/store-kind';
import {
  type ArchiveLocation,
  credentialsSecretOf,
  locationsOf,
  replicaUser,
  usesPodIdentity,
  writersOf,
} from './archive-location';

function identityOf(store: Store): StoreCloudIdentity<Store> | undefined {
  return kindOf(store).cloudIdentity?.(store);
}

/** Naming the keys that write is the way to hand them out on purpose. */
function sameForReading(name: string, store: Store): Problem[] {
  if (store.kind === 'in-cluster' || !store.readOnlySecret) return [];
  if (store.readOnlySecret !== store.credentialsSecret) return [];
  const fault = 'is the "credentialsSecret" too, so whatever reads an archive can also erase it';
  const message = `${fault}; name keys that only list and read`;
  return [{ path: `stores.${name}.readOnlySecret`, message, warning: true }];
}

/** `setting` is where the reader could name keys of its own. */
function readOnlyFix({ store, storeName }: ArchiveLocation, setting?: string): string {
  const readOnlySetting = identityOf(store)?.readOnlySetting;
  const identity = readOnlySetting ? ` or "${readOnlySetting}"` : '';
  const own = setting ? `, or name a Secret of its namespace in ${setting}` : '';
  return `give stores.${storeName} a "readOnlySecret"${identity} that only lists and reads${own}`;
}

function contradictions({ target }: Environment, name: string, store: Store): Problem[] {
  const identity = identityOf(store);
  const message = 'cannot go with "credentialsSecret", which would win; remove one of them';
  const hasBoth = identity?.value && store.kind !== 'in-cluster' && store.credentialsSecret;
  return [
    ...(hasBoth ? [{ path: identity.setting, message }] : []),
    ...(kindOf(store).check?.(store, target) ?? []),
  ].map((problem) => ({ ...problem, path: `stores.${name}.${problem.path}` }));
}

function missingAccess({ target }: Environment, location: ArchiveLocation): string | undefined {
  const { store } = location;
  if (store.kind === 'in-cluster' || credentialsSecretOf(location)) return undefined;
  const { managedAccounts } = kindOf(store);
  const identity = identityOf(store);
  if (identity?.value || managedAccounts?.existOn(target, store)) return undefined;
  const settings = `give "credentialsSecret"${identity ? ` or "${identity.setting}"` : ''}`;
  return managedAccounts ? `${settings}, or ${managedAccounts.requirement}` : settings;
}

/** A ServiceAccount has one cloud identity, for its own store and for its source's. */
function twoIdentities(
  { target }: Environment,
  path: string,
  locations: readonly ArchiveLocation[],
): Problem[] {
  const [own, source] = locations.filter((location) => !credentialsSecretOf(location));
  if (!own || source?.store.kind !== own.store.kind) return [];
  const identity = identityOf(own.store);
  if (!identity || identity.value === identityOf(source.store)?.value) return [];
  const [managed, named] = usesPodIdentity(target, own) ? [own, source] : [source, own];
  if (usesPodIdentity(target, managed)) {
    // EKS prefers an association, so the named role would never be used.
    const fault =
      `would reach ${managed.storeName} with a role that Pulumi makes and ${named.storeName} ` +
      'with the role that this store names, but a ServiceAccount has only one';
    const fix = `give both stores the same "iamRole", or read ${source.storeName} with a Secret`;
    return [{ path, message: `${fault}; ${fix}` }];
  }
  const fault = `has one identity, the ${identity.setting} of ${own.storeName}`;
  const message = `${fault}; let that read ${source.storeName} too, or read it with a Secret`;
  return [{ path, message, warning: true }];
}

function accessProblems(
  environment: Environment,
  path: string,
  locations: readonly ArchiveLocation[],
  setting?: string,
): Problem[] {
  const problems = locations.flatMap((location): Problem[] => {
    const { store, storeName, credentialsSecret } = location;
    if (store.kind === 'in-cluster' && credentialsSecret) {
      const fault = `is not used, since the store ${storeName} makes its own keys; remove it`;
      return [{ path, message: `credentialsSecret ${show(credentialsSecret)} ${fault}` }];
    }
    if (location.lacksReadOnly) {
      const fault = "would get credentials that can erase another namespace's backups";
      return [{ path, message: `${fault}; ${readOnlyFix(location, setting)}` }];
    }
    const fix = missingAccess(environment, location);
    return refuseIf(fix, `stores.${storeName}`, `has no credentials; ${fix}`);
  });
  return [...problems, ...twoIdentities(environment, path, locations)];
}

function sharedInCluster(environment: Environment, name: string, store: Store): Problem[] {
  if (store.kind !== 'in-cluster' || store.shared) return [];
  const writers = writersOf(environment, name).filter(
    ({ bucket = store.bucket }) => bucket === store.bucket,
  );
  const namespaces = [...new Set(writers.map(({ namespace }) => namespace))].sort();
  if (namespaces.length < 2 || !writers.some(({ engine }) => engine === 'postgres')) return [];
  const fault =
    `is written from the namespaces ${list(namespaces)}, and SeaweedFS lets a database that may prune ` +
    "its own backups delete the others' too";
  const fix = 'give each namespace a store of its own, or accept that with "shared: true"';
  return [{ path: `stores.${name}`, message: `${fault}; ${fix}` }];
}

/** A snapshot holds its source's users, so the copy's root password opens the source too. */
function copiedRootPasswords({ etcd }: Environment): Problem[] {
  return Object.entries(etcd).flatMap(([name, { copyOf, auth, namespace }]) => {
    const source = copyOf && etcd[copyOf.etcd];
    if (!source?.auth || source.namespace === namespace) return [];
    if (!auth || auth.rootPassword !== 'generated') return [];
    const fault = `would bring the root password of ${copyOf?.etcd} into the namespace ${namespace}`;
    const fix = `put the copy in ${source.namespace}, or name that password as "rootPassword: { secret }"`;
    return [{ path: `etcd.${name}.auth`, message: `${fault}; ${fix}` }];
  });
}

export function checkCredentials({ environment, replicas }: Rendering): Problem[] {
  return withoutRepeats([
    ...copiedRootPasswords(environment),
    ...Object.entries(environment.stores).flatMap(([name, store]) => [
      ...contradictions(environment, name, store),
      ...sameForReading(name, store),
      ...sharedInCluster(environment, name, store),
    ]),
    ...Object.entries(environment.databases).flatMap(([name, { copyOf }]) => {
      const setting = `${copyOf ? 'copyOf' : 'standbyOf.archive'}.credentialsSecret`;
      const locations = locationsOf(environment, name);
      return accessProblems(environment, `databases.${name}`, locations, setting);
    }),
    ...replicas.flatMap((replica) => {
      const { locations } = replicaUser(environment, replica);
      if (isFromWorklist(replica)) return accessProblems(environment, 'worklist.source', locations);
      const setting = `source${'archive' in replica.source ? '.archive' : ''}.credentialsSecret`;
      return accessProblems(environment, replica.path, locations, setting);
    }),
  ]);
}

const AT = 'spec.configuration';

const credentials: Rule<ObjectStore> = ({ spec: { configuration } }) => {
  const kinds = ['s3Credentials', 'googleCredentials', 'azureCredentials'] as const;
  const { s3Credentials: s3, googleCredentials: google } = configuration;
  const keys = [s3?.accessKeyId, s3?.secretAccessKey].filter(Boolean).length;
  return [
    ...when(
      kinds.filter((kind) => configuration[kind]).length !== 1,
      AT,
      `needs exactly one of ${list(kinds)}; change the store instead`,
    ),
    ...when(
      s3 && keys !== (s3.inheritFromIAMRole ? 0 : 2),
      `${AT}.s3Credentials`,
      'needs either both keys or inheritFromIAMRole; change the store instead',
    ),
    ...when(
      google && !google.gkeEnvironment === !google.applicationCredentials,
      `${AT}.googleCredentials`,
      'needs either applicationCredentials or gkeEnvironment; change the store instead',
    ),
  ];
};

const settings: Rule<ObjectStore> = ({ spec: { configuration, ...spec } }) => [
  ...when(
    configuration.serverName !== undefined,
    `${AT}.serverName`,
    'is refused by the plugin, since each Cluster names its own archive; remove it',
  ),
  ...when(
    spec.instanceSidecarConfiguration?.additionalContainerArgs?.some((argument) =>
      argument.startsWith('--log-level'),
    ),
    'spec.instanceSidecarConfiguration.additionalContainerArgs',
    'may not hold --log-level; use "logLevel" beside it',
  ),
  ...warnWhen(
    configuration.endpointURL &&
      !isAmazonS3(configuration.endpointURL) &&
      (configuration.wal?.encryption ?? configuration.data?.encryption),
    `${AT}.${configuration.wal?.encryption ? 'wal' : 'data'}.encryption`,
    'makes every upload fail on an S3 server without a key service; check that yours has one',
  ),
];

const SIDECAR_LIMIT = 'spec.instanceSidecarConfiguration.resources.limits.memory';
/** What a base backup of even a small database has been seen to take. */
const SIDECAR_PEAK = 256 * 2 ** 20;

const sidecarMemory: Rule<ObjectStore> = (store) => {
  const limit = textAt(store, SIDECAR_LIMIT);
  return warnWhen(
    (quantity(limit) || Infinity) <= SIDECAR_PEAK,
    SIDECAR_LIMIT,
    `${show(limit)} is enough for WAL, but the sidecar is killed for memory during a base ` +
      'backup or a restore, while the Cluster stays ready; use 512Mi or more',
  );
};

export const checkObjectStores = checkEach(KINDS.objectStore, objectStore, [
  credentials,
  settings,
  sidecarMemory,
]);
