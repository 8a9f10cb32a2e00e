import type { DeclaredReplica } from '../replicas/declared';
import type { SyncPlan } from '../replicas/plan';
import type { UnitBuilder } from './unit-builder';

export function addReplicas(
  _builder: UnitBuilder,
  _replicas: readonly DeclaredReplica[],
): SyncPlan {
  return { replicas: [], maxInFlight: 1, reportTo: {} };
}
