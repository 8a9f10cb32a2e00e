import { describeObject, type Fields, KINDS } from '../../core/manifest';
import { merge } from '../../core/merge';
import { CONTROLLERS, type MergeTest, type Reconciler } from '../gitops/controllers';
import { type ClusterApi, type Live, ref } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import { namesOf, type Plan } from '../session/plan';
import type { Session } from '../session/session';
import { activeRecord, type Hold, openJournal } from './journal';
import type { JournalledRun, JournalledStep, LockedRun } from './journalled-run';

export function describeHold({ kind, namespace, name }: Hold): string {
  return `${kind} ${namespace}/${name}`;
}

const without = (holds: readonly Hold[], gone: readonly Hold[]): Hold[] =>
  holds.filter((hold) => !gone.some((other) => describeHold(other) === describeHold(hold)));

const controllerOf = ({ kind }: Hold): (typeof CONTROLLERS)[number] | undefined =>
  CONTROLLERS.find(({ type }) => type.kind === kind);

function notSuspended(reconciler: Reconciler, why: string): Failure {
  const fault = 'must stay suspended, or it applies the old tree during the restore';
  return new Failure('NotSuspended', `${describeObject(reconciler)} ${fault}. ${why}`);
}

async function holdGitops(run: JournalledRun): Promise<void> {
  const { api } = run.session;
  const { namespace } = run.database;
  const { service } = namesOf(run.database);
  // The Service still shows who applies the database when its Cluster is gone.
  const applied = [await run.oldCluster(), await api.get(ref(KINDS.service, service, namespace))];
  await holdReconcilers(run, applied);
}

/** Suspends whatever applies these. One that its owner suspended is not ours to resume. */
export async function holdReconcilers(
  run: LockedRun,
  applied: readonly (Live | undefined)[],
): Promise<void> {
  const { api, progress } = run.session;
  for (const controller of CONTROLLERS) {
    for (const object of applied) {
      const reconciler = object && (await controller.find(api, object));
      if (!reconciler) continue;
      const undone = await controller.undoesHold?.(api, reconciler, false);
      if (undone) throw notSuspended(reconciler, undone);
      if (controller.isHeld(reconciler)) continue;
      const { name: holder, namespace: home = '' } = reconciler.metadata;
      const hold = { ...controller.type, name: holder, namespace: home, restore: run.record.id };
      await run.save({}, (journal) => ({
        ...journal,
        holds: [...journal.holds, ...without([hold], journal.holds)],
      }));
      await run.patch(reconciler, controller.holding(true));
      progress(`suspended ${describeHold(hold)}`);
    }
  }
}

/** Before the old cluster is stopped, since a recovery or a pause may have taken hours. */
export async function confirmHolds(run: JournalledRun): Promise<void> {
  const { api, progress } = run.session;
  for (const hold of (await run.confirmLock()).journal.holds) {
    const controller = controllerOf(hold);
    const live = await api.get<Reconciler>(ref(hold, hold.name, hold.namespace));
    if (!live || !controller || controller.isHeld(live)) continue;
    const undone = await controller.undoesHold?.(api, live, true);
    if (undone) throw notSuspended(live, undone);
    await run.patch(live, controller.holding(true));
    progress(`suspended ${describeHold(hold)} again, which something had resumed`);
  }
}

async function resume(
  api: ClusterApi,
  hold: Hold,
  more: (live: Live<Reconciler>) => Fields,
): Promise<void> {
  const controller = controllerOf(hold);
  const live = await api.get<Reconciler>(ref(hold, hold.name, hold.namespace));
  if (live && controller) await api.patch(live, merge(controller.holding(false), more(live)));
}

/** For a restore that changed nothing. A hold from an earlier one still awaits its merge. */
export function releaseOwnHolds(run: JournalledRun): Promise<void> {
  return release(run, () => ({ metadata: { annotations: run.abortStamp } }));
}

/** The tree that a rollout has carried out may have been refused until now. */
export function releaseRolloutHolds(run: LockedRun): Promise<void> {
  return release(run, (live, hold) => controllerOf(hold)?.catchingUp?.(live) ?? {});
}

async function release(
  run: LockedRun,
  more: (live: Live<Reconciler>, hold: Hold) => Fields,
): Promise<void> {
  const own = await retrying(run.session, async () => {
    const { journal } = await run.confirmLock();
    const holds = journal.holds.filter(({ restore }) => restore === run.record.id);
    for (const hold of holds) await resume(run.session.api, hold, (live) => more(live, hold));
    return holds;
  });
  if (own.length > 0)
    await run.save({}, (journal) => ({ ...journal, holds: without(journal.holds, own) }));
}

/**
 * For an abort that leaves no cluster, where GitOps would start an empty one. The holds stop being
 * this id's, so that a refused retry under the same id does not release them either.
 */
export function keepOwnHolds(run: JournalledRun): Promise<void> {
  const { id } = run.record;
  return run.save({}, (journal) => ({
    ...journal,
    holds: journal.holds.map((hold) =>
      hold.restore === id ? { ...hold, restore: `${id} (aborted)` } : hold,
    ),
  }));
}

/** Resumes each held reconciler whose source has caught up. Resolves to those still held. */
export function releaseMergedHolds(
  session: Session,
  plan: Plan,
  isMerged: MergeTest,
): Promise<Hold[]> {
  const { api, progress } = session;
  return retrying(session, async () => {
    const { journal, write } = await openJournal(api, plan);
    const active = activeRecord(journal);
    const released: Hold[] = [];
    for (const hold of active && !active.table ? [] : journal.holds) {
      const live = await api.get<Reconciler>(ref(hold, hold.name, hold.namespace));
      const controller = controllerOf(hold);
      if (live && !(await isMerged(await controller?.source(api, live)))) continue;
      await resume(api, hold, (now) => controller?.catchingUp?.(now) ?? {});
      progress(`resumed ${describeHold(hold)}`);
      released.push(hold);
    }
    const holds = without(journal.holds, released);
    if (released.length > 0) await write({ ...journal, holds });
    return holds;
  });
}

export function awaitingMerge({ environment, name }: Plan, holds: readonly Hold[]): string {
  return (
    `Restored, awaiting merge: ${holds.map(describeHold).join(' and ')} stays suspended. ` +
    `Merge the rendered tree, fetch, and run "keelson restore ${environment} ${name}" to resume it ` +
    '(--gitops-repo DIR if the tree is in another clone, --merged if it is not in Git).'
  );
}

export const holdStep: JournalledStep<JournalledRun, 'hold'> = {
  name: 'hold',
  says: 'suspending Flux or Argo CD, if one is in use',
  act: holdGitops,
};
