// Whatever runs pods, seen the same way: a Cluster, an EtcdCluster, a Deployment.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import { describeObject, type Labels, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { type Health, stateOf } from '../../health/common';
import { healthOf as etcdHealthOf } from '../../health/etcd';
import { healthOf } from '../../health/postgres';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Claim, Deployment, Pod } from '../../upstream/kubernetes/objects';
import { uncheckedStart } from '../etcd/same-cluster';
import type { Live, LiveCluster } from '../kubernetes/api';
import { labelled, named, selects } from '../kubernetes/select';
import type { Where } from './finding';
import type { NamespaceObjects } from './namespace-objects';

/** Where an object comes from in the environment file. */
export interface Origin {
  readonly environment: string;
  /** Its settings, such as `databases.orders`. */
  readonly path: string;
}

export interface Workload extends Origin, Pick<Health, 'state' | 'summary'> {
  readonly object: Manifest;
  /** The same object, if it is a PostgreSQL Cluster. */
  readonly cluster?: LiveCluster;
  readonly inNamespace: NamespaceObjects;
  readonly pods: readonly Live<Pod>[];
  readonly claims: readonly Live<Claim>[];
  /** How many instances it should have. */
  readonly wanted: number;
}

export function about({ path, object }: Workload): Where {
  return { path, object: describeObject(object) };
}

export function repairCommand({ environment }: Origin, ...words: string[]): string {
  return `"keelson repair ${environment} ${words.join(' ')}"`;
}

type PodsAndClaims = Pick<Workload, 'inNamespace' | 'pods' | 'claims'>;

function podsAndClaims(
  inNamespace: NamespaceObjects,
  owns: (pod: Live<Pod>) => boolean,
  claimLabels?: Labels,
): PodsAndClaims {
  const pods =
    inNamespace.pods?.filter((pod) => owns(pod) && !pod.metadata.deletionTimestamp) ?? [];
  const mounted = pods
    .flatMap(({ spec }) => spec.volumes ?? [])
    .map((volume) => volume.persistentVolumeClaim?.claimName);
  const own = claimLabels ? labelled(inNamespace.claims, claimLabels) : [];
  const claims = inNamespace.claims?.filter(
    (claim) => own.includes(claim) || mounted.includes(claim.metadata.name),
  );
  return { inNamespace, pods, claims: claims ?? [] };
}

function byLabel(inNamespace: NamespaceObjects, labels: Labels): PodsAndClaims {
  const owns = (pod: Pod): boolean => selects({ matchLabels: labels }, pod.metadata.labels);
  return podsAndClaims(inNamespace, owns, labels);
}

export function clusterWorkload(
  origin: Origin,
  cluster: LiveCluster,
  inNamespace: NamespaceObjects,
): Workload {
  const { metadata, spec } = cluster;
  const own = byLabel(inNamespace, { [LABELS.cluster]: metadata.name });
  const { state, summary } = healthOf(cluster, inNamespace.pods && own.pods);
  return { ...origin, ...own, object: cluster, cluster, wanted: spec.instances, state, summary };
}

export function etcdWorkloads(
  origin: Origin,
  plan: EtcdPlan,
  inNamespace: NamespaceObjects,
): Workload[] {
  const live = named(inNamespace.etcd, plan.name);
  if (!live) return [];
  const own = byLabel(inNamespace, { [ETCD_LABELS.cluster]: plan.name });
  const { state, summary: health } = etcdHealthOf(live, inNamespace.pods && own.pods);
  const summary = [health, uncheckedStart(plan, live)].filter(Boolean).join('; ');
  return [{ ...origin, ...own, object: live, wanted: live.spec.replicas, state, summary }];
}

export function deploymentWorkload(
  origin: Origin,
  deployment: Live<Deployment>,
  inNamespace: NamespaceObjects,
): Workload {
  const { replicas: wanted = 1, selector } = deployment.spec;
  const { availableReplicas = 0, updatedReplicas = 0, replicas = 0 } = deployment.status ?? {};
  const refusal = condition(deployment, 'ReplicaFailure')?.message;
  const count = `${availableReplicas} of ${wanted} pods available, ${updatedReplicas} up to date`;
  const whole = availableReplicas >= wanted && updatedReplicas >= replicas;
  return {
    ...origin,
    ...podsAndClaims(inNamespace, (pod) => selects(selector, pod.metadata.labels)),
    object: deployment,
    wanted,
    state: stateOf(whole, availableReplicas > 0),
    summary: [count, refusal].filter(Boolean).join('; '),
  };
}

/** An object that reports no health itself, such as a CronJob, but whose pods can be stuck. */
export function podsWorkload(
  origin: Origin,
  object: Manifest,
  inNamespace: NamespaceObjects,
  owns: (pod: Pod) => boolean,
): Workload {
  const own = podsAndClaims(inNamespace, owns);
  return { ...origin, ...own, object, wanted: 1, state: 'healthy', summary: '' };
}
