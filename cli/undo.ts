import type { DatabasePlan } from '../charts/plans/rendering';
import { printable } from '../core/printable';
import { show, UserError } from '../core/problem';
import { RULES } from '../core/value-rules';
import { concurrent } from '../operations/journal/history-check';
import {
  activeRecord,
  isAppliedUndo,
  isHistory,
  type Journal,
  openJournal,
  type RestoreRecord,
} from '../operations/journal/journal';
import { UNDO, type UndoDecision } from '../operations/journal/requests';
import { postgresEngine } from '../operations/postgres/restore/engine';
import { asSideEntry } from '../operations/postgres/restore/flags';
import { undoneId, undoRequestOf } from '../operations/postgres/restore/steps/undo';
import { planCommandLineRestore } from '../operations/restore-common/command-line-restore';
import { retrying } from '../operations/runtime/wait';
import type { Session } from '../operations/session/session';
import type { UndoPreview } from '../operations/session/undo';
import { formatLsn, parseLsn } from '../upstream/postgres/wal';
import { confirm, requireTerminal } from './confirm';
import { connectToDatabase } from './connect';
import { ANSWER_IS_NO, type Format, print, progress, report } from './output';
import { describePreview } from './undo-preview';

interface UndoOptions {
  readonly from?: string;
  readonly skipConflicts?: boolean;
  readonly oldRows?: boolean;
  readonly snapshots?: boolean;
  readonly lockTimeout: number;
  readonly acceptArchiveEnd?: string;
  readonly timeout?: number;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly abort?: boolean;
  readonly format: Format;
}

interface Verdict {
  readonly decision: UndoDecision['decision'];
  readonly preview?: UndoPreview;
  /** Why the transaction is not undone. */
  readonly refusal?: string;
}

const ALREADY = 'That transaction was undone before, so nothing was changed.';

function refusalOf(
  { obstacles, tables }: UndoPreview,
  { skipConflicts }: UndoOptions,
): string | undefined {
  if (obstacles.length > 0)
    return printable(`It cannot be undone exactly: ${obstacles.join('; ')}.`);
  if (skipConflicts || tables.every(({ conflicts }) => conflicts === 0)) return undefined;
  return 'It is not undone, because of these conflicts. To leave those rows as they are and undo the rest, add --skip-conflicts.';
}

/** Shows the rows, and asks. */
async function decide(
  session: Session,
  plan: DatabasePlan,
  record: RestoreRecord,
  options: UndoOptions,
): Promise<Verdict> {
  const found = await retrying(session, async () => {
    const request = {
      ...(await undoRequestOf(session, plan, record)),
      lockSeconds: options.lockTimeout,
    };
    if (await session.undo.isApplied(request.to, request)) return undefined;
    progress('comparing its rows with the live tables');
    return session.undo.preview(request);
  });
  if (!found) return { decision: 'nothing' };
  const say = options.format === 'text' ? print : progress;
  const { commit, undo } = record;
  const heading = `To undo ${undoneId(record)}, committed at ${commit?.committedAt} in database ${undo?.database}, Keelson would:`;
  say(describePreview(heading, found).join('\n'));
  const refusal = options.oldRows ? undefined : refusalOf(found, options);
  if (refusal) say(refusal);
  const hasOldRows = found.tables.length > 0;
  const offers = options.oldRows || (found.obstacles.length > 0 && hasOldRows);
  if (offers)
    say('Keelson can load the rows as they were into a side schema, and change no table.');
  const verdict = { preview: found, refusal };
  if (options.dryRun || (refusal && !offers)) return { ...verdict, decision: 'nothing' };
  try {
    await confirm(plan.name, options.yes);
    return { ...verdict, decision: offers ? 'old-rows' : 'apply' };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...verdict, decision: 'nothing', refusal: refusal ?? 'It was not confirmed.' };
  }
}

/** After a restore that rewound the data, only the database itself can tell. */
function undoneBefore({ restores }: Journal, plan: DatabasePlan): RestoreRecord | undefined {
  const request = postgresEngine.requestsOf(plan, UNDO).at(-1)?.request;
  const rewound = restores.findLastIndex(
    (record) => isHistory(record) && record.entry.to !== 'latest',
  );
  return restores
    .slice(rewound + 1)
    .find((record) => isAppliedUndo(record) && record.request === request);
}

function checkId(given: string, env: string, name: string): string {
  const id = given.trim();
  if (!RULES.lsn.fault(id)) return formatLsn(parseLsn(id));
  throw new UserError(
    `${show(given)} is not the id of a transaction; give one such as 0/312E030, as "keelson transactions ${env} ${name}" lists them`,
  );
}

export async function undo(
  env: string,
  name: string,
  given: string,
  options: UndoOptions,
): Promise<void> {
  const id = checkId(given, env, name);
  // Nobody should learn this only after a recovery.
  if (!options.dryRun && !options.abort) requireTerminal(options.yes);
  const [session, filePlan, loaded] = await connectToDatabase(env, name, 'undo');
  const { journal } = await openJournal(session.api, filePlan);
  const entry = asSideEntry(
    { to: { before: id }, ...(options.from && { from: options.from }) },
    filePlan,
  );
  const snapshots = options.snapshots === false ? false : undefined;
  const { acceptArchiveEnd, timeout: timeoutMinutes } = options;
  const request = { entry, table: UNDO, settings: { acceptArchiveEnd, snapshots, timeoutMinutes } };
  const now = session.clock.now();
  const { plan } = planCommandLineRestore(
    postgresEngine,
    loaded.input,
    filePlan,
    journal,
    request,
    now,
  );

  const conclude = (record: RestoreRecord | undefined, line: string, verdict?: Verdict): void => {
    const isUndone = verdict ? !verdict.preview : false;
    const undone = isUndone || (record !== undefined && isAppliedUndo(record));
    report(options.format, { version: 1, id, undone, ...verdict?.preview, outcome: line }, [
      printable(line),
    ]);
    if (verdict?.refusal) process.exitCode = ANSWER_IS_NO;
  };
  const ended = (record?: RestoreRecord): string =>
    `Undo of ${id} ${record?.state}: ${record?.outcome}.`;
  if (options.abort) {
    const record = await postgresEngine.abort(session, plan);
    return conclude(record, ended(record));
  }
  const active = activeRecord(journal);
  if (options.dryRun && active && (active.undo?.decision ?? 'nothing') !== 'nothing')
    throw concurrent(plan, active);
  const earlier = !active && !options.oldRows && undoneBefore(journal, plan);
  if (earlier) return conclude(earlier, ALREADY);

  const stopped = await postgresEngine.converge(session, plan, { table: UNDO });
  // What was interrupted was only a look, and that is now tidied away.
  if (stopped?.undo?.decision === 'nothing') return undo(env, name, given, options);
  if (stopped?.state !== 'paused') return conclude(stopped, ended(stopped));
  const verdict = await decide(session, plan, stopped, options).catch((error: unknown) => {
    if (error instanceof UserError)
      error.message +=
        '\nNothing was changed, and the recovered copy is kept. Run this again, or add --abort.';
    throw error;
  });
  const { skipConflicts, lockTimeout: lockSeconds } = options;
  const decided = { decision: verdict.decision, skipConflicts, lockSeconds };
  const record = await postgresEngine.converge(session, plan, { table: UNDO, decided });
  const nothing = verdict.preview ? 'Nothing was changed.' : ALREADY;
  conclude(record, verdict.decision === 'nothing' ? nothing : ended(record), verdict);
}
