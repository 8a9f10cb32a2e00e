import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { Engine } from '../restore-common/engine';
import { plannedEtcd } from '../session/plan';
import { describeEtcdRestore, requestsOf } from './assess';
import { ownedObjects, uncheckedEtcd } from './first-start';
import { checkFlags, requestFrom } from './flags';
import { requireNoSnapshotOf } from './lost-cluster';
import {
  abortEtcdRestore,
  assessLiveEtcd,
  convergeEtcd,
  dryRunEtcd,
  requireFirstStart,
} from './restore';
import { requireNotHeld } from './same-cluster';

export const etcdEngine: Engine<EtcdPlan> = {
  plannedCluster: plannedEtcd,
  async isServed({ api }, plan) {
    const live = await api.get(plannedEtcd(plan));
    return live !== undefined && !live.metadata.deletionTimestamp;
  },
  checkFlags,
  requestFrom,
  requestsOf,
  async pendingWork(session, plan) {
    const assessment = await assessLiveEtcd(session, plan);
    if (assessment.need !== 'restore') return {};
    const { change, resuming } = assessment;
    const description = describeEtcdRestore(plan, change);
    return { restore: { description, resuming, dryRun: () => dryRunEtcd(session, plan, change) } };
  },
  converge: convergeEtcd,
  abort: abortEtcdRestore,
  needOfAbsent: async (session, plan) => (await assessLiveEtcd(session, plan)).need,
  requireFirstStart,
  requireNotRestoredYet: (session, plan) =>
    requireNoSnapshotOf(session, plan, plan.history.at(-1)?.id),
  uncheckedCluster: uncheckedEtcd,
  ownedObjects,
  requireNotHeld,
};
