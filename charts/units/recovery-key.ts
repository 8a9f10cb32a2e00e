import { isIrreplaceable } from '../../constructs/base/generated-secret';
import type { Unit } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import { UNIT_NAMES } from './unit-builder';

/** Marks the Secrets to be kept: what is generated for anything that has a store to write to. */
export function withRecoveryKey(
  { recoveryKey, databases, etcd }: Environment,
  units: readonly Unit[],
): readonly Unit[] {
  if (!recoveryKey) return units;
  const namesIn = (entries: Record<string, { backup: unknown }>): string[] =>
    Object.keys(entries).filter((name) => entries[name]?.backup);
  const backedUp = new Set([
    ...namesIn(databases).map(UNIT_NAMES.database),
    ...namesIn(etcd).map(UNIT_NAMES.etcd),
  ]);
  return units.map((unit) => ({
    ...unit,
    secrets: unit.secrets.map((request) =>
      backedUp.has(unit.name) && isIrreplaceable(request) ? { ...request, recoveryKey } : request,
    ),
  }));
}
