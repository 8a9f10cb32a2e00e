// Lets a wait for a Backup go on for as long as Barman reads, or the WAL that it waits for leaves.
import { textAt } from '../../../core/path';
import type { Backup } from '../../../upstream/kubernetes/objects';
import { Meter } from '../../runtime/meter';
import { Advancing, Pending } from '../../runtime/wait';
import type { Session } from '../../session/session';

/** Makes a function that turns the reason to wait into the progress of a running Backup. */
export function watchBackup({
  activity,
  clock,
}: Session): (running: Backup | undefined, waiting: Pending) => Promise<Pending> {
  const meter = new Meter(clock);
  let last: { bytes: number; unarchived: number; status: string } | undefined;
  return async (running, waiting) => {
    const { reason, advice } = waiting;
    const name = textAt(running, 'status.instanceID.podName');
    if (!running || !name) return waiting;
    const { namespace = '' } = running.metadata;
    const now = meter.isDue() ? await activity.ofBackup({ name, namespace }) : undefined;
    const isReading = now && now.bytes !== last?.bytes;
    if (!now || (last && !isReading && now.unarchived >= last.unarchived))
      return last ? new Pending(last.status, reason, advice) : waiting;
    const doing = `backup ${running.metadata.name}`;
    const status = isReading
      ? meter.describe({ doing, unit: 'bytes', done: now.bytes, total: now.totalBytes })
      : `${doing}: waiting for ${now.unarchived} files of WAL to be archived`;
    last = { ...now, status };
    return new Advancing(status, reason, advice);
  };
}
