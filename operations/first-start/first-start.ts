// Admission lets no tree create a backed-up Cluster or EtcdCluster, since only the store can tell a
// new one from one that was lost. They are created here, so no permission to start is left behind.
import { guardOf } from '../../charts/environment/admission';
import type { Rendering, Unit } from '../../charts/plans/rendering';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { isKind, KINDS } from '../../core/manifest';
import { merge } from '../../core/merge';
import { ANNOTATIONS } from '../../core/names';
import { valueAt } from '../../core/path';
import { UserError } from '../../core/problem';
import { engineOf } from '../engines/engine-of';
import { ref } from '../kubernetes/api';
import { createUnowned } from '../runtime/ownership';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import { Failure } from '../session/failure';
import { namesOf, neededToReadStore, type Plan, plannedObjects, isBackedUp } from '../session/plan';
import type { Session } from '../session/session';

export interface FirstStart {
  readonly name: string;
  /** `waiting`: something that comes before it has yet to be applied, or its restore to run. */
  readonly state: 'started' | 'waiting' | 'refused';
  readonly note: string;
}

const DEPENDENCY_SECONDS = 600;

/** A restore or an adoption brings the others. */
function startsEmpty(plan: Plan): boolean {
  const annotations = engineOf(plan).plannedCluster(plan).metadata.annotations ?? {};
  return !(ANNOTATIONS.generation in annotations || ANNOTATIONS.adopted in annotations);
}

/** Those that admission keeps a tree from creating. */
export function startedByCommand({ environment, databases, etcd }: Rendering): Plan[] {
  if (!environment.admissionPolicy) return [];
  return [...databases, ...etcd].filter((plan) => !startsEmpty(plan) || isBackedUp(plan));
}

/** Its guard shows that the entry is in the applied tree, and not only in this checkout. */
export async function isGuarded(
  { api }: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<boolean> {
  const name = guardOf(rendering.environment, plan);
  return (await api.get(ref(KINDS.admissionPolicyBinding, name))) !== undefined;
}

/** The first unit that must come before it and has not, and whether that is on its way. */
async function awaitedUnit(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<{ readonly name: string; readonly starting?: boolean } | undefined> {
  if (!(await isGuarded(session, rendering, plan))) return { name: UNIT_NAMES.admission };
  const { units } = rendering;
  const own = namesOf(plan).unit;
  const needed = ({ name }: Unit): boolean =>
    units.some((unit) => unit.name === own && unit.dependsOn.includes(name));
  for (const { name, objects } of units.filter(needed)) {
    for (const object of objects) {
      const runs = isKind(object, KINDS.deployment) && name !== UNIT_NAMES.objects;
      if (!runs && name !== UNIT_NAMES.before(plan.name)) continue;
      const live = await session.api.get(object);
      if (!live) return { name };
      if (runs && !valueAt(live, ['status', 'availableReplicas'])) return { name, starting: true };
    }
  }
  return undefined;
}

/** Waits for what is on its way. Resolves to a unit that nothing is going to apply. */
function unappliedUnit(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<string | undefined> {
  const root = rendering.reconcilers[0]?.objects[0];
  return waitUntil(session, { seconds: DEPENDENCY_SECONDS }, async () => {
    const unit = await awaitedUnit(session, rendering, plan);
    if (!unit || !(unit.starting || (root && (await session.api.get(root))))) return unit?.name;
    const advice = `see "keelson doctor ${plan.environment}", and then run this again`;
    return new Pending(`${plan.name} waits for the unit ${unit.name}`, 'TimedOut', advice);
  });
}

async function start(session: Session, plan: Plan): Promise<void> {
  const checked = { metadata: { annotations: { [ANNOTATIONS.checked]: 'true' } } };
  const objects = plan.objects.map((object) =>
    isKind(object, KINDS.etcdCluster) ? merge(object, checked) : object,
  );
  await createUnowned(session, objects);
}

export interface Surroundings {
  /** The Secrets that could not be made, as `namespace/name`. */
  readonly missing: readonly string[];
  /** The plan with the values of Flux's variables. */
  readonly resolve: () => Promise<Plan>;
}

/** Starts it if it does not exist and its store holds nothing. Nothing when it exists. */
export async function firstStart(
  session: Session,
  rendering: Rendering,
  plan: Plan,
  { missing, resolve }: Surroundings,
): Promise<FirstStart | undefined> {
  const { name, namespace } = plan;
  const engine = engineOf(plan);
  const waiting = (what: string): FirstStart => ({
    name,
    state: 'waiting',
    note: `${name} has not been started: ${what}, and then run this again`,
  });
  const restoreIt = `run "keelson restore ${plan.environment} ${name}"`;
  try {
    const live = await retrying(session, () => session.api.get(engine.plannedCluster(plan)));
    if (live) {
      engine.requireNotHeld?.(plan, live);
      return undefined;
    }
    const need = await engine.needOfAbsent(session, plan);
    if (need !== 'start' && need !== 'restore') return undefined;
    // cert-manager issues these only once the unit is applied, and the instances wait for them.
    const issued = plannedObjects(plan, KINDS.certificate).map((certificate) =>
      valueAt(certificate, ['spec', 'secretName']),
    );
    const lacking = plan.secrets.find(
      (secret) =>
        missing.includes(`${secret.namespace}/${secret.name}`) && !issued.includes(secret.name),
    );
    if (lacking) return waiting(`provide the Secret ${lacking.namespace}/${lacking.name}`);
    const unit = await unappliedUnit(session, rendering, plan);
    if (unit) return waiting(`apply the unit ${unit}`);
    const resolved = await resolve();
    // No more than this, so that the store's address can still be corrected.
    await createUnowned(session, neededToReadStore(resolved));
    if (need === 'restore') {
      await retrying(session, () => engine.requireNotRestoredYet(session, resolved));
      const note = `${name} does not exist until its restore has run: ${restoreIt}`;
      return { name, state: 'waiting', note };
    }
    await retrying(session, () => engine.requireFirstStart(session, resolved));
    await start(session, resolved);
    const note = `Started ${namespace}/${name} as new: its store holds nothing of it.`;
    return { name, state: 'started', note };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const hasEntry = error instanceof Failure && error.hasEntry;
    const next = `\nThen ${restoreIt}, and render the tree again.`;
    return { name, state: 'refused', note: `${name}: ${error.message}${hasEntry ? next : ''}` };
  }
}
