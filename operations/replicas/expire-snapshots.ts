// Deletes volume snapshots, since nothing upstream does. A snapshot goes with its Backup.
import type { DatabasePlan } from '../../charts/plans/rendering';
import { type Expiry, expiryOf } from '../../charts/plans/snapshots';
import { KINDS } from '../../core/manifest';
import { LABELS, replicaNames } from '../../core/names';
import { UserError } from '../../core/problem';
import { DAY, secondsSince } from '../../core/time';
import type { Backup, Claim, ConfigMap } from '../../upstream/kubernetes/objects';
import { activeRecord, parseJournal } from '../journal/journal';
import type { ClusterApi, Live } from '../kubernetes/api';
import { isCompleted, snapshotBackups } from '../postgres/backup/snapshots/list';
import { hasFailed, isStuck } from '../postgres/backup/snapshots/take';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { parseState } from './state';

/** Of a namespace's Backups. The newest failure stays until a later snapshot ends, to say why. */
export function dueToExpire(
  backups: readonly Live<Backup>[],
  { clusters, keep, days = Infinity }: Expiry,
  now: Date,
): Live<Backup>[] {
  const own = snapshotBackups(backups, clusters);
  const kept = own.filter(isCompleted).slice(0, keep);
  const lastEnded = own.find((backup) => isCompleted(backup) || hasFailed(backup));
  return own.filter((backup) => {
    const age = secondsSince(backup.metadata.creationTimestamp, now);
    if (keep === 0 || age > days * DAY || isStuck(backup, now)) return true;
    return isCompleted(backup) ? !kept.includes(backup) : hasFailed(backup) && backup !== lastEnded;
  });
}

/** The names of the Backups and VolumeSnapshots that something still needs. */
async function inUse(api: ClusterApi, namespace: string): Promise<Set<unknown>> {
  const list = (labels: string): Promise<Live<ConfigMap>[]> =>
    api.list<ConfigMap>(KINDS.configMap, { namespace, labels });
  // Those of every database here, since a copy starts from its source's snapshot.
  const restores = (await list(LABELS.journal)).map((it) => activeRecord(parseJournal(it)));
  const attempts = (await list(LABELS.replica))
    .filter(
      ({ metadata }) =>
        metadata.name === replicaNames.state(metadata.labels?.[LABELS.replica] ?? ''),
    )
    .map((it) => parseState(it).candidate);
  // The operator reads the backup label from the snapshot until the claim's Job has succeeded.
  const claims = (await api.list<Claim>(KINDS.claim, { namespace })).filter(
    ({ metadata, status }) =>
      status?.phase !== 'Bound' || metadata.annotations?.['cnpg.io/pvcStatus'] === 'initializing',
  );
  return new Set([
    ...restores.flatMap((it) => [it?.point?.snapshot?.name, it?.standbySnapshot]),
    ...attempts.map((it) => it?.snapshot?.name),
    ...claims.map(({ spec }) => (spec.dataSource ?? spec.dataSourceRef)?.name),
  ]);
}

type Reader = Pick<Session, 'api' | 'clock'>;

async function expirable({ api, clock }: Reader, expiry: Expiry): Promise<Live<Backup>[]> {
  const { namespace } = expiry;
  const due = dueToExpire(await api.list<Backup>(KINDS.backup, { namespace }), expiry, clock.now());
  if (due.length === 0) return [];
  const needed = await inUse(api, namespace);
  return due.filter(({ metadata, status }) =>
    [metadata, ...(status?.snapshotBackupStatus?.elements ?? [])].every(
      ({ name }) => !needed.has(name),
    ),
  );
}

/** Resolves to the names of those that it deleted. */
export async function expireSnapshots(session: Session, expiry: Expiry): Promise<string[]> {
  const expired = await retrying(session, () => expirable(session, expiry));
  for (const backup of expired) {
    await retrying(session, () => session.api.delete(backup));
    session.progress(`expired snapshot ${backup.metadata.name}`);
  }
  return expired.map(({ metadata }) => metadata.name);
}

/** For work that has succeeded whether or not this does. Resolves to whether it did. */
export function tryToExpire(session: Session, expiry: Expiry): Promise<boolean> {
  return expireSnapshots(session, expiry).then(
    () => true,
    (error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      session.progress(`volume snapshots were NOT expired: ${error.message}`);
      return false;
    },
  );
}

/** Whether `pulumi up` has some to expire that no CronJob will. Only reads. */
export async function expiryIsDue(session: Session, plan: DatabasePlan): Promise<boolean> {
  if (!plan.volumeSnapshots || plan.volumeSnapshots.hasCronJob) return false;
  return (await retrying(session, () => expirable(session, expiryOf(plan)))).length > 0;
}
