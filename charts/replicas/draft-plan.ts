// A replica's template stays in its unit until overrides and checks have seen it, and no longer.
import { toSixFields } from '../../core/cron';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { REPLICA_PLAN_KEY, shortHash, stableNames } from '../../core/names';
import { fieldsAt } from '../../core/path';
import { words } from '../../core/words';
import { type DeclaredReplica, needsEntry, drilledDatabase } from '../plans/declared-replica';
import type { DatabasePlan, Unit } from '../plans/rendering';
import type { ReplicaPlan } from '../plans/replica-plan';
import type { StoreOwner } from '../plans/store-owner';
import { sidecarImageOf } from '../platform/operators';
import { postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { UNIT_NAMES } from '../units/unit-builder';
import type { ReplicaSource } from './source';

export interface PlanDraft extends Omit<ReplicaPlan, 'objects'> {
  /** The database that it is a drill of. */
  readonly drills?: string;
}

/** By namespace too, since all the replicas of a worklist may have one name. */
function spreadSchedule({ schedule, namespace, name }: DeclaredReplica): string {
  const minute = parseInt(shortHash(`${namespace}/${name}`), 16) % 60;
  return toSixFields(schedule.replace(/^H/, String(minute)));
}

export function draftPlan(
  environment: Environment,
  replica: DeclaredReplica,
  source: ReplicaSource,
): PlanDraft {
  return {
    version: 1,
    kind: 'replica',
    environment: environment.name,
    key: replica.key,
    name: replica.name,
    namespace: replica.namespace,
    intent: replica.intent,
    schedule: spreadSchedule(replica),
    storage: replica.storage,
    storageMaximum: replica.storageMaximum,
    readOnly: replica.readOnly,
    ephemeral: replica.ephemeral,
    minimumLifetime: replica.minimumLifetime,
    grace: replica.grace,
    persistentSchemas: replica.persistentSchemas,
    discardSchemas: replica.discardSchemas,
    checks: replica.checks,
    physicalChecks: replica.physicalChecks,
    ...(replica.ephemeral && { window: replica.window ?? source.window }),
    drills: drilledDatabase(replica),
    timeoutMinutes: replica.timeoutMinutes,
    carryMinutes: replica.carryMinutes,
    reportAs: replica.reportAs,
    waits: replica.waits,
    withheld: replica.withheld,
    needsEntry: needsEntry(replica),
    major: postgresMajor(source),
    source: { objectStore: stableNames.sourceStore(replica.name), serverName: source.serverName },
    writer: source.writer,
    ...(source.hasSnapshots && !source.backup && { hasSnapshots: true }),
    backup: source.backup,
    database: source.database,
    sourceSize: source.sourceSize,
    sidecarImage: sidecarImageOf(environment),
  };
}

/** With no more of its Cluster than a pod that reaches the store needs. */
function storeOwner({ name, namespace, sidecarImage, objects }: DatabasePlan): StoreOwner {
  const needed = words(
    'affinity imagePullPolicy imagePullSecrets inheritedMetadata plugins serviceAccountName',
  );
  const trimmed = objects.flatMap((object): Manifest[] => {
    if (!isKind(object, KINDS.cluster)) return isKind(object, KINDS.objectStore) ? [object] : [];
    const spec = Object.entries(fieldsAt(object, 'spec')).filter(([key]) => needed.includes(key));
    const metadata = { name: object.metadata.name, namespace };
    return [{ ...KINDS.cluster, metadata, spec: Object.fromEntries(spec) }];
  });
  return { name, namespace, sidecarImage, objects: trimmed };
}

export function withObjects(
  { drills = '', ...draft }: PlanDraft,
  unit: Unit | undefined,
  databases: ReadonlyMap<string, DatabasePlan>,
): ReplicaPlan {
  const objects = [KINDS.objectStore, KINDS.cluster].flatMap(
    (type) => unit?.objects.filter((object) => isKind(object, type)) ?? [],
  );
  const database = databases.get(drills);
  const ofDatabase = database && { objectives: database.objectives, owner: storeOwner(database) };
  return { ...draft, ...ofDatabase, objects };
}

/** Moves each template from its unit into the ConfigMap that holds the plan, if there is one. */
export function withoutTemplates(units: readonly Unit[], plans: readonly ReplicaPlan[]): Unit[] {
  const byUnit = new Map(plans.map((plan) => [UNIT_NAMES.replica(plan.key), plan]));
  return units.map((unit) => {
    const plan = byUnit.get(unit.name);
    if (!plan) return unit;
    // Whoever may write a record can reach the database's keys.
    const owner = plan.owner?.namespace === plan.namespace ? plan.owner : undefined;
    const filled = (object: Manifest): Manifest =>
      isKind(object, KINDS.configMap)
        ? merge(object, { data: { [REPLICA_PLAN_KEY]: JSON.stringify({ ...plan, owner }) } })
        : object;
    const objects = unit.objects.filter((object) => !isKind(object, KINDS.cluster)).map(filled);
    return { ...unit, objects };
  });
}
