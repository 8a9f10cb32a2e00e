// Admission lets no tree create a backed-up Cluster or EtcdCluster, since only the store can tell a
// new one from one that was lost. They are created here, so no permission to start is left behind.
import { UserError } from '../charts/problem';
import type { Rendering, Unit } from '../charts/rendering';
import { valueAt } from '../charts/schema/issues';
import { backupGuardOf } from '../charts/units/admission';
import { UNIT_NAMES } from '../charts/units/unit-builder';
import { writtenArchive } from '../constructs/cluster-manifest';
import { isKind, KINDS } from '../constructs/kinds';
import type { Manifest } from '../constructs/manifest';
import { ANNOTATIONS, LABELS, stableNames } from '../constructs/names';
import { ref } from './cluster/api';
import { deleteGuarded } from './cluster/guarded-delete';
import type { ClusterObject } from './cluster/live-objects';
import { assessLiveEtcd, convergeEtcd } from './etcd/restore';
import { Failure } from './failure';
import { plannedCluster, plannedEtcd, plannedObjects } from './plan';
import { waitUntilGone } from './repair/gone';
import { assess, isOfDatabase } from './restore/assess';
import { requireFirstStart } from './restore/converge';
import { createUnowned } from './restore/create-unowned';
import { observe } from './restore/driver';
import { isEtcd, type Plan } from './restore/subject';
import type { Session } from './session';
import { Pending, retrying, waitUntil } from './wait';

export interface FirstStart {
  readonly name: string;
  /** `waiting`: something that comes before it has yet to be applied. */
  readonly state: 'started' | 'waiting' | 'refused';
  readonly note: string;
}

const DEPENDENCY_SECONDS = 600;

const serverOf = (plan: Plan): Manifest =>
  isEtcd(plan) ? plannedEtcd(plan) : plannedCluster(plan);

/** Those that admission keeps a tree from creating. A restore or an adoption brings the others. */
export function startedByCommand({ environment, databases, etcd }: Rendering): Plan[] {
  if (!environment.admissionPolicy) return [];
  const backedUp = [
    ...databases.filter((plan) => writtenArchive(plannedCluster(plan))),
    ...etcd.filter((plan) => plan.snapshots),
  ];
  return backedUp.filter((plan) => {
    const annotations = serverOf(plan).metadata.annotations ?? {};
    return !(ANNOTATIONS.generation in annotations || ANNOTATIONS.adopted in annotations);
  });
}

/** Its guard shows that the entry is in the applied tree, and not only in this checkout. */
async function isGuarded({ api }: Session, rendering: Rendering, plan: Plan): Promise<boolean> {
  const name = backupGuardOf(rendering.environment, plan);
  return (await api.get(ref(KINDS.admissionPolicyBinding, name))) !== undefined;
}

/**
 * A tree that is applied all at once can get a Cluster in before its policy is in force. That one
 * waits for its CA, so this must come before the Secrets are made.
 */
export async function withdrawUnchecked(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<void> {
  if (isEtcd(plan)) return;
  const { api } = session;
  const { name, namespace } = plan;
  await retrying(session, async () => {
    if (await api.get(ref(KINDS.secret, stableNames.caSecret(name), namespace))) return;
    const cluster = await api.get<ClusterObject>(plannedCluster(plan));
    if (!cluster || !isOfDatabase(cluster, plan) || cluster.status?.currentPrimary) return;
    const labels = { [LABELS.cluster]: cluster.metadata.name };
    const claims = await api.list(KINDS.claim, { namespace, labels });
    if (claims.length > 0 || !(await isGuarded(session, rendering, plan))) return;
    // A schedule takes its immediate backup only once.
    for (const schedule of plannedObjects(plan, KINDS.scheduledBackup)) {
      const live = await api.get(schedule);
      if (live) await api.delete(live);
    }
    await deleteGuarded(api, cluster);
    session.progress(
      `withdrew Cluster ${namespace}/${name}, which has no data yet, to read its store`,
    );
    await waitUntilGone(session, [cluster]);
  });
}

/** The first unit that must come before it and has not, and whether that is on its way. */
async function awaitedUnit(
  session: Session,
  rendering: Rendering,
  plan: Plan,
): Promise<{ readonly name: string; readonly starting?: boolean } | undefined> {
  if (!(await isGuarded(session, rendering, plan))) return { name: UNIT_NAMES.admission };
  const { units } = rendering;
  const own = (isEtcd(plan) ? UNIT_NAMES.etcd : UNIT_NAMES.database)(plan.name);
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

async function isAbsent(session: Session, plan: Plan): Promise<boolean> {
  if (await retrying(session, () => session.api.get(serverOf(plan)))) return false;
  const { need } = isEtcd(plan)
    ? await assessLiveEtcd(session, plan)
    : assess(plan, await retrying(session, () => observe(session, plan)));
  return need === 'start';
}

async function start(session: Session, plan: Plan): Promise<void> {
  // All that the pod which reads the store needs. The store's address can still be corrected.
  const reader = [KINDS.serviceAccount, KINDS.networkPolicy];
  await createUnowned(
    session,
    reader.flatMap((type) => plannedObjects(plan, type)),
  );
  // With no restore in its history, converging is only this check.
  if (isEtcd(plan)) await convergeEtcd(session, plan);
  else await retrying(session, () => requireFirstStart(session, plan));
  await createUnowned(session, plan.objects);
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
  const waiting = (what: string): FirstStart => ({
    name,
    state: 'waiting',
    note: `${name} has not been started: ${what}, and then run this again`,
  });
  try {
    if (!(await isAbsent(session, plan))) return undefined;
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
    await start(session, await resolve());
    const note = `Started ${namespace}/${name} as new: its store holds nothing of it.`;
    return { name, state: 'started', note };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const hasEntry = error instanceof Failure && error.hasEntry;
    const next = `\nThen run "keelson restore ${plan.environment} ${name}", and render the tree again.`;
    return { name, state: 'refused', note: `${name}: ${error.message}${hasEntry ? next : ''}` };
  }
}
