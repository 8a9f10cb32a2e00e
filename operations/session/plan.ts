import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import type { StoreOwner } from '../../charts/plans/store-owner';
import { UNIT_NAMES } from '../../charts/units/unit-builder';
import { isKind, KINDS, type Labels, type Manifest, type ObjectType } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import { suggest, UserError } from '../../core/problem';
import { type ClusterManifest, writtenArchive } from '../../upstream/cnpg/cluster-manifest';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import type { ObjectStore } from '../../upstream/kubernetes/objects';
import { named } from '../kubernetes/select';

function planAmong<P extends Plan>(plans: readonly P[], name: string, fault: string): P {
  const plan = plans.find((item) => item.name === name);
  if (plan) return plan;
  const known = plans.map((item) => item.name);
  throw new UserError(`${fault} "${name}"; ${suggest(name, known)}`);
}

export function planOf({ databases, environment }: Rendering, name: string): DatabasePlan {
  return planAmong(databases, name, `${environment.name} has no database`);
}

export function anyPlanOf({ databases, etcd, environment }: Rendering, name: string): Plan {
  const what = etcd.length > 0 ? 'database or etcd cluster' : 'database';
  return planAmong([...databases, ...etcd], name, `${environment.name} has no ${what}`);
}

/** No names mean every database and etcd cluster. */
export function plansNamed(rendering: Rendering, names: readonly string[]): Plan[] {
  if (names.length === 0) return [...rendering.databases, ...rendering.etcd];
  return [...new Set(names)].map((name) => anyPlanOf(rendering, name));
}

export function plannedEtcd(plan: EtcdPlan): EtcdClusterManifest {
  return plannedObjects(plan, KINDS.etcdCluster)[0] as EtcdClusterManifest;
}

type Planned = Pick<DatabasePlan, 'name' | 'objects'>;

export function plannedObjects({ objects }: Planned, type: ObjectType): Manifest[] {
  return objects.filter((object) => isKind(object, type));
}

/** All that the pod which reads the store needs. */
export function neededToReadStore(plan: Planned): Manifest[] {
  return [KINDS.serviceAccount, KINDS.networkPolicy].flatMap((type) => plannedObjects(plan, type));
}

/** The Cluster of the current generation, as rendered. */
export function plannedCluster(plan: Planned): ClusterManifest {
  return plannedObjects(plan, KINDS.cluster)[0] as ClusterManifest;
}

export function plannedStore(plan: Planned, name: string): ObjectStore {
  const store = named(plannedObjects(plan, KINDS.objectStore), name);
  if (!store) throw new UserError(`${plan.name} has no archive; name a store under its "backup"`);
  return store as ObjectStore;
}

export type Plan = DatabasePlan | EtcdPlan;

export interface RestoreTarget {
  readonly name: string;
  readonly namespace: string;
  /** @default a PostgreSQL database */
  readonly kind?: 'etcd';
}

export function isEtcd(plan: StoreOwner | EtcdPlan): plan is EtcdPlan {
  return 'kind' in plan;
}

interface TargetNames {
  /** Where its entry stands in the environment file. */
  readonly section: 'databases' | 'etcd';
  readonly unit: string;
  readonly service: string;
  readonly journal: string;
  readonly journalLabels: Labels;
}

export function namesOf({ kind, name }: RestoreTarget): TargetNames {
  if (kind === 'etcd') {
    const [service, journal] = [stableNames.etcdService(name), stableNames.etcdJournal(name)];
    const journalLabels = { [LABELS.etcd]: name };
    return { section: kind, unit: UNIT_NAMES.etcd(name), service, journal, journalLabels };
  }
  const journalLabels = { [LABELS.database]: name, [LABELS.journal]: 'restores' };
  const [unit, journal] = [UNIT_NAMES.database(name), stableNames.journal(name)];
  return { section: 'databases', unit, service: name, journal, journalLabels };
}

export function isBackedUp(plan: Plan): boolean {
  return Boolean(isEtcd(plan) ? plan.snapshots : writtenArchive(plannedCluster(plan)));
}
