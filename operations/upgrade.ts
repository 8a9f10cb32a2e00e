// The operator runs a major upgrade. This is what comes before it, and the wait for its end.
import type { DatabasePlan } from '../charts/rendering';
import { type Archive, writtenArchive } from '../constructs/cluster-manifest';
import { KINDS } from '../constructs/kinds';
import { ANNOTATIONS, LABELS } from '../constructs/names';
import { listOne, type StoredBackup } from './archive/listing';
import { takeBackup } from './backup';
import { ApiError, type Live, ref } from './cluster/api';
import {
  type ClusterObject,
  condition,
  type LiveCluster,
  type PodObject,
  podTrouble,
} from './cluster/live-objects';
import { JOB_ROLE } from './cluster/upstream-names';
import { Failure } from './failure';
import { isFenced, isHibernated, isReady, podsOf, primaryOf, unhealthy } from './health';
import { plannedCluster } from './plan';
import { assess } from './restore/assess';
import { wordsOf } from './restore/diagnose';
import { observe } from './restore/driver';
import { concurrent } from './restore/history-check';
import { activeRecord } from './restore/journal';
import { dataMajor, isUpgrading, requestedMajor, type UpgradeNeed } from './restore/upgrade-need';
import type { Session } from './session';
import { Pending, retrying } from './wait';

/** The operator's name for the Job's role, and for its container. */
const JOB = 'major-upgrade';
const LOG_LINES = 15;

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

async function jobPod(
  session: Session,
  cluster: LiveCluster,
): Promise<Live<PodObject> | undefined> {
  const pods = await podsOf(session, cluster);
  return pods.find(({ metadata }) => metadata.labels?.[JOB_ROLE] === JOB);
}

async function runs({ api }: Session, cluster: LiveCluster): Promise<boolean> {
  const { name, namespace } = primaryOf(cluster);
  if (!name || isHibernated(cluster) || isFenced(cluster)) return false;
  const pod = await api.get<PodObject>(ref(KINDS.pod, name, namespace));
  return pod !== undefined && isReady(pod);
}

async function backUpOldMajor(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  next: Archive,
): Promise<StoredBackup> {
  if (!(await retrying(session, () => runs(session, cluster)))) {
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
  session.progress(`backup ${backup.id} can be restored`);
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
  const live = await retrying(session, () => session.api.get<ClusterObject>(planned));
  const mark = live?.metadata.annotations?.[ANNOTATIONS.nextArchive];
  return mark !== undefined && mark === writtenArchive(planned)?.serverName ? live : undefined;
}

/** Once that archive has a backup from which today's commits can be reached. */
export async function removeMark(session: Session, plan: DatabasePlan): Promise<void> {
  const live = await markedCluster(session, plan);
  const annotations = { [ANNOTATIONS.nextArchive]: null };
  if (live) await retrying(session, () => session.api.patch(live, { metadata: { annotations } }));
}

async function endOfLog({ api }: Session, pod?: Live<PodObject>): Promise<string> {
  const { initContainerStatuses = [], containerStatuses = [] } = pod?.status ?? {};
  const failed = [...containerStatuses, ...initContainerStatuses].find(
    ({ state }) => state?.terminated?.exitCode,
  );
  if (!pod || !failed) return '  (its pod left no log)';
  const { name, namespace = '' } = pod.metadata;
  const log = await api.logs({ name, namespace }, failed.name).catch((error: unknown) => {
    if (error instanceof ApiError) return `(no log: ${error.message})`;
    throw error;
  });
  const lines = log.split('\n').map(wordsOf).filter(Boolean).slice(-LOG_LINES);
  return lines.map((line) => `  ${line.slice(0, 400)}`).join('\n');
}

function wayBack(plan: DatabasePlan, cluster: LiveCluster): string {
  const undo = `To go back, set "postgres" to ${dataMajor(cluster)} again`;
  if (!writtenArchive(cluster)) return `${undo}, and apply that.`;
  return (
    `${undo}, remove the upgrade's entry, and run "pulumi up"; with GitOps, run ` +
    `"keelson backup ${plan.environment} ${plan.name}" on that file. If it then does not start, ` +
    'put the entry back and append a restore "from" the archive before it.'
  );
}

/** As `unhealthy`, but a Cluster still claims health when it has yet to notice its new major. */
export async function unhealthyOrUpgrading(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
): Promise<Pending | undefined> {
  if (!isUpgrading(cluster)) return unhealthy(session, cluster);
  const { name, namespace } = cluster.metadata;
  const subject = `the upgrade of ${name} to PostgreSQL ${requestedMajor(cluster)}`;
  const labels = { [LABELS.cluster]: name, [JOB_ROLE]: JOB };
  const [job] = await session.api.list<PodObject>(KINDS.job, { namespace, labels });
  const pod = await jobPod(session, cluster);
  if (job && condition(job, 'Failed')?.status === 'True') {
    throw new Failure(
      'ClusterUnhealthy',
      `${subject} failed, and the database is down. The log of Job ${job.metadata.name} ends:\n` +
        `${await endOfLog(session, pod)}\n${wayBack(plan, cluster)}`,
    );
  }
  const trouble = pod && podTrouble(pod);
  const pending = pod ? undefined : await unhealthy(session, cluster);
  const status = trouble ? `waiting for ${subject}: ${trouble}` : `waiting for ${subject}`;
  const running = pod?.status?.phase === 'Running';
  const advice = running ? 'it goes on, so run this again to wait' : wayBack(plan, cluster);
  return new Pending(pending?.status ?? status, 'ClusterUnhealthy', advice);
}
