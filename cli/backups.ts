import { UserError } from '../core/problem';
import { readableTime } from '../core/time';
import { pruneArchive } from '../operations/postgres/manage-archives/prune-archive';
import {
  type ArchiveReport,
  reportArchives,
} from '../operations/postgres/manage-archives/report-archives';
import { backUpNow, prepareUpgrade } from '../operations/postgres/upgrade/backup-first';
import { isEtcd } from '../operations/session/plan';
import { confirm } from './confirm';
import { connectTo } from './connect';
import { describeRestores } from './describe-restores';
import { snapshot, snapshots } from './etcd';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';

export async function backup(
  env: string,
  name: string,
  { format }: { format: Format },
): Promise<void> {
  const [session, plan] = await connectTo(env, name);
  if (isEtcd(plan)) return snapshot(session, plan, format);
  const cleared = await prepareUpgrade(session, plan);
  const taken = cleared ? cleared.backup : await backUpNow(session, plan);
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

function describeArchive({ name, state, windows, backups, incomplete }: ArchiveReport): string[] {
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
  ];
}

export interface BackupsOptions {
  readonly format: Format;
  readonly prune?: string;
  readonly yes?: boolean;
}

export async function backups(
  env: string,
  name: string,
  { format, prune, yes }: BackupsOptions,
): Promise<void> {
  const [session, plan] = await connectTo(env, name);
  if (isEtcd(plan)) {
    if (prune === undefined) return snapshots(session, plan, format);
    throw new UserError(`--prune is for PostgreSQL; set etcd.${name}.backup.keep instead`);
  }
  if (prune !== undefined) {
    await pruneArchive(session, plan, prune, (archive) => {
      progress(['This deletes, for good:', ...describeArchive(archive)].join('\n'));
      return confirm(prune, yes);
    });
    return report(format, { pruned: prune }, [`Pruned archive ${prune}.`]);
  }
  const { archives, restores } = await reportArchives(session, plan);
  report(format, { archives, restores }, [
    ...archives.flatMap(describeArchive),
    'These files are listed, not read. A drill shows that they restore.',
    ...describeRestores(restores),
  ]);
  const whole = archives.some(
    ({ state, windows }) => state === 'in service' && windows.some(({ hole }) => !hole),
  );
  if (!whole) process.exitCode = ANSWER_IS_NO;
}
