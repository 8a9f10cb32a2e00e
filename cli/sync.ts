import { UserError } from '../core/problem';
import { neededByReplicas, substituted } from '../operations/gitops/substitution';
import { needsAttention } from '../operations/replicas/summary';
import {
  requireReplicas,
  type Round,
  syncEnvironment,
} from '../operations/replicas/sync-environment';
import type { LoadedEnvironment } from '../project/files/load-environment';
import { connect, load } from './connect';
import { ANSWER_IS_NO, type Format, progress, report, table } from './output';

interface SyncOptions {
  readonly format: Format;
  readonly watch?: boolean;
  readonly now?: boolean;
}

const WATCH_SECONDS = 30;

const toSeconds = (time?: string): string => time?.replace(/\.\d+Z$/, 'Z') ?? '-';

function describe({ replicas, worklistChanged, removed, kept }: Round): string[] {
  const rows = replicas.map((item) => [
    item.replica,
    item.intent,
    item.state,
    item.backup ?? '-',
    toSeconds(item.verifiedAt),
    toSeconds(item.nextLookAt),
  ]);
  const notes = replicas.flatMap(({ replica, note, unsentReports, dumpedAt }) => [
    ...(note ? [`${replica}: ${note}`] : []),
    ...(dumpedAt ? [`${replica}: persistent schemas dumped at ${toSeconds(dumpedAt)}`] : []),
    ...(unsentReports ? [`${replica}: reports still to be delivered: ${unsentReports}`] : []),
  ]);
  return [
    ...table([['REPLICA', 'INTENT', 'STATE', 'BACKUP', 'VERIFIED', 'NEXT CHECK'], ...rows]),
    ...notes,
    ...kept,
    ...removed.map((namespace) => `Deleted namespace ${namespace}: its entry left the worklist.`),
    ...(worklistChanged ? ['The worklist changed. Commit it with its lock, and apply.'] : []),
  ];
}

function exitCode({ replicas, errors }: Round): number {
  if (errors.length > 0 || replicas.some(({ state }) => state === 'unknown')) return 1;
  return replicas.some(needsAttention) ? ANSWER_IS_NO : 0;
}

export async function sync(env: string, keys: string[], options: SyncOptions): Promise<void> {
  const loaded = await load(env);
  requireReplicas(loaded.rendering, keys);
  const session = await connect(loaded);
  const reload = async (): Promise<LoadedEnvironment> =>
    substituted(session.api, await load(env), neededByReplicas);
  let shown: string | undefined;
  async function runRound(): Promise<Round> {
    const round = await syncEnvironment(session, reload, { keys, now: options.now });
    const lines = describe(round);
    const text = [...lines, ...round.errors].join('\n');
    if (text !== shown) {
      report(options.format, round, lines);
      round.errors.forEach(progress);
    }
    shown = text;
    return round;
  }

  while (options.watch) {
    // The file is read anew each round, and may be in the middle of an edit.
    await runRound().catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      progress(error.message);
    });
    await session.clock.sleep(WATCH_SECONDS);
  }
  process.exitCode = exitCode(await runRound());
}
