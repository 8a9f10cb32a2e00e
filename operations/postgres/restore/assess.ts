// Decides, from the file, the journal and the live Clusters alone, what a database needs.
import { currentEntry, type Generation } from '../../../charts/plans/history';
import type { DatabasePlan } from '../../../charts/plans/rendering';
import { ANNOTATIONS, LABELS } from '../../../core/names';
import { writtenArchive } from '../../../upstream/cnpg/cluster-manifest';
import { checkJournal, concurrent, notYetRun } from '../../journal/history-check';
import { activeRecord, hasFinished, type Journal, type RestoreRecord } from '../../journal/journal';
import type { TableRequest } from '../../journal/requests';
import type { LiveCluster } from '../../kubernetes/api';
import { foreignCluster, markOf } from '../../restore-common/marked-objects';
import { Failure } from '../../session/failure';
import { isServing } from '../cluster/serving';
import { unknownUpgrade, upgradeNeed, type UpgradeNeed } from '../cluster/upgrade-need';
import { awaitingAdoption, nothingToAdopt, requireAdoptable } from './adoption';
import { requestsOf, requireNoUpgradeAfter } from './requests';
import { lastRestore, type Restore } from './restore';

export interface Observation {
  readonly journal: Journal;
  /** Every Cluster of the database's namespace, whoever owns it. */
  readonly clusters: readonly LiveCluster[];
}

export type Assessment =
  /** The generation that the file names is in service, so no restore is due. */
  | { readonly need: 'nothing'; readonly upgrade?: UpgradeNeed }
  /** It has no Cluster and no restore is due: either it is new, or it was lost. */
  | { readonly need: 'start' }
  /** Its Cluster exists, and the next apply makes it the database's. */
  | { readonly need: 'adopt'; readonly cluster: LiveCluster }
  | { readonly need: 'restore'; readonly restore: Restore; readonly resuming?: RestoreRecord };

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

/** The last history entry that a Cluster fits, or -1. An upgrade changes nothing of it but its archive. */
function historyIndexOf(cluster: LiveCluster, plan: DatabasePlan): number {
  const written = writtenArchive(cluster)?.serverName;
  return plan.history.findLastIndex(
    ({ generation }) =>
      isGeneration(cluster, plan, generation) &&
      (written === undefined || written === generation.archive),
  );
}

function assessIdle(
  plan: DatabasePlan,
  { journal, clusters }: Observation,
  restore?: Restore,
): Assessment {
  const serving = clusters.find((cluster) => isOfDatabase(cluster, plan) && isServing(cluster));
  const { generation, change } = currentEntry(plan.history);
  if (serving && isGeneration(serving, plan, generation))
    return { need: 'nothing', upgrade: upgradeNeed(plan, serving, historyIndexOf(serving, plan)) };

  const existing = serving ? undefined : awaitingAdoption(plan, clusters);
  if (existing) {
    requireAdoptable(plan, existing);
    return { need: 'adopt', cluster: existing };
  }

  const finished = hasFinished(journal, restore?.change.id);
  if (restore?.table && finished) return { need: 'nothing' };
  if (restore && !finished && !serving) return { need: 'restore', restore };
  const named = clusters.find(({ metadata }) => metadata.name === generation.cluster);
  const inTheWay = serving ?? named;
  if (!inTheWay && generation.adopted && !restore) throw nothingToAdopt(plan);
  if (!inTheWay) return { need: 'start' };

  const index = historyIndexOf(inTheWay, plan);
  if (index < 0 && plan.history.some((item) => isGeneration(inTheWay, plan, item.generation)))
    throw unknownUpgrade(plan, inTheWay);
  const first = index < 0 || finished ? undefined : plan.history[index + 1]?.change;
  if (restore && first === restore.change) return { need: 'restore', restore };
  if (first && change && first !== change) throw notYetRun(plan, first.id, change.id, first.mode);
  const next = isOfDatabase(inTheWay, plan)
    ? 'the file must hold the "restores" and "copyOf" that made it'
    : 'give this database another name or namespace';
  throw foreignCluster(inTheWay, next);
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
  const resuming = checkJournal(plan, requestsOf, journal, table);
  if (restore && resuming) return { need: 'restore', restore, resuming };
  requireNoUpgradeAfter(plan, resuming);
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
