import { OPERATOR_VERSION } from '../../constructs/cloudnative-pg-operator';
import { ETCD_OPERATOR_VERSION } from '../../constructs/etcd-operator';
import { isKind, KINDS } from '../../constructs/kinds';
import type { ObjectType } from '../../constructs/manifest';
import { compareVersions } from '../compare-versions';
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
