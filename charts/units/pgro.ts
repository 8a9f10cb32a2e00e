import type { DeclaredReplica } from '../replicas/declared';
import type { UnitBuilder } from './unit-builder';

export function addPgro(_builder: UnitBuilder, _replicas: readonly DeclaredReplica[]): void {}

export function pgroNamespaces(
  _builder: UnitBuilder,
  _replicas: readonly DeclaredReplica[],
): string[] {
  return [];
}
