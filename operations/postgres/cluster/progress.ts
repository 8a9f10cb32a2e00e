// Lets a wait for a Cluster go on for as long as one of its pods gets on with its volume.
import { isReady } from '../../../health/common';
import { isInstance } from '../../../health/postgres';
import { JOB_ROLE } from '../../../upstream/cnpg/names';
import { segmentNumber } from '../../../upstream/postgres/wal';
import type { LiveCluster } from '../../kubernetes/api';
import { type Amount, Meter } from '../../runtime/meter';
import { Advancing, Pending } from '../../runtime/wait';
import type { VolumeActivity } from '../../session/activity';
import type { Extent } from '../../session/listing';
import type { Session } from '../../session/session';
import { podsOf } from './pods';

const DOING: Readonly<Record<string, string>> = {
  'full-recovery': 'unpacking the backup',
  join: 'cloning a standby',
};

function amountOf({ bytes, segment }: VolumeActivity, role: string, extent?: Extent): Amount {
  if (!segment || !extent) {
    const doing = segment ? `replaying WAL ${segment}` : (DOING[role] ?? 'filling its volume');
    return { doing, unit: 'bytes', done: bytes, total: DOING[role] ? extent?.bytes : undefined };
  }
  const { segmentBytes, firstSegment, segments } = extent;
  const done = Math.max(segmentNumber(segment, segmentBytes) - firstSegment, 0);
  return { doing: 'replaying WAL', unit: 'segments', done, total: segments };
}

/** Makes a function that turns the reason to wait into the progress of that work, if there is any. */
export function watchProgress(
  session: Session,
  extent?: Extent,
): (cluster: LiveCluster, waiting: Pending) => Promise<Pending> {
  const meter = new Meter(session.clock);
  let [seen, status]: (string | undefined)[] = [];
  return async (cluster, waiting) => {
    const { reason, advice, hindered } = waiting;
    if (hindered) return waiting;
    if (!meter.isDue()) return status ? new Pending(status, reason, advice) : waiting;
    const running = (await podsOf(session, cluster)).filter((it) => it.status?.phase === 'Running');
    const pod =
      running.find(({ metadata }) => metadata.labels?.[JOB_ROLE]) ??
      running.find((it) => isInstance(it) && !isReady(it));
    const { name = '', namespace = '', labels = {} } = pod?.metadata ?? {};
    const container = pod?.spec.containers[0]?.name ?? '';
    const activity = pod && (await session.activity.ofVolume({ name, namespace }, container));
    if (!activity) {
      status = undefined;
      return waiting;
    }
    const now = JSON.stringify([name, activity]);
    if (status && now === seen) return new Pending(status, reason, advice);
    status = meter.describe(amountOf(activity, labels[JOB_ROLE] ?? '', extent));
    const Waiting = now === seen ? Pending : Advancing;
    seen = now;
    return new Waiting(status, reason, advice);
  };
}
