/** Connects to the store that the request names. */
export const OPEN_STORE = String.raw`
import itertools, json, os, re, sys
from datetime import datetime, timezone
from barman.clients import cloud_backup_list, cloud_walrestore
from barman.cloud import CloudBackupCatalog
from barman.cloud_providers import get_cloud_interface

request = json.loads(sys.argv[1])
options = request["options"] + [request["url"]]
cloud = get_cloud_interface(cloud_backup_list.parse_arguments(options + ["unused"]))
if request.get("encryption"):
    cloud.encryption = request["encryption"]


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
`;

/**
 * Runs in the plugin's sidecar image, which has Python and Barman but no shell. No Barman command
 * lists WAL, so this uses its internal catalog; the end-to-end tests pin that to the image.
 */
export const ARCHIVE_SCRIPT = String.raw`${OPEN_STORE}
from urllib.parse import quote, unquote
import io

# Beside Barman's own "keep": that one is ours, and this holds the value to give back to it.
KEPT_BY_US = "keelson-restore-v1"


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
        "tablespaces": [space.name for space in backup.tablespaces or []],
    }


def has_files(backup, stored):
    # A large tar goes on in data_0001.tar and so on.
    names = stored.get(backup.backup_id, [])
    for stem in ["data"] + [str(space.oid) for space in backup.tablespaces or []]:
        found = (re.fullmatch(stem + r"(?:_(\d+))?\.tar(?:\.\w+)?", name) for name in names)
        parts = {int(match[1] or 0) for match in found if match}
        if not parts or parts != set(range(len(parts))):
            return False
    return True


def backup_files(catalog):
    stored = {}
    for key in cloud.list_bucket(catalog.prefix + "/", delimiter=""):
        backup_id, _, name = key[len(catalog.prefix) + 1 :].partition("/")
        stored.setdefault(backup_id, []).append(name)
    return stored


def finished(catalog):
    done = [backup for backup in catalog.get_backup_list().values() if backup.status == "DONE"]
    return sorted(done, key=lambda backup: backup.end_time)


def fetch(server, name):
    path = "/tmp/" + server + name
    try:
        cloud_walrestore.main(options + ["--no-partial", server, name, path])
    except SystemExit as stop:
        if stop.code:
            raise
    with open(path, "rb") as file:
        content = file.read()
    os.remove(path)
    return content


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
    return {"timeline": int(name[:8], 16), "text": fetch(server, name).decode()}


def points_folder(catalog):
    return os.path.join(os.path.dirname(catalog.prefix), "points-v1")


def points(catalog):
    """Each is an empty file whose name says it all, so that listing them reads none."""
    names = (os.path.basename(key) for key in cloud.list_bucket(points_folder(catalog) + "/"))
    found = (re.fullmatch(r"(\w{24})_([0-9A-F]+)-([0-9A-F]+)_([-.\dT]+Z)_(.+)", name) for name in names)
    return [
        {"segment": it[1], "lsn": it[2] + "/" + it[3], "time": it[4][:11] + it[4][11:].replace("-", ":"), "name": unquote(it[5])}
        for it in found
        if it
    ]


def keys(catalog):
    for folder in (catalog.prefix, catalog.wal_prefix, points_folder(catalog)):
        yield from (key for key in cloud.list_bucket(folder + "/", delimiter="") if key[-1] != "/")


def listing(server):
    if not cloud.bucket_exists:
        return {"serverName": server, "empty": True, "backups": [], "wal": [], "neighbours": []}
    catalog = CloudBackupCatalog(cloud, server)
    done = finished(catalog)
    stored = backup_files(catalog)
    backups = [describe(backup) for backup in done if has_files(backup, stored)]
    lacking = [backup.backup_id for backup in done if not has_files(backup, stored)]
    paths = catalog.get_wal_paths()
    folder = cloud.path.rstrip("/") + "/" if cloud.path else ""
    return {
        "serverName": server,
        "empty": next(keys(catalog), None) is None,
        "backups": backups,
        "incomplete": sorted(lacking + catalog.unreadable_backups),
        "wal": runs(paths, backups[-1]["segmentBytes"] if backups else 2**24),
        "neighbours": [key.split("/")[-2] for key in cloud.list_bucket(folder) if key[-1] == "/"],
        "points": points(catalog),
        "history": newest_history(server, paths),
    }


def erase(catalog, _change):
    cloud.delete_objects(list(keys(catalog)))


def discard(catalog, change):
    if not backup_files(catalog):
        erase(catalog, change)


def keep(catalog, change):
    notes, wanted = catalog.annotation_manager, change.get("backup")
    ours = [id for id, names in backup_files(catalog).items() if "annotations/" + KEPT_BY_US in names]
    if wanted:
        if wanted not in ours:
            notes.put_annotation(wanted, KEPT_BY_US, catalog.get_keep_target(wanted) or "nokeep")
        catalog.keep_backup(wanted, "full")
    for id in set(ours) - {wanted}:
        before = notes.get_annotation(id, KEPT_BY_US)
        if before in catalog.supported_targets:
            catalog.keep_backup(id, before)
        elif catalog.should_keep_backup(id):
            catalog.release_keep(id)
        notes.delete_annotation(id, KEPT_BY_US)


def complete(catalog, change):
    done = finished(catalog)
    if not done:
        return
    other = CloudBackupCatalog(cloud, change["from"])
    lacking = set(other.get_wal_paths()) - set(catalog.get_wal_paths())
    later = sorted(name for name in lacking if len(name) == 24 and name >= done[-1].begin_wal)
    for _timeline, names in itertools.groupby(later, lambda name: name[:8]):
        for name in names:
            # The first page of a segment names its system. The new system's WAL follows the old's.
            system = int.from_bytes(fetch(other.server_name, name)[24:32], sys.byteorder)
            if str(system) != str(done[-1].systemid):
                break
            key = other.get_wal_paths()[name]
            cloud.download_file(key, "/tmp/segment", None)
            with open("/tmp/segment", "rb") as file:
                cloud.upload_fileobj(file, catalog.wal_prefix + key[len(other.wal_prefix) :])


def mark(catalog, change):
    point = change["point"]
    words = [point["segment"], point["lsn"].replace("/", "-"), point["time"].replace(":", "-")]
    name = "_".join(words + [quote(point["name"], safe="")])
    cloud.upload_fileobj(io.BytesIO(), points_folder(catalog) + "/" + name)


CHANGES = {"erase": erase, "discard": discard, "keep": keep, "complete": complete, "mark": mark}

if not cloud.test_connectivity():
    sys.exit("the store cannot be reached")
if "change" in request and cloud.bucket_exists:
    for server in request["servers"]:
        CHANGES[request["change"]["do"]](CloudBackupCatalog(cloud, server), request["change"])
print("LISTINGS " + json.dumps([listing(server) for server in request["servers"]]))
`;
