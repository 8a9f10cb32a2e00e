import type { Construct } from 'constructs';
import { GeneratedSecret } from '../../constructs/base/generated-secret';
import { grantSync, ReplicaSync } from '../../constructs/replicas/replica-sync';
import { groupBy } from '../../core/group-by';
import type { Namespaced } from '../../core/manifest';
import { valueAt } from '../../core/path';
import { type DeclaredReplica, restoresReplicas, drilledDatabase } from '../plans/declared-replica';
import { ownHistory } from '../plans/history';
import type { Endpoint, SyncJob, SyncSettings } from '../plans/replica-plan';
import { type Expiry, expiryOf, snapshotPlan } from '../plans/snapshots';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { imagePull, replaceImage } from '../units/images';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';
import type { PlanDraft } from './draft-plan';
import { sourceOf } from './source';

/** Linux's limit on one argument, its final zero included. */
const MAX_ARGUMENT_BYTES = 128 * 1024;
const LEAST_DEADLINE_MINUTES = 6 * 60;

export const WORKLIST_PATH = '/restore-worklist';

const SECRET_FIX = 'create it with any of the keys authorization, tls.crt, tls.key, ca.crt';

const DRILL_SCHEDULE = '*/10 * * * *';

interface CronJobPlace {
  readonly unit: string;
  readonly account: Namespaced;
  readonly schedule: string;
}

function drillsCronJob({ schedule }: Environment['sync'], namespace: string): CronJobPlace {
  const account = { name: 'keelson-drills', namespace };
  return { unit: UNIT_NAMES.drills(namespace), account, schedule: schedule ?? DRILL_SCHEDULE };
}

/** A database's own drill is run from its own namespace, so that no other can reach its keys. */
export function cronJobOf(
  { sync, commandImage }: Environment,
  { drillOf, namespace }: DeclaredReplica,
): CronJobPlace | undefined {
  if (drillOf && commandImage !== undefined) return drillsCronJob(sync, namespace);
  return drillOf ? undefined : syncCronJob(sync);
}

function syncCronJob({ namespace, schedule }: Environment['sync']): CronJobPlace | undefined {
  const account = { name: 'keelson-sync', namespace };
  return schedule === undefined ? undefined : { unit: UNIT_NAMES.sync, account, schedule };
}

function endpointOf({ sync }: Environment, url: string, secret?: string): Endpoint {
  return { url, ...(secret && { secret: { name: secret, namespace: sync.namespace } }) };
}

export function canopyEndpoint(environment: Environment, path = ''): Endpoint | undefined {
  const { canopy } = environment;
  if (!canopy) return undefined;
  const url = new URL(canopy.url);
  url.pathname = url.pathname.replace(/\/*$/, path);
  return endpointOf(environment, path ? url.href : canopy.url, canopy.secret);
}

/** Canopy's credentials go to canopy alone, never to a `url` of the worklist's own. */
export function worklistEndpoint(environment: Environment): Endpoint | undefined {
  const { worklist } = environment;
  if (worklist?.owner !== 'keelson') return undefined;
  if (worklist.url) return endpointOf(environment, worklist.url, worklist.secret);
  return canopyEndpoint(environment, WORKLIST_PATH);
}

export function syncSettings(environment: Environment): SyncSettings {
  const { sync, canopy } = environment;
  const reportTo: Record<string, Endpoint> = {};
  const verification = canopyEndpoint(environment, '/restore-verification');
  if (canopy?.report && verification) reportTo.canopy = verification;
  for (const [name, { url, secret }] of Object.entries(sync.webhooks)) {
    reportTo[`webhook-${name}`] = endpointOf(environment, url, secret);
  }
  const worklist = worklistEndpoint(environment);
  return { maxInFlight: sync.maxInFlight, reportTo, ...(worklist && { worklist }) };
}

function endpointSecrets(environment: Environment): string[] {
  const { reportTo, worklist } = syncSettings(environment);
  const endpoints = [...Object.values(reportTo), worklist];
  return [...new Set(endpoints.flatMap((endpoint) => endpoint?.secret?.name ?? []))].sort();
}

export function usesSyncNamespace(environment: Environment): boolean {
  const { sync, canopy, worklist } = environment;
  const forWorklist = valueAt(worklist, ['secret']) ?? valueAt(worklist, ['source', 'archive']);
  const holdsSecrets = Boolean(canopy?.secret ?? forWorklist ?? endpointSecrets(environment)[0]);
  return holdsSecrets || (sync.schedule !== undefined && restoresReplicas(environment));
}

/** Goes into a replica's own unit: what it needs to call its URLs, and the CronJob's access to it. */
export function addSyncAccess(
  scope: Construct,
  environment: Environment,
  replica: DeclaredReplica,
): void {
  const { namespace } = environment.sync;
  for (const name of endpointSecrets(environment)) {
    const recipe = { kind: 'external', keys: [], fix: SECRET_FIX } as const;
    new GeneratedSecret(scope, `Endpoint-${name}`, { name, namespace, recipe });
  }
  const database = drilledDatabase(replica);
  const isBeside = environment.databases[database ?? '']?.namespace === replica.namespace;
  const cronJob = cronJobOf(environment, replica);
  const { hasSnapshots } = sourceOf(environment, replica) ?? {};
  const drilled = isBeside ? database : undefined;
  if (cronJob) grantSync(scope, replica, cronJob.account, { drilled, hasSnapshots });
}

function addCronJob(
  builder: UnitBuilder,
  { unit, account, schedule }: CronJobPlace,
  image: string,
  plans: readonly PlanDraft[],
  snapshots?: readonly Expiry[],
): void {
  const { environment } = builder;
  const { resources, placement, overrides, namespace: secretsIn } = environment.sync;
  const job: SyncJob = {
    version: 1,
    ...syncSettings(environment),
    replicas: plans.map(({ name, namespace }) => ({ name, namespace })),
    snapshots,
  };
  if (new TextEncoder().encode(JSON.stringify(job)).length >= MAX_ARGUMENT_BYTES) {
    const fault = `the names of ${plans.length} replicas do not fit in the CronJob's argument`;
    const fix = `split the environment, or run "keelson sync ${environment.name} --watch" instead`;
    return builder.report({ path: 'sync.schedule', message: `${fault} of 128 KiB; ${fix}` });
  }
  const attempts = plans.map(
    ({ timeoutMinutes = 0, carryMinutes }) => timeoutMinutes + carryMinutes,
  );
  const props = {
    account,
    job,
    schedule,
    resources,
    placement,
    image: replaceImage(environment, image),
    imagePull: imagePull(environment),
    secrets: { namespace: secretsIn, names: endpointSecrets(environment) },
    writerNamespaces: [...new Set(plans.flatMap(({ writer }) => writer?.namespace ?? []))].sort(),
    expiresSnapshots: snapshots !== undefined,
    deadlineSeconds: 60 * Math.max(LEAST_DEADLINE_MINUTES, ...attempts.map((time) => 2 * time)),
  };
  // Not on the replicas: one that fails must not keep the others from their schedule.
  const dependsOn = [UNIT_NAMES.namespaces, UNIT_NAMES.plugin, UNIT_NAMES.objects];
  builder.add(
    { name: unit, path: 'sync', dependsOn, ...(unit === UNIT_NAMES.sync && { overrides }) },
    (chart) => new ReplicaSync(chart, 'Sync', props),
  );
}

function expiriesOf(environment: Environment): Expiry[] {
  return Object.keys(environment.databases)
    .sort()
    .flatMap((name) => {
      const database = entryOf(environment.databases, name);
      const volumeSnapshots = snapshotPlan(environment, database);
      if (!volumeSnapshots) return [];
      const history = ownHistory(name, database);
      return expiryOf({ namespace: database.namespace, history, volumeSnapshots });
    });
}

export function addSync(
  builder: UnitBuilder,
  replicas: readonly DeclaredReplica[],
  plans: readonly PlanDraft[],
): void {
  const { environment } = builder;
  const { commandImage, sync } = environment;
  const shared = restoresReplicas(environment) ? syncCronJob(sync) : undefined;
  const expiries = groupBy(expiriesOf(environment), ({ namespace }) => namespace);
  const beside = replicas.flatMap(({ drillOf, namespace }) => (drillOf ? namespace : []));
  if (sync.schedule !== undefined && !shared && beside.length + expiries.size === 0) {
    const fault = 'has nothing to refresh, since no replica reads a database or an archive';
    return builder.warn('sync.schedule', `${fault}; remove it`);
  }
  if (commandImage === undefined) {
    const fix = 'build it from the Containerfile and set "commandImage"';
    if (sync.schedule !== undefined)
      builder.report({ path: 'sync.schedule', message: `needs Keelson's own image; ${fix}` });
    return;
  }
  const places = new Map(replicas.map((replica) => [replica.key, cronJobOf(environment, replica)]));
  const byUnit = groupBy(plans, ({ key }) => places.get(key)?.unit);
  if (shared) addCronJob(builder, shared, commandImage, byUnit.get(shared.unit) ?? []);
  for (const namespace of new Set([...beside, ...expiries.keys()])) {
    const place = drillsCronJob(sync, namespace);
    const [its = [], snapshots] = [byUnit.get(place.unit), expiries.get(namespace)];
    if (its.length > 0 || snapshots) addCronJob(builder, place, commandImage, its, snapshots);
  }
}
