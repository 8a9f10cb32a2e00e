import type { Manifest } from '../../constructs/manifest';
import type { Session } from '../session';
import { retrying } from '../wait';
import { handOver } from './manifests';

/** Creates those that are missing, and leaves their fields to whoever applies them. */
export async function createUnowned(session: Session, objects: readonly Manifest[]): Promise<void> {
  const { api } = session;
  for (const object of objects) {
    if (await retrying(session, () => api.get(object))) continue;
    // Read again on each attempt: the answer to a create can be lost.
    await retrying(session, async () =>
      handOver(session, (await api.get(object)) ?? (await api.create(object))),
    );
  }
}
