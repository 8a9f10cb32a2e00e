// Reads from a pod's files and processes how far its work has got.
import { SIDECAR } from '../../../upstream/cnpg/names';
import { ApiError, type ClusterApi, isGone, isPassing, type PodRef } from '../../kubernetes/api';
import type { Activity, BackupActivity, VolumeActivity } from '../../session/activity';

const VOLUMES = '/var/lib/postgresql';

/**
 * Counts only what stands still when the work does. A server that waits for WAL goes on reading
 * and logging, but opens no other file, and writes no page.
 */
const OF_VOLUME = `
du --summarize --bytes --total --exclude=pg_wal "$1" 2>/dev/null | tail -n 1 | cut -f 1
for process in /proc/[0-9]*; do
  title=$(tr -d '\\0' <"$process/cmdline")
  case $title in
    postgres:*startup*) echo "$title"; readlink "$process"/fd/* | grep '^/' ;;
    postgres:*checkpointer*) grep wchar "$process/io" ;;
    postgres:*'[local] '[ACRV]*) cut -d ' ' -f 14,15 "$process/stat" ;;
  esac
done 2>/dev/null; true`;

/** The sidecar has no shell. Barman's uploaders have its name too, and have read less. */
const OF_BACKUP = `
import glob, json, os, sys

def read_by(process):
    try:
        if b"barman-cloud-backup\\0" in open(process + "/cmdline", "rb").read():
            return int(open(process + "/io").readline().split()[1])
    except OSError:
        pass
    return 0

total = unarchived = 0
for folder, folders, files in os.walk(sys.argv[1]):
    if "pg_wal" in folder:
        unarchived += sum(name.endswith(".ready") for name in files)
        continue
    for name in files:
        try:
            total += os.lstat(os.path.join(folder, name)).st_size
        except OSError:
            pass
read = max(map(read_by, glob.glob("/proc/[0-9]*")))
print(json.dumps({"bytes": read, "totalBytes": total, "unarchived": unarchived}))`;

export class PodActivity implements Activity {
  constructor(
    private readonly api: ClusterApi,
    private readonly volumes = VOLUMES,
  ) {}

  async ofVolume(pod: PodRef, container: string): Promise<VolumeActivity | undefined> {
    const output = await this.ask(pod, container, ['sh', '-c', OF_VOLUME, 'activity']);
    if (!output) return undefined;
    const [bytes, ...rest] = output.split('\n');
    const segment = /^postgres:.* ([0-9A-F]{24})\b/m.exec(output)?.[1];
    // A standby that lacks a segment is "recovering" it and "waiting for" it by turns.
    const other = rest.filter((line) => !line.startsWith('postgres:')).join(' ');
    return { bytes: Number(bytes), segment, other };
  }

  async ofBackup(pod: PodRef): Promise<BackupActivity | undefined> {
    const output = await this.ask(pod, SIDECAR, ['python3', '-c', OF_BACKUP]);
    return output ? (JSON.parse(output) as BackupActivity) : undefined;
  }

  /** The container may have ended since it was seen. */
  private async ask(pod: PodRef, container: string, command: string[]): Promise<string> {
    try {
      const result = await this.api.exec(pod, container, [...command, this.volumes]);
      return result.succeeded ? result.output : '';
    } catch (error) {
      if (error instanceof ApiError && (isPassing(error) || isGone(error))) return '';
      throw error;
    }
  }
}
