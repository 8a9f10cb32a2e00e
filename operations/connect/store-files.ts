import { valueAt } from '../../core/path';
import { podSnapshotStores } from '../etcd/store/pod-snapshot-stores';
import { runInStore } from '../postgres/archive/pod-archives';
import type { TaskSession } from '../runtime/task-pod';
import { ownFolder, ownStore } from '../secrets/store-location';
import { isEtcd } from '../session/plan';
import { FILES_PER_CALL, type StoreFiles } from '../session/store-files';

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
read, found = request["read"], {}
there = sorted(key[len(folder) :] for key in cloud.list_bucket(folder)) if read and cloud.bucket_exists else []
if isinstance(read, dict):
    read = [name for name in there if read["after"] < name < read["before"]][:${FILES_PER_CALL}]
for name in set(read).intersection(there):
    cloud.download_file(folder + name, "/tmp/file", None)
    found[name] = open("/tmp/file", errors="replace").read()
print("LISTINGS " + json.dumps(found))
`;

export function podStoreFiles(session: TaskSession): StoreFiles {
  return (plan, read, write) => {
    if (isEtcd(plan)) return podSnapshotStores(session)(plan, ownFolder(plan)).files(read, write);
    const store = ownStore(plan);
    // A bucket's policy may refuse an upload that does not ask for it.
    const encryption = valueAt(store, ['spec', 'configuration', 'wal', 'encryption']);
    const request = { read, write, encryption };
    return runInStore(session, plan, store.metadata.name, FILES_SCRIPT, request);
  };
}
