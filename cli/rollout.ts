import { show, UserError } from '../core/problem';
import { abortRollout, expectedDowntime, runRollout } from '../operations/postgres/rollout/driver';
import { type RolloutPlan, rolloutPlanOf } from '../operations/postgres/rollout/plan';
import type { RolloutRecord } from '../operations/postgres/rollout/record';
import type { RolloutRequest } from '../operations/postgres/rollout/run';
import type { Session } from '../operations/session/session';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { rolloutEtcd } from './etcd';
import { progress, report } from './output';
import type { RolloutOptions } from './rollout-options';

function requestOf({ promote, restart, timeout }: RolloutOptions): RolloutRequest {
  if (!restart && promote === undefined)
    throw new UserError('--no-restart leaves nothing to do; name an instance with --promote');
  if (timeout === undefined) return { promote, restart };
  if (!/^[1-9]\d*$/.test(timeout))
    throw new UserError(`--timeout is ${show(timeout)}; use a whole number of minutes, such as 30`);
  return { promote, restart, timeoutMinutes: Number(timeout) };
}

async function askAndRun(
  session: Session,
  plan: RolloutPlan,
  request: RolloutRequest,
  yes?: boolean,
): Promise<RolloutRecord> {
  const downtime = await expectedDowntime(session, plan, request);
  if (downtime) {
    progress(`This is downtime: ${downtime}.`);
    await confirm(plan.name, yes);
  }
  return runRollout(session, plan, { ...request, acceptDowntime: yes || downtime !== undefined });
}

export async function rollout(env: string, name: string, options: RolloutOptions): Promise<void> {
  const request = requestOf(options);
  const loaded = await loadDatabases(env);
  const etcd = loaded.rendering.etcd.find((plan) => plan.name === name);
  if (etcd) return rolloutEtcd(await connect(loaded), etcd, options);
  const plan = rolloutPlanOf(loaded.rendering, name);
  const session = await connect(loaded);
  const record = await (options.abort
    ? abortRollout(session, plan)
    : askAndRun(session, plan, request, options.yes));
  const { id, state, token, primary, outcome, warnings = [] } = record;
  report(options.format, { id, state, token, primary, outcome, warnings }, [
    `Rollout "${id}" ${state === 'aborted' ? 'was aborted' : state}: ${outcome}.`,
  ]);
}
