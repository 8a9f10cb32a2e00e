import { KINDS } from '../../core/manifest';
import type { Deployment } from '../../upstream/kubernetes/objects';
import { ref } from '../kubernetes/api';
import type { Session } from '../session/session';
import { Pending, waitUntil } from './wait';

export interface AwaitedDeployment {
  readonly environment: string;
  /** Its settings, such as `apps.api`. */
  readonly path: string;
  readonly name: string;
  readonly namespace: string;
  /** Changes with the manifest, so that each change is waited for. */
  readonly revision: string;
}

const AVAILABLE_SECONDS = 600;

/** In place of Pulumi's own wait, which nothing can cut short. */
export function waitUntilAvailable(
  session: Session,
  { name, namespace }: Pick<AwaitedDeployment, 'name' | 'namespace'>,
): Promise<void> {
  return waitUntil(session, { seconds: AVAILABLE_SECONDS }, async () => {
    const live = await session.api.get<Deployment>(ref(KINDS.deployment, name, namespace));
    const wanted = live?.spec.replicas ?? 1;
    const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = live?.status ?? {};
    const seen = live && (live.status?.observedGeneration ?? 0) >= (live.metadata.generation ?? 0);
    const rolled = updatedReplicas >= Math.max(wanted, replicas) && availableReplicas >= wanted;
    if (seen && rolled) return undefined;
    const status = `waiting for ${name}: ${updatedReplicas} of ${wanted} pods up to date, ${availableReplicas} available`;
    // A Deployment's status never says what is in its way, so the doctor always looks.
    return new Pending(status, 'TimedOut', 'correct it and run this again', true);
  });
}
