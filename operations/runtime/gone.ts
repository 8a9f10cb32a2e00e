import type { Live } from '../kubernetes/api';
import type { Session } from '../session/session';
import { Pending, waitUntil } from './wait';

export function stillThere({
  kind,
  metadata: { name, namespace, finalizers = [] },
}: Live): Pending {
  const held = finalizers.length > 0 ? `, held by the finalizer ${finalizers.join(', ')}` : '';
  const kubectl = namespace ? `kubectl -n ${namespace}` : 'kubectl';
  const advice = `see "${kubectl} describe ${kind.toLowerCase()} ${name}"`;
  return new Pending(`waiting for ${kind} ${name} to go${held}`, 'StuckFinalizer', advice);
}

/** Goes by UID, since a GitOps controller may at once make another of the same name. */
export function waitUntilGone(session: Session, objects: readonly Live[]): Promise<void> {
  return waitUntil(session, { seconds: 180 }, async () => {
    for (const object of objects) {
      const live = await session.api.get(object);
      if (live?.metadata.uid === object.metadata.uid) return stillThere(live);
    }
    return undefined;
  });
}
