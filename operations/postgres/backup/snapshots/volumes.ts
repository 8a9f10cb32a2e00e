// How the volumes of a snapshot go into those of a Cluster.
import { apiGroup, type Fields, KINDS } from '../../../../core/manifest';
import { merge, unlessEmpty } from '../../../../core/merge';
import { quantity } from '../../../../core/quantity';
import {
  type ClusterManifest,
  type ClusterSpec,
  type StorageSpec,
  volumeSize,
} from '../../../../upstream/cnpg/cluster-manifest';
import type { StorageClass } from '../../../../upstream/kubernetes/objects';
import type { SnapshotStart } from '../../../journal/journal';
import { named } from '../../../kubernetes/select';

export type SnapshotVolume = SnapshotStart['volumes'][number] & {
  /** Of the volume that it was taken of. */
  readonly driver?: string;
  readonly storageClass?: string;
};

const TABLESPACE = 'tablespace ';

export function volumeKey(element: { type: string; tablespaceName?: string }): string {
  if (element.type === 'PG_DATA') return 'storage';
  return element.type === 'PG_WAL' ? 'walStorage' : `${TABLESPACE}${element.tablespaceName}`;
}

export function volumesOf(spec: ClusterSpec): Map<string, StorageSpec> {
  const all = [
    ['storage', spec.storage],
    ['walStorage', spec.walStorage],
    ...(spec.tablespaces ?? []).map(({ name, storage }) => [TABLESPACE + name, storage] as const),
  ] as const;
  return new Map(
    all.flatMap(([key, volume]) => {
      const storageClass = volume?.storageClass ?? volume?.pvcTemplate?.storageClassName;
      return volume ? [[key, { ...volume, storageClass }] as const] : [];
    }),
  );
}

const isDefault = ({ metadata }: StorageClass): boolean =>
  metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true';

/** Where the drivers cannot be told, only the very same class will do. */
function hasSameDriver(
  { driver, storageClass }: SnapshotVolume,
  wanted: StorageSpec,
  classes?: readonly StorageClass[],
): boolean {
  if (!driver || !classes) return storageClass === wanted.storageClass;
  const found = wanted.storageClass ? named(classes, wanted.storageClass) : classes.find(isDefault);
  return found?.provisioner === driver;
}

/** Why a Cluster's claims could not be made from these snapshots, and so would never bind. */
export function misfit(
  volumes: readonly SnapshotVolume[],
  spec: ClusterSpec,
  classes?: readonly StorageClass[],
): string | undefined {
  const wanted = volumesOf(spec);
  const added = [...wanted.keys()].find((key) => !volumes.some(({ of }) => of === key));
  if (added) return `it lacks the Cluster's ${added}`;
  for (const volume of volumes) {
    const { of, bytes } = volume;
    const claim = wanted.get(of);
    if (!claim) return `the Cluster lacks its ${of}`;
    if (bytes > (quantity(volumeSize(claim)) ?? 0))
      return `its ${of} has ${bytes} bytes, more than the Cluster's ${volumeSize(claim)}`;
    if (!hasSameDriver(volume, claim, classes))
      return `its ${of} is not of the driver of class ${claim.storageClass ?? '(the default)'}`;
  }
  return undefined;
}

/** The operator refuses a `backupID` beside a snapshot. */
export function startingFrom(cluster: ClusterManifest, snapshot?: SnapshotStart): ClusterManifest {
  if (!snapshot) return cluster;
  const type = { apiGroup: apiGroup(KINDS.volumeSnapshot), kind: KINDS.volumeSnapshot.kind };
  const sources = (ofTablespaces: boolean): Fields =>
    Object.fromEntries(
      snapshot.volumes
        .filter(({ of }) => of.startsWith(TABLESPACE) === ofTablespaces)
        .map(({ of, name }) => [of.replace(TABLESPACE, ''), { ...type, name }]),
    );
  const recovery = {
    volumeSnapshots: { ...sources(false), tablespaceStorage: unlessEmpty(sources(true)) },
    recoveryTarget: { backupID: null },
  };
  return merge(cluster, { spec: { bootstrap: { recovery } } });
}
