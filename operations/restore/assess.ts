// Decides, from the file, the journal and the live Clusters alone, what a database needs.
import { currentEra, type Generation } from '../../charts/history';
import type { DatabasePlan } from '../../charts/rendering';
import { ANNOTATIONS, LABELS } from '../../constructs/names';
import type { LiveCluster } from '../cluster/live-objects';
import { Failure } from '../failure';
import { isServing } from '../serving';
import { activeRecord, isHistory, type Journal, type RestoreRecord } from './journal';
import { entriesToAdd, lastRestore, requestOf, type Restore, type TableRequest } from './restore';

export interface Observation {
  readonly journal: Journal;
  /** Every Cluster of the database's namespace, whoever owns it. */
  readonly clusters: readonly LiveCluster[];
}

export type Assessment =
  /** The generation that the file names is in service. */
  | { readonly need: 'nothing' }
  /** It has no Cluster and no restore is due: either it is new, or it was lost. */
  | { readonly need: 'start' }
  | { readonly need: 'restore'; readonly restore: Restore; readonly resuming?: RestoreRecord };

export function markOf({ metadata }: LiveCluster): string | undefined {
  return metadata.annotations?.[ANNOTATIONS.restore];
}

export function isOfDatabase({ metadata }: LiveCluster, plan: DatabasePlan): boolean {
  return metadata.labels?.[LABELS.database] === plan.name;
}

/** By name, label and mark. One with no mark, or another's, is never taken for it. */
export function isGeneration(
  cluster: LiveCluster,
  plan: DatabasePlan,
  generation: Generation,
): boolean {
  return (
    cluster.metadata.name === generation.cluster &&
    isOfDatabase(cluster, plan) &&
    markOf(cluster) === generation.recovery?.id &&
    cluster.metadata.annotations?.[ANNOTATIONS.generation] === generation.recovery?.id
  );
}

export function foreignCluster(cluster: LiveCluster, next: string): Failure {
  const { namespace, name } = cluster.metadata;
  const mark = markOf(cluster);
  const origin = mark ? `restore "${mark}" made it` : 'no restore made it';
  return new Failure(
    'ForeignCluster',
    `Cluster ${namespace}/${name} is not the one expected (${origin}); ${next}`,
  );
}

export function concurrent(
  plan: Pick<DatabasePlan, 'name'>,
  { id, state, step, startedAt }: RestoreRecord,
): Failure {
  return new Failure(
    'ConcurrentRestore',
    `restore "${id}" of ${plan.name} began at ${startedAt} and is ${state} at step ${step}; ` +
      'nothing was changed or queued. Finish it with "keelson restore", or end it with --abort',
  );
}

/** What the journal has done, or is doing, must stand in the file unchanged and in order. */
function checkHistory(plan: DatabasePlan, journal: Journal, table?: TableRequest): void {
  const changes = plan.history
    .slice(0, table ? -1 : undefined)
    .flatMap(({ change }) => change ?? []);
  const position = ({ id }: RestoreRecord): number =>
    changes.findIndex((change) => change.id === id);
  const done = journal.restores.filter(isHistory);
  const lacking = done.filter((record) => position(record) < 0);
  if (lacking.length > 0) {
    const ids = lacking.map(({ id }) => `"${id}"`).join(' and ');
    const entries = entriesToAdd(
      plan.name,
      lacking.map(({ entry }) => entry),
    );
    throw new Failure(
      'HistoryRewritten',
      `the file lacks restore ${ids}, so applying it would undo that; ${entries}`,
    );
  }
  const begun = journal.restores.filter(
    ({ state, mode }) => mode !== 'table' && state !== 'refused' && state !== 'aborted',
  );
  for (const record of begun) {
    const change = changes[position(record)];
    if (!change || requestOf(change) === record.request) continue;
    const remedy = record.state === 'finished' ? 'append a new entry instead' : 'abort it first';
    throw new Failure(
      'HistoryRewritten',
      `restore "${record.id}" of ${plan.name} is "${record.request}", but the file now says ` +
        `"${requestOf(change)}"; put it back, and ${remedy}`,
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

function assessIdle(
  plan: DatabasePlan,
  { journal, clusters }: Observation,
  restore?: Restore,
): Assessment {
  const serving = clusters.find((cluster) => isOfDatabase(cluster, plan) && isServing(cluster));
  const { generation } = currentEra(plan.history);
  if (serving && isGeneration(serving, plan, generation)) return { need: 'nothing' };

  const finished = journal.restores.some(
    ({ id, state }) => id === restore?.change.id && state === 'finished',
  );
  if (restore?.table && finished) return { need: 'nothing' };
  if (restore && !finished && !serving) return { need: 'restore', restore };
  const named = clusters.find(({ metadata }) => metadata.name === generation.cluster);
  const inTheWay = serving ?? named;
  if (!inTheWay) return { need: 'start' };

  const era = plan.history.findLastIndex((item) => isGeneration(inTheWay, plan, item.generation));
  if (!restore || finished || era < 0) {
    const next = isOfDatabase(inTheWay, plan)
      ? 'the file must hold the "restores" and "copyOf" that made it'
      : 'give this database another name or namespace';
    throw foreignCluster(inTheWay, next);
  }
  const first = plan.history[era + 1]?.change;
  if (first === restore.change) return { need: 'restore', restore };
  throw new Failure(
    'ConcurrentRestore',
    `restore "${first?.id}" of ${plan.name} has not run, and goes before "${restore.change.id}"; ` +
      'nothing was changed or queued. Keep one new entry at a time',
  );
}

/** Throws when the file and the cluster disagree in a way that only a person can settle. */
export function assess(
  plan: DatabasePlan,
  observation: Observation,
  table?: TableRequest,
): Assessment {
  const { journal } = observation;
  const restore = lastRestore(plan, table);
  const active = activeRecord(journal);
  const known = (id: string): boolean =>
    journal.restores.some((record) => record.id === id && isHistory(record));
  const another = active && restore && active.id !== restore.change.id && !known(restore.change.id);
  if (another && active.mode !== 'table') throw concurrent(plan, active);
  checkHistory(plan, journal, table);

  if (active && restore && active.id === restore.change.id) {
    if (active.request !== requestOf(restore.change, table)) throw concurrent(plan, active);
    if (active.aborting) {
      const fault = `restore "${active.id}" is half aborted`;
      throw new Failure(
        'ConcurrentRestore',
        `${fault}; finish that with "keelson restore --abort"`,
      );
    }
    return { need: 'restore', restore, resuming: active };
  }
  // Reading one table changes no generation, so it holds back only other restores.
  if (active && active.mode !== 'table') throw concurrent(plan, active);
  const assessment = assessIdle(plan, observation, restore);
  if (assessment.need !== 'restore') return assessment;
  if (active) throw concurrent(plan, active);
  const replaced = assessment.restore.previous?.cluster ?? '';
  if (
    !table &&
    plan.retire.includes(replaced) &&
    observation.clusters.some(({ metadata }) => metadata.name === replaced)
  ) {
    const fault = `"retire" names ${replaced}, which this restore has yet to take out of service`;
    throw new Failure(
      'HistoryRewritten',
      `${fault}; retire it in a later change, once you trust the restore`,
    );
  }
  return assessment;
}
