// Whether a database could be restored, as far as Kubernetes knows. `store.ts` checks the store.
import { allowedBackupAge } from '../../charts/monitoring/monitoring';
import type { DatabasePlan } from '../../charts/plans/rendering';
import { SELDOM } from '../../constructs/postgres/scheduled-backup';
import { takesSnapshots } from '../../constructs/postgres/volume-snapshots';
import { KINDS } from '../../core/manifest';
import { BARMAN_PLUGIN } from '../../core/names';
import { isReady } from '../../health/common';
import { writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import { SIDECAR } from '../../upstream/cnpg/names';
import { ARCHIVING, archivingFailure, isHibernated } from '../../upstream/cnpg/state';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Backup, ObjectStore, Pod, ScheduledBackup } from '../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../kubernetes/api';
import { named } from '../kubernetes/select';
import { isCompleted } from '../postgres/backup/snapshots/list';
import { hasFailed } from '../postgres/backup/snapshots/take';
import { OURS, type StatusInput } from './input';
import { type Facts, hoursSince, inOrder, together, unprotected, unread } from './row';
import { snapshotFacts } from './snapshots';

/**
 * The plugin drops its update of the window when that meets a conflict, so Backups count as well.
 * Those of an earlier Cluster of this name, or of an earlier major, lie in another archive.
 */
function backupTimes(backups: readonly Backup[], major: number, cluster: LiveCluster): string[] {
  return backups
    .filter(
      ({ status }) =>
        status?.phase === 'completed' &&
        status.pluginMetadata?.pluginName === BARMAN_PLUGIN &&
        status.pluginMetadata.clusterUID === cluster.metadata.uid &&
        status.majorVersion === major,
    )
    .flatMap(({ status }) => status?.stoppedAt ?? []);
}

function hasSidecar({ spec }: Pod): boolean {
  return [...(spec.initContainers ?? []), ...spec.containers].some(({ name }) => name === SIDECAR);
}

/** The condition is also true with no archiver, and stays so until the next segment is due. */
function walFacts({ inventory }: StatusInput, cluster: LiveCluster, hasBackup: boolean): Facts {
  const failure = archivingFailure(cluster);
  if (failure) {
    const why = `archiving has failed since ${failure.lastTransitionTime}: ${failure.message}`;
    return { wal: 'failing', ...unprotected(why) };
  }
  if (isHibernated(cluster)) return { wal: 'stopped' };
  const pods = inventory.within<Pod>(OURS.instances, cluster.metadata.namespace ?? '');
  if (!pods) return { wal: 'unknown' };
  const primary = named(pods, cluster.status?.currentPrimary);
  if (!primary || !isReady(primary)) return { wal: 'unconfirmed' };
  if (!hasSidecar(primary)) {
    const why = `${primary.metadata.name} runs without the backup plugin's sidecar`;
    return { wal: 'no archiver', ...unprotected(why) };
  }
  if (!condition(cluster, ARCHIVING))
    return { wal: 'unconfirmed', ...unprotected('no WAL has been archived yet') };
  // A backup closes a segment, so only after one does the condition show a real upload.
  return { wal: hasBackup ? 'last upload ok' : 'unconfirmed' };
}

/** Whether backups keep coming. */
function upkeep(
  input: StatusInput,
  cluster: LiveCluster,
  allowedHours: number,
  last?: string,
): Facts {
  const { name, namespace = '' } = cluster.metadata;
  const schedules = input.inventory.within<ScheduledBackup>(KINDS.scheduledBackup, namespace);
  const isScheduled = schedules?.some(
    ({ spec }) =>
      spec.cluster.name === name &&
      !spec.suspend &&
      spec.schedule !== SELDOM &&
      spec.pluginConfiguration?.name === BARMAN_PLUGIN,
  );
  const age = last === undefined ? 0 : hoursSince(last, input.now);
  return together(
    !schedules && unread('its backup schedules'),
    isScheduled === false && unprotected(`no ScheduledBackup is active for Cluster ${name}`),
    age > allowedHours &&
      unprotected(
        `its last backup is ${Math.floor(age)} hours old, and ${allowedHours} are allowed`,
      ),
  );
}

/** A volume snapshot sets the Cluster's condition too. Where there are any, only the Backups tell. */
function reportedFailure(
  cluster: LiveCluster,
  backups: readonly Live<Backup>[],
): { message?: string; lastTransitionTime?: string } | undefined {
  const born = ({ metadata }: Live): string => metadata.creationTimestamp ?? '';
  const isOwn = (backup: Live<Backup>): boolean =>
    backup.spec.cluster.name === cluster.metadata.name && born(backup) >= born(cluster);
  if (!backups.filter(takesSnapshots).some(isOwn)) {
    const reported = condition(cluster, 'LastBackupSucceeded');
    return reported?.reason === 'LastBackupFailed' ? reported : undefined;
  }
  const last = backups
    .filter(isOwn)
    .filter((backup) => !takesSnapshots(backup) && (isCompleted(backup) || hasFailed(backup)))
    .sort((one, other) => born(one).localeCompare(born(other)))
    .at(-1);
  return last && hasFailed(last) ? { message: last.status?.error } : undefined;
}

function lastFailure(
  cluster: LiveCluster,
  backups: readonly Live<Backup>[] = [],
  recordedAt?: string,
  last?: string,
): Facts {
  const failure = reportedFailure(cluster, backups);
  const failedAt = inOrder([recordedAt, failure?.lastTransitionTime]).at(-1);
  const isLatest = failedAt && (!last || Date.parse(failedAt) > Date.parse(last));
  if (!failure && !isLatest) return {};
  return unprotected(`its last backup failed${failure?.message ? `: ${failure.message}` : ''}`);
}

export function protectionFacts(
  input: StatusInput,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Facts {
  const { databases, monitoring } = input.rendering.environment;
  const settings = databases[plan.name]?.backup;
  if (!settings) return { wal: 'off' };
  const archive = writtenArchive(cluster);
  if (!archive) {
    const why = 'its Cluster does not archive through the plugin; apply the file';
    return { wal: 'no archiver', ...unprotected(why) };
  }
  const stores = input.inventory.within<ObjectStore>(KINDS.objectStore, plan.namespace);
  if (!stores) return { wal: 'unknown', ...unread('its ObjectStore') };
  const store = named(stores, archive.objectStore);
  if (!store || store.metadata.deletionTimestamp) {
    const why = `ObjectStore ${archive.objectStore} does not exist; apply the file`;
    return { wal: 'no store', ...unprotected(why) };
  }

  const window = store.status?.serverRecoveryWindow?.[archive.serverName] ?? {};
  const backups = input.inventory.within<Backup>(KINDS.backup, plan.namespace);
  const taken = backupTimes(backups ?? [], plan.major, cluster);
  const lastBackup = inOrder([window.lastSuccessfulBackupTime, ...taken]).at(-1);
  const from = window.firstRecoverabilityPoint ?? inOrder(taken)[0];
  const wal = walFacts(input, cluster, lastBackup !== undefined);
  const allowedHours = monitoring?.backupAgeHours ?? allowedBackupAge(settings.schedule);
  return together(
    wal,
    { lastBackup, recoverable: from === undefined ? undefined : { from } },
    !backups && unread('its Backups'),
    backups && !lastBackup && unprotected(`archive ${archive.serverName} has no backup yet`),
    // Nothing changes in a hibernated database, and no backup of it can succeed.
    !isHibernated(cluster) &&
      lastFailure(cluster, backups, window.lastFailedBackupTime, lastBackup),
    !isHibernated(cluster) && upkeep(input, cluster, allowedHours, lastBackup),
    snapshotFacts(input, plan, cluster),
  );
}
