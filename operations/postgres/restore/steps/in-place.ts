import { KINDS } from '../../../../core/manifest';
import { isFenced } from '../../../../upstream/cnpg/state';
import type { RestoreRecord } from '../../../journal/journal';
import { type LiveCluster, ref } from '../../../kubernetes/api';
import { isOldCluster, removeCluster } from '../../../restore-common/lifecycle';
import type { Run, Step } from '../run';
import { requireUnbrokenWal, waitForSegment } from './check-wal';
import { removeDependents } from './dependents';
import { fenceLifted, requireNoNewCommits } from './fence';
import { rehearses } from './preflight';
import { recoverScratch, removeScratch } from './recover';
import { verifyData } from './verify';

const hasOld = ({ record }: Run): boolean => record.old !== undefined;

export const rehearse: Step = {
  name: 'rehearse',
  says: 'trying the restore in a temporary Cluster',
  when: rehearses,
  act: async (run) => verifyData(run, await recoverScratch(run)),
};

export const tidy: Step = {
  name: 'tidy',
  says: 'deleting the temporary Cluster, if there is one',
  act: removeScratch,
};

export const recheckWal: Step = {
  name: 'regate',
  says: 'checking again that no WAL is missing',
  when: hasOld,
  async act(run) {
    const { lastSegment } = run.record;
    const listing = lastSegment ? await waitForSegment(run, lastSegment) : undefined;
    await requireUnbrokenWal(run, lastSegment, listing);
  },
};

function isPurgeDue(live: LiveCluster, record: RestoreRecord): boolean {
  if (!isOldCluster(live, record)) return false;
  if (isFenced(live)) return true;
  throw fenceLifted();
}

/** Claims go with their Cluster, except one that has lost its owner. */
async function removeOrphanClaims({ session: { api }, record, database }: Run): Promise<void> {
  for (const { name, uid } of record.claims ?? []) {
    const live = await api.get(ref(KINDS.claim, name, database.namespace));
    if (live?.metadata.uid === uid && !live.metadata.ownerReferences?.length)
      await api.delete(live);
  }
}

export const purge: Step = {
  name: 'purge',
  says: 'deleting the old Cluster and its volume claims',
  when: hasOld,
  async act(run) {
    const { cluster } = run.restore.generation;
    const onceGone = async (): Promise<void> => {
      await removeDependents(run, cluster);
      await removeOrphanClaims(run);
    };
    await requireNoNewCommits(run);
    await removeCluster(run, cluster, (live) => isPurgeDue(live, run.record), onceGone);
  },
};
