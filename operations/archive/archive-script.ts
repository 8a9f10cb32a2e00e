/**
 * Runs in the plugin's sidecar image, which has Python and Barman but no shell. No Barman command
 * lists WAL, so this uses its internal catalog; the end-to-end tests pin that to the image.
 */
export const ARCHIVE_SCRIPT = String.raw`
import json, re, sys
from datetime import timezone
from barman.clients import cloud_backup_list, cloud_walrestore
from barman.cloud import CloudBackupCatalog
from barman.cloud_providers import get_cloud_interface

request = json.loads(sys.argv[1])
options = request["options"] + [request["url"]]
cloud = get_cloud_interface(cloud_backup_list.parse_arguments(options + ["unused"]))


def moment(time):
    return time.astimezone(timezone.utc).isoformat(" ", "microseconds")


def uploaded(key):
    try:
        if hasattr(cloud, "s3"):
            return moment(cloud.s3.Object(cloud.bucket_name, key).last_modified)
        if hasattr(cloud.container_client, "get_blob"):
            return moment(cloud.container_client.get_blob(key).updated)
        blob = cloud.container_client.get_blob_client(key)
        return moment(blob.get_blob_properties().last_modified)
    except Exception:
        return None


def describe(backup):
    return {
        "id": backup.backup_id,
        "beginWal": backup.begin_wal,
        "endWal": backup.end_wal,
        "endLsn": backup.end_xlog,
        "endTime": moment(backup.end_time),
        "systemId": str(backup.systemid),
        "major": backup.version // 10000,
        "segmentBytes": backup.xlog_segment_size,
        "bytes": getattr(backup, "cluster_size", None),
    }


def runs(paths, segment_bytes):
    found = []
    previous = None
    for name in sorted(name for name in paths if re.fullmatch("[0-9A-F]{24}", name)):
        number = int(name[8:16], 16) * (2**32 // segment_bytes) + int(name[16:], 16)
        if previous == (name[:8], number - 1):
            found[-1]["last"] = name
        else:
            found.append({"first": name, "last": name})
        previous = (name[:8], number)
    for run in found[-50:]:
        run["uploaded"] = uploaded(paths[run["last"]])
    return found


def newest_history(server, paths):
    name = max((name for name in paths if name.endswith(".history")), default=None)
    if name is None:
        return None
    try:
        cloud_walrestore.main(options + [server, name, "/tmp/" + server + name])
    except SystemExit as stop:
        if stop.code:
            raise
    return {"timeline": int(name[:8], 16), "text": open("/tmp/" + server + name).read()}


def keys(catalog):
    for folder in (catalog.prefix, catalog.wal_prefix):
        yield from (key for key in cloud.list_bucket(folder + "/", delimiter="") if key[-1] != "/")


def listing(server):
    if not cloud.bucket_exists:
        return {"serverName": server, "empty": True, "backups": [], "wal": [], "neighbours": []}
    catalog = CloudBackupCatalog(cloud, server)
    everything = catalog.get_backup_list().values()
    backups = [describe(backup) for backup in everything if backup.status == "DONE"]
    backups.sort(key=lambda backup: backup["endTime"])
    paths = catalog.get_wal_paths()
    folder = cloud.path.rstrip("/") + "/" if cloud.path else ""
    return {
        "serverName": server,
        "empty": next(keys(catalog), None) is None,
        "backups": backups,
        "wal": runs(paths, backups[-1]["segmentBytes"] if backups else 2**24),
        "neighbours": [key.split("/")[-2] for key in cloud.list_bucket(folder) if key[-1] == "/"],
        "history": newest_history(server, paths),
    }


if not cloud.test_connectivity():
    sys.exit("the store cannot be reached")
if request["erase"] and cloud.bucket_exists:
    for server in request["servers"]:
        cloud.delete_objects(list(keys(CloudBackupCatalog(cloud, server))))
print("LISTINGS " + json.dumps([listing(server) for server in request["servers"]]))
`;
