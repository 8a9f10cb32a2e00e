import { readableTime } from '../charts/time';
import { type ArchiveReport, pruneArchive, reportArchives } from '../operations/archive-report';
import { backUpNow } from '../operations/requested-backup';
import type { RestoreRecord } from '../operations/restore/journal';
import { confirm } from './confirm';
import { connectToDatabase } from './connect';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';

export async function backup(
  env: string,
  name: string,
  { format }: { format: Format },
): Promise<void> {
  const taken = await backUpNow(...(await connectToDatabase(env, name)));
  report(format, { backup: taken }, [
    `Backup ${taken.id} of ${name} ended at ${readableTime(taken.endTime)}. It is in the store, with its WAL.`,
  ]);
}

function describeArchive({ name, state, windows, backups }: ArchiveReport): string[] {
  const spans = windows.map(({ from, until, lastWal, hole }) => {
    const gap = hole ? `, where WAL ${hole} is MISSING` : '';
    return `  recoverable from ${from} to ${until ?? 'the end of'} (WAL ${lastWal})${gap}`;
  });
  const rows = backups.map(({ id, endedAt, restorable }) => [
    `  backup ${id}`,
    endedAt,
    restorable ? '' : 'lacks its WAL',
  ]);
  return [
    `Archive ${name} (${state})`,
    ...(spans.length > 0 ? spans : ['  nothing can be recovered']),
    ...table(rows),
  ];
}

function describeRestores(restores: readonly RestoreRecord[]): string[] {
  if (restores.length === 0) return [];
  const rows = restores.map(({ id, state, step, startedAt, endedAt, request }) => [
    id,
    endedAt ? state : `${state} at ${step}`,
    startedAt,
    request,
  ]);
  return ['', ...table([['RESTORE', 'STATE', 'STARTED', 'REQUEST'], ...rows])];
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
  const [session, plan] = await connectToDatabase(env, name);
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
    ...describeRestores(restores),
  ]);
  const whole = archives.some(
    ({ state, windows }) => state === 'in service' && windows.some(({ hole }) => !hole),
  );
  if (!whole) process.exitCode = ANSWER_IS_NO;
}
