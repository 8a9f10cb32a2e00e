import { keepOwnHolds, releaseOwnHolds } from '../journal/suspend-gitops';
import { WITHDRAW } from '../restore-common/engine';
import { removeCluster } from '../restore-common/lifecycle';
import { markOf } from '../restore-common/marked-objects';
import { retainUnverified, setRetention } from '../restore-common/volumes';
import { handOver } from '../runtime/ownership';
import { openToClients, staysClosed } from './clients';
import { awaitsFirstMember } from './first-member';
import type { LiveEtcd } from './member-pods';
import { hasReached, waysBack } from './protocol';
import { tidy } from './rehearsal';
import type { EtcdRun } from './run';

/** Clients must find a cluster that is verified, or one that they have used already. */
function stands({ record }: EtcdRun, made: LiveEtcd, isClosed: boolean): boolean {
  if (made.metadata.deletionTimestamp || awaitsFirstMember(made)) return false;
  return hasReached(record, 'open') || !isClosed;
}

function wayOn({ plan, record }: EtcdRun): string {
  const command = `keelson restore ${plan.environment} ${plan.name} --backup`;
  return record.safety
    ? `To bring back the state before it, run "${command} ${record.safety}"`
    : `To try again, run "${command} ${record.snapshot}"`;
}

/** Leaves the old cluster in service, or the new one, or none, and records which. */
export async function undo(run: EtcdRun): Promise<void> {
  const { plan, record } = run;
  const isOurs = (cluster: LiveEtcd): boolean => markOf(cluster) === record.id;
  const live = await run.cluster(plan.name);
  const isPresent = live !== undefined && !live.metadata.deletionTimestamp;
  const isOld = isPresent && live.metadata.uid === record.old?.uid;
  if (isPresent && (isOld || isOurs(live)))
    await run.patch(live, { metadata: { annotations: run.abortStamp } });
  await tidy.act(run);

  if (hasReached(record, 'recover')) {
    const isClosed = await staysClosed(run);
    if (live && isOurs(live) && stands(run, live, isClosed)) {
      const state = hasReached(record, 'open') ? 'may have no snapshot' : 'is NOT verified';
      const outcome = `the new cluster serves, so the restore stands and its entry must stay. It ${state}`;
      await openToClients(run);
      await handOver(run.session, live);
      return run.end('finished', [outcome, ...waysBack(record)].join('; '));
    }
    // Whoever dials a member itself, or the operator's own Services, may have written to it.
    if (isPresent && isOurs(live) && !awaitsFirstMember(live))
      await retainUnverified(run, plan.name);
    if (live) await removeCluster(run, plan.name, isOurs);
    await openToClients(run);
  }
  if (isOld) await setRetention(run, false);
  if (isOld || record.mode === 'copy' || !hasReached(record, 'hold')) {
    await releaseOwnHolds(run);
    return run.end('aborted', `no data was touched. ${WITHDRAW}`);
  }
  await keepOwnHolds(run);
  const gone = [`NO cluster serves ${plan.name}, and GitOps stays held`, ...waysBack(record)];
  return run.end('aborted', `${gone.join('; ')}. ${WITHDRAW}. ${wayOn(run)}`);
}
