import type { EtcdPlan } from '../../charts/etcd-plan';
import { UserError } from '../../charts/problem';
import type { DatabasePlan } from '../../charts/rendering';
import { folderIdentity } from '../../charts/snapshot-folder';
import { writtenArchive } from '../../constructs/cluster-manifest';
import type { SnapshotFolder } from '../../constructs/etcd-manifest';
import type { ObjectStoreManifest } from '../../constructs/object-store';
import { isEtcd, type Plan, plannedCluster, plannedStore } from '../plan';

export function ownStore(plan: DatabasePlan): ObjectStoreManifest {
  return plannedStore(plan, writtenArchive(plannedCluster(plan))?.objectStore ?? plan.name);
}

export function ownFolder({ name, snapshots }: EtcdPlan): SnapshotFolder {
  if (!snapshots)
    throw new UserError(`${name} has no snapshots; name a strategy under its "backup"`);
  return snapshots.folder;
}

/** Equal for as long as the files stay where they are. */
export function placeOf(plan: Plan): string {
  if (isEtcd(plan)) return folderIdentity(ownFolder(plan));
  const { endpointURL, destinationPath } = ownStore(plan).spec.configuration;
  return endpointURL ? `${destinationPath} at ${endpointURL}` : destinationPath;
}
