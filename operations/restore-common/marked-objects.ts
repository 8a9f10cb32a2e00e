// The objects that a restore creates bear its id.
import type { Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, fitName, MAX_CLUSTER_NAME, shortHash } from '../../core/names';
import type { JournalledRun } from '../journal/journalled-run';
import { getOrCreate, handOver } from '../runtime/ownership';

export function marked<T extends Manifest>(object: T, id: string): T {
  return merge(object, { metadata: { annotations: { [ANNOTATIONS.restore]: id } } });
}

export function scratchName(run: { database: { name: string }; record: { id: string } }): string {
  return fitName(`${run.database.name}-scratch-${shortHash(run.record.id)}`, MAX_CLUSTER_NAME);
}

/** Creates the rendered objects that are missing. Those that exist stay as their owner has them. */
export async function createMissing(
  { session, record }: JournalledRun,
  objects: readonly Manifest[],
): Promise<void> {
  for (const object of objects) {
    const live = await getOrCreate(session.api, marked(object, record.id));
    if (live.metadata.annotations?.[ANNOTATIONS.restore] === record.id)
      await handOver(session, live);
  }
}
