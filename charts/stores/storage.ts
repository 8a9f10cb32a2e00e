import { emit } from '../../constructs/base/emit';
import { EBS_DRIVERS, EbsClass, type EbsClassProps } from '../../constructs/stores/ebs-class';
import { StaticVolumes } from '../../constructs/stores/static-volumes';
import { KINDS } from '../../core/manifest';
import type { Database } from '../schema/database';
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

/** Neither EKS nor GKE comes with a VolumeSnapshotClass. */
function ownSnapshotClass({
  name,
  target,
}: Environment): { name: string; driver: string } | undefined {
  const own = `keelson-${name}-snapshots`;
  if (target.kind === 'gke') return { name: own, driver: 'pd.csi.storage.gke.io' };
  if (target.kind !== 'eks') return undefined;
  return { name: own, driver: target.autoMode ? EBS_DRIVERS.autoMode : EBS_DRIVERS.addOn };
}

export function snapshotClassOf(
  environment: Environment,
  { backup }: Database,
): string | undefined {
  if (!backup || !backup.snapshots) return undefined;
  return backup.snapshots.className ?? ownSnapshotClass(environment)?.name;
}

export function addVolumes(builder: UnitBuilder): void {
  builder.add({ name: UNIT_NAMES.volumes, path: 'staticVolumes', protect: true }, (chart) => {
    const ebs = ebsClassOf(builder.environment);
    if (ebs) new EbsClass(chart, 'Ebs', ebs);
    const own = ownSnapshotClass(builder.environment);
    const uses = (database: Database): boolean =>
      snapshotClassOf(builder.environment, database) === own?.name;
    if (own && Object.values(builder.environment.databases).some(uses)) {
      const fields = { driver: own.driver, deletionPolicy: 'Delete' };
      emit(chart, KINDS.volumeSnapshotClass, { name: own.name }, fields);
    }
    for (const [storageClass, settings] of Object.entries(builder.environment.staticVolumes)) {
      new StaticVolumes(chart, storageClass, { storageClass, ...settings });
    }
  });
}
