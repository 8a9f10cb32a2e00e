// The Python program that reads WAL, in the plugin's sidecar image.
import { OPEN_STORE } from '../archive/archive-script';
import { BACKUP_NAMES_SCRIPT } from './backup-names-script';
import { CATALOG_SCRIPT } from './catalog-script';
import { CHANGES_SCRIPT } from './changes-script';
import { CHECK_SCRIPT } from './check-script';
import { RECORDS_SCRIPT } from './records-script';
import { TRANSACTIONS_SCRIPT } from './transactions-script';

/** All that the program needs of a store. */
const IN_STORE = String.raw`${OPEN_STORE}
import io, tarfile, tempfile
from barman.clients.cloud_compression import decompress_to_file, get_compressor
from barman.cloud import ALLOWED_COMPRESSIONS

archive = CloudBackupCatalog(cloud, request["server"])
wal_paths = archive.get_wal_paths()


def read_segment(name):
    """None if it is gone, and no bytes if it cannot be unpacked. A failed download raises."""
    key = wal_paths.get(name)
    with tempfile.NamedTemporaryFile() as file:
        try:
            cloud.download_file(key, file.name, None)
        except Exception:
            if key and key in cloud.list_bucket(key):
                raise
            return None
        packed, method = file.read(), ALLOWED_COMPRESSIONS.get(os.path.splitext(key)[1])
    if not method:
        return packed
    try:
        unpacked = io.BytesIO()
        decompress_to_file(io.BytesIO(packed), unpacked, method)
        return unpacked.getvalue()
    except (ImportError, MemoryError):
        raise
    except Exception:
        return b""


def uploaded_at(name):
    when = uploaded(wal_paths.get(name))
    return when and int((datetime.fromisoformat(when).timestamp() - 946684800) * 1e6)


def backup_files(backup):
    for first in archive.get_backup_files(archive.get_backup_info(backup)).values():
        for part in [first, *first.additional_files]:
            stream = cloud.remote_open(part.path, get_compressor(part.path.rpartition(".tar")[2][1:]))
            with tarfile.open(fileobj=stream, mode="r|", bufsize=2**16) as tar:
                for member in tar:
                    if member.isfile():
                        yield member.name, member.size, lambda: tar.extractfile(member)
`;

const REPORT = String.raw`
import itertools, time

wal, reported = request["wal"], time.monotonic()


def report(line):
    """It also tells the pod's first process that there is work."""
    global reported
    if time.monotonic() > reported + request["reportSeconds"]:
        reported = time.monotonic()
        print("PROGRESS " + line, file=sys.stderr, flush=True)
        os.utime(os.environ["HOME"])
`;

const MAIN = String.raw`
try:
    job = {"transactions": transactions, "commit": commit, "changes": changes, "check": check}[request["job"]]
    answer = {"result": job(request["query"])}
except (IndexError, struct.error):
    answer = {"refusal": damaged(last_read).args}
except Refusal as refusal:
    answer = {"refusal": refusal.args}
print(json.dumps(answer), flush=True)
# Barman's readers would go on to the end of a backup.
os._exit(0)
`;

export function walScript(store = IN_STORE): string {
  const parts = [RECORDS_SCRIPT, CATALOG_SCRIPT, BACKUP_NAMES_SCRIPT, TRANSACTIONS_SCRIPT];
  return [store, REPORT, ...parts, CHANGES_SCRIPT, CHECK_SCRIPT, MAIN].join('');
}
