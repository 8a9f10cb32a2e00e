import { OPERATOR_VERSION } from '../../constructs/operators/cloudnative-pg-operator';
import { ETCD_OPERATOR_VERSION } from '../../constructs/operators/etcd-operator';
import { compareVersions } from '../../core/compare-versions';
import { isKind, KINDS } from '../../core/kinds';
import type { ObjectType } from '../../core/manifest';
import type { Environment } from '../schema/environment';

export const compareMinors = (one: string, other: string): number => compareVersions(one, other, 2);

/** A later operator may have fields that our checks have never heard of. */
export function isNewerThanKnown(
  { operator, etcdOperator }: Environment,
  type?: ObjectType,
): boolean {
  return type && isKind(type, KINDS.etcdCluster)
    ? etcdOperator.version !== ETCD_OPERATOR_VERSION
    : compareMinors(operator.version, OPERATOR_VERSION) > 0;
}
