import { isKind, KINDS } from '../../../core/kinds';
import type { Problem } from '../../../core/problem';
import type { ClusterManifest } from '../../../upstream/cnpg/cluster-manifest';
import type { Rendering } from '../../plans/rendering';

export const TWO_INSTANCES = {
  loss: 'commits go on while the standby is down, and a failover can then lose them',
  fix:
    'run three instances, or set "synchronous" to { number: 1, dataDurability: \'preferred\' } to ' +
    "accept that, or to { number: 1, dataDurability: 'required' } to have commits wait",
};

/** Two instances must either stop commits or risk them, and this database's file says neither. */
export function lacksDurabilityChoice(
  { environment, databases }: Rendering,
  name: string,
): boolean {
  if (typeof environment.databases[name]?.synchronous === 'object') return false;
  const objects = databases.find((plan) => plan.name === name)?.objects ?? [];
  const cluster = objects.find((object) => isKind(object, KINDS.cluster));
  const spec = (cluster as Partial<ClusterManifest> | undefined)?.spec;
  return spec?.instances === 2 && spec.postgresql?.synchronous?.dataDurability === 'preferred';
}

export function checkDurability(rendering: Rendering): Problem[] {
  return Object.keys(rendering.environment.databases)
    .filter((name) => lacksDurabilityChoice(rendering, name))
    .map((name) => ({
      path: `databases.${name}.instances`,
      message: `with two, ${TWO_INSTANCES.loss}; ${TWO_INSTANCES.fix}`,
      warning: true,
    }));
}
