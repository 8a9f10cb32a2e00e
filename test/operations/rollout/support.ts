import { render } from '../../../charts/render';
import { openJournal, withRecord } from '../../../operations/restore/journal';
import { runRollout } from '../../../operations/rollout/driver';
import { rolloutPlanOf } from '../../../operations/rollout/plan';
import type { RolloutRequest } from '../../../operations/rollout/run';
import type { Session } from '../../../operations/session';
import { createProvider } from '../../../stacks/pulumi/provider';
import type { StepName } from '../../../stacks/pulumi/steps';
import type { FakeCluster } from '../../support/cluster/fake-cluster';
import { sessionOn } from '../../support/cluster/session';
import { SMALL } from '../../support/small-environment';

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

const stateOf = (step: StepName, plan: object) =>
  ({ version: 1, step, subject: 'orders', context: 'x', input: JSON.stringify(plan) }) as const;

/** The two steps of `pulumi up`, and between them what applying the Cluster does. */
export const pulumiUp =
  (plan: object, apply = () => {}) =>
  async (session: Session) => {
    const provider = createProvider(async () => session);
    await provider.create(stateOf('RolloutToken', plan));
    apply();
    await provider.create(stateOf('Rollout', plan));
  };

export async function showsChange(k8s: FakeCluster, plan: object) {
  const state = stateOf('Rollout', plan);
  return (await createProvider(async () => sessionOn(k8s)).diff!('id', state, state)).changes;
}

/** Writes the journal as a restore does when it takes or gives up the lock. */
export async function restoreIs(k8s: FakeCluster, state: 'running' | 'finished' | 'aborted') {
  const { journal, write } = await openJournal(sessionOn(k8s).api, PLAN);
  const record = { id: 'undo', mode: 'in-place', request: '', entry: {}, state } as const;
  await write(withRecord(journal, { ...record, step: 'seal', runner: 'r', startedAt: 'noon' }));
}
