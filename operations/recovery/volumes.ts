import { KINDS } from '../../core/kinds';
import { LABELS } from '../../core/names';
import type { JournalledRun, JournalledStep } from '../journal/journalled-run';
import { type Live, ref } from '../kubernetes/api';
import type { ClaimObject, VolumeObject } from '../kubernetes/live-objects';

async function oldStorage({
  session: { api },
  record,
  database,
  clusterLabel,
}: JournalledRun): Promise<{ claims: Live[]; volumes: Live<VolumeObject>[] }> {
  const labels = { [clusterLabel]: record.old?.name ?? '' };
  const claims = await api.list<ClaimObject>(KINDS.claim, {
    namespace: database.namespace,
    labels,
  });
  const volumes = [];
  for (const { spec } of claims) {
    const volume =
      spec.volumeName && (await api.get<VolumeObject>(ref(KINDS.volume, spec.volumeName)));
    if (volume) volumes.push(volume);
  }
  return { claims, volumes };
}

/** An empty patch, so that a missing permission shows before clients are cut off. */
export async function requireRetainable(run: JournalledRun): Promise<void> {
  for (const volume of (await oldStorage(run)).volumes) await run.session.api.patch(volume, {});
}

/** Sets the reclaim policy of the journalled volumes to `Retain`, or back to what it was. */
export async function setRetention(run: JournalledRun, retained: boolean): Promise<void> {
  const { session, record } = run;
  for (const { name, uid, policy } of record.volumes ?? []) {
    const live = await session.api.get(ref(KINDS.volume, name));
    if (live?.metadata.uid !== uid) continue;
    await run.patch(live, {
      metadata: {
        labels: { [LABELS.retainedBy]: retained ? record.id : null },
        annotations: run.abortStamp,
      },
      spec: { persistentVolumeReclaimPolicy: retained ? 'Retain' : policy },
    });
  }
}

export const retain: JournalledStep<JournalledRun, 'retain'> = {
  name: 'retain',
  says: 'setting the old volumes to Retain',
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    const { claims, volumes } = await oldStorage(run);
    // One that is journalled already may be `Retain` by our own hand.
    const known = run.record.volumes ?? [];
    const added = volumes
      .filter(({ metadata }) => !known.some(({ name }) => name === metadata.name))
      .map(({ metadata: { name, uid }, spec }) => ({
        name,
        uid,
        policy: spec.persistentVolumeReclaimPolicy,
      }));
    await run.save({
      volumes: [...known, ...added],
      claims: claims.map(({ metadata: { name, uid } }) => ({ name, uid })),
    });
    await setRetention(run, true);
  },
};
