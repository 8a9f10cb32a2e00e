import type { Rendering } from '../../charts/plans/rendering';
import { describeObject, KINDS } from '../../core/manifest';
import { engineOf } from '../engines/engine-of';
import { deleteGuarded } from '../kubernetes/guarded-delete';
import { retrying, waitUntilGone } from '../runtime/wait';
import { type Plan, plannedObjects } from '../session/plan';
import type { Session } from '../session/session';
import { isGuarded } from './first-start';

/**
 * A tree that is applied all at once can get a Cluster or EtcdCluster in before its policy is in
 * force. A Cluster then waits for its CA, so this must come before the Secrets are made.
 */
export async function withdrawUnchecked(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<void> {
  const { api } = session;
  const engine = engineOf(plan);
  await retrying(session, async () => {
    const cluster = await engine.uncheckedCluster(session, plan, rendering);
    if (!cluster || !(await isGuarded(session, rendering, plan))) return;
    // A schedule takes its immediate backup only once.
    for (const schedule of plannedObjects(plan, KINDS.scheduledBackup)) {
      const live = await api.get(schedule);
      if (live) await api.delete(live);
    }
    const owned = (await engine.ownedObjects?.(session, plan)) ?? [];
    await deleteGuarded(api, cluster);
    session.progress(
      `withdrew ${describeObject(cluster)}, which has no data yet, to read its store`,
    );
    await waitUntilGone(session, [cluster, ...owned]);
  });
}
