import { UNRECOVERABLE } from '../../constructs/health-rules';
import { LABELS } from '../../constructs/names';
import { ApiError, type Live } from '../cluster/api';
import type { LiveCluster, PodObject } from '../cluster/live-objects';
import { Failure, type Reason } from '../failure';
import { podsOf, unhealthy } from '../health';
import type { Session } from '../session';
import { Pending } from '../wait';

/** A failed pod's log is read at once, and a running one's only so often. */
const LOG_SECONDS = 60;

/** In order: a refused download also ends in a complaint about the target. */
const SYMPTOMS: readonly (readonly [RegExp, Reason, string])[] = [
  [
    /AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch|Unable to locate credentials|when calling the \w+ operation: Forbidden|AuthenticationFailed|Permission denied when accessing/,
    'BadCredentials',
    "correct the store's credentials",
  ],
  [
    /Expected empty archive/,
    'ArchiveExists',
    'its archive name is used up, so give the entry a new id',
  ],
  [
    /files are incompatible with server|was initialized by PostgreSQL version/,
    'WrongMajorVersion',
    'set "postgres" to the major of the backup',
  ],
  [
    /no target backup found|no backup found with ID/,
    'TargetUnreachable',
    'the backup is gone; see "keelson backups"',
  ],
  [
    /WAL ends before (end of online backup|consistent recovery point)|could not locate required checkpoint record/,
    'MissingWal',
    'choose another backup',
  ],
  [
    /recovery ended before configured recovery target was reached/,
    'TargetUnreachable',
    'the archive holds no commit after the target; choose an earlier one, or "latest"',
  ],
  [
    /insufficient parameter settings/,
    'RecoveryFailed',
    'raise the named parameter to what the source had',
  ],
  [/No space left on device/, 'NoCapacity', 'raise "storage"'],
  [
    /Barman cloud restore exception: .*(tar extraction|gzip|decompress|CRC|end of data|header|checksum)/i,
    'DamagedBackup',
    'the backup cannot be unpacked, so take a new one or choose another',
  ],
];

interface LogRecord {
  readonly msg?: string;
  readonly error?: string;
  readonly record?: { readonly message?: string; readonly detail?: string };
}

/** The words of one of the operator's JSON log lines. */
export function wordsOf(line: string): string {
  try {
    const { msg, error, record } = JSON.parse(line) as LogRecord;
    return (record ? [record.message, record.detail] : [msg, error]).filter(Boolean).join(': ');
  } catch {
    return line;
  }
}

/** Names the cause that a recovery's log shows. `hole` is a segment known to be missing. */
function classify(log: string, hole?: string): Failure | undefined {
  const lines = log.split('\n').map(wordsOf);
  for (const [symptom, reason, next] of SYMPTOMS) {
    const line = lines.findLast((item) => symptom.test(item))?.slice(0, 400);
    if (!line) continue;
    if (reason !== 'TargetUnreachable' || !hole)
      return new Failure(reason, `the log says "${line}"; ${next}`);
    return new Failure(
      'MissingWal',
      `replay stopped at WAL ${hole}, which the archive lacks ("${line}"); ` +
        'choose an earlier target',
    );
  }
  return undefined;
}

export function lastComplaint(log: string): string {
  const lines = log.trim().split('\n');
  return wordsOf(
    lines.findLast((line) => /"level":"error"|FATAL|PANIC/.test(line)) ?? lines.at(-1) ?? '',
  ).slice(0, 400);
}

function hasFailed({ status }: PodObject): boolean {
  return (
    status?.phase === 'Failed' ||
    (status?.containerStatuses ?? []).some(({ restartCount = 0 }) => restartCount > 0)
  );
}

async function logsOf({ api }: Session, pod: Live<PodObject>): Promise<string> {
  const { name, namespace = '' } = pod.metadata;
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const logs = [];
  for (const container of [...initContainerStatuses, ...containerStatuses]) {
    if (container.state?.waiting && !container.restartCount) continue;
    const log = await api.logs({ name, namespace }, container.name).catch((error: unknown) => {
      if (error instanceof ApiError && error.status >= 400 && error.status < 500)
        return `(no log: ${error.message})`;
      throw error;
    });
    logs.push(log);
  }
  return logs.join('\n');
}

/** The log of the newest pod that failed, or with `running` of the newest pod of all. */
async function recoveryLog(
  session: Session,
  cluster: LiveCluster,
  running: boolean,
): Promise<string> {
  const born = ({ metadata }: Live): string => metadata.creationTimestamp ?? '';
  const pods = (await podsOf(session, cluster))
    .filter(({ metadata }) => metadata.labels?.[LABELS.podRole] !== 'pooler')
    .sort((one, other) => born(one).localeCompare(born(other)));
  const pod = pods.findLast(hasFailed) ?? (running ? pods.at(-1) : undefined);
  return pod ? logsOf(session, pod) : '';
}

type Progress = Pending | Failure | undefined;

/** Makes the test of a recovering Cluster: nothing once it is ready, and why if it has failed. */
export function watchRecovery(
  session: Session,
  hole?: string,
): (cluster: LiveCluster) => Promise<Progress> {
  let logRead = session.clock.now().getTime();
  return async (cluster) => {
    const now = session.clock.now().getTime();
    const readRunning = now - logRead > LOG_SECONDS * 1000;
    if (readRunning) logRead = now;
    const terminal = cluster.status?.phase === UNRECOVERABLE;
    const pending = terminal ? new Pending(UNRECOVERABLE) : await unhealthy(session, cluster);
    if (!pending) return undefined;
    const log = await recoveryLog(session, cluster, readRunning || terminal);
    const says = `its log says "${lastComplaint(log)}"`;
    // The archive was checked beforehand, so the first failure is final.
    const failure = classify(log, hole);
    if (failure) return failure;
    if (terminal)
      return new Failure('RecoveryFailed', `${cluster.metadata.name} gave up, and ${says}`);
    return new Pending(pending.status, 'RecoveryFailed', log ? says : pending.advice);
  };
}
