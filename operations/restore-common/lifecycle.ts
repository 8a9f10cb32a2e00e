// Creating and deleting the object that holds the data, of either kind.
import { KINDS } from '../../core/kinds';
import type { Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { activeRecord, openJournal } from '../journal/journal';
import type { JournalledRun } from '../journal/journalled-run';
import type { RestoreStepName } from '../journal/step-names';
import type { Live } from '../kubernetes/api';
import { deleteGuarded, takeBack } from '../kubernetes/guarded-delete';
import { stillThere } from '../runtime/gone';
import { Pending, retrying } from '../runtime/wait';
import { scratchName } from './marked-objects';

const DRAIN_SECONDS = 600;
const SCRATCH_STEPS: readonly string[] = ['rehearse', 'pause', 'load'] satisfies RestoreStepName[];

/**
 * Nothing once no Job, pod or claim is left that a new Cluster of this name could take for its
 * own.
 */
export async function leftovers(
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
export async function createCluster<Cluster extends Manifest>(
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
