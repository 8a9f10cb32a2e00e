import { KINDS } from '../../../constructs/kinds';
import { LABELS } from '../../../constructs/names';
import { ref } from '../../cluster/api';
import type { ClaimObject, LiveCluster, VolumeObject } from '../../cluster/live-objects';
import { Failure } from '../../failure';
import { isFenced } from '../../health';
import { foreignCluster, markOf } from '../assess';
import type { RestoreRecord } from '../journal';
import type { Run, Step } from '../run';
import { removeFollowers } from './followers';
import { passGate, waitForSegment } from './gate';
import { rehearses } from './preflight';
import { recoverScratch, removeCluster, removeScratch } from './recover';
import { verifyData } from './verify';

/** On a retained volume: the restore that set it aside. */
const RETAINED_BY = 'keelson.dev/retained-by';

const hasOld = ({ record }: Run): boolean => record.old !== undefined;

export const rehearse: Step = {
  name: 'rehearse',
  says: 'rehearsing in a scratch Cluster',
  when: rehearses,
  act: async (run) => verifyData(run, await recoverScratch(run)),
};

export const tidy: Step = {
  name: 'tidy',
  says: 'removing the scratch Cluster',
  act: removeScratch,
};

export const regate: Step = {
  name: 'regate',
  says: 'checking the archive again, now that nothing can change it',
  when: hasOld,
  async act(run) {
    const { lastSegment } = run.record;
    await passGate(
      run,
      lastSegment,
      lastSegment ? await waitForSegment(run, lastSegment) : undefined,
    );
  },
};

/** Sets the reclaim policy of the journalled volumes to `Retain`, or back to what it was. */
export async function setRetention(
  { session: { api }, record }: Run,
  retained: boolean,
): Promise<void> {
  for (const { name, uid, policy } of record.volumes ?? []) {
    const live = await api.get(ref(KINDS.volume, name));
    if (live?.metadata.uid !== uid) continue;
    await api.patch(live, {
      metadata: { labels: { [RETAINED_BY]: retained ? record.id : null } },
      spec: { persistentVolumeReclaimPolicy: retained ? 'Retain' : policy },
    });
  }
}

export const retain: Step = {
  name: 'retain',
  says: 'retaining the old volumes',
  when: hasOld,
  async act(run) {
    const { api } = run.session;
    const { old, volumes: known = [] } = run.record;
    const labels = { [LABELS.cluster]: old?.name ?? '' };
    const claims = await api.list<ClaimObject>(KINDS.claim, {
      namespace: run.database.namespace,
      labels,
    });
    const volumes = [...known];
    for (const { spec } of claims) {
      if (!spec.volumeName || known.some(({ name }) => name === spec.volumeName)) continue;
      const volume = await api.get<VolumeObject>(ref(KINDS.volume, spec.volumeName));
      if (!volume) continue;
      volumes.push({
        name: spec.volumeName,
        uid: volume.metadata.uid,
        policy: volume.spec.persistentVolumeReclaimPolicy,
      });
    }
    await run.save({
      volumes,
      claims: claims.map(({ metadata: { name, uid } }) => ({ name, uid })),
    });
    await setRetention(run, true);
  },
};

/** The purge is due for exactly as long as the journalled UID lives. */
export function isPurgeDue(live: LiveCluster, { old, id }: RestoreRecord): boolean {
  if (live.metadata.uid !== old?.uid) {
    if (markOf(live) === id) return false;
    throw foreignCluster(live, 'nothing was deleted; find out who made it');
  }
  if (isFenced(live)) return true;
  throw new Failure(
    'VerifyFailed',
    'someone lifted the fence, so there may be new commits; abort, and start again',
  );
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
  says: 'deleting the old Cluster and its claims',
  when: hasOld,
  async act(run) {
    const { cluster } = run.restore.generation;
    await removeCluster(
      run,
      cluster,
      (live) => isPurgeDue(live, run.record),
      async () => {
        await removeFollowers(run, cluster);
        await removeOrphanClaims(run);
      },
    );
  },
};
