import { render } from '../../../charts/render';
import { openJournal, withRecord } from '../../../operations/restore/journal';
import { runRollout } from '../../../operations/rollout/driver';
import { rolloutPlanOf } from '../../../operations/rollout/plan';
import type { RolloutRequest } from '../../../operations/rollout/run';
import type { Session } from '../../../operations/session';
import { createProvider } from '../../../stacks/pulumi/provider';
import type { StepName } from '../../../stacks/pulumi/steps';
import type { Instances } from '../../support/cluster/rollout/instances';
import { SMALL } from '../../support/small-environment';

type Process = (session: Session) => Promise<unknown>;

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

export async function showsChange(world: Instances, plan: object) {
  const state = stateOf('Rollout', plan);
  return (await createProvider(async () => world.session()).diff!('id', state, state)).changes;
}

/** Lets something happen just before the first call of that name. */
export function meddling(world: Instances, moment: string, meddle: () => unknown) {
  let happened = false;
  return world.session(async ({ name }, effect) => {
    if (!happened && name === moment) {
      happened = true;
      await meddle();
    }
    return effect();
  });
}

/** Resolves to whether the process got as far as the call, given by its name or its number. */
export function killAt(world: Instances, moment: string | number, process: Process) {
  let calls = 0;
  return new Promise<boolean>((resolve, reject) => {
    const session = world.session(async ({ name }, effect) =>
      name === moment || calls++ === moment ? new Promise<never>(() => resolve(true)) : effect(),
    );
    process(session).then(() => resolve(false), reject);
  });
}

/** Writes the journal as a restore does when it takes or gives up the lock. */
export async function restoreIs(world: Instances, state: 'running' | 'finished' | 'aborted') {
  const { journal, write } = await openJournal(world.session().api, PLAN);
  const record = { id: 'undo', mode: 'in-place', request: '', entry: {}, state } as const;
  await write(withRecord(journal, { ...record, step: 'seal', runner: 'r', startedAt: 'noon' }));
}
