// A replica's template stays in its unit until overrides and checks have seen it, and no longer.
import { toSixFields } from '../../core/cron';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { REPLICA_PLAN_KEY, shortHash, stableNames } from '../../core/names';
import { type DeclaredReplica, needsEntry } from '../plans/declared-replica';
import type { Unit } from '../plans/rendering';
import type { ReplicaPlan } from '../plans/replica-plan';
import { sidecarImageOf } from '../platform/operators';
import { postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { UNIT_NAMES } from '../units/unit-builder';
import type { ReplicaSource } from './source';

export type PlanDraft = Omit<ReplicaPlan, 'objects'>;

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
    timeoutMinutes: replica.timeoutMinutes,
    carryMinutes: replica.carryMinutes,
    reportAs: replica.reportAs,
    waits: replica.waits,
    withheld: replica.withheld,
    needsEntry: needsEntry(replica),
    major: postgresMajor(source),
    source: { objectStore: stableNames.sourceStore(replica.name), serverName: source.serverName },
    writer: source.writer,
    backup: source.backup,
    database: source.database,
    sourceSize: source.sourceSize,
    sidecarImage: sidecarImageOf(environment),
  };
}

export function withObjects(draft: PlanDraft, unit?: Unit): ReplicaPlan {
  const objects = [KINDS.objectStore, KINDS.cluster].flatMap(
    (type) => unit?.objects.filter((object) => isKind(object, type)) ?? [],
  );
  return { ...draft, objects };
}

/** Moves each template from its unit into the ConfigMap that holds the plan, if there is one. */
export function withoutTemplates(units: readonly Unit[], plans: readonly ReplicaPlan[]): Unit[] {
  const byUnit = new Map(plans.map((plan) => [UNIT_NAMES.replica(plan.key), plan]));
  return units.map((unit) => {
    const plan = byUnit.get(unit.name);
    if (!plan) return unit;
    const filled = (object: Manifest): Manifest =>
      isKind(object, KINDS.configMap)
        ? merge(object, { data: { [REPLICA_PLAN_KEY]: JSON.stringify(plan) } })
        : object;
    const objects = unit.objects.filter((object) => !isKind(object, KINDS.cluster)).map(filled);
    return { ...unit, objects };
  });
}
