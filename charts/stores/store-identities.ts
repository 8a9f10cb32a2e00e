// Who may do what in an in-cluster store.
import { type StoreIdentity, storeIdentity } from '../../constructs/base/store-identity';
import type { DeclaredReplica } from '../plans/declared-replica';
import type { Environment } from '../schema/environment';
import { archiveIdentity } from '../store-kinds/in-cluster';
import { locationsOf, replicaLocation } from './archive-location';
import type { ResolvedEtcd } from './etcd-history';
import { etcdIdentityName, type SnapshotPlace } from './snapshot-folder';

function etcdIdentity({ name, backup, places }: ResolvedEtcd, store: string): StoreIdentity[] {
  const folders = (found: readonly SnapshotPlace[]): { bucket: string; folder: string }[] =>
    found
      .filter(({ storeName }) => storeName === store)
      .map(({ folder: { bucket, prefix } }) => ({ bucket, folder: prefix }));
  const reads = folders(places);
  const [writes] = folders(backup ? [backup] : []);
  return reads.length > 0 ? [storeIdentity(etcdIdentityName(name), { reads, writes })] : [];
}

export function storeUsers(
  environment: Environment,
  { name, bucket }: { readonly name: string; readonly bucket: string },
  etcd: readonly ResolvedEtcd[],
  replicas: readonly DeclaredReplica[],
): { identities: StoreIdentity[]; buckets: string[] } {
  const locations = [
    ...Object.keys(environment.databases).flatMap((key) => locationsOf(environment, key)),
    ...replicas.flatMap((replica) => replicaLocation(environment, replica) ?? []),
  ].filter(({ storeName }) => storeName === name);
  const identities = [
    // Every archive has keys for reading from the start, so that a new drill restarts nothing.
    ...locations.flatMap((location) => [
      archiveIdentity(bucket, location),
      archiveIdentity(bucket, { ...location, readOnly: true }),
    ]),
    ...etcd.flatMap((cluster) => etcdIdentity(cluster, name)),
  ];
  const buckets = etcd.flatMap(({ backup }) =>
    backup?.storeName === name ? [backup.folder.bucket] : [],
  );
  const byName = new Map(identities.map((identity) => [identity.name, identity]));
  return {
    identities: [...byName.keys()].sort().flatMap((key) => byName.get(key) ?? []),
    buckets: [...new Set([bucket, ...buckets])].sort(),
  };
}
