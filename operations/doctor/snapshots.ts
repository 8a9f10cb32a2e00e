import type { DatabasePlan } from '../../charts/plans/rendering';
import { textAt } from '../../core/path';
import { list } from '../../core/problem';
import { named } from '../kubernetes/select';
import { volumesOf } from '../postgres/backup/snapshots/volumes';
import { plannedCluster } from '../session/plan';
import type { Finding } from './finding';
import type { NamespaceObjects } from './namespace-objects';

/** What keeps a database's volume snapshots from being taken, or from expiring. */
export function snapshotClassFinding(
  path: string,
  plan: DatabasePlan,
  { snapshotClasses, classes }: NamespaceObjects,
): Finding | undefined {
  if (!plan.volumeSnapshots || !snapshotClasses) return undefined;
  const { spec } = plannedCluster(plan);
  const name = textAt(spec, 'backup.volumeSnapshot.className');
  const finding = (cause: string, evidence: string, fix: string): Finding => ({
    code: 'UnusableSnapshotClass',
    path: `${path}.backup.snapshots`,
    object: `VolumeSnapshotClass ${name}`,
    ...{ cause, evidence: [evidence], fix },
  });
  const found = named(snapshotClasses, name);
  if (!found) {
    return finding(
      'it does not exist, so no snapshot can be taken',
      `the cluster has ${list(snapshotClasses.map(({ metadata }) => metadata.name)) || 'none'}`,
      'install the snapshot controller with its CRDs if the cluster lacks it, and then restart ' +
        'the operator; apply the file, or give a "className" that exists',
    );
  }
  const storage = named(classes, volumesOf(spec).get('storage')?.storageClass);
  if (storage && storage.provisioner !== found.driver) {
    return finding(
      'it is for another driver than the volumes, so no snapshot can be taken',
      `it has ${found.driver}, and class ${storage.metadata.name} has ${storage.provisioner}`,
      `give a "className" of the driver ${storage.provisioner}`,
    );
  }
  if (found.deletionPolicy === 'Delete') return undefined;
  return finding(
    'an expired snapshot stays with the storage provider, and goes on being billed',
    `its deletionPolicy is ${found.deletionPolicy}`,
    'give a "className" whose deletionPolicy is Delete',
  );
}
