import type { DatabasePlan, Rendering } from '../../../charts/plans/rendering';
import type { Rollout } from '../../../charts/schema/rollout';
import { planOf } from '../../session/plan';

/** Only what a rollout needs, since Pulumi shows its step as changing whenever this does. */
export interface RolloutPlan extends Pick<
  DatabasePlan,
  'environment' | 'name' | 'namespace' | 'database' | 'owner' | 'serverCaSecret'
> {
  /** What the file asks for. */
  readonly wanted?: Rollout;
}

export function rolloutPlanOf(rendering: Rendering, name: string): RolloutPlan {
  const { environment, namespace, database, owner, serverCaSecret } = planOf(rendering, name);
  const wanted = rendering.environment.databases[name]?.rollout;
  return { environment, name, namespace, database, owner, serverCaSecret, wanted };
}
