// What Pulumi and the command line do for an etcd cluster before its manifest may be applied.
import type { EtcdChange, EtcdPlan } from '../../charts/plans/etcd-plan';
import type { EtcdCluster } from '../../upstream/kubernetes/objects';
import { openJournal, type RestoreRecord } from '../journal/journal';
import { abortWith, drive, newRecord, takeLock } from '../journal/step-runner';
import { requireNeverRestored } from '../restore-common/engine';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import { plannedEtcd } from '../session/plan';
import type { Session } from '../session/session';
import { undo } from './abort';
import { assessEtcd, type EtcdAssessment, requestOf, requestsOf } from './assess';
import { lostCluster } from './lost-cluster';
import { inspectEtcd } from './preflight';
import { ETCD_PROTOCOL } from './protocol';
import { EtcdRun } from './run';
import { newestWithData } from './same-cluster';

export function assessLiveEtcd(session: Session, plan: EtcdPlan): Promise<EtcdAssessment> {
  return retrying(session, async () => {
    const { journal } = await openJournal(session.api, plan);
    return assessEtcd(plan, journal, await session.api.get<EtcdCluster>(plannedEtcd(plan)));
  });
}

function recordOf(session: Session, change: EtcdChange): RestoreRecord {
  const { id, mode, snapshot } = change;
  const entry = { id, to: { snapshot } };
  return newRecord(session, { id, mode, request: requestOf(change), entry, snapshot });
}

/** The checks that need no write, without taking the lock. Resolves to what they found. */
export function dryRunEtcd(session: Session, plan: EtcdPlan, change: EtcdChange): Promise<string> {
  return retrying(session, () =>
    inspectEtcd(new EtcdRun(session, plan, change, recordOf(session, change))),
  );
}

/** Lets a cluster start empty only when nothing shows that it ever held data. */
export async function requireFirstStart(session: Session, plan: EtcdPlan): Promise<void> {
  const listing = plan.snapshots && (await session.snapshots(plan, plan.snapshots.folder).list());
  const newest = listing && (newestWithData(listing.records) ?? listing.records.at(-1));
  if (newest) throw lostCluster(session, plan, newest);
  if (listing?.doubtful.length) {
    const fault = `etcd ${plan.name} does not exist, but its folder holds ${listing.doubtful.at(-1)}, which is not verified`;
    throw new Failure(
      'ArchiveExists',
      `${fault}; name that in "restores", or empty the folder to start with no data`,
    );
  }
  requireNeverRestored(
    `etcd ${plan.name} does not exist`,
    plan.history.at(-1),
    'Append a new entry to "restores"',
  );
}

/** Runs the restore that is due, from wherever the journal says. Resolves to its record, if any. */
export async function convergeEtcd(
  session: Session,
  plan: EtcdPlan,
): Promise<RestoreRecord | undefined> {
  const run = await retrying(session, async () => {
    // The journal is read first: a later write of it then proves that both readings still hold.
    const opened = await openJournal(session.api, plan);
    const live = await session.api.get<EtcdCluster>(plannedEtcd(plan));
    const assessment = assessEtcd(plan, opened.journal, live);
    if (assessment.need === 'start') await requireFirstStart(session, plan);
    if (assessment.need !== 'restore') return undefined;
    const { change, resuming } = assessment;
    const record = await takeLock(opened, recordOf(session, change), resuming);
    return new EtcdRun(session, plan, change, record);
  });
  return run && drive(run, ETCD_PROTOCOL);
}

export function abortEtcdRestore(session: Session, plan: EtcdPlan): Promise<RestoreRecord> {
  const change = plan.history.at(-1);
  return abortWith(
    session,
    plan,
    requestsOf,
    (record) => change && new EtcdRun(session, plan, change, record),
    undo,
  );
}
