import { randomBytes } from 'node:crypto';
import { KINDS } from '../../core/manifest';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { hasQuorum } from '../../health/etcd';
import { type SnapshotJob, snapshotKey, snapshotLocation } from '../../upstream/etcd/etcd-manifest';
import type { EtcdCluster, EtcdSnapshot } from '../../upstream/kubernetes/objects';
import { concurrent } from '../journal/history-check';
import { activeRecord, isHistory, type Journal, openJournal } from '../journal/journal';
import { type Live, ref } from '../kubernetes/api';
import { getOrCreate } from '../runtime/ownership';
import type { TaskSession } from '../runtime/task-pod';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { Failure } from '../session/failure';
import type { SnapshotRecord, SnapshotStore } from '../session/snapshot-store';
import type { LiveEtcd } from './member-pods';
import { snapshotOfEarlier, startedAnew } from './same-cluster';

/** The operator's own limit is half an hour. */
const SNAPSHOT_SECONDS = 2000;

/** Unique to the run: the operator would answer a used name with the old snapshot. */
function snapshotName(cluster: string, now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${cluster}-${stamp}-${randomBytes(2).toString('hex')}`;
}

/** When it was asked for, so it has every write from before. Nothing for a name that is not ours. */
export function beganAt(name: string): Date | undefined {
  const stamp = /^.*-(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-\w{4}$/;
  const time = stamp.test(name) ? Date.parse(name.replace(stamp, '$1-$2-$3T$4:$5:$6Z')) : NaN;
  return Number.isNaN(time) ? undefined : new Date(time);
}

function upload(session: TaskSession, job: SnapshotJob, name: string): Promise<Live<EtcdSnapshot>> {
  const manifest = {
    ...KINDS.etcdSnapshot,
    metadata: { name, namespace: job.namespace, labels: { [LABELS.etcd]: job.name } },
    spec: { clusterRef: { name: job.name }, destination: snapshotLocation(job.folder) },
  };
  return waitUntil(session, { seconds: SNAPSHOT_SECONDS }, async () => {
    const live = await getOrCreate<EtcdSnapshot>(session.api, manifest);
    const { phase = 'Pending', conditions } = live.status ?? {};
    const see = `see "kubectl -n ${job.namespace} logs job/${name}-snapshot"`;
    if (phase === 'Failed')
      throw new Failure('BackupFailed', `${conditions?.[0]?.message}; ${see}`);
    return phase === 'Complete'
      ? live
      : new Pending(`waiting for snapshot ${name}`, 'BackupFailed', see);
  });
}

/** Takes a snapshot, reads it back, and only then records it beside its object. */
export async function saveSnapshot(
  session: TaskSession,
  store: SnapshotStore,
  job: SnapshotJob,
  cluster: LiveEtcd,
  marks: Pick<SnapshotRecord, 'startedAnew'> = {},
): Promise<SnapshotRecord> {
  const name = snapshotName(job.name, session.clock.now());
  await retrying(session, () => store.ensureBucket());
  const live = await upload(session, job, name);
  // Its pod may have started late, and a restore to a time must bring back no later write.
  const takenAt = session.clock.now();

  // The operator goes by name, so the record could describe one cluster and the bytes another.
  const now = await retrying(session, () => session.api.get(cluster));
  if (now && now.metadata.uid !== cluster.metadata.uid) {
    const fault = `EtcdCluster ${job.name} was replaced while snapshot ${name} was taken`;
    throw new Failure('BackupFailed', `${fault}, so it does not count; try again`);
  }

  const uri = `s3://${job.folder.bucket}/${snapshotKey(job.folder, name)}`;
  const sent = live.status?.artifact;
  const found = await retrying(session, () => store.examine(name));
  if ('fault' in found || sent?.uri !== uri || sent.checksum !== found.facts.checksum) {
    const fault = 'fault' in found ? found.fault : `the operator sent other bytes, to ${sent?.uri}`;
    throw new Failure(
      'BadSnapshot',
      `${uri} does not count: ${fault}; check the store, and try again`,
    );
  }
  const record: SnapshotRecord = {
    version: 1,
    name,
    uri,
    ...found.facts,
    etcdVersion: cluster.status?.observed?.version ?? cluster.spec.version,
    auth: cluster.status?.authEnabled === true,
    takenAt: takenAt.toISOString(),
    generation: cluster.metadata.annotations?.[ANNOTATIONS.generation],
    clusterUid: cluster.metadata.uid,
    ...marks,
  };
  await retrying(session, () => store.record(record));
  await retrying(session, () => session.api.delete(live));
  return record;
}

/** Beyond the newest `keep`, and never the one just verified or one that a restore names. */
function expired(
  records: readonly SnapshotRecord[],
  job: SnapshotJob,
  journal: Journal,
  verified: string,
): string[] {
  if (job.keep === undefined || activeRecord(journal)) return [];
  // One that was aborted after its purge has nothing but its safety snapshot to show for the data.
  const named = journal.restores.flatMap((record) =>
    isHistory(record) ? [record.snapshot, record.safety] : [record.safety],
  );
  const kept = new Set([verified, ...job.pinned, ...named]);
  return records
    .slice(0, -Math.max(1, job.keep))
    .map(({ name }) => name)
    .filter((name) => !kept.has(name));
}

/** What the schedule and `keelson backup` do: a verified snapshot, then retention. */
export async function takeSnapshot(
  session: TaskSession,
  store: SnapshotStore,
  job: SnapshotJob,
): Promise<SnapshotRecord> {
  const { api } = session;
  const { environment = 'ENV' } = job;
  const target = { kind: 'etcd', name: job.name, namespace: job.namespace, environment } as const;
  const cluster = await retrying(session, async () => {
    const active = activeRecord((await openJournal(api, target)).journal);
    if (active) throw concurrent(target, active);
    return api.get<EtcdCluster>(ref(KINDS.etcdCluster, job.name, job.namespace));
  });
  if (!cluster || !hasQuorum(cluster)) {
    const state = cluster ? 'has no quorum' : 'does not exist';
    throw new Failure(
      'BackupFailed',
      `EtcdCluster ${job.namespace}/${job.name} ${state}; bring it up, or restore it`,
    );
  }
  await retrying(session, async () => {
    const { records } = await store.list();
    const earlier = snapshotOfEarlier(cluster, records, (await openJournal(api, target)).journal);
    if (earlier) throw startedAnew(cluster, earlier, environment);
  });
  const record = await saveSnapshot(session, store, job, cluster);
  if (job.keep === undefined) return record;
  await retrying(session, async () => {
    const { records } = await store.list();
    const names = expired(records, job, (await openJournal(api, target)).journal, record.name);
    if (names.length === 0) return;
    await store.remove(names);
    session.progress(`retention removed ${names.join(', ')}`);
  });
  return record;
}
