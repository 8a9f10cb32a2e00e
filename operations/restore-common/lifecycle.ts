// Creating and deleting the object that holds the data, of either kind.
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { activeRecord, openJournal, type RestoreRecord } from '../journal/journal';
import type { JournalledRun } from '../journal/journalled-run';
import type { RestoreStepName } from '../journal/step-names';
import type { Live } from '../kubernetes/api';
import { deleteGuarded, takeBack } from '../kubernetes/guarded-delete';
import { Pending, retrying, stillThere } from '../runtime/wait';
import { Failure } from '../session/failure';
import { foreignCluster, markOf, scratchName } from './marked-objects';

const DRAIN_SECONDS = 600;
const SCRATCH_STEPS: readonly string[] = [
  'rehearse',
  'check-rehearsal',
  'pause',
  'load',
  'extract',
  'apply',
] satisfies RestoreStepName[];

/**
 * Nothing once no Job, pod or claim is left that a new Cluster of this name could take for its
 * own.
 */
async function leftovers(
  { session, database, clusterLabel }: JournalledRun,
  cluster: string,
): Promise<Pending | undefined> {
  const selection = { namespace: database.namespace, labels: { [clusterLabel]: cluster } };
  for (const type of [KINDS.job, KINDS.pod, KINDS.claim]) {
    const objects = await session.api.list(type, selection);
    const left = objects.find(({ metadata }) => metadata.labels?.[LABELS.podRole] !== 'pooler');
    if (left) return stillThere(left);
  }
  return undefined;
}

/** Only the Cluster with the journalled UID is deleted, never a replacement of the same name. */
export function isOldCluster(live: Live, { old, id }: RestoreRecord): boolean {
  if (live.metadata.uid === old?.uid) return true;
  if (markOf(live) === id) return false;
  throw foreignCluster(live, 'nothing was deleted; find out who made it');
}

export function requireNotBeingDeleted(old?: Live): void {
  if (!old?.metadata.deletionTimestamp) return;
  const fault = `${old.kind} ${old.metadata.name} is being deleted`;
  throw new Failure('StuckFinalizer', `${fault}; try again once it is gone`);
}

/** Deletes a Cluster for as long as `isDue` says so, and waits until all that it owned is gone. */
export function removeCluster<Cluster extends Manifest>(
  run: JournalledRun<Cluster>,
  name: string,
  isDue: (live: Live<Cluster>) => boolean,
  onceGone?: () => Promise<void>,
): Promise<void> {
  return run.until({ seconds: DRAIN_SECONDS }, async () => {
    const live = await run.cluster(name);
    if (!live) {
      await onceGone?.();
      return leftovers(run, name);
    }
    if (!isDue(live)) return undefined;
    if (live.metadata.deletionTimestamp) return stillThere(live);
    // The lock is confirmed after the reading, and the delete lands only on what was read: an
    // abort that comes in between changes the Cluster, and so stops it.
    await run.confirmLock();
    await deleteGuarded(run.session.api, live);
    return new Pending(`deleting ${live.kind} ${name}`);
  });
}

/**
 * Whether the restore, in whoever's hands it is now, still has a use for a Cluster that we made.
 */
async function isWanted(run: JournalledRun, { metadata }: Live): Promise<boolean> {
  const { journal } = await openJournal(run.session.api, run.database);
  const record = journal.restores.find(({ id }) => id === run.record.id);
  if (!record) return false;
  const goesOn = record === activeRecord(journal) && !record.aborting;
  if (metadata.name === scratchName(run)) return goesOn && SCRATCH_STEPS.includes(record.step);
  return goesOn || (record.state !== 'aborted' && record.clusterUid === metadata.uid);
}

/** A create takes no precondition, so one that lands after an abort or a tidying is taken back. */
async function createCluster<Cluster extends Manifest>(
  run: JournalledRun<Cluster>,
  manifest: Manifest,
): Promise<Live<Cluster>> {
  const { session } = run;
  const live = await session.api.create<Cluster>(manifest);
  await retrying(session, async () => {
    if (!(await isWanted(run, live))) await takeBack(session.api, live);
  });
  return live;
}

/** The Cluster with our mark, which is created once nothing is left of an earlier one. */
export async function provideCluster<Cluster extends Manifest>(
  run: JournalledRun<Cluster>,
  manifest: Manifest,
): Promise<Live<Cluster> | Pending> {
  const { name } = manifest.metadata;
  const found = (await run.cluster(name)) ?? (await leftovers(run, name));
  const live = found ?? (await createCluster(run, manifest));
  if (live instanceof Pending || markOf(live) === run.record.id) return live;
  throw foreignCluster(live, 'find out whose it is, and remove it if it holds nothing');
}
