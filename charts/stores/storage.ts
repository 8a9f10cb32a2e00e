import { EbsClass, type EbsClassProps } from '../../constructs/stores/ebs-class';
import { StaticVolumes } from '../../constructs/stores/static-volumes';
import type { Environment } from '../schema/environment';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

/** EKS has no default class. The name is the environment's, since several may share a cluster. */
function ebsClassOf({ name, target }: Environment): EbsClassProps | undefined {
  if (target.kind !== 'eks' || target.storageClass !== undefined) return undefined;
  return { name: `keelson-${name}-gp3`, autoMode: target.autoMode };
}

export function defaultStorageClass(environment: Environment): string | undefined {
  const { storageClass, kind } = environment.target;
  return storageClass ?? (kind === 'gke' ? 'premium-rwo' : ebsClassOf(environment)?.name);
}

export function addVolumes(builder: UnitBuilder): void {
  builder.add({ name: UNIT_NAMES.volumes, path: 'staticVolumes', protect: true }, (chart) => {
    const ebs = ebsClassOf(builder.environment);
    if (ebs) new EbsClass(chart, 'Ebs', ebs);
    for (const [storageClass, settings] of Object.entries(builder.environment.staticVolumes)) {
      new StaticVolumes(chart, storageClass, { storageClass, ...settings });
    }
  });
}
