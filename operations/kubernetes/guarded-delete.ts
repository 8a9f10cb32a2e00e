// The way of our own operations past the deletion guard.
import { describeObject } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { ApiError, type ClusterApi, isGone, type Live } from './api';

/** It fits no other object, and lapses when the spec changes, as it does to go into service. */
const consentFor = ({ metadata }: Live): string => `${metadata.uid}/${metadata.generation}`;

const isDeletable = (live: Live): boolean =>
  live.metadata.annotations?.[ANNOTATIONS.deletable] === consentFor(live);

/** Annotations that take back what a process wrote that then never came to its delete. */
export const GUARDED_AGAIN = { [ANNOTATIONS.deletable]: null };

/** Deletes a Cluster or EtcdCluster. Any change since it was read makes this a conflict. */
export async function deleteGuarded(api: ClusterApi, live: Live): Promise<void> {
  const { resourceVersion } = live.metadata;
  const annotations = { [ANNOTATIONS.deletable]: consentFor(live) };
  try {
    const marked = isDeletable(live)
      ? live
      : await api.patch(live, { metadata: { resourceVersion, annotations } });
    // A webhook may fill in new defaults on any write.
    if (!isDeletable(marked)) throw new ApiError(409, `${describeObject(live)} has changed`);
    await api.delete(marked, { unchanged: true });
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

/** Deletes what we have just created, whatever its operator has written to it since. */
export async function takeBack(api: ClusterApi, created: Live): Promise<void> {
  const live = await api.get(created);
  if (live?.metadata.uid === created.metadata.uid) await deleteGuarded(api, live);
}

export async function guardAgain(api: ClusterApi, live: Live): Promise<void> {
  if (isDeletable(live)) await api.patch(live, { metadata: { annotations: GUARDED_AGAIN } });
}
