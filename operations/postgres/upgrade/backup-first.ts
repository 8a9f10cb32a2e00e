import { isDeepStrictEqual } from 'node:util';
import { currentEntry } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import {
  type ClusterSpec,
  volumeSize,
  writtenArchive,
} from '../../../upstream/cnpg/cluster-manifest';
import { isFenced, isHibernated } from '../../../upstream/cnpg/state';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { concurrent } from '../../journal/history-check';
import { activeRecord, openJournal } from '../../journal/journal';
import type { LiveCluster } from '../../kubernetes/api';
import { retrying, waitUntil, patienceOf } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { StoredBackup } from '../../session/listing';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { takeBackup } from '../backup/backup';
import { unhealthy } from '../cluster/pods';
import { watchProgress } from '../cluster/progress';
import { servingCluster } from '../cluster/serving';
import { unhealthyOrUpgrading } from '../cluster/upgrade-job';
import { dataMajor, isUpgrading } from '../cluster/upgrade-need';
import { type Clearance, clearUpgrade, dueUpgrade, removeMark } from './upgrade';

const UPGRADE_SECONDS = 1200;

function afterUpgrade(session: Session, plan: DatabasePlan): Promise<LiveCluster> {
  const work = watchProgress(session);
  return waitUntil(session, { seconds: UPGRADE_SECONDS }, async () => {
    const cluster = await servingCluster(session, plan);
    const waiting = await unhealthyOrUpgrading(session, plan, cluster);
    return waiting ? work(cluster, waiting) : cluster;
  });
}

/** Nothing unless the file begins or withdraws an upgrade. A file that is merely behind is fine. */
export async function prepareUpgrade(
  session: Session,
  plan: DatabasePlan,
): Promise<Clearance | undefined> {
  const cluster = await retrying(session, () => servingCluster(session, plan));
  const ahead =
    currentEntry(plan.history).change?.mode === 'upgrade' && dataMajor(cluster) < plan.major;
  const need = ahead || isUpgrading(cluster) ? await dueUpgrade(session, plan) : undefined;
  return need && clearUpgrade(session, plan, need);
}

/** `keelson backup`: of whichever Cluster serves, and never while a restore runs. */
export async function backUpNow(
  session: Session,
  plan: DatabasePlan,
  timeoutMinutes?: number,
): Promise<StoredBackup> {
  const cluster = await retrying(session, async () => {
    const active = activeRecord((await openJournal(session.api, plan)).journal);
    // A new backup may be what a failed restore needs, and until the fence the old Cluster serves.
    const leavesItAlone = active?.table || (active?.state === 'failed' && !active.fenced);
    if (active && !leavesItAlone) throw concurrent(plan, active);
    return servingCluster(session, plan);
  });
  if (isHibernated(cluster) || isFenced(cluster)) {
    throw new Failure(
      'BackupFailed',
      `${cluster.metadata.name} is hibernated or fenced; start it first`,
    );
  }
  const running = isUpgrading(cluster) ? await afterUpgrade(session, plan) : cluster;
  const backup = await takeBackup(
    session,
    { ...plan, major: dataMajor(running) },
    running,
    patienceOf(timeoutMinutes),
  );
  await removeMark(session, plan);
  return backup;
}

/** What the file changes that could leave the server unable to start, or its data altered. */
function riskyChanges(live: ClusterSpec, wanted: ClusterSpec): string[] {
  const aspects = (spec: ClusterSpec): Record<string, unknown> => ({
    image: [spec.imageName, spec.imageCatalogRef?.name, spec.imageCatalogRef?.major],
    // The operator adds parameters of its own.
    parameters: Object.keys(wanted.postgresql?.parameters ?? {}).map(
      (key) => spec.postgresql?.parameters?.[key],
    ),
    libraries: spec.postgresql?.shared_preload_libraries,
    volumes: [volumeSize(spec.storage), volumeSize(spec.walStorage)],
  });
  const before = aspects(live);
  return Object.entries(aspects(wanted)).flatMap(([aspect, value]) =>
    isDeepStrictEqual(value, before[aspect]) ? [] : aspect,
  );
}

async function canBackUp(session: Session, live: LiveCluster): Promise<boolean> {
  try {
    return !isHibernated(live) && !isFenced(live) && !(await unhealthy(session, live));
  } catch (error) {
    if (error instanceof Failure) return false;
    throw error;
  }
}

export async function backUpBeforeChange(session: Session, plan: DatabasePlan): Promise<void> {
  const upgrade = await dueUpgrade(session, plan);
  if (upgrade) return void (await clearUpgrade(session, plan, upgrade));
  if (!plan.backupBeforeChange) return;
  const planned = plannedCluster(plan);
  const live = await retrying(session, () => session.api.get<Cluster>(planned));
  const changes =
    live && writtenArchive(live) ? riskyChanges(live.spec, planned.spec).join(' and ') : '';
  if (!live || !changes) return;
  if (!(await retrying(session, () => canBackUp(session, live)))) {
    // The change may be the cure.
    return session.progress(
      `NO backup before changing its ${changes}: the database is not running well enough`,
    );
  }
  session.progress(`taking a backup before changing its ${changes}`);
  const { id } = await takeBackup(session, plan, live).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(
      error.reason,
      `${error.detail}. To make the change without a backup, set backup.beforeChange to false`,
    );
  });
  session.progress(`backup ${id} is in the store, with its WAL`);
}
