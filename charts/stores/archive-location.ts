import { fitName, shortHash } from '../../core/names';
import { type DeclaredReplica, isFromWorklist } from '../plans/declared-replica';
import { givenAccount } from '../schema/adopted';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { kindOf, type Store } from '../schema/store';
import type { Template } from '../schema/template';
import { isManagedOnEks } from '../store-kinds/s3';

/** A folder of archives, and the Secret that opens it if that is not the store's own. */
export interface ArchiveLocation {
  readonly storeName: string;
  readonly store: Store;
  /** From the root of the bucket. */
  readonly folder: string;
  readonly credentialsSecret?: string;
  /** Where the store's Secrets are, when they must be copied from another namespace. */
  readonly secretsFrom?: string;
  /** The Secret that writes there, when `credentialsSecret` is the one that only reads. */
  readonly insteadOf?: string;
  /** Asks an in-cluster store for keys that only read. */
  readonly readOnly?: boolean;
  /** The only credentials that the file names could write to another namespace's archive. */
  readonly lacksReadOnly?: boolean;
}

/** With the region that it takes from an EKS target. */
export function storeOf({ stores, target }: Environment, name: string): Store {
  const store = entryOf(stores, name);
  return target.kind === 'eks' && store.kind === 's3' && isManagedOnEks(target, store)
    ? { ...store, region: store.region ?? target.region }
    : store;
}

function locate(
  environment: Environment,
  storeName: string,
  ...folders: string[]
): ArchiveLocation {
  const store = storeOf(environment, storeName);
  return { storeName, store, folder: [store.path, ...folders].filter(Boolean).join('/') };
}

/**
 * The folder names the environment and the namespace, so no two databases can share one. An adopted
 * archive stays where it is.
 */
export function ownLocation(environment: Environment, name: string): ArchiveLocation | undefined {
  const { backup, namespace, adopted } = entryOf(environment.databases, name);
  if (!backup) return undefined;
  const folders = adopted?.archive ? [adopted.archive.path] : [environment.name, namespace, name];
  const location = locate(environment, backup.store, ...folders);
  return { ...location, credentialsSecret: backup.credentialsSecret };
}

interface Writer {
  readonly engine: 'postgres' | 'etcd';
  readonly namespace: string;
  /** Given when it uses other keys, or another bucket, than the store's own. */
  readonly credentialsSecret?: Template;
  readonly bucket?: Template;
}

/** The databases and etcd clusters that back up to a store. */
export function writersOf(
  { databases, etcd, etcdStrategies }: Environment,
  storeName: string,
): Writer[] {
  return [
    ...Object.values(databases).flatMap(({ namespace, backup }): Writer[] =>
      backup && backup.store === storeName
        ? [{ engine: 'postgres', namespace, credentialsSecret: backup.credentialsSecret }]
        : [],
    ),
    ...Object.values(etcd).flatMap(({ namespace, backup }): Writer[] => {
      const strategy = backup ? etcdStrategies[backup.strategy] : undefined;
      return strategy?.store === storeName ? [{ engine: 'etcd', namespace, ...strategy.s3 }] : [];
    }),
  ];
}

interface Reader {
  readonly namespace: string;
  /** The keys that the file names for it. */
  readonly credentialsSecret?: string;
  /** Where it writes backups of its own. */
  readonly own?: ArchiveLocation;
}

/**
 * Any pod can mount the Secrets of its namespace and run as its accounts, so credentials that can
 * write never go to another namespace. `home` is the namespace of the source, if it is in this file.
 */
function forReading(
  environment: Environment,
  written: ArchiveLocation,
  { namespace, credentialsSecret, own }: Reader,
  home?: string,
): ArchiveLocation {
  const { store, storeName, folder } = written;
  if (store.kind === 'in-cluster')
    return { store, storeName, folder, credentialsSecret, readOnly: true };
  if (credentialsSecret) return { store, storeName, folder, credentialsSecret };
  const location = { store, storeName, folder, secretsFrom: home === namespace ? undefined : home };
  if (store.readOnlySecret) {
    const insteadOf = credentialsSecretOf(written);
    return { ...location, credentialsSecret: store.readOnlySecret, insteadOf };
  }
  // An account has one identity, and the file gives it this one for its own backups.
  if (own?.storeName === storeName && !credentialsSecretOf(own)) return location;
  const kind = kindOf(store);
  const identity = kind.cloudIdentity?.(store);
  if (identity?.readOnlyStore) return { ...location, store: identity.readOnlyStore };
  const writers =
    home === undefined
      ? writersOf(environment, storeName).flatMap((writer) =>
          writer.credentialsSecret ? [] : writer.namespace,
        )
      : [home];
  if (writers.length === 0 || writers.includes(namespace)) return written;
  // A reader's managed account only reads, and `true` binds no role.
  const cannotWrite =
    identity?.value === true || kind.managedAccounts?.existOn(environment.target, store);
  return cannotWrite && !store.credentialsSecret ? location : { ...location, lacksReadOnly: true };
}

function readDatabase(
  environment: Environment,
  source: string,
  reader: Reader,
): ArchiveLocation | undefined {
  const written = ownLocation(environment, source);
  const { namespace } = entryOf(environment.databases, source);
  return written && forReading(environment, written, reader, namespace);
}

/** What a copy or a standby reads. */
export function sourceLocation(
  environment: Environment,
  name: string,
): ArchiveLocation | undefined {
  const { copyOf, standbyOf, namespace } = entryOf(environment.databases, name);
  const foreign = copyOf?.archive ?? standbyOf?.archive;
  const credentialsSecret = copyOf?.credentialsSecret ?? foreign?.credentialsSecret;
  const reader = { namespace, credentialsSecret, own: ownLocation(environment, name) };
  if (copyOf?.database !== undefined) return readDatabase(environment, copyOf.database, reader);
  const written = foreign && locate(environment, foreign.store, foreign.path);
  return written && forReading(environment, written, reader);
}

export function locationsOf(environment: Environment, name: string): ArchiveLocation[] {
  const locations = [ownLocation(environment, name), sourceLocation(environment, name)];
  return locations.filter((location) => location !== undefined);
}

/** What a replica reads. Nothing for one that pgro restores, or whose source has no backups. */
export function replicaLocation(
  environment: Environment,
  replica: DeclaredReplica,
): ArchiveLocation | undefined {
  const { source, namespace } = replica;
  if ('archive' in source) {
    const { store, path, credentialsSecret } = source.archive;
    const written = locate(environment, store, path);
    const location = forReading(environment, written, { namespace, credentialsSecret });
    // The namespace of a new worklist entry does not exist yet, so its Secret must be copied in.
    const secretsFrom = environment.sync.namespace;
    return isFromWorklist(replica) ? { ...location, secretsFrom } : location;
  }
  if (!('database' in source)) return undefined;
  const { database, credentialsSecret } = source;
  return readDatabase(environment, database, { namespace, credentialsSecret });
}

/** A ServiceAccount, and the places that its pods reach: its own first. */
export interface StoreUser {
  readonly name: string;
  readonly namespace: string;
  readonly locations: readonly ArchiveLocation[];
}

export function databaseUser(environment: Environment, name: string): StoreUser {
  const { namespace, adopted } = entryOf(environment.databases, name);
  const account = givenAccount(adopted) ?? adopted?.cluster ?? name;
  return { name: account, namespace, locations: locationsOf(environment, name) };
}

export function replicaUser(environment: Environment, replica: DeclaredReplica): StoreUser {
  const { name, namespace } = replica;
  const location = replicaLocation(environment, replica);
  return { name, namespace, locations: location ? [location] : [] };
}

export function credentialsSecretOf({
  store,
  credentialsSecret,
}: ArchiveLocation): string | undefined {
  return store.kind === 'in-cluster' ? undefined : (credentialsSecret ?? store.credentialsSecret);
}

export function destinationPath({ store, folder }: ArchiveLocation): string {
  return `${kindOf(store).url(store)}/${folder}`;
}

/** Whether it is reached with a role that Pulumi makes. */
export function usesPodIdentity(target: Environment['target'], location: ArchiveLocation): boolean {
  const { store } = location;
  return store.kind === 's3' && isManagedOnEks(target, store) && !credentialsSecretOf(location);
}

export interface GoogleAccount {
  readonly id: string;
  readonly email: string;
}

/** The Google service account of one that reaches a bucket by Workload Identity. */
export function googleAccountOf(
  environment: Environment,
  { name, namespace, locations }: StoreUser,
): GoogleAccount | undefined {
  const { target } = environment;
  const keyless = locations.some(
    (location) => location.store.kind === 'gcs' && !credentialsSecretOf(location),
  );
  if (target.kind !== 'gke' || !target.project || !keyless) return undefined;
  // Google allows 30 characters, and one project may hold several environments.
  const id = `${fitName(name, 21)}-${shortHash(`${environment.name}/${namespace}/${name}`)}`;
  return { id, email: `${id}@${target.project}.iam.gserviceaccount.com` };
}
