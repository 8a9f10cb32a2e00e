import type { EtcdPlan } from '../../charts/plans/etcd-plan';
import type { DatabasePlan, Rendering } from '../../charts/plans/rendering';
import { isKind, KINDS, type Manifest, type ObjectType } from '../../core/manifest';
import { suggest, UserError } from '../../core/problem';
import type { ClusterManifest } from '../../upstream/cnpg/cluster-manifest';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import type { ObjectStore } from '../../upstream/kubernetes/objects';
import { named } from '../kubernetes/select';

export function planOf({ databases, environment }: Rendering, name: string): DatabasePlan {
  const plan = databases.find((database) => database.name === name);
  if (plan) return plan;
  const known = databases.map((database) => database.name);
  throw new UserError(`${environment.name} has no database "${name}"; ${suggest(name, known)}`);
}

export function anyPlanOf(rendering: Rendering, name: string): Plan {
  const plans = [...rendering.databases, ...rendering.etcd];
  const plan = plans.find((item) => item.name === name);
  if (plan || rendering.etcd.length === 0) return plan ?? planOf(rendering, name);
  const known = plans.map((item) => item.name);
  throw new UserError(
    `${rendering.environment.name} has no database or etcd cluster "${name}"; ` +
      `${suggest(name, known)}`,
  );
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

export function isEtcd(plan: Plan): plan is EtcdPlan {
  return 'kind' in plan;
}

/** Where its entry stands in the environment file. */
export function sectionOf({ kind }: RestoreTarget): 'databases' | 'etcd' {
  return kind ?? 'databases';
}
