import { KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import type { Claim, Volume } from '../../upstream/kubernetes/objects';
import type { RestoreRecord } from '../journal/journal';
import type { JournalledRun, JournalledStep } from '../journal/journalled-run';
import { type Live, ref } from '../kubernetes/api';

export function claimsOf(
  { session, database, clusterLabel }: JournalledRun,
  cluster: string,
): Promise<Live<Claim>[]> {
  const selection = { namespace: database.namespace, labels: { [clusterLabel]: cluster } };
  return session.api.list<Claim>(KINDS.claim, selection);
}

async function* volumesOf(
  { session }: JournalledRun,
  claims: readonly Claim[],
): AsyncGenerator<Live<Volume>> {
  for (const { spec } of claims) {
    const volume =
      spec.volumeName && (await session.api.get<Volume>(ref(KINDS.volume, spec.volumeName)));
    if (volume) yield volume;
  }
}

async function oldStorage(
  run: JournalledRun,
): Promise<{ claims: Live[]; volumes: Live<Volume>[] }> {
  const claims = await claimsOf(run, run.record.old?.name ?? '');
  const volumes = [];
  for await (const volume of volumesOf(run, claims)) volumes.push(volume);
  return { claims, volumes };
}

/** Keeps the volumes of a new cluster that is about to be deleted, and may have taken writes. */
export async function retainUnverified(run: JournalledRun, cluster: string): Promise<void> {
  for await (const volume of volumesOf(run, await claimsOf(run, cluster))) {
    await run.patch(volume, {
      metadata: { labels: { [LABELS.retainedBy]: run.record.id } },
      spec: { persistentVolumeReclaimPolicy: 'Retain' },
    });
    run.session.progress(`retained volume ${volume.metadata.name} of the unverified cluster`);
  }
}

/** Where the old data is, in words, if its volumes were retained. */
export function retainedOn({ volumes = [] }: RestoreRecord): string[] {
  const names = volumes.map(({ name }) => name).join(', ');
  return names ? [`the old data is retained on ${names}`] : [];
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
