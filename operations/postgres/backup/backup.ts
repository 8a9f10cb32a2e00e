import { randomUUID } from 'node:crypto';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { pluginBackup } from '../../../constructs/postgres/scheduled-backup';
import { KINDS } from '../../../core/manifest';
import { fitName, LABELS, shortHash } from '../../../core/names';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { archivingFailure } from '../../../upstream/cnpg/state';
import type { Backup, Cluster } from '../../../upstream/kubernetes/objects';
import type { Live, LiveCluster } from '../../kubernetes/api';
import { getOrCreate } from '../../runtime/ownership';
import { Pending, retrying, waitUntil } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { type Listing, listOne, type StoredBackup } from '../../session/listing';
import type { FlushedWal } from '../../session/postgres';
import type { Session } from '../../session/session';
import { hasSegment, leadsTo, reachOf } from '../archive/continuity';
import { primaryOf } from '../cluster/pods';

export const ARCHIVING_SECONDS = 180;
const BACKUP_SECONDS = 24 * 3600;
const BACKUP_START_SECONDS = 600;
const RUNNING_PHASES = ['started', 'running', 'finalizing'];
const FAILED_PHASES = ['failed', 'walArchivingFailing', 'invalid backup definition'];

/** What to report while a flushed segment has not reached the store. */
export function notArchived(cluster: LiveCluster | undefined, segment: string): Pending {
  const archiving = cluster && archivingFailure(cluster);
  const advice = archiving
    ? `archiving fails (${archiving.message}); read the log of the plugin-barman-cloud container`
    : 'archiving may be behind, so try again';
  return new Pending(`waiting for WAL ${segment} to reach the store`, 'MissingWal', advice);
}

interface Flushed {
  readonly listing: Listing;
  /** A standby cannot write a marker. */
  readonly seal?: FlushedWal;
}

/** Every new database names its segments alike, so another's WAL would pass for the flushed one. */
function requireOwnArchive(listing: Listing, { systemId }: FlushedWal, plan: DatabasePlan): void {
  const first = listing.backups.find(({ major }) => major === plan.major);
  if (!first || first.systemId === systemId) return;
  throw new Failure(
    'ArchiveExists',
    `archive ${listing.serverName} is of another database system than the running one, ` +
      `whose WAL it will not take; if ${plan.name} was started empty over it, ` +
      `bring the data back with "keelson restore ${plan.environment} ${plan.name} --to latest"`,
  );
}

/** Shows by data that archiving works: commits a marker, and finds its segment in the store. */
export async function flushAndList(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  seconds = ARCHIVING_SECONDS,
): Promise<Flushed> {
  const { api, postgres, archives } = session;
  const { name } = cluster.metadata;
  const archive = writtenArchive(cluster);
  if (!archive) throw new Failure('BackupFailed', `${name} archives nothing; give it a "backup"`);
  const latest = async (): Promise<LiveCluster> => (await api.get<Cluster>(cluster)) ?? cluster;
  const seal = cluster.spec.replica?.enabled
    ? undefined
    : await retrying(session, async () => postgres.flushWal(primaryOf(await latest()), 'backup'));
  return waitUntil(session, { seconds }, async () => {
    const listing = await listOne(archives, plan, archive);
    if (!seal) return { listing };
    requireOwnArchive(listing, seal, plan);
    const live = await latest();
    const failing = archivingFailure(live) !== undefined;
    if (failing || !hasSegment(listing, seal.segment)) return notArchived(live, seal.segment);
    return { listing, seal };
  });
}

function isRestorable({ listing, seal }: Flushed, backup: StoredBackup): boolean {
  return seal ? leadsTo(listing, backup, seal) : reachOf(listing, backup).consistent;
}

/** Replay cannot create a tablespace, so a backup from before one does not lead to the present. */
export function lackedTablespace({ spec }: LiveCluster, backup: StoredBackup): string | undefined {
  return spec.tablespaces?.find(({ name }) => !backup.tablespaces?.includes(name))?.name;
}

function waitForTablespaces(session: Session, cluster: LiveCluster): Promise<void> {
  return waitUntil(session, { seconds: BACKUP_START_SECONDS }, async () => {
    const { tablespacesStatus } = (await session.api.get<Cluster>(cluster))?.status ?? {};
    for (const { name } of cluster.spec.tablespaces ?? []) {
      const { state, error } = tablespacesStatus?.find((item) => item.name === name) ?? {};
      if (state !== 'reconciled')
        return new Pending(`waiting for tablespace ${name}`, 'BackupFailed', error);
    }
    return undefined;
  });
}

/** One that has been pending for long is stuck, and nothing should wait for it. */
function isUnderWay({ metadata, status }: Live<Backup>, now: Date): boolean {
  const phase = status?.phase ?? 'pending';
  const age = (now.getTime() - Date.parse(metadata.creationTimestamp ?? '')) / 1000;
  return RUNNING_PHASES.includes(phase) || (phase === 'pending' && age < BACKUP_START_SECONDS);
}

/** Resolves to the backup's id in the store. */
async function runBackup(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<string> {
  const { api } = session;
  const { name: clusterName, namespace, uid } = cluster.metadata;
  const name = fitName(`${clusterName}-${shortHash(randomUUID())}`);
  const ownerReferences = [{ ...KINDS.cluster, name: clusterName, uid }];
  const metadata = { name, namespace, labels: { [LABELS.database]: plan.name }, ownerReferences };
  const manifest = { ...KINDS.backup, metadata, spec: pluginBackup(clusterName) };
  const until = (reached: (phase: string) => boolean, seconds: number): Promise<Backup> =>
    waitUntil(session, { seconds }, async () => {
      const backup = await getOrCreate<Backup>(api, manifest);
      const { phase = 'pending', error } = backup.status ?? {};
      const see = `see "kubectl -n ${namespace} describe backup ${name}"`;
      if (FAILED_PHASES.includes(phase))
        throw new Failure('BackupFailed', `${error ?? phase}; ${see}`);
      return reached(phase)
        ? backup
        : new Pending(`backup ${name} is ${phase}`, 'BackupFailed', see);
    });
  await until((phase) => phase !== 'pending', BACKUP_START_SECONDS);
  const done = await until((phase) => phase === 'completed', BACKUP_SECONDS);
  return done.status?.backupId ?? '';
}

/** Returns only when the new backup is restorable: in the store, with its WAL unbroken. */
export async function takeBackup(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<StoredBackup> {
  const id = await runBackup(session, plan, cluster);
  // A standby's last segment comes only when its source closes one, after `archive_timeout`.
  return waitUntil(session, { seconds: 2 * ARCHIVING_SECONDS }, async () => {
    const flushed = await flushAndList(session, plan, cluster);
    const backup = flushed.listing.backups.find((stored) => stored.id === id);
    if (!backup)
      throw new Failure(
        'BackupFailed',
        `backup ${id} completed, yet the store lacks it or some of its files; check the store`,
      );
    return isRestorable(flushed, backup)
      ? backup
      : notArchived(cluster, reachOf(flushed.listing, backup).next);
  });
}

/** Makes sure that WAL reaches the store and that a restorable backup is there, or takes one. */
export async function ensureBackup(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<StoredBackup> {
  const { name, namespace } = cluster.metadata;
  const restorable = async (): Promise<StoredBackup | undefined> => {
    const flushed = await flushAndList(session, plan, cluster);
    return flushed.listing.backups.findLast(
      (backup) => isRestorable(flushed, backup) && !lackedTablespace(cluster, backup),
    );
  };
  if (cluster.spec.tablespaces && !cluster.spec.replica?.enabled)
    await waitForTablespaces(session, cluster);
  const existing = await restorable();
  if (existing) return existing;

  // The schedule's first backup may be under way, and a second would only queue behind it.
  const backups = await waitUntil(session, { seconds: BACKUP_SECONDS }, async () => {
    const all = await session.api.list<Backup>(KINDS.backup, { namespace });
    const own = all.filter(({ spec }) => spec.cluster.name === name);
    const running = own.find((backup) => isUnderWay(backup, session.clock.now()));
    return running
      ? new Pending(`waiting for backup ${running.metadata.name}`, 'BackupFailed')
      : own;
  });
  const completed = backups.some(({ status }) => status?.phase === 'completed');
  return (completed ? await restorable() : undefined) ?? takeBackup(session, plan, cluster);
}
