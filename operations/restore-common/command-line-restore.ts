// Restores that are asked for on the command line, before the file has their entry.
import { render } from '../../charts/environment/render';
import type { Fields } from '../../core/manifest';
import { merge } from '../../core/merge';
import { UserError } from '../../core/problem';
import { concurrent, correctsTables } from '../journal/history-check';
import { activeRecord, hasFinished, isHistory, type Journal } from '../journal/journal';
import { newId, type TableRequest } from '../journal/requests';
import { anyPlanOf, namesOf, type Plan } from '../session/plan';
import type { Engine } from './engine';
import type { RestoreRequest } from './flags';

export interface CommandLineRestore<P extends Plan = Plan> {
  readonly plan: P;
  readonly table?: TableRequest;
}

type Planner<P> = (entries: readonly Fields[], settings?: Fields) => P;

/**
 * Renders the database as if the file had further entries, which passes them through every check.
 */
function planner<P extends Plan>(input: unknown, plan: P): Planner<P> {
  const { name } = plan;
  const { section } = namesOf(plan);
  type Entry = { restores?: Fields[]; copyOf?: Fields };
  const file = input as Record<typeof section, Record<string, Entry>>;
  const { restores: committed = [], copyOf } = file[section][name] ?? {};
  return (entries, settings = {}) => {
    const restores = [...committed, ...entries];
    const last = restores.pop();
    const change = last
      ? { restores: [...restores, merge(last, settings)] }
      : { copyOf: copyOf && settings };
    return anyPlanOf(
      render(merge(file, { [section]: { [name]: change } }), 'the request'),
      name,
    ) as P;
  };
}

/** An entry that builds on the last restore, such as going back, cannot stand in its place. */
function unlessRefused<P>(planned: () => P): P | undefined {
  try {
    return planned();
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** The plan that the file, the journal and the request give together. */
export function planCommandLineRestore<P extends Plan>(
  engine: Engine<P>,
  input: unknown,
  filePlan: P,
  journal: Journal,
  { entry, table, settings }: RestoreRequest,
  now: Date,
): CommandLineRestore<P> {
  const planWith = planner(input, filePlan);
  const inFile = engine.requestsOf(filePlan).map(({ id }) => id);
  const journalled = journal.restores.filter(
    (record) => isHistory(record) && !inFile.includes(record.id),
  );
  const entries = journalled.map((record) => record.entry);
  const active = activeRecord(journal);
  engine.requireNoUpgradeAfter?.(filePlan, active);

  const resumed = (): CommandLineRestore<P> => {
    if (!active?.table) return { plan: planWith(entries, settings) };
    return { plan: planWith([...entries, active.entry], settings), table: active.table };
  };
  if (!entry) return resumed();

  // The same command again, after a kill or after its end, is the same restore.
  const last = active ?? journalled.at(-1);
  if (last && !inFile.includes(last.id) && (entry.id ?? last.id) === last.id) {
    const before = entries.filter(({ id }) => id !== last.id);
    const again = unlessRefused(() => planWith([...before, { ...entry, id: last.id }], settings));
    const isSame = again && engine.requestsOf(again, table).at(-1)?.request === last.request;
    const isCorrected =
      again && table && correctsTables(last, engine.requestsOf(again, last.table));
    if (isSame || isCorrected) return { plan: again, table };
  }
  if (active) throw concurrent(filePlan, active);

  const taken = [...inFile, ...journal.restores.map(({ id }) => id)];
  if (hasFinished(journal, entry.id)) {
    throw new UserError(
      `--id: "${entry.id}" is taken by an earlier restore; choose another, or leave it out`,
    );
  }
  const prefix = table ? ('undo' in table ? 'undo' : 'table') : 'restore';
  const added = { ...entry, id: entry.id ?? newId(prefix, now, taken) };
  return { plan: planWith([...entries, added], settings), table };
}
