import type { DatabaseIdentity } from '../../constructs/postgres/database-identity';
import { EnvironmentError, formatProblem, type Problem } from '../../core/problem';
import { addApp } from '../apps/app';
import { addEtcd, etcdPlan } from '../etcd/etcd';
import { reconcilerUnits } from '../gitops/reconcilers';
import { unknownPolicyEntries } from '../network/network-policies';
import { declaredInFile, runsOnPgro } from '../plans/declared-replica';
import type { Rendering, Unit } from '../plans/rendering';
import { addInClusterStores } from '../platform/in-cluster-stores';
import { addOperators } from '../platform/operators';
import { addConnections } from '../postgres/connections';
import { addDatabase, databasePlan } from '../postgres/database';
import { addDiskGrowth } from '../postgres/disks';
import { withObjects, withoutTemplates } from '../replicas/draft-plan';
import { ownDrills } from '../replicas/own-drill';
import { addPgro } from '../replicas/pgro';
import { addReplica } from '../replicas/replica';
import { addSync, syncSettings } from '../replicas/sync';
import type { Environment } from '../schema/environment';
import { resolveEtcd } from '../stores/etcd-history';
import { addVolumes } from '../stores/storage';
import { shieldText } from '../units/flux-substitution';
import { applyOverrides } from '../units/overrides';
import { withRecoveryKey } from '../units/recovery-key';
import { UNIT_NAMES, UnitBuilder } from '../units/unit-builder';
import { resolveWorklist, type SavedWorklist } from '../worklist/worklist';
import { addAdmission } from './admission';
import { RENDERING_CHECKS, SETTING_CHECKS } from './checks';
import { addNamespaces } from './namespaces';
import { parseEnvironment } from './parse-environment';

/** Sorts each unit after those that it needs, and drops needs that this environment lacks. */
function inOrder(units: readonly Unit[]): Unit[] {
  const byName = new Map(units.map((unit) => [unit.name, unit]));
  const ordered = new Map<string, Unit>();
  const visit = (unit?: Unit): void => {
    if (!unit || ordered.has(unit.name)) return;
    const dependsOn = [...new Set(unit.dependsOn)].filter((name) => byName.has(name));
    for (const name of dependsOn) visit(byName.get(name));
    ordered.set(unit.name, { ...unit, dependsOn });
  };
  units.forEach(visit);
  return [...ordered.values()];
}

function addWorkloads(builder: UnitBuilder, refused: ReadonlySet<string>): DatabaseIdentity[] {
  const { databases, apps } = builder.environment;
  const identities = new Map<string, DatabaseIdentity>();
  for (const name of Object.keys(databases).sort()) {
    if (!refused.has(`databases.${name}`)) identities.set(name, addDatabase(builder, name));
  }
  for (const identity of identities.values()) {
    addConnections(builder, identity);
    addDiskGrowth(builder, identity);
  }
  for (const name of Object.keys(apps).sort()) {
    if (!refused.has(`apps.${name}`))
      addApp(builder, name, identities.get(apps[name]?.database ?? ''));
  }
  return [...identities.values()];
}

function build(
  environment: Environment,
  whole: boolean,
  saved?: SavedWorklist,
): [Rendering, Problem[]] {
  const builder = new UnitBuilder(environment);
  SETTING_CHECKS.flatMap((check) => check(environment)).forEach(builder.report);
  const clusters = resolveEtcd(environment, builder.report);
  const replicas = [
    ...declaredInFile(environment, builder.report),
    ...ownDrills(environment, builder.report),
    ...(resolveWorklist(environment, saved, builder.report)?.replicas ?? []),
  ];
  const refusals = builder.problems.filter(({ warning }) => !warning);
  const refused = new Set(refusals.map(({ path }) => path.split(/[.[]/, 2).join('.')));
  if (whole) unknownPolicyEntries(environment).forEach(builder.report);

  addNamespaces(builder, replicas);
  addVolumes(builder);
  addOperators(builder);
  addAdmission(builder, replicas);
  builder.add({
    name: UNIT_NAMES.objects,
    path: 'objects',
    dependsOn: [
      UNIT_NAMES.namespaces,
      UNIT_NAMES.operator,
      UNIT_NAMES.etcdOperator,
      UNIT_NAMES.certManager,
    ],
    objects: environment.objects,
  });
  addInClusterStores(builder, clusters, replicas);
  for (const cluster of clusters) addEtcd(builder, cluster);
  const identities = addWorkloads(builder, refused);
  addPgro(builder, replicas.filter(runsOnPgro));
  const drafts = replicas.flatMap((replica) => addReplica(builder, replica));
  addSync(builder, replicas, drafts);

  // With entries left out, an override could seem to select nothing.
  const complete = whole && refused.size === 0;
  const overrides = complete ? environment.overrides : {};
  const unread = environment.worklist?.owner === 'keelson' && !saved;
  const report = (problem: Problem): void =>
    builder.report(unread ? { ...problem, warning: true } : problem);
  const units = inOrder(
    withRecoveryKey(environment, applyOverrides(builder.units, overrides, 'overrides', report)),
  );
  const byName = new Map(units.map((unit) => [unit.name, unit]));
  const databases = identities.map((identity) =>
    databasePlan(environment, identity, byName.get(UNIT_NAMES.database(identity.name))),
  );
  const etcd = clusters.map((cluster) =>
    etcdPlan(environment, cluster, byName.get(UNIT_NAMES.etcd(cluster.name))),
  );
  const owners = new Map(databases.map((plan) => [plan.name, plan]));
  const plans = drafts.map((draft) =>
    withObjects(draft, byName.get(UNIT_NAMES.replica(draft.key)), owners),
  );
  const sync = { ...syncSettings(environment), replicas: plans };
  const applied = withoutTemplates(units, plans);
  const reconcilers = complete ? reconcilerUnits(environment, applied, report) : [];
  const forOperations = { databases, etcd, replicas, sync };
  // The checks see each replica's template as they see any Cluster, before it is taken out.
  const rendering = { environment, units, reconcilers, ...forOperations, warnings: [] };
  return [
    { ...rendering, units: applied.map(shieldText) },
    eachOnce([...builder.problems, ...RENDERING_CHECKS.flatMap((check) => check(rendering))]),
  ];
}

/** A fault in the worklist's settings shows in each of its replicas, and is one mistake. */
function eachOnce(problems: readonly Problem[]): Problem[] {
  const identity = (problem: Problem): unknown =>
    problem.path.startsWith('worklist') ? formatProblem(problem) : problem;
  return [...new Map(problems.map((problem) => [identity(problem), problem])).values()];
}

export interface Attempt {
  /** Given even if a check refuses it, as long as the settings themselves could be read. */
  readonly rendering?: Rendering;
  readonly errors: readonly Problem[];
}

export function attemptRender(input: unknown, worklist?: SavedWorklist): Attempt {
  const parsed = parseEnvironment(input);
  const whole = parsed.problems.length === 0;
  const [rendering, found = []] = parsed.environment
    ? build(parsed.environment, whole, worklist)
    : [];
  const warnings = found.filter(({ warning }) => warning);
  return {
    rendering: whole && rendering ? { ...rendering, warnings } : undefined,
    errors: [...parsed.problems, ...found.filter(({ warning }) => !warning)],
  };
}

/**
 * Checks an environment and renders it. Throws one `EnvironmentError` that holds every problem;
 * `source` is how that error names the file, and `worklist` is what its worklist's files hold.
 */
export function render(input: unknown, source?: string, worklist?: SavedWorklist): Rendering {
  const { rendering, errors } = attemptRender(input, worklist);
  if (!rendering || errors.length > 0) throw new EnvironmentError(errors, source);
  return rendering;
}
