import { describeObject } from '../../core/kinds';
import type { Live } from '../kubernetes/api';
import type { Session } from '../session/session';
import { Pending, waitUntil } from './wait';

/** Goes by UID, since a GitOps controller may at once make another of the same name. */
export function waitUntilGone(session: Session, objects: readonly Live[]): Promise<void> {
  return waitUntil(session, { seconds: 180 }, async () => {
    for (const object of objects) {
      if ((await session.api.get(object))?.metadata.uid !== object.metadata.uid) continue;
      const advice = 'it has been deleted, so look at its finalizers and at the pods that use it';
      return new Pending(`waiting for ${describeObject(object)} to go`, 'StuckFinalizer', advice);
    }
    return undefined;
  });
}
