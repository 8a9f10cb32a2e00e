// What acts on the objects around a Cluster.
import { requestedMajor } from '../../../../upstream/cnpg/cluster-manifest';
import { ownedBy, type Stored } from '../api-server';
import type { FakeCluster } from '../fake-cluster';
import { hasEnded } from './activity';
import { baseBackup } from './archive';
import { takeSnapshot } from './snapshots';

const clusterOf = ({ api }: FakeCluster, { spec, metadata }: Stored): Stored | undefined =>
  api.get('Cluster', spec.cluster.name, metadata.namespace);

function isPrimary(k8s: FakeCluster, cluster?: Stored): boolean {
  return cluster !== undefined && k8s.pg.serverOf(cluster)?.process === 'primary';
}

function runPooler(k8s: FakeCluster, pooler: Stored): void {
  const { api } = k8s;
  const { name, namespace } = pooler.metadata;
  if (api.get('Deployment', name, namespace) || !clusterOf(k8s, pooler)) return;
  const metadata = { name, namespace, ownerReferences: ownedBy(pooler) };
  api.create({ kind: 'Deployment', metadata, status: { readyReplicas: 1 } });
  const labels = {
    ...pooler.spec.template.metadata.labels,
    'cnpg.io/cluster': pooler.spec.cluster.name,
    'cnpg.io/podRole': 'pooler',
  };
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  api.create({ kind: 'Pod', metadata: { ...metadata, labels }, spec: { containers: [] }, status });
}

/** Only a running primary applies a Database, or lifts its finalizer. */
function runDatabase(k8s: FakeCluster, database: Stored): void {
  const { deletionTimestamp, generation } = database.metadata;
  if (database.status && !deletionTimestamp) return;
  if (!isPrimary(k8s, clusterOf(k8s, database))) return;
  k8s.api.patch(database, {
    metadata: { finalizers: deletionTimestamp ? null : ['cnpg.io/deleteDatabase'] },
    status: { applied: true, observedGeneration: generation },
  });
}

function runSchedule(k8s: FakeCluster, schedule: Stored): void {
  const cluster = !schedule.status && schedule.spec.immediate && clusterOf(k8s, schedule);
  if (!cluster) return;
  const { name, namespace, uid } = schedule.metadata;
  const metadata = { name: `${name}-${uid}`, namespace, ownerReferences: ownedBy(cluster) };
  k8s.api.create({ kind: 'Backup', metadata, spec: { cluster: schedule.spec.cluster } });
  k8s.api.patch(schedule, { status: { started: true } });
}

function runBackup(k8s: FakeCluster, backup: Stored): void {
  const phase = backup.status?.phase ?? 'pending';
  if (phase !== 'pending' && phase !== 'running') return;
  const cluster = clusterOf(k8s, backup);
  const report = (status: object): void => void k8s.api.patch(backup, { status });
  // The operator waits for a primary of the major that is asked for.
  if (!isPrimary(k8s, cluster) || k8s.pg.serverOf(cluster)!.major < requestedMajor(cluster))
    return report({ phase: 'pending' });
  const { name, namespace, uid } = cluster.metadata;
  const { backupSeconds } = k8s.faults;
  const isBusy = () =>
    k8s.api.list('Backup', { namespace }).some(({ status }) => status?.phase === 'running');
  if (phase === 'pending' && backupSeconds && isBusy()) return report({ phase });
  if (phase === 'pending')
    return report({ phase: 'running', instanceID: { podName: `${name}-1` } });
  if (backupSeconds && !hasEnded(k8s, backupSeconds, `backup ${uid}`)) return;
  if (backup.spec.method === 'volumeSnapshot') return report(takeSnapshot(k8s, backup, cluster));
  if (k8s.faults.backup) return report({ phase: 'failed', error: k8s.faults.backup });
  const made = baseBackup(k8s.pg.serverOf(cluster)!, k8s.now);
  if (Object.keys(made.server.overrides ?? {}).length > 0)
    k8s.recorder.violate('a backup holds settings that its recovery would obey');
  const path = k8s.pg.writtenPath(cluster)!;
  const archive = k8s.pg.archive(path);
  k8s.pg.store.set(path, { ...archive, backups: [...archive.backups, made] });
  report({ phase: 'completed', backupId: made.id });
}

/** A claim goes once its pod has, and its volume then follows its reclaim policy. */
function reclaim(k8s: FakeCluster, claim: Stored): void {
  const { api } = k8s;
  const { name, namespace, deletionTimestamp, finalizers } = claim.metadata;
  if (!deletionTimestamp || api.get('Pod', name, namespace)) return;
  const others = finalizers.filter((item: string) => item !== 'kubernetes.io/pvc-protection');
  api.patch(claim, { metadata: { finalizers: others } });
  if (api.find(claim)) return;
  const volume = api.get('PersistentVolume', claim.spec.volumeName);
  if (volume.spec.persistentVolumeReclaimPolicy === 'Retain') {
    api.patch(volume, { status: { phase: 'Released' } });
  } else {
    api.delete(volume);
    k8s.pg.volumes.delete(claim.spec.volumeName);
  }
}

export const CONTROLLERS = Object.entries({
  PersistentVolumeClaim: reclaim,
  Pooler: runPooler,
  Database: runDatabase,
  Backup: runBackup,
  ScheduledBackup: runSchedule,
});
