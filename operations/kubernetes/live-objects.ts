// The fields of live objects that operations read.
import type { Fields } from '../../core/manifest';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Pod, Secret } from '../../upstream/kubernetes/objects';

export function secretValues(secret: Secret): Record<string, string> {
  const entries = Object.entries(secret.data ?? {});
  return Object.fromEntries(
    entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
  );
}

/** The reverse of `secretValues`. In a patch, `null` removes a key. */
export function secretData(values: Readonly<Record<string, string | null>>): Fields {
  const entries = Object.entries(values);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, value && Buffer.from(value).toString('base64')]),
  );
}

/** Why a pod is not running, if Kubernetes says. */
export function podTrouble(pod: Pod): string | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const waiting = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting)
    .find((state) => state?.message);
  const scheduled = condition(pod, 'PodScheduled');
  const trouble =
    waiting?.message ?? (scheduled?.status === 'False' ? scheduled.message : undefined);
  return trouble && `pod ${pod.metadata.name}: ${trouble}`;
}

/** Whether a line of progress quotes `podTrouble`. */
export function quotesPodTrouble(status: string): boolean {
  return /: pod [-.\w]+: /.test(status);
}
