// Watches a recovery, so that no wait is silent about a cause that a log already gives.
import { LABELS } from '../../../core/names';
import { isReady } from '../../../health/common';
import { isInstance, UNRECOVERABLE } from '../../../health/postgres';
import { lastComplaint } from '../../../upstream/cnpg/logs';
import type { Pod } from '../../../upstream/kubernetes/objects';
import { ApiError, type Live, type LiveCluster } from '../../kubernetes/api';
import { named } from '../../kubernetes/select';
import { Pending, Advancing } from '../../runtime/wait';
import { Failure } from '../../session/failure';
import type { Session } from '../../session/session';
import { podsOf, primaryOf, unhealthy } from '../cluster/pods';
import { watchProgress } from '../cluster/progress';
import { type Expectation, stoppedShort } from '../cluster/verify';
import { absentSegment, classify, failedDownload } from './symptoms';

/** A log is read as soon as its pod's phase changes, and otherwise only so often. */
const LOG_SECONDS = 3;
/** A standby tries a download again by itself, so a store gets this long to come back. */
const OUTAGE_SECONDS = 60;
/** A Job goes on for six, with ever longer pauses. */
const MOST_FAILURES = 4;

/** An instance that is ready may have restarted in any earlier month. */
function failuresOf(pod: Pod): number {
  if (isInstance(pod) && isReady(pod)) return 0;
  const { status } = pod;
  const restarts = (status?.containerStatuses ?? []).map(({ restartCount = 0 }) => restartCount);
  return Math.max(Number(status?.phase === 'Failed'), ...restarts);
}

async function logsOf({ api }: Session, pod: Live<Pod>): Promise<string> {
  const { name, namespace = '' } = pod.metadata;
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const logs = [];
  // The sidecar's is read last, so that it has the cause of whatever PostgreSQL's complains of.
  for (const container of [...initContainerStatuses, ...containerStatuses].reverse()) {
    if (container.state?.waiting && !container.restartCount) continue;
    const log = await api.logs({ name, namespace }, container.name).catch((error: unknown) => {
      if (error instanceof ApiError && error.status >= 400 && error.status < 500)
        return `(no log: ${error.message})`;
      throw error;
    });
    logs.unshift(log);
  }
  return logs.join('\n');
}

/** A position that replay has not left, and what the log said when it was last read. */
interface Stall {
  readonly lsn?: string;
  readonly since: number;
  readonly read: number;
  readonly line?: string;
  failingSince?: number;
  cause?: string;
}

/**
 * Makes the test of a standby whose replay is awaited. It resolves to `waiting`, with the cause
 * added once replay stands still, and throws when a segment is damaged or stays unreadable.
 */
export function watchReplay(
  session: Session,
): (cluster: LiveCluster, replayedLsn: string | undefined, waiting: Pending) => Promise<Pending> {
  let stall: Stall | undefined;
  return async (cluster, lsn, waiting) => {
    const now = session.clock.now().getTime();
    if (!stall || stall.lsn !== lsn) stall = { lsn, since: now, read: now };
    if (now - stall.read >= LOG_SECONDS * 1000) {
      const pod = named(await podsOf(session, cluster), primaryOf(cluster).name);
      const log = pod ? await logsOf(session, pod) : '';
      const download = failedDownload(log);
      const isLong = now - stall.since >= OUTAGE_SECONDS * 1000;
      if (!download) {
        stall.failingSince = undefined;
        const segment = isLong && lsn ? absentSegment(log) : undefined;
        stall.cause = segment && `the archive lacks WAL ${segment}`;
      } else if (stall.line !== undefined && stall.line !== download.line) {
        // Only a new line shows that it still fails: streaming may have got past an old one.
        stall.failingSince ??= now;
        const isOutage = now - stall.failingSince >= OUTAGE_SECONDS * 1000;
        if (download.failure.reason === 'DamagedWal' || isOutage) throw download.failure;
        stall.cause = `WAL ${download.file} fails to download`;
      }
      stall = { ...stall, read: now, line: download?.line ?? '' };
    }
    const { status, reason, advice } = waiting;
    return stall.cause ? new Pending(`${status}: ${stall.cause}`, reason, advice) : waiting;
  };
}

/** Oldest first. */
async function recoveryPods(session: Session, cluster: LiveCluster): Promise<Live<Pod>[]> {
  const born = ({ metadata }: Live): string => metadata.creationTimestamp ?? '';
  return (await podsOf(session, cluster))
    .filter(({ metadata }) => metadata.labels?.[LABELS.podRole] !== 'pooler')
    .sort((one, other) => born(one).localeCompare(born(other)));
}

/** PostgreSQL promotes wherever a download fails, and the Cluster is then healthy. */
async function shortReplay(
  { postgres }: Session,
  cluster: LiveCluster,
  expected: Expectation,
  cause?: Failure,
): Promise<Progress> {
  if (!expected.replayTo || cluster.spec.replica?.enabled) return undefined;
  const state = await postgres.state(primaryOf(cluster));
  if (state.inRecovery) return new Pending('waiting for recovery to end', 'VerifyFailed');
  const short = stoppedShort(state, expected);
  if (!short) return undefined;
  const advice = 'a download must have failed, so check the store and the network to it';
  return cause ?? new Failure('ArchiveUnreadable', `${short}; ${advice}`);
}

type Progress = Pending | Failure | undefined;

/**
 * Makes the test of a recovering Cluster: nothing once it is ready and has replayed all that is
 * expected, and why if it has failed. `passesTarget` says that the archive has a later commit.
 */
export function watchRecovery(
  session: Session,
  expected: Expectation = {},
  passesTarget = false,
): (cluster: LiveCluster) => Promise<Progress> {
  const replay = watchReplay(session);
  const work = watchProgress(session, expected.point?.extent);
  let read = { of: '', at: 0, log: '' };
  // The operator deletes the Job, and with it the log, before the Cluster is ready.
  let missedByJob: Failure | undefined;

  const progressOf = async (cluster: LiveCluster): Promise<Progress> => {
    const terminal = cluster.status?.phase === UNRECOVERABLE;
    const pending = terminal ? new Pending(UNRECOVERABLE) : await unhealthy(session, cluster);
    if (!pending) return shortReplay(session, cluster, expected, missedByJob);

    const pods = await recoveryPods(session, cluster);
    const pod = pods.findLast(failuresOf) ?? pods.findLast((it) => !isInstance(it)) ?? pods.at(-1);
    const of = `${pod?.metadata.uid} ${pod?.status?.phase}`;
    const at = session.clock.now().getTime();
    if (pod && (of !== read.of || at - read.at >= LOG_SECONDS * 1000)) {
      read = { of, at, log: await logsOf(session, pod) };
      if (!isInstance(pod)) missedByJob = failedDownload(read.log)?.failure ?? missedByJob;
    }
    const failure = classify(read.log, { hole: expected.point?.hole, passesTarget });
    if (failure) return failure;

    const says = `its log says "${lastComplaint(read.log)}"`;
    const failures = pods.reduce((sum, item) => sum + failuresOf(item), 0);
    if (terminal || failures >= MOST_FAILURES) {
      const how = terminal ? 'gave up' : `has failed ${failures} times`;
      return new Failure('RecoveryFailed', `${cluster.metadata.name} ${how}, and ${says}`);
    }
    const stopped = failures
      ? new Pending(`${pending.status}; a pod failed, and ${says}`, 'RecoveryFailed')
      : new Pending(pending.status, 'RecoveryFailed', read.log ? says : pending.advice);
    const waiting = await work(cluster, stopped);
    const isStandby = cluster.spec.replica?.enabled && !(waiting instanceof Advancing);
    return isStandby ? replay(cluster, undefined, waiting) : waiting;
  };

  return (cluster) =>
    progressOf(cluster).catch((error: unknown) => {
      if (error instanceof Failure && error.reason !== 'SqlFailed') return error;
      throw error;
    });
}
