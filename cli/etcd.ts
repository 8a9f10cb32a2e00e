import type { EtcdPlan } from '../charts/plans/etcd-plan';
import { UserError } from '../core/problem';
import { postgresTime } from '../core/time';
import { backupsCommand, listSnapshots, snapshotNow } from '../operations/etcd/backups';
import {
  isInMemory,
  keepsQuorum,
  outdatedMembers,
  restartForCompaction,
} from '../operations/etcd/compaction';
import { memberPods } from '../operations/etcd/health';
import { newestWithData } from '../operations/etcd/same-cluster';
import { activeRecord, openJournal } from '../operations/journal/journal';
import type { RestoreRequest } from '../operations/restore-common/command-line-restore';
import { plannedEtcd } from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import type { EtcdCluster } from '../upstream/kubernetes/objects';
import { confirm } from './confirm';
import { describeRestores } from './describe-restores';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';
import { type RestoreOptions, timeOf } from './restore-request';
import type { RolloutOptions } from './rollout-options';

export async function snapshot(session: Session, plan: EtcdPlan, format: Format): Promise<void> {
  const taken = await snapshotNow(session, plan);
  report(format, { snapshot: taken }, [
    `Snapshot ${taken.name} holds ${taken.keys} keys at revision ${taken.revision}. ` +
      `It was read back from ${taken.uri}.`,
  ]);
}

export async function snapshots(session: Session, plan: EtcdPlan, format: Format): Promise<void> {
  const { records, doubtful } = await listSnapshots(session, plan);
  const { restores } = (await openJournal(session.api, plan)).journal;
  const rows = records.map(({ name, takenAt, revision, keys, bytes, etcdVersion }) =>
    [name, takenAt, revision, keys, bytes, etcdVersion].map(String),
  );
  report(format, { snapshots: records, doubtful, restores }, [
    ...table([['SNAPSHOT', 'TAKEN', 'REVISION', 'KEYS', 'BYTES', 'ETCD'], ...rows]),
    ...doubtful.map((name) => `${name} is not verified, or no longer matches its record`),
    ...describeRestores(restores),
  ]);
  if (records.length === 0) process.exitCode = ANSWER_IS_NO;
}

/** Restarts the members that do not yet compact as their cluster's spec says. */
export async function rolloutEtcd(
  session: Session,
  plan: EtcdPlan,
  { promote, timeout, abort, yes, format }: RolloutOptions,
): Promise<void> {
  if (promote !== undefined || timeout !== undefined || abort) {
    const flags = '--promote, --timeout and --abort are for PostgreSQL';
    throw new UserError(`${plan.name} is an etcd cluster, and ${flags}; leave them out`);
  }
  const live = await session.api.get<EtcdCluster>(plannedEtcd(plan));
  const isDue = live && outdatedMembers(live, await memberPods(session.api, live)).length > 0;
  if (isDue && !keepsQuorum(live) && !isInMemory(live)) {
    progress(`This is downtime: ${plan.name} has no quorum while a member restarts.`);
    await confirm(plan.name, yes);
  }
  const restarted = await restartForCompaction(session, plan);
  report(format, { restarted }, [
    `Restarted ${restarted.join(', ') || 'none'}. Every member of ${plan.name} compacts as deployed.`,
  ]);
}

const POSTGRES_ONLY = [
  'lsn',
  'point',
  'backTo',
  'from',
  'table',
  'database',
  'check',
  'pause',
  'continue',
  'acceptArchiveEnd',
] as const;

/**
 * The newest snapshot up to a time. The entry then names it, so that it means the same for good.
 */
async function snapshotAt(session: Session, plan: EtcdPlan, to: string): Promise<string> {
  const time = timeOf(to);
  // The same command after a kill must not pick the safety snapshot that the first run took.
  const active = activeRecord((await openJournal(session.api, plan)).journal);
  const limits = [time, active && postgresTime(new Date(active.startedAt))];
  const { records } = await listSnapshots(session, plan);
  const found = newestWithData(
    records.filter(({ takenAt }) =>
      limits.every((limit) => !limit || postgresTime(new Date(takenAt)) <= limit),
    ),
  );
  if (found) return found.name;
  throw new UserError(
    `--to: ${plan.name} has no snapshot as early as ${to}; ${backupsCommand(plan)} lists them`,
  );
}

/** The flags of `keelson restore`, as an entry of `restores`. */
export async function etcdRequestFrom(
  session: Session,
  plan: EtcdPlan,
  options: RestoreOptions,
): Promise<RestoreRequest> {
  const stray =
    POSTGRES_ONLY.find((key) => options[key] !== undefined) ??
    (options.rehearse ? undefined : 'noRehearse');
  if (stray || options.mode === 'switch') {
    const flag = stray?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) ?? 'mode switch';
    throw new UserError(
      `--${flag} is for PostgreSQL; etcd is restored in place, to --backup SNAPSHOT or --to TIME`,
    );
  }
  const name =
    options.backup ??
    (options.to === undefined ? undefined : await snapshotAt(session, plan, options.to));
  if (name === undefined && options.id !== undefined)
    throw new UserError('--id needs a target; add --backup or --to');
  return { entry: name === undefined ? undefined : { id: options.id, to: { snapshot: name } } };
}
