// What Pulumi and the command line do for a database before its Cluster may be applied.
import { restoresOf } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { ANNOTATIONS } from '../../../core/names';
import { UserError } from '../../../core/problem';
import { activeRecord, type RestoreRecord } from '../../journal/journal';
import type { LiveCluster } from '../../kubernetes/api';
import { deleteGuarded } from '../../kubernetes/guarded-delete';
import { requireNeverRestored, type RunOptions } from '../../restore-common/engine';
import { retrying } from '../../runtime/wait';
import type { Session } from '../../session/session';
import { isServing } from '../cluster/serving';
import { describeMigration, migrates } from './adoption';
import { assess, isOfDatabase, type Observation } from './assess';
import { observe, runRestore } from './driver';
import { freeIdentity } from './keep-identity';
import { lostDatabase } from './lost-database';
import { migrateBackups } from './migrate-backups';

/** Those that the file retires, that a restore took out of service, and that none still needs. */
export function dueForRetirement(
  plan: DatabasePlan,
  { journal, clusters }: Observation,
): LiveCluster[] {
  if (activeRecord(journal)) return [];
  return clusters.filter(
    (cluster) =>
      plan.retire.includes(cluster.metadata.name) &&
      isOfDatabase(cluster, plan) &&
      cluster.metadata.annotations?.[ANNOTATIONS.supersededBy] !== undefined &&
      !isServing(cluster) &&
      !cluster.metadata.deletionTimestamp,
  );
}

export async function isConverged(session: Session, plan: DatabasePlan): Promise<boolean> {
  const observation = await retrying(session, () => observe(session, plan));
  return (
    assess(plan, observation).need === 'nothing' && dueForRetirement(plan, observation).length === 0
  );
}

/** Lets a database start empty only when nothing shows that it ever held data. */
export async function requireFirstStart(session: Session, plan: DatabasePlan): Promise<void> {
  const lost = await lostDatabase(session, plan);
  if (lost) throw lost;
  const last = restoresOf(plan.history).at(-1);
  const archives = last?.mode === 'copy' ? '' : ' and its archives were not found';
  requireNeverRestored(
    `${plan.name} has no Cluster${archives}`,
    last,
    "Check the store's bucket and path",
  );
}

/** `pulumi up` has shown the restart in its preview. The command, which gives options, has not. */
async function prepareAdoption(
  session: Session,
  plan: DatabasePlan,
  cluster: LiveCluster,
  options?: RunOptions,
): Promise<void> {
  if (options && !options.proceed && migrates(plan, cluster)) {
    throw new UserError(
      `To adopt Cluster ${cluster.metadata.name}, ${describeMigration(cluster)}. ` +
        'To go ahead, add --continue. Nothing was changed.',
    );
  }
  await freeIdentity(session, plan);
  await migrateBackups(session, plan, cluster);
}

/** Runs the restore that is due, if any, then retires what the file says. */
export async function converge(
  session: Session,
  plan: DatabasePlan,
  options?: RunOptions,
): Promise<RestoreRecord | undefined> {
  const record = await runRestore(session, plan, options);
  // What a restore has just set aside is never deleted in the same run.
  const setAside = record?.old?.name;
  if (record?.state === 'paused' || options?.table) return record;
  await retrying(session, async () => {
    const observation = await observe(session, plan);
    const assessment = assess(plan, observation);
    const { need } = assessment;
    if (need === 'adopt') await prepareAdoption(session, plan, assessment.cluster, options);
    if (need === 'start') await requireFirstStart(session, plan);
    for (const cluster of need === 'nothing' ? dueForRetirement(plan, observation) : []) {
      if (cluster.metadata.name === setAside) continue;
      await deleteGuarded(session.api, cluster);
      session.progress(
        `retired Cluster ${cluster.metadata.name}; its archive stays until it is pruned`,
      );
    }
  });
  return record;
}
