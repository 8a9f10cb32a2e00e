import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { StoreOwner } from '../../charts/plans/store-owner';
import { folderIdentity } from '../../charts/stores/snapshot-folder';
import { UserError } from '../../core/problem';
import { writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import type { SnapshotFolder } from '../../upstream/etcd/etcd-manifest';
import type { ObjectStore } from '../../upstream/kubernetes/objects';
import { isEtcd, type Plan, plannedCluster, plannedStore } from '../session/plan';

export function ownStore(plan: StoreOwner): ObjectStore {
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
