// One pod downloads a snapshot, restores it, starts etcd on it and counts the keys.
import type { EtcdPlan } from '../../../charts/plans/etcd-plan';
import { KINDS } from '../../../core/manifest';
import { merge } from '../../../core/merge';
import { plural, UserError } from '../../../core/problem';
import type { Pod } from '../../../upstream/kubernetes/objects';
import { type PodRef, ref } from '../../kubernetes/api';
import {
  lastLine,
  type PodTask,
  TASK_POD_SECONDS,
  type TaskSession,
  withTaskPod,
} from '../../runtime/task-pod';
import { Pending, retrying, waitUntil } from '../../runtime/wait';
import { type Check, check } from '../../session/checks';
import { Failure } from '../../session/failure';
import type { SnapshotRecord } from '../../session/snapshot-store';
import { ownFolder } from '../../secrets/store-location';
import { etcdTask } from './etcd-task';
import { complaint, etcdctlArguments, field, rootLogin } from './etcdctl';
import { SCRATCH_MOUNT, SCRATCH_VOLUME } from './pod-snapshot-stores';
import { DOWNLOAD_CONTAINER, RESTORE_CONTAINER, RESTORED, restoreContainers } from './restore-job';
import { readAnswer } from './store-call';

/** Not etcd's usual ports, which a service mesh might forward to the loopback. */
const CLIENT_URL = 'http://127.0.0.1:12379';
const PEER_URL = 'http://127.0.0.1:12380';
const MEMBER = 'drill';
const [SERVER, COUNTER] = ['etcd', 'keys'];
/** etcd makes two files of WAL in advance. */
const WAL_BYTES = 2 ** 28;
const STATUS = 'restoring the snapshot in a pod';

function drillTask(plan: EtcdPlan, snapshot: SnapshotRecord, rootSecret?: string): PodTask {
  const { name, checksum, revision, bytes } = snapshot;
  // Raising the revision would compact the recorded one away.
  const data = { member: MEMBER, peerUrl: PEER_URL, clusterToken: MEMBER, bump: 0 };
  const server = {
    name: SERVER,
    image: plan.etcdImage,
    command: [
      '/usr/local/bin/etcd',
      `--name=${MEMBER}`,
      `--data-dir=${RESTORED}`,
      `--listen-client-urls=${CLIENT_URL}`,
      `--advertise-client-urls=${CLIENT_URL}`,
      `--listen-peer-urls=${PEER_URL}`,
      `--initial-advertise-peer-urls=${PEER_URL}`,
    ],
    resources: {
      requests: { cpu: '100m', memory: '256Mi', 'ephemeral-storage': `${2 * bytes + WAL_BYTES}` },
    },
    volumeMounts: [SCRATCH_MOUNT],
  };
  // It starts together with etcd, and waits for it. Leases that expire make only later revisions.
  const counter = {
    name: COUNTER,
    image: plan.etcdImage,
    command: [
      '/usr/local/bin/etcdctl',
      ...etcdctlArguments(CLIENT_URL, revision, TASK_POD_SECONDS).keys,
    ],
    env: rootLogin(rootSecret),
    resources: { requests: { cpu: '10m', memory: '32Mi' } },
  };
  const task = etcdTask(plan, {
    task: 'drill',
    initContainers: restoreContainers(plan, ownFolder(plan), { name, checksum }, data),
    containers: [server, counter],
    volumes: [SCRATCH_VOLUME],
    status: STATUS,
    reason: 'RecoveryFailed',
  });
  // It is never ready, so a Service that selects the members by our label leaves it out.
  const readinessGates = [{ conditionType: 'keelson.dev/never-ready' }];
  return { ...task, pod: merge(task.pod, { spec: { readinessGates } }) };
}

interface Ending {
  readonly container: string;
  readonly exitCode: number;
}

/** etcd never ends by itself, so the pod is done once a container has failed or has counted. */
function ending(
  { api }: TaskSession,
  { name, namespace }: PodRef,
): () => Promise<Ending | Pending> {
  return async () => {
    const pod = await api.get<Pod>(ref(KINDS.pod, name, namespace));
    const {
      reason,
      message,
      initContainerStatuses = [],
      containerStatuses = [],
    } = pod?.status ?? {};
    // An eviction kills its containers too, which says nothing about the snapshot.
    if (!pod || pod.metadata.deletionTimestamp || reason)
      throw new UserError(`pod ${name} was stopped: ${message ?? reason ?? 'it was deleted'}`);
    const statuses = [...initContainerStatuses, ...containerStatuses];
    for (const container of [DOWNLOAD_CONTAINER, RESTORE_CONTAINER, SERVER, COUNTER]) {
      const exitCode = statuses.find((one) => one.name === container)?.state?.terminated?.exitCode;
      if (exitCode || (exitCode === 0 && container === COUNTER)) return { container, exitCode };
    }
    return new Pending('waiting for etcd to serve the snapshot', 'RecoveryFailed');
  };
}

function keysCheck({ keys, revision }: SnapshotRecord, log: string, rootSecret?: string): Check {
  const counted = field(log, 'Count');
  if (counted !== undefined) {
    const served = `etcd serves ${plural(counted, 'key')} at revision ${revision}`;
    return counted === keys
      ? check('keys', 'passed', `${served}, as recorded`)
      : check('keys', 'failed', `${served}, but ${keys} were recorded`);
  }
  if (complaint(log).includes('authentication failed')) {
    const fault = `the password in Secret ${rootSecret} is not root's in the snapshot`;
    return check('keys', 'failed', `${fault}, and a restore needs that`);
  }
  return complaint(log).includes('user name is empty')
    ? check('keys', 'not-possible', 'the snapshot has authentication on, and "auth" is off')
    : check('keys', 'failed', `etcd does not serve the recorded revision, ${revision}`);
}

/** The checks that it got to, in order. It throws if the pod could not do its work. */
export function proveInPod(
  session: TaskSession,
  plan: EtcdPlan,
  snapshot: SnapshotRecord,
  rootSecret?: string,
): Promise<Check[]> {
  const { name } = snapshot;
  return withTaskPod(session, drillTask(plan, snapshot, rootSecret), async (pod) => {
    const patience = { seconds: TASK_POD_SECONDS, interval: 0.25 };
    const { container, exitCode } = await waitUntil(session, patience, ending(session, pod));
    const log = await retrying(session, () => session.api.logs(pod, container));
    if (container === DOWNLOAD_CONTAINER) {
      try {
        readAnswer(log, ownFolder(plan));
      } catch (error) {
        if (!(error instanceof Failure) || error.reason !== 'BadSnapshot') throw error;
        // The advice after the semicolon is for a restore.
        return [check('snapshot', 'failed', error.detail.replace(/;[^;]*$/, ''))];
      }
    }
    if (exitCode !== 0)
      session.progress(`the log of container ${container} says: ${lastLine(log)}`);
    const whole = check('snapshot', 'passed', `${name} has its recorded SHA-256`);
    if (container !== COUNTER) {
      const fault = container === SERVER ? 'etcd does not run on' : 'etcdutl cannot restore';
      return [whole, check('recovery', 'failed', `${fault} ${name} (exit code ${exitCode})`)];
    }
    const started = check('recovery', 'passed', 'etcdutl restored it, and etcd started on it');
    return [whole, started, keysCheck(snapshot, log, rootSecret)];
  });
}
