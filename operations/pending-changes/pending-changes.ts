import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan } from '../../charts/plans/rendering';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { requestedMajor, writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import type { Cluster, ConfigMap } from '../../upstream/kubernetes/objects';
import { describeEtcdRestore } from '../etcd/assess';
import { assessLiveEtcd } from '../etcd/restore';
import { parseJournal } from '../journal/journal';
import { isServing } from '../postgres/cluster/serving';
import { dueSizeReset } from '../postgres/cluster/volume-sizes';
import { describeAdoption, migrates } from '../postgres/restore/adoption';
import { assess, isOfDatabase } from '../postgres/restore/assess';
import { dueForRetirement } from '../postgres/restore/converge';
import { describeUpgrade } from '../postgres/restore/describe';
import { describeLive } from '../postgres/restore/driver';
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
  /** Those that go back to the size that their claims have. */
  readonly resizing?: readonly string[];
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
    if (reset) resizing.push(plan.name);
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
