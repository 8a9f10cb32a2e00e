import type { EtcdPlan } from '../charts/plans/etcd-plan';
import { show, UserError } from '../core/problem';
import {
  isInMemory,
  keepsQuorum,
  outdatedMembers,
  restartForCompaction,
} from '../operations/etcd/compaction';
import { memberPods } from '../operations/etcd/member-pods';
import {
  abortRollout,
  expectedDowntime,
  replaceVolumes,
  runRollout,
} from '../operations/postgres/rollout/driver';
import { type RolloutPlan, rolloutPlanOf } from '../operations/postgres/rollout/plan';
import type { RolloutRecord } from '../operations/postgres/rollout/record';
import type { RolloutRequest } from '../operations/postgres/rollout/run';
import { plannedCluster, plannedEtcd, planOf } from '../operations/session/plan';
import type { Session } from '../operations/session/session';
import type { EtcdCluster } from '../upstream/kubernetes/objects';
import { confirm } from './confirm';
import { connect, loadDatabases } from './connect';
import { type Format, progress, report } from './output';

export interface RolloutOptions {
  readonly promote?: string;
  readonly restart: boolean;
  readonly timeout?: string;
  readonly yes?: boolean;
  readonly abort?: boolean;
  readonly newVolumes?: boolean;
  readonly format: Format;
}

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

/** Restarts the members that do not yet compact as their cluster's spec says. */
async function rolloutEtcd(
  session: Session,
  plan: EtcdPlan,
  { promote, timeout, abort, newVolumes, yes, format }: RolloutOptions,
): Promise<void> {
  if (promote !== undefined || timeout !== undefined || abort || newVolumes) {
    const flags = '--promote, --timeout, --new-volumes and --abort are for PostgreSQL';
    throw new UserError(`${plan.name} is an etcd cluster, and ${flags}; leave them out`);
  }
  const live = await session.api.get<EtcdCluster>(plannedEtcd(plan));
  const isDue = live && outdatedMembers(live, await memberPods(session.api, live)).length > 0;
  if (isDue && !keepsQuorum(live) && !isInMemory(live)) {
    progress(`This is downtime: ${plan.name} has no quorum while a member restarts.`);
    await confirm(plan.name, yes);
  }
  const restarted = await restartForCompaction(session, plan);
  report(format, { restarted }, [
    `Restarted ${restarted.join(', ') || 'none'}. Every member of ${plan.name} compacts as deployed.`,
  ]);
}

export async function rollout(env: string, name: string, options: RolloutOptions): Promise<void> {
  const request = requestOf(options);
  const loaded = await loadDatabases(env);
  const etcd = loaded.rendering.etcd.find((plan) => plan.name === name);
  if (etcd) return rolloutEtcd(await connect(loaded), etcd, options);
  const plan = rolloutPlanOf(loaded.rendering, name);
  const session = await connect(loaded);
  const planned = plannedCluster(planOf(loaded.rendering, name));
  const scope = options.newVolumes ? 'sizes' : 'claims';
  const replaced =
    options.abort || request.promote !== undefined
      ? undefined
      : await replaceVolumes(session, plan, planned, scope, request, () =>
          confirm(name, options.yes),
        );
  if (options.newVolumes && !replaced)
    throw new UserError(
      `every volume of ${name} has the file's size and class; leave out --new-volumes`,
    );
  const record =
    replaced ??
    (await (options.abort
      ? abortRollout(session, plan)
      : askAndRun(session, plan, request, options.yes)));
  const { id, state, token, primary, outcome, warnings = [] } = record;
  report(options.format, { id, state, token, primary, outcome, warnings }, [
    `Rollout "${id}" ${state === 'aborted' ? 'was aborted' : state}: ${outcome}.`,
  ]);
}
