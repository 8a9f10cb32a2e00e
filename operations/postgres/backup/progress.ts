// Lets a wait for a Backup go on for as long as Barman reads, or the WAL that it waits for leaves.
import { takesSnapshots } from '../../../constructs/postgres/volume-snapshots';
import { plural } from '../../../core/problem';
import type { Backup } from '../../../upstream/kubernetes/objects';
import type { Live } from '../../kubernetes/api';
import { Meter } from '../../runtime/meter';
import { Advancing, Pending } from '../../runtime/wait';
import type { Session } from '../../session/session';
import { isStuck } from './snapshots/take';

/** Makes a function that turns the reason to wait into the progress of a running Backup. */
export function watchBackup({
  activity,
  clock,
}: Session): (running: Live<Backup> | undefined, waiting: Pending) => Promise<Pending> {
  const meter = new Meter(clock);
  let last: { bytes: number; unarchived: number; status: string } | undefined;
  return async (running, waiting) => {
    const { reason, advice } = waiting;
    if (running && takesSnapshots(running)) {
      // No driver says how far its upload has got.
      const status = `${waiting.status}, behind snapshot ${running.metadata.name}`;
      const Waiting =
        running.status?.phase === 'finalizing' && !isStuck(running, clock.now())
          ? Advancing
          : Pending;
      return new Waiting(status, reason, advice);
    }
    const name = running?.status?.instanceID?.podName;
    if (!running || !name) return waiting;
    const { namespace = '' } = running.metadata;
    const now = meter.isDue() ? await activity.ofBackup({ name, namespace }) : undefined;
    const isReading = now && now.bytes !== last?.bytes;
    if (!now || (last && !isReading && now.unarchived >= last.unarchived))
      return last ? new Pending(last.status, reason, advice) : waiting;
    const doing = `backup ${running.metadata.name}`;
    // As its uploaders end, what they have read is added to its own count.
    const isAtEnd = now.bytes > now.totalBytes || now.bytes < (last?.bytes ?? 0);
    const status =
      isReading && !isAtEnd
        ? meter.describe({ doing, unit: 'bytes', done: now.bytes, total: now.totalBytes })
        : `${doing}: ending, with ${plural(now.unarchived, 'file')} of WAL to be archived`;
    last = { ...now, status };
    return new Advancing(status, reason, advice);
  };
}
