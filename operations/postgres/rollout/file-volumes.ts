// What `pulumi up` does about a database's volumes. It comes before the Cluster is applied, which
// would be refused a lower size, and would take away the instance that a rollout adds.
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { merge } from '../../../core/merge';
import { ANNOTATIONS } from '../../../core/names';
import type { Cluster } from '../../../upstream/kubernetes/objects';
import { openJournal } from '../../journal/journal';
import type { LiveCluster } from '../../kubernetes/api';
import { retrying } from '../../runtime/wait';
import { plannedCluster } from '../../session/plan';
import type { Session } from '../../session/session';
import { dueSizeReset, takeBackGrowth } from '../cluster/volume-sizes';
import { Grower, growthIsDue, mayGrow } from '../disks/grow';
import { backUpBeforeChange } from '../upgrade/backup-first';
import { replaceVolumes } from './driver';
import { dueReplacement, replacementOf } from './volume-change';

/** A ceiling that the file raises counts at once. */
function withCeilings(live: LiveCluster, plan: DatabasePlan): LiveCluster {
  const growTo = plannedCluster(plan).metadata.annotations?.[ANNOTATIONS.growTo] ?? null;
  return merge(live, { metadata: { annotations: { [ANNOTATIONS.growTo]: growTo } } });
}

export async function provideVolumes(session: Session, plan: DatabasePlan): Promise<void> {
  const planned = plannedCluster(plan);
  await takeBackGrowth(session, plan);
  if (await retrying(session, () => dueReplacement(session, plan, planned, 'file'))) {
    if (plan.backupBeforeChange) await backUpBeforeChange(session, plan);
    const record = await replaceVolumes(session, plan, planned, 'file');
    if (record) session.progress(`rollout "${record.id}" finished: ${record.outcome}`);
  }
  if (!mayGrow(planned)) return;
  await retrying(session, async () => {
    const live = await session.api.get<Cluster>(planned);
    const growth = live && (await new Grower(session).cluster(withCeilings(live, plan)));
    growth?.unread.forEach(session.progress);
  });
}

/** The cluster may have changed while the file has not. Only reads. */
export function volumesAreDue(session: Session, plan: DatabasePlan): Promise<boolean> {
  const planned = plannedCluster(plan);
  return retrying(session, async () => {
    const live = await session.api.get<Cluster>(planned);
    if (!live) return false;
    const { journal } = await openJournal(session.api, plan);
    return Boolean(
      (await dueSizeReset(session, live, planned)) ??
      (await replacementOf(session, plan, { live, journal }, planned, 'file')) ??
      (await growthIsDue(session, withCeilings(live, plan))),
    );
  });
}
