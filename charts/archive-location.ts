import { fitName, shortHash } from '../constructs/names';
import { entryOf } from './checks/references';
import { type DeclaredReplica, isFromWorklist } from './replicas/declared';
import { givenAccount } from './schema/adopted';
import type { Environment } from './schema/environment';
import type { ForeignArchive, Store } from './schema/store';

/** A folder of archives, and the Secret that opens it if that is not the store's own. */
export interface ArchiveLocation {
  readonly storeName: string;
  readonly store: Store;
  /** From the root of the bucket. */
  readonly folder: string;
  readonly credentialsSecret?: string;
  /** Where the store's Secrets are, when they must be copied from another namespace. */
  readonly secretsFrom?: string;
}

function locate(
  environment: Environment,
  storeName: string,
  ...folders: string[]
): ArchiveLocation {
  const store = entryOf(environment.stores, storeName);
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

function foreignLocation(environment: Environment, archive: ForeignArchive): ArchiveLocation {
  const { credentialsSecret } = archive;
  return { ...locate(environment, archive.store, archive.path), credentialsSecret };
}

/** What a copy or a standby reads. */
export function sourceLocation(
  environment: Environment,
  name: string,
): ArchiveLocation | undefined {
  const { copyOf, standbyOf, namespace } = entryOf(environment.databases, name);
  const foreign = copyOf?.archive ?? standbyOf?.archive;
  const source = copyOf?.database;
  const location =
    source === undefined
      ? foreign && foreignLocation(environment, foreign)
      : ownLocation(environment, source);
  if (!location) return undefined;
  if (copyOf?.credentialsSecret)
    return { ...location, credentialsSecret: copyOf.credentialsSecret };
  const home = source === undefined ? namespace : entryOf(environment.databases, source).namespace;
  return home === namespace ? location : { ...location, secretsFrom: home };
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
    const location = foreignLocation(environment, source.archive);
    // Nobody could put a Secret into a namespace that the next list brings.
    const secretsFrom = environment.sync.namespace;
    return isFromWorklist(replica) ? { ...location, secretsFrom } : location;
  }
  if (!('database' in source)) return undefined;
  const location = ownLocation(environment, source.database);
  const home = entryOf(environment.databases, source.database).namespace;
  return location && (home === namespace ? location : { ...location, secretsFrom: home });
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
  const location = replicaLocation(environment, replica);
  return {
    name: replica.name,
    namespace: replica.namespace,
    locations: location ? [location] : [],
  };
}

export function credentialsSecretOf({
  store,
  credentialsSecret,
}: ArchiveLocation): string | undefined {
  return store.kind === 'in-cluster' ? undefined : (credentialsSecret ?? store.credentialsSecret);
}

export function destinationPath({ store, folder }: ArchiveLocation): string {
  const root =
    store.kind === 'azure'
      ? `https://${store.account}.blob.core.windows.net/${store.container}`
      : `${store.kind === 'gcs' ? 'gs' : 's3'}://${store.bucket}`;
  return `${root}/${folder}`;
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
