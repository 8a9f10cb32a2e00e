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
import {
  Pending,
  retrying,
  waitUntil,
  Advancing,
  type Patience,
  UNTIL_STALLED,
} from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { type Listing, listOne, type StoredBackup } from '../../session/listing';
import type { FlushedWal } from '../../session/postgres';
import type { Session } from '../../session/session';
import { hasSegment, leadsTo, reachOf } from '../archive/continuity';
import { primaryOf } from '../cluster/pods';
import { watchBackup } from './progress';

export const ARCHIVING_SECONDS = 180;
const BACKUP_START_SECONDS = 600;
const RUNNING_PHASES = ['started', 'running', 'finalizing'];
const FAILED_PHASES = ['failed', 'walArchivingFailing', 'invalid backup definition'];

/** What to report while a flushed segment has not reached the store. */
function notArchived(cluster: LiveCluster | undefined, segment: string): Pending {
  const archiving = cluster && archivingFailure(cluster);
  const advice = archiving
    ? `archiving fails (${archiving.message}); read the log of the plugin-barman-cloud container`
    : 'archiving may be behind, so try again';
  return new Pending(`waiting for WAL ${segment} to reach the store`, 'MissingWal', advice);
}

/** Makes `notArchived` for a wait that goes on while a backlog of WAL reaches the store. */
export function watchArchive(
  segment: string,
): (listing: Listing, cluster: LiveCluster | undefined) => Pending {
  let seen: string | undefined;
  return ({ wal }, cluster) => {
    const { status, reason, advice } = notArchived(cluster, segment);
    const last = wal.at(-1)?.last ?? '';
    const gains = seen !== undefined && last > seen && last < segment;
    seen = last;
    return new (gains ? Advancing : Pending)(status, reason, advice);
  };
}

/** A listing takes a pod, so one that comes too early costs seconds. It alone is the proof. */
export async function pauseForArchiver(
  { postgres, clock }: Session,
  cluster: LiveCluster,
  segment: string,
): Promise<void> {
  for (let looks = 0; looks < 10; looks++) {
    const state = await postgres.state(primaryOf(cluster)).catch(() => undefined);
    if (!state || (state.lastArchived ?? '') >= segment) return;
    await clock.sleep(0.2);
  }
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
  if (seal) await pauseForArchiver(session, cluster, seal.segment);
  const notYet = watchArchive(seal?.segment ?? '');
  return waitUntil(session, { seconds }, async () => {
    const listing = await listOne(archives, plan, archive);
    if (!seal) return { listing };
    requireOwnArchive(listing, seal, plan);
    const live = await latest();
    const failing = archivingFailure(live) !== undefined;
    if (failing || !hasSegment(listing, seal.segment)) return notYet(listing, live);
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

async function backupsOf({ api }: Session, { metadata }: LiveCluster): Promise<Live<Backup>[]> {
  const all = await api.list<Backup>(KINDS.backup, { namespace: metadata.namespace });
  return all.filter(({ spec }) => spec.cluster.name === metadata.name);
}

const isRunning = ({ status }: Backup): boolean => RUNNING_PHASES.includes(status?.phase ?? '');

/** Resolves to the backup's id in the store. */
async function runBackup(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  patience: Patience,
): Promise<string> {
  const { api } = session;
  const { name: clusterName, namespace, uid } = cluster.metadata;
  const name = fitName(`${clusterName}-${shortHash(randomUUID())}`);
  const ownerReferences = [{ ...KINDS.cluster, name: clusterName, uid }];
  const metadata = { name, namespace, labels: { [LABELS.database]: plan.name }, ownerReferences };
  const manifest = { ...KINDS.backup, metadata, spec: pluginBackup(clusterName) };
  const progressOf = watchBackup(session);
  return waitUntil(session, patience, async () => {
    const backup = await getOrCreate<Backup>(api, manifest);
    const { phase = 'pending', error, backupId = '' } = backup.status ?? {};
    const see = `see "kubectl -n ${namespace} describe backup ${name}"`;
    if (FAILED_PHASES.includes(phase))
      throw new Failure('BackupFailed', `${error ?? phase}; ${see}`);
    if (phase === 'completed') return backupId;
    // It stays pending for as long as another one runs.
    const running = isRunning(backup)
      ? backup
      : (await backupsOf(session, cluster)).find(isRunning);
    return progressOf(running, new Pending(`backup ${name} is ${phase}`, 'BackupFailed', see));
  });
}

/** Returns only when the new backup is restorable: in the store, with its WAL unbroken. */
export async function takeBackup(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  patience = UNTIL_STALLED,
): Promise<StoredBackup> {
  const id = await runBackup(session, plan, cluster, patience);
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
  const progressOf = watchBackup(session);
  const backups = await waitUntil(session, UNTIL_STALLED, async () => {
    const own = await backupsOf(session, cluster);
    const awaited = own.find((backup) => isUnderWay(backup, session.clock.now()));
    if (!awaited) return own;
    const waiting = new Pending(`waiting for backup ${awaited.metadata.name}`, 'BackupFailed');
    return progressOf(own.find(isRunning), waiting);
  });
  const completed = backups.some(({ status }) => status?.phase === 'completed');
  return (completed ? await restorable() : undefined) ?? takeBackup(session, plan, cluster);
}
