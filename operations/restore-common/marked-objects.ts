// The objects that a restore creates bear its id.
import { waveOf } from '../../charts/units/waves';
import { isSnapshotSchedule } from '../../constructs/postgres/volume-snapshots';
import type { Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS, fitName, MAX_CLUSTER_NAME, shortHash } from '../../core/names';
import type { JournalledRun } from '../journal/journalled-run';
import { ApiError, isConflict, isPassing } from '../kubernetes/api';
import { getOrCreate, handOver } from '../runtime/ownership';
import { Failure } from '../session/failure';

export function marked<T extends Manifest>(object: T, id: string): T {
  return merge(object, { metadata: { annotations: { [ANNOTATIONS.restore]: id } } });
}

export function scratchName(run: { database: { name: string }; record: { id: string } }): string {
  return fitName(`${run.database.name}-scratch-${shortHash(run.record.id)}`, MAX_CLUSTER_NAME);
}

/** The restored cluster under its scratch name, with this spec and no annotation but its marks. */
export function asScratch<T extends Manifest>(run: JournalledRun, cluster: T, spec: T['spec']): T {
  const { id } = run.record;
  const annotations = { [ANNOTATIONS.generation]: id, [ANNOTATIONS.restore]: id };
  const metadata = { ...cluster.metadata, name: scratchName(run), annotations };
  return { ...cluster, metadata, spec };
}

/** Creates the rendered objects that are missing. Those that exist stay as their owner has them. */
export async function createMissing(
  { session, record }: JournalledRun,
  objects: readonly Manifest[],
): Promise<void> {
  for (const object of objects) {
    const live = await getOrCreate(session.api, marked(object, record.id));
    if (markOf(live) === record.id) await handOver(session, live);
  }
}

export function markOf({ metadata }: Manifest): string | undefined {
  return metadata.annotations?.[ANNOTATIONS.restore];
}

export function foreignCluster(cluster: Manifest, next: string): Failure {
  const { namespace, name } = cluster.metadata;
  const mark = markOf(cluster);
  const origin = mark ? `restore "${mark}" made it` : 'no restore made it';
  return new Failure(
    'ForeignCluster',
    `${cluster.kind} ${namespace}/${name} is not the one expected (${origin}); ${next}`,
  );
}

export async function createDependents(run: JournalledRun): Promise<void> {
  const dependents = run.database.objects.filter((object) => waveOf(object) === 'dependents');
  const needed = dependents.filter((object) => !isSnapshotSchedule(object));
  await createMissing(run, needed);
  // After a disaster the new cluster may have no snapshots at all, which must not stop a restore.
  await createMissing(run, dependents.filter(isSnapshotSchedule)).catch((error: unknown) => {
    if (!(error instanceof ApiError) || isPassing(error) || isConflict(error)) throw error;
    run.session.progress(`no volume snapshots will be taken: ${error.message}`);
  });
}
