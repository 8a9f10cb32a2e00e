import type { EtcdPlan } from '../charts/plans/etcd-plan';
import type { DatabasePlan } from '../charts/plans/rendering';
import { expiryOf } from '../charts/plans/snapshots';
import { plural, UserError } from '../core/problem';
import { readableTime } from '../core/time';
import { listSnapshots, snapshotNow } from '../operations/etcd/backups';
import { expireSnapshots, tryToExpire } from '../operations/replicas/expire-snapshots';
import { openJournal, type RestoreRecord } from '../operations/journal/journal';
import { pruneArchive } from '../operations/postgres/manage-archives/prune-archive';
import {
  type ArchiveReport,
  reportArchives,
} from '../operations/postgres/manage-archives/report-archives';
import { listSnapshots as listVolumeSnapshots } from '../operations/postgres/backup/snapshots/list';
import { snapshotVolumes } from '../operations/postgres/backup/snapshots/now';
import { backUpNow, prepareUpgrade } from '../operations/postgres/upgrade/backup-first';
import { isEtcd } from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import { confirm } from './confirm';
import { connectTo, refuseTimeoutForEtcd } from './connect';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';

async function snapshot(session: Session, plan: EtcdPlan, format: Format): Promise<void> {
  const taken = await snapshotNow(session, plan);
  report(format, { snapshot: taken }, [
    `Snapshot ${taken.name} holds ${taken.keys} keys at revision ${taken.revision}. ` +
      `It was read back from ${taken.uri}.`,
  ]);
}

async function volumeSnapshot(session: Session, plan: DatabasePlan, format: Format): Promise<void> {
  const taken = await snapshotVolumes(session, plan);
  await tryToExpire(session, expiryOf(plan));
  report(format, { volumeSnapshot: taken }, [
    `Snapshot ${taken.id} of ${plan.name} ended at ${readableTime(taken.endTime)}. ` +
      'It is ready, and is no backup: a restore from it needs the WAL in the store.',
  ]);
}

export async function backup(
  env: string,
  name: string,
  {
    format,
    timeout,
    snapshot: ofVolumes,
  }: { format: Format; timeout?: number; snapshot?: boolean },
): Promise<void> {
  const [session, plan] = await connectTo(env, name);
  refuseTimeoutForEtcd(plan, timeout);
  if (isEtcd(plan)) return snapshot(session, plan, format);
  if (plan.volumeSnapshots) await tryToExpire(session, expiryOf(plan));
  if (ofVolumes) return volumeSnapshot(session, plan, format);
  const cleared = await prepareUpgrade(session, plan);
  const taken = cleared ? cleared.backup : await backUpNow(session, plan, timeout);
  const done = taken
    ? `Backup ${taken.id} of ${name} ended at ${readableTime(taken.endTime)}. ` +
      'It is in the store, with its WAL.'
    : `NO backup was taken, since an unfinished upgrade keeps ${name} down.`;
  const next =
    cleared &&
    `The tree with PostgreSQL ${plan.major} and archive ${cleared.archive} may now be applied. ` +
      'Once it is, run this command again to wait for the upgrade and check both archives.';
  report(format, { backup: taken, nextArchive: cleared?.archive }, next ? [done, next] : [done]);
  if (!taken) process.exitCode = ANSWER_IS_NO;
}

function describeArchive({
  name,
  state,
  windows,
  backups,
  incomplete,
  points,
}: ArchiveReport): string[] {
  const spans = windows.map(({ from, until, lastWal, hole }) => {
    const gap = hole ? `, where WAL ${hole} is MISSING` : '';
    return `  recoverable from ${from} to ${until ?? 'the end of'} (WAL ${lastWal})${gap}`;
  });
  const rows = backups.map(({ id, major, endedAt, restorable }) => [
    `  backup ${id}`,
    endedAt,
    `PostgreSQL ${major}`,
    restorable ? '' : 'lacks its WAL',
  ]);
  return [
    `Archive ${name} (${state})`,
    ...(spans.length > 0 ? spans : ['  nothing can be recovered']),
    ...table(rows),
    ...incomplete.map((id) => `  backup ${id} LACKS FILES`),
    ...table(points.map((point) => [`  point ${point.name}`, point.time, `LSN ${point.lsn}`])),
  ];
}

const NOT_UNDONE: Readonly<Record<string, string>> = {
  nothing: 'only shown',
  'old-rows': 'not undone',
};

function describeRestores(restores: readonly RestoreRecord[]): string[] {
  if (restores.length === 0) return [];
  const rows = restores.map(({ id, state, step, startedAt, endedAt, request, undo }) => [
    id,
    endedAt ? (NOT_UNDONE[undo?.decision ?? ''] ?? state) : `${state} at ${step}`,
    startedAt,
    request,
  ]);
  return ['', ...table([['RESTORE', 'STATE', 'STARTED', 'REQUEST'], ...rows])];
}

async function snapshots(session: Session, plan: EtcdPlan, format: Format): Promise<void> {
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

interface BackupsOptions {
  readonly format: Format;
  readonly prune?: string;
  readonly expireSnapshots?: boolean;
  readonly yes?: boolean;
}

export async function backups(
  env: string,
  name: string,
  { format, prune, expireSnapshots: expires, yes }: BackupsOptions,
): Promise<void> {
  const [session, plan] = await connectTo(env, name);
  if (isEtcd(plan)) {
    if (prune === undefined && !expires) return snapshots(session, plan, format);
    const flag = expires ? '--expire-snapshots' : '--prune';
    throw new UserError(`${flag} is for PostgreSQL; set etcd.${name}.backup.keep instead`);
  }
  const expiry = expiryOf(plan);
  if (expires) {
    const expired = await expireSnapshots(session, expiry);
    return report(format, { expired }, [`Expired ${plural(expired.length, 'snapshot')}.`]);
  }
  if (prune !== undefined) {
    await pruneArchive(session, plan, prune, (archive) => {
      progress(['This deletes, for good:', ...describeArchive(archive)].join('\n'));
      return confirm(prune, yes);
    });
    return report(format, { pruned: prune }, [`Pruned archive ${prune}.`]);
  }
  const { archives, restores } = await reportArchives(session, plan);
  const found =
    plan.volumeSnapshots && (await listVolumeSnapshots(session, plan.namespace, expiry.clusters));
  const volumeSnapshots = found?.ready.toReversed().map(({ id, archive, endTime }) => ({
    name: id,
    archive,
    endedAt: readableTime(endTime),
  }));
  report(format, { archives, volumeSnapshots, restores }, [
    ...archives.flatMap(describeArchive),
    ...table(
      (volumeSnapshots ?? []).map((it) => [
        `Snapshot ${it.name}`,
        it.endedAt,
        `of archive ${it.archive}`,
      ]),
    ),
    'These files are listed, not read. A drill shows that they restore.',
    ...describeRestores(restores),
  ]);
  const whole = archives.some(
    ({ state, windows }) => state === 'in service' && windows.some(({ hole }) => !hole),
  );
  if (!whole) process.exitCode = ANSWER_IS_NO;
}
