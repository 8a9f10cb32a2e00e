import { Failure } from '../session/failure';
import type { Plan, RestoreTarget } from '../session/plan';
import { activeRecord, isHistory, type Journal, type RestoreRecord } from './journal';
import {
  entriesToAdd,
  type Request,
  type RequestsOf,
  resumeCommand,
  type TableRequest,
} from './requests';

export function concurrent(
  { name, environment }: RestoreTarget & { readonly environment: string },
  record: RestoreRecord,
): Failure {
  const { id, state, step, startedAt } = record;
  return new Failure(
    'ConcurrentRestore',
    `restore "${id}" of ${name} began at ${startedAt} and is ${state} at step ${step}; ` +
      `nothing was changed or queued. Finish it with "${resumeCommand({ environment, name }, record)}", ` +
      'or end it by adding --abort',
  );
}

/** What the journal has done, or is doing, must stand in the file unchanged and in order. */
function checkHistory(plan: Plan, journal: Journal, changes: readonly Request[]): void {
  const position = ({ id }: RestoreRecord): number =>
    changes.findIndex((change) => change.id === id);
  const done = journal.restores.filter(isHistory);
  const lacking = done.filter((record) => position(record) < 0);
  if (lacking.length > 0) {
    const ids = lacking.map(({ id }) => `"${id}"`).join(' and ');
    const entries = lacking.map(({ entry }) => entry);
    throw new Failure(
      'HistoryRewritten',
      `the file lacks restore ${ids}, so applying it would undo that; ${entriesToAdd(plan, entries)}`,
    );
  }
  const begun = journal.restores.filter(
    ({ state, table }) => !table && state !== 'refused' && state !== 'aborted',
  );
  for (const record of begun) {
    const change = changes[position(record)];
    if (!change || change.request === record.request) continue;
    const remedy = record.state === 'finished' ? 'append a new entry instead' : 'abort it first';
    throw new Failure(
      'HistoryRewritten',
      `restore "${record.id}" of ${plan.name} is "${record.request}", but the file now says ` +
        `"${change.request}"; put it back, and ${remedy}`,
    );
  }
  const gap = done.find(
    (record, index) => index > 0 && position(record) !== position(done[index - 1] ?? record) + 1,
  );
  if (gap) {
    const fault = `the entries before "${gap.id}" are not the ones that ran, in their order`;
    throw new Failure('HistoryRewritten', `${fault}; put them back, and only ever append`);
  }
}

/**
 * Whether the plan only names other tables for a restore that was refused its own. It then loaded
 * nothing, and its recovered copy serves as well for these.
 */
export function correctsTables(record: RestoreRecord, withItsTables: readonly Request[]): boolean {
  return (
    record.mode === 'table' &&
    record.state === 'failed' &&
    /^(TargetUnreachable|NoCapacity):/.test(record.outcome ?? '') &&
    withItsTables.at(-1)?.request === record.request
  );
}

/**
 * The record to resume, if the plan's last entry holds the lock. Throws when the file and the
 * journal disagree, or when another restore that changes the data is under way.
 */
export function checkJournal<P extends Plan>(
  plan: P,
  requestsOf: RequestsOf<P>,
  journal: Journal,
  table?: TableRequest,
): RestoreRecord | undefined {
  const last = requestsOf(plan, table).at(-1);
  const active = activeRecord(journal);
  // Reading one table changes no generation, so it holds back only other restores.
  const blocking = active?.table ? undefined : active;
  const known = journal.restores.some((record) => record.id === last?.id && isHistory(record));
  if (blocking && last && blocking.id !== last.id && !known) throw concurrent(plan, blocking);
  checkHistory(plan, journal, requestsOf(plan).slice(0, table ? -1 : undefined));

  if (!active || active.id !== last?.id) {
    if (blocking) throw concurrent(plan, blocking);
    return undefined;
  }
  const isCorrected = table && correctsTables(active, requestsOf(plan, active.table));
  if (active.request !== last.request && !isCorrected) throw concurrent(plan, active);
  if (active.aborting) {
    const fault = `restore "${active.id}" is half aborted`;
    throw new Failure(
      'ConcurrentRestore',
      `${fault}; finish that with "${resumeCommand(plan, active)} --abort"`,
    );
  }
  return isCorrected ? { ...active, table, request: last.request } : active;
}

/** The refusal of a file that has more than one entry yet to run. */
export function notYetRun(
  { name }: RestoreTarget,
  first: string | undefined,
  last: string,
  mode?: string,
): Failure {
  const what = mode === 'upgrade' ? mode : 'restore';
  return new Failure(
    'ConcurrentRestore',
    `${what} "${first}" of ${name} has not run, and Keelson runs one new entry at a time. ` +
      `Remove "${last}", run "${first}", then add "${last}" again. Nothing was changed`,
  );
}
