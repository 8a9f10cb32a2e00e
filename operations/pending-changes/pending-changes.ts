import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan } from '../../charts/plans/rendering';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { requestedMajor, writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import type { Cluster, ConfigMap } from '../../upstream/kubernetes/objects';
import { describeEtcdRestore } from '../etcd/assess';
import { assessLiveEtcd } from '../etcd/restore';
import { type Journal, parseJournal } from '../journal/journal';
import type { LiveCluster } from '../kubernetes/api';
import { isServing } from '../postgres/cluster/serving';
import { dueSizeReset } from '../postgres/cluster/volume-sizes';
import { describeAdoption, migrates } from '../postgres/restore/adoption';
import { assess, isOfDatabase } from '../postgres/restore/assess';
import { dueForRetirement } from '../postgres/restore/converge';
import { describeUpgrade } from '../postgres/restore/describe';
import { describeLive } from '../postgres/restore/driver';
import {
  describeReplacement,
  replacementOf,
  requireNotRaisedByHand,
  requireReplaceable,
} from '../postgres/rollout/volume-change';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import { plannedCluster } from '../session/plan';
import type { Session } from '../session/session';

export interface PendingChanges {
  /** What applying the file will restore or delete, in words. */
  readonly notices: readonly string[];
  /** Live Clusters that a switch takes, or took, out of service and that the file keeps. */
  readonly kept: readonly Manifest[];
  /** The databases that have a restore due, or a move of their backups to the plugin. */
  readonly restoring?: readonly string[];
  /** Those whose major upgrade is due, or is being withdrawn. */
  readonly upgrading?: readonly string[];
  /** Those that go back to the size that their claims have, or get new volumes. */
  readonly resizing?: readonly string[];
}

/** In words. Throws if the data would not fit the new volumes, or something would be lost. */
async function pendingReplacement(
  session: Session,
  plan: DatabasePlan,
  live: LiveCluster,
  journal: Journal,
): Promise<string | undefined> {
  const due = await replacementOf(session, plan, { live, journal }, plannedCluster(plan), 'file');
  if (due) requireNotRaisedByHand(live, plan);
  // One that is under way has been checked, and may be in the middle of its switchover.
  if (due && live.spec.instances === due.instances && due.old.length > 0)
    await requireReplaceable(session, live, due);
  return due && describeReplacement(due);
}

/** Compares the plans with the cluster. Throws if applying would undo a restore. */
export async function pendingChanges(
  session: Session,
  plans: readonly DatabasePlan[],
  etcd: readonly EtcdPlan[] = [],
): Promise<PendingChanges> {
  const { api } = session;
  const journals = await retrying(session, () =>
    api.list<ConfigMap>(KINDS.configMap, { labels: LABELS.journal }),
  );
  const everyCluster = await retrying(session, () => api.list<Cluster>(KINDS.cluster));
  const notices: string[] = [];
  const kept: Manifest[] = [];
  const restoring: string[] = [];
  const upgrading: string[] = [];
  const resizing: string[] = [];
  const refusals: string[] = [];
  for (const plan of plans) {
    const own = journals.find(
      ({ metadata }) =>
        metadata.namespace === plan.namespace && metadata.labels?.[LABELS.database] === plan.name,
    );
    const clusters = everyCluster.filter(({ metadata }) => metadata.namespace === plan.namespace);
    const observation = { journal: parseJournal(own), clusters };
    try {
      const assessment = assess(plan, observation);
      if (assessment.need === 'restore') {
        notices.push(await describeLive(session, assessment.restore));
        restoring.push(plan.name);
      } else if (assessment.need === 'adopt') {
        notices.push(describeAdoption(plan, assessment.cluster));
        if (migrates(plan, assessment.cluster)) restoring.push(plan.name);
      } else if (assessment.need === 'nothing' && assessment.upgrade) {
        notices.push(describeUpgrade(plan, assessment.upgrade));
        upgrading.push(plan.name);
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      refusals.push(error.message);
    }
    const generations = clusters.filter((item) => isOfDatabase(item, plan));
    // One without backups changes its major with no entry.
    const unarchived = generations.find((item) => isServing(item) && !writtenArchive(item));
    if (unarchived && requestedMajor(unarchived) !== plan.major) upgrading.push(plan.name);
    const serving = generations.find((item) => isServing(item));
    const reset =
      serving &&
      (await retrying(session, () => dueSizeReset(session, serving, plannedCluster(plan))));
    const replacing =
      serving && !restoring.includes(plan.name)
        ? await retrying(session, () =>
            pendingReplacement(session, plan, serving, observation.journal),
          ).catch((error: unknown) => {
            if (!(error instanceof Failure)) throw error;
            refusals.push(`databases.${plan.name}: ${error.message}`);
          })
        : undefined;
    if (replacing) notices.push(replacing);
    if (reset || replacing) resizing.push(plan.name);
    for (const { metadata } of dueForRetirement(plan, observation)) {
      notices.push(
        `Retiring deletes Cluster ${plan.namespace}/${metadata.name} and its volumes; ` +
          'its archive stays',
      );
    }
    for (const { metadata } of generations) {
      if (!plan.kept.includes(metadata.name)) continue;
      kept.push({ ...KINDS.cluster, metadata: { name: metadata.name, namespace: plan.namespace } });
    }
  }
  for (const plan of etcd) {
    try {
      const assessment = await assessLiveEtcd(session, plan);
      if (assessment.need !== 'restore') continue;
      notices.push(describeEtcdRestore(plan, assessment.change));
      restoring.push(plan.name);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      refusals.push(error.message);
    }
  }
  if (refusals.length > 0) throw new UserError(`${refusals.join('\n')}\nNothing was changed.`);
  return { notices, kept, restoring, upgrading, resizing };
}
