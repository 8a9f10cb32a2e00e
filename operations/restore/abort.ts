import type { DatabasePlan } from '../../charts/rendering';
import { ANNOTATIONS } from '../../constructs/names';
import { Failure } from '../failure';
import { keepOwnHolds, releaseOwnHolds } from '../gitops/hold';
import { unhealthy } from '../health';
import { isServing } from '../serving';
import type { Session } from '../session';
import { retrying } from '../wait';
import { type RestoreRecord } from './journal';
import { hasReached } from './protocols';
import { lastRestore } from './restore';
import { Run } from './run';
import { takeOverToAbort } from './step-runner';
import { requestHibernation, serve, setServing } from './steps/cut-over';
import { setAsleep } from './steps/going-back';
import { removeCluster } from './steps/lifecycle';
import { isDisposable, removeScratch } from './steps/recover';
import { setRetention } from './steps/volumes';

export const WITHDRAW = 'Remove its entry from the file, if it is there';

/**
 * Once clients may have written to the new Cluster, the restore stands. Resolves to whether it
 * does.
 */
async function finishIfServed(run: Run): Promise<boolean> {
  const { record, session, restore } = run;
  if (!hasReached(record, 'serve')) return false;
  const { cluster: name } = restore.generation;
  const live = await run.cluster(name);
  const ours =
    live?.metadata.uid === record.clusterUid && !live?.metadata.deletionTimestamp
      ? live
      : undefined;
  if (ours && !isServing(ours)) {
    // A change, so that the ousted process can no longer put this version into service.
    const { resourceVersion } = ours.metadata;
    await session.api.patch(ours, {
      metadata: { resourceVersion, annotations: run.abortStamp },
    });
    // From here it is an abort before the move, even if this process is killed too.
    await run.save({ step: record.mode === 'back' ? 'fence' : 'verify' });
    return false;
  }
  if (ours) await serve.act(run);
  await requestHibernation(run);
  const next = ours
    ? 'It may have no backup: run "keelson backup"'
    : 'That Cluster is gone: restore again, to "latest"';
  await run.end(
    'finished',
    `clients had already moved to Cluster ${name}, ` +
      `so the restore stands and its entry must stay. ${next}`,
  );
  return true;
}

/** Resolves to whether there was an old Cluster to give back. */
async function reinstateOld(run: Run): Promise<boolean> {
  const { record, session } = run;
  const old = await run.oldCluster();
  if (!old || old.metadata.deletionTimestamp) return false;
  const annotations = run.abortStamp;
  if (!record.fenced) {
    await session.api.patch(old, { metadata: { annotations } });
    return true;
  }
  const lifted = {
    [ANNOTATIONS.fenced]: record.old?.fenced ?? null,
    [ANNOTATIONS.supersededBy]: null,
  };
  await setServing(run, old, true, { ...annotations, ...lifted });
  await setRetention(run, false);
  return true;
}

async function stateOfOld(run: Run): Promise<string> {
  const name = run.record.old?.name;
  if (!run.record.fenced) return `Cluster ${name} was never touched`;
  try {
    await run.until({ seconds: run.record.unsealed ? 0 : 180 }, async () => {
      const old = await run.oldCluster();
      return old && unhealthy(run.session, old);
    });
    return `Cluster ${name} is unfenced and serves again, with all its data`;
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== 'ClusterUnhealthy') throw error;
    return `our fence on Cluster ${name} is lifted, but it is not healthy (${error.detail})`;
  }
}

async function undo(run: Run): Promise<void> {
  const { record, restore } = run;
  const reinstated = await reinstateOld(run);
  await removeScratch(run);
  if (record.mode === 'back') {
    if (hasReached(record, 'wake') && (await run.cluster(restore.generation.cluster)))
      await setAsleep(run, true);
  } else if (hasReached(record, 'recover')) {
    await removeCluster(run, restore.generation.cluster, (live) => isDisposable(run, live));
  }
  const gone =
    !reinstated &&
    record.mode !== 'copy' &&
    (hasReached(record, 'hold') || record.old !== undefined);
  await (gone ? keepOwnHolds(run) : releaseOwnHolds(run));
  if (reinstated) return run.end('aborted', `${await stateOfOld(run)}. ${WITHDRAW}`);
  if (!gone) return run.end('aborted', `nothing of it is left. ${WITHDRAW}`);
  const volumes = record.volumes?.map(({ name }) => name).join(', ');
  return run.end(
    'aborted',
    `NO Cluster serves ${restore.plan.name}, and GitOps stays held. The archive is whole` +
      `${volumes ? `, and the old data is retained on ${volumes}` : ''}. ${WITHDRAW}, and start a new restore`,
  );
}

/** Ends the restore that is under way, and says in its record what state that leaves. */
export async function abortRestore(session: Session, plan: DatabasePlan): Promise<RestoreRecord> {
  const record = await takeOverToAbort(session, plan);
  const restore = lastRestore(plan, record.table);
  if (!restore) throw new Error('the record that was taken over is not of this plan');
  const run = new Run(session, restore, record);
  await retrying(session, async () => {
    if (!(await finishIfServed(run))) await undo(run);
  });
  return run.record;
}
