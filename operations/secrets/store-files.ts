// Small files beside a database's archives, or beside an etcd cluster's snapshots.
import { UserError } from '../../charts/problem';
import { folderIdentity } from '../../charts/snapshot-folder';
import { writtenArchive } from '../../constructs/cluster-manifest';
import type { Labels } from '../../constructs/manifest';
import type { ObjectStoreManifest } from '../../constructs/object-store';
import { runInStore } from '../archive/pod-archives';
import type { TaskSession } from '../cluster/task-pod';
import { podSnapshotStores } from '../etcd/store/pod-snapshot-stores';
import { plannedCluster, plannedStore } from '../plan';
import { isEtcd, type Plan } from '../restore/subject';
import { valueAt } from '../../charts/schema/issues';
import type { DatabasePlan } from '../../charts/rendering';
import type { EtcdPlan } from '../../charts/etcd-plan';
import type { SnapshotFolder } from '../../constructs/etcd-manifest';

/** Writes, and then returns those of `read` that exist. A store that cannot be read throws. */
export type StoreFiles = (plan: Plan, read: readonly string[], write: Labels) => Promise<Labels>;

const FILES_SCRIPT = String.raw`
import io, json, sys
from barman.clients import cloud_backup_list
from barman.cloud_providers import get_cloud_interface

request = json.loads(sys.argv[1])
arguments = request["options"] + [request["url"], "unused"]
cloud = get_cloud_interface(cloud_backup_list.parse_arguments(arguments))
folder = cloud.path.rstrip("/") + "/" if cloud.path else ""
if hasattr(cloud, "s3"):
    cloud.encryption = request.get("encryption")

if not cloud.test_connectivity():
    sys.exit("the store cannot be reached")
for name, text in request["write"].items():
    cloud.setup_bucket()
    cloud.upload_fileobj(io.BytesIO(text.encode()), folder + name)
# Without a listing, S3 may answer for a missing file as it does for a forbidden one.
there = set(cloud.list_bucket(folder)) if cloud.bucket_exists else set()
found = {}
for name in request["read"]:
    if folder + name in there:
        cloud.download_file(folder + name, "/tmp/file", None)
        found[name] = open("/tmp/file", errors="replace").read()
print("LISTINGS " + json.dumps(found))
`;

function ownStore(plan: DatabasePlan): ObjectStoreManifest {
  return plannedStore(plan, writtenArchive(plannedCluster(plan))?.objectStore ?? plan.name);
}

function ownFolder({ name, snapshots }: EtcdPlan): SnapshotFolder {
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

export function podStoreFiles(session: TaskSession): StoreFiles {
  return (plan, read, write) => {
    if (isEtcd(plan)) return podSnapshotStores(session)(plan, ownFolder(plan)).files(read, write);
    const store = ownStore(plan);
    // A bucket's policy may refuse an upload that does not ask for it.
    const encryption = valueAt(store, ['spec', 'configuration', 'wal', 'encryption']);
    return runInStore(session, plan, store.metadata.name, FILES_SCRIPT, {
      read,
      write,
      encryption,
    });
  };
}
