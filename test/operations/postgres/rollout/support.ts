import { render } from '../../../../charts/environment/render';
import { openJournal, withRecord } from '../../../../operations/journal/journal';
import { runRollout } from '../../../../operations/postgres/rollout/driver';
import { rolloutPlanOf } from '../../../../operations/postgres/rollout/plan';
import type { RolloutRequest } from '../../../../operations/postgres/rollout/run';
import type { Session } from '../../../../operations/session/session';
import { previewStep, runStep } from '../../../support/cluster/entry-points';
import type { FakeCluster } from '../../../support/cluster/fake-cluster';
import { sessionOn } from '../../../support/cluster/session';
import { SMALL } from '../../../support/small-environment';

export const PLAN = rolloutPlanOf(render(SMALL), 'orders');
export const WHOLE = [
  'restart orders-2',
  'restart orders-3',
  'promote orders-2',
  'restart orders-1',
];

export const withToken = (token: string, promote?: string) => ({
  ...PLAN,
  wanted: { token, promote },
});

export const command =
  (request: RolloutRequest = {}, plan = PLAN) =>
  (session: Session) =>
    runRollout(session, plan, { timeoutMinutes: 2, ...request });

/** The two steps of `pulumi up`, and between them what applying the Cluster does. */
export const pulumiUp =
  (plan: object, apply = () => {}) =>
  async (session: Session) => {
    await runStep(session, 'RolloutToken', 'orders', JSON.stringify(plan));
    apply();
    await runStep(session, 'Rollout', 'orders', JSON.stringify(plan));
  };

export const showsChange = (k8s: FakeCluster, plan: object) =>
  previewStep(sessionOn(k8s), 'Rollout', 'orders', JSON.stringify(plan));

/** Writes the journal as a restore does when it takes or gives up the lock. */
export async function restoreIs(k8s: FakeCluster, state: 'running' | 'finished' | 'aborted') {
  const { journal, write } = await openJournal(sessionOn(k8s).api, PLAN);
  const record = { id: 'undo', mode: 'in-place', request: '', entry: {}, state } as const;
  await write(withRecord(journal, { ...record, step: 'seal', runner: 'r', startedAt: 'noon' }));
}
