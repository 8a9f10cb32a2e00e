import type { Construct } from 'constructs';
import { emit } from '../../constructs/base/emit';
import { PgroOperator } from '../../constructs/operators/pgro-operator';
import {
  PGRO_MANAGED_BY,
  type PhysicalSource,
  PostgresPhysicalReplica,
} from '../../constructs/replicas/pgro-replica';
import { KINDS, type Labels } from '../../core/manifest';
import { type DeclaredReplica, serviceAnnotationsOf } from '../plans/declared-replica';
import { connectsToCanopy, installsPgro } from '../plans/pgro-use';
import { defaultStorageClass } from '../stores/storage';
import { imagePull, replaceImage } from '../units/images';
import { protect } from '../units/protection';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';
import { checkPgro } from './check-pgro';

function addOperator(builder: UnitBuilder, replicas: readonly DeclaredReplica[]): void {
  const { environment } = builder;
  const { replicaOperator: settings, canopy, sync } = environment;
  const { tailscale, deviceCertificateSecret, overrides } = settings;
  const connected = canopy && connectsToCanopy(environment, replicas);
  const props = {
    ...settings,
    image: replaceImage(environment, settings.image),
    kopiaImage: replaceImage(environment, settings.kopiaImage),
    imagePull: imagePull(environment),
    maxConcurrentRestores: settings.maxConcurrentRestores ?? sync.maxInFlight,
    canopy: connected ? { url: canopy.url, deviceCertificateSecret } : undefined,
    tailscale: tailscale && { ...tailscale, image: replaceImage(environment, tailscale.image) },
    mayIdle: replicas.length === 0,
  };
  const dependsOn = [UNIT_NAMES.namespaces];
  builder.add(
    { name: UNIT_NAMES.replicaOperator, path: 'replicaOperator', dependsOn, overrides },
    (chart) => new PgroOperator(chart, 'Operator', props),
  );
}

function sourceOf({ source, path }: DeclaredReplica): PhysicalSource {
  if ('canopy' in source) return { kind: 'canopy', ...source.canopy };
  if ('kopiaSecret' in source) return { kind: 'kopia', secret: source.kopiaSecret, ...source };
  throw new Error(`${path} does not run on pgro`);
}

/** pgro's volumes go with the object, so it is guarded as a claim is. */
function protectionOf({ name }: DeclaredReplica): Labels | undefined {
  return protect({ ...KINDS.claim, metadata: { name } }).metadata.annotations;
}

/** All that an apply can do to a copy that must stay. pgro and its Jobs still have to reach it. */
function shutOutClients(
  scope: Construct,
  { name, namespace }: DeclaredReplica,
  pgro: string,
): void {
  const from = [namespace, pgro].map((allowed) => ({
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': allowed } },
  }));
  const spec = { podSelector: {}, policyTypes: ['Ingress'], ingress: [{ from }] };
  emit(scope, KINDS.networkPolicy, { name: `${name}-withheld`, namespace }, { spec });
}

/** One that `waits` is rendered like any other: pgro cannot pause, and would delete its copy. */
function addReplica(builder: UnitBuilder, replica: DeclaredReplica): void {
  const labels = Object.entries(replica.namespaceLabels ?? {});
  const props = {
    ...replica,
    source: sourceOf(replica),
    labels: Object.fromEntries(labels.filter(([key]) => key !== PGRO_MANAGED_BY)),
    annotations: replica.protect ? protectionOf(replica) : undefined,
    serviceAnnotations: replica.withheld ? undefined : serviceAnnotationsOf(replica),
    storageClass: replica.storageClass ?? defaultStorageClass(builder.environment),
  };
  const { key, path, overrides } = replica;
  const { namespaces, admission, objects, replicaOperator } = UNIT_NAMES;
  const dependsOn = [namespaces, UNIT_NAMES.volumes, admission, objects, replicaOperator];
  builder.add(
    { name: UNIT_NAMES.replica(key), role: 'replica', path, dependsOn, overrides },
    (chart) => {
      if (replica.withheld)
        shutOutClients(chart, replica, builder.environment.replicaOperator.namespace);
      if (!replica.disposable) new PostgresPhysicalReplica(chart, 'Replica', props);
    },
  );
}

/** `replicas` are those that run on pgro. */
export function addPgro(builder: UnitBuilder, replicas: readonly DeclaredReplica[]): void {
  checkPgro(builder.environment, replicas).forEach(builder.report);
  if (installsPgro(builder.environment, replicas)) addOperator(builder, replicas);
  for (const replica of replicas) addReplica(builder, replica);
}

/** What pgro needs, besides what its replicas need. */
export function pgroNamespaces(
  { environment }: UnitBuilder,
  replicas: readonly DeclaredReplica[],
): string[] {
  return installsPgro(environment, replicas) ? [environment.replicaOperator.namespace] : [];
}
