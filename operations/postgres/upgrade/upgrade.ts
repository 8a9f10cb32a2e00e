// The operator runs a major upgrade. This is what must come before it, and after.
import { currentEntry } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { ANNOTATIONS } from '../../../core/names';
import {
  type Archive,
  requestedMajor,
  writtenArchive,
} from '../../../upstream/cnpg/cluster-manifest';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { concurrent } from '../../journal/history-check';
import { activeRecord } from '../../journal/journal';
import type { LiveCluster } from '../../kubernetes/api';
import { retrying } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { listOne, type StoredBackup } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { completeOldArchive } from '../archive/before-upgrade';
import { takeBackup } from '../backup/backup';
import { primaryRuns } from '../cluster/pods';
import { jobPod } from '../cluster/upgrade-job';
import { dataMajor, type UpgradeNeed } from '../cluster/upgrade-need';
import { assess } from '../restore/assess';
import { observe } from '../restore/driver';

export interface Clearance {
  /** The archive that admission now lets the Cluster move to. */
  readonly archive: string;
  /** None when an upgrade is undone, since the database is down. */
  readonly backup?: StoredBackup;
}

export function dueUpgrade(session: Session, plan: DatabasePlan): Promise<UpgradeNeed | undefined> {
  return retrying(session, async () => {
    const observation = await observe(session, plan);
    const assessment = assess(plan, observation);
    const upgrade = assessment.need === 'nothing' ? assessment.upgrade : undefined;
    const active = activeRecord(observation.journal);
    if (upgrade && active) throw concurrent(plan, active);
    return upgrade;
  });
}

async function backUpOldMajor(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  next: Archive,
): Promise<StoredBackup> {
  if (!(await retrying(session, () => primaryRuns(session, cluster)))) {
    throw new Failure(
      'BackupFailed',
      `${plan.name} is not running, and is never upgraded without a new backup; ` +
        'withdraw the upgrade until it runs again',
    );
  }
  if (!(await retrying(session, () => listOne(session.archives, plan, next))).empty) {
    throw new Failure(
      'ArchiveExists',
      `archive ${next.serverName} is already used; give the upgrade's entry a new id`,
    );
  }
  const major = dataMajor(cluster);
  session.progress(`taking a backup of PostgreSQL ${major} before upgrading to ${plan.major}`);
  const backup = await takeBackup(session, { ...plan, major }, cluster);
  session.progress(`backup ${backup.id} is in the store, with its WAL`);
  return backup;
}

/** The operator would kill pg_upgrade, which shares its files with the old data as it works. */
async function requireJobStopped(session: Session, cluster: LiveCluster): Promise<void> {
  const phase = (await retrying(session, () => jobPod(session, cluster)))?.status?.phase;
  if (phase !== 'Running' && phase !== 'Succeeded') return;
  throw new Failure(
    'HistoryRewritten',
    `${cluster.metadata.name} is being upgraded to PostgreSQL ${requestedMajor(cluster)}, which ` +
      'the file lacks; put the entry back. Only an upgrade that has failed can be withdrawn',
  );
}

/** Does what must come first, then marks the Cluster so that admission lets the file through. */
export async function clearUpgrade(
  session: Session,
  plan: DatabasePlan,
  { step, cluster }: UpgradeNeed,
): Promise<Clearance | undefined> {
  const next = writtenArchive(plannedCluster(plan));
  if (step === 'undo') await requireJobStopped(session, cluster);
  if (!next) return undefined;
  const abandoned = step === 'undo' ? writtenArchive(cluster) : undefined;
  if (abandoned)
    await retrying(session, () => session.archives.complete(plan, next, abandoned.serverName));
  const backup = step === 'begin' ? await backUpOldMajor(session, plan, cluster, next) : undefined;
  const annotations = { [ANNOTATIONS.nextArchive]: next.serverName };
  await retrying(session, () => session.api.patch(cluster, { metadata: { annotations } }));
  return { archive: next.serverName, backup };
}

/** The Cluster, while it bears the mark for the file's archive. */
export async function markedCluster(
  session: Session,
  plan: DatabasePlan,
): Promise<LiveCluster | undefined> {
  const planned = plannedCluster(plan);
  const live = await retrying(session, () => session.api.get<Cluster>(planned));
  const mark = live?.metadata.annotations?.[ANNOTATIONS.nextArchive];
  return mark !== undefined && mark === writtenArchive(planned)?.serverName ? live : undefined;
}

/** Ends an upgrade, once the new archive has a backup from which today's commits can be reached. */
export async function removeMark(session: Session, plan: DatabasePlan): Promise<void> {
  const live = await markedCluster(session, plan);
  if (!live || writtenArchive(live)?.serverName !== currentEntry(plan.history).generation.archive)
    return;
  const old = plan.history.at(-2)?.generation.archive;
  if (old) await retrying(session, () => completeOldArchive(session, plan, old));
  const annotations = { [ANNOTATIONS.nextArchive]: null };
  await retrying(session, () => session.api.patch(live, { metadata: { annotations } }));
}
