// The operator's volume snapshots, with the annotations that the real one writes.
import { ownedBy, type Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import { type Archive, baseBackup } from './archive';
import { insertPosition, lsnText, SEGMENT_BYTES, switchSegment, walName } from './server';

export function takeSnapshot(k8s: FakeCluster, backup: Stored, cluster: Stored): object {
  if (k8s.faults.snapshot === 'hangs') return { phase: 'started' };
  if (k8s.faults.snapshot) return { phase: 'failed', error: k8s.faults.snapshot };
  const { name, namespace } = backup.metadata;
  const server = k8s.pg.serverOf(cluster)!;
  const held = baseBackup(server, k8s.now);
  const endLSN = lsnText(insertPosition(server) - 8);
  const label = `START WAL LOCATION: ${endLSN} (file ${walName(server.timeline, server.segment)})\n`;
  const control = `Database system identifier:  ${server.systemId}\nBytes per WAL segment:  ${SEGMENT_BYTES}\n`;
  const annotations = {
    'cnpg.io/backupLabelFile': btoa(label),
    'cnpg.io/pgControldata': control,
    'cnpg.io/clusterManifest': JSON.stringify(cluster),
  };
  switchSegment(server, k8s.now);
  const { storage, walStorage } = cluster.spec;
  const elements = [{ name, type: 'PG_DATA' }];
  if (walStorage) elements.push({ name: `${name}-wal`, type: 'PG_WAL' });
  for (const element of elements) {
    k8s.api.create({
      kind: 'VolumeSnapshot',
      metadata: { name: element.name, namespace, annotations, ownerReferences: ownedBy(backup) },
      status: {
        readyToUse: true,
        restoreSize: (element.name === name ? storage : walStorage).size,
      },
      held,
    });
  }
  return {
    ...{ phase: 'completed', backupId: name, endLSN, majorVersion: server.major },
    stoppedAt: new Date(k8s.now - (k8s.now % 1000)).toISOString(),
    snapshotBackupStatus: { elements },
  };
}

/** The archive with the snapshot as its only backup, or why the recovery fails. */
export function fromSnapshot(k8s: FakeCluster, cluster: Stored, source: Archive): Archive | string {
  const { volumeSnapshots, recoveryTarget } = cluster.spec.bootstrap.recovery;
  if (!volumeSnapshots) return source;
  if (recoveryTarget?.backupID) k8s.recorder.violate('a backupID stands beside a snapshot');
  const { name } = volumeSnapshots.storage;
  const held = k8s.api.get('VolumeSnapshot', name, cluster.metadata.namespace)?.held;
  if (!held || k8s.faults.damagedBackups?.includes(name))
    return 'could not locate required checkpoint record';
  return { ...source, backups: [held] };
}
