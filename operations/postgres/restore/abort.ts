import type { DatabasePlan } from '../../../charts/plans/rendering';
import { ANNOTATIONS } from '../../../core/names';
import type { RestoreRecord } from '../../journal/journal';
import { abortWith } from '../../journal/step-runner';
import { keepOwnHolds, releaseOwnHolds } from '../../journal/suspend-gitops';
import type { LiveCluster } from '../../kubernetes/api';
import { WITHDRAW } from '../../restore-common/engine';
import { removeCluster } from '../../restore-common/lifecycle';
import { retainedOn, setRetention } from '../../restore-common/volumes';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { unhealthy } from '../cluster/pods';
import { isServing } from '../cluster/serving';
import { backToFileSizes } from './capacity';
import { forgetLogins, leaveLogins } from './logins';
import { followsSource, outOfService } from './manifests';
import { hasReached } from './protocols';
import { requestsOf } from './requests';
import { lastRestore } from './restore';
import { Run } from './run';
import { setAsleep } from './steps/back-to';
import { stopChecks } from './steps/check-pages';
import { requestHibernation, serve } from './steps/cut-over';
import { carryOver } from './steps/prepare';
import { isDisposable, removeScratch } from './steps/recover';
import { setServing } from './steps/serving-label';
import { finishIfApplied } from './steps/undo';

/** A change, so that a call that is still on its way can no longer put it into service. */
async function keepOutOfService(run: Run, cluster: LiveCluster): Promise<void> {
  const { resourceVersion } = cluster.metadata;
  await run.session.api.patch(cluster, {
    metadata: { resourceVersion, annotations: run.abortStamp },
  });
  // From here it is an abort before the move, even if this process is killed too.
  await run.save({ step: run.record.mode === 'back' ? 'fence' : 'verify' });
}

/**
 * Once clients may have written to the new Cluster, the restore stands. Resolves to whether it
 * does.
 */
async function finishIfServed(run: Run): Promise<boolean> {
  if (!hasReached(run.record, 'serve')) return false;
  const { cluster: name } = run.restore.generation;
  const ours = await run.ownCluster();
  if (ours && !isServing(ours)) {
    await keepOutOfService(run, ours);
    return false;
  }
  await (ours ? serve.act(run) : forgetLogins(run));
  if (ours) await backToFileSizes(run);
  await requestHibernation(run);
  const { environment, name: database } = run.database;
  const [lacking, command] = hasReached(run.record, 'check-serving')
    ? ['Its pages are not checked', 'drill']
    : ['It may have no backup', 'backup'];
  const next = ours
    ? `${lacking}: run "keelson ${command} ${environment} ${database}"`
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
  const { fenced } = run.record;
  if (!fenced)
    return `Cluster ${name} ${fenced === false ? 'stays in service' : 'was never touched'}`;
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

/**
 * After a failure between the fence and the move, lets the old Cluster serve again. Resolves to
 * how that went, or to nothing when it could not serve.
 */
export async function giveBack(run: Run): Promise<string | undefined> {
  const { record, restore } = run;
  const { change } = restore;
  const isDead = record.unsealed && change.mode !== 'back' && change.to === 'latest';
  if (!record.fenced || isDead || hasReached(record, 'prove')) return undefined;
  const old = await run.oldCluster();
  if (!old || old.metadata.deletionTimestamp) return undefined;
  const ours = await run.ownCluster();
  const moving = hasReached(record, 'serve');
  if (moving && (!ours || isServing(ours))) return undefined;

  // Only a standby can still get the commits that clients are about to make.
  const promoted = followsSource(run) && !ours?.spec.replica?.enabled;
  if (promoted || moving || hasReached(record, 'purge')) await run.save({ aborting: true });
  if (moving && ours) await keepOutOfService(run, ours);
  await run.save({ step: carryOver.name, lastSegment: undefined });
  if (!(await reinstateOld(run))) return undefined;
  // It may have got back the workers that run jobs, which the old Cluster now runs again.
  if (ours && !ours.spec.replica?.enabled) await run.session.api.patch(ours, outOfService(ours));
  const state = await stateOfOld(run);
  await run.save({ fenced: false });
  return state;
}

async function undo(run: Run): Promise<void> {
  await stopChecks(run);
  if (await finishIfServed(run)) return;
  const { record, restore } = run;
  const reinstated = await reinstateOld(run);
  await (reinstated ? forgetLogins(run) : leaveLogins(run));
  await removeScratch(run);
  if (await finishIfApplied(run)) return;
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
  if (record.mode === 'undo') return run.end('aborted', 'no table was changed');
  if (reinstated) return run.end('aborted', `${await stateOfOld(run)}. ${WITHDRAW}`);
  if (!gone) return run.end('aborted', `nothing of it is left. ${WITHDRAW}`);

  const { environment, name } = restore.plan;
  const state = [`NO Cluster serves ${name}, and GitOps stays held`, ...retainedOn(record)];
  return run.end(
    'aborted',
    `${state.join('; ')}. ${WITHDRAW}. To bring back ` +
      `what was archived, run "keelson restore ${environment} ${name} --to latest --mode in-place", ` +
      'which first says where the archive ends, and asks for your consent',
  );
}

export function abortRestore(session: Session, plan: DatabasePlan): Promise<RestoreRecord> {
  const runOf = (record: RestoreRecord): Run | undefined => {
    const restore = lastRestore(plan, record.table);
    return restore && new Run(session, restore, record);
  };
  return abortWith(session, plan, requestsOf, runOf, undo);
}
