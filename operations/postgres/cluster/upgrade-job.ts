// The wait for the operator's Job that runs pg_upgrade.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { KINDS } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { requestedMajor, writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { wordsOf } from '../../../upstream/cnpg/logs';
import { JOB_ROLE } from '../../../upstream/cnpg/names';
import { condition } from '../../../upstream/kubernetes/conditions';
import type { Pod } from '../../../upstream/kubernetes/objects';
import { ApiError, type Live, type LiveCluster } from '../../kubernetes/api';
import { podTrouble } from '../../kubernetes/live-objects';
import { Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { podsOf, unhealthy } from './pods';
import { dataMajor, isUpgrading } from './upgrade-need';

/** The operator's name for the Job's role, and for its container. */
const JOB = 'major-upgrade';
const LOG_LINES = 15;

export async function jobPod(
  session: Session,
  cluster: LiveCluster,
): Promise<Live<Pod> | undefined> {
  const pods = await podsOf(session, cluster);
  return pods.find(({ metadata }) => metadata.labels?.[JOB_ROLE] === JOB);
}

async function endOfLog({ api }: Session, pod?: Live<Pod>): Promise<string> {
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
  const [job] = await session.api.list<Pod>(KINDS.job, { namespace, labels });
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
