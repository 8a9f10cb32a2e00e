import { type LoadedEnvironment, loadEnvironment } from '../operations/files/load-environment';
import { type LiveSession, openSession } from '../operations/open-session';
import { anyPlanOf } from '../operations/plan';
import type { Plan } from '../operations/restore/subject';
import { progress } from './output';

export function load(env: string): Promise<LoadedEnvironment> {
  return loadEnvironment(env, process.cwd());
}

/** For work on one database, which a broken worklist must not hold up. */
export function loadDatabases(env: string): Promise<LoadedEnvironment> {
  return loadEnvironment(env, process.cwd(), { withWorklist: false });
}

export function connect({ rendering }: LoadedEnvironment): Promise<LiveSession> {
  return openSession(rendering.environment.target.context, progress);
}

export async function connectTo(env: string, name: string): Promise<[LiveSession, Plan]> {
  const loaded = await loadDatabases(env);
  const plan = anyPlanOf(loaded.rendering, name);
  return [await connect(loaded), plan];
}
