// What both doors do for a database before its Cluster may be applied.
import { restoresOf } from '../../charts/history';
import type { DatabasePlan } from '../../charts/rendering';
import { ANNOTATIONS } from '../../constructs/names';
import { deleteGuarded } from '../cluster/guarded-delete';
import type { LiveCluster } from '../cluster/live-objects';
import { Failure } from '../failure';
import { isServing } from '../serving';
import type { Session } from '../session';
import { retrying } from '../wait';
import { assess, isOfDatabase, type Observation } from './assess';
import { observe, type RunOptions, runRestore } from './driver';
import { activeRecord, type RestoreRecord } from './journal';
import { lostDatabase } from './lost-database';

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
async function requireFirstStart(session: Session, plan: DatabasePlan): Promise<void> {
  const lost = await lostDatabase(session, plan);
  if (lost) throw lost;
  const change = restoresOf(plan.history).at(-1);
  if (!change) return;
  const fix =
    change.mode === 'copy'
      ? 'to copy again, give "copyOf" a new id'
      : 'its archives are gone too; check the store';
  throw new Failure(
    'ArchiveExists',
    `${plan.name} has no Cluster, and "${change.id}" is never run twice; ${fix}`,
  );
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
    const { need } = assess(plan, observation);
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
