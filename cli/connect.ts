import type { DatabasePlan } from '../charts/rendering';
import { type LoadedEnvironment, loadEnvironment } from '../operations/files/load-environment';
import { type LiveSession, openSession } from '../operations/open-session';
import { planOf } from '../operations/plan';
import { progress } from './output';

export function load(env: string): Promise<LoadedEnvironment> {
  return loadEnvironment(env, process.cwd());
}

export function connect({ rendering }: LoadedEnvironment): Promise<LiveSession> {
  return openSession(rendering.environment.target.context, progress);
}

export async function connectToDatabase(
  env: string,
  name: string,
): Promise<[LiveSession, DatabasePlan]> {
  const loaded = await load(env);
  const plan = planOf(loaded.rendering, name);
  return [await connect(loaded), plan];
}
