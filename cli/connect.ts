import type { DatabasePlan, Rendering } from '../charts/plans/rendering';
import { UserError } from '../core/problem';
import { openSession } from '../operations/connect/open-session';
import { neededBy, substituted } from '../operations/gitops/substitution';
import type { Unread } from '../operations/runtime/inventory';
import type { LiveSession } from '../operations/session/live-session';
import { anyPlanOf, isEtcd, type Plan, plansNamed } from '../operations/session/plan';
import { type LoadedEnvironment, loadEnvironment } from '../project/files/load-environment';
import { progress } from './output';
import { taskList } from './task-list';

export function load(env: string): Promise<LoadedEnvironment> {
  return loadEnvironment(env, process.cwd());
}

/** For work on one database, which a broken worklist must not hold up. */
export function loadDatabases(env: string): Promise<LoadedEnvironment> {
  return loadEnvironment(env, process.cwd(), { withWorklist: false });
}

export async function connect({ rendering }: LoadedEnvironment): Promise<LiveSession> {
  const isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  const display = isLive ? taskList(process.stderr) : { progress };
  return {
    ...(await openSession(rendering.environment.target.context, display.progress)),
    ...display,
  };
}

/** A broken worklist hides its own replicas, and nothing else. */
async function loadWhatCanBe(env: string): Promise<[LoadedEnvironment, Unread[]]> {
  try {
    return [await load(env), []];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [await loadDatabases(env), [{ kind: 'the worklist', why: error.message }]];
  }
}

/** For a command that shows what it can of these, or of all. The list is what it could not read. */
export async function connectToEnvironment(
  env: string,
  names: readonly string[] = [],
): Promise<[LiveSession, Rendering, Unread[]]> {
  const [loaded, unread] = await loadWhatCanBe(env);
  const stores = (rendering: Rendering): string[] =>
    plansNamed(rendering, names).flatMap(({ name }) => neededBy(name)(rendering));
  // A misspelt name is reported even when the cluster cannot be reached.
  plansNamed(loaded.rendering, names);
  const session = await connect(loaded);
  // Without them, all but the stores can still be shown.
  const { rendering } = await substituted(session.api, loaded, stores).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    unread.push({ kind: "Flux's values", why: error.message });
    return loaded;
  });
  return [session, rendering, unread];
}

async function connectFor<P extends Plan>(
  env: string,
  name: string,
  planIn: (rendering: Rendering) => P,
): Promise<[LiveSession, P, LoadedEnvironment]> {
  const written = await loadDatabases(env);
  // A misspelt name is reported even when the cluster cannot be reached.
  planIn(written.rendering);
  const session = await connect(written);
  const loaded = await substituted(session.api, written, neededBy(name));
  return [session, planIn(loaded.rendering), loaded];
}

export function connectTo(
  env: string,
  name: string,
): Promise<[LiveSession, Plan, LoadedEnvironment]> {
  return connectFor(env, name, (rendering) => anyPlanOf(rendering, name));
}

export function connectToDatabase(
  env: string,
  name: string,
  command: string,
): Promise<[LiveSession, DatabasePlan, LoadedEnvironment]> {
  return connectFor(env, name, (rendering) => {
    const plan = anyPlanOf(rendering, name);
    if (!isEtcd(plan)) return plan;
    const fault = `"keelson ${command}" is for PostgreSQL, and ${name} is an etcd cluster`;
    throw new UserError(`${fault}; "keelson backups ${env} ${name}" lists its snapshots`);
  });
}

/** An etcd snapshot is small, and the pods that take and drill it have a deadline of their own. */
export function refuseTimeoutForEtcd(plan: Plan, timeout?: number): void {
  if (timeout !== undefined && isEtcd(plan))
    throw new UserError(
      `--timeout is for PostgreSQL, and ${plan.name} is an etcd cluster; leave it out`,
    );
}
