// Each unit of an environment, with what runs for it.
import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan, Rendering, Unit } from '../../charts/plans/rendering';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import type { SecretRequest } from '../../constructs/base/generated-secret';
import { describeObject, isKind, KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS, LABELS, stableNames } from '../../core/names';
import { UserError } from '../../core/problem';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import { cannotHibernate, isHibernated } from '../../upstream/cnpg/state';
import type { ConfigMap, Pod, Volume } from '../../upstream/kubernetes/objects';
import { activeRecord, parseJournal } from '../journal/journal';
import type { LiveCluster } from '../kubernetes/api';
import { labelled, named } from '../kubernetes/select';
import type { Unread } from '../runtime/inventory';
import { type Plan, plannedCluster, plannedObjects } from '../session/plan';
import { notHibernated } from './clusters';
import type { Finding } from './finding';
import type { NamespaceObjects, ObjectsByNamespace } from './namespace-objects';
import { type Operator, operatorsOf } from './operators';
import { snapshotClassFinding } from './snapshots';
import { staticVolumeFinding } from './storage';
import {
  clusterWorkload,
  deploymentWorkload,
  etcdWorkloads,
  type Origin,
  podsWorkload,
  type Workload,
} from './workload';

const PGRO_REPLICA = 'pgro.bes.au/replica';

export interface UnitState extends Origin {
  readonly unit: string;
  readonly dependsOn: readonly string[];
  readonly secrets: readonly SecretRequest[];
  readonly workloads: readonly Workload[];
  /** Objects that the file has and the cluster lacks. */
  readonly absent: readonly Finding[];
  /** What is wrong with it apart from its workloads. */
  readonly findings: readonly Finding[];
  readonly unread?: readonly Unread[];
  readonly planned?: ClusterManifest;
  readonly isOperator?: boolean;
  /** It is out of service on purpose: hibernated, or being restored. */
  readonly excused?: boolean;
}

type Contents = Partial<UnitState>;

function notDeployed({ environment, path }: Origin, objects: readonly Manifest[]): Finding[] {
  return objects.map((object) => ({
    code: 'NotDeployed',
    path,
    object: describeObject(object),
    cause: 'it is in the file, and not in the cluster',
    evidence: [`namespace ${object.metadata.namespace} has no such ${object.kind}`],
    fix: `run "pulumi up --refresh"; or apply the tree, run "keelson secrets ${environment}", and read why either fails`,
  }));
}

function isInUse(cluster: LiveCluster): boolean {
  return !isHibernated(cluster) && !cluster.metadata.annotations?.[ANNOTATIONS.supersededBy];
}

/** The live Clusters of a database. One that awaits its adoption has no label yet. */
function clustersFor(plan: DatabasePlan, { clusters = [] }: NamespaceObjects): LiveCluster[] {
  const { name } = plannedCluster(plan).metadata;
  return clusters.filter(
    ({ metadata }) => metadata.labels?.[LABELS.database] === plan.name || metadata.name === name,
  );
}

export function databaseWorkloads(
  origin: Origin,
  plan: DatabasePlan,
  inNamespace: NamespaceObjects,
): Workload[] {
  const inUse = clustersFor(plan, inNamespace).filter(isInUse);
  return inUse.map((cluster) => clusterWorkload(origin, cluster, inNamespace));
}

function restoreOf(origin: Origin, plan: Plan, journal?: ConfigMap): Contents {
  try {
    const record = activeRecord(parseJournal(journal));
    if (!record || !journal) return {};
    const command = `keelson restore ${origin.environment} ${plan.name}`;
    const failed: Finding = {
      code: 'RestoreFailed',
      path: origin.path,
      object: describeObject(journal),
      cause: `restore "${record.id}" failed at step ${record.step}, and still holds the lock`,
      evidence: [record.outcome ?? `it began at ${record.startedAt}`],
      fix: `fix that and run "${command}" again, or end it with --abort`,
    };
    return { excused: true, findings: record.state === 'failed' ? [failed] : [] };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { unread: [{ kind: `the journal of ${plan.name}`, why: error.message }] };
  }
}

function ofDatabase(origin: Origin, plan: DatabasePlan, inNamespace: NamespaceObjects): Contents {
  const workloads = databaseWorkloads(origin, plan, inNamespace);
  const journal = named(inNamespace.journals, stableNames.journal(plan.name));
  const restore = restoreOf(origin, plan, journal);
  const clusters = clustersFor(plan, inNamespace);
  const isAbsent = inNamespace.clusters && clusters.length === 0 && !restore.excused;
  const awake = clusters
    .filter(cannotHibernate)
    .map((cluster) => notHibernated(clusterWorkload(origin, cluster, inNamespace)));
  return {
    workloads,
    absent: isAbsent ? notDeployed(origin, plannedObjects(plan, KINDS.cluster)) : [],
    excused: clusters.length > 0 && workloads.length === 0,
    ...restore,
    findings: [...(restore.findings ?? []), ...awake].concat(
      snapshotClassFinding(origin.path, plan, inNamespace) ?? [],
    ),
  };
}

function ofEtcd(origin: Origin, plan: EtcdPlan, inNamespace: NamespaceObjects): Contents {
  const workloads = etcdWorkloads(origin, plan, inNamespace);
  const journal = named(inNamespace.etcdJournals, stableNames.etcdJournal(plan.name));
  const restore = restoreOf(origin, plan, journal);
  const isAbsent = inNamespace.etcd && workloads.length === 0 && !restore.excused;
  const absent = isAbsent ? notDeployed(origin, plannedObjects(plan, KINDS.etcdCluster)) : [];
  return { workloads, absent, ...restore };
}

function ofObject(origin: Origin, object: Manifest, byNamespace: ObjectsByNamespace): Contents {
  const { name, namespace = '' } = object.metadata;
  const inNamespace = byNamespace.at(namespace);
  const withPods = (owns: (pod: Pod) => boolean): Contents => ({
    workloads: [podsWorkload(origin, object, inNamespace, owns)],
  });
  if (isKind(object, KINDS.cronJob)) {
    return withPods(({ metadata }) => metadata.labels?.['job-name']?.replace(/-\d+$/, '') === name);
  }
  if (isKind(object, KINDS.physicalReplica)) {
    return withPods(({ metadata }) => metadata.labels?.[PGRO_REPLICA] === name);
  }
  if (isKind(object, KINDS.volume)) {
    const finding = staticVolumeFinding(origin, object as Volume, inNamespace);
    return { findings: finding && [finding] };
  }
  if (!isKind(object, KINDS.deployment) || !inNamespace.deployments) return {};
  const live = named(inNamespace.deployments, name);
  return live
    ? { workloads: [deploymentWorkload(origin, live, inNamespace)] }
    : { absent: notDeployed(origin, [object]) };
}

/** A replica may rightly have no copy, and one that does not serve yet is still being restored. */
function ofReplica(origin: Origin, name: string, inNamespace: NamespaceObjects): Contents {
  const copies = labelled(inNamespace.clusters, { [LABELS.replica]: name }).filter(
    (copy) => isInUse(copy) && !copy.metadata.deletionTimestamp,
  );
  const workloads = copies.map((copy): Workload => {
    const workload = clusterWorkload(origin, copy, inNamespace);
    return copy.metadata.annotations?.[ANNOTATIONS.copy]
      ? workload
      : { ...workload, state: 'healthy' };
  });
  return { workloads };
}

function ofUnit(rendering: Rendering, unit: Unit, byNamespace: ObjectsByNamespace): UnitState {
  const { environment, databases, etcd, sync } = rendering;
  const origin = { environment: environment.name, path: unit.path };
  const database = databases.find(({ name }) => UNIT_NAMES.database(name) === unit.name);
  const etcdPlan = etcd.find(({ name }) => UNIT_NAMES.etcd(name) === unit.name);
  const replica = sync.replicas.find(({ key }) => UNIT_NAMES.replica(key) === unit.name);
  const own = database
    ? ofDatabase(origin, database, byNamespace.at(database.namespace))
    : etcdPlan && ofEtcd(origin, etcdPlan, byNamespace.at(etcdPlan.namespace));
  const parts = [
    ...(own ? [own] : []),
    ...(replica ? [ofReplica(origin, replica.name, byNamespace.at(replica.namespace))] : []),
    ...unit.objects.map((object) => ofObject(origin, object, byNamespace)),
  ];
  // A unit's `dependsOn` leaves out the operators that someone else installs.
  const objects = [...unit.objects, ...(replica?.objects ?? [])];
  const needs = [
    [KINDS.cluster, UNIT_NAMES.operator],
    [KINDS.objectStore, UNIT_NAMES.plugin],
    [KINDS.certificate, UNIT_NAMES.certManager],
    [KINDS.etcdCluster, UNIT_NAMES.etcdOperator],
  ] as const;
  const operators = needs.filter(([type]) => objects.some((object) => isKind(object, type)));
  const adopted = database && environment.databases[database.name]?.adopted;
  return {
    ...own,
    ...origin,
    unit: unit.name,
    dependsOn: [...unit.dependsOn, ...operators.map(([, name]) => name)],
    secrets: unit.secrets,
    workloads: parts.flatMap(({ workloads = [] }) => workloads),
    absent: parts.flatMap(({ absent = [] }) => absent),
    findings: parts.flatMap(({ findings = [] }) => findings),
    planned: database && !adopted ? plannedCluster(database) : undefined,
    isOperator: unit.name === UNIT_NAMES.replicaOperator,
  };
}

export function operatorState(
  operator: Operator,
  { units }: Rendering,
  byNamespace: ObjectsByNamespace,
): UnitState {
  const { environment, path, unit, deployments, secrets = [], missing } = operator;
  const rendered = units.find(({ name }) => name === unit);
  const origin = { environment, path };
  const workloads = deployments.map((live) =>
    deploymentWorkload(origin, live, byNamespace.at(live.metadata.namespace ?? '')),
  );
  return {
    ...origin,
    unit,
    // The plugin runs without the operator, but not without its certificates.
    dependsOn: unit === UNIT_NAMES.plugin ? [UNIT_NAMES.certManager] : [],
    secrets: [...(rendered?.secrets ?? []), ...secrets],
    workloads,
    absent: missing ? [missing] : [],
    findings: [],
    isOperator: true,
  };
}

/** Each comes after all that it depends on. */
export function unitStatesOf(
  rendering: Rendering,
  byNamespace: ObjectsByNamespace,
  answers: (unit: string) => boolean,
): UnitState[] {
  const operators = operatorsOf(rendering, byNamespace, answers);
  const others = rendering.units.filter(({ name }) => !operators.some(({ unit }) => unit === name));
  return [
    ...operators.map((operator) => operatorState(operator, rendering, byNamespace)),
    ...others.map((unit) => ofUnit(rendering, unit, byNamespace)),
  ];
}
