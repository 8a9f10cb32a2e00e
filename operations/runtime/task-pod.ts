import { randomBytes } from 'node:crypto';
import { type Fields, KINDS, type Labels, type Manifest } from '../../core/manifest';
import { valueAt } from '../../core/path';
import type { Pod } from '../../upstream/kubernetes/objects';
import type { Live, PodRef } from '../kubernetes/api';
import { podTrouble } from '../kubernetes/live-objects';
import { Failure, type Reason } from '../session/failure';
import type { Session } from '../session/session';
import { getOrCreate } from './ownership';
import { Advancing, Pending, retrying, type Waiter, waitUntil } from './wait';

export const TASK_POD_SECONDS = 1800;
const START_SECONDS = 300;
/** Long enough for the kubelet to see a Secret that was just created. */
const SECRET_SECONDS = 30;
const LACKS_SECRET = /secret ".*" not found|couldn't find key .* in Secret/;

export type TaskSession = Waiter & Pick<Session, 'api'>;

export interface PodTask {
  readonly pod: Manifest;
  readonly namespace: string;
  /** Selects the pods of this task and owner, those of earlier runs included. */
  readonly labels: Labels;
  readonly containers: readonly string[];
  /** What the pod does, and the reason to give if it never starts or ends. */
  readonly status: string;
  readonly reason: Reason;
}

export function taskPodName(stem: string): string {
  return `${stem}-${randomBytes(4).toString('hex')}`;
}

export type Projection = Record<'mounts' | 'volumes', Fields[]>;

/** Nothing without sources, since a policy of GKE's refuses a pod with an empty projection. */
export function projection(
  name: string,
  mountPath: string,
  sources: readonly Fields[],
): Projection {
  if (sources.length === 0) return { mounts: [], volumes: [] };
  return {
    mounts: [{ name, mountPath, readOnly: true }],
    volumes: [{ name, projected: { sources } }],
  };
}

export function lastLine(log: string): string {
  return log.trim().split('\n').at(-1) ?? '';
}

/** Removes the pods of runs that were killed, once nothing can be waiting for them. */
async function sweep({ api, clock }: TaskSession, { namespace, labels }: PodTask): Promise<void> {
  for (const pod of await api.list<Pod>(KINDS.pod, { namespace, labels })) {
    // One without a deadline ends by itself.
    if (pod.status?.phase === 'Running' && !valueAt(pod, 'spec.activeDeadlineSeconds')) continue;
    const age = clock.now().getTime() - Date.parse(pod.metadata.creationTimestamp ?? '');
    if (age > 2 * TASK_POD_SECONDS * 1000) await api.delete(pod);
  }
}

/**
 * The phase follows only once the sandbox has stopped, a second or two after the containers. And
 * a service mesh may have added a container that never ends.
 */
function hasEnded({ status }: Pod, containers: readonly string[]): boolean {
  const { phase, containerStatuses = [] } = status ?? {};
  if (phase === 'Succeeded' || phase === 'Failed') return true;
  return containers.every((own) =>
    containerStatuses.some(({ name, state }) => name === own && state?.terminated),
  );
}

/** Its init containers may take as long as its own deadline allows. */
function isPreparing({ spec, status }: Pod): boolean {
  const isAtWork = status?.initContainerStatuses?.some(({ state }) => state?.running) ?? false;
  return isAtWork && status?.phase === 'Pending' && Boolean(spec.activeDeadlineSeconds);
}

/** Starts a pod, uses it once it runs or has ended, and deletes it. */
export async function withTaskPod<T>(
  session: TaskSession,
  task: PodTask,
  use: (pod: PodRef, untilEnded: () => Promise<void>) => Promise<T>,
): Promise<T> {
  const { api } = session;
  const { pod: manifest, namespace, status, reason } = task;
  await retrying(session, () => sweep(session, task));

  let pod: Live<Pod> | undefined;
  let lackingSince: number | undefined;
  const until = (isDone: (live: Pod) => boolean, seconds: number): Promise<void> =>
    waitUntil(
      { ...session, progress: (line) => line !== status && session.progress(line) },
      { seconds, interval: 0.25 },
      async () => {
        pod = await getOrCreate<Pod>(api, manifest);
        if (isDone(pod)) return undefined;
        if (isPreparing(pod)) return new Advancing(status, reason);
        const trouble = podTrouble(pod);
        const now = session.clock.now().getTime();
        lackingSince = LACKS_SECRET.test(trouble ?? '') ? (lackingSince ?? now) : undefined;
        if (now - (lackingSince ?? now) > SECRET_SECONDS * 1000)
          throw new Failure(reason, `${status}: ${trouble}; provide that, and run this again`);
        return new Pending(trouble ? `${status}: ${trouble}` : status, reason);
      },
    );
  try {
    const isOver = (live: Pod): boolean => hasEnded(live, task.containers);
    await until((live) => live.status?.phase === 'Running' || isOver(live), START_SECONDS);
    return await use({ name: manifest.metadata.name, namespace }, () =>
      until(isOver, TASK_POD_SECONDS),
    );
  } finally {
    // One that stays behind is swept up by a later run.
    if (pod) await api.delete(pod).catch(() => undefined);
  }
}

/** Runs a pod to its end, good or bad, and returns the log of each container. */
export function runTaskPod(session: TaskSession, task: PodTask): Promise<string[]> {
  return withTaskPod(session, task, async (pod, untilEnded) => {
    await untilEnded();
    const logs: string[] = [];
    for (const container of task.containers) {
      logs.push(await retrying(session, () => session.api.logs(pod, container)));
    }
    return logs;
  });
}
