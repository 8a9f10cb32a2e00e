// Lets a wait for a Cluster go on for as long as one of its pods gets on with its volume.
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { isReady } from '../../../health/common';
import { isInstance } from '../../../health/postgres';
import { JOB_ROLE } from '../../../upstream/cnpg/names';
import type { Claim } from '../../../upstream/kubernetes/objects';
import { segmentNumber } from '../../../upstream/postgres/wal';
import type { Live, LiveCluster } from '../../kubernetes/api';
import { type Amount, Meter } from '../../runtime/meter';
import { Advancing, Pending } from '../../runtime/wait';
import type { VolumeActivity } from '../../session/activity';
import type { Extent } from '../../session/listing';
import type { Session } from '../../session/session';
import { podsOf, primaryOf } from './pods';

const DOING: Readonly<Record<string, string>> = {
  'full-recovery': 'unpacking the backup',
  join: 'cloning a standby',
};

type Work = VolumeActivity & { readonly pod: string; readonly role: string };

function amountOf({ bytes, segment, role }: Work, extent?: Extent): Amount {
  if (!segment || !extent) {
    const doing = segment ? `replaying WAL ${segment}` : (DOING[role] ?? 'filling its volume');
    return { doing, unit: 'bytes', done: bytes, total: DOING[role] ? extent?.bytes : undefined };
  }
  const { segmentBytes, firstSegment, segments } = extent;
  const done = Math.max(segmentNumber(segment, segmentBytes) - firstSegment, 0);
  return { doing: 'replaying WAL', unit: 'segments', done, total: segments };
}

/** No driver says how far it has got with a volume that it makes from a snapshot. */
const FROM_SNAPSHOT_SECONDS = 3600;

async function claimFromSnapshot(
  session: Session,
  cluster: LiveCluster,
): Promise<Live | undefined> {
  const { name, namespace } = cluster.metadata;
  const { bootstrap, backup } = cluster.spec;
  if (!bootstrap?.recovery?.volumeSnapshots && !backup?.volumeSnapshot) return undefined;
  const labels = { [LABELS.cluster]: name };
  const since = session.clock.now().getTime() - FROM_SNAPSHOT_SECONDS * 1000;
  return (await session.api.list<Claim>(KINDS.claim, { namespace, labels })).find(
    ({ metadata, spec, status }) =>
      spec.dataSource &&
      status?.phase === 'Pending' &&
      Date.parse(metadata.creationTimestamp ?? '') > since,
  );
}

async function activityOf(session: Session, cluster: LiveCluster): Promise<Work | undefined> {
  const running = (await podsOf(session, cluster)).filter((it) => it.status?.phase === 'Running');
  const pod =
    running.find(({ metadata }) => metadata.labels?.[JOB_ROLE]) ??
    running.find((it) => isInstance(it) && !isReady(it));
  if (!pod) return undefined;
  const { name, namespace = '', labels = {} } = pod.metadata;
  const activity = await session.activity.ofVolume(
    { name, namespace },
    pod.spec.containers[0]?.name ?? '',
  );
  return activity && { ...activity, pod: name, role: labels[JOB_ROLE] ?? '' };
}

/** Makes a function that turns the reason to wait into the progress of that work, if there is any. */
export function watchProgress(
  session: Session,
  extent?: Extent,
): (cluster: LiveCluster, waiting: Pending) => Promise<Pending> {
  const meter = new Meter(session.clock);
  let [seen, status, replaying]: (string | undefined)[] = [];
  return async (cluster, waiting) => {
    const { reason, advice, hindered } = waiting;
    if (!meter.isDue()) return status ? new Pending(status, reason, advice) : waiting;
    const work = hindered ? undefined : await activityOf(session, cluster);
    if (!work) {
      const claim = await claimFromSnapshot(session, cluster);
      status = claim && `waiting for volume ${claim.metadata.name} to be made from its snapshot`;
      return status ? new Advancing(status, reason, advice) : waiting;
    }
    // pg_basebackup first waits for a spread checkpoint, which this one hurries.
    if (work.role === 'join' && work.bytes < 2 ** 20)
      await session.postgres.checkpoint(primaryOf(cluster));
    const now = JSON.stringify(work);
    const Waiting = now === seen ? Pending : Advancing;
    if (work.segment) replaying = work.pod;
    if (!work.segment && replaying === work.pod) status = 'ending the recovery';
    else if (now !== seen || !status) status = meter.describe(amountOf(work, extent));
    seen = now;
    return new Waiting(status, reason, advice);
  };
}
