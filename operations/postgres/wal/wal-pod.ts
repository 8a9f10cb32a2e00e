// Runs the program that reads WAL. Its input and output are too large for a pod's spec and log.
import { merge } from '../../../core/merge';
import { LABELS } from '../../../core/names';
import { ApiError } from '../../kubernetes/api';
import { lastLine, taskPodName, type TaskSession, withTaskPod } from '../../runtime/task-pod';
import { Failure } from '../../session/failure';
import { plannedStore } from '../../session/plan';
import type { WalPlace } from '../../session/wal';
import { ARCHIVE_CONTAINER, archivePod, storeArgument, ownerLabel } from '../archive/archive-pod';
import { walScript } from './wal-script';

/** Resolves to what the program printed. */
export type WalProgram = (place: WalPlace, request: object) => Promise<string>;

const TASK = { [LABELS.task]: 'wal' };
const STALLED_SECONDS = 900;

/** No deadline would fit every archive, so the pod ends once nothing has reported progress. */
const WAIT_FOR_WORK = `
import os, time
os.utime("/tmp")
while time.time() < os.stat("/tmp").st_mtime + ${STALLED_SECONDS}:
    time.sleep(5)`;

const RUN_INPUT =
  'import json, sys; script, sys.argv[1:] = json.loads(sys.stdin.readline()); exec(script)';

export function inWalPod(session: TaskSession): WalProgram {
  return ({ plan, archive }, request) => {
    const store = plannedStore(plan, archive.objectStore);
    const waiting = archivePod(plan, taskPodName(`${plan.name}-wal`), store, WAIT_FOR_WORK, {});
    const spec = { activeDeadlineSeconds: null, terminationGracePeriodSeconds: 1 };
    const task = {
      pod: merge(waiting, { metadata: { labels: TASK }, spec }),
      namespace: plan.namespace,
      labels: { ...TASK, ...ownerLabel(plan) },
      containers: [ARCHIVE_CONTAINER],
      status: 'reading the WAL',
      reason: 'ArchiveUnreadable',
    } as const;
    const argument = storeArgument(store, { ...request, server: archive.serverName });
    const input = `${JSON.stringify([walScript(), [argument]])}\n`;
    const onErrorLine = (line: string): void => {
      if (line.startsWith('PROGRESS ')) session.progress(line.slice('PROGRESS '.length));
    };
    return withTaskPod(session, task, async (pod) => {
      const command = ['python3', '-c', RUN_INPUT];
      const options = { readsOneLine: true, onErrorLine };
      const result = await session.api.exec(pod, ARCHIVE_CONTAINER, command, input, options);
      if (result.succeeded) return lastLine(result.output);
      const line = lastLine(result.errors);
      if (!line || line.startsWith('PROGRESS '))
        throw new ApiError(0, `pod ${pod.name} was stopped while it read the WAL`);
      const fault = `the WAL of archive ${archive.serverName} cannot be read (${line})`;
      throw new Failure('ArchiveUnreadable', `${fault}; check the store, and try again`);
    });
  };
}
