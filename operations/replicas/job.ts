// The CronJob's entry point. It has no environment file, so it reads each replica's rendered plan.
import * as z from 'zod';
import type { ReplicaPlan, SyncJob } from '../../charts/plans/replica-plan';
import { KINDS } from '../../core/manifest';
import { REPLICA_PLAN_KEY, replicaNames } from '../../core/names';
import { UserError } from '../../core/problem';
import { parseStored } from '../../project/files/stored-file';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { ref } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { Demands } from './demands';
import { tryToExpire } from './expire-snapshots';
import type { ReplicaRef } from './state';
import type { ReplicaSummary } from './summary';
import { syncReplicas } from './sync';

/** Only Keelson's rendering writes these, so checking the version is enough. */
function versionOne<T>(): z.ZodType<T> {
  return z.custom<T>((given) => z.looseObject({ version: z.literal(1) }).safeParse(given).success);
}

async function readPlan(session: Session, { name, namespace }: ReplicaRef): Promise<ReplicaPlan> {
  const at = ref(KINDS.configMap, replicaNames.plan(name), namespace);
  const where = `ConfigMap ${namespace}/${at.metadata.name}`;
  const live = await retrying(session, () => session.api.get<ConfigMap>(at));
  if (!live) throw new UserError(`${where} does not exist; apply the replica's unit`);
  return parseStored(live.data?.[REPLICA_PLAN_KEY] ?? '', versionOne<ReplicaPlan>(), where);
}

export async function syncJob(session: Session, json: string): Promise<ReplicaSummary[]> {
  const job = parseStored(json, versionOne<SyncJob>(), "the CronJob's argument");
  const replicas: ReplicaPlan[] = [];
  const unreadable: ReplicaSummary[] = [];
  // First, since a drill may take hours.
  for (const expiry of job.snapshots ?? []) {
    if (await tryToExpire(session, expiry)) continue;
    const replica = `${expiry.namespace}/${expiry.clusters[0]}`;
    unreadable.push({ replica, intent: '', state: 'unknown', note: 'no snapshot was expired' });
  }
  for (const at of job.replicas) {
    try {
      replicas.push(await readPlan(session, at));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const replica = `${at.namespace}/${at.name}`;
      unreadable.push({ replica, intent: '', state: 'unknown', note: error.message });
    }
  }
  const demands = new Demands(session, job.worklist, true);
  return [...unreadable, ...(await syncReplicas(session, { ...job, replicas }, { demands }))];
}
