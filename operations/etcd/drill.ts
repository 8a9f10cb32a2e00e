// Proves that a snapshot restores, and touches neither the cluster nor its journal.
import { randomBytes } from 'node:crypto';
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { show, UserError } from '../../core/problem';
import type { DrillJob } from '../../upstream/etcd/etcd-manifest';
import type { DrillRecord } from '../records/format';
import { publishDrill } from '../records/last-drill';
import { storeRecord } from '../records/store';
import { retrying } from '../runtime/wait';
import { ownFolder } from '../secrets/store-location';
import { type Check, check, outcomeOf } from '../session/checks';
import { plannedEtcd } from '../session/plan';
import type { Session } from '../session/session';
import type { SnapshotListing, SnapshotRecord } from '../session/snapshot-store';
import { backupsCommand, listSnapshots } from './backups';
import { chooseSnapshot, type SnapshotChoice } from './drill-choice';
import { proveInPod } from './store/drill-pod';
import { rootSecretOf } from './store/etcdctl';
import { parseRecord } from './store/formats';
import { folderUri } from './store/store-call';
import { beganAt } from './take-snapshot';

const CHECKS = ['snapshot', 'recovery', 'keys'] as const;
const SUNDAY = 0;

type Findings = Pick<
  DrillRecord,
  'target' | 'backup' | 'checks' | 'bytes' | 'reached' | 'restoreSeconds' | 'recoveryPointSeconds'
>;

class NoSuchSnapshot extends UserError {}

function isListed({ records, doubtful }: SnapshotListing, name: string): boolean {
  return doubtful.includes(name) || records.some((record) => record.name === name);
}

function secondsSince({ clock }: Session, time: Date): number {
  return Math.max(0, (clock.now().getTime() - time.getTime()) / 1000);
}

/** A listing leaves out the record of an object that is missing or has another size. */
async function doubtfulRecord(
  session: Session,
  plan: EtcdPlan,
  name: string,
): Promise<SnapshotRecord | undefined> {
  const file = `${name}.json`;
  const files = await retrying(session, () => session.storeFiles(plan, [file], {}));
  const record = parseRecord(files[file] ?? '');
  return record?.name === name ? record : undefined;
}

/** Fills in `found` as it goes, so that an error keeps what is known by then. */
async function attempt(
  session: Session,
  plan: EtcdPlan,
  choice: SnapshotChoice,
  found: Findings,
  rootSecret?: string,
): Promise<Check[]> {
  const listing = await listSnapshots(session, plan);
  const { name, target } = await retrying(session, () =>
    chooseSnapshot(session, plan, listing, choice),
  );
  const folder = folderUri(ownFolder(plan));
  const takenAt = listing.records.at(-1)?.takenAt;
  const recoveryPointSeconds = takenAt ? secondsSince(session, new Date(takenAt)) : undefined;
  Object.assign(found, { target, backup: name, recoveryPointSeconds });
  if (name === undefined) return [check('snapshot', 'failed', `${folder} has no snapshot`)];
  if (!isListed(listing, name)) {
    const fix = `${backupsCommand(plan)} lists those that it has`;
    throw new NoSuchSnapshot(`${folder} has no snapshot ${show(name)}; ${fix}`);
  }
  const snapshot =
    listing.records.find((record) => record.name === name) ??
    (await doubtfulRecord(session, plan, name));
  if (!snapshot)
    return [check('snapshot', 'failed', `${name} has no sound record to compare it with`)];

  session.progress(`drilling snapshot ${name}`);
  const start = session.clock.now();
  found.bytes = snapshot.bytes;
  const checks = await proveInPod(session, plan, snapshot, rootSecret);
  if (outcomeOf(checks) === 'passed') {
    found.restoreSeconds = secondsSince(session, start);
    found.reached = { revision: snapshot.revision, time: beganAt(name)?.toISOString() };
  }
  return checks;
}

async function investigate(
  session: Session,
  plan: EtcdPlan,
  choice: SnapshotChoice,
  rootSecret?: string,
): Promise<Findings> {
  const target = choice.snapshot !== undefined ? 'backup' : choice.older ? 'random' : 'latest';
  const found: Findings = { target, checks: [] };
  try {
    const checks = await attempt(session, plan, choice, found, rootSecret);
    const { backup } = found;
    if (backup && checks[0]?.result === 'failed') {
      if (isListed(await listSnapshots(session, plan), backup)) return { ...found, checks };
      session.progress(`retention removed snapshot ${backup} meanwhile`);
      return await investigate(session, plan, choice, rootSecret);
    }
    return { ...found, checks };
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof NoSuchSnapshot) throw error;
    session.progress(error.message);
    const detail = "the store could not be read, or the drill's pod could not run";
    return { ...found, checks: [check('snapshot', 'failed', detail)] };
  }
}

async function drill(
  session: Session,
  plan: EtcdPlan,
  choice: SnapshotChoice,
  rootSecret?: string,
): Promise<DrillRecord> {
  const startedAt = session.clock.now().toISOString();
  const found = await investigate(session, plan, choice, rootSecret);
  const checks = CHECKS.map(
    (name, at) => found.checks[at] ?? check(name, 'not-possible', 'the drill did not get this far'),
  );
  const record: DrillRecord = {
    version: 1,
    kind: 'drill',
    id: `drill-${randomBytes(4).toString('hex')}`,
    startedAt,
    endedAt: session.clock.now().toISOString(),
    outcome: outcomeOf(checks),
    ...found,
    checks,
    objectives: plan.objectives,
  };
  await storeRecord(session, plan, record).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    session.progress(`the drill's record is NOT in the store: ${error.message}`);
  });
  await retrying(session, () => publishDrill(session.api, plan, record));
  return record;
}

/** A bad snapshot or an unreadable store gives a record that says so. A bad request throws. */
export async function drillEtcd(
  session: Session,
  plan: EtcdPlan,
  choice: SnapshotChoice = {},
): Promise<DrillRecord> {
  if (!plan.snapshots)
    throw new UserError(
      `etcd.${plan.name} has no snapshots to drill; name a strategy under its "backup"`,
    );
  if (choice.snapshot !== undefined && choice.older)
    throw new UserError('a drill takes the named snapshot or a random older one; ask for one');
  return drill(session, plan, choice, rootSecretOf(plannedEtcd(plan).spec));
}

/** What the CronJob does. A failure comes last, where `status` finds it. */
export async function scheduledDrills(session: Session, job: DrillJob): Promise<DrillRecord[]> {
  const { folder, rootSecret, version, ...own } = job;
  const snapshots = { version, name: job.name, namespace: job.namespace, folder, pinned: [] };
  const plan: EtcdPlan = { ...own, kind: 'etcd', snapshots, history: [], objects: [], secrets: [] };
  const wantsOlder = session.clock.now().getUTCDay() === SUNDAY;
  const newest = await drill(session, plan, {}, rootSecret);
  if (!wantsOlder || newest.outcome !== 'passed') return [newest];
  return [newest, await drill(session, plan, { older: true }, rootSecret)];
}
