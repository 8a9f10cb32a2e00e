// Everything else that acts on the cluster by itself.
import { requestedMajor } from '../../../../constructs/cluster-manifest';
import { ApiError } from '../../../../operations/cluster/api';
import { ownedBy, type Stored } from '../api-server';
import { baseBackup } from './archive';
import type { World } from './cloudnative-pg';

const clusterOf = ({ api }: World, { spec, metadata }: Stored): Stored | undefined =>
  api.get('Cluster', spec.cluster.name, metadata.namespace);

function isPrimary(world: World, cluster?: Stored): boolean {
  return cluster !== undefined && world.serverOf(cluster)?.process === 'primary';
}

function runPooler(world: World, pooler: Stored): void {
  const { api } = world;
  const { name, namespace } = pooler.metadata;
  if (api.get('Deployment', name, namespace) || !clusterOf(world, pooler)) return;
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
function runDatabase(world: World, database: Stored): void {
  const { deletionTimestamp, generation } = database.metadata;
  if (database.status && !deletionTimestamp) return;
  if (!isPrimary(world, clusterOf(world, database))) return;
  world.api.patch(database, {
    metadata: { finalizers: deletionTimestamp ? null : ['cnpg.io/deleteDatabase'] },
    status: { applied: true, observedGeneration: generation },
  });
}

function runSchedule(world: World, schedule: Stored): void {
  const cluster = !schedule.status && schedule.spec.immediate && clusterOf(world, schedule);
  if (!cluster) return;
  const { name, namespace, uid } = schedule.metadata;
  const metadata = { name: `${name}-${uid}`, namespace, ownerReferences: ownedBy(cluster) };
  world.api.create({ kind: 'Backup', metadata, spec: { cluster: schedule.spec.cluster } });
  world.api.patch(schedule, { status: { started: true } });
}

function runBackup(world: World, backup: Stored): void {
  const phase = backup.status?.phase ?? 'pending';
  if (phase !== 'pending' && phase !== 'running') return;
  const cluster = clusterOf(world, backup);
  const report = (status: object): void => void world.api.patch(backup, { status });
  // The operator waits for a primary of the major that is asked for.
  if (!isPrimary(world, cluster) || world.serverOf(cluster)!.major < requestedMajor(cluster))
    return report({ phase: 'pending' });
  if (phase === 'pending') return report({ phase: 'running' });
  if (world.faults.backup) return report({ phase: 'failed', error: world.faults.backup });
  const made = baseBackup(world.serverOf(cluster)!, world.now);
  if (Object.keys(made.server.overrides ?? {}).length > 0)
    world.violate('a backup holds settings that its recovery would obey');
  const path = world.writtenPath(cluster)!;
  const archive = world.archive(path);
  world.store.set(path, { ...archive, backups: [...archive.backups, made] });
  report({ phase: 'completed', backupId: made.id });
}

/** A claim goes once its pod has, and its volume then follows its reclaim policy. */
function reclaim(world: World, claim: Stored): void {
  const { api } = world;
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
    world.volumes.delete(claim.spec.volumeName);
  }
}

export const CONTROLLERS = Object.entries({
  PersistentVolumeClaim: reclaim,
  Pooler: runPooler,
  Database: runDatabase,
  Backup: runBackup,
  ScheduledBackup: runSchedule,
});

const annotation = (object: Stored, key: string): string | undefined =>
  object.metadata.annotations?.[`keelson.dev/${key}`];

export const isLabelledServing = ({ spec }: Stored): boolean =>
  spec.inheritedMetadata?.labels?.['keelson.dev/serving'] === 'true';

/** Whether the deletion guard refuses its deletion. Every database and etcd cluster has one here. */
export function isGuarded(object: Stored): boolean {
  const { labels, uid, generation, deletionTimestamp } = object.metadata;
  const owner = { Cluster: 'database', EtcdCluster: 'etcd' }[object.kind as string];
  if (!owner || !labels?.[`keelson.dev/${owner}`] || deletionTimestamp) return false;
  return annotation(object, 'deletable-v1') !== `${uid}/${generation}`;
}

/** The rules of the rendered admission policy that a restore itself could run into. */
export function admit(world: World, object: Stored, before?: Stored): void {
  if (object.kind !== 'Cluster') return;
  const deny = (why: string): never => {
    throw new ApiError(422, `admission denied the request: ${why}`);
  };
  if (!before && world.faults.admission) deny(world.faults.admission);
  if (!before && annotation(object, 'generation') !== annotation(object, 'restore'))
    deny('only its restore may create a restored Cluster');
  if (annotation(object, 'superseded-by') && isLabelledServing(object))
    deny('a restore took this Cluster out of service');
}
