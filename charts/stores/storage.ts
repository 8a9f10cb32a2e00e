import { StaticVolumes } from '../../constructs/stores/static-volumes';
import type { Environment } from '../schema/environment';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

export function defaultStorageClass({ target }: Environment): string | undefined {
  return target.storageClass ?? (target.kind === 'gke' ? 'premium-rwo' : undefined);
}

export function addStaticVolumes(builder: UnitBuilder): void {
  builder.add({ name: UNIT_NAMES.volumes, path: 'staticVolumes', protect: true }, (chart) => {
    for (const [storageClass, settings] of Object.entries(builder.environment.staticVolumes)) {
      new StaticVolumes(chart, storageClass, { storageClass, ...settings });
    }
  });
}
