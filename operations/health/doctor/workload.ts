// Whatever runs pods, seen the same way: a Cluster, an EtcdCluster, a Deployment.
import { describeObject } from '../../../core/kinds';
import type { Labels, Manifest } from '../../../core/manifest';
import { LABELS } from '../../../core/names';
import { healthOf } from '../../../upstream/cnpg/health-rules';
import { ETCD_LABELS } from '../../../upstream/etcd/etcd-manifest';
import { healthOf as etcdHealthOf } from '../../../upstream/etcd/health-rules';
import { type Health, stateOf } from '../../../upstream/kubernetes/health';
import type { LiveEtcd } from '../../etcd/health';
import type { Live } from '../../kubernetes/api';
import { condition, type LiveCluster } from '../../kubernetes/live-objects';
import { labelled, selects } from '../../kubernetes/select';
import type { Claim, Deployment, Pod } from '../../kubernetes/workloads';
import type { Finding } from './finding';
import type { Site } from './namespace-objects';

/** Whose it is. */
export interface Origin {
  readonly environment: string;
  /** Its settings, such as `databases.orders`. */
  readonly path: string;
}

export interface Patient extends Origin, Pick<Health, 'state' | 'summary'> {
  readonly object: Manifest;
  readonly site: Site;
  readonly pods: readonly Live<Pod>[];
  readonly claims: readonly Live<Claim>[];
  /** How many instances it should have. */
  readonly wanted: number;
  /** For a database that has never had a primary: its name. */
  readonly bootstrapping?: string;
}

export function about({
  path,
  object,
}: Pick<Patient, 'path' | 'object'>): Pick<Finding, 'path' | 'object'> {
  return { path, object: describeObject(object) };
}

export function repairCommand({ environment }: Origin, ...words: string[]): string {
  return `"keelson repair ${environment} ${words.join(' ')}"`;
}

function holdings(
  site: Site,
  owns: (pod: Live<Pod>) => boolean,
  claimLabels?: Labels,
): Pick<Patient, 'site' | 'pods' | 'claims'> {
  const pods = site.pods?.filter((pod) => owns(pod) && !pod.metadata.deletionTimestamp) ?? [];
  const mounted = pods
    .flatMap(({ spec }) => spec.volumes ?? [])
    .map((volume) => volume.persistentVolumeClaim?.claimName);
  const own = claimLabels ? labelled(site.claims, claimLabels) : [];
  const claims = site.claims?.filter(
    (claim) => own.includes(claim) || mounted.includes(claim.metadata.name),
  );
  return { site, pods, claims: claims ?? [] };
}

function byLabel(site: Site, label: string, name: string): ReturnType<typeof holdings> {
  return holdings(site, (pod) => pod.metadata.labels?.[label] === name, { [label]: name });
}

export function clusterPatient(origin: Origin, cluster: LiveCluster, site: Site): Patient {
  const { metadata, spec, status } = cluster;
  const own = byLabel(site, LABELS.cluster, metadata.name);
  const { state, summary } = healthOf(cluster, site.pods && own.pods);
  const bootstrapping = status?.currentPrimary ? undefined : metadata.labels?.[LABELS.database];
  return {
    ...origin,
    ...own,
    object: cluster,
    wanted: spec.instances,
    state,
    summary,
    bootstrapping,
  };
}

export function etcdPatient(origin: Origin, cluster: LiveEtcd, site: Site): Patient {
  const own = byLabel(site, ETCD_LABELS.cluster, cluster.metadata.name);
  const { state, summary } = etcdHealthOf(cluster, site.pods && own.pods);
  return { ...origin, ...own, object: cluster, wanted: cluster.spec.replicas, state, summary };
}

export function deploymentPatient(
  origin: Origin,
  deployment: Live<Deployment>,
  site: Site,
): Patient {
  const { replicas: wanted = 1, selector } = deployment.spec;
  const { availableReplicas = 0, updatedReplicas = 0, replicas = 0 } = deployment.status ?? {};
  const refusal = condition(deployment, 'ReplicaFailure')?.message;
  const count = `${availableReplicas} of ${wanted} pods available, ${updatedReplicas} up to date`;
  const whole = availableReplicas >= wanted && updatedReplicas >= replicas;
  return {
    ...origin,
    ...holdings(site, (pod) => selects(selector, pod.metadata.labels)),
    object: deployment,
    wanted,
    state: stateOf(whole, availableReplicas > 0),
    summary: [count, refusal].filter(Boolean).join('; '),
  };
}

/** Something that has no health of its own to go by, but whose pods can be stuck. */
export function podsPatient(
  origin: Origin,
  object: Manifest,
  site: Site,
  owns: (pod: Pod) => boolean,
): Patient {
  return { ...origin, ...holdings(site, owns), object, wanted: 1, state: 'healthy', summary: '' };
}
