import { compareVersions } from 'compare-versions';
import { OPERATOR_VERSION } from '../../constructs/operators/cloudnative-pg-operator';
import { ETCD_OPERATOR_VERSION } from '../../constructs/operators/etcd-operator';
import { isKind, KINDS, type ObjectType } from '../../core/manifest';
import type { Environment } from '../schema/environment';

const minorOf = (version: string): string => version.split('.', 2).join('.');

export const compareMinors = (one: string, other: string): number =>
  compareVersions(minorOf(one), minorOf(other));

/** A later operator may have fields that our checks have never heard of. */
export function isNewerThanKnown(
  { operator, etcdOperator }: Environment,
  type: ObjectType,
): boolean {
  return isKind(type, KINDS.etcdCluster)
    ? etcdOperator.version !== ETCD_OPERATOR_VERSION
    : compareMinors(operator.version, OPERATOR_VERSION) > 0;
}
