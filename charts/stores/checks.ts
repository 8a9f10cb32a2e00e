import { KINDS } from '../../core/kinds';
import { list, type Problem, show } from '../../core/problem';
import { checkEach, type Rule, warnWhen, when } from '../checks/rendered';
import { type ObjectStore, objectStore } from '../checks/views';
import { isFromWorklist } from '../plans/declared-replica';
import type { Rendering } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import type { Store } from '../schema/store';
import {
  type ArchiveLocation,
  credentialsSecretOf,
  locationsOf,
  replicaUser,
} from './archive-location';

/** The setting by which a pod reaches the store without keys, and its value. */
function keyless(store: Store): readonly [setting: string, value?: string | true] {
  if (store.kind === 'azure') return ['clientId', store.clientId];
  return ['iamRole', store.kind === 's3' ? store.iamRole : undefined];
}

const READ_ONLY_IDENTITY = { s3: 'readOnlyRole', azure: 'readOnlyClientId' } as const;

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
  const { kind } = store;
  const identity = kind === 's3' || kind === 'azure' ? ` or "${READ_ONLY_IDENTITY[kind]}"` : '';
  const own = setting ? `, or name a Secret of its namespace in ${setting}` : '';
  return `give stores.${storeName} a "readOnlySecret"${identity} that only lists and reads${own}`;
}

function contradictions(name: string, store: Store): Problem[] {
  if (store.kind !== 's3' && store.kind !== 'azure') return [];
  const [setting, identity] = keyless(store);
  const problems: Problem[] = [];
  if (identity && store.credentialsSecret) {
    const message = 'cannot go with "credentialsSecret", which would win; remove one of them';
    problems.push({ path: `stores.${name}.${setting}`, message });
  }
  if (store.kind === 'azure' && store.keys) {
    const ways = ['connectionString', 'storageKey', 'storageSasToken'] as const;
    if (ways.filter((way) => store.keys?.[way]).length > 1) {
      problems.push({
        path: `stores.${name}.keys`,
        message: `has more than one of ${list(ways)}; keep one`,
      });
    }
  }
  return problems;
}

function missingAccess({ target }: Environment, location: ArchiveLocation): string | undefined {
  const { store } = location;
  if (store.kind === 'in-cluster' || credentialsSecretOf(location)) return undefined;
  if (store.kind === 'gcs') {
    if (target.kind === 'gke' && target.project) return undefined;
    return 'give "credentialsSecret", or for Workload Identity a target of kind "gke" with a "project"';
  }
  const [setting, identity] = keyless(store);
  return identity ? undefined : `give "credentialsSecret" or "${setting}"`;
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
      const message = `credentialsSecret ${show(credentialsSecret)} ${fault}`;
      return [{ path, message }];
    }
    if (location.lacksReadOnly) {
      const fault = "would get credentials that can erase another namespace's backups";
      return [{ path, message: `${fault}; ${readOnlyFix(location, setting)}` }];
    }
    const fix = missingAccess(environment, location);
    return fix ? [{ path: `stores.${storeName}`, message: `has no credentials; ${fix}` }] : [];
  });
  const [own, source] = locations.filter((location) => !credentialsSecretOf(location));
  if (own && source?.store.kind === own.store.kind) {
    const [setting, identity] = keyless(own.store);
    if (identity !== keyless(source.store)[1]) {
      const fault = `has one identity, the ${setting} of ${own.storeName}`;
      const message = `${fault}; let that read ${source.storeName} too, or read it with a Secret`;
      problems.push({ path, message, warning: true });
    }
  }
  return problems;
}

function sharedInCluster(
  { databases, etcd, etcdStrategies }: Environment,
  name: string,
  store: Store,
): Problem[] {
  if (store.kind !== 'in-cluster' || store.shared) return [];
  const pruning = Object.values(databases).filter(({ backup }) => backup && backup.store === name);
  const beside = Object.values(etcd).filter(({ backup }) => {
    const strategy = backup ? etcdStrategies[backup.strategy] : undefined;
    return strategy?.store === name && (strategy.s3.bucket ?? store.bucket) === store.bucket;
  });
  const namespaces = [...new Set([...pruning, ...beside].map(({ namespace }) => namespace))].sort();
  if (pruning.length === 0 || namespaces.length < 2) return [];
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
  const problems = [
    ...copiedRootPasswords(environment),
    ...Object.entries(environment.stores).flatMap(([name, store]) => [
      ...contradictions(name, store),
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
  ];
  return [...new Map(problems.map((found) => [found.path + found.message, found])).values()];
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
    configuration.endpointURL && (configuration.wal?.encryption ?? configuration.data?.encryption),
    `${AT}.${configuration.wal?.encryption ? 'wal' : 'data'}.encryption`,
    'makes every upload fail on an S3 server without a key service; check that yours has one',
  ),
];

export const checkObjectStores = checkEach(KINDS.objectStore, objectStore, [credentials, settings]);
