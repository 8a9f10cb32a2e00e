import type { DatabasePlan } from '../../../charts/plans/rendering';
import type { Engine } from '../../restore-common/engine';
import { plannedCluster } from '../../session/plan';
import { isServing } from '../cluster/serving';
import { abortRestore } from './abort';
import { assess, isOfDatabase } from './assess';
import { converge, dueForRetirement, requireFirstStart } from './converge';
import { describeLive, dryRun, observe, pauseNotice } from './driver';
import { withBackupOfPoint } from './find-point';
import { needOfAbsent, requireNotRestoredYet, uncheckedCluster } from './first-start';
import { requestFrom } from './flags';
import { lastUpgrade, requestsOf, requireNoUpgradeAfter } from './requests';
import { doubtsAboutTables } from './table-request';

export const postgresEngine: Engine<DatabasePlan> = {
  plannedCluster,
  async isServed(session, plan) {
    const { clusters } = await observe(session, plan);
    return clusters.some(
      (cluster) =>
        isOfDatabase(cluster, plan) && isServing(cluster) && !cluster.metadata.deletionTimestamp,
    );
  },
  checkFlags: requestFrom,
  requestFrom: async (session, plan, flags) =>
    requestFrom(await withBackupOfPoint(session, plan, flags), plan),
  requestsOf,
  lastUpgrade,
  requireNoUpgradeAfter,
  async pendingWork(session, plan, table) {
    const observation = await observe(session, plan);
    const assessment = assess(plan, observation, table);
    const retiring = table
      ? []
      : dueForRetirement(plan, observation).map(({ metadata }) => metadata.name);
    if (assessment.need !== 'restore') return { retiring, adopting: assessment.need === 'adopt' };
    const { restore, resuming } = assessment;
    const doubts = resuming ? [] : await doubtsAboutTables(session, restore);
    const description = [await describeLive(session, restore), ...doubts].join('\n');
    return { retiring, restore: { description, resuming, dryRun: () => dryRun(session, restore) } };
  },
  converge,
  pauseNotice,
  abort: abortRestore,
  needOfAbsent,
  requireFirstStart,
  requireNotRestoredYet,
  uncheckedCluster,
};
