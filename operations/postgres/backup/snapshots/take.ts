import { snapshotBackup } from '../../../../constructs/postgres/volume-snapshots';
import { KINDS, type Manifest } from '../../../../core/manifest';
import { fitName, shortHash } from '../../../../core/names';
import { DAY, secondsSince } from '../../../../core/time';
import type { Backup } from '../../../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../../../kubernetes/api';
import { getOrCreate } from '../../../runtime/ownership';
import { Pending } from '../../../runtime/wait';
import { Failure } from '../../../session/failure';
import type { Session } from '../../../session/session';
import { isCompleted, ON_DEMAND_LABEL } from './list';

/** A driver cuts a snapshot in seconds, whatever its size, and may then upload it for hours. */
export const CUT_SECONDS = 600;

export const hasFailed = ({ status }: Backup): boolean =>
  ['failed', 'walArchivingFailing', 'invalid backup definition'].includes(status?.phase ?? '');

/** The same `key` gives the same Backup. */
export function snapshotManifest({ metadata }: LiveCluster, key: string): Manifest {
  const name = fitName(`${metadata.name}-snapshot-${shortHash(`${metadata.uid} ${key}`)}`);
  return {
    ...KINDS.backup,
    metadata: { name, namespace: metadata.namespace, labels: { [ON_DEMAND_LABEL]: 'true' } },
    spec: snapshotBackup(metadata.name),
  };
}

/** Asks for the snapshot. Resolves to nothing once it is ready, or with `cut` once it is cut. */
export async function snapshotPending(
  { api }: Session,
  manifest: Manifest,
  until: 'cut' | 'ready' = 'ready',
): Promise<Pending | undefined> {
  const { name, namespace } = manifest.metadata;
  const backup = await getOrCreate<Backup>(api, manifest);
  const { phase = 'pending', error } = backup.status ?? {};
  const see = `see "kubectl -n ${namespace} describe backup,volumesnapshot ${name}"`;
  if (hasFailed(backup)) throw new Failure('BackupFailed', `${error ?? phase}; ${see}`);
  if (isCompleted(backup) || (until === 'cut' && phase === 'finalizing')) return undefined;
  return new Pending(`snapshot ${name} is ${phase}`, 'BackupFailed', see);
}

/** One that is left unfinished would hold up every later Backup of its Cluster. */
export async function discardSnapshot({ api }: Session, manifest: Manifest): Promise<void> {
  const live = await api.get(manifest);
  if (live) await api.delete(live);
}

/** With no snapshot controller, the operator waits for ever, and starts no base backup meanwhile. */
export function isStuck({ metadata, status }: Live<Backup>, now: Date): boolean {
  const since = status?.startedAt ?? metadata.creationTimestamp;
  if (status?.phase === 'started') return secondsSince(since, now) > 3 * CUT_SECONDS;
  return status?.phase === 'finalizing' && secondsSince(since, now) > DAY;
}
