// The one instance more that a Cluster has while its volumes are replaced. The operator keeps it
// at that count, so each instance that is deleted is followed by a new clone.
import { isSame } from '../../../core/diff';
import { type Fields, KINDS } from '../../../core/manifest';
import { isFields, merge } from '../../../core/merge';
import { ANNOTATIONS, LABELS } from '../../../core/names';
import { textAt } from '../../../core/path';
import { isReady } from '../../../health/common';
import { isInstance } from '../../../health/postgres';
import type { StorageSpec } from '../../../upstream/cnpg/cluster-manifest';
import type { Backup } from '../../../upstream/kubernetes/objects';
import type { LiveCluster } from '../../kubernetes/api';
import { retrying, Advancing, type Pending } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import { discardClone, unfinishedClaims } from '../cluster/clones';
import { podsOf } from '../cluster/pods';
import {
  asksForMore,
  bytesOf,
  claimsOf,
  requestOf,
  VALIDATION,
  validateAgain,
  volumesOf,
} from '../cluster/volume-sizes';
import { Grower, LOOK_SECONDS } from '../disks/grow';
import { watchRecovery } from '../restore/diagnose';
import { healthyInstances, type Instances, nameOf, NotStreaming } from './instances';
import type { Replacement } from './record';
import type { RolloutRun } from './run';
import { classNamed, sharedVolumes } from './volume-change';

/** The merge patch that turns one value into the other. */
function turning(from: unknown, to: unknown): unknown {
  if (!isFields(from) || !isFields(to)) return to ?? null;
  const keys = Object.keys({ ...from, ...to });
  return Object.fromEntries(keys.map((key) => [key, turning(from[key], to[key])]));
}

/** Whether a new instance would get the file's volumes. */
export function asksFor(live: LiveCluster, { wanted }: Replacement): boolean {
  const selectorOf = (storage?: StorageSpec): unknown => storage?.pvcTemplate?.selector;
  return sharedVolumes(live, wanted).every(({ setting, size, storageClass, storage }) =>
    volumesOf(live).some(
      (was) =>
        was.setting === setting &&
        was.storageClass === storageClass &&
        bytesOf(was.size) === bytesOf(size) &&
        isSame(selectorOf(was.storage), selectorOf(storage)),
    ),
  );
}

/** In one write, so that no instance is made with the old volumes. */
export async function addInstance(
  run: RolloutRun,
  live: LiveCluster,
  volumes: Replacement,
): Promise<void> {
  const { spec, metadata } = volumes.wanted;
  const tablespaces = live.spec.tablespaces?.map((tablespace) => ({
    ...tablespace,
    storage:
      spec.tablespaces?.find(({ name }) => name === tablespace.name)?.storage ?? tablespace.storage,
  }));
  const annotations = {
    [ANNOTATIONS.growTo]: metadata.annotations?.[ANNOTATIONS.growTo] ?? null,
    // The operator's webhook refuses any lower size.
    ...(asksForMore(live, volumes.wanted) && { [VALIDATION]: 'disabled' }),
  };
  // Otherwise the operator would try to grow an old claim, and do nothing else while it cannot.
  const storage = merge(spec.storage ?? {}, { resizeInUseVolumes: false });
  const { walStorage } = live.spec;
  await run.patch(live, {
    metadata: { annotations },
    spec: {
      instances: volumes.instances + 1,
      storage: turning(live.spec.storage, storage) as Fields,
      walStorage: walStorage && turning(walStorage, spec.walStorage ?? walStorage),
      tablespaces,
    },
  });
  await validateAgain(run.session, live);
}

/**
 * The operator makes a standby from the newest volume snapshot, and waits for good if the new claim
 * cannot take it. It passes over a Backup that names no major version, so none has to be deleted.
 */
export async function setSnapshotsAside(
  run: RolloutRun,
  live: LiveCluster,
  volumes: Replacement,
): Promise<void> {
  const { session } = run;
  const { name, namespace } = live.metadata;
  const backups = (await session.api.list<Backup>(KINDS.backup, { namespace })).filter(
    (backup) =>
      backup.spec.cluster.name === name &&
      textAt(backup, 'spec.method') === 'volumeSnapshot' &&
      backup.status?.phase === 'completed' &&
      backup.status.majorVersion,
  );
  if (backups.length === 0) return;
  let fits = true;
  for (const volume of sharedVolumes(live, volumes.wanted, await claimsOf(session, live))) {
    for (const claim of volume.claims.filter(({ metadata }) =>
      volumes.old.includes(metadata.uid),
    )) {
      const was = await classNamed(session, claim.spec.storageClassName);
      const is = await classNamed(session, volume.storageClass);
      fits &&= was !== undefined && was.provisioner === is?.provisioner;
      fits &&= bytesOf(requestOf(claim)) <= bytesOf(volume.size);
    }
  }
  for (const backup of fits ? [] : backups) {
    await run.patch(backup, { status: { majorVersion: null } }, 'status');
    session.progress(
      `the snapshot of Backup ${backup.metadata.name} does not fit the new volumes, and is no longer used`,
    );
  }
}

/** Gives the Cluster its own count again. Of whole instances, the operator removes a standby. */
export async function removeInstance(
  run: RolloutRun,
  { instances, wanted, old }: Replacement,
): Promise<void> {
  const live = await run.cluster();
  const left = (await claimsOf(run.session, live)).filter(
    ({ metadata }) => old.includes(metadata.uid) && !metadata.deletionTimestamp,
  );
  // The operator does nothing else while it fails to grow an old claim, whose class may not allow that.
  const isOldSmaller = volumesOf(live, left).some(({ size, claims }) =>
    claims.some((claim) => bytesOf(requestOf(claim)) < bytesOf(size)),
  );
  const resizeInUseVolumes = !isOldSmaller && (wanted.spec.storage?.resizeInUseVolumes ?? true);
  await run.patch(live, { spec: { instances, storage: { resizeInUseVolumes } } });
  await validateAgain(run.session, live);
  await discardClone(run, live);
}

/** Until every instance is there and streams. A clone that fails is taken away again. */
export async function awaitClone(
  run: RolloutRun,
  volumes: Replacement,
  old: readonly string[],
): Promise<Instances> {
  const { session } = run;
  const progressOf = watchRecovery(session);
  const grower = new Grower(session);
  let nextLook = 0;
  let replayed: string | undefined;
  // One that was made from a snapshot first replays the archive.
  const whenStreaming = async (live: LiveCluster): Promise<Instances | Pending> => {
    const found = await healthyInstances(session, run.plan, live);
    if (!(found instanceof NotStreaming)) return found;
    const last = replayed;
    replayed = (await session.postgres.state(found.pod)).replayedLsn;
    return replayed === last ? found : new Advancing(found.status, found.reason, found.advice);
  };
  try {
    return await run.until(run.patience, async () => {
      const live = await run.cluster();
      const isStarting = (await podsOf(session, live)).some((pod) =>
        isInstance(pod)
          ? !isReady(pod) && !pod.metadata.deletionTimestamp && !old.includes(nameOf(pod))
          : pod.metadata.labels?.[LABELS.instance] && pod.status?.phase !== 'Succeeded',
      );
      if (!isStarting) return whenStreaming(live);
      // A volume that has grown holds more than a new claim is made for.
      if (session.clock.now().getTime() >= nextLook) {
        await grower.cluster(live);
        nextLook = session.clock.now().getTime() + (LOOK_SECONDS * 1000) / 3;
      }
      const progress = await progressOf(live);
      if (progress instanceof Failure) throw progress;
      return progress ?? whenStreaming(live);
    });
  } catch (error) {
    if (!(error instanceof Failure) || error.reason === 'TakenOver') throw error;
    await retrying(session, async () => {
      if ((await unfinishedClaims(session, await run.cluster())).length > 0)
        await removeInstance(run, volumes);
    });
    throw error;
  }
}
