import { openSession } from '../operations/connect/open-session';
import { neededBy, substituted } from '../operations/gitops/substitution';
import type { LiveSession } from '../operations/session/live-session';
import { anyPlanOf, type Plan } from '../operations/session/plan';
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

export async function connectTo(env: string, name: string): Promise<[LiveSession, Plan]> {
  const loaded = await loadDatabases(env);
  // A misspelt name is reported even when the cluster cannot be reached.
  anyPlanOf(loaded.rendering, name);
  const session = await connect(loaded);
  const { rendering } = await substituted(session.api, loaded, neededBy(name));
  return [session, anyPlanOf(rendering, name)];
}
