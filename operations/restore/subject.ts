// What the journal, the lock and the command need to know of either kind of thing that is restored.
import type { EtcdChange, EtcdPlan } from '../../charts/etcd-plan';
import { restoresOf } from '../../charts/history';
import type { DatabasePlan } from '../../charts/rendering';
import { requestOf, type TableRequest } from './restore';

export type Plan = DatabasePlan | EtcdPlan;

export interface Subject {
  readonly name: string;
  readonly namespace: string;
  /** @default a PostgreSQL database */
  readonly kind?: 'etcd';
}

export interface Request {
  readonly id: string;
  readonly request: string;
}

export function isEtcd(plan: Plan): plan is EtcdPlan {
  return 'kind' in plan;
}

/** Where its entry stands in the environment file. */
export function sectionOf({ kind }: Subject): 'databases' | 'etcd' {
  return kind ?? 'databases';
}

export function etcdRequest({ mode, snapshot }: EtcdChange): string {
  return `${mode} to snapshot ${snapshot}`;
}

/**
 * What each restore of its history asks for, oldest first. With `table`, the last asks for that.
 */
export function requestsOf(plan: Plan, table?: TableRequest): Request[] {
  if (isEtcd(plan))
    return plan.history.map((change) => ({ id: change.id, request: etcdRequest(change) }));
  const changes = restoresOf(plan.history);
  return changes.map((change) => ({
    id: change.id,
    request: requestOf(change, change === changes.at(-1) ? table : undefined),
  }));
}
