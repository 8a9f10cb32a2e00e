// What `pulumi up` does for Secrets unit by unit, for a whole environment at once.
import { KINDS } from '../../core/manifest';
import { UserError } from '../../core/problem';
import type { LoadedEnvironment } from '../../project/files/load-environment';
import { neededBy, substituted } from '../gitops/substitution';
import { ref } from '../kubernetes/api';
import { createUnowned } from '../runtime/ownership';
import { retrying } from '../runtime/wait';
import { anyPlanOf, neededToReadStore, type Plan, plannedObjects } from '../session/plan';
import type { Session } from '../session/session';
import { applicationsIn, restartForPassword } from './applications';
import { isKept, type KeepOptions, keepSecrets, withoutKept } from './kept';
import { removeLeftovers, wantedSecrets } from './leftovers';
import type { SecretState } from './findings';
import { ensureSecrets, NO_NAMESPACE } from './secrets';

/** The plan with Flux's variables substituted, since its store's address may hold some. */
export async function resolvedPlan(
  { api }: Session,
  loaded: LoadedEnvironment,
  name: string,
): Promise<Plan> {
  return anyPlanOf((await substituted(api, loaded, neededBy(name))).rendering, name);
}

/** Reports an error as the state of this plan's Secrets, so that other plans go on. */
async function keptStates(
  session: Session,
  loaded: LoadedEnvironment,
  plan: Plan,
  earlier: readonly SecretState[],
  options: KeepOptions,
): Promise<SecretState[]> {
  const { name, namespace, secrets } = plan;
  const kept = secrets.filter(isKept);
  if (kept.length === 0) return [];
  const missing = (note: string): SecretState[] =>
    kept.map((request, index) => ({
      secret: `${namespace}/${request.name}`,
      state: 'missing',
      note: index === 0 ? note : 'as above',
    }));
  if (!(await retrying(session, () => session.api.get(ref(KINDS.namespace, namespace)))))
    return missing(NO_NAMESPACE);
  const reader = JSON.stringify([
    plannedObjects(plan, KINDS.objectStore),
    'snapshots' in plan && plan.snapshots,
  ]);
  const lacking = secrets.find(
    (request) =>
      reader.includes(`"${request.name}"`) &&
      earlier.some(
        ({ secret, state }) => secret === `${namespace}/${request.name}` && state === 'missing',
      ),
  );
  if (lacking) return missing(`it is kept in the store; provide the Secret ${lacking.name} first`);
  try {
    // Admission may have refused the whole unit, including what the store's pod needs.
    await createUnowned(session, neededToReadStore(plan));
    return await keepSecrets(session, await resolvedPlan(session, loaded, name), options);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return missing(error.message);
  }
}

/** `replaceLost` names those whose lost Secrets are to be generated instead of recovered. */
export async function environmentSecrets(
  session: Session,
  loaded: LoadedEnvironment,
  replaceLost: readonly string[] = [],
): Promise<SecretState[]> {
  const { rendering } = loaded;
  for (const name of replaceLost) anyPlanOf(rendering, name);
  const plans = [...rendering.databases, ...rendering.etcd];
  const states: SecretState[] = [];
  // In the units' order, so that each original is settled before its copies.
  for (const { secrets, path } of rendering.units) {
    states.push(...(await ensureSecrets(session, withoutKept(secrets))));
    const plan = plans.find(({ name }) => [`databases.${name}`, `etcd.${name}`].includes(path));
    if (!plan) continue;
    const options = { verify: true, replaceLost: replaceLost.includes(plan.name) };
    states.push(...(await keptStates(session, loaded, plan, states, options)));
  }
  await removeLeftovers(session, wantedSecrets(rendering.units));
  for (const application of applicationsIn(rendering.units))
    await restartForPassword(session, application);
  return states;
}
