// Each unit of an environment, with what runs for it.
import type { Rendering, Unit } from '../../../charts/plans/rendering';
import { UNIT_NAMES } from '../../../charts/units/unit-builder';
import type { SecretRequest } from '../../../constructs/base/generated-secret';
import { describeObject, isKind, KINDS } from '../../../core/kinds';
import type { Manifest } from '../../../core/manifest';
import { ANNOTATIONS, LABELS, stableNames } from '../../../core/names';
import { UserError } from '../../../core/problem';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import { cannotHibernate, isHibernated } from '../../../upstream/cnpg/state';
import { uncheckedStart } from '../../etcd/same-cluster';
import { activeRecord, parseJournal } from '../../journal/journal';
import type { LiveCluster } from '../../kubernetes/live-objects';
import { labelled, named } from '../../kubernetes/select';
import type { Pod, Volume } from '../../kubernetes/workloads';
import type { Unread } from '../../runtime/inventory';
import { isEtcd, type Plan, plannedCluster } from '../../session/plan';
import { notHibernated } from './clusters';
import type { Finding } from './finding';
import type { Site, Sites } from './namespace-objects';
import type { Operator } from './operators';
import { staticVolumeFindings } from './storage';
import {
  clusterPatient,
  deploymentPatient,
  etcdPatient,
  type Origin,
  type Patient,
  podsPatient,
} from './workload';

const PGRO_REPLICA = 'pgro.bes.au/replica';

export interface Ward extends Origin {
  readonly unit: string;
  readonly dependsOn: readonly string[];
  readonly secrets: readonly SecretRequest[];
  readonly patients: readonly Patient[];
  /** What it should have and has not. */
  readonly absent: readonly Finding[];
  /** What is wrong with it apart from its patients. */
  readonly findings: readonly Finding[];
  readonly unread?: readonly Unread[];
  readonly planned?: ClusterManifest;
  readonly isOperator?: boolean;
  /** It is out of service on purpose: hibernated, or being restored. */
  readonly excused?: boolean;
}

type Contents = Pick<Ward, 'patients' | 'absent'> & Partial<Ward>;

function notDeployed({ environment, path }: Origin, object: Manifest): Finding {
  return {
    code: 'NotDeployed',
    path,
    object: describeObject(object),
    cause: 'it is in the file, and not in the cluster',
    evidence: [`namespace ${object.metadata.namespace} has no such ${object.kind}`],
    fix: `run "pulumi up --refresh"; or apply the tree, run "keelson secrets ${environment}", and read why either fails`,
  };
}

function isInUse(cluster: LiveCluster): boolean {
  return !isHibernated(cluster) && !cluster.metadata.annotations?.[ANNOTATIONS.supersededBy];
}

/** The live Clusters of a database. One that awaits its adoption has no label yet. */
function clustersFor(plan: Plan, { clusters = [] }: Site): LiveCluster[] {
  const { name } = plannedCluster(plan).metadata;
  return clusters.filter(
    ({ metadata }) => metadata.labels?.[LABELS.database] === plan.name || metadata.name === name,
  );
}

export function patientsOf(origin: Origin, plan: Plan, site: Site): Patient[] {
  if (!isEtcd(plan)) {
    const inUse = clustersFor(plan, site).filter(isInUse);
    return inUse.map((cluster) => clusterPatient(origin, cluster, site));
  }
  const live = named(site.etcd, plan.name);
  if (!live) return [];
  const patient = etcdPatient(origin, live, site);
  const summary = [patient.summary, uncheckedStart(plan, live)].filter(Boolean).join('; ');
  return [{ ...patient, summary }];
}

function restoreOf(origin: Origin, plan: Plan, site: Site): Partial<Ward> {
  const journal = isEtcd(plan)
    ? named(site.etcdJournals, stableNames.etcdJournal(plan.name))
    : named(site.journals, stableNames.journal(plan.name));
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
      fix: `cure that and run "${command}" again, or end it with --abort`,
    };
    return { excused: true, findings: record.state === 'failed' ? [failed] : [] };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { unread: [{ kind: `the journal of ${plan.name}`, why: error.message }] };
  }
}

function ofPlan(origin: Origin, plan: Plan, site: Site): Contents {
  const patients = patientsOf(origin, plan, site);
  const restore = restoreOf(origin, plan, site);
  const type = isEtcd(plan) ? KINDS.etcdCluster : KINDS.cluster;
  const wasRead = (isEtcd(plan) ? site.etcd : site.clusters) !== undefined;
  const exists = isEtcd(plan) ? patients.length > 0 : clustersFor(plan, site).length > 0;
  const absent = plan.objects
    .filter((object) => isKind(object, type) && wasRead && !exists && !restore.excused)
    .map((object) => notDeployed(origin, object));
  const awake = (isEtcd(plan) ? [] : clustersFor(plan, site))
    .filter(cannotHibernate)
    .map((cluster) => notHibernated(clusterPatient(origin, cluster, site), cluster));
  const findings = [...(restore.findings ?? []), ...awake];
  return { patients, absent, excused: exists && patients.length === 0, ...restore, findings };
}

function ofObject(origin: Origin, object: Manifest, sites: Sites): Contents {
  const { name, namespace = '' } = object.metadata;
  const site = sites.at(namespace);
  const withPods = (owns: (pod: Pod) => boolean): Contents => ({
    patients: [podsPatient(origin, object, site, owns)],
    absent: [],
  });
  if (isKind(object, KINDS.cronJob)) {
    return withPods(({ metadata }) => metadata.labels?.['job-name']?.replace(/-\d+$/, '') === name);
  }
  if (isKind(object, KINDS.physicalReplica)) {
    return withPods(({ metadata }) => metadata.labels?.[PGRO_REPLICA] === name);
  }
  if (isKind(object, KINDS.volume)) {
    const findings = staticVolumeFindings(origin, object as Volume, site);
    return { patients: [], absent: [], findings };
  }
  if (!isKind(object, KINDS.deployment) || !site.deployments) return { patients: [], absent: [] };
  const live = named(site.deployments, name);
  return live
    ? { patients: [deploymentPatient(origin, live, site)], absent: [] }
    : { patients: [], absent: [notDeployed(origin, object)] };
}

/** A replica may rightly have no copy, and one that does not serve yet is still being restored. */
function ofReplica(origin: Origin, name: string, site: Site): Contents {
  const copies = labelled(site.clusters, { [LABELS.replica]: name }).filter(
    (copy) => isInUse(copy) && !copy.metadata.deletionTimestamp,
  );
  const patients = copies.map((copy): Patient => {
    const patient = clusterPatient(origin, copy, site);
    return copy.metadata.annotations?.[ANNOTATIONS.copy]
      ? patient
      : { ...patient, state: 'healthy' };
  });
  return { patients, absent: [] };
}

function ofUnit(rendering: Rendering, unit: Unit, sites: Sites): Ward {
  const { environment, databases, etcd, sync } = rendering;
  const origin = { environment: environment.name, path: unit.path };
  const database = databases.find(({ name }) => UNIT_NAMES.database(name) === unit.name);
  const plan = database ?? etcd.find(({ name }) => UNIT_NAMES.etcd(name) === unit.name);
  const replica = sync.replicas.find(({ key }) => UNIT_NAMES.replica(key) === unit.name);
  const own = plan && ofPlan(origin, plan, sites.at(plan.namespace));
  const parts = [
    ...(own ? [own] : []),
    ...(replica ? [ofReplica(origin, replica.name, sites.at(replica.namespace))] : []),
    ...unit.objects.map((object) => ofObject(origin, object, sites)),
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
    patients: parts.flatMap(({ patients }) => patients),
    absent: parts.flatMap(({ absent }) => absent),
    findings: parts.flatMap(({ findings = [] }) => findings),
    planned: database && !adopted ? plannedCluster(database) : undefined,
    isOperator: unit.name === UNIT_NAMES.replicaOperator,
  };
}

export function operatorWard(operator: Operator, { units }: Rendering, sites: Sites): Ward {
  const { environment, path, unit, deployments, secrets = [], missing } = operator;
  const rendered = units.find(({ name }) => name === unit);
  const patients = deployments.map((deployment) =>
    deploymentPatient(
      { environment, path },
      deployment,
      sites.at(deployment.metadata.namespace ?? ''),
    ),
  );
  return {
    environment,
    path,
    unit,
    // The plugin runs without the operator, but not without its certificates.
    dependsOn: unit === UNIT_NAMES.plugin ? [UNIT_NAMES.certManager] : [],
    secrets: [...(rendered?.secrets ?? []), ...secrets],
    patients,
    absent: missing ? [missing] : [],
    findings: [],
    isOperator: true,
  };
}

/** Each comes after all that it depends on. */
export function wardsOf(
  rendering: Rendering,
  operators: readonly Operator[],
  sites: Sites,
): Ward[] {
  const others = rendering.units.filter(({ name }) => !operators.some(({ unit }) => unit === name));
  return [
    ...operators.map((operator) => operatorWard(operator, rendering, sites)),
    ...others.map((unit) => ofUnit(rendering, unit, sites)),
  ];
}
